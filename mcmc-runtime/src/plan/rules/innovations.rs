//! Trades the innovations of a recurrence for its states.
//!
//! In `let x[t] = f + c * e[t]`, each state holds every earlier innovation, so their joint precision
//! is dense. The states' own is banded. The change e = (x − f)/c is triangular, with Jacobian Π 1/|c|.

use super::{ExactDraw, gaussian};
use crate::plan::posterior::{Factor, OUTSIDE, Posterior, PriorRows, Unknown};
use crate::store::{Batch, Formulas, Region, Store};
use mcmc_core::conjugacy::{Series, Space, Statistic};
use mcmc_core::expr::{Expr, Interval};
use mcmc_core::ir::Prior;
use std::rc::Rc;

/// Enough for the first few states to have formulas of their own, but not for a whole recurrence to.
const MOST_STEPS: usize = 200;

/// The rows of a recipe, each of which is f + c × a read of its own innovation.
struct Driven<'g> {
    recipe: usize,
    read: Expr<'g>,
    offset: Expr<'g>,
    slope: Expr<'g>,
}

/// The posterior in terms of the states, if they are Gaussian or nearly so, and what recovers the innovations.
pub fn restate<'a, 'g>(
    posterior: &Posterior<'a, 'g>,
    candidates: &[Rc<Unknown<'g>>],
) -> Option<(Posterior<'a, 'g>, ExactDraw<'g>)> {
    let store = posterior.store;
    let mut used: Vec<Region> = posterior
        .factors
        .iter()
        .flat_map(|factor| store.reads(&[factor.density]))
        .map(|(region, _)| region)
        .collect();
    used.extend(store.upstream(used.clone()));
    used.sort_unstable();
    used.dedup();
    let is_formula = |batches: &Vec<Batch>| {
        batches.iter().all(|batch| !batch.adds && batch.dense.is_none() && batch.writes.len() == 1)
    };
    let recipes: Vec<Batch> =
        used.into_iter().filter_map(|region| store.recipe(region)).filter(is_formula).flatten().collect();
    let mut candidates: Vec<_> = candidates
        .iter()
        .filter(|unknown| unknown.space == Ok(Space::Line) && posterior.is_as_written(unknown))
        .collect();
    candidates.sort_by_key(|unknown| std::cmp::Reverse(unknown.len()));

    let (mut formulas, mut direct, mut taken) = (Formulas::default(), Vec::new(), vec![false; recipes.len()]);
    let (mut old, mut new, mut recovery, mut jacobians) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for unknown in candidates {
        let Some((driven, idle)) = driven_by(posterior, unknown, &recipes)
            .filter(|(driven, _)| driven.iter().all(|rows| !taken[rows.recipe]))
        else {
            continue;
        };
        let states = store.region(store.slots(unknown.region).len(), Interval::REAL);
        for Driven { recipe, read, offset, slope } in driven {
            let (rows, write, state) =
                (recipes[recipe].rows, recipes[recipe].writes[0], store.read(states, read.arg(0)));
            taken[recipe] = true;
            direct.push(Batch::set(rows, write.region, write.position, state));
            recovery.push(Batch::set(rows, unknown.region, read.arg(0), (state - offset) * slope.recip()));
            jacobians.push((rows, -slope.abs().ln()));
        }
        let position = store.positions(idle.iter().copied());
        recovery.extend(
            (!idle.is_empty())
                .then(|| Batch::set(idle.len(), unknown.region, position, store.read(states, position))),
        );
        let free = |rows: &PriorRows<'g>| PriorRows {
            prior: Prior { draw: None, location_scale: None, ..rows.prior },
            density: store.constant(0.0),
            ..*rows
        };
        new.push(Rc::new(Unknown {
            region: states,
            priors: unknown.priors.iter().map(free).collect(),
            ..(**unknown).clone()
        }));
        old.push(unknown.clone());
    }
    let recurs =
        |batch: &Batch<'g>| store.upstream([batch.writes[0].region]).contains(&batch.writes[0].region);
    let source = *posterior.factors.first().filter(|_| direct.iter().any(recurs))?;
    let plain = recipes.iter().zip(&taken).filter(|(_, is_taken)| !**is_taken).map(|(recipe, _)| recipe);
    plain.chain(&recovery).chain(&direct).for_each(|batch| formulas.add(store, batch));

    let (regions, mut factors): (Vec<Region>, _) =
        (old.iter().map(|unknown| unknown.region).collect(), Vec::new());
    let jacobians = jacobians.into_iter().map(|(rows, density)| source.rewritten(rows, density));
    for factor in posterior.factors.iter().copied().chain(jacobians) {
        if store.depends(factor.density, &regions) {
            let parts = formulas.inline(store, factor.rows, vec![factor.density], MOST_STEPS)?;
            factors.extend(parts.into_iter().map(|(rows, density)| Factor {
                prior_of: factor.prior_of,
                ..factor.rewritten(rows, density[0])
            }));
        } else {
            factors.push(factor);
        }
    }
    let mut restated = posterior.clone();
    restated.eliminate(&old, &(0..posterior.factors.len()).collect::<Vec<_>>(), factors);
    restated.unknowns.extend(new.iter().cloned());
    restated.unknowns.sort_by_key(|unknown| unknown.id);
    let is_closed = restated.factors.iter().all(|factor| !store.depends(factor.density, &regions));
    let is_whole = |block: &gaussian::Block| {
        is_closed && new.iter().all(|states| block.unknowns.iter().any(|member| member.id == states.id))
    };
    gaussian::Block::largest(&restated, &new)
        .filter(is_whole)
        .or_else(|| gaussian::laplace::effects(&restated, &restated.unknowns).ok().filter(is_whole))?;
    // The recurrence would magnify the rounding of the innovations, so the states are kept as they are.
    let batches = [inlined(store, &formulas, &recovery)?, direct].concat();
    Some((restated, ExactDraw::recovery(batches)))
}

