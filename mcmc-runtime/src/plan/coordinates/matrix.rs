//! Coordinates for a positive definite matrix LLᵀ.
//!
//! For a covariance they are the logs of L's diagonal, and its other entries over their row's
//! diagonal, which are free of units. For a correlation they are the inverse tanh of the partial
//! correlations (Lewandowski, Kurowicka and Joe 2009).

use super::Coordinates;
use crate::call::linear::{self, Entry};
use crate::plan::posterior::Unknown;
use crate::store::{Batch, Store, Term, Write};
use mcmc_core::expr::{Decomposition, Expr};
use mcmc_core::ir::Measure;
use std::f64::consts::LN_2;

impl<'g> Coordinates<'g> {
    /// For the n × n matrices that begin at these positions.
    pub(super) fn add_matrices(
        &mut self,
        store: &Store<'g>,
        unknown: &Unknown<'g>,
        n: usize,
        starts: &[usize],
    ) {
        let (region, rows, zero) = (unknown.region, starts.len(), store.constant(0.0));
        let is_correlation = unknown.measure == Measure::Correlation;
        let position = |k: usize| store.positions(starts.iter().map(|start| start + k));
        let is_stored = |k: &usize| !(is_correlation && k / n == k % n);
        let present: Vec<_> = (0..n * n)
            .map(|k| if is_stored(&k) { store.read(region, position(k)) } else { zero + 1.0 })
            .collect();
        let factor = linear::step(Decomposition::Cholesky, &present, n, zero);

        let (mut lower, mut inverses, mut ln_slopes) = (vec![zero; n * n], Vec::new(), Vec::new());
        // Entries off the diagonal shrink with the size, so that coordinates near 1 leave the matrix well conditioned.
        let mut coordinate = |k: usize, inverse: Expr<'g>, is_transformed: bool| {
            let unit = if k / n == k % n { 1.0 } else { 2.0 / n.max(2) as f64 };
            let u = self.next(store, rows);
            self.transformed
                .extend((self.elements.len()..self.elements.len() + rows).filter(|_| is_transformed));
            self.elements.extend(starts.iter().map(|start| (region, start + k)));
            inverses.push(Write { region: self.region, position: u.arg(0), value: inverse / unit });
            unit * u
        };
        for i in 0..n {
            let (row, diagonal) = (i * n, i * n + i);
            if is_correlation {
                // The log of the length that the rest of the row has.
                let mut ln_length = zero;
                for k in row..diagonal {
                    let rest = &factor[k..=diagonal];
                    let u = coordinate(k, (factor[k] / Expr::dot(zero, rest, rest).sqrt()).atanh(), true);
                    let ln_sech = LN_2 + u - (2.0 * u).softplus();
                    lower[k] = (2.0 * (2.0 * u).logistic() - 1.0) * ln_length.exp();
                    ln_length = ln_length + ln_sech;
                    ln_slopes.push((n - k % n) as f64 * ln_sech);
                }
                lower[diagonal] = ln_length.exp();
            } else {
                let u = coordinate(diagonal, factor[diagonal].ln(), true);
                lower[diagonal] = u.exp();
                (row..diagonal)
                    .for_each(|k| lower[k] = coordinate(k, factor[k] / factor[diagonal], false) * u.exp());
                ln_slopes.push(LN_2 + (n + 1) as f64 * u);
            }
        }
        ln_slopes.push(zero + (n * (n - 1) / 2) as f64 * (2.0 / n.max(2) as f64).ln());
        let entry = |k: usize| {
            let [a, b] = [(k / n).min(k % n), (k / n).max(k % n)];
            Write {
                region,
                position: position(k),
                value: Expr::dot(zero, &lower[a * n..][..=a], &lower[b * n..][..=a]),
            }
        };
        self.constrain.push(Batch::several(rows, false, (0..n * n).filter(is_stored).map(entry).collect()));
        self.unconstrain.push(Batch::several(rows, false, inverses));
        self.jacobian.push(Term { rows, group: zero, value: store.graph.sum(&ln_slopes) });
    }
}
