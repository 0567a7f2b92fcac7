//! A Monte Carlo estimate of a mean, with its error and whether that can be trusted.

use super::Draws;
use super::diagnostics::{mean, variance};
use super::psis::{Tail, most_shape};
use std::fmt;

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
    pub(crate) fn of(value: f64, terms: &[f64], weights: Option<&[f64]>) -> Self {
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
pub fn shape(values: &[f64], efficiency: f64) -> Option<f64> {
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
            [self.value, self.standard_error].map(|x| super::rounded(x, self.standard_error, 2));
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
