//! How warm-up tunes the size and the shape of steps.

use super::metric::{Metric, Window};
use super::slice::SliceKernel;
use super::{Archive, Persist, Progress, SiteKernel, Sites, Slice, Target};
use crate::numeric::Rng;
use std::ops::Range;

/// The shares of warm-up at which a [`Tuner`] fits its shape again.
const WINDOWS: [f64; 5] = [0.05, 0.1, 0.2, 0.4, 0.8];

/// The sweeps of slices that find the first scales, if there are no more coordinates than this.
const SURVEYS: usize = 16;
const MOST_SURVEYED: usize = 200;

/// A target, with one coordinate free at a time.
struct Axes<'a>(&'a mut dyn Target, &'a mut [f64], [f64; 1]);

impl Sites for Axes<'_> {
    fn ln_densities(&mut self, site: Range<usize>, value: &[f64]) -> &[f64] {
        self.1[site].copy_from_slice(value);
        self.2 = [self.0.ln_density(self.1)];
        &self.2
    }
}

/// Moves the log of a step's size towards a target acceptance rate, and shapes the step like the
/// covariance of the draws so far (after Andrieu and Thoms 2008), window by window.
pub struct Tuner {
    pub metric: Metric,
    pub scale: f64,
    /// Nothing if the step is fixed.
    target: Option<f64>,
    /// The best scale for a round normal. Nothing if the step stays round.
    usual: Option<f64>,
    window: Window,
}

impl Tuner {
    pub fn new(size: usize, fixed: Option<f64>, target: f64, usual: Option<f64>) -> Self {
        let (metric, target) = (Metric::unit(size), fixed.is_none().then_some(target));
        Self { metric, scale: fixed.unwrap_or(1.0), target, usual, window: Window::default() }
    }

    /// The steps of warm-up that it needs.
    pub fn warmup(&self) -> usize {
        (1000 + 200 * self.metric.scales.len()).min(20_000)
    }

    /// Moves `x` by slices, and takes their scales for its first. One step size for all the coordinates would
    /// suit the narrowest, and take very long to show how wide the others are.
    pub fn survey(&mut self, target: &mut dyn Target, x: &mut [f64], rng: &mut Rng) {
        let is_new = self.metric.scales.iter().all(|&scale| scale == 1.0);
        let Some(usual) = self.target.and(self.usual).filter(|_| is_new && x.len() <= MOST_SURVEYED) else {
            return;
        };
        let (mut slices, mut axes) = (SliceKernel::new(x.len(), Slice::default()), Axes(target, x, [0.0]));
        for k in (0..SURVEYS).flat_map(|_| 0..self.metric.scales.len()) {
            let mut value = [axes.1[k]];
            slices.step(&mut axes, k..k + 1, &mut value, Some(Progress { done: 1, total: SURVEYS }), rng);
            [axes.1[k]] = value;
        }
        (self.metric.scales, self.scale) = (slices.scales().collect(), usual);
    }

    pub fn adapt(&mut self, x: &[f64], gradient: Option<&[f64]>, acceptance: f64, progress: Progress) {
        let Some(target) = self.target else { return };
        if self.usual.is_some() {
            self.window.push(x, gradient);
        }
        let count = if self.usual.is_some() { self.window.len() } else { progress.done };
        self.scale = rescaled(self.scale, (count as f64).powf(-0.6), acceptance - target);
        if let Some(usual) = self.usual
            && WINDOWS.iter().any(|&share| progress.has_just_reached(share))
            && self.metric.fit(&self.window, true)
        {
            (self.window, self.scale) = (Window::default(), usual);
        }
    }
}

impl Persist for Tuner {
    fn persist(&mut self, archive: &mut Archive) {
        archive.all([&mut self.metric, &mut self.scale]);
    }
}

/// A scale after a step whose acceptance was this far above the target.
pub fn rescaled(scale: f64, rate: f64, excess: f64) -> f64 {
    scale * (3.0 * rate * excess).exp()
}

/// After Hoffman and Gelman (2014), but gentler: γ is 0.1, and it shrinks towards twice the first step.
pub struct DualAveraging {
    target: f64,
    centre: f64,
    mean_error: f64,
    mean_ln_step: f64,
    count: f64,
}

impl DualAveraging {
    pub fn new(step: f64, target: f64) -> Self {
        Self { target, centre: (2.0 * step).ln(), mean_error: 0.0, mean_ln_step: step.ln(), count: 0.0 }
    }

    /// The step to try next, after one with this acceptance rate.
    pub fn next(&mut self, acceptance: f64) -> f64 {
        self.count += 1.0;
        self.mean_error += (self.target - acceptance - self.mean_error) / (self.count + 10.0);
        let ln_step = (self.centre - self.count.sqrt() / 0.1 * self.mean_error).clamp(-200.0, 200.0);
        self.mean_ln_step += (ln_step - self.mean_ln_step) * self.count.powf(-0.75);
        ln_step.exp()
    }

    /// The step to keep.
    pub fn settled(&self) -> f64 {
        self.mean_ln_step.exp()
    }
}
