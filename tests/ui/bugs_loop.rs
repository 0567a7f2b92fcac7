mcmc_model::model! {
    pub struct Mistake { n: usize }
    for (i in 1:n) { x[i] ~ Normal(0, 1); }
    y ~ Normal(x[0], 1);
}

fn main() {}
