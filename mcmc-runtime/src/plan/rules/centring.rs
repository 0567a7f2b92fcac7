//! Trades standard scores for the effects that they stand for.
//!
//! Where the data see z only as s z, the model is restated in x = s z, with Jacobian 1/s for each
//! element. The scale then leaves the likelihood, which the Gaussian rules need, and NUTS non-centres
//! again as far as the data are weak. So both spellings of a hierarchy get the same plan.

use super::ExactDraw;
use crate::plan::posterior::{Factor, Holder, Posterior, PriorRows, Unknown};
use crate::store::Batch;
use mcmc_core::conjugacy::Space;
use mcmc_core::expr::{Binary, Expr, Interval, Op, reachable_through};
use mcmc_core::ir::Prior;
use std::rc::Rc;

/// Effects that a row reads more often than this are coefficients, which NUTS may not non-centre.
const MOST_READS: usize = 4;

/// Restates the posterior, and returns what recovers the scores.
pub fn restate<'g>(posterior: &mut Posterior<'_, 'g>, scores: &Rc<Unknown<'g>>) -> Option<ExactDraw<'g>> {
    let (store, old, size) = (posterior.store, scores.region, scores.len());
    let is_free = |expr: Expr<'g>| !store.depends(expr, &[old]);
    let is_plain = |rows: &PriorRows<'g>| rows.prior.is_normalised && rows.prior.draw.is_some_and(is_free);
    let is_whole = size > 1 && size == store.slots(old).len() && posterior.is_as_written(scores);
    if !is_whole || scores.space != Ok(Space::Line) || !scores.priors.iter().all(is_plain) {
        return None;
    }
    let holders = posterior.holders(scores);
    let (priors, children): (Vec<_>, Vec<_>) =
        holders.iter().partition(|holder| holder.factor.prior_of == Some(scores.id));
    let is_direct = |holder: &&Holder| {
        holder.factor.prior_of.is_none()
            && !holder.is_indirect
            && holder.picked.is_empty()
            && holder.fixed.len() <= MOST_READS
    };
    if !children.iter().all(is_direct)
        || priors.iter().map(|holder| holder.factor.rows).sum::<usize>() != size
    {
        return None;
    }

    let is_score = |node: Expr<'g>| node.op() == Op::Read(old);
    // The scale and the position, if a node is a multiple of a score.
    let scaled = |node: Expr<'g>| match node.parts(Binary::Mul) {
        Some((scale, score) | (score, scale)) if is_score(score) => Some((scale, score.arg(0))),
        _ => node
            .parts(Binary::Div)
            .filter(|&(score, _)| is_score(score))
            .map(|(score, by)| (by.recip(), score.arg(0))),
    };
    let (scale, _) = reachable_through(&[children.first()?.factor.density], Expr::is_random)
        .into_iter()
        .find_map(scaled)?;
    // An unknown has no mass at 0, but a formula may have.
    let base = scale.as_power().map_or(scale, |(base, _)| base);
    let is_unknown = posterior.unknowns.iter().any(|unknown| base.op() == Op::Read(unknown.region));
    let is_positive = scale.bounds().low > 0.0 || (is_unknown && base.bounds().low >= 0.0);
    if !(scale.is_random() && !scale.varies_by_row() && is_positive && is_free(scale)) {
        return None;
    }
    let new = store.region(size, Interval::REAL);
    let as_effect =
        |node| scaled(node).filter(|&(other, _)| other == scale).map(|(_, at)| store.read(new, at));
    let stretched = |density: Expr<'g>| {
        store.substitute(&[density], |node| is_score(node).then(|| store.read(new, node.arg(0)) / scale))[0]
            - scale.ln()
    };
    let restated = |factor: Factor<'g>, density| Factor {
        prior_of: factor.prior_of,
        ..factor.rewritten(factor.rows, density)
    };
    let children = children
        .iter()
        .map(|child| restated(child.factor, store.substitute(&[child.factor.density], as_effect)[0]));
    let factors: Vec<_> = priors
        .iter()
        .map(|prior| restated(prior.factor, stretched(prior.factor.density)))
        .chain(children)
        .collect();
    if !factors.iter().all(|factor| is_free(factor.density)) {
        return None;
    }

    let prior = |rows: &PriorRows<'g>| PriorRows {
        prior: Prior {
            draw: rows.prior.draw.map(|draw| scale * draw),
            location_scale: rows.prior.location_scale.map(|both| both.map(|part| scale * part)),
            ..rows.prior
        },
        density: stretched(rows.density),
        ..*rows
    };
    let effects =
        Unknown { region: new, priors: scores.priors.iter().map(prior).collect(), ..(**scores).clone() };
    let numbers: Vec<_> = holders.iter().map(|holder| holder.number).collect();
    posterior.eliminate(std::slice::from_ref(scores), &numbers, factors);
    posterior.unknowns.push(Rc::new(effects));
    posterior.unknowns.sort_by_key(|unknown| unknown.id);
    let each = store.positions(0..size);
    let batches = vec![Batch::set(size, old, each, store.read(new, each) / scale)];
    Some(ExactDraw::recovery(batches))
}
