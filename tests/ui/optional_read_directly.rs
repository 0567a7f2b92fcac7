mcmc_model::model! {
    pub struct Mistake { x: Vec<Option<f64>> }
    m ~ Normal(x[0], 1);
}

fn main() {}
