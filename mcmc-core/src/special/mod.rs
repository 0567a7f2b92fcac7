//! Special functions on the log scale, accurate in the tails where `libm` underflows.

mod dual;
mod incomplete;

pub use incomplete::Incomplete;

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, PI};

/// ln √(2π)
pub const LN_SQRT_TAU: f64 = 0.918_938_533_204_672_8;

/// The asymptotic series below are accurate to rounding from here up.
pub const ASYMPTOTIC_FROM: f64 = 8.0;

/// ln Γ(x) − [(x − ½) ln x − x + ln √(2π)] is 1/x times this polynomial in 1/x², highest term first.
pub const STIRLING: [f64; 7] =
    [1.0 / 156.0, -691.0 / 360_360.0, 1.0 / 1188.0, -1.0 / 1680.0, 1.0 / 1260.0, -1.0 / 360.0, 1.0 / 12.0];

/// ln x − 1/(2x) − ψ(x) is 1/x² times this polynomial in 1/x², highest term first.
pub const DIGAMMA: [f64; 7] =
    [1.0 / 12.0, -691.0 / 32_760.0, 1.0 / 132.0, -1.0 / 240.0, 1.0 / 252.0, -1.0 / 120.0, 1.0 / 12.0];

fn polynomial(coefficients: &[f64], x: f64) -> f64 {
    coefficients.iter().fold(0.0, |value, c| value * x + c)
}

pub fn possible(x: f64) -> f64 {
    if x.is_nan() { f64::NEG_INFINITY } else { x }
}

/// ln(1 + eˣ)
pub fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

pub fn logistic(x: f64) -> f64 {
    let small = (-x.abs()).exp();
    (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
}

/// ln(1 − eˣ), after Mächler (2012).
pub fn ln_1m_exp(x: f64) -> f64 {
    if x > -LN_2 { (-x.exp_m1()).ln() } else { (-x.exp()).ln_1p() }
}

pub fn log_sum_exp(values: impl Iterator<Item = f64>) -> f64 {
    let add = |a: f64, b: f64| if a == b { a + LN_2 } else { a.max(b) + (-(a - b).abs()).exp().ln_1p() };
    values.reduce(add).unwrap_or(f64::NEG_INFINITY)
}

pub fn normal_cdf(x: f64) -> f64 {
    0.5 * libm::erfc(-x * FRAC_1_SQRT_2)
}

pub fn ln_normal_cdf(x: f64) -> f64 {
    if x > 0.0 {
        (-normal_cdf(-x)).ln_1p()
    } else if x > -30.0 {
        normal_cdf(x).ln()
    } else {
        let mills = polynomial(&[10_395.0, -945.0, 105.0, -15.0, 3.0, -1.0, 1.0], 1.0 / (x * x));
        -0.5 * x * x - LN_SQRT_TAU + (mills / -x).ln()
    }
}

/// The x at which [`ln_normal_cdf`] is `ln_p`.
pub fn normal_quantile_of_ln(ln_p: f64) -> f64 {
    if ln_p > -LN_2 {
        return -normal_quantile_of_ln(ln_1m_exp(ln_p).min(-LN_2));
    }
    if !ln_p.is_finite() {
        return ln_p;
    }
    // Abramowitz and Stegun 26.2.23, good to 5e-4, then Halley's method.
    let t = (-2.0 * ln_p).sqrt();
    let mut x = polynomial(&[0.010_328, 0.802_853, 2.515_517], t)
        / polynomial(&[0.001_308, 0.189_269, 1.432_788, 1.0], t)
        - t;
    for _ in 0..2 {
        let ln_cdf = ln_normal_cdf(x);
        let slope = if x < -1e3 { -x - 1.0 / x } else { (-0.5 * x * x - LN_SQRT_TAU - ln_cdf).exp() };
        let newton = (ln_cdf - ln_p) / slope;
        x -= newton / (1.0 + 0.5 * newton * (x + slope));
    }
    x
}

pub fn digamma(mut x: f64) -> f64 {
    if x < 0.0 {
        return digamma(1.0 - x) - PI / (PI * x).tan();
    }
    let mut shift = 0.0;
    while x < ASYMPTOTIC_FROM {
        shift += 1.0 / x;
        x += 1.0;
    }
    let r = 1.0 / (x * x);
    x.ln() - 0.5 / x - r * polynomial(&DIGAMMA, r) - shift
}

/// e⁻ˣ times the modified Bessel function of order 0 or 1: its power series, or far out, Hankel's.
fn scaled_bessel(order: f64, x: f64) -> f64 {
    let is_far = x > 25.0;
    let (mut term, mut total) = (1.0, 1.0);
    for k in (1..if is_far { 24 } else { 56 }).map(f64::from) {
        term *= match is_far {
            true => ((2.0 * k - 1.0).powi(2) - 4.0 * order) / (8.0 * k * x),
            false => 0.25 * x * x / (k * (k + order)),
        };
        total += term;
    }
    total * if is_far { (2.0 * PI * x).sqrt().recip() } else { (0.5 * x).powf(order) * (-x).exp() }
}

pub fn ln_scaled_bessel(x: f64) -> f64 {
    scaled_bessel(0.0, x).ln()
}

pub fn bessel_slope(x: f64) -> f64 {
    scaled_bessel(1.0, x) / scaled_bessel(0.0, x) - 1.0
}

/// ln Γ(a + n) − ln Γ(a), for a > 0 and n ≥ 0.
pub fn ln_rising(a: f64, n: f64) -> f64 {
    if a < ASYMPTOTIC_FROM {
        return libm::lgamma(a + n) - libm::lgamma(a);
    }
    let correction = |x: f64| polynomial(&STIRLING, 1.0 / (x * x)) / x;
    (a - 0.5) * (n / a).ln_1p() + n * ((a + n).ln() - 1.0) + correction(a + n) - correction(a)
}
