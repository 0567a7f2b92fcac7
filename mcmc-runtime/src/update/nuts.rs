//! The No-U-Turn sampler (Hoffman and Gelman 2014), with multinomial choice of the next point and
//! the criterion on summed momenta (Betancourt 2017).
//!
//! Momenta live in the metric's round coordinates, where they are also velocities.

use super::adaptation::DualAveraging;
use super::choice::{Recipe, check_target, require};
use super::climb::approach;
use super::metric::{Metric, Window};
use super::reach::Reach;
use super::{Archive, Kernel, Progress, Target, Transition, acceptance, accepts, fill_normal};
use crate::numeric::Rng;
use crate::numeric::vectors::{add_scaled, dot};
use fearless_simd::{Level, dispatch};
use mcmc_core::special::log_sum_exp;
use rand::RngExt;

/// An error in the energy this large means that the integrator has left the posterior.
const DIVERGENCE: f64 = 1000.0;
/// The shares of warm-up at which the coordinates and their scales are fitted again.
const EARLY_WINDOWS: [f64; 5] = [0.015, 0.04, 0.08, 0.14, 0.22];
/// Those at which the whole metric is, from all the draws since the last early window.
const LATE_WINDOWS: [f64; 3] = [0.34, 0.52, 0.8];
/// Early on, long trajectories would mostly measure a poor metric.
const EARLY_DEPTH: usize = 7;

/// From this many coordinates, a leapfrog gains by passing over them only twice.
const LONG: usize = 16;

/// The No-U-Turn sampler. Unknowns given the same settings move as one block.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Nuts {
    /// The acceptance rate that tuning aims for. Higher means smaller steps.
    pub target_acceptance: f64,
    /// A trajectory has at most two to this power steps.
    pub max_depth: usize,
}

impl Default for Nuts {
    fn default() -> Self {
        Self { target_acceptance: 0.8, max_depth: 10 }
    }
}

#[derive(Clone)]
struct Point {
    x: Vec<f64>,
    gradient: Vec<f64>,
    ln_density: f64,
}

impl Point {
    fn copy_from(&mut self, other: &Self) {
        self.x.copy_from_slice(&other.x);
        self.gradient.copy_from_slice(&other.gradient);
        self.ln_density = other.ln_density;
    }
}

/// An end of the trajectory.
#[derive(Clone)]
struct End {
    point: Point,
    momentum: Vec<f64>,
    /// The gradient in the round coordinates.
    force: Vec<f64>,
}

/// Consecutive points, in the order in which they were reached.
#[derive(Clone)]
struct Span {
    first: Vec<f64>,
    last: Vec<f64>,
    total: Vec<f64>,
}

impl Span {
    fn start(&mut self, momentum: &[f64]) {
        for part in [&mut self.first, &mut self.last, &mut self.total] {
            part.copy_from_slice(momentum);
        }
    }

    /// Appends the next span, and returns whether the whole, or the seam, has turned back.
    fn join(&mut self, next: &mut Self, are_single: bool) -> bool {
        let turns = |a: &[f64], b: &[f64], total: &[f64], extra: &[f64]| {
            dot(a, total) + dot(a, extra) < 0.0 || dot(b, total) + dot(b, extra) < 0.0
        };
        let seam_turns = !are_single
            && (turns(&self.first, &next.first, &self.total, &next.first)
                || turns(&self.last, &next.last, &next.total, &self.last));
        add_scaled(&mut self.total, 1.0, &next.total);
        std::mem::swap(&mut self.last, &mut next.last);
        seam_turns || dot(&self.first, &self.total) < 0.0 || dot(&self.last, &self.total) < 0.0
    }
}

impl Recipe for Nuts {
    fn joint(&self, size: usize, _: usize) -> Option<Box<dyn Kernel>> {
        Some(Box::new(NutsKernel::new(size, *self)))
    }

    fn check(&self) -> Result<(), &'static str> {
        check_target(self.target_acceptance)?;
        require((1..=20).contains(&self.max_depth), "max_depth must be from 1 to 20")
    }
}

struct NutsKernel {
    settings: Nuts,
    metric: Metric,
    step_size: f64,
    max_depth: usize,
    /// The smallest step that has diverged since the metric was last fitted.
    least_divergent: f64,
    tuner: DualAveraging,
    window: Window,
    /// Only at the end of warm-up.
    reach: Option<Reach>,
    current: Point,
    candidate: Point,
    ends: [End; 2],
    /// The whole trajectory, then the unfinished subtrees of its newest half.
    spans: Vec<Span>,
    velocity: Vec<f64>,
}

/// What one transition has seen so far.
struct Tally {
    first_energy: f64,
    acceptance: f64,
    steps: f64,
    has_diverged: bool,
}

