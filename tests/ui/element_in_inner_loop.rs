mcmc_model::model! {
    pub struct Mistake { n: usize }
    for i in 0..n { for j in 0..n { x[i] ~ Normal(j, 1); } }
}

fn main() {}
