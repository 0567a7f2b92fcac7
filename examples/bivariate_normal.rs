//! A normal pair of correlation 0.8, with no model: by Gibbs sampling, and by Metropolis-Hastings
//! block-wise and component-wise.

use mcmc_model::prelude::*;
use rand::RngExt;
use rand_distr::StandardNormal;

const RHO: f64 = 0.8;

fn main() -> Result<(), mcmc_model::Error> {
    let target = LogDensity::new(2, |x| {
        -(x[0] * x[0] - 2.0 * RHO * x[0] * x[1] + x[1] * x[1]) / (2.0 * (1.0 - RHO * RHO))
    });
    let sampler = target.sampler().seed(1).draws(10_000).every_sweep();
    let gibbs = (0..2).fold(sampler.clone(), |sampler, k| {
        sampler.gibbs(k, move |x, rng| {
            x[k] = RHO * x[1 - k] + (1.0 - RHO * RHO).sqrt() * rng.sample::<f64, _>(StandardNormal)
        })
    });
    for (name, sampler) in [
        ("Gibbs", gibbs),
        ("block-wise", sampler.clone().update(.., RandomWalk::joint())),
        ("component-wise", sampler.update(.., RandomWalk::default())),
    ] {
        let fit = sampler.run()?;
        let (product, acceptance) =
            (Draws::combine([&fit[0], &fit[1]], |[x, y]| x * y).estimate(), fit.acceptance().mean());
        println!("{name:15} E[xy] = {product}, exactly {RHO}; accepting {acceptance:.2}");
    }
    Ok(())
}
