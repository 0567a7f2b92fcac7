mcmc_model::model! {
    pub struct Mistake {}
    fn f(x: f64) -> f64 { x }
    m ~ Normal(f(1, 2), 1);
}

fn main() {}
