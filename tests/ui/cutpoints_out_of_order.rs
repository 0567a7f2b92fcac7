mcmc_model::model! {
    pub struct Mistake {}
    z ~ OrderedLogistic(0, [1, 0.5]);
}

fn main() {}
