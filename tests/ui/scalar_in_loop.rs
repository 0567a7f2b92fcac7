mcmc_model::model! {
    pub struct Mistake { n: usize }
    for i in 0..n {
        x ~ Normal(0, 1);
    }
}

fn main() {}
