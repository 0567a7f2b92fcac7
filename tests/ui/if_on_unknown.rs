mcmc_model::model! {
    pub struct Mistake { y: f64 }
    z ~ Bernoulli(0.5);
    if z {
        observe y ~ Normal(0, 1);
    }
}

fn main() {}
