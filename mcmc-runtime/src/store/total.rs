//! Sums over rows, with the data's share of the work done once.
//!
//! A sum is split into monomials. In each, rows that the unknowns cannot tell apart merge into one
//! with a weight; that alone yields the sufficient statistics of the exponential families.

use super::monomial::{Monomial, monomials};
use super::{Batch, Store, Values};
use mcmc_core::expr::{Binary, Expr, Interval, reachable_through};
use rustc_hash::FxHashMap;

/// Part of a sum: `value` in each of some rows, each of which belongs to a group.
#[derive(Clone, Copy)]
pub struct Term<'g> {
    pub rows: usize,
    pub group: Expr<'g>,
    pub value: Expr<'g>,
}

/// Rows sorted into classes.
pub struct Classes {
    /// The class of each row that was given, in order.
    pub of: Vec<u32>,
    /// The first row of each class.
    pub first: Vec<usize>,
}

impl<'g> Store<'g> {
    /// Terms whose rows add up to the sum of `value` over `rows`.
    pub fn terms(&self, rows: usize, value: Expr<'g>) -> Vec<Term<'g>> {
        if let Some(known) = self.terms.borrow().get(&(rows, value)) {
            return known.clone();
        }
        let terms = self.grouped_terms(Term { rows, group: self.constant(0.0), value });
        self.terms.borrow_mut().insert((rows, value), terms.clone());
        terms
    }

    /// Terms with the same total in each group, and often far fewer rows.
    pub fn grouped_terms(&self, whole: Term<'g>) -> Vec<Term<'g>> {
        if whole.rows == 1 || whole.group.is_random() {
            return vec![whole];
        }
        if let Some((weight, value)) = whole
            .value
            .parts(Binary::Weigh)
            .filter(|(weight, _)| weight.is_random() && !weight.varies_by_row())
        {
            return self
                .grouped_terms(Term { value, ..whole })
                .into_iter()
                .map(|term| Term { value: weight.weigh(term.value), ..term })
                .collect();
        }
        let group = self.settled(whole.group);
        let reduce = |monomial: Monomial<'g>| self.reduced(whole.rows, group, monomial);
        let mut by_group: Option<Classes> = None;
        let mut terms = Vec::new();
        let mut pending = std::collections::VecDeque::from(monomials(whole.value, false));
        while let Some(monomial) = pending.pop_front() {
            if monomial.is_softplus()
                && let Some(at) = pending.iter().position(|other| monomial.mirrors(other))
                && let Some(joined) = self.joined(whole.rows, group, [monomial, pending[at]])
            {
                pending.remove(at);
                terms.extend(joined);
                continue;
            }
            if monomial.atom.is(1.0) {
                let classes = by_group
                    .get_or_insert_with(|| self.classes(&[group], &(0..whole.rows).collect::<Vec<_>>()));
                terms.push(self.merged(group, monomial, 0..whole.rows, classes));
            } else {
                terms.extend(reduce(monomial));
            }
        }
        terms.retain(|term| term.rows > 0 && !term.value.is(0.0));
        terms
    }

    fn reduced(&self, rows: usize, group: Expr<'g>, monomial: Monomial<'g>) -> Option<Term<'g>> {
        let monomial = Monomial { weight: self.settled(monomial.weight), ..monomial };
        let weights = self.values(monomial.weight);
        let live: Vec<usize> = (0..rows).filter(|&row| weights.at(row) != 0.0).collect();
        if live.is_empty() {
            return None;
        }
        if let Some(term) = self.compressed_squares(group, monomial, &live) {
            return Some(term);
        }
        let classes = self.classes(&[group, monomial.atom], &live);
        // Terms that keep all their rows can share their common parts.
        if classes.first.len() * 4 > rows * 3 && classes.first.len() + 8 > rows {
            return Some(Term { rows, group, value: monomial.weight.weigh(monomial.scale * monomial.atom) });
        }
        Some(self.merged(group, monomial, live.into_iter(), &classes))
    }

    /// One row for each class, with the total of its weights.
    fn merged(
        &self,
        group: Expr<'g>,
        monomial: Monomial<'g>,
        rows: impl Iterator<Item = usize>,
        classes: &Classes,
    ) -> Term<'g> {
        let weights = self.values(monomial.weight);
        let mut totals = vec![0.0; classes.first.len()];
        rows.zip(&classes.of).for_each(|(row, &class)| totals[class as usize] += weights.at(row));
        let taken = self.take(&[group, monomial.atom], &classes.first);
        Term {
            rows: totals.len(),
            group: taken[0],
            value: self.column(totals).weigh(monomial.scale * taken[1]),
        }
    }

