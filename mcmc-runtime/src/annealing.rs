//! Simulated annealing (Kirkpatrick, Gelatt and Vecchi 1983): Metropolis steps on exp(−energy/T) as T falls.
//!
//! For a model's posterior mode, see [`Sampler::anneal`](crate::Sampler::anneal).
//!
//! ```
//! # use mcmc_runtime::{annealing::{Schedule, anneal}, rand::RngExt};
//! let energy = |x: &i32| f64::from((x - 40).abs() + 5 * (x % 7).abs());
//! let best = anneal(0, energy, |x, rng| x + rng.random_range(-10..=10), Schedule::geometric(20.0, 0.1, 5000), 1)?;
//! assert_eq!(best.state, 42);
//! # Ok::<(), mcmc_runtime::Error>(())
//! ```

use crate::error::{Result, refuse};
use crate::numeric::Rng;
use crate::update::accepts;
use rand::SeedableRng;

/// How the temperature falls.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Schedule {
    curve: Curve,
    ends: [f64; 2],
    steps: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Curve {
    Geometric,
    Linear,
    Logarithmic,
}

impl Default for Schedule {
    /// Geometric, from 1,000 to 0.01 in 5,000 steps.
    fn default() -> Self {
        Self::geometric(1000.0, 0.01, 5000)
    }
}

impl Schedule {
    /// By equal factors.
    pub fn geometric(from: f64, to: f64, steps: usize) -> Self {
        Self { curve: Curve::Geometric, ends: [from, to], steps }
    }

    /// By equal amounts.
    pub fn linear(from: f64, to: f64, steps: usize) -> Self {
        Self { curve: Curve::Linear, ends: [from, to], steps }
    }

    /// With 1/T rising as the log of the step, the form for which Geman and Geman (1984) proved convergence.
    pub fn logarithmic(from: f64, to: f64, steps: usize) -> Self {
        Self { curve: Curve::Logarithmic, ends: [from, to], steps }
    }

    /// The temperature at each step.
    pub fn temperatures(self) -> impl ExactSizeIterator<Item = f64> {
        let ([from, to], last) = (self.ends, self.steps.max(2) as f64 - 1.0);
        (0..self.steps).map(move |step| match (self.curve, step as f64) {
            (Curve::Geometric, step) => from * (to / from).powf(step / last),
            (Curve::Linear, step) => from * (1.0 - step / last) + to * step / last,
            (Curve::Logarithmic, step) => {
                1.0 / (1.0 / from + (1.0 / to - 1.0 / from) * step.ln_1p() / last.ln_1p())
            }
        })
    }

    pub(crate) fn validate(self) -> Result<()> {
        let [from, to] = self.ends;
        match from.is_finite() && from >= to && to > 0.0 && self.steps > 0 {
            true => Ok(()),
            false => refuse(format!(
                "a schedule takes at least one step, from a temperature down to one above 0, not {} from {from} to {to}",
                self.steps
            )),
        }
    }
}

/// The best state that was found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Annealed<S> {
    /// The state.
    pub state: S,
    /// Its energy. For a model, that is minus the log density.
    pub energy: f64,
}

/// Seeks the state of least energy. `neighbour` proposes the next state, and should be as likely to
/// propose the reverse. An energy that is NaN counts as infinite.
///
/// # Errors
/// If the schedule does not fall to a temperature above 0, or no state with an energy below infinity is met.
pub fn anneal<S: Clone>(
    start: S,
    mut energy: impl FnMut(&S) -> f64,
    mut neighbour: impl FnMut(&S, &mut Rng) -> S,
    schedule: Schedule,
    seed: u64,
) -> Result<Annealed<S>> {
    schedule.validate()?;
    let mut judge = |state: S| Annealed { energy: energy(&state).min(f64::INFINITY), state };
    let (rng, mut here) = (&mut Rng::seed_from_u64(seed), judge(start));
    let mut best = here.clone();
    for temperature in schedule.temperatures() {
        let next = judge(neighbour(&here.state, rng));
        if next.energy <= here.energy || accepts((here.energy - next.energy) / temperature, rng) {
            here = next;
        }
        if here.energy < best.energy {
            best = here.clone();
        }
    }
    if best.energy < f64::INFINITY {
        Ok(best)
    } else {
        refuse("every state that was tried has an infinite energy, or NaN")
    }
}
