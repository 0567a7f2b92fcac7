//! Two modes, twenty standard deviations apart, with weights 0.3 and 0.7.

use mcmc_model::prelude::*;

fn main() -> Result<(), mcmc_model::Error> {
    let bump = |x: &[f64], centre: f64| -0.5 * x.iter().map(|x| (x - centre).powi(2)).sum::<f64>();
    let target = LogDensity::new(4, |x| {
        let (a, b) = (0.3f64.ln() + bump(x, -5.0), 0.7f64.ln() + bump(x, 5.0));
        a.max(b) + (-(a - b).abs()).exp().ln_1p()
    });
    let sampler = target.sampler().seed(1).quiet();
    println!("Without tempering: {}", sampler.clone().chains(8).run()?.warnings()[0]);

    for sampler in [sampler.clone().parallel_tempering(), sampler.simulated_tempering()] {
        let fit = sampler.run()?;
        println!("\n{}", fit.plan());
        println!("the upper mode's weight: {}, exactly 0.7", fit[0].map(|x| f64::from(x > 0.0)).estimate());
        println!(
            "the log of the integral: {}, exactly {:.3}",
            fit.ln_marginal_likelihood()?,
            2.0 * std::f64::consts::TAU.ln()
        );
    }
    Ok(())
}