    /// Sorts rows by the data that some expressions hold.
    pub fn classes(&self, exprs: &[Expr<'g>], rows: &[usize]) -> Classes {
        let nodes = reachable_through(exprs, |node| node.is_random() && node.varies_by_row());
        let data = nodes.into_iter().filter(|node| node.varies_by_row() && !node.is_random());
        let keys: Vec<Values> = data.map(|node| self.values(node)).collect();
        if keys.is_empty() {
            return Classes { of: vec![0; rows.len()], first: rows[..rows.len().min(1)].to_vec() };
        }
        let mut hashes = vec![0u64; rows.len()];
        for key in &keys {
            for (hash, &row) in hashes.iter_mut().zip(rows) {
                let mixed = (*hash ^ key.at(row).to_bits()).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                *hash = mixed ^ (mixed >> 32);
            }
        }
        let mut known = FxHashMap::default();
        let mut classes = Classes { of: Vec::with_capacity(rows.len()), first: Vec::new() };
        for (&hash, &row) in hashes.iter().zip(rows) {
            let new = classes.first.len() as u32;
            let candidate = *known.entry(hash).or_insert(new);
            let is_same =
                |first: &usize| keys.iter().all(|key| key.at(*first).to_bits() == key.at(row).to_bits());
            let is_known = classes.first.get(candidate as usize).is_some_and(is_same);
            classes.of.push(if is_known { candidate } else { new });
            if !is_known {
                classes.first.push(row);
            }
        }
        classes
    }

    /// The total of the terms in each of `groups` groups, as an expression with a row for each.
    pub fn total_by(&self, groups: usize, terms: impl IntoIterator<Item = Term<'g>>) -> Expr<'g> {
        let (mut parts, mut scattered) = (Vec::new(), Vec::new());
        for whole in terms.into_iter().filter(|term| term.rows > 0 && !term.value.is(0.0)) {
            if let Some(direct) = self.by_group(groups, whole).filter(|_| whole.rows * 2 > groups) {
                parts.push(direct);
                continue;
            }
            for term in self.grouped_terms(whole) {
                match self.by_group(groups, term) {
                    Some(direct) => parts.push(direct),
                    None => scattered.push(term),
                }
            }
        }
        if !scattered.is_empty() {
            let is_non_negative = scattered.iter().all(|term| term.value.bounds().is_non_negative());
            let region = self
                .region(groups, if is_non_negative { Interval::NON_NEGATIVE } else { Interval::ANYTHING });
            self.derive(region, self.additions(region, scattered));
            parts.push(self.read(region, self.positions(0..groups)));
        }
        self.graph.sum(&parts)
    }

    /// Batches that add each term to the slot of its group.
    pub fn additions(
        &self,
        region: super::Region,
        terms: impl IntoIterator<Item = Term<'g>>,
    ) -> Vec<Batch<'g>> {
        let mut sums: Vec<(Term<'g>, Vec<Expr<'g>>)> = Vec::new();
        let mut seen = FxHashMap::default();
        for term in terms {
            let at = *seen.entry((term.rows, term.group)).or_insert(sums.len());
            if at == sums.len() {
                sums.push((term, Vec::new()));
            }
            sums[at].1.push(term.value);
        }
        Batch::merged(
            sums.iter()
                .map(|(term, values)| Batch::add(term.rows, region, term.group, self.graph.sum(values))),
        )
    }

    /// The term's value in each group, if no group has two of its rows.
    fn by_group(&self, groups: usize, term: Term<'g>) -> Option<Expr<'g>> {
        let is_sparse = term.value.is_random() && term.rows * 16 < groups;
        if is_sparse { None } else { self.placed(groups, term, 0.0) }
    }

    /// The same however few its rows are, with `otherwise` in the groups that have none.
    pub fn placed(&self, groups: usize, term: Term<'g>, otherwise: f64) -> Option<Expr<'g>> {
        if term.group.is_random() || term.rows > groups {
            return None;
        }
        let positions = self.values(term.group);
        let mut row_of = vec![None; groups];
        for row in 0..term.rows {
            if row_of[positions.position(row)].replace(row).is_some() {
                return None;
            }
        }
        let rows: Vec<usize> = row_of.iter().map(|row| row.unwrap_or(0)).collect();
        let is_present = self.column(row_of.iter().map(|row| f64::from(row.is_some())));
        let is_in_order = term.rows == groups && rows.is_sorted();
        Some(if is_in_order {
            term.value
        } else {
            is_present.select(self.take(&[term.value], &rows)[0], otherwise)
        })
    }
}
