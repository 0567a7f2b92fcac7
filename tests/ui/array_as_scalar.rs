mcmc_model::model! {
    pub struct Mistake { x: Vec<f64> }
    m ~ Normal(x, 1);
}

fn main() {}
