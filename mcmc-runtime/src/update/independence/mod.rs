//! Independence sampling from a proposal q that is fitted to the target π.
//!
//! Proposals are laid end to end on a line, each as long as its weight w = π/q, and the chain reads
//! the line at equal strides. A fixed place falls in a proposal with a chance in proportion to its
//! length, so the draws follow π exactly: the stationary law is π, with a uniform share of the
//! proposal left to go. This is a self-regenerative chain (Sahu and Zhigljavsky 2003) with systematic
//! counts. It needs as few as half as many proposals as Metropolis-Hastings, whose stays are geometric.
//! Since proposals do not depend on the state, a whole batch is drawn and evaluated at once.
//!
//! The chain lingers where w is large. There it also takes random-walk steps that must keep w
//! above a threshold: those leave π unchanged, and carry it to where it can escape.

mod fit;
mod mixture;
mod modes;
mod scores;

use super::choice::Recipe;
use super::{Archive, Kernel, Persist, Target, Transition, accepts, fill_normal};
use crate::numeric::vectors::map;
use crate::numeric::{BATCH, Rng};
use fit::Fitted;
use mcmc_core::expr::Unary;
use mixture::{Component, Mixture, Row};
use rand::{RngExt, SeedableRng};
use scores::{Scores, energy};

/// The weight, as a multiple of the fit's hold, above which the chain also walks.
const STICKY: f64 = 6.0;
/// The stride in mean weights is the hold to this power, past which proposals would be wasted.
const STRIDE_POWER: f64 = 0.8;
/// So many of the first batch must outweigh the mean weight that is assumed, so that steps end.
const WITNESSES: usize = 6;

/// Independence sampling with a mixture of Student-t proposals that warm-up fits to the posterior.
/// It moves every unknown that is not integrated out.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Independence;

impl Recipe for Independence {
    fn joint(&self, size: usize, scores: usize) -> Option<Box<dyn Kernel>> {
        Some(Box::new(IndependenceKernel::new(size, scores)))
    }
}

struct IndependenceKernel {
    /// Nothing if no proposal could be fitted.
    mixture: Option<Mixture>,
    /// If the last coordinates are proposed from a standard normal.
    scores: Option<Scores>,
    time: f64,
    ln_stride: f64,
    /// Lengths are weights in strides. This is the one above which the chain walks.
    sticky_length: f64,
    /// The length of the present point, and how much of it is left.
    length: f64,
    left: f64,
    points: Vec<Row>,
    lengths: Row,
    /// How many of the batch have been used.
    used: usize,
    scratch: Vec<Row>,
    /// For walking: one point as a batch, and as a vector, and its noise.
    single: Vec<Row>,
    trial: Vec<f64>,
}

/// Draws a batch of points, and returns their log weights.
fn propose(
    target: &mut dyn Target,
    mixture: &Mixture,
    points: &mut [Row],
    ln_densities: &mut Row,
    scratch: &mut [Row],
    rng: &mut Rng,
) -> Row {
    mixture.draw(points, scratch, rng);
    target.ln_densities(points, ln_densities);
    let mut ln_weights = mixture.ln_densities(points, scratch);
    for (weight, density) in ln_weights.iter_mut().zip(ln_densities) {
        let ratio = *density - *weight;
        *weight = if ratio < f64::INFINITY { ratio } else { f64::NEG_INFINITY };
    }
    ln_weights
}

/// No run could outlast the bound, which keeps lengths finite.
fn ln_length(ln_weight: f64, ln_stride: f64) -> f64 {
    if ln_weight < f64::INFINITY { (ln_weight - ln_stride).min(700.0) } else { f64::NEG_INFINITY }
}

impl IndependenceKernel {
    /// The last `scores` of the coordinates are about standard normal.
    pub fn new(size: usize, scores: usize) -> Self {
        let rows = vec![[0.0; BATCH]; size - scores];
        Self {
            mixture: None,
            scores: None,
            time: f64::INFINITY,
            ln_stride: 0.0,
            sticky_length: f64::INFINITY,
            length: 0.0,
            left: 0.0,
            points: rows.clone(),
            lengths: [0.0; BATCH],
            used: BATCH,
            scratch: rows.clone(),
            single: rows,
            trial: vec![0.0; size],
        }
    }

    /// Draws the next batch, and returns its log weights.
    fn refill(&mut self, target: &mut dyn Target, rng: &mut Rng) -> Row {
        let mixture = self.mixture.as_ref().expect("there is a fit to propose from");
        let mut next = |target: &mut dyn Target| {
            propose(target, mixture, &mut self.points, &mut [0.0; BATCH], &mut self.scratch, rng)
        };
        match &mut self.scores {
            Some(scores) => next(&mut scores.marginal(target, true)),
            None => next(target),
        }
    }

    fn lay_out(&mut self, ln_weights: Row) {
        (self.lengths, self.used) = (ln_weights.map(|ln_weight| ln_length(ln_weight, self.ln_stride)), 0);
        map(Unary::Exp, &mut self.lengths);
    }

