mcmc_model::model! {
    pub struct Mistake {}
    mu ~ Flat;
    x ~ Normal(mu, 1);
}

fn main() {}
