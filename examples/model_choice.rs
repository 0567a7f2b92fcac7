//! Do two groups share one rate? Three ways to the same answer: a size that is unknown, a jump of
//! your own between two closures, and a Bayes factor. Each rate has an Exponential(1) prior.

use mcmc_model::prelude::*;
use mcmc_model::rand::RngExt;
use mcmc_model::{Jump, Models};

model! {
    struct Rates {
        counts: [u64; 2],
        sizes: [usize; 2],
    }

    k ~ DiscreteUniform(sizes[0]..=sizes[1]);
    for j in 0..k {
        rate[j] ~ Exponential(1);
    }
    for i in 0..2 {
        observe counts[i] ~ Poisson(rate[i.min(k - 1)]);
    }
}

fn main() -> Result<(), mcmc_model::Error> {
    let model = |sizes| Rates { counts: [1, 6], sizes };
    // Each marginal likelihood is a gamma integral.
    let (shared, separate) = (7.0 / 3f64.powi(8), 0.5f64.powi(9));
    println!("P(two rates) is exactly {:.3}", separate / (shared + separate));

    let fit = model([1, 2]).sampler().seed(1).draws(5000).run()?;
    println!("by an unknown size:     {}", fit.k.map(|k| k - 1.0).estimate());

    let ln_likelihood = |a: f64, b: f64| a.ln() - a + 6.0 * b.ln() - b;
    let one = LogDensity::new(1, |x| ln_likelihood(x[0], x[0]) - x[0]).bound(.., 0.0..);
    let two = LogDensity::new(2, |x| ln_likelihood(x[0], x[1]) - x[0] - x[1]).bound(.., 0.0..);
    let split = Jump::new(
        (0, 1),
        |x| vec![2.0 * x[0] * x[1], 2.0 * x[0] * (1.0 - x[1])],
        |x| vec![(x[0] + x[1]) / 2.0, x[0] / (x[0] + x[1])],
        |x| (4.0 * x[0]).ln(),
    );
    let models = Models::new([one, two]).jump(split.auxiliary(|_, rng| vec![rng.random()], |_, _| 0.0));
    println!("by a jump of your own:  {}", models.sampler().seed(1).draws(5000).run()?.model.estimate());

    let tempered = |k| model([k, k]).sampler().seed(k as u64).parallel_tempering().run();
    let ln_odds = tempered(2)?.ln_bayes_factor(&tempered(1)?)?;
    println!(
        "by a Bayes factor:      {:.3}, from log odds of {ln_odds}",
        1.0 / (1.0 + (-ln_odds.value).exp())
    );
    Ok(())
}