fn inlined<'g>(store: &Store<'g>, formulas: &Formulas<'g>, batches: &[Batch<'g>]) -> Option<Vec<Batch<'g>>> {
    let mut all = Vec::new();
    for batch in batches {
        let parts = formulas.inline(store, batch.rows, batch.roots(), MOST_STEPS)?;
        all.extend(
            parts
                .into_iter()
                .map(|(rows, roots)| Batch::set(rows, batch.writes[0].region, roots[0], roots[1])),
        );
    }
    Some(all)
}

/// The recipes that an unknown drives, and its elements that drive none. Nothing unless each
/// element enters at most one row, and linearly.
fn driven_by<'g>(
    posterior: &Posterior<'_, 'g>,
    unknown: &Unknown<'g>,
    recipes: &[Batch<'g>],
) -> Option<(Vec<Driven<'g>>, Vec<usize>)> {
    let (store, x) = (posterior.store, posterior.store.graph.target(Interval::REAL));
    let (mut unused, mut driven) = (posterior.places(unknown.region, &unknown.positions), Vec::new());
    for (recipe, batch) in recipes.iter().enumerate() {
        let value = batch.writes[0].value;
        let reads: Vec<_> =
            store.reads(&[value]).into_iter().filter(|&(region, _)| region == unknown.region).collect();
        let read = match reads[..] {
            [] => continue,
            [(_, read)] if !read.arg(0).is_random() => read,
            _ => return None,
        };
        let positions = store.values(read.arg(0));
        (0..batch.rows).try_for_each(|row| {
            (std::mem::replace(&mut unused[positions.position(row)], OUTSIDE) != OUTSIDE).then_some(())
        })?;
        let series = Series::of(value.replace(read, x), x)
            .filter(|series| series.statistics().all(|s| s == Statistic::Power(1.0)))?;
        let slope = store.settled(series.coefficient(Statistic::Power(1.0))?);
        (store.settled(slope.abs()).bounds().low > 0.0).then_some(())?;
        driven.push(Driven {
            recipe,
            read,
            offset: series.coefficient(Statistic::ONE).unwrap_or(store.constant(0.0)),
            slope,
        });
    }
    (!driven.is_empty()).then(|| {
        (driven, unknown.positions.iter().copied().filter(|&position| unused[position] != OUTSIDE).collect())
    })
}
