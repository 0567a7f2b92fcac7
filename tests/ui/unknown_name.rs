mcmc_model::model! {
    pub struct Mistake { y: f64 }
    sigma ~ HalfNormal(1);
    observe y ~ Normal(0, sigam);
}

fn main() {}
