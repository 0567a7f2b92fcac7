//! The uniform, on an interval and on a range of integers.

use super::toolkit::*;

pub static UNIFORM: Family = Family {
    name: "Uniform",
    signatures: &[Signature::plain(&[positional("low", Real), positional("high", AbovePrevious)])],
    law: Law {
        low: End::Argument(0),
        high: End::Argument(1),
        tails: Some(|x, a| tails(x - a[0], a[1] - x)),
        draw: Some(|g, a| a[0] + (a[1] - a[0]) * g.noise(Noise::Uniform, &[])),
        ..Law::real(|_, a| -(a[1] - a[0]).ln())
    },
};

pub static DISCRETE_UNIFORM: Family = Family {
    name: "DiscreteUniform",
    signatures: &[Signature::plain(&[positional("range", Integers)])],
    law: Law {
        low: End::Argument(0),
        high: End::Argument(1),
        tails: Some(|x, a| tails(x - a[0] + 1.0, a[1] - x)),
        draw: Some(|g, a| a[0] + ((a[1] - a[0] + 1.0) * g.noise(Noise::Uniform, &[])).floor()),
        ..Law::count(|_, a| -(a[1] - a[0] + 1.0).ln())
    },
};

fn tails<'g>(left: Expr<'g>, right: Expr<'g>) -> Tails<'g> {
    Tails { below: (left / (left + right)).ln(), above: (right / (left + right)).ln() }
}
