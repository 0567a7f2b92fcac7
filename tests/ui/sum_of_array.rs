mcmc_model::model! {
    pub struct Mistake { x: Vec<f64> }
    m ~ Normal(sum(x), 1);
}

fn main() {}
