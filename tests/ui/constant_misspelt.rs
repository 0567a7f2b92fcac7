const LIMIT: f64 = 1.0;

mcmc_model::model! {
    pub struct Mistake {}
    m ~ Normal(LIMT, 1);
}

fn main() {}
