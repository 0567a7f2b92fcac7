//! Gamma(2, 1) by four classic methods, and a geometric by inversion.

use mcmc_model::variates::{
    AcceptReject, DiscreteInverseCdf, InverseCdf, NumericalInverseCdf, RatioOfUniforms, Transformation,
};
use mcmc_model::{Draws, Generator};
use rand::distr::{Distribution, Open01};
use rand::{RngExt, SeedableRng};
use std::error::Error;

fn draws<T>(of: impl Distribution<T>) -> impl Iterator<Item = T> {
    Generator::seed_from_u64(1).sample_iter(of).take(100_000)
}

fn show(method: &str, values: Vec<f64>, exact: f64, acceptance: f64) {
    println!(
        "{method:20} mean {}, exactly {exact}; accepting {acceptance:.3}",
        Draws::from_chains(values, 1).estimate()
    );
}

fn main() -> Result<(), Box<dyn Error>> {
    let ln_density = |x: f64| if x > 0.0 { x.ln() - x } else { f64::NEG_INFINITY };

    let sum = Transformation::new(Open01, |[u, v]: [f64; 2]| -(u * v).ln());
    show("transformation", draws(&sum).collect(), 2.0, sum.acceptance_rate());

    let inverse = NumericalInverseCdf::new(|x| 1.0 - (1.0 + x) * (-x).exp(), 0.0..)?;
    show("numerical inversion", draws(&inverse).collect(), 2.0, inverse.acceptance_rate());

    // x exp(−x) is at most (2/e) exp(−x/2).
    let exponential = InverseCdf::new(|u| -2.0 * u.ln());
    let rejection = AcceptReject::new(|&x| ln_density(x), exponential, |x| 2f64.ln() - 1.0 - 0.5 * x);
    show("accept-reject", draws(&rejection).collect::<Result<_, _>>()?, 2.0, rejection.acceptance_rate());

    let ratio = RatioOfUniforms::new(ln_density, 1.0)?;
    show("ratio of uniforms", draws(&ratio).collect::<Result<_, _>>()?, 2.0, ratio.acceptance_rate());

    let geometric = DiscreteInverseCdf::new(|k| 1.0 - 0.75f64.powf(k as f64 + 1.0), 0)?;
    show(
        "discrete inversion",
        draws(&geometric).map(|k| k as f64).collect(),
        3.0,
        geometric.acceptance_rate(),
    );

    let too_low = AcceptReject::new(|&x| ln_density(x), exponential, |x| -0.5 - 0.5 * x);
    println!("\n{}", draws(&too_low).find_map(Result::err).ok_or("the envelope should have failed")?);
    Ok(())
}
