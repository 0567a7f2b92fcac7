//! An unknown number of changes in the mean and the variance of a simulated series.

use mcmc_model::prelude::*;
use mcmc_model::rand::{RngExt, SeedableRng};

model! {
    struct ChangePoints {
        y: Vec<f64>,
    }

    k ~ Poisson(1);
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

fn main() -> Result<(), mcmc_model::Error> {
    let mut rng = mcmc_model::Generator::seed_from_u64(1);
    let segments = [(80, 0.0, 1.0), (60, 2.0, 1.0), (60, 2.0, 3.0)];
    let rows = segments.iter().flat_map(|&(length, mean, sd)| std::iter::repeat_n((mean, sd), length));
    let y = rows.map(|(mean, sd)| mean + sd * rng.sample::<f64, _>(rand_distr::StandardNormal)).collect();
    let fit = ChangePoints { y }.sampler().seed(1).run()?;
    println!("{}\n", fit.plan());

    for (k, probability) in fit.k.probabilities() {
        println!("P({k} changes) = {probability:.3}");
    }
    println!("\nThe true changes are at 80 and 140.");
    for (t, probability) in Draws::inclusion(&fit.cuts).into_iter().filter(|pair| pair.1 > 0.1) {
        println!("P(a change at {t}) = {probability:.2}");
    }
    println!("\nGiven two changes:");
    for (j, (_, mean, sd)) in segments.iter().enumerate() {
        let [found_mean, found_sd] =
            [&fit.mu[j], &fit.v[j].map(f64::sqrt)].map(|draws| draws.given(&fit.k, 2).mean());
        println!("segment {j}: mean {found_mean:.2} (truly {mean}), sd {found_sd:.2} (truly {sd})");
    }
    Ok(())
}
