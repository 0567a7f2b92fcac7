mcmc_model::model! {
    pub struct Mistake {}
    a ~ Normal(0, 1);
    z ~ Bernoulli(logistc(a));
}

fn main() {}
