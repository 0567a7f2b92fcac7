//! The Laplace: density exp(−|z|)/(2 scale), where z = (x − location)/scale.

use super::toolkit::*;

pub static LAPLACE: Family = Family {
    name: "Laplace",
    signatures: LOCATION_SCALE,
    law: Law {
        tails: Some(|x, a| {
            let z = standardised(x, a);
            Tails::symmetric(z, -z.abs() - LN_2)
        }),
        draw: Some(|g, a| a[0] + a[1] * (g.noise(Noise::Uniform, &[]) / g.noise(Noise::Uniform, &[])).ln()),
        location: Some(0),
information: |a, d| by_scale(a[1], [0, 1].map(|k| (a[1].constant(1.0), d[k]))),
        ..Law::real(|x, a| -(2.0 * a[1]).ln() - (x - a[0]).abs() * a[1].recip())
    },
};
