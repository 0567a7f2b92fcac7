//! A pair of lifetimes with a shared shock, on [0, 8]², by block-wise Metropolis-Hastings.

use mcmc_model::prelude::*;

const RATES: [f64; 2] = [0.5, 0.1];
const SHARED: f64 = 0.01;
const END: f64 = 8.0;

fn ln_density(x: &[f64]) -> f64 {
    -(RATES[0] + SHARED) * x[0] - (RATES[1] + SHARED) * x[1] - SHARED * x[0].max(x[1])
}

/// A coordinate's mean, by the midpoint rule.
fn exact_mean(k: usize) -> f64 {
    let midpoints = || (0..1000).map(|step| END * (f64::from(step) + 0.5) / 1000.0);
    let points = || midpoints().flat_map(|x| midpoints().map(move |y| [x, y]));
    points().map(|x| x[k] * ln_density(&x).exp()).sum::<f64>()
        / points().map(|x| ln_density(&x).exp()).sum::<f64>()
}

fn main() -> Result<(), mcmc_model::Error> {
    let target = LogDensity::new(2, ln_density).bound(.., 0.0..END).names(["x", "y"]);
    let fit = target.sampler().update(.., RandomWalk::joint()).seed(1).draws(10_000).run()?;
    println!("{}\n", fit.plan());
    for (k, (name, draws)) in fit.columns().iter().enumerate() {
        println!("E[{name}] = {}, exactly {:.3}", draws.estimate(), exact_mean(k));
    }
    Ok(())
}
