//! The Metropolis-adjusted Langevin algorithm (Roberts and Tweedie 1996).
//!
//! In the metric's round coordinates, with the gradient f and normal noise z, a proposal is
//! x + ε (z + ½ ε f). The noise that would lead back is −(z + ½ ε (f + f′)), which gives the Hastings term.

use super::adaptation::Tuner;
use super::choice::{Recipe, check_scale, check_target};
use super::climb::approach;
use super::{Archive, Kernel, Progress, Seat, Target, Transition, fill_normal};
use crate::numeric::Rng;
use crate::numeric::vectors::{add_scaled, dot};

/// The Metropolis-adjusted Langevin algorithm: a normal step that drifts up the gradient.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Langevin {
    /// The acceptance rate that tuning aims for.
    pub target_acceptance: f64,
    /// The sd of a round step that is never tuned. By default, warm-up tunes its size and shape.
    pub scale: Option<f64>,
}

impl Default for Langevin {
    fn default() -> Self {
        Self { target_acceptance: 0.6, scale: None }
    }
}

impl Recipe for Langevin {
    fn joint(&self, size: usize, _: usize) -> Option<Box<dyn Kernel>> {
        Some(Box::new(LangevinKernel::new(size, *self)))
    }

    fn check(&self) -> Result<(), &'static str> {
        check_target(self.target_acceptance).and(check_scale(self.scale))
    }
}

struct LangevinKernel {
    tuner: Tuner,
    /// The log density and the gradient where the chain is. The first is NaN until they are known.
    here: (f64, Vec<f64>),
    trial: Vec<f64>,
    trial_gradient: Vec<f64>,
    noise: Vec<f64>,
    force: Vec<f64>,
}

impl LangevinKernel {
    fn new(size: usize, Langevin { target_acceptance, scale }: Langevin) -> Self {
        let tuner = Tuner::new(size, scale, target_acceptance, Some(1.65 * (size as f64).powf(-1.0 / 6.0)));
        let [gradient, trial, trial_gradient, noise, force] = [(); 5].map(|()| vec![0.0; size]);
        Self { tuner, here: (f64::NAN, gradient), trial, trial_gradient, noise, force }
    }
}

impl Kernel for LangevinKernel {
    fn warmup(&self) -> usize {
        1500
    }

    fn start(&mut self, target: &mut dyn Target, x: &mut [f64], _: &mut Rng) {
        approach(target, x);
    }

    fn step(&mut self, target: &mut dyn Target, x: &mut [f64], is_stale: bool, rng: &mut Rng) -> Transition {
        let Self { tuner: Tuner { metric, scale, .. }, here, trial, trial_gradient, noise, force } = self;
        if is_stale || here.0.is_nan() {
            here.0 = target.gradient(x, &mut here.1);
        }
        fill_normal(noise, rng);
        let forward = dot(noise, noise);
        metric.pull_back(&here.1, force);
        add_scaled(noise, 0.5 * *scale, force);
        trial.copy_from_slice(noise);
        metric.stretch(trial);
        trial.iter_mut().zip(&*x).for_each(|(trial, x)| *trial = x + *scale * *trial);
        let after = target.gradient(trial, trial_gradient);
        metric.pull_back(trial_gradient, force);
        add_scaled(noise, 0.5 * *scale, force);
        let (mut seat, ln_ratio) = (Seat::UNKNOWN, after - here.0 + 0.5 * (forward - dot(noise, noise)));
        let (is_accepted, acceptance) = seat.offer(x, (trial, after), ln_ratio, rng);
        if is_accepted {
            here.0 = after;
            std::mem::swap(&mut here.1, trial_gradient);
        }
        acceptance.into()
    }

    fn adapt(
        &mut self,
        _: &mut dyn Target,
        x: &mut [f64],
        last: Transition,
        progress: Progress,
        _: &mut Rng,
    ) {
        self.tuner.adapt(x, Some(&self.here.1), last.acceptance, progress);
    }

    fn persist(&mut self, archive: &mut Archive) {
        archive.all([&mut self.tuner, &mut self.here]);
    }
}
