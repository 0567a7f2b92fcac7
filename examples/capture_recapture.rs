//! The Cormack-Jolly-Seber model of survival, on simulated sightings of marked animals.
//!
//! Whether each animal is alive in each year is a hidden Markov chain, which the planner sums over.

use mcmc_model::prelude::*;

model! {
    /// For each animal, whether it was seen in each year after it was marked.
    pub struct Sightings {
        seen: Vec<Vec<bool>>,
    }

    survival ~ Beta(4, 2);
    detection ~ Beta(3, 3);
    for i in 0..seen.len() {
        for t in 0..seen[i].len() {
            latent alive[i][t] ~ Bernoulli(if t == 0 { survival } else { survival * alive[i][t - 1] });
            observe seen[i][t] ~ Bernoulli(detection * alive[i][t]);
        }
    }
}

fn main() -> Result<(), mcmc_model::Error> {
    let shape = Sightings { seen: (0..200).map(|animal| vec![false; 1 + animal % 6]).collect() };
    let (truth, sightings) = shape.simulate(1)?;
    let fit = sightings.sampler().seed(1).run()?;
    println!("Simulated with survival {:.2} and detection {:.2}.", truth.survival, truth.detection);
    println!("\n{}\n\n{fit}", fit.plan());
    Ok(())
}
