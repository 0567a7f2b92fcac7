//! The Gumbel of a maximum: P(X ≤ x) = exp(−exp(−z)), where z = (x − location)/scale.

use super::toolkit::*;

pub static GUMBEL: Family = Family {
    name: "Gumbel",
    signatures: LOCATION_SCALE,
    law: Law {
        tails: Some(|x, a| Tails::from_above(-(-standardised(x, a)).exp()).swapped()),
        draw: Some(|g, a| a[0] - a[1] * (-g.noise(Noise::Uniform, &[]).ln()).ln()),
        location: Some(0),
information: |a, d| by_scale(a[1], [(a[1].constant(1.0), d[0] - (1.0 - EULER) * d[1]), (a[1].constant(PI * PI / 6.0), d[1])]),
        ..Law::real(|x, a| {
            let z = standardised(x, a);
            -z - (-z).exp() - a[1].ln()
        })
    },
};
