mcmc_model::model! {
    pub struct Mistake { z: u64 }
    m ~ Normal(if z { 1 } else { 0 }, 1);
}

fn main() {}
