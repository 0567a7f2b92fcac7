//! Failure rates of ten power-plant pumps: a gamma-Poisson hierarchy.
//!
//! The data are from Gaver and O'Muircheartaigh (1987), and the model from George, Makov and
//! Smith (1993).

use mcmc_model::prelude::*;

model! {
    /// Failures of each pump, over its thousands of hours in service.
    pub struct Pumps {
        hours: Vec<f64>,
        failures: Vec<u64>,
    }

    alpha ~ Exponential(1);
    beta ~ Gamma(0.1, rate = 1);
    for i in 0..hours.len() {
        theta[i] ~ Gamma(alpha, rate = beta);
        observe failures[i] ~ Poisson(theta[i] * hours[i]);
    }
}

fn main() -> Result<(), mcmc_model::Error> {
    let pumps = Pumps {
        hours: vec![94.3, 15.7, 62.9, 126.0, 5.24, 31.4, 1.05, 1.05, 2.1, 10.5],
        failures: vec![5, 1, 5, 14, 3, 19, 1, 1, 4, 22],
    };
    let fit = pumps.sampler().seed(1).run()?;
    println!("{}\n\n{fit}\n", fit.plan());
    let is_poor = fit.theta[9].map(|rate| f64::from(rate > 1.5));
    println!("P(pump 9 fails over 1.5 times in 1,000 hours) = {:.2}", is_poor.mean());
    Ok(())
}
