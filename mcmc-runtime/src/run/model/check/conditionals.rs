//! Between two values of an element, its conjugate conditional and the joint change by the same amount.

use super::{ELEMENTS, Point, Reference, TOLERANCE, agree, workspace};
use crate::error::Result;
use crate::plan::posterior::{Posterior, Unknown};
use crate::plan::rules::conjugate;
use crate::tape::{Request, Rng};
use mcmc_core::conjugacy::{Kernel, Statistic};
use rand::RngExt;

/// The conditional that the macro or the planner gives one element.
struct Claim {
    is_generated: bool,
    position: usize,
    kernel: Kernel,
    coefficients: [f64; 2],
    is_truncated: bool,
}

pub fn check(posterior: &Posterior, reference: &Reference, state: &[f64], rng: &mut Rng) -> Result<()> {
    let (before, mut moved) = (reference.at(state), state.to_vec());
    for unknown in posterior.unknowns.iter().filter(|unknown| posterior.is_as_written(unknown)) {
        let mut claims = generated(reference, unknown, &before);
        claims.extend(vectorised(posterior, unknown, state, rng));
        for Claim { is_generated, position, kernel, coefficients, is_truncated } in claims {
            let slot = posterior.store.slots(unknown.region).start + position;
            let (old, new) = (state[slot], state[slot] * rng.random_range(0.5..0.9));
            let change = |statistic| match statistic {
                Statistic::Power(power) => new.powf(power) - old.powf(power),
                Statistic::Ln => (new / old).ln(),
                Statistic::LnComplement => (-new).ln_1p() - (-old).ln_1p(),
            };
            let claimed: f64 =
                kernel.statistics().into_iter().zip(coefficients).map(|(s, c)| c * change(s)).sum();
            moved[slot] = new;
            let after = reference.at(&moved);
            moved[slot] = old;
            let [from, to] = [&before, &after]
                .map(|point| point.ln_density + if is_generated { 0.0 } else { point.padding });
            if is_truncated && !to.is_finite() {
                continue;
            }
            let what = || {
                let source = if is_generated { "generated" } else { "vectorised" };
                let name = posterior.element_name(unknown, position);
                format!("a change in the {source} {kernel} conditional of {name}")
            };
            agree(what, claimed, to - from, TOLERANCE * (1.0 + from.abs().max(to.abs())))?;
        }
    }
    Ok(())
}

fn generated(reference: &Reference, unknown: &Unknown, point: &Point) -> Vec<Claim> {
    let shape = &reference.bound.layouts[unknown.variable].shape;
    let claim = |&position: &usize| {
        let index = shape.index(shape.rank(), position);
        let (kernel, coefficients) =
            (reference.generated.coefficients)(&point.tables, unknown.variable, &index)?;
        Some(Claim { is_generated: true, position, kernel, coefficients, is_truncated: false })
    };
    unknown.positions.iter().step_by(unknown.len().div_ceil(ELEMENTS)).filter_map(claim).collect()
}

fn vectorised<'g>(
    posterior: &Posterior<'_, 'g>,
    unknown: &Unknown<'g>,
    state: &[f64],
    rng: &mut Rng,
) -> Vec<Claim> {
    let (store, mut claims) = (posterior.store, Vec::new());
    for set in conjugate::conditionals(posterior, unknown).unwrap_or_default() {
        let regions = set.coefficients().map(|coefficient| store.stored(set.positions.len(), coefficient));
        let program = Request { regions: &regions, ..Request::default() }.compile(store);
        let mut workspace = workspace(posterior.bound, state, rng);
        workspace.run(&program);
        let rows = set.positions.iter().enumerate().step_by(set.positions.len().div_ceil(ELEMENTS));
        claims.extend(rows.map(|(row, &position)| Claim {
            is_generated: false,
            position,
            kernel: set.kernel,
            coefficients: regions.map(|region| workspace.memory.slots(&store.slots(region))[row]),
            is_truncated: set.ends.is_some(),
        }));
    }
    claims
}
