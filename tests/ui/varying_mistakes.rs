use mcmc_model::prelude::*;
model! {
    struct M { y: Vec<f64>, spins: Vec<bool> }
    k ~ Poisson(2);
    for j in 0..k {
        a[j] ~ Flat;
        b[2 * j] ~ Normal(0, 1);
        observe y[j] ~ Normal(0, 1);
    }
    for j in k..3 {
        c[j] ~ Normal(0, 1);
    }
    d ~ MultivariateNormal([0; k], covariance = [[1; k]; k]);
    e ~ Ising(0.5);
    observe spins ~ Ising(0.5);
}
fn main() {}
