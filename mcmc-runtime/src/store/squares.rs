//! Sufficient statistics for sums of squares.
//!
//! Σᵢ wᵢ (Σⱼ xᵢⱼ bⱼ)² is ‖R b‖², where R is the triangle of the QR factorisation of the weighted
//! data. So any number of rows shrinks to as many as there are bⱼ, with no cancellation, since
//! the squares are never multiplied out.

use super::monomial::{Monomial, monomials};
use super::{Store, Term};
use crate::numeric::vectors::{add_scaled, dot};
use mcmc_core::expr::{Binary, Expr};

impl<'g> Store<'g> {
    /// The monomial over its `live` rows in fewer rows, if its atom holds the square of a sum.
    pub(super) fn compressed_squares(
        &self,
        group: Expr<'g>,
        monomial: Monomial<'g>,
        live: &[usize],
    ) -> Option<Term<'g>> {
        let (residual, rest) = square_in(monomial.atom)?;
        let signs = monomial.weight.bounds();
        let sign =
            [1.0, -1.0].into_iter().find(|sign| sign * signs.low >= 0.0 && sign * signs.high >= 0.0)?;
        let basis = monomials(residual, false);
        if basis.len() * 2 > live.len() || signs.may_fail {
            return None;
        }
        // Within a class the bⱼ and the rest are the same in every row.
        let shared: Vec<_> = basis.iter().map(|term| term.atom).chain([rest, group]).collect();
        let classes = self.classes(&shared, live);
        let mut members = vec![Vec::new(); classes.first.len()];
        live.iter().zip(&classes.of).for_each(|(&row, &class)| members[class as usize].push(row));
        if members.iter().map(|rows| rows.len().min(basis.len())).sum::<usize>() * 3 > live.len() * 2 {
            return None;
        }

        let roots = self.values((sign * monomial.weight).sqrt());
        let data: Vec<_> = basis.iter().map(|term| self.values(term.weight)).collect();
        let (mut sources, mut columns) = (Vec::new(), vec![Vec::new(); basis.len()]);
        let mut matrix = Vec::new();
        for rows in &members {
            matrix.clear();
            for column in &data {
                matrix.extend(rows.iter().map(|&row| roots.at(row) * column.at(row)));
            }
            for compressed in triangle(&mut matrix, rows.len()) {
                sources.push(rows[0]);
                columns.iter_mut().zip(compressed).for_each(|(column, value)| column.push(value));
            }
        }
        let shared = self.take(&shared, &sources);
        let products = basis.iter().zip(columns).zip(&shared);
        let products: Vec<_> =
            products.map(|((term, column), &atom)| self.column(column).weigh(term.scale * atom)).collect();
        let value = (sign * monomial.scale) * (self.graph.sum(&products).square() * shared[basis.len()]);
        Some(Term { rows: sources.len(), group: shared[basis.len() + 1], value })
    }
}

/// `r` and the rest, if the atom is r² times something.
fn square_in(atom: Expr<'_>) -> Option<(Expr<'_>, Expr<'_>)> {
    if let Some((base, 2.0)) = atom.as_power() {
        return Some((base, atom.constant(1.0)));
    }
    let (a, b) = atom.parts(Binary::Mul)?;
    [(a, b), (b, a)]
        .into_iter()
        .find_map(|(part, other)| square_in(part).map(|(base, rest)| (base, rest * other)))
}

/// Rows R with RᵀR = AᵀA, by modified Gram-Schmidt on the columns of A, which it overwrites.
fn triangle(matrix: &mut [f64], height: usize) -> Vec<Vec<f64>> {
    let width = matrix.len() / height;
    if height <= width {
        return (0..height).map(|row| matrix[row..].iter().step_by(height).copied().collect()).collect();
    }
    let mut rows = Vec::with_capacity(width);
    for j in 0..width {
        let (pivot, later) = matrix[j * height..].split_at_mut(height);
        let norm = dot(pivot, pivot).sqrt();
        if norm == 0.0 {
            continue;
        }
        let mut row = vec![0.0; width];
        row[j] = norm;
        for (entry, column) in row[j + 1..].iter_mut().zip(later.chunks_exact_mut(height)) {
            *entry = dot(pivot, column) / norm;
            add_scaled(column, -*entry / norm, pivot);
        }
        rows.push(row);
    }
    rows
}
