//! Random walks on a density whose likelihood f(y | θ)/Z(θ) has an unknown constant Z.
//!
//! With each proposal θ′ comes an exact draw w from f(· | θ′). The exchange algorithm (Murray,
//! Ghahramani and MacKay 2006) puts f(w | θ)/f(w | θ′) in place of Z(θ)/Z(θ′). The method of Møller,
//! Pettitt, Reeves and Berthelsen (2006) keeps w in the state, with the density f(w | θ̂) for a fixed
//! θ̂, and so keeps f(w | θ̂)/f(w | θ) in place of 1/Z(θ). Here θ̂ is the mean of the last half of
//! warm-up, which itself is by exchange.

use super::adaptation::Tuner;
use super::choice::Recipe;
use super::random_walk::walk;
use super::{Archive, Progress, Shape, Target, acceptance, accepts};
use crate::numeric::Rng;

/// The exchange algorithm. The planner gives it to what an unknown normalising constant depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Exchange;

/// Møller's auxiliary-variable method, in place of [`Exchange`]. It usually mixes more slowly.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moller;

impl Recipe for Exchange {}

impl Recipe for Moller {}

/// A density without those constants.
pub trait Unnormalised {
    fn target(&mut self) -> &mut dyn Target;

    /// The parameters of f at a point.
    fn parameters(&mut self, x: &[f64]) -> Vec<f64>;

    /// ln f(w | other) − ln f(w | proposed), for a new draw w under the latter.
    fn contrast(&mut self, proposed: &[f64], other: &[f64], rng: &mut Rng) -> f64;
}

pub struct ExchangeKernel {
    is_moller: bool,
    tuner: Tuner,
    trial: Vec<f64>,
    /// The mean point, its parameters once warm-up is over, and the contrast that the state holds.
    mean: Vec<f64>,
    reference: Vec<f64>,
    held: f64,
}

impl ExchangeKernel {
    pub fn new(size: usize, is_moller: bool) -> Self {
        let tuner = Tuner::new(size, None, 0.3, Some(1.7 / (size as f64).sqrt()));
        Self { is_moller, tuner, trial: vec![0.0; size], mean: Vec::new(), reference: Vec::new(), held: 0.0 }
    }

    pub fn warmup(&self) -> usize {
        self.tuner.warmup() / 2
    }

    pub fn step(
        &mut self,
        density: &mut dyn Unnormalised,
        x: &mut [f64],
        tuning: Option<Progress>,
        rng: &mut Rng,
    ) -> f64 {
        let (before, here, is_moller) =
            (density.target().ln_density(x), density.parameters(x), self.is_moller && tuning.is_none());
        if is_moller && self.reference.is_empty() {
            self.reference = density.parameters(if self.mean.is_empty() { x } else { &self.mean });
            self.held = -density.contrast(&self.reference, &here, rng);
        }
        walk(&mut self.tuner, Shape::Normal, x, &mut self.trial, rng);
        let (mut ln_ratio, mut contrast) = (density.target().ln_density(&self.trial) - before, 0.0);
        if ln_ratio > f64::NEG_INFINITY {
            let there = density.parameters(&self.trial);
            contrast = density.contrast(&there, if is_moller { &self.reference } else { &here }, rng);
            ln_ratio += contrast - if is_moller { self.held } else { 0.0 };
        }
        if accepts(ln_ratio, rng) {
            x.copy_from_slice(&self.trial);
            self.held = contrast;
        }
        if let Some(progress) = tuning {
            self.tuner.adapt(x, None, acceptance(ln_ratio), progress);
            let count = progress.done.saturating_sub(progress.total / 2).max(1) as f64;
            self.mean.resize(x.len(), 0.0);
            self.mean.iter_mut().zip(&*x).for_each(|(mean, x)| *mean += (x - *mean) / count);
        }
        acceptance(ln_ratio)
    }

    pub fn persist(&mut self, archive: &mut Archive) {
        archive.all([&mut self.tuner, &mut self.mean, &mut self.reference, &mut self.held]);
    }
}
