mcmc_model::model! {
    pub struct Mistake { n: usize }
    for i in 0..n { x[i] ~ Normal(0, 1); }
    for j in 0..n { x[j] ~ Normal(1, 1); }
}

fn main() {}
