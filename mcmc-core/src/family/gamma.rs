//! The gamma: density rate^shape x^(shape−1) exp(−rate × x)/Γ(shape).

use super::toolkit::*;

pub static GAMMA: Family = Family {
    name: "Gamma",
    signatures: &[
        Signature::plain(&[positional("shape", Positive), named("rate", Positive)]),
        Signature {
            parameters: &[positional("shape", Positive), named("scale", Positive)],
            canonical: |a| vec![a[0], a[1].recip()],
        },
    ],
    law: LAW,
};

/// The gamma of shape ν/2 and rate ½.
pub static CHI_SQUARED: Family = Family {
    name: "ChiSquared",
    signatures: &[Signature {
        parameters: &[positional("nu", Positive)],
        canonical: |a| vec![0.5 * a[0], a[0].constant(0.5)],
    }],
    law: LAW,
};

const LAW: Law = Law {
    tails: Some(|x, a| standard_tails(a[0], a[1] * x)),
    draw: Some(|g, a| g.noise(Noise::Gamma, &a[..1]) / a[1]),
    information,
    ..Law::positive(|x, a| a[0] * a[1].ln() - a[0].ln_gamma() + (a[0] - 1.0).weigh(x.ln()) - a[1] * x)
};

pub(super) fn standard_tails<'g>(shape: Expr<'g>, x: Expr<'g>) -> Tails<'g> {
    let [below, above] = [Incomplete::GammaBelow, Incomplete::GammaAbove].map(|f| Expr::incomplete(f, &[shape, x]));
    Tails { below, above }
}

pub(super) fn information<'g>(a: &[Expr<'g>], d: &[Expr<'g>]) -> Option<Vec<(Expr<'g>, Expr<'g>)>> {
    Some(vec![(a[0], d[1] * a[1].recip() - d[0] * a[0].recip()), (trigamma(a[0]) - a[0].recip(), d[0])])
}
