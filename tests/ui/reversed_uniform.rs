mcmc_model::model! {
    pub struct Mistake {}
    x ~ Uniform(1, 0);
}

fn main() {}