impl NutsKernel {
    fn new(size: usize, settings: Nuts) -> Self {
        let zeros = || vec![0.0; size];
        let point = Point { x: zeros(), gradient: zeros(), ln_density: f64::NAN };
        let end = End { point: point.clone(), momentum: zeros(), force: zeros() };
        Self {
            settings,
            metric: Metric::unit(size),
            step_size: 1.0,
            max_depth: settings.max_depth,
            least_divergent: f64::INFINITY,
            tuner: DualAveraging::new(1.0, settings.target_acceptance),
            window: Window::default(),
            reach: None,
            current: point.clone(),
            candidate: point,
            ends: [end.clone(), end],
            spans: vec![Span { first: zeros(), last: zeros(), total: zeros() }; settings.max_depth + 2],
            velocity: zeros(),
        }
    }

    fn refresh(&mut self, target: &mut dyn Target, x: &[f64]) {
        self.current.x.copy_from_slice(x);
        self.current.ln_density = target.gradient(x, &mut self.current.gradient);
    }

    /// Puts both ends at the current point with a new momentum, and returns the energy.
    fn kick(&mut self, rng: &mut Rng) -> f64 {
        let [back, front] = &mut self.ends;
        fill_normal(&mut back.momentum, rng);
        self.metric.pull_back(&self.current.gradient, &mut back.force);
        front.momentum.copy_from_slice(&back.momentum);
        front.force.copy_from_slice(&back.force);
        back.point.copy_from(&self.current);
        front.point.copy_from(&self.current);
        0.5 * dot(&back.momentum, &back.momentum) - self.current.ln_density
    }

    /// Extends one end by a step, and returns its energy.
    fn leapfrog(&mut self, target: &mut dyn Target, side: usize) -> f64 {
        let (end, step) = (&mut self.ends[side], [-self.step_size, self.step_size][side]);
        if let Some(scales) = self.metric.diagonal().filter(|scales| scales.len() >= LONG) {
            let End { point: Point { x, gradient, ln_density }, momentum, force } = end;
            dispatch!(Level::new(), _ => for (((x, momentum), force), scale) in x.iter_mut().zip(&mut *momentum).zip(&*force).zip(scales) {
                *momentum += 0.5 * step * force;
                *x += step * scale * *momentum;
            });
            *ln_density = target.gradient(x, gradient);
            dispatch!(Level::new(), _ => for (((slope, momentum), force), scale) in gradient.iter().zip(&mut *momentum).zip(&mut *force).zip(scales) {
                *force = slope * scale;
                *momentum += 0.5 * step * *force;
            });
        } else {
            add_scaled(&mut end.momentum, 0.5 * step, &end.force);
            self.velocity.copy_from_slice(&end.momentum);
            self.metric.stretch(&mut self.velocity);
            add_scaled(&mut end.point.x, step, &self.velocity);
            end.point.ln_density = target.gradient(&end.point.x, &mut end.point.gradient);
            self.metric.pull_back(&end.point.gradient, &mut end.force);
            add_scaled(&mut end.momentum, 0.5 * step, &end.force);
        }
        0.5 * dot(&end.momentum, &end.momentum) - end.point.ln_density
    }

    /// Adds 2^depth points to one side, as `spans[1]`, with one of them as the candidate. Returns
    /// their log weight, or nothing if they diverge or turn back.
    fn double(
        &mut self,
        target: &mut dyn Target,
        side: usize,
        depth: usize,
        tally: &mut Tally,
        rng: &mut Rng,
    ) -> Option<f64> {
        let (mut ln_weight, mut top) = (f64::NEG_INFINITY, 0);
        for leaf in 0..1usize << depth {
            let gain = tally.first_energy - self.leapfrog(target, side);
            tally.acceptance += acceptance(gain);
            tally.steps += 1.0;
            if gain < -DIVERGENCE || gain.is_nan() {
                // A wall is no sign that the step is too long for the curvature.
                tally.has_diverged = self.ends[side].point.ln_density.is_finite();
                return None;
            }
            ln_weight = log_sum_exp([ln_weight, gain].into_iter());
            if accepts(gain - ln_weight, rng) {
                self.candidate.copy_from(&self.ends[side].point);
            }
            top += 1;
            self.spans[top].start(&self.ends[side].momentum);
            // As in a binary counter, each trailing one completes a subtree.
            for level in 0..leaf.trailing_ones() {
                let (earlier, later) = self.spans.split_at_mut(top);
                top -= 1;
                if earlier[top].join(&mut later[0], level == 0) {
                    return None;
                }
            }
        }
        Some(ln_weight)
    }

