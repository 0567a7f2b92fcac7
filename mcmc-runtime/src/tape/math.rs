//! Elementary and special functions on vectors, accurate to a few units in the last place.
//!
//! The polynomials are Chebyshev fits, highest term first. Lanes outside a function's usual range
//! send the vector to the scalar function, which defines the result.

use fearless_simd::{f64x8, prelude::*, u64x8};
use mcmc_core::expr::{Binary, Unary};
use mcmc_core::special::{ASYMPTOTIC_FROM, DIGAMMA, LN_SQRT_TAU, STIRLING};
use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

pub type Vector<S> = f64x8<S>;

/// ln 2 in two parts, the first of which has an exact product with any exponent.
const LN_2_PARTS: [f64; 2] = [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10];
/// Adding this rounds to an integer, and leaves that integer in the low bits.
const ROUNDER: f64 = 6_755_399_441_055_744.0;

/// (eʳ − 1 − r)/r², for |r| ≤ ½ ln 2.
const EXP: [f64; 10] = [
    2.510038319586702e-08,
    2.7620085455018414e-07,
    2.7557268464831627e-06,
    2.4801521302241082e-05,
    0.00019841269863050506,
    0.001388888891720967,
    0.008333333333330063,
    0.041666666666624136,
    0.16666666666666669,
    0.5000000000000001,
];
/// (2 atanh(s)/s − 2)/s² in s², for |s| ≤ 0.172.
const ATANH_NEAR: [f64; 7] = [
    0.14619343453512615,
    0.15331487235865734,
    0.18182896183483085,
    0.2222221103781659,
    0.28571428626570206,
    0.3999999999989819,
    0.666666666666667,
];
/// The same for |s| ≤ 1/3.
const ATANH_FAR: [f64; 10] = [
    0.1616404561194353,
    0.08800738486144674,
    0.12001072809590713,
    0.13314144209654935,
    0.15385570064958623,
    0.18181789436132859,
    0.22222222717427864,
    0.2857142856710876,
    0.40000000000014585,
    0.6666666666666666,
];
/// (z + 5) Φ(−z) exp(z²/2) in (z − 5)/(z + 5), for z ≥ 0.
const MILLS: [f64; 23] = [
    -8.166192624428987e-10,
    5.037302126379857e-10,
    9.446827519677366e-09,
    -5.015649939857857e-09,
    -6.782555313291156e-08,
    3.581840051543223e-08,
    4.340262594829775e-07,
    -3.310698071526862e-07,
    -2.769337871043854e-06,
    3.977912640593242e-06,
    1.6681099115863468e-05,
    -4.976177118979218e-05,
    -5.9375673286488655e-05,
    0.00054489883090093,
    -0.0007978694094808063,
    -0.00299337673822322,
    0.020795066800941616,
    -0.06911863870881432,
    0.16502036617034282,
    -0.3135331566712138,
    0.4953056159699768,
    -0.6653825028900577,
    0.769193049750063,
];

#[inline(always)]
pub fn splat<S: Simd>(like: Vector<S>, value: f64) -> Vector<S> {
    Vector::splat(like.simd, value)
}

/// Horner's rule on the odd and even terms apart, which halves the latency.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(coefficients: &[f64; N], x: Vector<S>) -> Vector<S> {
    let square = x * x;
    let mut halves = [splat(x, coefficients[0]), splat(x, coefficients[1])];
    let mut k = 2;
    while k < N {
        halves[k % 2] = halves[k % 2].mul_add(square, coefficients[k]);
        k += 1;
    }
    halves[N % 2].mul_add(x, halves[(N + 1) % 2])
}

#[inline(always)]
fn all_within<S: Simd>(x: Vector<S>, low: f64, high: f64) -> bool {
    (x.simd_ge(low) & x.simd_le(high)).all_true()
}

#[inline(never)]
fn each_lane(function: Unary, lanes: [f64; 8]) -> [f64; 8] {
    lanes.map(|x| function.apply(x))
}

#[inline(never)]
fn each_pair(function: Binary, a: [f64; 8], b: [f64; 8]) -> [f64; 8] {
    std::array::from_fn(|lane| function.apply(a[lane], b[lane]))
}

/// The scalar function on each lane.
#[inline(always)]
pub fn scalar_unary<S: Simd>(function: Unary, x: Vector<S>) -> Vector<S> {
    Vector::load_array(x.simd, each_lane(function, x.to_array()))
}

#[inline(always)]
pub fn scalar_binary<S: Simd>(function: Binary, a: Vector<S>, b: Vector<S>) -> Vector<S> {
    Vector::load_array(a.simd, each_pair(function, a.to_array(), b.to_array()))
}

