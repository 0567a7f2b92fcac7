mcmc_model::model! {
    pub struct Mistake {}
    x ~ Beta(1, a = 2);
}

fn main() {}
