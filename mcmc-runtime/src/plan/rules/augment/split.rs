//! A count whose probability or rate is a sum, split among the terms of that sum.
//!
//! (Σ tⱼ)ⁿ is the sum of n!/Π nⱼ! × Π tⱼ^nⱼ over the ways to split n, and given the terms, the split
//! is multinomial. It is drawn as binomials of what is left.

use super::{Latent, Site};
use crate::store::Batch;
use mcmc_core::expr::{Expr, Interval, Noise, Op, Unary};

const MOST_TERMS: usize = 64;

pub fn count<'g>(site: Site<'_, 'g>) -> Option<Latent<'g>> {
    let (store, rows) = (site.store, site.rows);
    let sum = site.node.under(Unary::Ln).or_else(|| Some(1.0 + site.node.under(Unary::Ln1p)?))?;
    let terms = positive_terms(sum).filter(|terms| terms.len() > 1 && store.depends(sum, site.others))?;
    site.total_count()?;
    let (each, mut left) = (store.positions(0..rows), site.coefficient);
    let (mut draws, mut logs) = (Vec::new(), Vec::new());
    for (k, &term) in terms.iter().enumerate() {
        let (region, rest) = (store.region(rows, Interval::NON_NEGATIVE), store.graph.sum(&terms[k..]));
        let chance = rest.is_above(0.0).select((term / rest).at_most(1.0), 0.0);
        let share =
            if k + 1 == terms.len() { left } else { store.graph.noise(Noise::Binomial, &[left, chance]) };
        draws.push(Batch::set(rows, region, each, share));
        logs.push(store.read(region, each).weigh(term.ln()));
        left = left - store.read(region, each);
    }
    Some(Latent {
        kind: "split counts",
        rows,
        draws,
        density: store.graph.sum(&logs),
        held: Vec::new(),
        extra_work: 0.0,
    })
}

/// The terms of a sum, opened as far as they stay at least 0.
fn positive_terms(sum: Expr<'_>) -> Option<Vec<Expr<'_>>> {
    let (mut pending, mut terms) = (vec![sum], Vec::new());
    while let Some(node) = pending.pop() {
        let (factor, inner) = node.scaled();
        if inner.op() == Op::Sum && factor > 0.0 && inner.args().iter().all(|term| term.bounds().low >= 0.0) {
            pending.extend(inner.args().iter().map(|&term| factor * term));
        } else {
            terms.push(node);
        }
        (pending.len() + terms.len() <= MOST_TERMS).then_some(())?;
    }
    Some(terms)
}
