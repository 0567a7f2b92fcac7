mcmc_model::model! {
    pub struct Mistake {}
    x ~ Normal(0, sd = 1, variance = 1);
}

fn main() {}
