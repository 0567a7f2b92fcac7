//! The variates that draws are built from. An invalid parameter gives NaN.

mod between;
mod normal;
mod polya_gamma;

pub use normal::fill_normal;

use super::Rng;
use mcmc_core::expr::Noise;
use rand::RngExt;
use rand::distr::Open01;
use rand_distr::{Binomial, Exp1, Gamma, Poisson, StandardNormal};
use std::f64::consts::PI;

/// A binomial of a lesser chance is within that chance of a Poisson, in total variation.
const RARE: f64 = 1e-9;

/// Fills `out` with one kind of variate, whose parameters in each lane are in `args`.
#[inline(never)]
pub fn fill(noise: Noise, out: &mut [f64], args: [&[f64]; 4], rng: &mut Rng) {
    match noise {
        Noise::Uniform => out.fill_with(|| rng.sample(Open01)),
        Noise::Normal => fill_normal(out, rng),
        _ => out.iter_mut().enumerate().for_each(|(k, out)| *out = one(noise, args.map(|arg| arg[k]), rng)),
    }
}

#[inline]
pub fn one(noise: Noise, args: [f64; 4], rng: &mut Rng) -> f64 {
    valid(noise, args, rng).unwrap_or(f64::NAN)
}

#[inline]
fn valid(noise: Noise, [a, b, low, high]: [f64; 4], rng: &mut Rng) -> Option<f64> {
    Some(match noise {
        Noise::Uniform => rng.sample(Open01),
        Noise::Normal => normal(rng),
        Noise::Between(curve) => between::draw(curve, [a, b], [low, high], rng)?,
        _ if !a.is_finite() || a < 0.0 => return None,
        Noise::Gamma => rng.sample(Gamma::new(a, 1.0).ok()?).max(f64::MIN_POSITIVE),
        // G(a) = G(a + 1) U^(1/a), whose log cannot underflow.
        Noise::LnGamma if a < 1.0 => {
            (rng.sample(Gamma::new(a + 1.0, 1.0).ok()?).ln() - exponential(rng) / a).max(f64::MIN)
        }
        Noise::LnGamma => rng.sample(Gamma::new(a, 1.0).ok()?).ln(),
        Noise::PolyaGamma | Noise::Binomial if a == 0.0 => 0.0,
        Noise::Poisson => poisson(a, rng)?,
        // The general method rounds 1 − p, which here errs by more than the Poisson limit does.
        Noise::Binomial if (0.0..RARE).contains(&b) => poisson(a * b, rng)?.min(a),
        Noise::Binomial if a > u64::MAX as f64 => return None,
        Noise::Binomial => rng.sample(Binomial::new(a as u64, b).ok()?) as f64,
        Noise::InverseGaussian => inverse_gaussian(a, normal(rng), rng.random()),
        Noise::PolyaGamma => polya_gamma::draw(a, b, rng)?,
        Noise::VonMises => von_mises(a, rng),
        Noise::Choice => unreachable!("the tape chooses by itself"),
    })
}

#[inline]
fn normal(rng: &mut Rng) -> f64 {
    rng.sample(StandardNormal)
}

#[inline]
fn exponential(rng: &mut Rng) -> f64 {
    rng.sample(Exp1)
}

#[inline]
fn poisson(rate: f64, rng: &mut Rng) -> Option<f64> {
    // Past the greatest rate, the spread is under a billionth of the mean.
    let is_sure = rate == 0.0 || rate > Poisson::<f64>::MAX_LAMBDA;
    Some(if is_sure { rate } else { rng.sample(Poisson::new(rate).ok()?) })
}

/// Of shape 1, by the two roots of Michael, Schucany and Haas (1976), written so as not to cancel.
#[inline]
fn inverse_gaussian(over_mean: f64, normal: f64, uniform: f64) -> f64 {
    let square = normal * normal;
    let small = 2.0
        / (square + 2.0 * over_mean + (square * (square + 4.0 * over_mean)).sqrt()).max(f64::MIN_POSITIVE);
    let ratio = over_mean * small;
    if uniform * (1.0 + ratio) <= 1.0 { small } else { 1.0 / (over_mean * ratio) }
}

/// By rejection from a uniform, or from a normal, since 1 − cos t ≥ 2t²/π² on the circle.
fn von_mises(concentration: f64, rng: &mut Rng) -> f64 {
    loop {
        let z = if concentration < 1.0 { 0.0 } else { normal(rng) };
        let angle =
            if concentration < 1.0 { rng.random_range(-PI..PI) } else { 0.5 * PI * z / concentration.sqrt() };
        if angle.abs() <= PI
            && exponential(rng) > 2.0 * concentration * (0.5 * angle).sin().powi(2) - 0.5 * z * z
        {
            return angle;
        }
    }
}

#[cfg(test)]
mod tests;