/// eˣ for x up to 709, with 0 in place of results too small to be normal numbers.
#[inline(always)]
fn exp_bounded<S: Simd>(x: Vector<S>) -> Vector<S> {
    let rounded = x.mul_add(LOG2_E, ROUNDER + 1023.0);
    let k = rounded - (ROUNDER + 1023.0);
    let r = k.mul_add(-LN_2_PARTS[1], k.mul_add(-LN_2_PARTS[0], x));
    let bits: u64x8<S> = rounded.to_bits();
    let power_of_two = Vector::from_bits(bits << 52);
    let result = polynomial(&EXP, r).mul_add(r * r, r).mul_add(power_of_two, power_of_two);
    x.simd_lt(-708.0).select(splat(x, 0.0), result)
}

#[inline(always)]
pub fn exp<S: Simd>(x: Vector<S>) -> Vector<S> {
    x.simd_gt(709.0).select(splat(x, f64::INFINITY), exp_bounded(x))
}

/// 2 atanh(s), which is ln(1 + f) at s = f/(2 + f).
#[inline(always)]
fn twice_atanh<S: Simd, const N: usize>(coefficients: &[f64; N], s: Vector<S>) -> Vector<S> {
    let square = s * s;
    polynomial(coefficients, square).mul_add(square, 2.0) * s
}

/// ln(x + correction), for a normal positive x and a correction below its last place.
#[inline(always)]
fn ln_normal<S: Simd>(x: Vector<S>, correction: Option<Vector<S>>) -> Vector<S> {
    const EXPONENT: u64 = 0x7ff << 52;
    let bits: u64x8<S> = x.to_bits();
    // The power of two that brings x between √½ and √2.
    let power = (bits + (1f64.to_bits() - FRAC_1_SQRT_2.to_bits())) & EXPONENT;
    let k = Vector::from_bits((power >> 52) | ROUNDER.to_bits()) - (ROUNDER + 1023.0);
    let mut f = Vector::from_bits(bits + 1f64.to_bits() - power) - 1.0;
    if let Some(correction) = correction {
        f = correction.mul_add(Vector::from_bits(u64x8::splat(x.simd, 2046 << 52) - power), f);
    }
    k.mul_add(LN_2, twice_atanh(&ATANH_NEAR, f / (f + 2.0)))
}

#[inline(always)]
pub fn ln<S: Simd>(x: Vector<S>) -> Vector<S> {
    if all_within(x, f64::MIN_POSITIVE, 1e300) { ln_normal(x, None) } else { scalar_unary(Unary::Ln, x) }
}

#[inline(always)]
pub fn ln_1p<S: Simd>(x: Vector<S>) -> Vector<S> {
    let sum = x + 1.0;
    if all_within(sum, f64::MIN_POSITIVE, 1e300) {
        ln_normal(sum, Some(x - (sum - 1.0)))
    } else {
        scalar_unary(Unary::Ln1p, x)
    }
}

/// ln(1 + e^−|x|)
#[inline(always)]
pub fn softplus_of_minus_abs<S: Simd>(x: Vector<S>) -> Vector<S> {
    let small = exp_bounded(-x.abs());
    twice_atanh(&ATANH_FAR, small / (small + 2.0))
}

#[inline(always)]
pub fn softplus<S: Simd>(x: Vector<S>) -> Vector<S> {
    x.max(0.0) + softplus_of_minus_abs(x)
}

#[inline(always)]
pub fn logistic<S: Simd>(x: Vector<S>) -> Vector<S> {
    let small = exp_bounded(-x.abs());
    x.simd_lt(0.0).select(small, splat(x, 1.0)) / (small + 1.0)
}

#[inline(always)]
pub fn ln_1m_exp<S: Simd>(x: Vector<S>) -> Vector<S> {
    // Near 0, 1 − eˣ comes from the polynomial, with nothing to cancel.
    let is_near = x.simd_gt(-0.34);
    let small = exp(x);
    let rest = is_near.select(-polynomial(&EXP, x).mul_add(x * x, x), -small + 1.0);
    let correction = is_near.select(splat(x, 0.0), (-rest + 1.0) - small);
    if all_within(x, f64::NEG_INFINITY, -f64::MIN_POSITIVE) {
        ln_normal(rest, Some(correction))
    } else {
        scalar_unary(Unary::Ln1mExp, x)
    }
}

/// Φ(−|x|) is the first times the exponential of the second.
#[inline(always)]
fn normal_tail<S: Simd>(x: Vector<S>) -> (Vector<S>, Vector<S>) {
    let reciprocal = splat(x, 1.0) / (x.abs() + 5.0);
    (polynomial(&MILLS, reciprocal.mul_add(-10.0, 1.0)) * reciprocal, x * x * -0.5)
}

#[inline(always)]
pub fn normal_cdf<S: Simd>(x: Vector<S>) -> Vector<S> {
    let (factor, exponent) = normal_tail(x);
    let tail = factor * exp_bounded(exponent);
    x.simd_lt(0.0).select(tail, -tail + 1.0)
}

