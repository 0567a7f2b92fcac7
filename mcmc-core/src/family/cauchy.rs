//! The Cauchy: density 1/(π scale (1 + z²)), where z = (x − location)/scale.

use super::toolkit::*;

pub static CAUCHY: Family = Family {
    name: "Cauchy",
    signatures: LOCATION_SCALE,
    law: Law {
        tails: Some(|x, a| {
            let z = standardised(x, a);
            Tails { below: ln_above(-z), above: ln_above(z) }
        }),
        draw: Some(|g, a| a[0] + a[1] * standard_draw(g)),
        location: Some(0),
information: |a, d| by_scale(a[1], [0, 1].map(|k| (a[1].constant(0.5), d[k]))),
        ..Law::real(|x, a| ln_density(standardised(x, a), a[1]))
    },
};

/// The absolute value of a Cauchy centred on 0.
pub static HALF_CAUCHY: Family = Family {
    name: "HalfCauchy",
    signatures: SCALE,
    law: Law {
        tails: Some(|x, a| Tails { below: ((x / a[0]).atan() * (2.0 / PI)).ln(), above: LN_2 + ln_above(x / a[0]) }),
        draw: Some(|g, a| a[0] * standard_draw(g).abs()),
        information: |a, d| by_scale(a[0], [(a[0].constant(0.5), d[0])]),
        ..Law::non_negative(|x, a| LN_2 + ln_density(x * a[0].recip(), a[0]))
    },
};

fn ln_density<'g>(z: Expr<'g>, scale: Expr<'g>) -> Expr<'g> {
    -(PI * scale).ln() - z.square().ln_1p()
}

fn ln_above(z: Expr<'_>) -> Expr<'_> {
    (z.constant(1.0).binary(Binary::Atan2, z) / PI).ln()
}

fn standard_draw(g: &Graph) -> Expr<'_> {
    (PI * (g.noise(Noise::Uniform, &[]) - 0.5)).tan()
}
