//! Ordered classes from 0, with P(y ≤ k) = F(cutpoints\[k\] − eta).

use super::toolkit::*;

const SIGNATURES: &[Signature] = &[Signature::plain(&[positional("eta", Real), positional("cutpoints", Increasing)])];

pub static ORDERED_LOGISTIC: Family = Family {
    name: "OrderedLogistic",
    signatures: SIGNATURES,
    law: Law { high: End::Length(1, 0.0), ..Law::count(|y, a| ln_density(y, a, super::logistic::standard_tails)) },
};

pub static ORDERED_PROBIT: Family = Family {
    name: "OrderedProbit",
    signatures: SIGNATURES,
    law: Law { high: End::Length(1, 0.0), ..Law::count(|y, a| ln_density(y, a, super::normal::standard_tails)) },
};

fn ln_density<'g>(y: Expr<'g>, a: &[Expr<'g>], tails: fn(Expr<'g>) -> Tails<'g>) -> Expr<'g> {
    let [lower, upper] = [y - 1.0, y].map(|k| tails(a[1].at(k) - a[0]));
    let above_first = y.equals(a[1].length()).select(lower.above, lower.ln_mass_up_to(upper));
    y.equals(0.0).select(upper.below, above_first)
}
