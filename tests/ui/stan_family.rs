mcmc_model::model! {
    pub struct Mistake {}
    mu ~ normal(0, 1);
}

fn main() {}
