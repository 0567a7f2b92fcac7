mcmc_model::model! {
    pub struct Mistake {}
    a ~ HalfNormal(1);
    x ~ Normal(a.sqr(), 1);
}

fn main() {}
