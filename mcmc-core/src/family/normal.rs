//! The normal: density √(τ/2π) exp(−τ(x − mean)²/2), where τ is the precision.

use super::toolkit::*;

/// The spellings of a mean and a spread. The canonical spread is the precision.
pub(super) const SIGNATURES: &[Signature] = &[
    Signature {
        parameters: &[positional("mean", Real), positional("sd", Positive)],
        canonical: |a| vec![a[0], a[1].pow(-2.0)],
    },
    Signature {
        parameters: &[positional("mean", Real), named("variance", Positive)],
        canonical: |a| vec![a[0], a[1].recip()],
    },
    Signature::plain(&[positional("mean", Real), named("precision", Positive)]),
];

pub static NORMAL: Family = Family {
    name: "Normal",
    signatures: SIGNATURES,
    law: Law { tails: Some(tails), draw: Some(draw), information, ..Law::real(ln_density) },
};

/// The absolute value of a normal of mean 0.
pub static HALF_NORMAL: Family = Family {
    name: "HalfNormal",
    signatures: SCALE,
    law: Law {
        tails: Some(|x, a| Tails::from_above(LN_2 + (-x / a[0]).ln_normal_cdf())),
        draw: Some(|g, a| a[0] * g.noise(Noise::Normal, &[]).abs()),
        information: |a, d| by_scale(a[0], [(a[0].constant(2.0), d[0])]),
        ..Law::non_negative(|x, a| LN_2 + ln_density(x, &[x.constant(0.0), a[0].pow(-2.0)]))
    },
};

pub fn ln_density<'g>(x: Expr<'g>, a: &[Expr<'g>]) -> Expr<'g> {
    0.5 * a[1].ln() - 0.5 * a[1] * (x - a[0]).square() - LN_SQRT_TAU
}

pub fn tails<'g>(x: Expr<'g>, a: &[Expr<'g>]) -> Tails<'g> {
    standard_tails((x - a[0]) * a[1].sqrt())
}

pub fn standard_tails(z: Expr<'_>) -> Tails<'_> {
    Tails { below: z.ln_normal_cdf(), above: (-z).ln_normal_cdf() }
}

pub fn draw<'g>(g: &'g Graph, a: &[Expr<'g>]) -> Expr<'g> {
    a[0] + g.noise(Noise::Normal, &[]) * a[1].pow(-0.5)
}

pub(super) fn information<'g>(a: &[Expr<'g>], d: &[Expr<'g>]) -> Option<Vec<(Expr<'g>, Expr<'g>)>> {
    Some(vec![(a[1], d[0]), (0.5 * a[1].pow(-2.0), d[1])])
}
