mcmc_model::model! {
    pub struct Mistake {}
    a ~ Normal(0, 1);
    b ~ Normal(if a > 0 { 1 }, 1);
}

fn main() {}
