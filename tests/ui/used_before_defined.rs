mcmc_model::model! {
    pub struct Mistake {}
    a ~ Normal(a, 1);
}

fn main() {}
