mcmc_model::model! {
    x ~ Normal(0, 1);
}

fn main() {}
