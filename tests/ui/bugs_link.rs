mcmc_model::model! {
    pub struct Mistake {}
    a ~ Normal(0, 1);
    logit(p) <- a;
    z ~ Bernoulli(p);
}

fn main() {}
