//! The Pareto: P(X > x) = (scale/x)^shape, from the scale up.

use super::toolkit::*;

pub static PARETO: Family = Family {
    name: "Pareto",
    signatures: SHAPE_SCALE,
    law: Law {
        low: End::Argument(1),
        tails: Some(|x, a| Tails::from_above(a[0] * (a[1].ln() - x.ln()))),
        draw: Some(|g, a| a[1] * g.noise(Noise::Uniform, &[]).pow(-a[0].recip())),
        information: |a, d| d[1].is(0.0).then(|| vec![(a[0].pow(-2.0), d[0])]),
        ..Law::real(|x, a| a[0].ln() + a[0] * a[1].ln() - (a[0] + 1.0) * x.ln())
    },
};
