mcmc_model::model! {
    pub struct Mistake {}
    x ~ Kumaraswamy(1, 2);
}

fn main() {}
