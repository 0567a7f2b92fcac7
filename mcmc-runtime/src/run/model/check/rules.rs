//! Puts what each rule made, a draw or a new density, to the test of the posterior that it was given.

use super::balance::{Balance, Element};
use super::{TOLERANCE, agree, workspace};
use crate::error::Result;
use crate::numeric::Rng;
use crate::plan::coordinates::Coordinates;
use crate::plan::density::Density;
use crate::plan::posterior::Posterior;
use crate::plan::rules::{self, ExactDraw, gaussian};
use crate::plan::{Reduced, Reduction};
use crate::run::sweep::Workspace;
use crate::tape::{Program, Request};
use rand::SeedableRng;
use std::ops::Range;

/// The Jacobian of a change of variables takes a pass over them for each of them.
const MOST_RESTATED: usize = 5000;

/// Tests each draw from a full conditional that a sweep could make.
pub fn check_gibbs(posterior: &Posterior, state: &[f64], rng: &mut Rng) -> Result<()> {
    let block = gaussian::Block::largest(posterior, &posterior.unknowns);
    let mut draws = block.map_or_else(Vec::new, |block| block.gibbs_in_parts(posterior, false));
    for unknown in &posterior.unknowns {
        draws.extend(rules::gibbs(posterior, unknown)?.unwrap_or_default());
    }
    let joint = whole(posterior);
    for draw in draws.iter().filter(|draw| is_sound(posterior, draw, state)) {
        let program = Request { results: &draw.batches, ..Request::default() }.compile(posterior.store);
        with_balance(posterior, (&joint, draw, &program), rng, |balance| {
            check_draw(balance, posterior, draw, state)
        })?;
    }
    Ok(())
}

/// Whether a run would trust a draw's factorisation at this state.
pub fn is_sound(posterior: &Posterior, draw: &ExactDraw, state: &[f64]) -> bool {
    draw.audit.is_none_or(|audit| {
        let program = Request { regions: &[audit], ..Request::default() }.compile(posterior.store);
        let mut workspace = workspace(posterior.bound, state, &mut Rng::seed_from_u64(0));
        workspace.run(&program);
        workspace.memory.slots(&posterior.store.slots(audit)).iter().all(|&holds| holds == 1.0)
    })
}

/// Undoes the reductions one by one, from some states of what is left after them all.
pub fn check_reductions<'a, 'g>(
    posterior: &Posterior<'a, 'g>,
    reduced: &Reduced<'a, 'g>,
    mut states: [Vec<f64>; 3],
    rng: &mut Rng,
) -> Result<()> {
    let mut marginal = whole(&reduced.core);
    for (number, Reduction { draw, after }) in reduced.reductions.iter().enumerate().rev() {
        let before = number.checked_sub(1).map_or(posterior, |last| &reduced.reductions[last].after);
        let (joint, regions): (_, Vec<_>) =
            (whole(before), before.unknowns.iter().map(|u| u.region).collect());
        let program = Request { definitions: &draw.batches, regions: &regions, ..Request::default() }
            .compile(before.store);
        let ln_marginal = |workspace: &mut Workspace, state: &[f64]| ln_density(workspace, &marginal, state);
        with_balance(before, (&joint, draw, &program), rng, |balance| {
            let is_possible = |state: &&Vec<f64>| ln_marginal(balance.workspace, state).is_finite();
            let possible: Vec<_> = states.iter().filter(is_possible).collect();
            if draw.unknowns.is_empty() {
                possible
                    .iter()
                    .try_for_each(|state| check_restatement(balance, [before, after], &marginal, state))?;
            } else if let [from, to, ..] = possible[..] {
                check_draw(balance, before, draw, from)?;
                let names: Vec<_> = draw.unknowns.iter().map(|unknown| unknown.name.as_str()).collect();
                for unknown in &after.unknowns {
                    let what = format!(
                        "the density of {} with {} integrated out",
                        unknown.name,
                        names.join(" and ")
                    );
                    balance.test(&what, &Element::all(after, unknown), [from, to], &ln_marginal)?;
                }
            }
            states.iter_mut().for_each(|state| *state = balance.redrawn(state));
            Ok(())
        })?;
        marginal = joint;
    }
    Ok(())
}

