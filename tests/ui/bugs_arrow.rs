mcmc_model::model! {
    pub struct Mistake {}
    tau ~ Gamma(1, rate = 1);
    sigma <- 1 / tau.sqrt();
    x ~ Normal(0, sigma);
}

fn main() {}
