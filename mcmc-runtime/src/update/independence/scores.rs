//! A target whose last coordinates are about standard normal, seen as one of its first few alone.
//!
//! Each proposal draws those scores afresh and divides by their density. That is an unbiased
//! estimate of the marginal density, so it serves as the weight (Andrieu and Roberts 2009). The fit uses
//! scores of 0 instead, since noise would hide where the proposal is too thin.

use super::mixture::Row;
use crate::numeric::{BATCH, Rng};
use crate::update::{Archive, Persist, Target, fill_normal};
use rand::SeedableRng;

/// The pairs of opposite scores over which a tuning is averaged.
const PAIRS: usize = 8;

pub struct Scores {
    /// Every coordinate of the last batch.
    pub rows: Vec<Row>,
    /// A whole point, and its gradient.
    point: Vec<f64>,
    gradient: Vec<f64>,
    rng: Rng,
}

pub struct Marginal<'a> {
    target: &'a mut dyn Target,
    scores: &'a mut Scores,
    /// If not, the scores are 0, which is Laplace's approximation.
    is_random: bool,
}

impl Persist for Scores {
    fn persist(&mut self, archive: &mut Archive) {
        archive.each(&mut self.rows);
        self.rng.persist(archive);
    }
}

impl Scores {
    pub fn new(size: usize, rng: &mut Rng) -> Self {
        Self {
            rows: vec![[0.0; BATCH]; size],
            point: vec![0.0; size],
            gradient: vec![0.0; size],
            rng: Rng::from_rng(rng),
        }
    }

    pub fn marginal<'a>(&'a mut self, target: &'a mut dyn Target, is_random: bool) -> Marginal<'a> {
        Marginal { target, scores: self, is_random }
    }

    /// The point with these first coordinates, and scores of 0.
    fn centre(&mut self, x: &[f64]) {
        self.point[..x.len()].copy_from_slice(x);
        self.point[x.len()..].fill(0.0);
    }
}

/// Minus the log density of some scores, less its constant.
pub fn energy(scores: &[f64]) -> f64 {
    0.5 * scores.iter().map(|score| score * score).sum::<f64>()
}

impl Target for Marginal<'_> {
    fn ln_density(&mut self, x: &[f64]) -> f64 {
        self.scores.centre(x);
        self.target.ln_density(&self.scores.point)
    }

    fn gradient(&mut self, x: &[f64], gradient: &mut [f64]) -> f64 {
        self.scores.centre(x);
        let ln_density = self.target.gradient(&self.scores.point, &mut self.scores.gradient);
        gradient.copy_from_slice(&self.scores.gradient[..x.len()]);
        ln_density
    }

    fn ln_densities(&mut self, points: &[Row], out: &mut Row) {
        let Scores { rows, rng, .. } = self.scores;
        rows[..points.len()].copy_from_slice(points);
        let scores = rows[points.len()..].as_flattened_mut();
        if self.is_random {
            fill_normal(scores, rng)
        } else {
            scores.fill(0.0)
        }
        self.target.ln_densities(rows, out);
        for row in &rows[points.len()..] {
            out.iter_mut().zip(row).for_each(|(out, score)| *out += 0.5 * score * score);
        }
    }

    fn costs(&self) -> [f64; 2] {
        self.target.costs()
    }

    fn scatter(&mut self, x: &mut [f64], rng: &mut Rng) {
        self.target.scatter(&mut self.scores.point, rng);
        x.copy_from_slice(&self.scores.point[..x.len()]);
    }

    fn observe(&mut self, x: &[f64]) {
        self.scores.centre(x);
        let Scores { point, rng, .. } = self.scores;
        for _ in 0..PAIRS {
            fill_normal(&mut point[x.len()..], rng);
            self.target.observe(point);
            point[x.len()..].iter_mut().for_each(|score| *score = -*score);
            self.target.observe(point);
        }
    }

    fn retune(&mut self, x: &mut [f64]) -> bool {
        self.scores.centre(x);
        self.target.retune(&mut self.scores.point)
    }
}