#[inline(always)]
pub fn ln_normal_cdf<S: Simd>(x: Vector<S>) -> Vector<S> {
    if !all_within(x, -1e150, 1e150) {
        return scalar_unary(Unary::LnNormalCdf, x);
    }
    let (factor, exponent) = normal_tail(x);
    let (tail, is_left, zero) = (factor * exp_bounded(exponent), x.simd_lt(0.0), splat(x, 0.0));
    let rest = -tail + 1.0;
    let correction = is_left.select(zero, (-rest + 1.0) - tail);
    ln_normal(is_left.select(factor, rest), Some(correction)) + is_left.select(exponent, zero)
}

/// x (x + 1) … (x + 7)
#[inline(always)]
fn rising_product<S: Simd>(x: Vector<S>) -> Vector<S> {
    let outer = x * (x + 7.0);
    (outer * (outer + 6.0)) * ((outer + 10.0) * (outer + 12.0))
}

#[inline(always)]
fn stirling_correction<S: Simd>(x: Vector<S>) -> Vector<S> {
    let reciprocal = splat(x, 1.0) / x;
    polynomial(&STIRLING, reciprocal * reciprocal) * reciprocal
}

#[inline(always)]
pub fn ln_gamma<S: Simd>(x: Vector<S>) -> Vector<S> {
    if !all_within(x, 1e-300, 1e299) {
        return scalar_unary(Unary::LnGamma, x);
    }
    let is_small = x.simd_lt(ASYMPTOTIC_FROM);
    let z = is_small.select(x + ASYMPTOTIC_FROM, x);
    let shift = ln_normal(is_small.select(rising_product(x), splat(x, 1.0)), None);
    (z - 0.5).mul_add(ln_normal(z, None), stirling_correction(z) + LN_SQRT_TAU - z) - shift
}

#[inline(always)]
pub fn ln_rising<S: Simd>(a: Vector<S>, n: Vector<S>) -> Vector<S> {
    if !(all_within(a, 1e-100, 1e299) && all_within(n, 0.0, 1e20)) {
        return scalar_binary(Binary::LnRising, a, n);
    }
    let is_small = a.simd_lt(ASYMPTOTIC_FROM);
    let z = is_small.select(a + ASYMPTOTIC_FROM, a);
    let shift = ln_normal(is_small.select(rising_product(a + n) / rising_product(a), splat(a, 1.0)), None);
    let corrections = stirling_correction(z + n) - stirling_correction(z);
    (z - 0.5).mul_add(ln_1p(n / z), n.mul_add(ln_normal(z + n, None) - 1.0, corrections)) - shift
}

#[inline(always)]
pub fn digamma<S: Simd>(x: Vector<S>) -> Vector<S> {
    if !all_within(x, 1e-300, 1e30) {
        return scalar_unary(Unary::Digamma, x);
    }
    // Σ 1/(x + k) over k below 8, paired from the ends as in `rising_product`.
    let (outer, one) = (x * (x + 7.0), splat(x, 1.0));
    let pairs = (outer * 2.0 + 6.0) / (outer * (outer + 6.0))
        + (outer * 2.0 + 22.0) / ((outer + 10.0) * (outer + 12.0));
    let z = x + ASYMPTOTIC_FROM;
    let reciprocal = one / z;
    let square = reciprocal * reciprocal;
    ln_normal(z, None) - reciprocal * 0.5 - square * polynomial(&DIGAMMA, square) - pairs * (x * 2.0 + 7.0)
}

/// Expands `$run!` on the vector form of a function, so that each gets a loop of its own.
macro_rules! with_unary {
    ($function:expr, $run:ident) => {{
        use $crate::tape::math;
        match $function {
            Unary::Exp => $run!(|x| math::exp(x)),
            Unary::Ln => $run!(|x| math::ln(x)),
            Unary::Ln1p => $run!(|x| math::ln_1p(x)),
            Unary::Ln1mExp => $run!(|x| math::ln_1m_exp(x)),
            Unary::Softplus => $run!(|x| math::softplus(x)),
            Unary::Logistic => $run!(|x| math::logistic(x)),
            Unary::NormalCdf => $run!(|x| math::normal_cdf(x)),
            Unary::LnNormalCdf => $run!(|x| math::ln_normal_cdf(x)),
            Unary::LnGamma => $run!(|x| math::ln_gamma(x)),
            Unary::Digamma => $run!(|x| math::digamma(x)),
            Unary::Abs => $run!(|x| x.abs()),
            Unary::Floor => $run!(|x| x.floor()),
            Unary::Possible => $run!(|x| x.is_nan().select(math::splat(x, f64::NEG_INFINITY), x)),
            other => $run!(|x| math::scalar_unary(other, x)),
        }
    }};
}

pub(crate) use with_unary;