    /// The log density and the length at `trial`.
    fn weigh_trial(&mut self, target: &mut dyn Target) -> (f64, f64) {
        self.single.iter_mut().zip(&self.trial).for_each(|(row, &value)| row[0] = value);
        let ln_density = target.ln_density(&self.trial);
        let ln_proposal = self
            .mixture
            .as_ref()
            .map_or(0.0, |mixture| mixture.ln_densities(&self.single, &mut self.scratch)[0]);
        let ln_weight = ln_density - ln_proposal + energy(&self.trial[self.single.len()..]);
        (ln_density, ln_length(ln_weight, self.ln_stride).exp())
    }

    #[cold]
    fn walk(&mut self, target: &mut dyn Target, x: &mut [f64], rng: &mut Rng) {
        let (before, few) = (target.ln_density(x), self.single.len());
        let Some(mixture) = &self.mixture else { return };
        // The right size of step is not known here, so it is random over a wide range.
        let size = rng.random_range(-3.0..1.0f64).exp() / (few as f64).sqrt();
        fill_normal(&mut self.trial, rng);
        // The scores take a step that leaves a standard normal alone.
        let turn = size.min(1.0);
        self.trial[few..]
            .iter_mut()
            .zip(&x[few..])
            .for_each(|(new, old)| *new = (1.0 - turn * turn).sqrt() * old + turn * *new);
        for k in (0..few).rev() {
            self.trial[k] =
                x[k] + size * (0..=k).map(|j| mixture.0[0].lower[(k, j)] * self.trial[j]).sum::<f64>();
        }
        let (after, length) = self.weigh_trial(target);
        if length > self.sticky_length
            && accepts(after + energy(&self.trial[few..]) - before - energy(&x[few..]), rng)
        {
            x.copy_from_slice(&self.trial);
            (self.length, self.left) = (length, self.left / self.length * length);
        }
    }
}

impl Kernel for IndependenceKernel {
    /// The fit is its real warm-up, and ends at a typical point.
    fn warmup(&self) -> usize {
        32
    }

    fn start(&mut self, target: &mut dyn Target, x: &mut [f64], rng: &mut Rng) {
        let few = self.points.len();
        self.scores = (few < x.len()).then(|| Scores::new(x.len(), rng));
        let fitted = match &mut self.scores {
            Some(scores) => fit::fit(&mut scores.marginal(target, false), &mut x[..few], rng)
                .and_then(|fitted| fitted.under_noise(&mut scores.marginal(target, true), rng)),
            None => fit::fit(target, x, rng),
        };
        fill_normal(&mut x[few..], rng);
        let Some(Fitted { mixture, hold, ln_mass }) = fitted else { return };
        self.mixture = Some(mixture);
        let ln_weights = self.refill(target, rng);
        let ln_mean =
            ln_mass.min(*ln_weights.clone().select_nth_unstable_by(BATCH - WITNESSES, f64::total_cmp).1);
        if !ln_mean.is_finite() {
            return self.mixture = None;
        }
        let stride = if hold < fit::DISTRUSTED { hold.powf(STRIDE_POWER) } else { 1.0 };
        self.ln_stride = ln_mean + stride.ln();
        let mass = ln_length(ln_mass, self.ln_stride).exp();
        (self.time, self.sticky_length) = ((hold * mass).max(1.0), STICKY * hold * mass);
        self.lay_out(ln_weights);
        self.trial.copy_from_slice(x);
        self.length = self.weigh_trial(target).1;
        self.left = self.length * rng.random::<f64>();
    }

    fn step(&mut self, target: &mut dyn Target, x: &mut [f64], is_stale: bool, rng: &mut Rng) -> Transition {
        debug_assert!(!is_stale, "proposals are weighed in advance, so the target must not change");
        if self.mixture.is_none() {
            return 0.0.into();
        }
        self.left -= 1.0;
        let moves = self.left <= 0.0;
        while self.left <= 0.0 {
            if self.used == BATCH {
                let ln_weights = self.refill(target, rng);
                self.lay_out(ln_weights);
            }
            self.length = self.lengths[self.used];
            (self.left, self.used) = (self.left + self.length, self.used + 1);
        }
        if moves {
            let rows = self.scores.as_ref().map_or(&self.points, |scores| &scores.rows);
            x.iter_mut().zip(rows).for_each(|(x, row)| *x = row[self.used - 1]);
        }
        if self.length > self.sticky_length {
            self.walk(target, x, rng);
        }
        f64::from(moves).into()
    }

    fn autocorrelation_time(&self) -> Option<f64> {
        Some(self.time)
    }

    fn persist(&mut self, archive: &mut Archive) {
        let mut parts = self.mixture.take().map_or_else(Vec::new, |mixture| mixture.0);
        archive.list(&mut parts, Component::default);
        self.mixture = (!parts.is_empty()).then_some(Mixture(parts));
        if self.points.len() < self.trial.len() {
            let blank = || Scores::new(self.trial.len(), &mut Rng::seed_from_u64(0));
            self.scores.get_or_insert_with(blank).persist(archive);
        }
        archive.each(&mut self.points);
        let Self { time, ln_stride, sticky_length, length, left, lengths, used, .. } = self;
        archive.all([time, ln_stride, sticky_length, length, left, lengths, used]);
    }
}
