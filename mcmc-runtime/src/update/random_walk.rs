//! Random-walk Metropolis-Hastings with normal steps.
//!
//! Warm-up moves the log of the step's size towards a target acceptance rate, and for a block,
//! shapes the step like the covariance of the draws so far (Andrieu and Thoms 2008, algorithm 4).

use super::metric::{Metric, Window};
use super::{
    Archive, Kernel, Progress, RandomWalk, SiteKernel, Sites, Target, Transition, acceptance, accepts,
    fill_normal,
};
use crate::tape::{Rng, vectors};
use std::ops::Range;

/// A walk for each site.
pub struct SiteWalk {
    target_acceptance: f64,
    scales: Vec<f64>,
    trials: Vec<f64>,
    before: Vec<f64>,
}

impl SiteWalk {
    pub fn new(sites: usize, RandomWalk { target_acceptance, .. }: RandomWalk) -> Self {
        Self {
            target_acceptance,
            scales: vec![1.0; sites],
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
        trials.iter_mut().zip(&*x).zip(&*scales).for_each(|((trial, x), scale)| *trial = x + scale * *trial);
        let (mut accepted, rate) = (0.0, tuning.map(Progress::rate));
        for (k, after) in target.ln_densities(sites, trials).iter().enumerate() {
            if accepts(after - before[k], rng) {
                (x[k], accepted) = (trials[k], accepted + 1.0);
            }
            if let Some(rate) = rate {
                scales[k] *= (3.0 * rate * (acceptance(after - before[k]) - self.target_acceptance)).exp();
            }
        }
        accepted / x.len() as f64
    }

    fn persist(&mut self, archive: &mut Archive) {
        archive.each(&mut self.scales);
    }
}

/// One walk for a block.
pub struct BlockWalk {
    target_acceptance: f64,
    metric: Metric,
    window: Window,
    scale: f64,
    ln_density: f64,
    noise: Vec<f64>,
    trial: Vec<f64>,
}

impl BlockWalk {
    pub fn new(size: usize, RandomWalk { target_acceptance, .. }: RandomWalk) -> Self {
        let (metric, window, buffer) = (Metric::unit(size), Window::default(), vec![0.0; size]);
        Self {
            target_acceptance,
            metric,
            window,
            scale: 1.0,
            ln_density: f64::NAN,
            noise: buffer.clone(),
            trial: buffer,
        }
    }
}

impl Kernel for BlockWalk {
    fn warmup(&self) -> usize {
        (1000 + 200 * self.trial.len()).min(20_000)
    }

    fn start(&mut self, target: &mut dyn Target, x: &mut [f64], _: &mut Rng) {
        self.ln_density = target.ln_density(x);
    }

    fn step(&mut self, target: &mut dyn Target, x: &mut [f64], is_stale: bool, rng: &mut Rng) -> Transition {
        if is_stale {
            self.ln_density = target.ln_density(x);
        }
        fill_normal(&mut self.noise, rng);
        self.metric.stretch(&mut self.noise);
        self.trial.copy_from_slice(x);
        vectors::add_scaled(&mut self.trial, self.scale, &self.noise);
        let ln_density = target.ln_density(&self.trial);
        let ln_ratio = ln_density - self.ln_density;
        if accepts(ln_ratio, rng) {
            x.copy_from_slice(&self.trial);
            self.ln_density = ln_density;
        }
        acceptance(ln_ratio).into()
    }

    fn adapt(
        &mut self,
        _: &mut dyn Target,
        x: &mut [f64],
        last: Transition,
        progress: Progress,
        _: &mut Rng,
    ) {
        self.window.push(x, None);
        self.scale *=
            (3.0 * (self.window.len() as f64).powf(-0.6) * (last.acceptance - self.target_acceptance)).exp();
        if [0.05, 0.1, 0.2, 0.4, 0.8].iter().any(|&share| progress.has_just_reached(share))
            && self.metric.fit(&self.window, true)
        {
            (self.window, self.scale) = (Window::default(), 2.38 / (x.len() as f64).sqrt());
        }
    }

    fn persist(&mut self, archive: &mut Archive) {
        archive.all([&mut self.metric, &mut self.scale, &mut self.ln_density]);
    }
}
