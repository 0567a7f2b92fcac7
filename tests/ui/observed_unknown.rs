mcmc_model::model! {
    pub struct Mistake {}
    x ~ Normal(0, 1);
    observe x ~ Normal(0, 1);
}

fn main() {}
