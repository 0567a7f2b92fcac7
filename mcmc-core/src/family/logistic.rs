//! The logistic: P(X ≤ x) = 1/(1 + exp(−z)), where z = (x − location)/scale.

use super::toolkit::*;

pub static LOGISTIC: Family = Family {
    name: "Logistic",
    signatures: LOCATION_SCALE,
    law: Law {
        tails: Some(|x, a| standard_tails(standardised(x, a))),
        draw: Some(|g, a| a[0] + a[1] * g.noise(Noise::Uniform, &[]).logit()),
        location: Some(0),
information: |a, d| by_scale(a[1], [(a[1].constant(1.0 / 3.0), d[0]), (a[1].constant((3.0 + PI * PI) / 9.0), d[1])]),
        ..Law::real(|x, a| {
            let z = standardised(x, a);
            z - 2.0 * z.softplus() - a[1].ln()
        })
    },
};

pub(super) fn standard_tails(z: Expr<'_>) -> Tails<'_> {
    Tails { below: -(-z).softplus(), above: -z.softplus() }
}
