//! Markov kernels. They see a target density, never a model.

mod accept;
mod adaptation;
mod archive;
mod choice;
pub mod climb;
pub mod enumerate;
pub mod exchange;
mod hit_and_run;
mod independence;
pub mod jump;
mod langevin;
mod list;
mod metric;
mod metropolis;
mod multiple_try;
mod nuts;
mod own;
mod random_walk;
mod reach;
mod rule;
mod slice;
pub mod topics;

pub use accept::{Seat, acceptance, accepts};
pub use archive::{Archive, Persist};
pub use choice::ASKED;
pub use list::settings::{self, *};
pub use list::{Choice, Method};
pub use metropolis::Metropolis;
pub use own::{Context, Update};
pub use random_walk::{FEW_TO_WALK, Shape};
pub use rule::Rule;

use crate::numeric::noise::fill_normal;
use crate::numeric::{BATCH, Rng};
use std::ops::Range;

/// A log density on unconstrained coordinates. It is −∞, never NaN, where it is undefined.
pub trait Target {
    fn ln_density(&mut self, x: &[f64]) -> f64;

    /// The log density, with its gradient put into `gradient`.
    fn gradient(&mut self, x: &[f64], gradient: &mut [f64]) -> f64;

    /// The log density at a batch of points, which are stored coordinate by coordinate.
    fn ln_densities(&mut self, points: &[[f64; BATCH]], out: &mut [f64; BATCH]) {
        let mut x = vec![0.0; points.len()];
        for (lane, out) in out.iter_mut().enumerate() {
            x.iter_mut().zip(points).for_each(|(x, row)| *x = row[lane]);
            *out = self.ln_density(&x);
        }
    }

    /// The counted work of a gradient, and of one point of a batch.
    fn costs(&self) -> [f64; 2];

    /// The coordinates that may be logs of the scales of other coordinates.
    fn scales(&self) -> &[usize] {
        &[]
    }

    /// Some of the data's values, near which a location may have a mode.
    fn landmarks(&self) -> &[f64] {
        &[]
    }

    /// Moves `x` to somewhere else that the posterior might have mass.
    fn scatter(&mut self, _x: &mut [f64], _rng: &mut Rng) {}

    /// Notes a typical point, for the next [`retune`](Self::retune).
    fn observe(&mut self, _x: &[f64]) {}

    /// Fits the coordinates to the points observed, and restates `x` in them. Returns whether
    /// they changed.
    fn retune(&mut self, _x: &mut [f64]) -> bool {
        false
    }
}

/// A kernel that moves all the coordinates of a target at once.
pub trait Kernel {
    /// How many steps of warm-up it would like.
    fn warmup(&self) -> usize;

    fn start(&mut self, _target: &mut dyn Target, _x: &mut [f64], _rng: &mut Rng) {}

    /// One transition. `is_stale` says that the target may have changed since the last.
    fn step(&mut self, target: &mut dyn Target, x: &mut [f64], is_stale: bool, rng: &mut Rng) -> Transition;

    /// What shapes its steps, if that is all it has to learn.
    fn tuner(&mut self) -> Option<&mut adaptation::Tuner> {
        None
    }

    /// Learns from the step just taken. Nothing else changes a kernel's tuning.
    fn adapt(
        &mut self,
        _target: &mut dyn Target,
        x: &mut [f64],
        last: Transition,
        progress: Progress,
        _rng: &mut Rng,
    ) {
        if let Some(tuner) = self.tuner() {
            tuner.adapt(x, None, last.acceptance, progress);
        }
    }

    /// A step, from which it learns if it is given the progress of warm-up.
    fn advance(
        &mut self,
        target: &mut dyn Target,
        x: &mut [f64],
        is_stale: bool,
        tuning: Option<Progress>,
        rng: &mut Rng,
    ) -> Transition {
        let is_first = tuning.is_some_and(|progress| progress.done == 1);
        if is_first && let Some(tuner) = self.tuner() {
            tuner.survey(target, x, rng);
        }
        let transition = self.step(target, x, is_stale, rng);
        if let Some(progress) = tuning {
            self.adapt(target, x, transition, progress, rng);
        }
        transition
    }

    /// Saves or restores all that later steps depend on, once warm-up is over.
    fn persist(&mut self, archive: &mut Archive);

    /// The steps that it takes for an effective draw, if it can tell without a trial.
    fn autocorrelation_time(&self) -> Option<f64> {
        None
    }
}

/// Scalars that are independent given the rest, so that all can move side by side.
pub trait Sites {
    /// Sets these sites to `x`, and returns their log densities.
    fn ln_densities(&mut self, sites: Range<usize>, x: &[f64]) -> &[f64];
}

/// A kernel that moves each site alone.
pub trait SiteKernel {
    /// Moves `x`, the values of these sites, and returns the mean acceptance. It tunes itself if
    /// it is given the progress of warm-up.
    fn step(
        &mut self,
        target: &mut dyn Sites,
        sites: Range<usize>,
        x: &mut [f64],
        tuning: Option<Progress>,
        rng: &mut Rng,
    ) -> f64;

    /// Saves or restores its tuning.
    fn persist(&mut self, _archive: &mut Archive) {}
}

#[derive(Clone, Copy, Debug)]
pub struct Transition {
    pub acceptance: f64,
    pub has_diverged: bool,
}

impl Transition {
    /// The mean acceptance, and whether any diverged.
    #[inline]
    pub fn combined(transitions: impl ExactSizeIterator<Item = Self>) -> Self {
        let count = transitions.len();
        let (total, has_diverged) =
            transitions.fold((0.0, false), |(total, any), t| (total + t.acceptance, any | t.has_diverged));
        let acceptance = match count {
            0 => 1.0,
            1 => total,
            _ => total / count as f64,
        };
        Self { acceptance, has_diverged }
    }
}

impl From<f64> for Transition {
    fn from(acceptance: f64) -> Self {
        Self { acceptance, has_diverged: false }
    }
}

/// How far warm-up has come.
#[derive(Clone, Copy)]
pub struct Progress {
    /// The steps taken, counting the last.
    pub done: usize,
    pub total: usize,
}

impl Progress {
    /// Whether the last step completed this share of warm-up.
    fn has_just_reached(self, share: f64) -> bool {
        self.done == (share * self.total as f64).ceil() as usize
    }

    /// A learning rate that falls slowly enough to converge.
    pub fn rate(self) -> f64 {
        (self.done as f64).powf(-0.6)
    }
}
