//! A regression on simulated data with gaps in both the response and the predictor.
//!
//! A predictor that may be missing needs a distribution of its own. Each gap is then an unknown.

use mcmc_model::prelude::*;

model! {
    /// Ozone against sunlight.
    pub struct Air {
        sun: Vec<Option<f64>>,
        ozone: Vec<Option<f64>>,
    }

    sun_mean ~ Normal(0, 5);
    sun_sd ~ HalfNormal(5);
    intercept ~ Normal(0, 5);
    slope ~ Normal(0, 5);
    sigma ~ HalfNormal(5);
    for i in 0..ozone.len() {
        observe sun[i] ~ Normal(sun_mean, sun_sd);
        observe ozone[i] ~ Normal(intercept + slope * sun[i], sigma);
    }
}

fn main() -> Result<(), mcmc_model::Error> {
    let with_gaps = |every: usize| (1..=60).map(|day| (day % every != 0).then_some(0.0)).collect();
    let shape = Air { sun: with_gaps(11), ozone: with_gaps(13) };
    let (truth, air) = shape.simulate(3)?;
    let fit = air.sampler().seed(1).run()?;
    println!("Simulated with a slope of {:.2}, and a hidden sun[10] of {:.2}.", truth.slope, truth.sun[10]);
    println!("\n{}\n\n{fit}", fit.plan());
    Ok(())
}
