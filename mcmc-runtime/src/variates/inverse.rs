//! Inversion: for a uniform u, the least x with F(x) ≥ u has the distribution function F. It never rejects.

use crate::error::{Result, refuse};
use crate::simulate::search;
use rand::distr::{Distribution, Open01};
use rand::{Rng, RngExt};
use std::ops::RangeBounds;

/// A numerical inversion starts from a table of this many quantiles.
const KNOTS: usize = 256;
/// How far from 0 and 1 a distribution function may end.
const TOLERANCE: f64 = 1e-6;
/// It stops once the distribution function is within this share of the nearer tail.
const PRECISION: f64 = 1e-12;

/// Draws by a quantile function.
#[derive(Clone, Copy, Debug)]
pub struct InverseCdf<Q>(Q);

impl<T, Q: Fn(f64) -> T> InverseCdf<Q> {
    /// The function is given a number strictly between 0 and 1.
    pub fn new(quantile: Q) -> Self {
        Self(quantile)
    }

    /// Always 1.
    pub fn acceptance_rate(&self) -> f64 {
        1.0
    }
}

impl<T, Q: Fn(f64) -> T> Distribution<T> for InverseCdf<Q> {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> T {
        (self.0)(rng.sample(Open01))
    }
}

/// Some quantiles, with the distribution function at each.
#[derive(Clone, Debug)]
struct Knots(Vec<(f64, f64)>);

impl Knots {
    fn new(cdf: &dyn Fn(f64) -> f64, [low, high]: [f64; 2], is_discrete: bool) -> Result<Self> {
        if low.partial_cmp(&high).is_none_or(std::cmp::Ordering::is_gt) {
            return refuse(format!("the range from {low} to {high} is empty"));
        }
        // The search looks outwards from near the origin, since a formula may overflow far out.
        let quantile = |share: f64| {
            let (middle, is_reached) = (0f64.clamp(low, high), |x: f64| cdf(x) >= share);
            let reaches = || (0..500).map(|power| 2f64.powi(power));
            let above =
                reaches().map(|reach| (middle + reach).min(high)).find(|&x| x == high || is_reached(x));
            let below =
                reaches().map(|reach| (middle - reach).max(low)).find(|&x| x == low || !is_reached(x));
            search(below.unwrap_or(low), above.unwrap_or(high), is_discrete, &|x| f64::from(is_reached(x)))
        };
        let shares = (0..=KNOTS)
            .map(|k| (k as f64 / KNOTS as f64).clamp(f64::EPSILON / 4.0, 1.0 - f64::EPSILON / 2.0));
        let knots: Vec<_> = shares.map(quantile).map(|x| (x, cdf(x))).collect();
        let (first, last) = (knots[0], knots[KNOTS]);
        if !knots.is_sorted_by(|a, b| a.0 <= b.0 && a.1 <= b.1)
            || first.1 < 0.0
            || (last.1 - 1.0).abs() > TOLERANCE
            || (first.0 < -1e15 && first.1 > TOLERANCE)
        {
            return refuse(format!(
                "a distribution function rises from 0 to 1, but this is {} at {:e} and {} at {:e}, or it falls between",
                first.1, first.0, last.1, last.0
            ));
        }
        Ok(Self(knots))
    }

    /// The knots on either side of a quantile. They are one knot at the ends.
    fn around(&self, share: f64) -> [(f64, f64); 2] {
        let above = self.0.partition_point(|knot| knot.1 < share);
        [self.0[above.saturating_sub(1)], self.0[above.min(KNOTS)]]
    }
}

/// Draws a real number by solving F(x) = u, where only the distribution function F is known.
#[derive(Clone, Debug)]
pub struct NumericalInverseCdf<F> {
    cdf: F,
    knots: Knots,
}

impl<F: Fn(f64) -> f64> NumericalInverseCdf<F> {
    /// For a distribution on this range, such as `0.0..`.
    ///
    /// # Errors
    /// If the function does not rise to 1.
    pub fn new(cdf: F, range: impl RangeBounds<f64>) -> Result<Self> {
        Ok(Self { knots: Knots::new(&cdf, super::ends(&range), false)?, cdf })
    }

