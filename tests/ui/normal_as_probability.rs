mcmc_model::model! {
    pub struct Mistake { y: bool }
    p ~ Normal(0.5, 1);
    observe y ~ Bernoulli(p);
}

fn main() {}
