mcmc_model::model! {
    pub struct Mistake { y: f64, spare: f64 }
    observe y ~ Normal(0, 1);
}

fn main() {}
