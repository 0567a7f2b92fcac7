mcmc_model::model! {
    pub struct Mistake { y: f64 }
    y ~ Normal(0, 1);
}

fn main() {}
