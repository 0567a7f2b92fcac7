struct Mine(f64);

mcmc_model::model! {
    pub struct Mistake {}
    m ~ self::Mine(1);
}

fn main() {}
