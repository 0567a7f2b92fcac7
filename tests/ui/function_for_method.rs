mcmc_model::model! {
    pub struct Mistake {}
    a ~ Normal(0, 1);
    x ~ Exponential(exp(a));
}

fn main() {}
