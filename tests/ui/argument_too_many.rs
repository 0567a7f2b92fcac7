mcmc_model::model! {
    pub struct Mistake {}
    x ~ Exponential(1, 2);
}

fn main() {}
