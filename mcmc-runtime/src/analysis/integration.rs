//! Monte Carlo integration: the mean of a function, with its error by the central limit theorem.
//!
//! ```
//! # use mcmc_runtime::{integration, rand::distr::StandardUniform};
//! let estimate = integration::monte_carlo(StandardUniform, |x: f64| x.exp(), 10_000, 1)?;
//! assert!((estimate.value - (1f64.exp() - 1.0)).abs() < 4.0 * estimate.standard_error);
//! # Ok::<(), mcmc_runtime::Error>(())
//! ```

pub use crate::fit::estimate::Estimate;

use crate::error::{Result, refuse};
use crate::fit::diagnostics::mean;
use crate::fit::estimate::shape;
use crate::fit::psis::exponentiated;
use crate::numeric::Rng;
use rand::SeedableRng;
use rand::distr::Distribution;

const MOST_DRAWS: usize = 200_000_000;

/// The log weight and the function's value at each draw.
fn sampled(
    draws: usize,
    seed: u64,
    next: &mut dyn FnMut(&mut Rng) -> (f64, f64),
) -> Result<(Vec<f64>, Vec<f64>)> {
    if !(2..=MOST_DRAWS).contains(&draws) {
        return refuse(format!("an integral takes from 2 to {MOST_DRAWS} draws"));
    }
    let mut rng = Rng::seed_from_u64(seed);
    let draw = |number| match next(&mut rng) {
        (ln_weight, value) if ln_weight < f64::INFINITY && value.is_finite() => Ok((ln_weight, value)),
        (ln_weight, value) => {
            refuse(format!("at draw {number}, the function is {value} and the log weight is {ln_weight}"))
        }
    };
    (0..draws).map(draw).collect()
}

/// The weights relative to the greatest, the log of that, and the function's values.
fn weighted<T>(
    proposal: impl Distribution<T>,
    ln_weight: impl Fn(&T) -> f64,
    function: impl Fn(T) -> f64,
    draws: usize,
    seed: u64,
) -> Result<(Vec<f64>, f64, Vec<f64>)> {
    let (logs, values) = sampled(draws, seed, &mut |rng| {
        let x = proposal.sample(rng);
        let ln_weight = ln_weight(&x);
        (ln_weight, if ln_weight == f64::NEG_INFINITY { 0.0 } else { function(x) })
    })?;
    match exponentiated(logs.into_iter()) {
        (f64::NEG_INFINITY, _) => refuse("every draw has weight 0, so the proposal misses the target"),
        (top, weights) => Ok((weights, top, values)),
    }
}

/// The mean of a function under a distribution, by plain Monte Carlo.
///
/// # Errors
/// If the function is not finite at a draw, or there are under 2 draws or over 200 million.
pub fn monte_carlo<T>(
    distribution: impl Distribution<T>,
    function: impl Fn(T) -> f64,
    draws: usize,
    seed: u64,
) -> Result<Estimate> {
    let (_, values) = sampled(draws, seed, &mut |rng| (0.0, function(distribution.sample(rng))))?;
    Ok(Estimate::of(mean(&values), &values, None))
}

/// The mean of a function under a target, by importance sampling. `ln_weight` is the log of the
/// target's density over the proposal's, with both their constants.
///
/// # Errors
/// As for [`monte_carlo`], or if a weight is NaN or infinite, or all are 0.
pub fn importance<T>(
    proposal: impl Distribution<T>,
    ln_weight: impl Fn(&T) -> f64,
    function: impl Fn(T) -> f64,
    draws: usize,
    seed: u64,
) -> Result<Estimate> {
    let (weights, top, values) = weighted(proposal, ln_weight, function, draws, seed)?;
    let terms: Vec<f64> = weights.iter().zip(values).map(|(weight, value)| weight * value).collect();
    // Weights may have a heavy tail where the function is 0, at no cost.
    let relative =
        Estimate { pareto_k: shape(&terms, 1.0), ..Estimate::of(mean(&terms), &terms, Some(&weights)) };
    Ok(Estimate {
        value: relative.value * top.exp(),
        standard_error: relative.standard_error * top.exp(),
        ..relative
    })
}

/// The same where the weights may lack a constant, by dividing by their sum. Its error is by the delta method.
///
/// # Errors
/// As for [`importance`].
pub fn self_normalised<T>(
    proposal: impl Distribution<T>,
    ln_weight: impl Fn(&T) -> f64,
    function: impl Fn(T) -> f64,
    draws: usize,
    seed: u64,
) -> Result<Estimate> {
    let (weights, _, values) = weighted(proposal, ln_weight, function, draws, seed)?;
    let scale = mean(&weights).recip();
    let terms = |centre: f64| {
        weights
            .iter()
            .zip(&values)
            .map(|(weight, value)| scale * weight * (value - centre))
            .collect::<Vec<_>>()
    };
    let value = mean(&terms(0.0));
    Ok(Estimate::of(value, &terms(value), Some(&weights)))
}
