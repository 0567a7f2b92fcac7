mcmc_model::model! {
    pub struct Mistake {}
    let mut total = 0;
}

fn main() {}
