//! Sees through a short array of `let`s whose logs are taken, as the weights of a broken stick are.
//!
//! The rows that read each element are counted, and each count multiplies the log of that
//! element's formula, written out in full.

use crate::plan::posterior::{Factor, Holder, Posterior, Unknown};
use crate::store::{Formulas, Term};
use mcmc_core::conjugacy::{Series, Statistic};
use mcmc_core::expr::Interval;

const MOST_ELEMENTS: usize = 128;

/// The holders with the indirect ones written out, if there are some and all can be.
pub fn unfolded<'g>(
    posterior: &Posterior<'_, 'g>,
    unknown: &Unknown<'g>,
    holders: &[Holder<'g>],
) -> Option<Vec<Holder<'g>>> {
    holders.iter().find(|holder| holder.is_indirect)?;
    let (store, mut formulas) = (posterior.store, Formulas::default());
    let short =
        posterior.bound.layouts.iter().filter(|layout| store.slots(layout.lets).len() <= MOST_ELEMENTS);
    short
        .clone()
        .flat_map(|layout| store.recipe(layout.lets))
        .flatten()
        .for_each(|batch| formulas.add(store, &batch));

    let mut factors: Vec<Factor> = Vec::new();
    for &Holder { factor, is_indirect, .. } in holders {
        if !is_indirect {
            factors.push(factor);
            continue;
        }
        let (x, mut density) = (store.graph.target(Interval::POSITIVE), factor.density);
        for (region, read) in store.reads(&[density]) {
            if !store.upstream([region]).contains(&unknown.region) {
                continue;
            }
            short.clone().find(|layout| layout.lets == region)?;
            let series = Series::of(density.replace(read, x), x)
                .filter(|series| series.statistics().all(|s| s == Statistic::Ln))?;
            let value = series
                .coefficient(Statistic::Ln)
                .filter(|&value| !store.depends(value, &[unknown.region]))?;
            let size = store.slots(region).len();
            let counts = store.total_by(size, [Term { rows: factor.rows, group: read.arg(0), value }]);
            for k in 0..size {
                let element = vec![store.read(region, store.constant(k as f64))];
                let formula = formulas.inline(store, 1, element, 4 * MOST_ELEMENTS)?[0].1[0];
                factors.push(factor.rewritten(1, store.take(&[counts], &[k])[0].weigh(formula.ln())));
            }
            density = series.coefficient(Statistic::ONE).unwrap_or(store.constant(0.0));
        }
        factors.push(factor.rewritten(factor.rows, density));
    }
    // Those that no longer hold the unknown stay, since they must be kept if it is integrated out.
    let holder = |factor: Factor<'g>| {
        let free = || Holder { number: 0, factor, fixed: Vec::new(), picked: Vec::new(), is_indirect: false };
        posterior.holders_among(&[factor], unknown.region, &unknown.positions).pop().unwrap_or_else(free)
    };
    Some(factors.into_iter().map(holder).collect())
}
