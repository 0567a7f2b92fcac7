mcmc_model::model! {
    pub struct Mistake { y: Vec<f64> }
    observe y[1 / 2] ~ Normal(0, 1);
}

fn main() {}
