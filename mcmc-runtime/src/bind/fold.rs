//! Binds sums and products: unrolled if they are short, and otherwise as rows or as running totals.

use super::expression::{Attempt, Pass};
use crate::error::Problem;
use crate::store::{Batch, Term, Values};
use mcmc_core::expr::{Binary, Expr, Fold, Interval, Op, reachable};
use rustc_hash::{FxHashMap, FxHashSet};

/// A sum with more terms than this, or with more different lengths than that, becomes rows.
const MOST_UNROLLED: f64 = 2048.0;
const MOST_LENGTHS: usize = 32;

/// Which nodes change with a counter. Binding makes some that the body does not hold.
struct Stale<'g> {
    tag: u32,
    verdicts: FxHashMap<Expr<'g>, bool>,
}

impl<'g> Stale<'g> {
    fn forget(&mut self, known: &mut FxHashMap<Expr<'g>, Expr<'g>>) {
        let new: Vec<_> = known.keys().copied().filter(|node| !self.verdicts.contains_key(node)).collect();
        for node in reachable(&new) {
            let is_stale =
                node.op() == Op::Counter(self.tag) || node.args().iter().any(|arg| self.verdicts[arg]);
            self.verdicts.insert(node, is_stale);
        }
        known.retain(|node, _| !self.verdicts[node]);
    }
}

/// By halves, since identities such as that for a log recurse into a product.
fn product<'g>(factors: &[Expr<'g>]) -> Option<Expr<'g>> {
    let (left, right) = factors.split_at(factors.len() / 2);
    if left.is_empty() { right.first().copied() } else { Some(product(left)? * product(right)?) }
}

