//! The classic ways to make random variates, as [`rand`] distributions.
//!
//! Those that can fail give a `Result`, so that an envelope which is too low is an error and never a
//! wrong draw.
//!
//! ```
//! # use mcmc_runtime::rand::{RngExt, SeedableRng, distr::StandardUniform};
//! # use mcmc_runtime::{Generator, variates::AcceptReject};
//! // Beta(2, 2), whose unnormalised density is at most 1/4, from uniform proposals.
//! let beta = AcceptReject::new(|&x: &f64| (x * (1.0 - x)).ln(), StandardUniform, |_| 0.25f64.ln());
//! let draw = Generator::seed_from_u64(1).sample(&beta)?;
//! assert!(0.0 < draw && draw < 1.0 && beta.acceptance_rate() > 0.0);
//! # Ok::<(), mcmc_runtime::Error>(())
//! ```

mod accept_reject;
mod inverse;
mod ratio;
mod transformation;

pub use accept_reject::AcceptReject;
pub use inverse::{DiscreteInverseCdf, InverseCdf, NumericalInverseCdf};
pub use ratio::RatioOfUniforms;
pub use transformation::Transformation;

use crate::error::{Result, refuse};
use std::ops::{Bound, RangeBounds};
use std::sync::atomic::{AtomicU64, Ordering};

const MOST_TRIALS: u64 = 10_000_000;
/// How far, in its log, a density may pass its envelope by rounding.
const SLACK: f64 = 1e-9;

/// Counts proposals, and those that were accepted.
#[derive(Debug, Default)]
struct Tally([AtomicU64; 2]);

impl Tally {
    /// Repeats a trial until it gives a value or fails.
    #[inline]
    fn until_accepted<T>(&self, mut trial: impl FnMut() -> Result<Option<T>>) -> Result<T> {
        for count in 1..=MOST_TRIALS {
            if let Some(value) = trial()? {
                self.0
                    .iter()
                    .zip([count, 1])
                    .for_each(|(total, more)| _ = total.fetch_add(more, Ordering::Relaxed));
                return Ok(value);
            }
        }
        refuse(format!(
            "none of {MOST_TRIALS} proposals was accepted; the envelope is far too high, or misses the density"
        ))
    }

    fn rate(&self) -> f64 {
        let [trials, accepted] = self.0.each_ref().map(|total| total.load(Ordering::Relaxed) as f64);
        accepted / trials
    }
}

/// The ends of a range, which are infinite where it has none.
pub(crate) fn ends(range: &impl RangeBounds<f64>) -> [f64; 2] {
    let end = |end: Bound<&f64>, endless| {
        if let Bound::Included(end) | Bound::Excluded(end) = end { *end } else { endless }
    };
    [end(range.start_bound(), f64::NEG_INFINITY), end(range.end_bound(), f64::INFINITY)]
}
