mcmc_model::model! {
    pub struct Mistake {}
    let path = self::solve(1);
    m ~ Normal(path[0], 1);
}

fn main() {}
