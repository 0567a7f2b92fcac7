//! The chance of heads after 7 in 10 tosses, under a uniform prior and under Jeffreys'.

use mcmc_model::prelude::*;

model! {
    pub struct Coin { tosses: u64, heads: u64 }

    p ~ Uniform(0, 1);
    observe heads ~ Binomial(tosses, p);
}

model! {
    pub struct JeffreysCoin { tosses: u64, heads: u64 }

    p ~ Jeffreys;
    observe heads ~ Binomial(tosses, p);
}

fn main() -> Result<(), mcmc_model::Error> {
    let uniform = Coin { tosses: 10, heads: 7 }.sampler().seed(1).run()?;
    println!("uniform:  {}, exactly {:.4}", uniform.p.estimate(), 8.0 / 12.0);
    let jeffreys = JeffreysCoin { tosses: 10, heads: 7 }.sampler().seed(1).run()?;
    println!("Jeffreys: {}, exactly {:.4}\n\n{}", jeffreys.p.estimate(), 7.5 / 11.0, jeffreys.plan());
    Ok(())
}
