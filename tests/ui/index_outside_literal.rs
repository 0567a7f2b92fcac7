mcmc_model::model! {
    pub struct Mistake {}
    m ~ Normal([1, 2][2], 1);
}

fn main() {}
