//! The inverse Gaussian: density √(shape/2πx³) exp(−shape (x/mean − 1)²/2x).

use super::toolkit::*;

pub static INVERSE_GAUSSIAN: Family = Family {
    name: "InverseGaussian",
    signatures: &[Signature::plain(&[positional("mean", Positive), positional("shape", Positive)])],
    law: Law {
        tails: Some(|x, a| {
            let (root, ratio) = ((a[1] / x).sqrt(), x / a[0]);
            let near = super::normal::standard_tails(root * (ratio - 1.0));
            let mirrored = 2.0 * a[1] / a[0] + (-root * (ratio + 1.0)).ln_normal_cdf();
            Tails {
                below: x.graph().build(crate::expr::Op::LogSumExp, &[near.below, mirrored]),
                above: near.above + (mirrored - near.above).ln_1m_exp(),
            }
        }),
        draw: Some(|g, a| a[1] * g.noise(Noise::InverseGaussian, &[a[1] / a[0]])),
        information: |a, d| Some(vec![(a[1] * a[0].pow(-3.0), d[0]), (0.5 * a[1].pow(-2.0), d[1])]),
        ..Law::positive(|x, a| {
            let gap = (x * a[0].recip() - 1.0).square() * x.recip();
            0.5 * a[1].ln() - 1.5 * x.ln() - 0.5 * a[1] * gap - LN_SQRT_TAU
        })
    },
};
