//! The ratio of the normalising constants of each two rungs, by the geometric bridge (Meng and Wong 1996).
//!
//! With g the gain in log density on moving to the other rung, Z_cold/Z_hot = E_hot e^(g/2) / E_cold e^(g/2).
//! The error of the sum of their logs is by the delta method, on the means of batches.

use crate::update::{Archive, Persist};
use mcmc_core::special::log_sum_exp;

const MOST_BATCHES: usize = 64;

/// The log of a sum, and its number of terms.
type Total = (f64, f64);

const EMPTY: Total = (f64::NEG_INFINITY, 0.0);

#[derive(Default)]
pub struct Bridges {
    /// For each batch: the totals from the cold and from the hot side of each gap, in turn.
    batches: Vec<Vec<Total>>,
    /// The terms in a full batch, and in the last so far.
    length: usize,
    filled: usize,
}

fn joined(a: Total, b: Total) -> Total {
    (log_sum_exp([a.0, b.0].into_iter()), a.1 + b.1)
}

impl Bridges {
    pub fn new(gaps: usize) -> Self {
        Self { batches: vec![vec![EMPTY; 2 * gaps]], length: 8 * gaps, filled: 0 }
    }

    /// Notes the gain of a state on one rung, were it on the next or the last.
    pub fn note(&mut self, from: usize, to: usize, gain: f64) {
        if self.filled == self.length {
            if self.batches.len() == MOST_BATCHES {
                let pairs = self
                    .batches
                    .chunks(2)
                    .map(|pair| pair[0].iter().zip(&pair[1]).map(|(&a, &b)| joined(a, b)).collect());
                (self.batches, self.length) = (pairs.collect(), 2 * self.length);
            }
            self.batches.push(vec![EMPTY; self.batches[0].len()]);
            self.filled = 0;
        }
        let total = &mut self.batches.last_mut().expect("there is a batch")
            [2 * from.min(to) + usize::from(from > to)];
        (*total, self.filled) = (joined(*total, (0.5 * gain, 1.0)), self.filled + 1);
    }

    fn totals(&self) -> Vec<Total> {
        (0..self.batches[0].len())
            .map(|side| self.batches.iter().map(|batch| batch[side]).fold(EMPTY, joined))
            .collect()
    }

    /// ln Z of each gap's cold rung, less that of its hot one.
    pub fn ln_ratios(&self) -> Vec<f64> {
        let ln_mean = |(ln_sum, count): Total| ln_sum - count.ln();
        self.totals().chunks(2).map(|sides| ln_mean(sides[1]) - ln_mean(sides[0])).collect()
    }

    /// The variance of their sum.
    pub fn variance(&self) -> f64 {
        let totals = self.totals();
        let influence = |batch: &Vec<Total>| {
            let sides = batch.iter().zip(&totals).map(|(own, all)| (own.0 - all.0).exp() - own.1 / all.1);
            sides.zip([-1.0, 1.0].into_iter().cycle()).map(|(share, sign)| sign * share).sum::<f64>()
        };
        let count = self.batches.len() as f64;
        self.batches.iter().map(|batch| influence(batch).powi(2)).sum::<f64>() * count / (count - 1.0)
    }
}

impl Persist for Bridges {
    fn persist(&mut self, archive: &mut Archive) {
        archive.all([&mut self.batches, &mut self.length, &mut self.filled]);
    }
}
