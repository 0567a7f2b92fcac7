//! Assertions and independent answers.

use mcmc_model::prelude::*;
use mcmc_model::{Method, Sampler};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// Estimates may be this many Monte Carlo standard errors out.
const ERRORS: f64 = 4.0;

pub fn sampler<M: Model>(model: &M) -> Sampler<'_, M> {
    model.sampler().seed(1).draws(4000).quiet()
}

/// A fit under the automatic plan, after the fast code has been checked against the generated joint.
#[track_caller]
pub fn checked_fit<M: Model>(model: &M) -> Fit<M> {
    model.sampler().check().unwrap();
    sampler(model).run().unwrap()
}

#[track_caller]
pub fn assert_close(got: f64, wanted: f64) {
    assert!(got == wanted || (got - wanted).abs() <= 1e-10 * wanted.abs(), "{got} is not {wanted}");
}

#[track_caller]
pub fn assert_mean(draws: &Draws, wanted: f64) {
    let found = draws.statistics();
    assert!(found.ess_bulk.unwrap() > 400.0 && found.r_hat.unwrap() < 1.01, "not converged: {found:?}");
    assert!(
        (found.mean - wanted).abs() < ERRORS * found.mcse.unwrap(),
        "the mean is not {wanted}: {found:?}"
    );
}

#[track_caller]
pub fn assert_moments(draws: &Draws, (mean, sd): (f64, f64)) {
    assert_mean(draws, mean);
    assert_mean(&draws.map(|x| (x - mean).powi(2)), sd * sd);
}

#[track_caller]
pub fn assert_method<M: Model>(fit: &Fit<M>, name: &str, method: Method) {
    assert_eq!(fit.plan().step_for(name).map(|step| step.method), Some(method), "{}", fit.plan());
}

/// That something fails, with a message that has each of these parts.
#[track_caller]
pub fn assert_refused<T>(outcome: Result<T, mcmc_model::Error>, parts: &[&str]) {
    let message = outcome.err().expect("it should have failed").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks some of {parts:?}");
}

#[track_caller]
pub fn assert_same_draws<M: mcmc_model::Fitted>(a: &Fit<M>, b: &Fit<M>) {
    let bits = |fit: &Fit<M>| {
        let columns = fit.columns().into_iter().chain([("acceptance".into(), fit.acceptance())]);
        columns
            .map(|(name, draws)| (name, draws.as_slice().iter().map(|x| x.to_bits()).collect()))
            .collect::<Vec<(_, Vec<_>)>>()
    };
    assert!(bits(a) == bits(b), "the draws differ, under\n{}", a.plan());
    assert_eq!(a.plan(), b.plan());
}

/// The mean and the sd of values with these log weights.
pub fn moments(weighted: impl IntoIterator<Item = (f64, f64)>) -> (f64, f64) {
    let weighted: Vec<(f64, f64)> = weighted.into_iter().collect();
    let top = weighted.iter().map(|&(_, ln_weight)| ln_weight).fold(f64::MIN, f64::max);
    let total = |of: &dyn Fn(f64) -> f64| {
        weighted.iter().map(|&(x, ln_weight)| of(x) * (ln_weight - top).exp()).sum::<f64>()
    };
    let mean = total(&|x| x) / total(&|_| 1.0);
    (mean, (total(&|x| (x - mean).powi(2)) / total(&|_| 1.0)).sqrt())
}

/// The log of the sum of the exponentials.
pub fn ln_sum(logs: impl IntoIterator<Item = f64>) -> f64 {
    let logs: Vec<f64> = logs.into_iter().collect();
    let top = logs.iter().copied().fold(f64::MIN, f64::max);
    top + logs.iter().map(|log| (log - top).exp()).sum::<f64>().ln()
}

/// ln Γ(x), by the recurrence and Stirling's series.
pub fn ln_gamma(x: f64) -> f64 {
    if x < 20.0 {
        return ln_gamma(x + 1.0) - x.ln();
    }
    (x - 0.5) * x.ln() - x + 0.5 * std::f64::consts::TAU.ln() + 1.0 / (12.0 * x) - 1.0 / (360.0 * x.powi(3))
        + 1.0 / (1260.0 * x.powi(5))
}

/// The log marginal likelihood of normal values, whose variance v is InverseGamma(2, 1) and whose mean is Normal(centre, 100 v).
pub fn ln_normal_evidence(y: &[f64], centre: f64) -> f64 {
    let (n, mean) = (y.len() as f64, y.iter().sum::<f64>() / y.len() as f64);
    let spread =
        y.iter().map(|y| (y - mean).powi(2)).sum::<f64>() + n * (mean - centre).powi(2) / (1.0 + 100.0 * n);
    ln_gamma(2.0 + n / 2.0)
        - (2.0 + n / 2.0) * (1.0 + spread / 2.0).ln()
        - 0.5 * (1.0 + 100.0 * n).ln()
        - n / 2.0 * std::f64::consts::TAU.ln()
}

/// The midpoints of equal steps.
pub fn grid(low: f64, high: f64, steps: u32) -> impl Iterator<Item = f64> + Clone {
    (0..steps).map(move |k| low + (high - low) * (f64::from(k) + 0.5) / f64::from(steps))
}

/// The mean and the sd of a density, by the midpoint rule.
pub fn quadrature(low: f64, high: f64, ln_density: impl Fn(f64) -> f64) -> (f64, f64) {
    moments(grid(low, high, 20_000).map(|x| (x, ln_density(x))))
}

/// The same for each coordinate of a density on a rectangle.
pub fn quadrature_2d(
    xs: (f64, f64),
    ys: (f64, f64),
    ln_density: impl Fn(f64, f64) -> f64,
) -> [(f64, f64); 2] {
    let points = grid(xs.0, xs.1, 300).flat_map(|x| grid(ys.0, ys.1, 300).map(move |y| [x, y]));
    let weighted: Vec<_> = points.map(|point| (point, ln_density(point[0], point[1]))).collect();
    [0, 1].map(|k| moments(weighted.iter().map(|&(point, ln_weight)| (point[k], ln_weight))))
}

/// The log density of a normal, less its constant.
pub fn ln_normal(x: f64, mean: f64, sd: f64) -> f64 {
    -0.5 * ((x - mean) / sd).powi(2) - sd.ln()
}

/// Seeded standard normal values.
pub fn noise(count: usize, seed: u64) -> Vec<f64> {
    Xoshiro256PlusPlus::seed_from_u64(seed).sample_iter(rand_distr::StandardNormal).take(count).collect()
}
