//! The Metropolis-Hastings test, which every kernel shares.

use super::{Archive, Persist, Target};
use crate::numeric::Rng;
use rand::RngExt;

/// Whether to accept. A NaN ratio is a rejection.
#[inline]
pub fn accepts(ln_ratio: f64, rng: &mut Rng) -> bool {
    ln_ratio > -rng.sample::<f64, _>(rand_distr::Exp1)
}

/// The probability that [`accepts`] does.
pub fn acceptance(ln_ratio: f64) -> f64 {
    if ln_ratio.is_nan() { 0.0 } else { ln_ratio.min(0.0).exp() }
}

/// The log density where a chain is, kept so that each proposal costs one evaluation.
pub struct Seat(f64);

impl Seat {
    pub const UNKNOWN: Self = Self(f64::NAN);

    #[inline]
    pub fn ln_density(&mut self, target: &mut dyn Target, x: &[f64], is_stale: bool) -> f64 {
        if is_stale || self.0.is_nan() {
            self.0 = target.ln_density(x);
        }
        self.0
    }

    /// Moves `x` to a proposal of this log density, or not. Returns whether it did, and the chance of that.
    #[inline]
    pub fn offer(
        &mut self,
        x: &mut [f64],
        (proposal, ln_density): (&[f64], f64),
        ln_ratio: f64,
        rng: &mut Rng,
    ) -> (bool, f64) {
        let is_accepted = accepts(ln_ratio, rng);
        if is_accepted {
            x.copy_from_slice(proposal);
            self.0 = ln_density;
        }
        (is_accepted, acceptance(ln_ratio))
    }
}

impl Persist for Seat {
    fn persist(&mut self, archive: &mut Archive) {
        self.0.persist(archive);
    }
}
