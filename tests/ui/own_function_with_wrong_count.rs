fn twice(x: f64) -> f64 {
    2.0 * x
}

mcmc_model::model! {
    pub struct Mistake {}
    m ~ Normal(self::twice(1, 2), 1);
}

fn main() {}
