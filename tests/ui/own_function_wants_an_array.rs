fn first(x: &[f64]) -> f64 {
    x[0]
}

mcmc_model::model! {
    pub struct Mistake {}
    m ~ Normal(self::first(1), 1);
}

fn main() {}
