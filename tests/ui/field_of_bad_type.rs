mcmc_model::model! {
    pub struct Mistake { name: String, y: f64 }
    observe y ~ Normal(name, 1);
}

fn main() {}
