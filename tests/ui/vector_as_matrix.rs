mcmc_model::model! {
    pub struct Mistake {}
    m ~ MultivariateNormal([0, 0], covariance = [1, 1]);
}

fn main() {}
