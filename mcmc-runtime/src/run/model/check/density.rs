//! A compiled density has one value however it is computed, and its gradient is its slope.

use super::super::start::{Given, Starter};
use super::{ELEMENTS, Reference, TOLERANCE, agree, workspace};
use crate::error::{Error, Result};
use crate::numeric::{BATCH, Rng};
use crate::plan::coordinates::Coordinates;
use crate::plan::posterior::Posterior;
use crate::run::sweep::Evaluator;
use crate::update::Target;

/// Checks a posterior's density at some random states, and returns them.
pub fn check(
    posterior: &Posterior,
    reference: Option<&Reference>,
    given: &Given,
    rng: &mut Rng,
) -> Result<[Vec<f64>; 3]> {
    let continuous: Vec<_> =
        posterior.unknowns.iter().filter(|unknown| !unknown.is_discrete()).cloned().collect();
    let coordinates = Coordinates::joint(posterior, &continuous);
    let density = posterior.joint_density(&continuous, &coordinates, true);
    // The user's start is a last resort, since states that differ test more.
    let [random, given] = [&[], given].map(|given| Starter::new(posterior, &density, given));
    let (starter, first) = match random.find(rng) {
        Err(Error::NoStart { .. }) => (&given, given.find(rng)?),
        found => (&random, found?),
    };
    let states = [first, starter.find(rng)?, starter.find(rng)?];
    for state in &states {
        let mut workspace = workspace(posterior.bound, state, rng);
        workspace.batch.broadcast(&workspace.memory, &(0..state.len()));
        let mut target =
            Evaluator { density: &density, workspace: &mut workspace, measured: &mut Vec::new() };
        let mut x = state[density.position.clone()].to_vec();
        let (mut gradient, mut batch) = (x.clone(), [0.0; BATCH]);
        let value = target.ln_density(&x);
        let compare =
            |what: &str, got, wanted| agree(|| what.into(), got, wanted, TOLERANCE * (1.0 + value.abs()));

        if let Some(point) = reference.map(|reference| reference.at(state)) {
            let jacobian = coordinates.jacobian.iter().map(|term| {
                let values = posterior.store.values_at(term.value, state);
                (0..term.rows).map(|row| values.at(row)).sum::<f64>()
            });
            let written = value - jacobian.sum::<f64>() - point.padding;
            compare("the vectorised log density", written, point.ln_density)?;
        }
        target.ln_densities(&x.iter().map(|&x| [x; BATCH]).collect::<Vec<_>>(), &mut batch);
        batch.iter().try_for_each(|&lane| compare("the log density of a batch", lane, value))?;
        compare("the log density beside its gradient", target.gradient(&x, &mut gradient), value)?;

        for k in (0..x.len()).step_by(x.len().div_ceil(ELEMENTS).max(1)) {
            let (slope, allowance) = nearest_slope(&mut target, &mut x, k, gradient[k], value);
            let (region, position) = coordinates.elements[k];
            let owner = continuous.iter().find(|unknown| unknown.region == region);
            let name = || posterior.element_name(owner.expect("an unknown owns the region"), position);
            agree(|| format!("the derivative in {}", name()), gradient[k], slope, allowance)?;
        }
    }
    Ok(states)
}

/// The central difference that is nearest to a claim, and its allowance. Which step is best depends
/// on the scale, and a step may cross a jump.
fn nearest_slope(target: &mut Evaluator, x: &mut [f64], k: usize, claim: f64, value: f64) -> (f64, f64) {
    let (centre, mut nearest) = (x[k], (f64::INFINITY, 0.0, 0.0));
    for step in [1e-2, 1e-3, 1e-4, 1e-5, 1e-7] {
        let [above, below] = [step, -step].map(|step| {
            x[k] = centre + step;
            target.ln_density(x)
        });
        let slope = (above - below) / (2.0 * step);
        let allowance = 1e-5 * (1.0 + slope.abs()) + 1e-14 * value.abs() / step;
        if (slope - claim).abs() / allowance < nearest.0 {
            nearest = ((slope - claim).abs() / allowance, slope, allowance);
        }
    }
    x[k] = centre;
    (nearest.1, nearest.2)
}
