//! Between two values of an element, its conjugate conditional and the joint change by the same amount.

use super::{ELEMENTS, Point, Reference, TOLERANCE, agree, workspace};
use crate::data::element_name;
use crate::error::Result;
use crate::numeric::Rng;
use crate::plan::posterior::{Posterior, Unknown};
use crate::plan::rules::conjugate;
use crate::tape::Request;
use mcmc_core::conjugacy::{Kernel, Statistic};
use rand::RngExt;

pub fn check(posterior: &Posterior, reference: &Reference, state: &[f64], rng: &mut Rng) -> Result<()> {
    let mut point = reference.at(state);
    posterior.unknowns.iter().filter(|unknown| posterior.is_as_written(unknown)).try_for_each(|unknown| {
        check_generated(reference, unknown, &mut point, rng)?;
        check_vectorised(posterior, reference, unknown, (state, &point), rng)
    })
}

fn check_generated(reference: &Reference, unknown: &Unknown, point: &mut Point, rng: &mut Rng) -> Result<()> {
    let (generated, variable) = (reference.generated, unknown.variable);
    let shape = point.tables[variable].shape.clone();
    for position in (0..shape.elements()).step_by(shape.elements().div_ceil(ELEMENTS).max(1)) {
        let index = shape.index(shape.rank(), position);
        let Some(claim) = (generated.coefficients)(&point.tables, variable, &index) else { continue };
        let values @ [old, new] = two_values(point.tables[variable].values[position], rng);
        point.tables[variable].values[position] = new;
        let after = (generated.ln_density)(&point.tables);
        point.tables[variable].values[position] = old;
        let name = || element_name(&reference.bound.model.variables[variable].name, &index);
        compare(("generated", &name), claim, values, [point.ln_density, after])?;
    }
    Ok(())
}

fn check_vectorised<'g>(
    posterior: &Posterior<'_, 'g>,
    reference: &Reference,
    unknown: &Unknown<'g>,
    (state, point): (&[f64], &Point),
    rng: &mut Rng,
) -> Result<()> {
    let (store, mut moved) = (posterior.store, state.to_vec());
    for set in conjugate::conditionals(posterior, unknown).unwrap_or_default() {
        let regions = set.coefficients().map(|coefficient| store.stored(set.positions.len(), coefficient));
        let program = Request { regions: &regions, ..Request::default() }.compile(store);
        let mut workspace = workspace(posterior.bound, state, rng);
        workspace.run(&program);
        for (row, &position) in
            set.positions.iter().enumerate().step_by(set.positions.len().div_ceil(ELEMENTS))
        {
            let slot = store.slots(unknown.region).start + position;
            let values @ [old, new] = two_values(state[slot], rng);
            moved[slot] = new;
            let joints = [point, &reference.at(&moved)].map(|point| point.ln_density + point.padding);
            moved[slot] = old;
            if set.ends.is_none() || joints[1].is_finite() {
                let coefficients = regions.map(|region| workspace.memory.slots(&store.slots(region))[row]);
                let name = || posterior.element_name(unknown, position);
                compare(("vectorised", &name), (set.kernel, coefficients), values, joints)?;
            }
        }
    }
    Ok(())
}

/// A value, and another that is in the support of every conjugate family that it is in.
fn two_values(value: f64, rng: &mut Rng) -> [f64; 2] {
    [value, value * rng.random_range(0.5..0.9)]
}

fn compare(
    (source, name): (&str, &dyn Fn() -> String),
    (kernel, coefficients): (Kernel, [f64; 2]),
    [old, new]: [f64; 2],
    [before, after]: [f64; 2],
) -> Result<()> {
    let change = |statistic| match statistic {
        Statistic::Power(power) => new.powf(power) - old.powf(power),
        Statistic::Ln => (new / old).ln(),
        Statistic::LnComplement => (-new).ln_1p() - (-old).ln_1p(),
    };
    let claimed: f64 = kernel.statistics().into_iter().zip(coefficients).map(|(s, c)| c * change(s)).sum();
    let what = || format!("a change in the {source} {kernel} conditional of {}", name());
    agree(
        what,
        claimed,
        after - before,
        TOLERANCE * (1.0 + before.abs() + (after - before).abs().min(claimed.abs())),
    )
}
