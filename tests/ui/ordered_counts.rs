mcmc_model::model! {
    pub struct Mistake {}
    k ~ Poisson(3).ordered(2);
}

fn main() {}
