mcmc_model::model! {
    pub struct Mistake { n: f64 }
    for i in 0..n { x[i] ~ Normal(0, 0); }
}

fn main() {}
