//! The failures before the r-th success: P(x) = Γ(r + x)/(Γ(r) x!) pʳ (1 − p)ˣ.
//!
//! The canonical arguments are r, ln p and ln(1 − p), which stay accurate in the Poisson limit.

use super::toolkit::*;

pub static NEGATIVE_BINOMIAL: Family = Family {
    name: "NegativeBinomial",
    signatures: &[
        Signature {
            parameters: &[named("mean", NonNegative), named("dispersion", Positive)],
            canonical: |a| {
                let ln_odds = a[0].ln() - a[1].ln();
                vec![a[1], -ln_odds.softplus(), ln_odds - ln_odds.softplus()]
            },
        },
        Signature {
            parameters: &[named("successes", Positive), named("p", Probability)],
            canonical: |a| vec![a[0], a[1].ln(), (1.0 - a[1]).ln()],
        },
    ],
    law: Law {
        tails: Some(|x, a| super::beta::tails(a[2].exp(), &[x + 1.0, a[0]]).swapped()),
        draw: Some(|g, a| g.noise(Noise::Poisson, &[g.noise(Noise::Gamma, &a[..1]) * (a[2] - a[1]).exp()])),
        information: |a, d| d[0].is(0.0).then(|| vec![(a[0] * (-a[2]).exp(), d[1])]),
        ..Law::count(|x, a| a[0].ln_rising(x) - (x + 1.0).ln_gamma() + a[0] * a[1] + x.weigh(a[2]))
    },
};

/// The failures before the first success.
pub static GEOMETRIC: Family = Family {
    name: "Geometric",
    signatures: &[Signature::plain(&[positional("p", Probability)])],
    law: Law {
        tails: Some(|x, a| Tails::from_above((x + 1.0).weigh((1.0 - a[0]).ln()))),
        draw: Some(|g, a| (g.noise(Noise::Uniform, &[]).ln() / (1.0 - a[0]).ln()).floor()),
        information: |a, d| Some(vec![(a[0].pow(-2.0) * (1.0 - a[0]).recip(), d[0])]),
        ..Law::count(|x, a| a[0].ln() + x.weigh((1.0 - a[0]).ln()))
    },
};
