//! Updates that users write.

use super::choice::Recipe;
use super::{Archive, Choice, Kernel, Persist, Progress, Seat, Target, Transition};
use crate::numeric::Rng;
use std::sync::Arc;

const WARMUP: usize = 1000;

/// An update of your own. It works on a model's unknowns and on a [`LogDensity`](crate::LogDensity)
/// alike, and each chain has its own clone.
///
/// ```
/// # use mcmc_runtime::{Context, Update, rand::RngExt};
/// /// Multiplies a positive number by a random factor.
/// #[derive(Clone)]
/// struct Stretch;
///
/// impl Update for Stretch {
///     fn step(&mut self, x: &mut [f64], chain: &mut Context) -> f64 {
///         let ln_factor = chain.rng().random_range(-1.0..1.0f64);
///         chain.metropolis(x, &[x[0] * ln_factor.exp()], ln_factor)
///     }
/// }
/// ```
pub trait Update: Clone + Send + Sync + 'static {
    /// Whether bounded unknowns are given as their logs or logits, with the Jacobian in the density.
    /// Otherwise they are in their own units, and the density is zero beyond their bounds.
    const IS_UNCONSTRAINED: bool = false;

    /// Moves `x`, which holds the chosen unknowns in the order of their priors, so as to leave their
    /// density unchanged. Returns the chance that its proposal had of being accepted.
    fn step(&mut self, x: &mut [f64], chain: &mut Context) -> f64;

    /// Learns from a step of warm-up. `rate` falls from 1 slowly enough for a running estimate to converge.
    fn adapt(&mut self, _x: &[f64], _acceptance: f64, _rate: f64) {}

    /// Whatever later steps depend on, for a checkpoint to keep.
    fn state(&self) -> Vec<f64> {
        Vec::new()
    }

    /// Gives a fresh clone what [`state`](Self::state) returned.
    fn restore(&mut self, _state: Vec<f64>) {}

    /// What the plan calls it.
    fn name(&self) -> &str {
        std::any::type_name::<Self>()
    }
}

/// What a chain offers an [`Update`].
pub struct Context<'a> {
    target: &'a mut dyn Target,
    memory: &'a mut Memory,
    rng: &'a mut Rng,
}

/// The last point that a test left the chain at.
struct Memory {
    x: Vec<f64>,
    seat: Seat,
}

impl Context<'_> {
    /// The chain's generator, which the seed fixes.
    pub fn rng(&mut self) -> &mut Rng {
        self.rng
    }

    /// The log density of the chosen unknowns given the rest, less a constant. It is never NaN.
    pub fn ln_density(&mut self, x: &[f64]) -> f64 {
        self.target.ln_density(x)
    }

    /// The same, with its gradient put into `gradient`.
    pub fn gradient(&mut self, x: &[f64], gradient: &mut [f64]) -> f64 {
        self.target.gradient(x, gradient)
    }

    /// The Metropolis-Hastings test, which may move `x` to the proposal. `ln_hastings` is
    /// ln q(x | proposal) − ln q(proposal | x). Returns the chance of acceptance.
    pub fn metropolis(&mut self, x: &mut [f64], proposal: &[f64], ln_hastings: f64) -> f64 {
        let Memory { x: last, seat } = &mut *self.memory;
        let before = seat.ln_density(self.target, x, last != x);
        let after = self.target.ln_density(proposal);
        let (_, acceptance) = seat.offer(x, (proposal, after), after - before + ln_hastings, self.rng);
        x.clone_into(last);
        acceptance
    }
}

struct OwnKernel<U> {
    update: U,
    memory: Memory,
}

impl<U: Update> Kernel for OwnKernel<U> {
    fn warmup(&self) -> usize {
        WARMUP
    }

    fn step(&mut self, target: &mut dyn Target, x: &mut [f64], is_stale: bool, rng: &mut Rng) -> Transition {
        if is_stale {
            self.memory.seat = Seat::UNKNOWN;
        }
        self.update.step(x, &mut Context { target, memory: &mut self.memory, rng }).into()
    }

    fn adapt(
        &mut self,
        _: &mut dyn Target,
        x: &mut [f64],
        last: Transition,
        progress: Progress,
        _: &mut Rng,
    ) {
        self.update.adapt(x, last.acceptance, progress.rate());
    }

    fn persist(&mut self, archive: &mut Archive) {
        let mut state = self.update.state();
        state.persist(archive);
        self.update.restore(state);
    }
}

/// An [`Update`] without its type.
#[derive(Clone)]
pub struct Own {
    name: String,
    is_natural: bool,
    kernel: Arc<dyn Fn() -> Box<dyn Kernel> + Send + Sync>,
}

impl Own {
    pub(super) fn name(&self) -> &str {
        &self.name
    }
}

impl Recipe for Own {
    fn joint(&self, _: usize, _: usize) -> Option<Box<dyn Kernel>> {
        Some((self.kernel)())
    }

    fn is_natural(&self) -> bool {
        self.is_natural
    }
}

impl<U: Update> From<U> for Choice {
    fn from(update: U) -> Self {
        let name = update.name().into();
        let kernel = move || -> Box<dyn Kernel> {
            Box::new(OwnKernel {
                update: update.clone(),
                memory: Memory { x: Vec::new(), seat: Seat::UNKNOWN },
            })
        };
        Self::Own(Own { name, is_natural: !U::IS_UNCONSTRAINED, kernel: Arc::new(kernel) })
    }
}

/// Unknowns move together only if one call gave them the update.
impl PartialEq for Own {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.kernel, &other.kernel)
    }
}

impl std::fmt::Debug for Own {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}
