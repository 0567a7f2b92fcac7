//! Gaussian process regression on simulated data.
//!
//! The curve is written as an unknown. The planner integrates it out, and draws it back.

use mcmc_model::prelude::*;

model! {
    /// A smooth curve seen through noise.
    pub struct Curve {
        x: Vec<f64>,
        y: Vec<f64>,
    }

    height ~ LogNormal(0, 0.5);
    range ~ LogNormal(0, 0.5);
    noise ~ LogNormal(-1.5, 0.5);
    let n = x.len();
    // The small term on the diagonal keeps the matrix positive definite in floating point.
    let kernel = array(0..n, |i| array(0..n, |j| {
        (-0.5 * ((x[i] - x[j]) / range).powi(2)).exp() + if i == j { 1e-6 } else { 0 }
    }));
    latent f ~ MultivariateNormal([0; n], covariance = height.powi(2) * kernel);
    for i in 0..n {
        observe y[i] ~ Normal(f[i], noise);
    }
    pub let middle = f[n.div_euclid(2)];
}

fn main() -> Result<(), mcmc_model::Error> {
    let (truth, curve) =
        Curve { x: (0..50).map(|i| f64::from(i) / 5.0).collect(), y: vec![0.0; 50] }.simulate(1)?;
    let fit = curve.sampler().seed(1).run()?;
    let CurvePoint { height, range, noise, f } = truth;
    println!(
        "Simulated with height {height:.2}, range {range:.2}, noise {noise:.2} and middle {:.2}.",
        f[25]
    );
    println!("\n{}\n\n{fit}", fit.plan());
    Ok(())
}
