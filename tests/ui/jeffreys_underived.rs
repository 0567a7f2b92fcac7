mcmc_model::model! {
    pub struct Mistake { x: Vec<f64>, y: Vec<u64>, z: Vec<f64>, u: f64, w: f64 }
    a ~ Normal(0, 1);
    b ~ Jeffreys;
    end ~ Jeffreys;
    centre ~ Jeffreys;
    rho ~ Jeffreys;
    effect ~ Normal(centre, 1);
    observe w ~ Normal(effect, 1);
    observe u ~ Uniform(0, end);
    for i in 0..y.len() {
        observe y[i] ~ Binomial(9, logit = a + b * x[i]);
    }
    for t in 1..z.len() {
        observe z[t] ~ Normal(rho * z[t - 1], 1);
    }
}

fn main() {}
