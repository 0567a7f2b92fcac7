mcmc_model::model! {
    pub struct Mistake {}
    m ~ Normal(interpolate(1), 1);
}

fn main() {}
