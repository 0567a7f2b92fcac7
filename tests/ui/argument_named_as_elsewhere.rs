mcmc_model::model! {
    pub struct Mistake {}
    x ~ Normal(mu = 0, sd = 1);
}

fn main() {}
