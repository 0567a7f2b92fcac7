mcmc_model::model! {
    pub struct Mistake { y: Vec<f64> }
    a ~ Normal(0);
    b ~ Normal(a, 1);
    c ~ Normal(2 ^ 3, 1);
    observe y ~ Normal(0, 1);
}

fn main() {}
