//! The extent of each variable, and which run of which statement defines each element.

use super::{Binder, MOST_ROWS, refusal};
use crate::data::{Shape, element_name};
use crate::error::{Problem, Result};
use crate::store::Region;
use mcmc_core::expr::Interval;
use mcmc_core::ir::Role;
use std::collections::BTreeMap;

pub struct Layout {
    pub shape: Shape,
    /// Holds the elements that have priors.
    pub unknowns: Region,
    /// Holds the elements that `let`s define, at the same positions.
    pub lets: Region,
    /// If its length varies, holds each element as users see it, which is NaN while it is absent.
    pub shown: Option<Region>,
    /// The statement that defines each element, and its run. A hole has none.
    pub definers: Vec<Option<(u32, u32)>>,
    /// For each defining statement, the position that each of its runs defines.
    pub(super) positions: BTreeMap<usize, Vec<usize>>,
}

impl Layout {
    /// The regions that its draws are recorded from.
    pub fn recorded(&self) -> Vec<Region> {
        self.shown.map_or(vec![self.unknowns, self.lets], |shown| vec![shown])
    }
}

impl<'g> Binder<'_, 'g> {
    pub(super) fn layout(&self, variable: usize) -> Result<&Layout> {
        let facts = &self.model.variables[variable];
        let text = self.model.definitions(variable).next().map_or("", |(_, statement)| &statement.text);
        self.layouts[variable].get(text, || {
            let mut positions = BTreeMap::new();
            for (number, statement) in self.model.definitions(variable) {
                positions.insert(number, vec![0; self.frame(statement.scope)?.rows]);
            }
            let mut shape = Shape::default();
            shape.deepen(facts.rank);
            for depth in 0..facts.rank {
                self.descend(&facts.name, depth, &mut shape, &mut positions)?;
            }

            let mut definers = vec![None; shape.elements()];
            for (&number, positions) in &positions {
                for (run, &position) in positions.iter().enumerate() {
                    if definers[position].replace((number as u32, run as u32)).is_some() {
                        let name = element_name(&facts.name, &shape.index(facts.rank, position));
                        return Err(refusal(
                            Problem::Duplicate,
                            format!("{name} is defined twice"),
                            &self.model.statements[number].text,
                        ));
                    }
                }
            }
            let bounds = self.bounds_of(variable)?;
            let [unknowns, lets] = [false, true].map(|is_let| {
                let is_used = positions.keys().any(|&number| self.is_let(number) == is_let);
                self.store.region(if is_used { shape.elements() } else { 0 }, bounds)
            });
            let varies = self.model.definitions(variable).any(|(_, statement)| statement.presence.is_some());
            let shown = varies.then(|| self.store.region(shape.elements(), Interval::ANYTHING));
            Ok(Layout { shape, unknowns, lets, shown, definers, positions })
        })
    }

    pub(super) fn is_let(&self, statement: usize) -> bool {
        matches!(self.model.statements[statement].role, Role::Let { .. })
    }

    /// Finds the rows' lengths at one depth, and moves each definition down into its row.
    fn descend(
        &self,
        name: &str,
        depth: usize,
        shape: &mut Shape,
        rows: &mut BTreeMap<usize, Vec<usize>>,
    ) -> Result<()> {
        let mut lengths = vec![0; shape.count(depth)];
        let (mut indices, mut total) = (Vec::new(), 0);
        for (&number, rows) in rows.iter() {
            let statement = &self.model.statements[number];
            let (_, index) = statement.role.defines().expect("only definitions are listed");
            let values = self.integers(&statement.text, self.frame(statement.scope)?, index[depth])?;
            for (run, &row) in rows.iter().enumerate() {
                let position = values.at(run);
                if position < 0.0 {
                    return Err(refusal(
                        Problem::Index,
                        format!("{name} is defined at the negative index {position}"),
                        &statement.text,
                    ));
                }
                let length = lengths[row].max((position as usize).min(MOST_ROWS) + 1);
                total += length - std::mem::replace(&mut lengths[row], length);
                if total > MOST_ROWS {
                    let message = format!(
                        "the index {position} gives {name} more than the limit of {MOST_ROWS} elements"
                    );
                    return Err(refusal(Problem::TooLarge, message, &statement.text));
                }
            }
            indices.push(values);
        }
        lengths.into_iter().for_each(|length| shape.push_row(depth, length));
        for (rows, values) in rows.values_mut().zip(indices) {
            rows.iter_mut()
                .enumerate()
                .for_each(|(run, row)| *row = shape.starts(depth)[*row] + values.position(run));
        }
        Ok(())
    }

    /// A test of whether a run of statement `first` comes before a run of statement `second`.
    pub(super) fn precedence(&self, first: usize, second: usize) -> Result<impl Fn(usize, usize) -> bool> {
        let [a, b] = [first, second].map(|number| self.model.statements[number].scope);
        let loops =
            self.model.loops(a).zip(self.model.loops(b)).take_while(|(a, b)| a.scope == b.scope).count();
        let counters = self.frame(a)?.counters.iter().zip(&self.frame(b)?.counters).take(loops);
        let counters: Vec<_> =
            counters.map(|(a, b)| (self.store.values(a.1), self.store.values(b.1))).collect();
        Ok(move |run_a, run_b| {
            let mut turns = counters.iter().map(|(a, b)| (a.at(run_a), b.at(run_b)));
            turns.find(|(a, b)| a != b).map_or(first < second, |(a, b)| a < b)
        })
    }
}
