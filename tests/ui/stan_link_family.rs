mcmc_model::model! {
    pub struct Mistake { y: bool }
    a ~ Normal(0, 1);
    observe y ~ bernoulli_logit(a);
}

fn main() {}
