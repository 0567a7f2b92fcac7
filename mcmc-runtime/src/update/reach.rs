//! Finds the depth past which NUTS's trajectories add cost but no independence.
//!
//! Lengths come in powers of two, so a U-turn that is just missed doubles the work. If a shorter
//! trajectory already carries every coordinate most of the way to an independent value, it is kept.

use super::metric::Window;

/// The mean squared jump that is enough, as a share of that between independent draws: on average
/// over the coordinates, and in each, where noise lowers it.
const ENOUGH: [f64; 2] = [0.75, 0.4];
/// With fewer coordinates or draws, the least of their jumps says too little.
const LEAST_SIZE: usize = 40;
const LEAST_DRAWS: usize = 80;

#[derive(Default)]
pub struct Reach {
    /// For each depth, each coordinate's total of squared jumps, and then how many trajectories got so far.
    jumps: Vec<Vec<f64>>,
}

impl Reach {
    /// Notes where a trajectory would have ended after this many doublings, less one.
    pub fn note(&mut self, depth: usize, from: &[f64], to: &[f64]) {
        self.jumps.resize_with(self.jumps.len().max(depth + 1), || vec![0.0; from.len() + 1]);
        let squares = from.iter().zip(to).map(|(from, to)| (to - from).powi(2)).chain([1.0]);
        self.jumps[depth].iter_mut().zip(squares).for_each(|(total, square)| *total += square);
    }

    /// The least number of doublings that is enough, given draws that show each coordinate's variance.
    pub fn depth(&self, window: &Window) -> Option<usize> {
        let variances = (window.len() > 1).then(|| window.variances())?;
        let is_enough = |totals: &Vec<f64>| {
            let count = totals[variances.len()];
            let shares =
                || totals.iter().zip(&variances).map(|(total, variance)| total / count / (2.0 * variance));
            variances.len() >= LEAST_SIZE
                && count >= LEAST_DRAWS as f64
                && shares().sum::<f64>() >= ENOUGH[0] * variances.len() as f64
                && shares().all(|share| share >= ENOUGH[1])
        };
        self.jumps.iter().position(is_enough).map(|depth| depth + 1)
    }
}
