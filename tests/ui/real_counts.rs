mcmc_model::model! {
    pub struct Mistake { y: f64 }
    observe y ~ Poisson(3);
}

fn main() {}
