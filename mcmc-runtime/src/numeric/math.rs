//! Elementary and special functions on vectors, accurate to a few units in the last place. A power aᵇ
//! loses about |b ln a| more.
//!
//! The polynomials are Chebyshev fits, highest term first. Lanes outside a function's usual range
//! send the vector to the scalar function, which defines the result.

use super::Lanes;
use super::pack::Pack;
use fearless_simd::Simd;
use mcmc_core::expr::{Binary, Unary};
use mcmc_core::special::{ASYMPTOTIC_FROM, DIGAMMA, LN_SQRT_TAU, STIRLING};
use std::cell::Cell;
use std::f64::consts::{LN_2, LOG2_E};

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

/// A function that is costly enough to be called, not inlined.
#[derive(Clone, Copy)]
pub enum Function {
    Unary(Unary),
    Binary(Binary),
    /// ln(eᵃ + eᵇ)
    LnAddExp,
    /// e^−|a − b|
    Tail,
    /// The logistic function of a, given e^−|a| as b.
    LogisticByTail,
}

/// Applies a function to the vectors of one or two registers. `out` may be one of them.
#[cfg_attr(optimised, inline(always))]
pub fn apply<S: Simd>(simd: S, function: Function, inputs: [&[Cell<Lanes>]; 2], out: &[Cell<Lanes>]) {
    if out.len() == 1 {
        apply_in::<S, 1>(simd, function, inputs, out)
    } else {
        apply_in::<S, 4>(simd, function, inputs, out)
    }
}

#[inline(never)]
fn apply_in<S: Simd, const N: usize>(
    simd: S,
    function: Function,
    [a, b]: [&[Cell<Lanes>]; 2],
    out: &[Cell<Lanes>],
) {
    simd.vectorize(
        #[cfg_attr(optimised, inline(always))]
        || {
            for first in (0..out.len()).step_by(N) {
                let (a, b) = (Pack::<S, N>::get(simd, &a[first..]), &b[first..]);
                let result = match function {
                    Function::Unary(function) => unary(function, a),
                    Function::Binary(Binary::LnRising) => ln_rising(a, Pack::get(simd, b)),
                    Function::Binary(Binary::Pow) if a.is_within(f64::MIN_POSITIVE, 1e300) => {
                        exp(ln_normal(a, None) * Pack::get(simd, b))
                    }
                    Function::Binary(other) => scalar_binary(other, a, Pack::get(simd, b)),
                    Function::LnAddExp => {
                        let b = Pack::get(simd, b);
                        a.max(b) + softplus_of_minus_abs(a.equals(b).select(0.0, a - b))
                    }
                    Function::Tail => {
                        let b = Pack::get(simd, b);
                        exp_bounded(-a.equals(b).select(0.0, a - b).abs())
                    }
                    Function::LogisticByTail => logistic(a, Pack::get(simd, b)),
                };
                result.put(&out[first..]);
            }
        },
    );
}

#[inline(never)]
fn each_lane(function: Unary, lanes: &mut [f64]) {
    // Lanes are often all equal, and then one call serves.
    let mut last = (f64::NAN, f64::NAN);
    for lane in lanes {
        last = (*lane, if *lane == last.0 && *lane != 0.0 { last.1 } else { function.apply(*lane) });
        *lane = last.1;
    }
}

#[inline(never)]
fn each_pair(function: Binary, lanes: &mut [f64], others: &[f64]) {
    lanes.iter_mut().zip(others).for_each(|(a, &b)| *a = function.apply(*a, b));
}

/// Horner's rule on the odd and even terms apart, which halves the latency.
#[cfg_attr(optimised, inline(always))]
fn polynomial<S: Simd, const N: usize, const TERMS: usize>(
    coefficients: &[f64; TERMS],
    x: Pack<S, N>,
) -> Pack<S, N> {
    let square = x * x;
    let mut halves = [Pack::splat(x.simd(), coefficients[0]), Pack::splat(x.simd(), coefficients[1])];
    let mut k = 2;
    while k < TERMS {
        halves[k % 2] = halves[k % 2].mul_add(square, coefficients[k]);
        k += 1;
    }
    halves[TERMS % 2].mul_add(x, halves[(TERMS + 1) % 2])
}

/// The scalar function on each lane.
#[cfg_attr(optimised, inline(always))]
fn scalar_unary<S: Simd, const N: usize>(function: Unary, x: Pack<S, N>) -> Pack<S, N> {
    let mut lanes = x.to_lanes();
    each_lane(function, lanes.as_flattened_mut());
    Pack::from_lanes(x.simd(), &lanes)
}

