//! Tries checks on arguments at many values of the discrete unknowns, where a chain would not.

use super::start::Starter;
use crate::bind::{Bound, Piece};
use crate::error::{Error, Problem, Result};
use crate::numeric::{LANES, Rng};
use crate::plan::posterior::{Posterior, Unknown};
use crate::run::sweep::Workspace;
use crate::tape::Request;
use mcmc_core::expr::Expr;
use mcmc_core::ir::{Check, Fault, Measure, Role};
use rand::{RngExt, SeedableRng};
use std::rc::Rc;

/// Each of an integer's first values is tried about this often, among all its elements.
const TRIES: f64 = 16.0;
const MOST_VALUES: f64 = 64.0;
const MOST_REDRAWS: usize = 64;

type Checked<'a, 'g> = (&'a Piece<'g>, &'a Check<Expr<'g>>);

/// Tests the equations that arguments must meet, such as probabilities that sum to 1. For given
/// discrete unknowns, one holds everywhere or almost nowhere, so it costs nothing after the start.
pub fn test_identities<'g>(posterior: &Posterior<'_, 'g>, state: &[f64]) -> Result<()> {
    let bound = posterior.bound;
    let checks: Vec<_> = checks(bound).filter(|(_, check)| check.fault == Fault::Identity).collect();
    survey(posterior, &checks, state, |(piece, check), row, state| {
        let (name, value) = (&check.subject.0, bound.store.values_at(check.subject.1, state).at(row));
        let message = format!("{name} = {value} {}{}", check.complaint, bound.place(piece, row));
        Err(Error::Data { problem: Problem::Domain, message, statement: piece.statement.text.clone() })
    })
}

/// The statements that some value of a summed-out unknown makes invalid by itself. The sum drops those values.
pub fn summed_faults<'g>(posterior: &Posterior<'_, 'g>, starter: &Starter) -> Result<Vec<usize>> {
    let is_summed = |region| posterior.gone.iter().any(|gone| gone.region == region && gone.is_discrete());
    let is_unseen = |(_, check): &Checked<'_, 'g>| {
        let reads = posterior.store.reads(&[check.holds]);
        matches!(check.fault, Fault::Domain | Fault::Invalid)
            && !reads.is_empty()
            && reads.iter().all(|&(region, _)| is_summed(region))
    };
    let checks: Vec<_> = checks(posterior.bound).filter(is_unseen).collect();
    let mut faults = Vec::new();
    // The labels' priors need the other unknowns. If there is no start, the chains say why.
    let start = (!checks.is_empty()).then(|| starter.find(&mut Rng::seed_from_u64(0)));
    let Some(Ok(state)) = start else { return Ok(faults) };
    survey(posterior, &checks, &state, |(piece, _), _, _| {
        faults.push(piece.number);
        Ok(())
    })?;
    Ok(faults)
}

fn checks<'a, 'g>(bound: &'a Bound<'g>) -> impl Iterator<Item = Checked<'a, 'g>> {
    bound.pieces.iter().flat_map(|piece| piece.statement.checks.iter().map(move |check| (piece, check)))
}

