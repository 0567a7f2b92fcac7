mcmc_model::model! {
    pub struct Mistake {}
    x ~ Normal(0, 1);
    x ~ Normal(1, 1);
}

fn main() {}
