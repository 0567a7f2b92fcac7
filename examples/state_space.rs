//! A local level model on a simulated series, with a forecast.
//!
//! The states are integrated out in time linear in their number, while the two scales move.

use mcmc_model::prelude::*;

model! {
    /// A random walk seen through noise. The last values are missing, and so are forecast.
    pub struct LocalLevel {
        y: Vec<Option<f64>>,
    }

    step ~ HalfNormal(0.5);
    noise ~ HalfNormal(1);
    latent level[0] ~ Normal(0, 10);
    for t in 1..y.len() {
        latent level[t] ~ Normal(level[t - 1], step);
    }
    for t in 0..y.len() {
        observe y[t] ~ Normal(level[t], noise);
    }
}

fn main() -> Result<(), mcmc_model::Error> {
    let shape = LocalLevel { y: (0..303).map(|t| (t < 300).then_some(0.0)).collect() };
    let (truth, series) = shape.simulate(1)?;
    let fit = series.sampler().seed(1).run()?;
    println!(
        "Simulated with step {:.3} and noise {:.3}; what came next was {:.2?}.",
        truth.step,
        truth.noise,
        &truth.y[300..]
    );
    println!("\n{}\n\n{fit}", fit.plan());
    Ok(())
}
