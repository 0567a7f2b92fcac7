//! Gibbs sampling of a discrete unknown: each value is tried, and one is drawn in proportion.

use super::{Progress, SiteKernel, Sites};
use crate::numeric::{LANES, Rng, vectors};
use mcmc_core::expr::Unary;
use rand::RngExt;
use rand::distr::Open01;
use std::ops::Range;

pub struct Enumerate {
    low: f64,
    count: usize,
    /// The weight of each value of each site, value by value.
    weights: Vec<f64>,
    scratch: Vec<f64>,
}

impl Enumerate {
    /// For sites whose values are the `count` integers from `low`.
    pub fn new(sites: usize, low: f64, count: usize) -> Self {
        Self { low, count, weights: vec![0.0; sites * count + LANES], scratch: vec![0.0; sites] }
    }
}

impl SiteKernel for Enumerate {
    fn step(
        &mut self,
        target: &mut dyn Sites,
        sites: Range<usize>,
        x: &mut [f64],
        _: Option<Progress>,
        rng: &mut Rng,
    ) -> f64 {
        let (n, used) = (x.len(), x.len() * self.count);
        let scratch = &mut self.scratch[..n];
        for (k, weights) in self.weights[..used].chunks_exact_mut(n).enumerate() {
            scratch.fill(self.low + k as f64);
            weights.copy_from_slice(target.ln_densities(sites.clone(), scratch));
        }
        scratch.fill(f64::MIN);
        for weights in self.weights[..used].chunks_exact(n) {
            scratch.iter_mut().zip(weights).for_each(|(largest, weight)| *largest = largest.max(*weight));
        }
        for weights in self.weights[..used].chunks_exact_mut(n) {
            weights.iter_mut().zip(&*scratch).for_each(|(weight, largest)| *weight -= largest);
        }
        vectors::map(Unary::Exp, &mut self.weights[..used.next_multiple_of(LANES)]);
        for k in n..used {
            self.weights[k] += self.weights[k - n];
        }
        for (site, x) in x.iter_mut().enumerate() {
            let threshold = rng.sample::<f64, _>(Open01) * self.weights[used - n + site];
            if threshold > 0.0 {
                *x = self.low
                    + self.weights[site..used].iter().step_by(n).filter(|&&total| total < threshold).count()
                        as f64;
            }
        }
        1.0
    }
}
