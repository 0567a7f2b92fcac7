mcmc_model::model! {
    pub struct Mistake { x: Vec<f64> }
    m ~ Normal(x[0][1], 1);
}

fn main() {}
