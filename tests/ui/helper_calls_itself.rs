mcmc_model::model! {
    pub struct Mistake {}
    fn f(x: f64) -> f64 { f(x) }
    m ~ Normal(f(1), 1);
}

fn main() {}
