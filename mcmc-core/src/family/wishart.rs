//! The Wishart, of density ∝ |X|^((ν−d−1)/2) exp(−½ trace(S⁻¹X)), and the inverse Wishart, of
//! density ∝ |X|^(−(ν+d+1)/2) exp(−½ trace(S X⁻¹)).

use super::toolkit::*;

const SIGNATURES: &[Signature] = &[Signature::plain(&[positional("nu", Positive), named("scale", Covariance)])];

const MATRIX: Matrix = Matrix {
    measure: Measure::Covariance,
    requirement: Some((|a| (a[1].length() - 1.0).less(a[0]), "is not above the matrix's size less 1, as `nu` must be")),
    ln_density: |x, a| ln_density(x, inverse(a[1]), a[0], 1.0, [x, a[1]]),
    draw,
    scatter: Some(|a| (false, a[0] - a[1].length() - 1.0, inverse(a[1]))),
};

pub static WISHART: Family =
    Family { name: "Wishart", signatures: SIGNATURES, law: Law::whole(Kind::Real, Form::Matrix(MATRIX)) };

pub static INVERSE_WISHART: Family = Family {
    name: "InverseWishart",
    signatures: SIGNATURES,
    law: Law::whole(
        Kind::Real,
        Form::Matrix(Matrix {
            ln_density: |x, a| ln_density(inverse(x), a[1], a[0], -1.0, [x, a[1]]),
            draw: |g, a| inverse(draw(g, &[a[0], inverse(a[1])])),
            scatter: Some(|a| (true, a[0] + a[1].length() + 1.0, a[1])),
            ..MATRIX
        }),
    ),
};

fn inverse(matrix: Expr<'_>) -> Expr<'_> {
    matrix.graph().matrix(matrix.length(), |i, j| matrix.decomposed(Decomposition::Inverse).part(&[i, j]))
}

pub(super) fn ln_determinant(matrix: Expr<'_>) -> Expr<'_> {
    let lower = matrix.decomposed(Decomposition::Cholesky);
    2.0 * matrix.graph().sum_below(matrix.length(), |k| lower.part(&[k, k]).ln())
}

/// The trace is of `a` times `b`, and `sign` is −1 for the inverse Wishart.
fn ln_density<'g>(a: Expr<'g>, b: Expr<'g>, nu: Expr<'g>, sign: f64, [x, scale]: [Expr<'g>; 2]) -> Expr<'g> {
    let (g, size) = (x.graph(), scale.length());
    let trace = g.sum_below(size, |i| g.sum_below(size, |j| a.entry(i, j) * b.entry(i, j)));
    let ln_mass = g.sum_below(size, |k| (0.5 * (nu - k)).ln_gamma() + 0.5 * (nu * LN_2 + k * PI.ln()));
    0.5 * ((sign * nu - size - 1.0) * ln_determinant(x) - sign * nu * ln_determinant(scale) - trace) - ln_mass
}

/// An entry of the lower triangle T such that TTᵀ is Wishart with an identity scale (Bartlett).
pub fn bartlett<'g>(nu: Expr<'g>, row: Expr<'g>, column: Expr<'g>) -> Expr<'g> {
    let g = nu.graph();
    let diagonal = (2.0 * g.noise(Noise::Gamma, &[0.5 * (nu - row)])).sqrt();
    column.less(row).select(g.noise(Noise::Normal, &[]), row.equals(column).select(diagonal, 0.0))
}

pub(super) fn draw<'g>(g: &'g Graph, a: &[Expr<'g>]) -> Expr<'g> {
    let (size, lower) = (a[1].length(), a[1].decomposed(Decomposition::Cholesky));
    let noise = g.matrix(size, |i, j| bartlett(a[0], i, j)).shared();
    let root = g.matrix(size, |i, j| g.sum_below(size, |k| lower.part(&[i, k]) * noise.part(&[k, j]))).shared();
    g.matrix(size, |i, j| g.sum_below(size, |k| root.part(&[i, k]) * root.part(&[j, k])))
}
