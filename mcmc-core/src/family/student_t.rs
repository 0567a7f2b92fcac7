//! Student's t: density ∝ (1 + z²/ν)^−(ν+1)/2, where z = (x − location)/scale.

use super::toolkit::*;

pub static STUDENT_T: Family = Family {
    name: "StudentT",
    signatures: &[Signature::plain(&[
        positional("nu", Positive),
        positional("location", Real),
        positional("scale", Positive),
    ])],
    law: Law {
        tails: Some(|x, a| {
            let z = standardised(x, &a[1..]);
            Tails::symmetric(z, both_tails(z, a[0]) - LN_2)
        }),
        draw: Some(|g, a| a[1] + a[2] * standard_draw(g, a[0])),
        location: Some(1),
information: |a, d| by_scale(a[2], [((a[0] + 1.0) / (a[0] + 3.0), d[1]), (2.0 * a[0] / (a[0] + 3.0), d[2])]).filter(|_| d[0].is(0.0)),
        ..Law::real(|x, a| ln_density(x - a[1], a[0], a[2]))
    },
};

/// The absolute value of a t centred on 0.
pub static HALF_STUDENT_T: Family = Family {
    name: "HalfStudentT",
    signatures: &[Signature::plain(&[positional("nu", Positive), positional("scale", Positive)])],
    law: Law {
        tails: Some(|x, a| Tails::from_above(both_tails(x / a[1], a[0]))),
        draw: Some(|g, a| a[1] * standard_draw(g, a[0]).abs()),
        information: |a, d| by_scale(a[1], [(2.0 * a[0] / (a[0] + 3.0), d[1])]).filter(|_| d[0].is(0.0)),
        ..Law::non_negative(|x, a| LN_2 + ln_density(x, a[0], a[1]))
    },
};

fn ln_density<'g>(residual: Expr<'g>, nu: Expr<'g>, scale: Expr<'g>) -> Expr<'g> {
    let normaliser = (0.5 * nu).ln_rising(0.5) - 0.5 * (PI * nu).ln() - scale.ln();
    normaliser - 0.5 * (nu + 1.0) * (residual.square() * (nu.recip() * scale.pow(-2.0))).ln_1p()
}

/// ln P(|Z| > |z|)
fn both_tails<'g>(z: Expr<'g>, nu: Expr<'g>) -> Expr<'g> {
    Expr::incomplete(Incomplete::BetaBelow, &[0.5 * nu, z.constant(0.5), nu / (nu + z.square())])
}

fn standard_draw<'g>(g: &'g Graph, nu: Expr<'g>) -> Expr<'g> {
    g.noise(Noise::Normal, &[]) * (0.5 * nu / g.noise(Noise::Gamma, &[0.5 * nu])).sqrt()
}
