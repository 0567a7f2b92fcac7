mcmc_model::model! {
    pub struct Mistake {}
    mu ~ dnorm(0, 0.001);
}

fn main() {}
