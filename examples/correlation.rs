//! The correlation of standard normal pairs, some of them incomplete, by Metropolis-Hastings within
//! Gibbs: the missing values are drawn exactly, and then ρ takes a step. The data are simulated.

use mcmc_model::prelude::*;
use rand::RngExt;

model! {
    pub struct Pairs { x: Vec<f64>, y: Vec<Option<f64>> }

    rho ~ Uniform(0, 1);
    for i in 0..x.len() {
        observe x[i] ~ Normal(0, 1);
        observe y[i] ~ Normal(rho * x[i], variance = 1 - rho * rho);
    }
}

/// The posterior mean from the complete pairs, by the midpoint rule.
fn exact_mean(pairs: &Pairs) -> f64 {
    let density = |rho: f64| {
        let residuals = pairs.x.iter().zip(&pairs.y).filter_map(|(x, y)| Some(y.as_ref()? - rho * x));
        residuals
            .map(|e| (-0.5 * e * e / (1.0 - rho * rho)).exp() / (1.0 - rho * rho).sqrt())
            .product::<f64>()
    };
    let midpoints = || (0..2000).map(|step| (f64::from(step) + 0.5) / 2000.0);
    midpoints().map(|rho| rho * density(rho)).sum::<f64>() / midpoints().map(density).sum::<f64>()
}

fn main() -> Result<(), mcmc_model::Error> {
    let shape = Pairs { x: vec![0.0; 50], y: (0..50).map(|i| (i % 5 > 0).then_some(0.0)).collect() };
    let pairs = shape.simulate_data(&PairsPoint { rho: 0.6, y: Vec::new() }, 1)?;
    let step = Metropolis::symmetric(|rho, rng| rho[0] += rng.random_range(-0.25..0.25));
    let fit = pairs.sampler().update(Pairs::y, Gibbs).update(Pairs::rho, step).seed(1).run()?;
    println!("{}\n\nE[rho] = {}, exactly {:.4}", fit.plan(), fit.rho.estimate(), exact_mean(&pairs));
    Ok(())
}
