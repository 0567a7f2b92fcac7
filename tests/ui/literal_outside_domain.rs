mcmc_model::model! {
    pub struct Mistake { y: bool }
    observe y ~ Bernoulli(1.5);
}

fn main() {}
