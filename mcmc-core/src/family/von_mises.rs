//! The von Mises, for an angle in radians: density exp(κ cos(x − mean))/(2π I₀(κ)).

use super::toolkit::*;
use std::f64::consts::TAU;

pub static VON_MISES: Family = Family {
    name: "VonMises",
    signatures: &[Signature::plain(&[positional("mean", Real), positional("concentration", NonNegative)])],
    law: Law {
        low: End::At(-PI),
        high: End::At(PI),
        is_periodic: true,
        draw: Some(|g, a| {
            let angle = a[0] + g.noise(Noise::VonMises, &a[1..]);
            angle - TAU * (angle / TAU).round()
        }),
        information: |a, d| d[1].is(0.0).then(|| vec![(a[1] * (a[1].bessel_slope() + 1.0), d[0])]),
        ..Law::real(|x, a| -2.0 * a[1] * (0.5 * (x - a[0])).sin().square() - a[1].ln_scaled_bessel() - TAU.ln())
    },
};
