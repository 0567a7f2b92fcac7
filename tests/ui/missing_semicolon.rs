mcmc_model::model! {
    pub struct Mistake {}
    a ~ Normal(0, 1)
    b ~ Normal(a, 1);
    c ~ Normal(b, 1);
}

fn main() {}
