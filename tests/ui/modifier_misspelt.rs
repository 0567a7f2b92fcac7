mcmc_model::model! {
    pub struct Mistake {}
    x ~ Normal(0, 1).truncate(0.0..);
}

fn main() {}
