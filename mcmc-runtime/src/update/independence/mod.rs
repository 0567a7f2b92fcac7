//! Metropolis-Hastings with a proposal q that is fitted to the target π and ignores the state.
//!
//! A proposal is accepted with probability min(1, w′/w), where w = π/q (Tierney 1994). Since
//! proposals do not depend on the state, a whole batch is drawn and evaluated at once.
//!
//! The chain sticks where w is large. There it also takes random-walk steps that must keep w
//! above a threshold: those leave π unchanged, and carry it to where it can escape.

mod fit;
mod mixture;
mod modes;
mod scores;

use super::{Kernel, Target, Transition, accepts, fill_normal};
use crate::tape::{BATCH, Rng};
use mixture::{Mixture, Row};
use rand::RngExt;
use scores::{Scores, energy};

/// The weight, as a multiple of the fit's hold, above which the chain also walks.
const STICKY: f64 = 6.0;

pub struct IndependenceKernel {
    /// Nothing if no proposal could be fitted.
    mixture: Option<Mixture>,
    /// If the last coordinates are proposed from a standard normal.
    scores: Option<Scores>,
    hold: f64,
    sticky_ln_weight: f64,
    ln_weight: f64,
    points: Vec<Row>,
    ln_weights: Row,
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

impl IndependenceKernel {
    /// The last `scores` of the coordinates are about standard normal.
    pub fn new(size: usize, scores: usize) -> Self {
        let rows = vec![[0.0; BATCH]; size - scores];
        Self {
            mixture: None,
            scores: None,
            hold: f64::INFINITY,
            sticky_ln_weight: f64::INFINITY,
            ln_weight: f64::NEG_INFINITY,
            points: rows.clone(),
            ln_weights: [0.0; BATCH],
            used: BATCH,
            scratch: rows.clone(),
            single: rows,
            trial: vec![0.0; size],
        }
    }

    /// The log density and the log weight at `trial`.
    fn weigh_trial(&mut self, target: &mut dyn Target) -> (f64, f64) {
        self.single.iter_mut().zip(&self.trial).for_each(|(row, &value)| row[0] = value);
        let ln_density = target.ln_density(&self.trial);
        let ln_proposal = self
            .mixture
            .as_ref()
            .map_or(0.0, |mixture| mixture.ln_densities(&self.single, &mut self.scratch)[0]);
        (ln_density, ln_density - ln_proposal + energy(&self.trial[self.single.len()..]))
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
        let (after, ln_weight) = self.weigh_trial(target);
        if ln_weight > self.sticky_ln_weight
            && accepts(after + energy(&self.trial[few..]) - before - energy(&x[few..]), rng)
        {
            x.copy_from_slice(&self.trial);
            self.ln_weight = ln_weight;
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
        if let Some(fitted) = fitted {
            (self.mixture, self.hold) = (Some(fitted.mixture), fitted.hold);
            self.sticky_ln_weight = fitted.ln_mass + (STICKY * fitted.hold).ln();
            self.trial.copy_from_slice(x);
            self.ln_weight = self.weigh_trial(target).1;
        }
    }

    fn step(&mut self, target: &mut dyn Target, x: &mut [f64], is_stale: bool, rng: &mut Rng) -> Transition {
        debug_assert!(!is_stale, "proposals are weighed in advance, so the target must not change");
        let Some(mixture) = &self.mixture else { return 0.0.into() };
        if self.used == BATCH {
            let mut next = |target: &mut dyn Target| {
                propose(target, mixture, &mut self.points, &mut [0.0; BATCH], &mut self.scratch, rng)
            };
            self.ln_weights = match &mut self.scores {
                Some(scores) => next(&mut scores.marginal(target, true)),
                None => next(target),
            };
            self.used = 0;
        }
        let lane = self.used;
        self.used += 1;
        let is_accepted = accepts(self.ln_weights[lane] - self.ln_weight, rng);
        if is_accepted {
            x.iter_mut()
                .zip(self.scores.as_ref().map_or(&self.points, |scores| &scores.rows))
                .for_each(|(x, row)| *x = row[lane]);
            self.ln_weight = self.ln_weights[lane];
        }
        if self.ln_weight > self.sticky_ln_weight {
            self.walk(target, x, rng);
        }
        f64::from(is_accepted).into()
    }

    fn autocorrelation_time(&self) -> Option<f64> {
        Some(1.6 * self.hold - 0.5)
    }
}
