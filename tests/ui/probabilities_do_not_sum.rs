mcmc_model::model! {
    pub struct Mistake {}
    z ~ Categorical([0.5, 0.6]);
}

fn main() {}
