//! The Poisson: P(x) = rate^x exp(−rate)/x!.

use super::toolkit::*;

pub static POISSON: Family = Family {
    name: "Poisson",
    signatures: &[Signature::plain(&[positional("rate", NonNegative)])],
    law: Law {
        tails: Some(|x, a| super::gamma::standard_tails(x + 1.0, a[0]).swapped()),
        draw: Some(|g, a| g.noise(Noise::Poisson, a)),
        information: |a, d| Some(vec![(a[0].recip(), d[0])]),
        ..Law::count(|x, a| x.weigh(a[0].ln()) - a[0] - (x + 1.0).ln_gamma())
    },
};
