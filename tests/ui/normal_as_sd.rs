mcmc_model::model! {
    pub struct Mistake { y: f64 }
    sigma ~ Normal(0, 1);
    observe y ~ Normal(0, sigma);
}

fn main() {}
