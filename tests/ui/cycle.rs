mcmc_model::model! {
    pub struct Mistake {}
    a ~ Normal(b, 1);
    let b = 2 * a;
}

fn main() {}
