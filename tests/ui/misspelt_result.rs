use mcmc_model::prelude::*;

model! {
    pub struct Scale {}
    sigma ~ HalfNormal(1);
}

fn main() {
    let fit = Scale {}.sampler().run().unwrap();
    fit.sigam.mean();
}
