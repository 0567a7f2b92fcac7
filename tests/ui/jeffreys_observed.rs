mcmc_model::model! {
    pub struct Mistake { y: f64 }
    observe y ~ Jeffreys;
}

fn main() {}
