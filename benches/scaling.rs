//! Times a few common models on simulated data of growing size.

mod support;

use mcmc_model::prelude::*;
use rand::RngExt;
use support::{HEADING, Rng, normal, time};

model! {
    struct Linear { x: Vec<[f64; 5]>, y: Vec<f64> }
    sigma ~ HalfNormal(2);
    for k in 0..5 {
        b[k] ~ Normal(0, 5);
    }
    for i in 0..y.len() {
        observe y[i] ~ Normal(dot(x[i], b), sigma);
    }
}

model! {
    struct Logistic { x: Vec<[f64; 5]>, y: Vec<bool> }
    for k in 0..5 {
        b[k] ~ Normal(0, 5);
    }
    for i in 0..y.len() {
        observe y[i] ~ Bernoulli(logit = dot(x[i], b));
    }
}

model! {
    struct Mixture { y: Vec<f64> }
    weights ~ Dirichlet([1, 1]);
    mu ~ Normal(0, 5).ordered(2);
    for i in 0..y.len() {
        latent z[i] ~ Categorical(weights);
        observe y[i] ~ Normal(mu[z[i]], 1);
    }
}

model! {
    struct Markov { y: Vec<f64> }
    mu ~ Normal(0, 5).ordered(2);
    stay ~ Beta(1, 1);
    latent z[0] ~ Bernoulli(0.5);
    for t in 1..y.len() {
        latent z[t] ~ Bernoulli(if z[t - 1] { stay } else { 1 - stay });
    }
    for t in 0..y.len() {
        observe y[t] ~ Normal(mu[z[t] as usize], 1);
    }
}

model! {
    struct Groups { groups: usize, group: Vec<usize>, y: Vec<f64> }
    mu ~ Normal(0, 5);
    tau ~ HalfNormal(2);
    sigma ~ HalfNormal(2);
    for j in 0..groups {
        latent a[j] ~ Normal(mu, tau);
    }
    for i in 0..y.len() {
        observe y[i] ~ Normal(a[group[i]], sigma);
    }
}

model! {
    struct Crossed { rows: usize, columns: usize, row: Vec<usize>, column: Vec<usize>, y: Vec<f64> }
    mu ~ Normal(0, 5);
    for k in 0..3 {
        sd[k] ~ HalfNormal(2);
    }
    for j in 0..rows {
        a[j] ~ Normal(0, sd[0]);
    }
    for j in 0..columns {
        b[j] ~ Normal(0, sd[1]);
    }
    for i in 0..y.len() {
        observe y[i] ~ Normal(mu + a[row[i]] + b[column[i]], sd[2]);
    }
}

fn regression(rows: usize, rng: &mut Rng) -> (Vec<[f64; 5]>, Vec<f64>) {
    let row = |_| {
        let x = [(); 5].map(|()| normal(rng));
        (x, x[0] - 0.5 * x[1] + 1.5 * normal(rng))
    };
    (0..rows).map(row).unzip()
}

fn switching(rows: usize, chance: f64, rng: &mut Rng) -> Vec<f64> {
    let mut state = false;
    let next = |_| {
        state ^= rng.random_bool(chance);
        3.0 * f64::from(state) + normal(rng)
    };
    (0..rows).map(next).collect()
}

fn main() {
    println!("{HEADING}");
    time("linear", &[100, 100_000, 1_000_000], |rows, rng| {
        let (x, y) = regression(rows, rng);
        Linear { x, y }
    });
    time("logistic", &[100, 100_000, 1_000_000], |rows, rng| {
        let (x, y) = regression(rows, rng);
        Logistic { x, y: y.iter().map(|&y| y > 0.0).collect() }
    });
    time("mixture", &[100, 10_000, 100_000], |rows, rng| Mixture { y: switching(rows, 0.5, rng) });
    time("markov", &[100, 1000, 10_000], |rows, rng| Markov { y: switching(rows, 0.1, rng) });
    time("groups", &[100, 100_000, 1_000_000], |rows, rng| {
        let effects: Vec<f64> = (0..rows / 10).map(|_| normal(rng)).collect();
        let group: Vec<usize> = (0..rows).map(|_| rng.random_range(0..effects.len())).collect();
        let y = group.iter().map(|&j| effects[j] + normal(rng)).collect();
        Groups { groups: effects.len(), group, y }
    });
    time("crossed", &[200, 2000, 20_000], |count, rng| {
        let (rows, columns) = (count / 10, count / 20);
        let effects: Vec<f64> = (0..rows + columns).map(|_| normal(rng)).collect();
        let (row, column): (Vec<usize>, Vec<usize>) =
            (0..count).map(|_| (rng.random_range(0..rows), rng.random_range(0..columns))).unzip();
        let y =
            row.iter().zip(&column).map(|(&i, &j)| effects[i] + effects[rows + j] + normal(rng)).collect();
        Crossed { rows, columns, row, column, y }
    });
}
