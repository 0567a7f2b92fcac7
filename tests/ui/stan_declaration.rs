mcmc_model::model! {
    pub struct Mistake {}
    real<lower=0> sigma;
    x ~ Normal(0, sigma);
}

fn main() {}
