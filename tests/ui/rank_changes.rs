mcmc_model::model! {
    pub struct Mistake {}
    x[0] ~ Normal(0, 1);
    x[1][0] ~ Normal(0, 1);
}

fn main() {}
