//! The effect of coaching on test scores in eight schools (Rubin 1981).
//!
//! The model is written centred, as in a textbook. The planner integrates out the school effects
//! and their mean, so there is no funnel to fall into.

use mcmc_model::prelude::*;

model! {
    /// Each school's estimated effect, and its standard error.
    pub struct Schools {
        effect: [f64; 8],
        error: [f64; 8],
    }

    mu ~ Normal(0, 5);
    tau ~ HalfCauchy(5);
    for j in 0..effect.len() {
        theta[j] ~ Normal(mu, tau);
        observe effect[j] ~ Normal(theta[j], error[j]);
    }
    pub let first_beats_third = theta[0] > theta[2];
}

fn main() -> Result<(), mcmc_model::Error> {
    let schools = Schools {
        effect: [28.0, 8.0, -3.0, 7.0, -1.0, 1.0, 18.0, 12.0],
        error: [15.0, 10.0, 16.0, 11.0, 9.0, 11.0, 10.0, 18.0],
    };
    let fit = schools.sampler().seed(1).run()?;
    println!("{}\n\n{fit}", fit.plan());
    Ok(())
}
