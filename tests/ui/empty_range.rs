mcmc_model::model! {
    pub struct Mistake {}
    k ~ DiscreteUniform(3..3);
}

fn main() {}
