mcmc_model::model! {
    pub struct Mistake {}
    a ~ Normal(0, 1);
    target += -a * a;
}

fn main() {}
