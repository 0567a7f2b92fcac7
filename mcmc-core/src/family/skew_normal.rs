//! The skew normal: density 2 φ(z) Φ(shape × z)/scale, where z = (x − location)/scale.

use super::toolkit::*;

/// The steps of the quadrature on each side of its centre, and their length.
const STEPS: f64 = 48.0;
const STEP: f64 = 1.0 / 16.0;

pub static SKEW_NORMAL: Family = Family {
    name: "SkewNormal",
    signatures: &[Signature::plain(&[
        positional("location", Real),
        positional("scale", Positive),
        positional("shape", Real),
    ])],
    law: Law {
        tails: Some(|x, a| {
            // P(|Z| > |z|) is that of a normal, and `thin` is the part on the side away from the skew.
            let z = standardised(x, a);
            let [is_left, leans_left] = [z, a[2]].map(|value| value.seam(0.0));
            let both = LN_2 + is_left.select(z, -z).ln_normal_cdf();
            let thin = ln_thin_tail(z, leans_left.select(-a[2], a[2]));
            let thick = both + (thin - both).ln_1m_exp();
            Tails::symmetric(z, is_left.select(leans_left.select(thick, thin), leans_left.select(thin, thick)))
        }),
        draw: Some(|g, a| {
            let [u, v] = [(); 2].map(|()| g.noise(Noise::Normal, &[]));
            a[0] + a[1] * (a[2] * u.abs() + v) * (1.0 + a[2].square()).pow(-0.5)
        }),
        location: Some(0),
        ..Law::real(|x, a| {
            let z = standardised(x, a);
            LN_2 - LN_SQRT_TAU - a[1].ln() - 0.5 * z.square() + (a[2] * z).ln_normal_cdf()
        })
    },
};

/// The log of (1/π) ∫ exp(−z²/(2 sin² t)) dt from 0 to the angle whose cotangent is the shape.
/// The integrand peaks at an end, which suits tanh-sinh quadrature.
fn ln_thin_tail<'g>(z: Expr<'g>, shape: Expr<'g>) -> Expr<'g> {
    let end = z.constant(1.0).binary(Binary::Atan2, shape);
    let ln_sum = z.graph().fold(Fold::LogSumExp, (z.constant(-STEPS), z.constant(STEPS + 1.0)), |k| {
        let s = PI * (STEP * k).sinh();
        let ln_weight = (STEP * (STEP * k).cosh()).ln() - s.softplus() - (-s).softplus();
        ln_weight - 0.5 * z.square() * (end * s.logistic()).sin().pow(-2.0)
    });
    end.ln() + ln_sum
}