    /// Halves or doubles the step until one leapfrog is accepted about 7 times in 10.
    fn find_step_size(&mut self, target: &mut dyn Target, rng: &mut Rng) {
        let mut was_good = None;
        for _ in 0..60 {
            let is_good = acceptance(self.kick(rng) - self.leapfrog(target, 1)) > 0.7;
            self.step_size *= if is_good { 2.0 } else { 0.5 };
            if was_good.replace(is_good) == Some(!is_good) {
                break;
            }
        }
        self.least_divergent = f64::INFINITY;
        self.tuner = DualAveraging::new(self.step_size, self.settings.target_acceptance);
    }
}

impl Kernel for NutsKernel {
    fn warmup(&self) -> usize {
        500
    }

    fn start(&mut self, target: &mut dyn Target, x: &mut [f64], rng: &mut Rng) {
        // Another climb, in the retuned coordinates, could follow a ridge down to where the scales vanish.
        approach(target, x);
        target.observe(x);
        target.retune(x);
        self.refresh(target, x);
        for (scale, slope) in self.metric.scales.iter_mut().zip(&self.current.gradient) {
            *scale = slope.abs().max(1.0).powf(-0.5);
        }
        self.find_step_size(target, rng);
    }

    fn step(&mut self, target: &mut dyn Target, x: &mut [f64], is_stale: bool, rng: &mut Rng) -> Transition {
        if is_stale {
            self.refresh(target, x);
        }
        let mut tally =
            Tally { first_energy: self.kick(rng), acceptance: 0.0, steps: 0.0, has_diverged: false };
        self.spans[0].start(&self.ends[0].momentum);
        let (mut ln_weight, mut last_side) = (0.0, 0);
        for depth in 0..self.max_depth {
            let side = usize::from(rng.random::<bool>());
            let Some(added) = self.double(target, side, depth, &mut tally, rng) else { break };
            if accepts(added - ln_weight, rng) {
                std::mem::swap(&mut self.current, &mut self.candidate);
            }
            self.reach.iter_mut().for_each(|reach| reach.note(depth, x, &self.current.x));
            ln_weight = log_sum_exp([ln_weight, added].into_iter());
            let [whole, newest, ..] = &mut self.spans[..] else { unreachable!("there are at least three") };
            if std::mem::replace(&mut last_side, side) != side {
                std::mem::swap(&mut whole.first, &mut whole.last);
            }
            if whole.join(newest, depth == 0) {
                break;
            }
        }
        x.copy_from_slice(&self.current.x);
        Transition { acceptance: tally.acceptance / tally.steps, has_diverged: tally.has_diverged }
    }

    fn adapt(
        &mut self,
        target: &mut dyn Target,
        x: &mut [f64],
        last: Transition,
        progress: Progress,
        rng: &mut Rng,
    ) {
        if last.has_diverged {
            self.least_divergent = self.least_divergent.min(self.step_size);
        }
        self.step_size = self.tuner.next(last.acceptance);
        let share = progress.done as f64 / progress.total as f64;
        self.max_depth =
            self.settings.max_depth.min(if share < EARLY_WINDOWS[3] { EARLY_DEPTH } else { usize::MAX });
        self.window.push(x, Some(&self.current.gradient));
        if share >= LATE_WINDOWS[LATE_WINDOWS.len() - 1] {
            self.reach.get_or_insert_default();
        }
        if share <= EARLY_WINDOWS[EARLY_WINDOWS.len() - 1] + 0.01 {
            target.observe(x);
        }
        let ends = |windows: &[f64]| windows.iter().any(|&share| progress.has_just_reached(share));
        if ends(&EARLY_WINDOWS) {
            self.metric.fit(&std::mem::take(&mut self.window), false);
            if target.retune(x) {
                self.refresh(target, x);
            }
            self.find_step_size(target, rng);
        } else if ends(&LATE_WINDOWS) && self.metric.fit(&self.window, true) {
            self.find_step_size(target, rng);
        }
        if progress.done == progress.total {
            // A step near one that diverged is too long for some part of the posterior.
            let settled = self.tuner.settled();
            let reach = self.reach.take().filter(|_| self.least_divergent == f64::INFINITY);
            self.max_depth = reach.and_then(|reach| reach.depth(&self.window)).unwrap_or(self.max_depth);
            (self.step_size, self.window) =
                ((0.4 * self.least_divergent).clamp(0.4 * settled, settled), Window::default());
        }
    }

    fn persist(&mut self, archive: &mut Archive) {
        let Point { x, gradient, ln_density } = &mut self.current;
        archive.all([&mut self.metric, &mut self.step_size, &mut self.max_depth, x, gradient, ln_density]);
    }
}
