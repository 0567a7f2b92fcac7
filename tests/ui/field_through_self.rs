mcmc_model::model! {
    pub struct Mistake { y: f64 }
    m ~ Normal(self.y, 1);
}

fn main() {}
