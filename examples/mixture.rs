//! A mixture of three normals, on simulated data.
//!
//! The labels are written out plainly, and the planner sums them out. Sorting the means names the
//! components.

use mcmc_model::prelude::*;

model! {
    /// Measurements from three groups.
    pub struct Mixture {
        y: Vec<f64>,
    }

    share ~ Dirichlet([2; 3]);
    mean ~ Normal(0, 10).ordered(3);
    for k in 0..3 {
        sd[k] ~ LogNormal(0, 0.5);
    }
    for i in 0..y.len() {
        latent group[i] ~ Categorical(share);
        observe y[i] ~ Normal(mean[group[i]], sd[group[i]]);
    }
}

fn main() -> Result<(), mcmc_model::Error> {
    let group = (0..400).map(|i| [0, 1, 1, 2][i % 4]).collect();
    let truth = MixturePoint {
        share: vec![0.25, 0.5, 0.25],
        mean: vec![-4.0, 0.0, 5.0],
        sd: vec![1.0, 0.7, 1.5],
        group,
    };
    let mixture = Mixture { y: vec![0.0; 400] }.simulate_data(&truth, 1)?;
    let fit = mixture.sampler().seed(1).run()?;
    println!("Simulated with means {:?} and sds {:?}.\n\n{}\n\n{fit}", truth.mean, truth.sd, fit.plan());
    Ok(())
}