    /// The least value at which the distribution function reaches a share, to about 12 digits of that share.
    pub fn quantile(&self, share: f64) -> f64 {
        let [mut low, mut high] = self.knots.around(share).map(|(x, value)| (x, value - share));
        let (allowance, mut last_side) = (PRECISION * share.min(1.0 - share) + f64::EPSILON * share, 0);
        // False position, which halves an end that stays (the Illinois rule; Dowell and Jarratt 1971). Bisection ends what that cannot.
        for _ in 0..if low.0 < high.0 { 12 } else { 0 } {
            let x = (low.0 + (high.0 - low.0) * low.1 / (low.1 - high.1)).clamp(low.0, high.0);
            let gap = (self.cdf)(x) - share;
            if gap.abs() <= allowance {
                return x;
            }
            let (moved, stays, side) =
                if gap < 0.0 { (&mut low, &mut high, 1) } else { (&mut high, &mut low, 2) };
            stays.1 *= if std::mem::replace(&mut last_side, side) == side { 0.5 } else { 1.0 };
            *moved = (x, gap);
        }
        search(low.0, high.0, false, &|x| f64::from((self.cdf)(x) >= share))
    }

    /// Always 1.
    pub fn acceptance_rate(&self) -> f64 {
        1.0
    }
}

impl<F: Fn(f64) -> f64> Distribution<f64> for NumericalInverseCdf<F> {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> f64 {
        self.quantile(rng.sample(Open01))
    }
}

/// Draws an integer by searching its distribution function.
#[derive(Clone, Debug)]
pub struct DiscreteInverseCdf<F> {
    cdf: F,
    knots: Knots,
}

impl<F: Fn(i64) -> f64> DiscreteInverseCdf<F> {
    /// For P(X ≤ k), on the integers from `least` up.
    ///
    /// # Errors
    /// If the function does not rise to 1.
    pub fn new(cdf: F, least: i64) -> Result<Self> {
        // A sum of probabilities may stop just short of 1. Its end is where it has stopped rising.
        let rounded = |k: f64| match cdf(k as i64) {
            value
                if (value - 1.0).abs() <= TOLERANCE
                    && cdf((2.0 * k - least as f64 + 16.0) as i64) - value < 1e-10 =>
            {
                1.0
            }
            value => value,
        };
        Ok(Self { knots: Knots::new(&rounded, [least as f64, 9e15], true)?, cdf })
    }

    /// The least integer at which the distribution function reaches a share.
    pub fn quantile(&self, share: f64) -> i64 {
        let [low, high] = self.knots.around(share);
        search((low.0 + 1.0).min(high.0), high.0, true, &|k| f64::from((self.cdf)(k as i64) >= share)) as i64
    }

    /// Always 1.
    pub fn acceptance_rate(&self) -> f64 {
        1.0
    }
}

impl DiscreteInverseCdf<()> {
    /// For the places of some weights, from 0. One of weight 0 is never drawn.
    ///
    /// # Errors
    /// If any is negative or not finite, or all are 0.
    pub fn from_weights(weights: &[f64]) -> Result<DiscreteInverseCdf<impl Fn(i64) -> f64 + use<>>> {
        let totals: Vec<f64> = weights
            .iter()
            .scan(0.0, |total, weight| Some(std::mem::replace(total, *total + weight) + weight))
            .collect();
        match totals
            .last()
            .copied()
            .filter(|total| total.is_normal() && weights.iter().all(|&weight| weight >= 0.0))
        {
            Some(total) => {
                DiscreteInverseCdf::new(move |k| totals.get(k as usize).map_or(1.0, |below| below / total), 0)
            }
            None => refuse("weights must be finite, none below 0, and not all 0"),
        }
    }
}

impl<F: Fn(i64) -> f64> Distribution<i64> for DiscreteInverseCdf<F> {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> i64 {
        self.quantile(rng.sample(Open01))
    }
}
