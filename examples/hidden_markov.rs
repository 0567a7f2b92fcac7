//! A simulated series of counts that switches between a quiet and a busy state.
//!
//! The states are written out plainly. The planner sums over them with the forward algorithm.

use mcmc_model::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_distr::Poisson;
use rand_xoshiro::Xoshiro256PlusPlus;

model! {
    /// A count for each day.
    pub struct Switching {
        counts: Vec<u64>,
    }

    rate ~ Gamma(2, rate = 0.2).ordered(2);
    for k in 0..2 {
        transition[k] ~ Dirichlet([1, 1]);
    }
    latent state[0] ~ Categorical([0.5, 0.5]);
    for t in 1..counts.len() {
        latent state[t] ~ Categorical(transition[state[t - 1]]);
    }
    for t in 0..counts.len() {
        observe counts[t] ~ Poisson(rate[state[t]]);
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let (mut is_busy, mut counts) = (false, Vec::new());
    for _ in 0..300 {
        is_busy ^= rng.random_bool(0.1);
        counts.push(rng.sample(Poisson::new(if is_busy { 9.0 } else { 3.0 })?) as u64);
    }

    let fit = Switching { counts }.sampler().seed(1).run()?;
    println!("Simulated with rates 3 and 9, and a chance of 0.1 of switching.\n\n{}\n\n{fit}", fit.plan());
    Ok(())
}