#[cfg_attr(optimised, inline(always))]
fn scalar_binary<S: Simd, const N: usize>(function: Binary, a: Pack<S, N>, b: Pack<S, N>) -> Pack<S, N> {
    let mut lanes = a.to_lanes();
    each_pair(function, lanes.as_flattened_mut(), b.to_lanes().as_flattened());
    Pack::from_lanes(a.simd(), &lanes)
}

/// eˣ for x up to 709, with 0 in place of results too small to be normal numbers.
#[cfg_attr(optimised, inline(always))]
fn exp_bounded<S: Simd, const N: usize>(x: Pack<S, N>) -> Pack<S, N> {
    let rounded = x.mul_add(LOG2_E, ROUNDER + 1023.0);
    let k = rounded - (ROUNDER + 1023.0);
    let r = k.mul_add(-LN_2_PARTS[1], k.mul_add(-LN_2_PARTS[0], x));
    let power_of_two = rounded.low_bits_as_exponent();
    x.below(-708.0).select(0.0, polynomial(&EXP, r).mul_add(r * r, r).mul_add(power_of_two, power_of_two))
}

#[cfg_attr(optimised, inline(always))]
fn exp<S: Simd, const N: usize>(x: Pack<S, N>) -> Pack<S, N> {
    x.above(709.0).select(f64::INFINITY, exp_bounded(x))
}

/// 2 atanh(s), which is ln(1 + f) at s = f/(2 + f).
#[cfg_attr(optimised, inline(always))]
fn twice_atanh<S: Simd, const N: usize, const TERMS: usize>(
    coefficients: &[f64; TERMS],
    s: Pack<S, N>,
) -> Pack<S, N> {
    let square = s * s;
    polynomial(coefficients, square).mul_add(square, 2.0) * s
}

/// ln(x + correction), for a normal positive x and a correction below its last place.
#[cfg_attr(optimised, inline(always))]
fn ln_normal<S: Simd, const N: usize>(x: Pack<S, N>, correction: Option<Pack<S, N>>) -> Pack<S, N> {
    let [k, mantissa, scale] = x.split_exponent();
    let f = match correction {
        Some(correction) => correction.mul_add(scale, mantissa - 1.0),
        None => mantissa - 1.0,
    };
    k.mul_add(LN_2, twice_atanh(&ATANH_NEAR, f / (f + 2.0)))
}

#[cfg_attr(optimised, inline(always))]
fn ln<S: Simd, const N: usize>(x: Pack<S, N>) -> Pack<S, N> {
    if x.is_within(f64::MIN_POSITIVE, 1e300) { ln_normal(x, None) } else { scalar_unary(Unary::Ln, x) }
}

#[cfg_attr(optimised, inline(always))]
fn ln_1p<S: Simd, const N: usize>(x: Pack<S, N>) -> Pack<S, N> {
    let sum = x + 1.0;
    if sum.is_within(f64::MIN_POSITIVE, 1e300) {
        ln_normal(sum, Some(x - (sum - 1.0)))
    } else {
        scalar_unary(Unary::Ln1p, x)
    }
}

/// ln(1 + e^−|x|)
#[cfg_attr(optimised, inline(always))]
fn softplus_of_minus_abs<S: Simd, const N: usize>(x: Pack<S, N>) -> Pack<S, N> {
    let small = exp_bounded(-x.abs());
    twice_atanh(&ATANH_FAR, small / (small + 2.0))
}

#[cfg_attr(optimised, inline(always))]
fn logistic<S: Simd, const N: usize>(x: Pack<S, N>, tail: Pack<S, N>) -> Pack<S, N> {
    x.below(0.0).select(tail, 1.0) / (tail + 1.0)
}

#[cfg_attr(optimised, inline(always))]
fn ln_1m_exp<S: Simd, const N: usize>(x: Pack<S, N>) -> Pack<S, N> {
    if !x.is_within(f64::NEG_INFINITY, -f64::MIN_POSITIVE) {
        return scalar_unary(Unary::Ln1mExp, x);
    }
    // Near 0, 1 − eˣ comes from the polynomial, with nothing to cancel.
    let (is_near, small) = (x.above(-0.34), exp_bounded(x));
    let rest = is_near.select(-polynomial(&EXP, x).mul_add(x * x, x), -small + 1.0);
    ln_normal(rest, Some(is_near.select(0.0, (-rest + 1.0) - small)))
}

/// Φ(−|x|) is the first times the exponential of the second.
#[cfg_attr(optimised, inline(always))]
fn normal_tail<S: Simd, const N: usize>(x: Pack<S, N>) -> (Pack<S, N>, Pack<S, N>) {
    let reciprocal = (x.abs() + 5.0).recip();
    (polynomial(&MILLS, reciprocal.mul_add(-10.0, 1.0)) * reciprocal, x * x * -0.5)
}

