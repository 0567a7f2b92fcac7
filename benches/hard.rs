//! Unknown dimensions, tempering and unknown normalising constants, on simulated data.

mod support;

use mcmc_model::prelude::*;
use support::{HEADING, design, logit, normal, time, time_with};

model! {
    struct ChangePoints { y: Vec<f64> }
    k ~ Poisson(3);
    cuts ~ Subset(1..y.len(), k);
    for j in 0..=k {
        v[j] ~ InverseGamma(2, scale = 1);
        mu[j] ~ Normal(0, variance = 100 * v[j]);
    }
    for t in 0..y.len() {
        let j = segment(cuts, t);
        observe y[t] ~ Normal(mu[j], variance = v[j]);
    }
}

model! {
    struct Selection { x: Vec<Vec<f64>>, y: Vec<f64> }
    k ~ Poisson(3).truncated(0..=12);
    chosen ~ Subset(0..x[0].len(), k);
    sd ~ HalfNormal(2);
    for j in 0..k {
        b[j] ~ Normal(0, 2);
    }
    for i in 0..y.len() {
        observe y[i] ~ Normal(sum(0..k, |j| b[j] * x[i][chosen[j]]), sd);
    }
}

model! {
    struct Mixture { y: Vec<f64> }
    k ~ Poisson(3).truncated(1..=10);
    w ~ Dirichlet([1; k]);
    mu ~ Normal(0, 10).ordered(k);
    for j in 0..k {
        v[j] ~ InverseGamma(2, scale = 1);
    }
    for i in 0..y.len() {
        latent z[i] ~ Categorical(w);
        observe y[i] ~ Normal(mu[z[i]], variance = v[z[i]]);
    }
}

model! {
    struct Lattice { spins: Vec<Vec<bool>> }
    coupling ~ Uniform(0, 1);
    observe spins ~ Ising(coupling);
}

fn main() {
    println!("{HEADING}");
    for (changes, sizes) in [(5, &[1000, 100_000, 1_000_000][..]), (50, &[100_000])] {
        time(&format!("{changes} changes"), sizes, |rows, rng| ChangePoints {
            y: (0..rows).map(|t| [0.0, 1.0, -0.5][t * (changes + 1) / rows % 3] + normal(rng)).collect(),
        });
    }
    time("selection", &[200], |rows, rng| {
        let x = design(rows, 50, rng);
        Selection { y: x.iter().map(|x| x[3] - 0.5 * x[20] + 0.2 * x[41] + normal(rng)).collect(), x }
    });
    time("components", &[100], |rows, rng| Mixture {
        y: (0..rows).map(|i| (i % 3) as f64 * 5.0 + normal(rng)).collect(),
    });
    time_with("parallel", &[300], logit, |model| model.sampler().parallel_tempering());
    time_with("simulated", &[300], logit, |model| model.sampler().simulated_tempering());
    time("lattice", &[16 * 16, 32 * 32], |sites, _| {
        let blank = Lattice { spins: vec![vec![false; sites.isqrt()]; sites.isqrt()] };
        blank.simulate_data(&LatticePoint { coupling: 0.3 }, 1).unwrap()
    });
}
