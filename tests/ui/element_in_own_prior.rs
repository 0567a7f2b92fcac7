mcmc_model::model! {
    pub struct Mistake { n: usize }
    for t in 0..n { x[t] ~ Normal(x[t], 1); }
}

fn main() {}