#[cfg_attr(optimised, inline(always))]
fn normal_cdf<S: Simd, const N: usize>(x: Pack<S, N>) -> Pack<S, N> {
    let (factor, exponent) = normal_tail(x);
    let tail = factor * exp_bounded(exponent);
    x.below(0.0).select(tail, -tail + 1.0)
}

#[cfg_attr(optimised, inline(always))]
fn ln_normal_cdf<S: Simd, const N: usize>(x: Pack<S, N>) -> Pack<S, N> {
    if !x.is_within(-1e150, 1e150) {
        return scalar_unary(Unary::LnNormalCdf, x);
    }
    let (factor, exponent) = normal_tail(x);
    let (tail, is_left) = (factor * exp_bounded(exponent), x.below(0.0));
    let rest = -tail + 1.0;
    let correction = is_left.select(0.0, (-rest + 1.0) - tail);
    ln_normal(is_left.select(factor, rest), Some(correction)) + is_left.select(exponent, 0.0)
}

/// x (x + 1) … (x + 7)
#[cfg_attr(optimised, inline(always))]
fn rising_product<S: Simd, const N: usize>(x: Pack<S, N>) -> Pack<S, N> {
    let outer = x * (x + 7.0);
    (outer * (outer + 6.0)) * ((outer + 10.0) * (outer + 12.0))
}

#[cfg_attr(optimised, inline(always))]
fn stirling_correction<S: Simd, const N: usize>(x: Pack<S, N>) -> Pack<S, N> {
    let reciprocal = x.recip();
    polynomial(&STIRLING, reciprocal * reciprocal) * reciprocal
}

#[cfg_attr(optimised, inline(always))]
fn ln_gamma<S: Simd, const N: usize>(x: Pack<S, N>) -> Pack<S, N> {
    if !x.is_within(1e-300, 1e299) {
        return scalar_unary(Unary::LnGamma, x);
    }
    let is_small = x.below(ASYMPTOTIC_FROM);
    let z = is_small.select(x + ASYMPTOTIC_FROM, x);
    let shift = ln_normal(is_small.select(rising_product(x), 1.0), None);
    (z - 0.5).mul_add(ln_normal(z, None), stirling_correction(z) + LN_SQRT_TAU - z) - shift
}

#[cfg_attr(optimised, inline(always))]
fn ln_rising<S: Simd, const N: usize>(a: Pack<S, N>, n: Pack<S, N>) -> Pack<S, N> {
    if !(a.is_within(1e-100, 1e299) && n.is_within(0.0, 1e20)) {
        return scalar_binary(Binary::LnRising, a, n);
    }
    let is_small = a.below(ASYMPTOTIC_FROM);
    let z = is_small.select(a + ASYMPTOTIC_FROM, a);
    let shift = ln_normal(is_small.select(rising_product(a + n) / rising_product(a), 1.0), None);
    let corrections = stirling_correction(z + n) - stirling_correction(z);
    (z - 0.5).mul_add(ln_1p(n / z), n.mul_add(ln_normal(z + n, None) - 1.0, corrections)) - shift
}

#[cfg_attr(optimised, inline(always))]
fn digamma<S: Simd, const N: usize>(x: Pack<S, N>) -> Pack<S, N> {
    if !x.is_within(1e-300, 1e30) {
        return scalar_unary(Unary::Digamma, x);
    }
    // Σ 1/(x + k) over k below 8, paired from the ends as in `rising_product`.
    let (outer, z) = (x * (x + 7.0), x + ASYMPTOTIC_FROM);
    let pairs = (outer * 2.0 + 6.0) / (outer * (outer + 6.0))
        + (outer * 2.0 + 22.0) / ((outer + 10.0) * (outer + 12.0));
    let reciprocal = z.recip();
    let square = reciprocal * reciprocal;
    ln_normal(z, None) - reciprocal * 0.5 - square * polynomial(&DIGAMMA, square) - pairs * (x * 2.0 + 7.0)
}

#[cfg_attr(optimised, inline(always))]
fn unary<S: Simd, const N: usize>(function: Unary, x: Pack<S, N>) -> Pack<S, N> {
    match function {
        Unary::Exp => exp(x),
        Unary::Ln => ln(x),
        Unary::Ln1p => ln_1p(x),
        Unary::Ln1mExp => ln_1m_exp(x),
        Unary::Softplus => x.max(0.0) + softplus_of_minus_abs(x),
        Unary::Logistic => logistic(x, exp_bounded(-x.abs())),
        Unary::NormalCdf => normal_cdf(x),
        Unary::LnNormalCdf => ln_normal_cdf(x),
        Unary::LnGamma => ln_gamma(x),
        Unary::Digamma => digamma(x),
        Unary::Abs => x.abs(),
        Unary::Floor => x.floor(),
        other => scalar_unary(other, x),
    }
}
