//! Exact Pólya-Gamma draws, for any real shape b. The time is proportional to b.
//! The law is that of Polson, Scott and Windle (2013); the method follows from Pitman and Yor's (2003) Lévy density.
//!
//! With c = z/2, 4 PG(b, z) is infinitely divisible, with Lévy density
//! b θ(x) exp(−c²x/2)/√(2πx³), where θ(x) = Σ (−1)ⁿ exp(−2n²/x) over all integers n.
//! Write θ(x) = exp(−λx) + x h(x), with λ = π²/8. The first part is that of an inverse Gaussian.
//! The second has finite mass, and 0 ≤ h(x) ≤ λ exp(−x/2). So it is a Poisson sum of jumps, which
//! are drawn by thinning scaled χ² variates.

use super::{Rng, exponential, inverse_gaussian, normal};
use rand::RngExt;
use std::f64::consts::{PI, TAU};

const LAMBDA: f64 = PI * PI / 8.0;
/// The chance of keeping a jump x is at least 1 − this × x.
pub(super) const SQUEEZE: f64 = 0.45;
/// A greater shape would take seconds for one draw.
const MOST_SHAPE: f64 = 1e8;

pub fn draw(b: f64, z: f64, rng: &mut Rng) -> Option<f64> {
    let tilt = 0.25 * z * z;
    if !tilt.is_finite() || b > MOST_SHAPE {
        return None;
    }
    let mut total = b * b * inverse_gaussian(b * (tilt + 2.0 * LAMBDA).sqrt(), normal(rng), rng.random());
    let scale = 1.0 / (1.0 + tilt);
    let mut time = b * LAMBDA * scale.sqrt() - exponential(rng);
    while time > 0.0 {
        let (jump, uniform) = (scale * normal(rng).powi(2), rng.random::<f64>());
        if uniform < 1.0 - SQUEEZE * jump || uniform < chance_of_keeping(jump) {
            total += jump;
        }
        time -= exponential(rng);
    }
    Some(0.25 * total)
}

/// h(x) over its bound. Each series for θ is exact to rounding on its own side.
pub(super) fn chance_of_keeping(x: f64) -> f64 {
    let excess = if x < 1.2 {
        let q = (-2.0 / x).exp();
        -(-LAMBDA * x).exp_m1() - 2.0 * (q - q.powi(4) + q.powi(9) - q.powi(16))
    } else {
        let p = (-LAMBDA * x).exp();
        (TAU * x).sqrt() * (p + p.powi(9) + p.powi(25)) - p
    };
    excess * (0.5 * x).exp() / (LAMBDA * x)
}
