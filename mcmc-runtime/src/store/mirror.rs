//! Joins the two halves of a logit likelihood, so that a row costs one softplus and not two.
//!
//! a softplus(x) + b softplus(−x) is (a + b) softplus(x) − bx. With x signed in each row so that
//! a is the larger weight, the two parts do not cancel; and the second is linear, so its rows merge.

use super::monomial::Monomial;
use super::{Store, Term};
use mcmc_core::expr::{Expr, Op, Unary};

impl Monomial<'_> {
    pub(super) fn is_softplus(&self) -> bool {
        self.atom.op() == Op::Unary(Unary::Softplus)
    }

    pub(super) fn mirrors(&self, other: &Self) -> bool {
        let [a, b] = [self.atom, other.atom];
        self.scale == other.scale
            && self.is_softplus()
            && other.is_softplus()
            && (a.arg(0) == -b.arg(0) || b.arg(0) == -a.arg(0))
    }
}

impl<'g> Store<'g> {
    /// Terms with the total of two monomials that mirror each other, if they are quicker together.
    pub(super) fn joined(
        &self,
        rows: usize,
        group: Expr<'g>,
        pair: [Monomial<'g>; 2],
    ) -> Option<Vec<Term<'g>>> {
        let (scale, x) = (pair[0].scale, Ord::min(pair[0].atom.arg(0), pair[1].atom.arg(0)));
        let pair = if x == pair[0].atom.arg(0) { pair } else { [pair[1], pair[0]] };
        let weights = pair.map(|monomial| self.values(monomial.weight));
        let live: Vec<usize> =
            (0..rows).filter(|&row| weights.iter().any(|weights| weights.at(row) != 0.0)).collect();
        let classes = self.classes(&[group, x], &live);
        let mut totals = vec![[0.0; 2]; classes.first.len()];
        for (&row, &class) in live.iter().zip(&classes.of) {
            (0..2).for_each(|k| totals[class as usize][k] += weights[k].at(row));
        }
        // Rows that read effects are best kept in order, in which their reads tend to run together.
        let reads_effects = self.reads(&[x]).iter().any(|(_, read)| read.varies_by_row());
        let two_sided = totals.iter().filter(|[a, b]| a * b > 0.0).count();
        let is_sound = totals.iter().all(|[a, b]| a * b >= 0.0);
        if totals.is_empty() || !is_sound || !(reads_effects || 8 * two_sided > totals.len()) {
            return None;
        }
        let (rows, taken) = (totals.len(), self.take(&[group, x], &classes.first));
        let column = |of: fn(f64, f64) -> f64| self.column(totals.iter().map(|&[a, b]| of(a, b)));
        let sign = column(|a, b| if a.abs() >= b.abs() { 1.0 } else { -1.0 });
        let slope = column(|a, b| if a.abs() >= b.abs() { -b } else { a });
        let term = |weight: Expr<'g>, atom: Expr<'g>| Term {
            rows,
            group: taken[0],
            value: weight.weigh(scale * atom),
        };
        let mut terms = self.grouped_terms(term(slope, taken[1]));
        terms.push(term(column(|a, b| a + b), (sign * taken[1]).softplus()));
        Some(terms)
    }
}
