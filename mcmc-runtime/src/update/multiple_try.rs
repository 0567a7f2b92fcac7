//! Multiple-try Metropolis (Liu, Liang and Wong 2000), with symmetric steps weighed by w = √π.
//!
//! It draws k steps from x and picks y among them by weight. It then draws k − 1 steps from y, which
//! x joins, and accepts by w(y)/w(x) times the ratio of the first total weight to the second. Weights of π
//! itself would refuse nearly every step towards a distant mode (Gagnon, Maire and Zanella 2023).

use super::adaptation::Tuner;
use super::choice::{Recipe, check_target, require};
use super::random_walk::walk;
use super::{Archive, Kernel, Seat, Shape, Target, Transition, accepts};
use crate::numeric::Rng;
use mcmc_core::special::log_sum_exp;

/// Multiple-try Metropolis: it picks among several normal steps, so each can be longer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MultipleTry {
    /// How many steps it picks among.
    pub tries: usize,
    /// The acceptance rate that tuning aims for.
    pub target_acceptance: f64,
}

impl Default for MultipleTry {
    fn default() -> Self {
        Self { tries: 4, target_acceptance: 0.45 }
    }
}

impl Recipe for MultipleTry {
    fn joint(&self, size: usize, _: usize) -> Option<Box<dyn Kernel>> {
        Some(Box::new(MultipleTryKernel::new(size, *self)))
    }

    fn check(&self) -> Result<(), &'static str> {
        check_target(self.target_acceptance)?;
        require((1..=1000).contains(&self.tries), "tries must be from 1 to 1,000")
    }
}

struct MultipleTryKernel {
    tries: usize,
    tuner: Tuner,
    seat: Seat,
    trial: Vec<f64>,
    picked: Vec<f64>,
}

impl MultipleTryKernel {
    fn new(size: usize, MultipleTry { tries, target_acceptance }: MultipleTry) -> Self {
        let tuner = Tuner::new(size, None, target_acceptance, Some(2.8 / (size as f64).sqrt()));
        Self { tries, tuner, seat: Seat::UNKNOWN, trial: vec![0.0; size], picked: vec![0.0; size] }
    }
}

impl Kernel for MultipleTryKernel {
    fn warmup(&self) -> usize {
        self.tuner.warmup()
    }

    fn step(&mut self, target: &mut dyn Target, x: &mut [f64], is_stale: bool, rng: &mut Rng) -> Transition {
        let before = self.seat.ln_density(target, x, is_stale);
        let (mut forward, mut backward, mut after) = (f64::NEG_INFINITY, 0.5 * before, f64::NAN);
        for _ in 0..self.tries {
            walk(&mut self.tuner, Shape::Normal, x, &mut self.trial, rng);
            let ln_density = target.ln_density(&self.trial);
            forward = log_sum_exp([forward, 0.5 * ln_density].into_iter());
            if accepts(0.5 * ln_density - forward, rng) {
                std::mem::swap(&mut self.picked, &mut self.trial);
                after = ln_density;
            }
        }
        if after.is_nan() {
            return 0.0.into();
        }
        for _ in 1..self.tries {
            walk(&mut self.tuner, Shape::Normal, &self.picked, &mut self.trial, rng);
            backward = log_sum_exp([backward, 0.5 * target.ln_density(&self.trial)].into_iter());
        }
        self.seat.offer(x, (&self.picked, after), 0.5 * (after - before) + forward - backward, rng).1.into()
    }

    fn tuner(&mut self) -> Option<&mut Tuner> {
        Some(&mut self.tuner)
    }

    fn persist(&mut self, archive: &mut Archive) {
        archive.all([&mut self.tuner, &mut self.seat]);
    }
}