/// Reports each check that fails, with a row and a state.
fn survey<'g>(
    posterior: &Posterior<'_, 'g>,
    checks: &[Checked<'_, 'g>],
    state: &[f64],
    mut report: impl FnMut(Checked<'_, 'g>, usize, &[f64]) -> Result<()>,
) -> Result<()> {
    let (bound, store) = (posterior.bound, posterior.store);
    if checks.is_empty() {
        return Ok(());
    }
    let roots: Vec<_> = checks.iter().flat_map(|(_, check)| [check.holds, check.subject.1]).collect();
    let is_tried = |unknown: &&Rc<Unknown<'g>>| {
        unknown.is_discrete()
            && !posterior.needs_jumps(unknown)
            && !unknown.is_subset()
            && roots.iter().any(|&root| store.depends(root, &[unknown.region]))
    };
    let tried: Vec<_> = posterior.unknowns.iter().chain(&posterior.gone).filter(is_tried).collect();
    let rounds = |unknown: &&Rc<Unknown>| {
        let (low, high) = unknown.hull();
        (TRIES * (high - low + 1.0).min(MOST_VALUES) / unknown.len() as f64).ceil() as usize
    };
    let pieces_of = |unknowns: &[&Rc<Unknown<'g>>]| -> Vec<&Piece<'g>> {
        let is_among =
            |variable: usize| unknowns.iter().any(|u| u.region == bound.layouts[variable].unknowns);
        let is_wanted = |piece: &&Piece| matches!(piece.statement.role, Role::Unknown { variable, .. } if is_among(variable));
        bound.pieces.iter().filter(is_wanted).collect()
    };
    // Unknowns that were integrated out have no value yet; any in their supports will do.
    let (integers, gone) = (pieces_of(&tried), pieces_of(&posterior.gone.iter().collect::<Vec<_>>()));
    let priors = integers.iter().map(|piece| piece.statement.density);
    let reads = store.reads(&priors.chain(roots.iter().copied()).collect::<Vec<_>>());
    let regions: Vec<_> = reads.into_iter().map(|(region, _)| region).collect();
    let derive = Request { regions: &regions, ..Request::default() }.compile(store);
    let rng = &mut Rng::seed_from_u64(0);
    let mut workspace = Workspace::new(state, store.slot_count(), LANES, 0, Rng::from_rng(rng));
    for _ in 0..tried.iter().map(rounds).max().unwrap_or(1) {
        for piece in gone.iter().chain(&integers) {
            scatter(bound, piece, 0..piece.runs.len(), workspace.memory.state_mut(), rng);
        }
        let mut redraw = |workspace: &mut Workspace, rows: &[Vec<usize>]| {
            for (piece, rows) in integers.iter().zip(rows) {
                scatter(bound, piece, rows.iter().copied(), workspace.memory.state_mut(), rng);
            }
            workspace.run(&derive);
        };
        let ruled_out = |state: &[f64]| -> Vec<Vec<usize>> {
            let rows_of = |piece: &&Piece<'g>| {
                let priors = store.values_at(piece.statement.density, state);
                (0..piece.runs.len()).filter(|&row| !priors.at(row).is_finite()).collect()
            };
            integers.iter().map(rows_of).collect()
        };
        // A value that its prior rules out is drawn again.
        let mut impossible = Vec::new();
        for _ in 0..MOST_REDRAWS {
            redraw(&mut workspace, &impossible);
            impossible = ruled_out(workspace.memory.state());
            if impossible.iter().all(Vec::is_empty) {
                break;
            }
        }
        for &(piece, check) in checks {
            let holds = store.values_at(check.holds, workspace.memory.state());
            // An identity is undefined where an index is out of range, which is a fault of its own.
            let fails = |holds: f64| holds == 0.0 || (holds.is_nan() && check.fault != Fault::Identity);
            let mut rows: Vec<_> = (0..piece.runs.len()).filter(|&row| fails(holds.at(row))).collect();
            // A long chain may still have impossible values. A row that changes with them proves nothing.
            if !rows.is_empty() && impossible.iter().any(|rows| !rows.is_empty()) {
                let subjects = store.values_at(check.subject.1, workspace.memory.state());
                for _ in 0..MOST_REDRAWS {
                    redraw(&mut workspace, &impossible);
                    let others = store.values_at(check.subject.1, workspace.memory.state());
                    rows.retain(|&row| others.at(row).to_bits() == subjects.at(row).to_bits());
                    if rows.is_empty() {
                        break;
                    }
                }
            }
            if let Some(&row) = rows.first() {
                report((piece, check), row, workspace.memory.state())?;
            }
        }
    }
    Ok(())
}

/// Gives some elements that a piece defines new values in their supports.
fn scatter<'g>(
    bound: &Bound<'g>,
    piece: &Piece<'g>,
    rows: impl Iterator<Item = usize>,
    state: &mut [f64],
    rng: &mut Rng,
) {
    let Role::Unknown { variable, ref prior, .. } = piece.statement.role else { return };
    let (store, layout) = (&bound.store, &bound.layouts[variable]);
    let [low, high, positions] =
        [prior.low, prior.high, piece.position].map(|expr| store.values_at(expr, state));
    for row in rows {
        let (low, high) = (low.at(row).max(high.at(row).min(0.0) - 1.0), high.at(row));
        state[store.slots(layout.unknowns).start + positions.position(row)] = match prior.measure {
            Measure::Counting => low + ((high - low + 1.0).min(MOST_VALUES) * rng.random::<f64>()).floor(),
            Measure::Simplex => 1.0 / layout.shape.siblings(positions.position(row)).len() as f64,
            _ => low + (high - low).min(2.0) * rng.random_range(0.1..0.9),
        };
    }
}
