mcmc_model::model! {
    pub struct Mistake { n: f64 }
    k ~ Binomial(n, 0.5);
}

fn main() {}
