//! Correlation matrices of density ∝ |R|^(eta − 1) (Lewandowski, Kurowicka and Joe 2009).
//!
//! The canonical arguments are eta and an identity matrix.

use super::toolkit::*;
use super::{beta, wishart};

pub static LKJ: Family = Family {
    name: "Lkj",
    signatures: &[Signature {
        parameters: &[positional("size", Size), positional("eta", Positive)],
        canonical: |a| vec![a[1], a[0].graph().matrix(a[0], Expr::equals)],
    }],
    law: Law {
        low: End::At(-1.0),
        high: End::At(1.0),
        ..Law::whole(
            Kind::Real,
            Form::Matrix(Matrix { measure: Measure::Correlation, requirement: None, ln_density, draw, scatter: None }),
        )
    },
};

fn ln_density<'g>(x: Expr<'g>, a: &[Expr<'g>]) -> Expr<'g> {
    let ln_mass = x.graph().sum_below(a[1].length() - 1.0, |k| {
        let shape = a[0] + 0.5 * k;
        (k + 1.0) * ((2.0 * shape - 1.0) * LN_2 + beta::ln_beta(shape, shape))
    });
    (a[0] - 1.0) * wishart::ln_determinant(x) - ln_mass
}

/// The correlations of a Wishart.
fn draw<'g>(g: &'g Graph, a: &[Expr<'g>]) -> Expr<'g> {
    let w = wishart::draw(g, &[2.0 * a[0] + a[1].length() - 1.0, a[1]]).shared();
    g.matrix(a[1].length(), |i, j| i.equals(j).select(1.0, w.part(&[i, j]) / (w.part(&[i, i]) * w.part(&[j, j])).sqrt()))
}
