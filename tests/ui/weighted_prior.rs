mcmc_model::model! {
    pub struct Mistake {}
    x ~ Normal(0, 1).weighted(2);
}

fn main() {}
