//! The Weibull: P(X > x) = exp(−(x/scale)^shape).

use super::toolkit::*;

pub static WEIBULL: Family = Family {
    name: "Weibull",
    signatures: SHAPE_SCALE,
    law: Law {
        tails: Some(|x, a| Tails::from_above(-ln_hazard(x, a).exp())),
        draw: Some(|g, a| a[1] * (-g.noise(Noise::Uniform, &[]).ln()).pow(a[0].recip())),
        information: |a, d| {
            let [shape, scale] = [0, 1].map(|k| d[k] * a[k].recip());
            Some(vec![(a[0].constant(1.0), a[0] * scale - (1.0 - EULER) * shape), (a[0].constant(PI * PI / 6.0), shape)])
        },
        ..Law::positive(|x, a| a[0].ln() - x.ln() + ln_hazard(x, a) - ln_hazard(x, a).exp())
    },
};

/// The log of the cumulative hazard.
fn ln_hazard<'g>(x: Expr<'g>, a: &[Expr<'g>]) -> Expr<'g> {
    a[0] * (x.ln() - a[1].ln())
}
