mcmc_model::model! {
    pub struct Mistake {}
    a ~ Normal(0, 1);
    observe a.. ~ Normal(0, 1);
}

fn main() {}
