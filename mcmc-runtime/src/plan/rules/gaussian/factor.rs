//! Factorises the precision Q of a block, and solves with it.
//!
//! A sparse factorisation Q = LDLᵀ is written as ordinary batches, so it is scheduled, vectorised
//! over proposals and differentiated like everything else. A dense one is left to plain code.

use super::sparse::Pattern;
use crate::store::{Batch, Region, Store, Term, Values};
use mcmc_core::expr::{Decomposition, Expr, Interval};
use rustc_hash::FxHashSet;

/// A pivot that is a smaller share than this of what it started as has lost too many digits.
const LEAST_PIVOT: f64 = 1e-12;
/// The sizes for which a matrix that is mostly full is factorised as a dense one.
const DENSE: std::ops::RangeInclusive<usize> = 33..=2048;

/// Something to add to Q, in each of some rows.
pub struct Entry<'g> {
    pub rows: usize,
    pub place: [Values; 2],
    pub value: Expr<'g>,
}

impl Entry<'_> {
    pub fn places(&self) -> impl Iterator<Item = [usize; 2]> {
        let rows = if self.place.iter().any(|values| values.iter().len() > 1) { self.rows } else { 1 };
        (0..rows).map(|row| self.place.each_ref().map(|values| values.position(row)))
    }
}

pub struct Factorised<'g> {
    size: usize,
    /// The diagonal of D.
    pub pivots: Expr<'g>,
    /// It holds ones unless rounding has spoilt the pivots.
    pub audit: Region,
    /// L⁻¹h, or if dense, D^(−½)L⁻¹h.
    forward: Region,
    /// −L at these pairs; or if there are none, D^(−½)L⁻¹ in full.
    lower: Region,
    pairs: Option<Vec<[usize; 2]>>,
}

fn summed<'g>(store: &Store<'g>, length: usize, terms: impl IntoIterator<Item = Term<'g>>) -> Region {
    let region = store.region(length, Interval::REAL);
    store.derive(
        region,
        store.additions(region, terms.into_iter().flat_map(|term| store.grouped_terms(term))),
    );
    region
}

/// The number of entries in a lower triangle, and the row and the column of each.
fn triangle<'g>(store: &Store<'g>, n: usize) -> (usize, Expr<'g>, Expr<'g>) {
    (
        n * (n + 1) / 2,
        store.positions((0..n).flat_map(|i| std::iter::repeat_n(i, i + 1))),
        store.positions((0..n).flat_map(|i| 0..=i)),
    )
}

impl<'g> Factorised<'g> {
    /// `shifts` add up to h. Nothing if Q is sparse but would take more than `most_updates`.
    pub fn new(
        store: &Store<'g>,
        n: usize,
        entries: &[Entry<'g>],
        shifts: Vec<Term<'g>>,
        most_updates: usize,
    ) -> Option<Self> {
        let places = || entries.iter().flat_map(Entry::places);
        let matrix = |length: usize, slot: &dyn Fn([usize; 2]) -> usize| {
            summed(
                store,
                length,
                entries.iter().map(|entry| Term {
                    rows: entry.rows,
                    group: store.positions(entry.places().map(slot)),
                    value: entry.value,
                }),
            )
        };
        let (each, in_lower) = (store.positions(0..n), |[a, b]: [usize; 2]| a.max(b) * n + a.min(b));
        let audit = |lost: Expr<'g>, pivots: Expr<'g>| store.stored(n, (LEAST_PIVOT * lost).less(pivots));
        let Some(pattern) = Pattern::new(n, places(), most_updates) else {
            let is_full =
                DENSE.contains(&n) && places().map(in_lower).collect::<FxHashSet<_>>().len() * 5 > 2 * n * n;
            let matrix = is_full.then(|| matrix(n * n, &in_lower))?;
            let lower = Decomposition::Whitener
                .steps()
                .iter()
                .fold(matrix, |from, &step| store.decomposed(step, from, n));
            let ((rows, i, j), shift) = (triangle(store, n), summed(store, n, shifts));
            let forward = store.region(n, Interval::REAL);
            store.derive(
                forward,
                [Batch::add(rows, forward, i, store.read(lower, i * n as f64 + j) * store.read(shift, j))],
            );
            let [start, root] = [matrix, lower].map(|region| store.read(region, each * (n + 1) as f64));
            return Some(Self {
                size: n,
                pivots: root.pow(-2.0),
                audit: audit(start, root.pow(-2.0)),
                forward,
                lower,
                pairs: None,
            });
        };

        let off_diagonal = pattern.pairs.len();
        let (matrix, forward) =
            (matrix(n + off_diagonal, &|pair| pattern.entry(pair)), summed(store, n, shifts));
        let [lower, lost] = [off_diagonal, n].map(|length| store.region(length, Interval::REAL));
        if off_diagonal > 0 {
            let [first, second] = [0, 1].map(|k| store.positions(pattern.pairs.iter().map(|pair| pair[k])));
            let [a, b, target] =
                [0, 1, 2].map(|k| store.positions(pattern.updates.iter().map(|update| update[k])));
            let each = store.positions(0..off_diagonal);
            let (q, l) = (|at| store.read(matrix, at), |at| store.read(lower, at));
            store.derive(lower, [Batch::set(off_diagonal, lower, each, -q(each + n as f64) / q(first))]);
            store.derive(matrix, [Batch::add(pattern.updates.len(), matrix, target, l(a - n as f64) * q(b))]);
            store.derive(
                forward,
                [Batch::add(off_diagonal, forward, second, l(each) * store.read(forward, first))],
            );
            store.derive(lost, [Batch::add(off_diagonal, lost, second, -l(each) * q(each + n as f64))]);
        }
        let [pivots, lost] = [matrix, lost].map(|region| store.read(region, each));
        Some(Self { size: n, pivots, audit: audit(lost, pivots), forward, lower, pairs: Some(pattern.pairs) })
    }

    /// A region that holds L⁻ᵀ(D⁻¹L⁻¹h + D^(−½) noise).
    pub fn solve(&self, store: &Store<'g>, noise: Expr<'g>) -> Region {
        let (n, result, each) =
            (self.size, store.region(self.size, Interval::REAL), store.positions(0..self.size));
        let Some(pairs) = &self.pairs else {
            let ((rows, i, j), start) =
                (triangle(store, n), store.stored(n, store.read(self.forward, each) + noise));
            store.derive(
                result,
                [Batch::add(
                    rows,
                    result,
                    j,
                    store.read(self.lower, i * n as f64 + j) * store.read(start, i),
                )],
            );
            return result;
        };
        let start = (store.read(self.forward, each) + noise * self.pivots.sqrt()) / self.pivots;
        store.derive(result, [Batch::add(n, result, each, start)]);
        if !pairs.is_empty() {
            let [first, second] = [0, 1].map(|k| store.positions(pairs.iter().map(|pair| pair[k])));
            let term = store.read(self.lower, store.positions(0..pairs.len())) * store.read(result, second);
            store.derive(result, [Batch::add(pairs.len(), result, first, term)]);
        }
        result
    }
}