/// The density of a state as it stands, with all its constants.
fn whole(posterior: &Posterior) -> Density {
    posterior.joint_density(&[], &Coordinates::joint(posterior, &[]), true)
}

fn ln_density(workspace: &mut Workspace, density: &Density, state: &[f64]) -> f64 {
    workspace.memory.state_mut()[..state.len()].copy_from_slice(state);
    workspace.ln_density(density)
}

fn with_balance<'g>(
    posterior: &Posterior<'_, 'g>,
    (joint, draw, program): (&Density, &ExactDraw<'g>, &Program),
    rng: &mut Rng,
    test: impl FnOnce(&mut Balance) -> Result<()>,
) -> Result<()> {
    let drawn: Vec<_> = draw.unknowns.iter().flat_map(|unknown| Element::all(posterior, unknown)).collect();
    let unknowns: Vec<Range<usize>> =
        posterior.unknowns.iter().map(|unknown| posterior.store.slots(unknown.region)).collect();
    let workspace = &mut workspace(posterior.bound, &[], rng);
    test(&mut Balance { joint, draw: program, drawn: &drawn, unknowns: &unknowns, workspace })
}

/// The way from one draw to another suits any support, and is on the scale of their spread.
fn check_draw<'g>(
    balance: &mut Balance,
    posterior: &Posterior<'_, 'g>,
    draw: &ExactDraw<'g>,
    state: &[f64],
) -> Result<()> {
    draw.unknowns.iter().try_for_each(|unknown| {
        let (what, elements) =
            (format!("the exact draw of {}", unknown.name), Element::all(posterior, unknown));
        let [from, to] = [(); 2].map(|()| balance.redrawn(state));
        balance.test(&what, &elements, [&from, &to], &|_, _| 0.0)
    })
}

/// A change of variables multiplies the density by its Jacobian. Each is triangular, and linear on its diagonal.
fn check_restatement<'g>(
    balance: &mut Balance,
    [before, after]: [&Posterior<'_, 'g>; 2],
    restated: &Density,
    state: &[f64],
) -> Result<()> {
    let mut pairs = Vec::new();
    for (old, new) in
        before.unknowns.iter().zip(&after.unknowns).filter(|(old, new)| old.region != new.region)
    {
        let [old, new] = [old, new].map(|unknown| Element::all(before, unknown));
        pairs.extend(old.into_iter().zip(new).map(|(old, new)| (old.slot, new.slot)));
    }
    if pairs.len() > MOST_RESTATED {
        return Ok(());
    }
    let (mut recovered, mut moved) = (balance.redrawn(state), state.to_vec());
    let ln_slope = |&(old, new): &(usize, usize)| {
        let step = 1.0 + state[new].abs();
        moved[new] += step;
        let rise = balance.redrawn(&moved)[old] - recovered[old];
        moved[new] = state[new];
        (rise / step).abs().ln()
    };
    let ln_jacobian: f64 = pairs.iter().map(ln_slope).sum();
    let original = ln_density(balance.workspace, balance.joint, &recovered);
    // A recurrence can magnify rounding beyond any use.
    pairs.iter().for_each(|&(old, _)| recovered[old] *= 1.0 + 1e-12);
    let rounding = (ln_density(balance.workspace, balance.joint, &recovered) - original).abs();
    if !rounding.is_finite() || rounding > 1.0 {
        return Ok(());
    }
    let (got, allowance) =
        (ln_density(balance.workspace, restated, state), TOLERANCE * (1.0 + original.abs()));
    agree(|| "a restated log density".into(), got, original + ln_jacobian, allowance + rounding)
}
