//! Puts formulas in place of the reads of some slots.

use super::{Batch, Region, Store};
use mcmc_core::expr::{Expr, Op};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Formulas<'g> {
    /// Each with its number of rows.
    values: Vec<(usize, Expr<'g>)>,
    /// For each position of a region that has one: its formula, and its row there.
    sources: FxHashMap<Region, Vec<Option<(usize, usize)>>>,
}

impl<'g> Formulas<'g> {
    /// Takes the values that a batch sets as the formulas of those slots.
    pub fn add(&mut self, store: &Store<'g>, batch: &Batch<'g>) {
        for write in &batch.writes {
            let sources = self
                .sources
                .entry(write.region)
                .or_insert_with(|| vec![None; store.slots(write.region).len()]);
            let positions = store.values(write.position);
            (0..batch.rows).for_each(|row| sources[positions.position(row)] = Some((self.values.len(), row)));
            self.values.push((batch.rows, write.value));
        }
    }

    /// The formula and its row, for each row of a read whose positions are data.
    fn sources(&self, store: &Store<'g>, read: Expr<'g>) -> Option<Vec<Option<(usize, usize)>>> {
        let Op::Read(region) = read.op() else { return None };
        let sources = self.sources.get(&region).filter(|_| !read.arg(0).is_random())?;
        let found: Vec<_> =
            store.values(read.arg(0)).iter().map(|position| sources[position as usize]).collect();
        found.iter().any(Option::is_some).then_some(found)
    }

    /// What a read stands for, if one formula serves all its rows and `is_worthwhile` accepts that
    /// formula, given whether the read has more rows than it.
    pub fn of(
        &self,
        store: &Store<'g>,
        read: Expr<'g>,
        is_worthwhile: impl Fn(Expr<'g>, bool) -> bool,
    ) -> Option<Expr<'g>> {
        let (numbers, rows): (Vec<usize>, Vec<usize>) =
            self.sources(store, read)?.into_iter().collect::<Option<_>>()?;
        let (count, value) = self.values[numbers[0]];
        let is_usable =
            numbers.iter().all(|&number| number == numbers[0]) && is_worthwhile(value, rows.len() > count);
        is_usable.then(|| store.take(&[value], &rows)[0])
    }

    /// The expressions with no such reads left, in parts where rows need different formulas.
    /// Nothing if that takes more than `most_steps`, as it does for a long recurrence.
    pub fn inline(
        &self,
        store: &Store<'g>,
        rows: usize,
        roots: Vec<Expr<'g>>,
        most_steps: usize,
    ) -> Option<Vec<(usize, Vec<Expr<'g>>)>> {
        let (mut pending, mut parts) = (vec![(rows, roots)], Vec::new());
        for _ in 0..most_steps {
            let Some((rows, roots)) = pending.pop() else { return Some(parts) };
            let changed = store.substitute(&roots, |node| self.of(store, node, |_, _| true));
            if changed != roots {
                pending.push((rows, changed));
            } else if let Some(sources) =
                store.reads(&roots).into_iter().find_map(|(_, read)| self.sources(store, read))
            {
                let mut groups = BTreeMap::<_, Vec<usize>>::new();
                sources.iter().enumerate().for_each(|(row, source)| {
                    groups.entry(source.map(|(number, _)| number)).or_default().push(row)
                });
                pending.extend(groups.into_values().map(|rows| (rows.len(), store.take(&roots, &rows))));
            } else {
                parts.push((rows, roots));
            }
        }
        None
    }
}
