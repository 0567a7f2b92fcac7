use mcmc_model::prelude::*;

model! {
    pub struct Mistake { y: f64, unused: f64 }
    mu ~ Normal(0, 1);
    sigma ~ HalfNormol(1);
    observe y ~ Normal(mu, sigma);
}

fn main() -> Result<(), mcmc_model::Error> {
    let data = Mistake { y: 1.0, unused: 2.0 };
    let fit = data.sampler().init(Mistake::sigma, 1.0).update(Mistake::mu, Gibbs).run()?;
    println!("{fit} {} {}", fit.sigma.mean(), data.log_density(&MistakePoint { mu: 0.0, sigma: 1.0 }));
    Ok(())
}
