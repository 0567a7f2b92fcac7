mcmc_model::model! {
    pub struct Mistake { n: usize }
    for i in 0..n { i[0] ~ Normal(0, 1); }
}

fn main() {}
