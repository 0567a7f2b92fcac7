mcmc_model::model! {
    pub struct Mistake {}
    x ~ Normal(0, 1).truncated(2.0..1.0);
}

fn main() {}
