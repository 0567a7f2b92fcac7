//! Simulated annealing: of a posterior with many modes, and of a travelling salesman's tour.

use mcmc_model::annealing::{Schedule, anneal};
use mcmc_model::prelude::*;
use mcmc_model::rand::RngExt;
use std::f64::consts::PI;

model! {
    struct Wave {
        y: Vec<f64>,
    }

    frequency ~ Uniform(0, 3);
    height ~ HalfNormal(5);
    for t in 0..y.len() {
        observe y[t] ~ Normal(height * (frequency * t).sin(), 0.5);
    }
}

const TOWNS: usize = 40;

fn main() -> Result<(), mcmc_model::Error> {
    let wave = Wave { y: (0..60).map(|t| 1.5 * (2.2 * f64::from(t)).sin()).collect() };
    let mode = wave.sampler().seed(1).anneal(Schedule::default())?.state;
    println!("frequency {:.3} and height {:.3}; truly 2.2 and 1.5", mode.frequency, mode.height);

    // The towns lie on a circle, so the best tour is known.
    let distance = |a: usize, b: usize| 2.0 * (PI * a.abs_diff(b) as f64 / TOWNS as f64).sin();
    let length = |tour: &Vec<usize>| (0..TOWNS).map(|k| distance(tour[k], tour[(k + 1) % TOWNS])).sum();
    let schedules = [
        ("geometric", Schedule::geometric as fn(_, _, _) -> _),
        ("linear", Schedule::linear),
        ("logarithmic", Schedule::logarithmic),
    ];
    for (name, schedule) in schedules {
        let reverse_a_part = |tour: &Vec<usize>, rng: &mut mcmc_model::Generator| {
            let (mut next, a, b) = (tour.clone(), rng.random_range(0..TOWNS), rng.random_range(0..TOWNS));
            next[a.min(b)..=a.max(b)].reverse();
            next
        };
        let start = (0..TOWNS).map(|k| 17 * k % TOWNS).collect();
        let best = anneal(start, length, reverse_a_part, schedule(1.0, 0.01, 50_000), 1)?;
        println!("{name:12} a tour of {:.3}; the best is {:.3}", best.energy, TOWNS as f64 * distance(0, 1));
    }
    Ok(())
}
