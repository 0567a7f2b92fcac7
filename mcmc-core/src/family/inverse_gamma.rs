//! The inverse gamma: scale/x is gamma with that shape and rate 1.

use super::toolkit::*;

pub static INVERSE_GAMMA: Family = Family {
    name: "InverseGamma",
    signatures: SHAPE_SCALE,
    law: Law {
        tails: Some(|x, a| super::gamma::standard_tails(a[0], a[1] / x).swapped()),
        draw: Some(|g, a| a[1] / g.noise(Noise::Gamma, &a[..1])),
        information: super::gamma::information,
        ..Law::positive(|x, a| a[0] * a[1].ln() - a[0].ln_gamma() - (a[0] + 1.0) * x.ln() - a[1] * x.recip())
    },
};
