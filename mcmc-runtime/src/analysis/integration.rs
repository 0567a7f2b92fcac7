//! Monte Carlo integration: the mean of a function, with its error by the central limit theorem.
//!
//! ```
//! # use mcmc_runtime::{integration, rand::distr::StandardUniform};
//! let estimate = integration::monte_carlo(StandardUniform, |x: f64| x.exp(), 10_000, 1)?;
//! assert!((estimate.value - (1f64.exp() - 1.0)).abs() < 4.0 * estimate.standard_error);
//! # Ok::<(), mcmc_runtime::Error>(())
//! ```

use super::psis::{Tail, exponentiated, most_shape};
use crate::error::{Result, refuse};
use crate::fit::Draws;
use crate::fit::diagnostics::{mean, variance};
use crate::tape::Rng;
use rand::SeedableRng;
use rand::distr::Distribution;
use std::fmt;

const MOST_DRAWS: usize = 200_000_000;
/// No one term should hold this share of the variance.
const DOMINANT: f64 = 0.1;

/// An estimate of a mean. It prints with its error, and with a warning if that cannot be trusted.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The estimate.
    pub value: f64,
    /// Its standard error.
    pub standard_error: f64,
    /// The independent draws from the target that these are worth.
    pub effective_size: f64,
    /// The Pareto shape of the heavier tail, of the weights or of the terms. Above 0.5 the terms have
    /// no variance, so the error is understated. It is `None` where the tails are level.
    pub pareto_k: Option<f64>,
    /// How many draws were made.
    pub draws: usize,
}

impl Estimate {
    /// The normal interval that holds the true value with this probability, such as 0.95.
    pub fn interval(&self, probability: f64) -> (f64, f64) {
        let reach =
            -mcmc_core::special::normal_quantile_of_ln((0.5 - 0.5 * probability).ln()) * self.standard_error;
        (self.value - reach, self.value + reach)
    }

    /// Whether the Pareto shape is below 0.7, or less for under 2,200 draws.
    pub fn is_reliable(&self) -> bool {
        self.pareto_k.is_none_or(|shape| shape <= most_shape(self.draws))
    }

    /// From terms whose mean is the estimate's error, less a constant.
    fn of(value: f64, terms: &[f64], weights: Option<&[f64]>) -> Self {
        let count = terms.len() as f64;
        let effective_size = weights.map_or(count, |weights| {
            count / (1.0 + variance(weights) * (1.0 - 1.0 / count) / mean(weights).powi(2))
        });
        let pareto_k = [Some(terms), weights]
            .into_iter()
            .flatten()
            .filter_map(|values| shape(values, 1.0))
            .reduce(f64::max);
        Self {
            value,
            standard_error: (variance(terms) / count).sqrt(),
            effective_size,
            pareto_k,
            draws: terms.len(),
        }
    }
}

/// The Pareto shape of the distances from the mean.
fn shape(values: &[f64], efficiency: f64) -> Option<f64> {
    let centre = mean(values);
    let mut distances: Vec<f64> = values.iter().map(|value| (value - centre).abs()).collect();
    let tail = Tail::of(&mut distances, efficiency);
    // No shape fits a tail of few distinct values. An indicator has one, but so have a few terms that drown the rest.
    let squares = || distances.iter().map(|distance| distance * distance);
    let is_drowned = squares().fold(0.0, f64::max) > DOMINANT * squares().sum::<f64>();
    tail.shape.filter(|shape| shape.is_finite() || tail.raw.is_empty() || is_drowned)
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [value, error] =
            [self.value, self.standard_error].map(|x| crate::fit::rounded(x, self.standard_error, 2));
        write!(f, "{value} ± {error}")?;
        match self.pareto_k.filter(|_| !self.is_reliable()) {
            Some(shape) => write!(f, " (unreliable: Pareto k is {shape:.1})"),
            None if self.standard_error == 0.0 => {
                write!(f, " (every draw gave this value, so anything rare was missed)")
            }
            None => Ok(()),
        }
    }
}

impl Draws {
    /// The mean, with a standard error that allows for the chains' autocorrelation. For a function of
    /// the draws, [`map`](Self::map) them first. The error is NaN if they are all equal or too few.
    pub fn estimate(&self) -> Estimate {
        let (values, size) = (self.present(), self.effective_size().unwrap_or(f64::NAN));
        let pareto_k = shape(&values, size / values.len() as f64);
        Estimate {
            value: self.mean(),
            standard_error: self.sd() / size.sqrt(),
            effective_size: size,
            pareto_k,
            draws: values.len(),
        }
    }
}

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
