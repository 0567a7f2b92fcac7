mcmc_model::model! {
    pub struct Mistake { y: u64 }
    observe y ~ Multinomial(3, [0.5, 0.5]);
}

fn main() {}
