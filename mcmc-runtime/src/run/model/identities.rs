//! Tests the equations that arguments must meet, such as probabilities that sum to 1.
//!
//! For given discrete unknowns, such an equation holds everywhere or almost nowhere. So it is tested
//! at a start, with each value of those, and costs nothing afterwards.

use crate::bind::{Bound, Piece};
use crate::error::{Error, Problem, Result};
use crate::numeric::{LANES, Rng};
use crate::plan::posterior::{Posterior, Unknown};
use crate::run::sweep::Workspace;
use crate::tape::Request;
use mcmc_core::expr::Expr;
use mcmc_core::ir::{Check, Fault, Measure, Role};
use rand::{RngExt, SeedableRng};

/// Each of an integer's first values is tried about this often, among all its elements.
const TRIES: f64 = 16.0;
const MOST_VALUES: f64 = 64.0;

pub fn check<'g>(posterior: &Posterior<'_, 'g>, state: &[f64]) -> Result<()> {
    let (bound, store) = (posterior.bound, posterior.store);
    let checks =
        bound.pieces.iter().flat_map(|piece| piece.statement.checks.iter().map(move |check| (piece, check)));
    let checks: Vec<_> = checks.filter(|(_, check)| check.fault == Fault::Identity).collect();
    if checks.is_empty() {
        return Ok(());
    }
    let roots: Vec<_> = checks.iter().flat_map(|(_, check)| [check.holds, check.subject.1]).collect();
    let regions: Vec<_> = store.reads(&roots).into_iter().map(|(region, _)| region).collect();
    let derive = Request { regions: &regions, ..Request::default() }.compile(store);
    let is_tried = |unknown: &&std::rc::Rc<Unknown<'g>>| {
        unknown.is_discrete()
            && !posterior.needs_jumps(unknown)
            && !unknown.is_subset()
            && roots.iter().any(|&root| store.depends(root, &[unknown.region]))
    };
    let tried: Vec<_> = posterior.unknowns.iter().chain(&posterior.gone).filter(is_tried).collect();
    let rounds = |unknown: &&std::rc::Rc<Unknown>| {
        let (low, high) = unknown.hull();
        (TRIES * (high - low + 1.0).min(MOST_VALUES) / unknown.len() as f64).ceil() as usize
    };
    let rng = &mut Rng::seed_from_u64(0);
    let mut workspace = Workspace::new(state, store.slot_count(), LANES, 0, Rng::from_rng(rng));
    for _ in 0..tried.iter().map(rounds).max().unwrap_or(1) {
        // Unknowns that were integrated out have no value yet; any in their supports will do.
        let is_open =
            |region| tried.iter().copied().chain(&posterior.gone).any(|unknown| unknown.region == region);
        for piece in &bound.pieces {
            if let Role::Unknown { variable, .. } = piece.statement.role
                && is_open(bound.layouts[variable].unknowns)
            {
                scatter(bound, piece, workspace.memory.state_mut(), rng);
            }
        }
        workspace.run(&derive);
        checks.iter().try_for_each(|(piece, check)| test(bound, piece, check, workspace.memory.state()))?;
    }
    Ok(())
}

/// Gives the elements that a piece defines some values in their supports.
fn scatter<'g>(bound: &Bound<'g>, piece: &Piece<'g>, state: &mut [f64], rng: &mut Rng) {
    let Role::Unknown { variable, ref prior, .. } = piece.statement.role else { return };
    let (store, layout) = (&bound.store, &bound.layouts[variable]);
    let [low, high, positions] =
        [prior.low, prior.high, piece.position].map(|expr| store.values_at(expr, state));
    for row in 0..piece.runs.len() {
        let (low, high) = (low.at(row).max(high.at(row).min(0.0) - 1.0), high.at(row));
        state[store.slots(layout.unknowns).start + positions.position(row)] = match prior.measure {
            Measure::Counting => low + ((high - low + 1.0).min(MOST_VALUES) * rng.random::<f64>()).floor(),
            Measure::Simplex => {
                let depth = layout.shape.rank() - 1;
                1.0 / layout.shape.children(depth, layout.shape.parent(depth, positions.position(row))).len()
                    as f64
            }
            _ => low + (high - low).min(2.0) * rng.random_range(0.1..0.9),
        };
    }
}

fn test<'g>(bound: &Bound<'g>, piece: &Piece<'g>, check: &Check<Expr<'g>>, state: &[f64]) -> Result<()> {
    let at = |expr| bound.store.values_at(expr, state);
    let Some(row) = at(check.holds).find(|holds| holds == 0.0) else { return Ok(()) };
    let (name, value) = (&check.subject.0, at(check.subject.1).at(row));
    let message = format!("{name} = {value} {}{}", check.complaint, bound.place(piece, row));
    Err(Error::Data { problem: Problem::Domain, message, statement: piece.statement.text.clone() })
}
