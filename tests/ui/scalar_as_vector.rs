mcmc_model::model! {
    pub struct Mistake {}
    p ~ Dirichlet(1);
}

fn main() {}
