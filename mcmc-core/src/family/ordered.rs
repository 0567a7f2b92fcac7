//! Ordered classes from 0, with P(y ≤ k) = F(cutpoints\[k\] − eta).

use super::toolkit::*;
use super::{logistic, normal};

const SIGNATURES: &[Signature] = &[Signature::plain(&[positional("eta", Real), positional("cutpoints", Increasing)])];

pub static ORDERED_LOGISTIC: Family = Family {
    name: "OrderedLogistic",
    signatures: SIGNATURES,
    law: Law {
        high: End::Length(1, 0.0),
        tails: Some(|y, a| logistic::standard_tails(a[1].at(y) - a[0])),
        ..Law::count(|y, a| {
            // F(b) − F(a) = F(b) (1 − F(a)) (1 − eᵃ⁻ᵇ)
            let gap = (a[1].at(y - 1.0) - a[1].at(y)).ln_1m_exp();
            ln_density(y, a, logistic::standard_tails, |lower, upper| lower.above + upper.below + gap)
        })
    },
};

pub static ORDERED_PROBIT: Family = Family {
    name: "OrderedProbit",
    signatures: SIGNATURES,
    law: Law {
        high: End::Length(1, 0.0),
        tails: Some(|y, a| normal::standard_tails(a[1].at(y) - a[0])),
        ..Law::count(|y, a| ln_density(y, a, normal::standard_tails, Tails::ln_mass_up_to))
    },
};

fn ln_density<'g>(
    y: Expr<'g>,
    a: &[Expr<'g>],
    tails: fn(Expr<'g>) -> Tails<'g>,
    between: impl Fn(Tails<'g>, Tails<'g>) -> Expr<'g>,
) -> Expr<'g> {
    let [lower, upper] = [y - 1.0, y].map(|k| tails(a[1].at(k) - a[0]));
    let above_first = y.equals(a[1].length()).select(lower.above, between(lower, upper));
    y.equals(0.0).select(upper.below, above_first)
}
