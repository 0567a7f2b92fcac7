//! A probit regression on simulated data, by data augmentation and by plain Metropolis-Hastings.

use mcmc_model::prelude::*;
use std::time::Instant;

model! {
    /// A yes or a no for each row of predictors.
    pub struct Probit {
        x: Vec<[f64; 3]>,
        y: Vec<bool>,
    }

    for k in 0..3 {
        b[k] ~ Normal(0, 5);
    }
    for i in 0..y.len() {
        observe y[i] ~ Bernoulli(probit = dot(x[i], b));
    }
}

fn main() -> Result<(), mcmc_model::Error> {
    let x = (0..200).map(f64::from).map(|i| [1.0, i.sin(), i / 100.0]).collect();
    let truth = ProbitPoint { b: vec![-0.5, 1.0, 0.6] };
    let probit = Probit { x, y: vec![false; 200] }.simulate_data(&truth, 1)?;
    println!("Simulated with b = {:?}.", truth.b);

    let samplers = [
        probit.sampler().update(Probit::b, Rule::Augment),
        probit.sampler().update(Probit::b, RandomWalk::joint()),
        probit.sampler(),
    ];
    for sampler in samplers {
        let start = Instant::now();
        let fit = sampler.seed(1).quiet().run()?;
        let seconds = start.elapsed().as_secs_f64();
        let effective = fit.b.iter().filter_map(|b| b.statistics().ess_bulk).fold(f64::INFINITY, f64::min);
        println!("\n{}\n\n{fit}\n\n{:.0} effective draws a second", fit.plan(), effective / seconds);
    }
    Ok(())
}
