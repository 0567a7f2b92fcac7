//! Accept-reject (von Neumann 1951). A proposal x from g is kept with the chance f(x) / M g(x).

use super::{SLACK, Tally};
use crate::error::{Error, Result};
use rand::distr::Distribution;
use rand::{Rng, RngExt};

/// Draws from a density by rejecting some draws of another.
#[derive(Debug)]
pub struct AcceptReject<F, D, E> {
    ln_density: F,
    proposal: D,
    ln_envelope: E,
    tally: Tally,
}

impl<F, D, E> AcceptReject<F, D, E> {
    /// `ln_density` may lack its constant. `ln_envelope` is the log of the proposal's density, plus a
    /// constant that keeps it from ever being below `ln_density`.
    pub fn new<T>(ln_density: F, proposal: D, ln_envelope: E) -> Self
    where
        F: Fn(&T) -> f64,
        D: Distribution<T>,
        E: Fn(&T) -> f64,
    {
        Self { ln_density, proposal, ln_envelope, tally: Tally::default() }
    }

    /// The share of the proposals so far that were accepted.
    pub fn acceptance_rate(&self) -> f64 {
        self.tally.rate()
    }
}

impl<T: std::fmt::Debug, F: Fn(&T) -> f64, D: Distribution<T>, E: Fn(&T) -> f64> Distribution<Result<T>>
    for AcceptReject<F, D, E>
{
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> Result<T> {
        self.tally.until_accepted(|| {
            let x = self.proposal.sample(rng);
            let (density, envelope) = ((self.ln_density)(&x), (self.ln_envelope)(&x));
            if density <= envelope + SLACK || density == f64::NEG_INFINITY {
                Ok((density - envelope > -rng.sample::<f64, _>(rand_distr::Exp1)).then_some(x))
            } else {
                Err(Error::Envelope(format!(
                    "at {x:?}, the log density is {density}, and the log of its envelope is {envelope}"
                )))
            }
        })
    }
}
