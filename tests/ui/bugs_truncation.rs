mcmc_model::model! {
    pub struct Mistake {}
    sigma ~ Normal(0, 1) T(0, );
}

fn main() {}
