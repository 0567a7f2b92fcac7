//! Simulated cases of a disease on a grid of districts, with a spatial and an unstructured effect
//! (Besag, York and Mollié 1991).

use mcmc_model::prelude::*;

model! {
    /// Cases in each district, and those expected from its population.
    pub struct Districts {
        neighbours: Vec<[usize; 2]>,
        expected: Vec<f64>,
        cases: Vec<u64>,
    }

    level ~ Normal(0, 0.5);
    spatial_sd ~ HalfNormal(0.5);
    local_sd ~ HalfNormal(0.3);
    latent spatial ~ Icar(cases.len(), neighbours, sd = spatial_sd);
    for i in 0..cases.len() {
        latent local[i] ~ Normal(0, local_sd);
        let risk[i] = (level + spatial[i] + local[i]).exp();
        observe cases[i] ~ Poisson(expected[i] * risk[i]);
    }
    pub let corner_risk = risk[0];
}

const SIDE: usize = 8;

fn main() -> Result<(), mcmc_model::Error> {
    let across = (0..SIDE * SIDE).filter(|i| i % SIDE > 0).map(|i| [i - 1, i]);
    let neighbours = across.chain((SIDE..SIDE * SIDE).map(|i| [i - SIDE, i])).collect();
    let expected = (0..SIDE * SIDE).map(|i| 10.0 + (i % 7 * 5) as f64).collect();
    let (truth, districts) = Districts { neighbours, expected, cases: vec![0; SIDE * SIDE] }.simulate(1)?;
    let fit = districts.sampler().seed(1).run()?;
    println!("Simulated with sds {:.2} (spatial) and {:.2} (local).", truth.spatial_sd, truth.local_sd);
    println!("\n{}\n\n{fit}", fit.plan());
    Ok(())
}
