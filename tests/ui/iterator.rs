mcmc_model::model! {
    pub struct Mistake { x: Vec<f64> }
    m ~ Normal(x.iter().sum(), 1);
}

fn main() {}