impl<'g> Pass<'_, 'g> {
    pub fn fold(&mut self, node: Expr<'g>, fold: Fold, tag: u32) -> Attempt<Expr<'g>> {
        let (from, to) = (self.bind(node.arg(0))?, self.bind(node.arg(1))?);
        let furthest = [from.bounds().low, to.bounds().high];
        if (from.is_random() || to.is_random()) && furthest.iter().all(|end| end.is_finite()) {
            // Where unknowns set the ends, the fold runs as far as they can go, and masks the rest.
            let [from, to] = [(0, from), (1, to)].map(|(k, end)| {
                let limit = node
                    .arg(k)
                    .parts(Binary::Min)
                    .and_then(|(a, b)| [a, b].into_iter().find(|part| k == 1 && !part.is_random()));
                let furthest = node.constant(furthest[k].floor());
                if end.is_random() {
                    limit.map_or(furthest, |limit| limit.at_most(furthest))
                } else {
                    node.arg(k)
                }
            });
            let neutral = match fold {
                Fold::Sum => 0.0,
                Fold::Product => 1.0,
                Fold::LogSumExp => f64::NEG_INFINITY,
            };
            let term = |k: Expr<'g>| {
                node.arg(0)
                    .less_or_equal(k)
                    .and(k.less(node.arg(1)))
                    .select(node.arg(2).with_counter(tag, k), neutral)
            };
            return self.bind(node.graph().fold(fold, (from, to), term));
        }
        let ends = [self.integers(node.arg(0))?, self.integers(node.arg(1))?];
        let was_in_fold = std::mem::replace(&mut self.is_in_fold, true);
        let result = self.fold_between(node.arg(2), fold, tag, &ends);
        self.is_in_fold = was_in_fold;
        result
    }

    fn fold_between(
        &mut self,
        body: Expr<'g>,
        fold: Fold,
        tag: u32,
        ends: &[Values; 2],
    ) -> Attempt<Expr<'g>> {
        let store = self.binder.store;
        let rows = if let [Values::Same(_), Values::Same(_)] = ends { 1 } else { self.frame.rows };
        let lengths = store.column((0..rows).map(|row| (ends[1].at(row) - ends[0].at(row)).max(0.0)));
        let values = store.values(lengths);
        let different = (0..rows).map(|row| values.at(row).to_bits()).collect::<FxHashSet<_>>().len();
        let most = if body.is_random() { MOST_UNROLLED } else { 64.0 };
        if fold == Fold::Sum && (lengths.bounds().high > most || different > MOST_LENGTHS) {
            let running = if different > MOST_LENGTHS { self.running_total(body, tag, ends)? } else { None };
            return running.map_or_else(|| self.sum_as_rows(body, tag, ends), Ok);
        }
        let length = self.uniform(lengths)?;
        if length > super::MOST_ROWS as f64 / 100.0 {
            return self.fail(
                Problem::TooLarge,
                format!("this has {length} terms, and the limit is {}", super::MOST_ROWS / 100),
            );
        }

        let from = store.column((0..rows).map(|row| ends[0].at(row)));
        let (mut terms, mut stale) = (Vec::new(), Stale { tag, verdicts: FxHashMap::default() });
        stale.forget(&mut self.known);
        for k in 0..length as usize {
            self.frame.counters.push((tag, from + k as f64));
            let term = self.bind(body);
            self.frame.counters.pop();
            stale.forget(&mut self.known);
            terms.push(term?);
        }
        Ok(match fold {
            Fold::Sum => store.graph.sum(&terms),
            Fold::Product => product(&terms).unwrap_or(store.constant(1.0)),
            Fold::LogSumExp => store.graph.build(Op::LogSumExp, &terms),
        })
    }

    /// Sums that differ only in where they end, as the steps of one recurrence. Nothing unless that
    /// saves most of their terms.
    fn running_total(
        &mut self,
        body: Expr<'g>,
        tag: u32,
        [from, to]: &[Values; 2],
    ) -> Attempt<Option<Expr<'g>>> {
        let (store, rows) = (self.binder.store, self.frame.rows);
        if !body.is_random() || !self.path.is_empty() {
            return Ok(None);
        }
        let mut shared = self.counters(body.free_counters().into_iter().filter(|&other| other != tag));
        shared.push(store.column(from.iter()));
        let (classes, length) = (store.classes(&shared, &(0..rows).collect::<Vec<_>>()), |row: usize| {
            (to.at(row) - from.at(row)).max(0.0) as usize
        });
        let mut longest = classes.first;
        for (row, &class) in classes.of.iter().enumerate() {
            longest[class as usize] = std::cmp::max_by_key(longest[class as usize], row, |&row| length(row));
        }
        if 8 * longest.iter().map(|&row| length(row)).sum::<usize>() > (0..rows).map(length).sum() {
            return Ok(None);
        }

        let ends = [from, to].map(|end| store.values(store.column(longest.iter().map(|&row| end.at(row)))));
        let (frame, owners) = self.frame.take(store, &longest).expand(store, tag, &ends, self.text)?;
        // Each class has a 0, and then a total after each of its terms.
        let starts: Vec<usize> = longest
            .iter()
            .scan(0, |next, &row| Some(std::mem::replace(next, *next + length(row) + 1)))
            .collect();
        let region = store.region(frame.rows + longest.len(), Interval::ANYTHING);
        let parents: Vec<usize> = owners.iter().map(|&class| longest[class]).collect();
        let steps = self.over(frame, &parents, 0).each_part(|pass| pass.bind(body))?.into_iter().map(
            |(rows, term)| {
                let before = store.positions(rows.iter().map(|&row| row + owners[row]));
                Batch::set(rows.len(), region, store.settled(before + 1.0), store.read(region, before) + term)
            },
        );
        store.derive(
            region,
            steps.chain([Batch::set(
                starts.len(),
                region,
                store.positions(starts.iter().copied()),
                store.constant(0.0),
            )]),
        );
        Ok(Some(store.read(
            region,
            store.positions((0..rows).map(|row| starts[classes.of[row] as usize] + length(row))),
        )))
    }

    /// A long or ragged sum, with a row for each term.
    fn sum_as_rows(&mut self, body: Expr<'g>, tag: u32, ends: &[Values; 2]) -> Attempt<Expr<'g>> {
        let store = self.binder.store;
        let varies = |node: Expr| {
            self.frame.counters.iter().any(|&(tag, v)| node.op() == Op::Counter(tag) && v.varies_by_row())
        };
        let is_guarded =
            !self.binder.functions.is_empty() && self.path.iter().any(|holds| holds.varies_by_row());
        let is_shared =
            matches!(ends, [Values::Same(_), Values::Same(_)]) && !body.any(varies) && !is_guarded;
        let outer = if is_shared { self.frame.take(store, &[0]) } else { self.frame.clone() };
        let (frame, parents) = outer.expand(store, tag, ends, self.text)?;
        let parts = self.over(frame, &parents, 0).each_part(|pass| pass.bind(body))?;
        let terms = parts.into_iter().map(|(rows, value)| Term {
            rows: rows.len(),
            group: store.positions(rows.iter().map(|&row| parents[row])),
            value,
        });
        Ok(store.total_by(outer.rows, terms))
    }
}
