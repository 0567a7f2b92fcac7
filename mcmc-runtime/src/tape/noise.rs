//! The variates that draws are built from. An invalid parameter gives NaN.

use super::Rng;
use mcmc_core::expr::Noise;
use rand::RngExt;
use rand::distr::Open01;
use rand_distr::{Binomial, Exp1, Gamma, Poisson, StandardNormal};

/// Fills `out` with one kind of variate, whose parameters in each lane are `a` and `b`.
#[inline(never)]
pub fn fill(noise: Noise, out: &mut [f64], [a, b]: [&[f64]; 2], rng: &mut Rng) {
    match noise {
        Noise::Uniform => out.fill_with(|| rng.sample(Open01)),
        Noise::Normal => out.fill_with(|| rng.sample(StandardNormal)),
        _ => {
            for ((out, &a), &b) in out.iter_mut().zip(a).zip(b) {
                *out = one(noise, a, b, rng).unwrap_or(f64::NAN);
            }
        }
    }
}

#[inline]
fn one(noise: Noise, a: f64, b: f64, rng: &mut Rng) -> Option<f64> {
    if !a.is_finite() || a < 0.0 {
        return None;
    }
    Some(match noise {
        Noise::Gamma => rng.sample(Gamma::new(a, 1.0).ok()?).max(f64::MIN_POSITIVE),
        // G(a) = G(a + 1) U^(1/a), whose log cannot underflow.
        Noise::LnGamma if a < 1.0 => {
            (rng.sample(Gamma::new(a + 1.0, 1.0).ok()?).ln() - rng.sample::<f64, _>(Exp1) / a).max(f64::MIN)
        }
        Noise::LnGamma => rng.sample(Gamma::new(a, 1.0).ok()?).ln(),
        Noise::Poisson if a == 0.0 => 0.0,
        // Past this the spread is below the spacing of the numbers.
        Noise::Poisson if a > Poisson::<f64>::MAX_LAMBDA => a,
        Noise::Poisson => rng.sample(Poisson::new(a).ok()?),
        _ => rng.sample(Binomial::new(a as u64, b).ok()?) as f64,
    })
}
