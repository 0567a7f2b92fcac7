//! Random-walk Metropolis (Metropolis et al. 1953). Steps are symmetric, so the ratio is that of the densities.

use super::adaptation::{Tuner, rescaled};
use super::choice::{Recipe, check_scale, check_target, is_size, require};
use super::{
    Archive, Kernel, Method, Progress, Seat, SiteKernel, Sites, Target, Transition, acceptance, accepts,
    fill_normal,
};
use crate::numeric::{Rng, vectors};
use rand::RngExt;
use std::ops::Range;

/// The most coordinates that a random walk can move together to much effect.
pub const FEW_TO_WALK: usize = 12;

/// Random-walk Metropolis. A bounded unknown walks on its log or its logit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RandomWalk {
    /// The acceptance rate that tuning aims for.
    pub target_acceptance: f64,
    /// Whether all the elements move at once, along with any other unknown given the same settings.
    pub is_joint: bool,
    /// The distribution of a step.
    pub shape: Shape,
    /// The size of a round step that is never tuned. By default, warm-up tunes it.
    pub scale: Option<f64>,
}

/// The distribution of a [`RandomWalk`]'s steps. Warm-up stretches all but the ball to the posterior's covariance.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Shape {
    /// Normal.
    Normal,
    /// Student's t, with these degrees of freedom.
    StudentT(f64),
    /// Uniform in a ball.
    Ball,
    /// Uniform in an ellipsoid.
    Ellipsoid,
}

impl RandomWalk {
    /// Block-wise: one step for all the elements.
    pub fn joint() -> Self {
        Self { target_acceptance: 0.26, is_joint: true, ..Self::default() }
    }
}

impl Default for RandomWalk {
    /// Component-wise: a normal step for each element.
    fn default() -> Self {
        Self { target_acceptance: 0.44, is_joint: false, shape: Shape::Normal, scale: None }
    }
}

impl Recipe for RandomWalk {
    fn method(&self, listed: Method) -> Method {
        if self.is_joint { Method::BlockRandomWalk } else { listed }
    }

    fn joint(&self, size: usize, _: usize) -> Option<Box<dyn Kernel>> {
        Some(Box::new(BlockWalk::new(size, *self)))
    }

    fn separate(&self, sites: usize) -> Option<Box<dyn SiteKernel>> {
        (!self.is_joint).then(|| Box::new(SiteWalk::new(sites, *self)) as _)
    }

    fn check(&self) -> Result<(), &'static str> {
        check_target(self.target_acceptance).and(check_scale(self.scale))?;
        require(
            !matches!(self.shape, Shape::StudentT(nu) if !is_size(nu)),
            "degrees of freedom must be above 0",
        )
    }
}

impl Shape {
    /// Turns standard normal noise into a round step of scale 1.
    #[inline]
    fn apply(self, noise: &mut [f64], rng: &mut Rng) {
        let factor = match self {
            Self::Normal => return,
            Self::StudentT(nu) => {
                (nu / rng.sample(rand_distr::ChiSquared::new(nu).expect("it is positive"))).sqrt()
            }
            Self::Ball | Self::Ellipsoid => {
                rng.random::<f64>().powf(1.0 / noise.len() as f64) / vectors::dot(noise, noise).sqrt()
            }
        };
        noise.iter_mut().for_each(|value| *value *= factor);
    }
}

/// A walk for each site.
struct SiteWalk {
    settings: RandomWalk,
    scales: Vec<f64>,
    trials: Vec<f64>,
    before: Vec<f64>,
}

impl SiteWalk {
    fn new(sites: usize, settings: RandomWalk) -> Self {
        Self {
            settings,
            scales: vec![settings.scale.unwrap_or(1.0); sites],
            trials: vec![0.0; sites],
            before: vec![0.0; sites],
        }
    }
}

impl SiteKernel for SiteWalk {
    fn step(
        &mut self,
        target: &mut dyn Sites,
        sites: Range<usize>,
        x: &mut [f64],
        tuning: Option<Progress>,
        rng: &mut Rng,
    ) -> f64 {
        let (scales, trials, before) =
            (&mut self.scales[sites.clone()], &mut self.trials[..x.len()], &mut self.before[..x.len()]);
        before.copy_from_slice(target.ln_densities(sites.clone(), x));
        fill_normal(trials, rng);
        trials.chunks_mut(1).for_each(|noise| self.settings.shape.apply(noise, rng));
        trials.iter_mut().zip(&*x).zip(&*scales).for_each(|((trial, x), scale)| *trial = x + scale * *trial);
        let (mut accepted, rate) =
            (0.0, tuning.filter(|_| self.settings.scale.is_none()).map(Progress::rate));
        for (k, after) in target.ln_densities(sites, trials).iter().enumerate() {
            if accepts(after - before[k], rng) {
                (x[k], accepted) = (trials[k], accepted + 1.0);
            }
            if let Some(rate) = rate {
                scales[k] = rescaled(
                    scales[k],
                    rate,
                    acceptance(after - before[k]) - self.settings.target_acceptance,
                );
            }
        }
        accepted / x.len() as f64
    }

    fn persist(&mut self, archive: &mut Archive) {
        archive.each(&mut self.scales);
    }
}

/// One walk for a block.
struct BlockWalk {
    shape: Shape,
    tuner: Tuner,
    seat: Seat,
    trial: Vec<f64>,
}

impl BlockWalk {
    fn new(size: usize, RandomWalk { target_acceptance, shape, scale, .. }: RandomWalk) -> Self {
        // A uniform step has a variance of 1 / (size + 2) in each direction.
        let spread = if shape == Shape::Ellipsoid { size as f64 + 2.0 } else { 1.0 };
        let usual = (shape != Shape::Ball).then(|| 2.38 * (spread / size as f64).sqrt());
        Self {
            shape,
            tuner: Tuner::new(size, scale, target_acceptance, usual),
            seat: Seat::UNKNOWN,
            trial: vec![0.0; size],
        }
    }
}

/// Puts a step from `from` in `to`.
#[inline]
pub fn walk(tuner: &mut Tuner, shape: Shape, from: &[f64], to: &mut [f64], rng: &mut Rng) {
    fill_normal(to, rng);
    shape.apply(to, rng);
    tuner.metric.stretch(to);
    to.iter_mut().zip(from).for_each(|(to, from)| *to = from + tuner.scale * *to);
}

impl Kernel for BlockWalk {
    fn warmup(&self) -> usize {
        self.tuner.warmup()
    }

    fn step(&mut self, target: &mut dyn Target, x: &mut [f64], is_stale: bool, rng: &mut Rng) -> Transition {
        let before = self.seat.ln_density(target, x, is_stale);
        walk(&mut self.tuner, self.shape, x, &mut self.trial, rng);
        let after = target.ln_density(&self.trial);
        self.seat.offer(x, (&self.trial, after), after - before, rng).1.into()
    }

    fn tuner(&mut self) -> Option<&mut Tuner> {
        Some(&mut self.tuner)
    }

    fn persist(&mut self, archive: &mut Archive) {
        archive.all([&mut self.tuner, &mut self.seat]);
    }
}
