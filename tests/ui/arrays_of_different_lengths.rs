mcmc_model::model! {
    pub struct Mistake {}
    m ~ MultivariateNormal([0, 0, 0], covariance = [[1, 0], [0, 1]]);
}

fn main() {}
