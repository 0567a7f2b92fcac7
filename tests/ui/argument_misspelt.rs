mcmc_model::model! {
    pub struct Mistake {}
    x ~ Normal(0, precison = 1);
}

fn main() {}
