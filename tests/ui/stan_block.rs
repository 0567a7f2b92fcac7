mcmc_model::model! {
    pub struct Mistake {}
    parameters { real mu; }
    x ~ Normal(mu, 1);
}

fn main() {}
