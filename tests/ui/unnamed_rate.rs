mcmc_model::model! {
    pub struct Mistake { y: f64 }
    observe y ~ Gamma(2, 1);
}

fn main() {}
