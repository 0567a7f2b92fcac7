mcmc_model::model! {
    pub struct Mistake {}
    a ~ Normal(0, 1);
    b ~ 2 * a;
}

fn main() {}
