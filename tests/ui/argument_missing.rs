mcmc_model::model! {
    pub struct Mistake {}
    x ~ StudentT(3, 0);
}

fn main() {}
