//! The runs of a block, as columns of loop counters.

use super::{Binder, MOST_ROWS, refusal};
use crate::error::{Problem, Result};
use crate::store::{Store, Values};
use mcmc_core::expr::Expr;
use mcmc_core::ir::{Control, Model};

#[derive(Clone)]
pub struct Frame<'g> {
    pub rows: usize,
    /// The tag and the values of each counter, outermost first.
    pub counters: Vec<(u32, Expr<'g>)>,
}

impl<'g> Frame<'g> {
    pub fn take(&self, store: &Store<'g>, rows: &[usize]) -> Self {
        let counters = self.counters.iter().map(|&(tag, values)| (tag, store.take(&[values], rows)[0]));
        Self { rows: rows.len(), counters: counters.collect() }
    }

    /// A row for each turn of a loop inside each of these rows, and the row that it came from.
    pub fn expand(
        &self,
        store: &Store<'g>,
        tag: u32,
        [from, to]: &[Values; 2],
        text: &str,
    ) -> Result<(Self, Vec<usize>)> {
        let turns = |row: usize| (to.at(row) - from.at(row)).max(0.0);
        let total: f64 = (0..self.rows).map(turns).sum();
        if total > MOST_ROWS as f64 {
            return Err(refusal(
                Problem::TooLarge,
                format!("this would run {total:e} times, and the limit is {MOST_ROWS}"),
                text,
            ));
        }
        let (mut parents, mut values) =
            (Vec::with_capacity(total as usize), Vec::with_capacity(total as usize));
        for row in 0..self.rows {
            parents.resize(parents.len() + turns(row) as usize, row);
            values.extend((0..turns(row) as i64).map(|k| from.at(row) + k as f64));
        }
        let mut frame = self.take(store, &parents);
        frame.counters.push((tag, store.column(values)));
        Ok((frame, parents))
    }

    /// The user's loop counters in one row, as ", at i = 3".
    pub fn place(&self, model: &Model<Expr<'g>>, store: &Store<'g>, row: usize) -> String {
        let name = |tag: u32| {
            let scope = model
                .scopes
                .iter()
                .find(|s| matches!(s.control, Control::Loop { counter, .. } if counter == tag))?;
            scope.text.strip_prefix("for ")?.split(' ').next()
        };
        let named = self
            .counters
            .iter()
            .filter_map(|&(tag, values)| Some(format!("{} = {}", name(tag)?, store.values(values).at(row))));
        let named: Vec<String> = named.collect();
        if named.is_empty() { String::new() } else { format!(", at {}", named.join(", ")) }
    }
}

impl<'g> Binder<'_, 'g> {
    pub(super) fn frame(&self, scope: Option<usize>) -> Result<&Frame<'g>> {
        let Some(number) = scope else { return Ok(&self.top) };
        let scope = &self.model.scopes[number];
        self.frames[number].get(&scope.text, || {
            let outer = self.frame(scope.parent)?;
            match scope.control {
                Control::Loop { counter, from, mut to } => {
                    if to.is_random() {
                        to = to.constant(self.bounds_in(&scope.text, scope.parent, to)?.high.floor());
                        if !to.bounds().is_finite() {
                            return Err(refusal(
                                Problem::TooLarge,
                                "this end has no limit; make it an integer unknown, or bound it with `min`",
                                &scope.text,
                            ));
                        }
                    }
                    let ends =
                        [self.integers(&scope.text, outer, from)?, self.integers(&scope.text, outer, to)?];
                    if outer.rows > 0 && scope.is_users_loop() {
                        self.usage.borrow_mut().note_loop(counter, number, &ends[1]);
                    }
                    Ok(outer.expand(self.store, counter, &ends, &scope.text)?.0)
                }
                Control::When(condition) => {
                    let holds = self.integers(&scope.text, outer, condition)?;
                    Ok(outer.take(
                        self.store,
                        &(0..outer.rows).filter(|&row| holds.at(row) != 0.0).collect::<Vec<_>>(),
                    ))
                }
            }
        })
    }

    /// The whole numbers that an expression of data has in each row.
    pub(super) fn integers(&self, text: &str, frame: &Frame<'g>, expr: Expr<'g>) -> Result<Values> {
        let mut parts = self.each_part(None, text, frame, |pass| pass.integers(expr))?;
        if parts.len() == 1 {
            return Ok(parts.remove(0).1);
        }
        let mut all = vec![0.0; frame.rows];
        for (rows, values) in parts {
            rows.iter().enumerate().for_each(|(k, &row)| all[row] = values.at(k));
        }
        Ok(self.store.values(self.store.column(all)))
    }
}
