//! The shape of a sample, to be drawn.

use super::canvas::{Point, Range, range};
use crate::fit::diagnostics::{quantile, sorted};

const BINS: usize = 96;
/// Whole numbers that span no more than this are drawn as bars.
const MOST_BARS: f64 = 60.0;

/// The finite values, ascending.
pub fn finite(values: &[f64]) -> Vec<f64> {
    sorted(&values.iter().copied().filter(|value| value.is_finite()).collect::<Vec<_>>())
}

/// The range of ascending values, without a tail so long that it would hide the rest.
pub fn bulk(sorted: &[f64]) -> Range {
    let ([a, b], (low, high)) =
        ([0.05, 0.95].map(|share| quantile(sorted, share)), range(sorted.iter().copied()));
    if a < b { range([low.max(a - (b - a)), high.min(b + (b - a))].into_iter()) } else { (low, high) }
}

pub fn suits_bars((low, high): Range) -> bool {
    high - low <= MOST_BARS
}

/// The share of the values at each whole number of a range.
pub fn shares(values: &[f64], (low, high): Range) -> Vec<Point> {
    let mut shares: Vec<Point> = (low.ceil() as i64..=high.floor() as i64).map(|k| (k as f64, 0.0)).collect();
    for value in values.iter().filter(|&&value| value >= low) {
        if let Some(share) = shares.get_mut((value - low.ceil()) as usize) {
            share.1 += 1.0 / values.len() as f64;
        }
    }
    shares
}

/// A normal kernel density of ascending values, by Silverman's width. It is reflected at their ends,
/// so that it does not fall off at a bound.
pub fn density(sorted: &[f64], (low, high): Range) -> Vec<Point> {
    let (step, count, mut bins) = ((high - low) / BINS as f64, sorted.len() as f64, [0.0; BINS]);
    let bin = |value: f64| (((value - low) / step) as usize).min(BINS - 1);
    sorted
        .iter()
        .filter(|value| (low..=high).contains(value))
        .for_each(|&value| bins[bin(value)] += 1.0 / (count * step));
    let (Some(first), Some(last)) = (sorted.first().map(|&x| bin(x)), sorted.last().map(|&x| bin(x))) else {
        return Vec::new();
    };
    let spread = crate::fit::diagnostics::variance(sorted)
        .sqrt()
        .min((quantile(sorted, 0.75) - quantile(sorted, 0.25)) / 1.34);
    let width = (0.9 * spread * count.powf(-0.2) / step).max(0.8);
    let kernel: Vec<f64> = (0..2 * BINS)
        .map(|k| (-0.5 * (k as f64 / width).powi(2)).exp() / (width * std::f64::consts::TAU.sqrt()))
        .collect();
    let height = |k: usize| {
        let weight =
            |j: usize| kernel[j.abs_diff(k)] + kernel[j + k + 1 - 2 * first] + kernel[2 * last + 1 - j - k];
        (low + step * (k as f64 + 0.5), (first..=last).map(|j| bins[j] * weight(j)).sum())
    };
    (first..=last).map(height).collect()
}

/// The 5%, 25%, 50%, 75% and 95% quantiles.
pub fn intervals(values: &[f64]) -> [f64; 5] {
    let sorted =
        finite(&values.iter().copied().step_by(values.len().div_ceil(20_000).max(1)).collect::<Vec<_>>());
    [0.05, 0.25, 0.5, 0.75, 0.95].map(|share| quantile(&sorted, share))
}

/// From 0 to a little above the highest point.
pub fn heights<'a>(points: impl IntoIterator<Item = &'a Point>) -> Range {
    (0.0, 1.05 * range(points.into_iter().map(|point| point.1).chain([0.0])).1)
}
