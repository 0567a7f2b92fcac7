//! Integrals by plain Monte Carlo, by importance sampling, and by a chain that runs until it is precise.

use mcmc_model::integration::{Estimate, importance, monte_carlo, self_normalised};
use mcmc_model::prelude::*;
use rand::distr::Open01;
use rand_distr::{Cauchy, Exp1};
use std::error::Error;
use std::f64::consts::{PI, TAU};

fn show(what: &str, estimate: Estimate, exact: f64) {
    let (low, high) = estimate.interval(0.95);
    println!("{what}\n    {estimate}, exactly {exact:.5e}");
    println!("    95% interval {low:.4e} to {high:.4e}, from {:.0} effective draws", estimate.effective_size);
}

fn main() -> Result<(), Box<dyn Error>> {
    show(
        "The area of a unit circle",
        monte_carlo(Open01, |x: f64| 4.0 * (1.0 - x * x).sqrt(), 100_000, 1)?,
        PI,
    );

    // The proposal is 5 plus an exponential, so that every draw is in the tail.
    let ln_weight = |e: &f64| -0.5 * (5.0 + e).powi(2) - 0.5 * TAU.ln() + e;
    show("A normal's tail past 5", importance(Exp1, ln_weight, |_| 1.0, 100_000, 1)?, 2.866_515_718_8e-7);

    // Under exp(−x⁴), whose constant is not needed, E[x⁴] is ¼.
    let ln_weight = |x: &f64| (x * x).ln_1p() - x.powi(4);
    show(
        "A moment, by weights",
        self_normalised(Cauchy::new(0.0, 1.0)?, ln_weight, |x| x.powi(4), 100_000, 1)?,
        0.25,
    );

    let target = LogDensity::new(1, |x| -x[0].powi(4));
    let fit = target.sampler().seed(1).run_until(0.001, |fit| fit[0].map(|x| x.powi(4)))?;
    show("The same, by a chain", fit[0].map(|x| x.powi(4)).estimate(), 0.25);
    Ok(())
}
