//! The exponential: density rate × exp(−rate × x).

use super::toolkit::*;

pub static EXPONENTIAL: Family = Family {
    name: "Exponential",
    signatures: &[
        Signature::plain(&[positional("rate", Positive)]),
        Signature { parameters: &[named("mean", Positive)], canonical: |a| vec![a[0].recip()] },
    ],
    law: Law {
        tails: Some(|x, a| Tails::from_above(-a[0] * x)),
        draw: Some(|g, a| -g.noise(Noise::Uniform, &[]).ln() / a[0]),
        information: |a, d| Some(vec![(a[0].pow(-2.0), d[0])]),
        ..Law::non_negative(|x, a| a[0].ln() - a[0] * x)
    },
};
