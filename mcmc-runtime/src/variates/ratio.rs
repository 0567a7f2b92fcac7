//! The ratio of uniforms (Kinderman and Monahan 1977).
//!
//! If (u, v) is uniform on 0 < u ≤ √f(c + v/u), then c + v/u has the density f. That region lies in
//! the box of u up to sup √f(x), and v between the least and the greatest of (x − c) √f(x).

use super::{SLACK, Tally};
use crate::error::{Error, Result, refuse};
use rand::distr::{Distribution, Open01};
use rand::{Rng, RngExt};

/// The search for a box tries distances from the centre of 2 to the powers up to this, in 16ths.
const OCTAVES: i32 = 60;
/// A box that was searched for is widened by this much in its log.
const MARGIN: f64 = 1e-3;

/// Draws a real number from a bounded density whose tails fall at least as fast as 1/x².
#[derive(Debug)]
pub struct RatioOfUniforms<F> {
    ln_density: F,
    centre: f64,
    /// The log of the box's height, and its sides as multiples of that height.
    ln_height: f64,
    sides: [f64; 2],
    tally: Tally,
}

impl<F: Fn(f64) -> f64> RatioOfUniforms<F> {
    /// Searches for the box. The log density may lack its constant, and is −∞ or NaN outside its support.
    /// `centre` should be near the mode.
    ///
    /// # Errors
    /// If there is no box: the density is nowhere positive, is unbounded, or has too heavy a tail.
    pub fn new(ln_density: F, centre: f64) -> Result<Self> {
        let height = |offset: f64| 0.5 * ln_density(centre + offset);
        let greatest =
            |side: f64, power: f64| supremum(&|distance| height(side * distance) + power * distance.ln());
        let ln_height =
            [-1.0, 1.0].map(|side| greatest(side, 0.0)).into_iter().fold(height(0.0), f64::max) + MARGIN;
        let sides = [-1.0, 1.0].map(|side| side * (greatest(side, 1.0) + MARGIN - ln_height).exp());
        Self::checked(ln_density, centre, ln_height, sides)
    }

    /// With a box that you have worked out: u up to `height`, and v from `low` to `high`.
    ///
    /// # Errors
    /// If the box is empty or endless.
    pub fn with_box(ln_density: F, centre: f64, height: f64, [low, high]: [f64; 2]) -> Result<Self> {
        Self::checked(ln_density, centre, height.ln(), [low / height, high / height])
    }

    fn checked(ln_density: F, centre: f64, ln_height: f64, sides: [f64; 2]) -> Result<Self> {
        if !((centre + ln_height + sides[0] + sides[1]).is_finite()
            && sides[0] <= 0.0
            && sides[1] >= 0.0
            && sides[0] < sides[1])
        {
            return refuse(format!(
                "no box about {centre} holds this density: it must be bounded, somewhere positive, and fall at least as fast as 1/x²"
            ));
        }
        Ok(Self { ln_density, centre, ln_height, sides, tally: Tally::default() })
    }

    /// The share of the proposals so far that were accepted.
    pub fn acceptance_rate(&self) -> f64 {
        self.tally.rate()
    }
}

/// The greatest value of a function of a distance. It is +∞ if that is still growing at either end.
fn supremum(function: &dyn Fn(f64) -> f64) -> f64 {
    let at = |power: f64| mcmc_core::special::possible(function(power.exp2()));
    let best = |middle: f64, step: f64, count: i32| {
        let powers = (-count..=count).map(|k| middle + step * f64::from(k));
        powers.map(|power| (at(power), power)).max_by(|a, b| a.0.total_cmp(&b.0)).expect("there are some")
    };
    let (mut found, end) = (best(0.0, 1.0 / 16.0, 16 * OCTAVES), f64::from(OCTAVES));
    if [-end, end].into_iter().any(|end| found.1 == end && found.0 > at(end - end.signum()) + 1e-6) {
        return f64::INFINITY;
    }
    for step in [1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7] {
        found = best(found.1, step, 10);
    }
    found.0
}

impl<F: Fn(f64) -> f64> Distribution<Result<f64>> for RatioOfUniforms<F> {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> Result<f64> {
        let [low, high] = self.sides;
        self.tally.until_accepted(|| {
            let u: f64 = rng.sample(Open01);
            let offset = (low + (high - low) * rng.random::<f64>()) / u;
            let (x, ln_density) =
                (self.centre + offset, mcmc_core::special::possible((self.ln_density)(self.centre + offset)));
            // The region's edge in this direction must lie in the box.
            let edge = (0.5 * ln_density - self.ln_height).exp();
            let shrunk = edge * (1.0 - SLACK);
            if shrunk <= 1.0 && (low..=high).contains(&(offset * shrunk)) {
                Ok((u <= edge).then_some(x))
            } else {
                Err(Error::Envelope(format!(
                    "at {x}, the log density is {ln_density}, which the box does not hold"
                )))
            }
        })
    }
}
