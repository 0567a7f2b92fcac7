//! Logs of the regularised incomplete gamma and beta functions, with their derivatives.
//!
//! Each sums the smaller tail by a continued fraction (DLMF 8.9.1, 8.9.2 and 8.17.22).

use super::dual::Dual;
use serde::{Deserialize, Serialize};

/// The fractions need about √shape terms; beyond this many the result is NaN.
const MOST_TERMS: u32 = 100_000;

/// A log tail probability.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Incomplete {
    /// `[shape, x]`: ln P(X ≤ x) under a gamma of rate 1.
    GammaBelow,
    /// `[shape, x]`: ln P(X > x).
    GammaAbove,
    /// `[a, b, x]`: ln P(X ≤ x) under a beta.
    BetaBelow,
    /// `[a, b, x]`: ln P(X > x).
    BetaAbove,
}

impl Incomplete {
    /// The value, or its derivative in the argument at `partial`.
    pub fn apply(self, args: &[f64], partial: Option<u8>) -> f64 {
        if args.iter().any(|a| a.is_nan() || *a < 0.0) {
            return f64::NAN;
        }
        let arg = |k: u8| Dual { value: args[usize::from(k)], slope: f64::from(partial == Some(k)) };
        let (tail, is_below) = match self {
            Self::GammaBelow | Self::GammaAbove => gamma_tail(arg(0), arg(1)),
            Self::BetaBelow | Self::BetaAbove => beta_tail(arg(0), arg(1), arg(2)),
        };
        let wants_below = matches!(self, Self::GammaBelow | Self::BetaBelow);
        let result = if is_below == wants_below { tail } else { tail.ln_1m_exp() };
        if partial.is_some() { result.slope } else { result.value }
    }
}

/// The log of one tail, and whether it is the lower.
fn gamma_tail(a: Dual, x: Dual) -> (Dual, bool) {
    if a.value == 0.0 || x.value == 0.0 || x.value.is_infinite() {
        return (f64::NEG_INFINITY.into(), x.value == 0.0 && a.value > 0.0);
    }
    let front = a * x.ln() - x - a.ln_gamma();
    let is_below = x.value < a.value + 1.0;
    let fraction = if is_below {
        continued_fraction(a, |n| {
            let half = (n / 2.0).floor();
            (if n % 2.0 == 0.0 { x * half } else { (a + half) * x * -1.0 }, a + n)
        })
    } else {
        continued_fraction(x - a + 1.0, |n| ((a - n) * n, x - a + (2.0 * n + 1.0)))
    };
    (front - fraction.ln(), is_below)
}

fn beta_tail(a: Dual, b: Dual, x: Dual) -> (Dual, bool) {
    if a.value == 0.0 || b.value == 0.0 || x.value == 0.0 || x.value >= 1.0 {
        return (f64::NEG_INFINITY.into(), a.value > 0.0 && (b.value == 0.0 || x.value == 0.0));
    }
    let front = a * x.ln() + b * x.ln_1m() + (a + b).ln_gamma() - a.ln_gamma() - b.ln_gamma();
    let is_below = x.value < (a.value + 1.0) / (a.value + b.value + 2.0);
    let (a, b, x) = if is_below { (a, b, x) } else { (b, a, Dual::from(1.0) - x) };
    let fraction = continued_fraction(1.0.into(), |n| {
        let m = (n / 2.0).floor();
        let top = if n % 2.0 == 0.0 { (b - m) * m } else { (a + m) * (a + b + m) * -1.0 };
        (top * x / ((a + (n - 1.0)) * (a + n)), 1.0.into())
    });
    (front - (a * fraction).ln(), is_below)
}

/// first + a₁/(b₁ + a₂/(b₂ + …)) by Lentz's method, where `term(n)` is (aₙ, bₙ).
fn continued_fraction(first: Dual, term: impl Fn(f64) -> (Dual, Dual)) -> Dual {
    let (mut value, mut c, mut d) = (first, first, Dual::from(0.0));
    let mut settled = 0;
    for n in 1..MOST_TERMS {
        let (a, b) = term(f64::from(n));
        d = Dual::from(1.0) / (b + a * d);
        c = b + a / c;
        let step = c * d;
        let next = value * step;
        let has_settled = (step.value - 1.0).abs() < 1e-15
            && step.slope.abs() <= 1e-14 * (1.0 + (next.slope / next.value).abs());
        // Odd and even terms differ in size, so both must have settled.
        settled = if has_settled { settled + 1 } else { 0 };
        value = next;
        if settled == 2 || !value.value.is_finite() {
            return value;
        }
    }
    f64::NAN.into()
}
