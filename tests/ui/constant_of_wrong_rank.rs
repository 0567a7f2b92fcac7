const TABLE: [f64; 2] = [1.0, 2.0];

mcmc_model::model! {
    pub struct Mistake {}
    m ~ Normal(TABLE, 1);
}

fn main() {}
