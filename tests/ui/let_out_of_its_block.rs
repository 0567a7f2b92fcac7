mcmc_model::model! {
    pub struct Mistake { n: usize }
    for i in 0..n { let m = i; }
    x ~ Normal(m, 1);
}

fn main() {}
