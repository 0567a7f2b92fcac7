//! Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry 2024).
//!
//! The largest weights are fitted by a generalised Pareto distribution, whose shape k says how many
//! moments they have, and are replaced by its quantiles.

use super::diagnostics::mean;
use crate::numeric::vectors::mapped;
use mcmc_core::expr::Unary;
use mcmc_core::special::log_sum_exp;

/// A shorter tail is not fitted.
const LEAST_TAIL: usize = 5;

/// The shape above which this many draws cannot be trusted.
pub fn most_shape(draws: usize) -> f64 {
    (1.0 - 1.0 / (draws as f64).log10()).min(0.7)
}

/// The largest of some weights.
pub struct Tail {
    /// Nothing if they are all equal, so that no shape can be fitted or is needed.
    pub shape: Option<f64>,
    /// Ascending, as they were and as they are smoothed.
    pub raw: Vec<f64>,
    pub smoothed: Vec<f64>,
}

impl Tail {
    /// Moves the tail to the end of `weights`. `efficiency` is their effective
    /// size over their number.
    pub fn of(weights: &mut [f64], efficiency: f64) -> Self {
        let count = weights.len() as f64;
        let length = (0.2 * count).min(3.0 * (count / efficiency).sqrt()).ceil() as usize;
        if length < LEAST_TAIL {
            return Self { shape: Some(f64::INFINITY), raw: Vec::new(), smoothed: Vec::new() };
        }
        let (_, &mut cutoff, tail) =
            weights.select_nth_unstable_by(weights.len() - length - 1, f64::total_cmp);
        tail.sort_unstable_by(f64::total_cmp);
        let unsmoothed = |shape| Self { shape, raw: tail.to_vec(), smoothed: tail.to_vec() };
        if tail[0] == tail[length - 1] {
            return unsmoothed(None);
        }
        let (shape, scale) = fit(&tail.iter().map(|weight| weight - cutoff).collect::<Vec<_>>());
        if !shape.is_finite() {
            return unsmoothed(Some(f64::INFINITY));
        }
        let logs = mapped(Unary::Ln, (0..length).map(|k| 1.0 - (k as f64 + 0.5) / length as f64));
        let smoothed =
            logs.iter().map(|log| (cutoff + scale * (-shape * log).exp_m1() / shape).min(tail[length - 1]));
        Self { shape: Some(shape), raw: tail.to_vec(), smoothed: smoothed.collect() }
    }
}

/// The shape and the scale of ascending values, by the posterior mean of Zhang and Stephens (2009),
/// with the shape shrunk a little towards ½.
fn fit(values: &[f64]) -> (f64, f64) {
    let (count, points) = (values.len() as f64, 30 + values.len().isqrt());
    let quartile = values[(count / 4.0 + 0.5) as usize - 1];
    let shape = |theta: f64| mean(&mapped(Unary::Ln1p, values.iter().map(|value| -theta * value)));
    let point = |k: usize| {
        let theta = 1.0 / values[values.len() - 1]
            + (1.0 - (points as f64 / (k as f64 + 0.5)).sqrt()) / (3.0 * quartile);
        let shape = shape(theta);
        (theta, count * ((-theta / shape).ln() - shape - 1.0))
    };
    let grid: Vec<(f64, f64)> = (0..points).map(point).collect();
    let total = log_sum_exp(grid.iter().map(|point| point.1));
    let theta: f64 = grid.iter().map(|(theta, ln_weight)| theta * (ln_weight - total).exp()).sum();
    let shape = shape(theta);
    ((count * shape + 5.0) / (count + 10.0), -shape / theta)
}

/// The greatest of some logs, and the values relative to it.
pub fn exponentiated(logs: impl ExactSizeIterator<Item = f64> + Clone) -> (f64, Vec<f64>) {
    let top = logs.clone().fold(f64::NEG_INFINITY, |top, log| if log > top { log } else { top });
    (top, mapped(Unary::Exp, logs.map(|log| log - top)))
}
