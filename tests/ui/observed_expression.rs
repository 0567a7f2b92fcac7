mcmc_model::model! {
    pub struct Mistake { y: f64 }
    observe y.ln() ~ Normal(0, 1);
}

fn main() {}
