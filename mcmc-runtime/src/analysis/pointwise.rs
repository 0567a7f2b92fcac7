//! The log likelihood of each observation at each draw, with all its constants.

use crate::bind::{Bound, Definition, Observations};
use crate::error::{Error, Result, refuse};
use crate::fit::{Draws, Fit, Layout, Recording, Results};
use crate::model::Model;
use crate::numeric::{BATCH, LANES, Rng};
use crate::store::Term;
use crate::tape::{Memory, Request};
use mcmc_core::expr::{Graph, Interval};
use mcmc_core::ir::Role;
use rand::SeedableRng;
use std::sync::Arc;

/// About how many values are held at once.
const SHARE: usize = 1 << 22;
/// Past this many slots, states are evaluated in narrow batches.
const MANY_SLOTS: usize = 1 << 18;

/// In place of a group, for an observation that is in none.
pub const UNGROUPED: usize = usize::MAX;

pub struct Pointwise<'g> {
    bound: Bound<'g>,
    observations: Observations,
    /// It has every unknown.
    pub recording: Recording,
}

impl<'g> Pointwise<'g> {
    pub fn new(graph: &'g Graph, results: &Results, definition: Definition) -> Result<Self> {
        let bound = Bound::new(graph, &results.model(definition))?;
        bound.refuse_unnormalised("pointwise log likelihood")?;
        let mut this =
            Self { observations: bound.observations(), bound, recording: results.recording.clone() };
        if let Some(gapped) = this.observations.gapped {
            return refuse(format!(
                "{} is missing in part, so it has no pointwise log likelihood",
                this.name(gapped)
            ));
        }
        if this.len() == 0 {
            return refuse("nothing is observed, so there is no pointwise log likelihood");
        }
        this.recording = results.complete(definition)?.clone();
        Ok(this)
    }

    pub fn len(&self) -> usize {
        self.observations.firsts.len()
    }

    /// The statement of an observation, and its loops' counters.
    pub fn name(&self, observation: usize) -> String {
        let (piece, row) = self.observations.firsts[observation];
        let piece = &self.bound.pieces[piece];
        format!("\"{}\"{}", piece.statement.text, self.bound.place(piece, row))
    }

    /// For each observation, the counter of its outermost loop, if it is in one.
    pub fn rows(&self) -> Vec<Option<usize>> {
        let outermost: Vec<_> =
            (0..self.bound.pieces.len()).map(|piece| self.bound.loops(piece).into_iter().next()).collect();
        let row = |&(piece, row): &(usize, usize)| {
            Some(outermost[piece].as_ref()?.1.position(self.bound.pieces[piece].runs[row]))
        };
        self.observations.firsts.iter().map(row).collect()
    }

    /// For each observation, the first number that it observes, or NaN.
    pub fn data(&self) -> Vec<f64> {
        let datum = |&(piece, row): &(usize, usize)| match self.bound.pieces[piece].statement.role {
            Role::Evidence { observed: Some(value) } => self.bound.store.values(value).at(row),
            _ => f64::NAN,
        };
        self.observations.firsts.iter().map(datum).collect()
    }

    /// How many groups are evaluated at once.
    pub fn share(&self) -> usize {
        (SHARE / self.recording.len()).max(BATCH)
    }

    /// Sums the observations by their groups, which count from 0. `visit` gets the first group of each
    /// share, and each of its groups' draws in turn.
    pub fn each_share(
        &self,
        groups: &[usize],
        visit: &mut dyn FnMut(usize, &[f64]) -> Result<()>,
    ) -> Result<()> {
        let (store, draws, share) = (&self.bound.store, self.recording.len(), self.share());
        let count = groups.iter().filter(|&&group| group != UNGROUPED).max().map_or(0, |last| last + 1);
        // For each share and each piece: its rows there, and their groups.
        let mut members =
            vec![vec![(Vec::new(), Vec::new()); self.observations.pieces.len()]; count.div_ceil(share)];
        for (piece, (_, owners)) in self.observations.pieces.iter().enumerate() {
            for (row, group) in
                owners.iter().enumerate().filter_map(|(row, owner)| Some((row, groups[(*owner)?])))
            {
                if let Some(pieces) = members.get_mut(group / share) {
                    pieces[piece].0.push(row);
                    pieces[piece].1.push(group % share);
                }
            }
        }
        let (totals, mut values) = (store.region(share.min(count), Interval::ANYTHING), Vec::new());
        let width = if store.slot_count() > MANY_SLOTS { LANES } else { BATCH };
        let (mut memory, inputs) = (Memory::new(store.slot_count(), width), self.inputs());
        for (first, pieces) in (0..count).step_by(share).zip(members) {
            let terms =
                pieces.into_iter().zip(&self.observations.pieces).filter(|((rows, _), _)| !rows.is_empty());
            let terms = terms.map(|((rows, groups), &(piece, _))| Term {
                rows: rows.len(),
                group: store.positions(groups),
                value: store.take(&[self.bound.pieces[piece].statement.checked_density()], &rows)[0],
            });
            let program =
                Request { results: &store.additions(totals, terms), ..Request::default() }.compile(store);
            let needed: Vec<_> =
                inputs.iter().filter(|(region, ..)| program.regions.contains(region)).collect();
            values.resize(share.min(count - first) * draws, 0.0);
            for start in (0..draws).step_by(width) {
                let lanes = width.min(draws - start);
                for (_, slot, column) in &needed {
                    memory.slots_mut(&(*slot..slot + 1))[..lanes]
                        .copy_from_slice(&column.as_slice()[start..][..lanes]);
                }
                program.run(&mut memory, &mut Rng::seed_from_u64(0));
                for (column, sums) in
                    values.chunks_mut(draws).zip(memory.slots(&store.slots(totals)).chunks(width))
                {
                    column[start..][..lanes].copy_from_slice(&sums[..lanes]);
                }
            }
            visit(first, &values)?;
        }
        Ok(())
    }

    /// The region, the slot and the draws of each element of an unknown.
    fn inputs(&self) -> Vec<(u32, usize, Draws)> {
        let mut inputs = Vec::new();
        for (layout, variable) in self.bound.layouts.iter().zip(&self.recording.layout.variables) {
            let columns = variable.iter().flat_map(|variable| &variable.columns);
            for (slot, column) in self.bound.store.slots(layout.unknowns).zip(columns) {
                inputs.extend(
                    column.map(|(k, _)| (layout.unknowns, slot, self.recording.column(Some(k), false))),
                );
            }
        }
        inputs
    }

    pub fn all(&self) -> Result<Vec<Draws>> {
        let layout = Arc::new(Layout { columns: self.len(), ..Layout::default() });
        let mut all = Recording::new(layout, self.recording.chains, self.recording.draws)?;
        self.each_share(&(0..self.len()).collect::<Vec<_>>(), &mut |first, values| {
            all.values_mut()[first * self.recording.len()..][..values.len()].copy_from_slice(values);
            Ok(())
        })?;
        Ok((0..self.len()).map(|k| all.column(Some(k), false)).collect())
    }
}

/// What `export` makes of the log likelihood. It is nothing for a fit that has none.
pub fn exported_log_likelihood<T>(
    results: &Results,
    model: Option<Definition>,
    export: impl FnOnce(&Pointwise) -> Result<T>,
) -> Result<Option<T>> {
    let graph = Graph::default();
    match model.map(|definition| Pointwise::new(&graph, results, definition)) {
        Some(Ok(pointwise)) => export(&pointwise).map(Some),
        None | Some(Err(Error::Setting(_))) => Ok(None),
        Some(Err(error)) => Err(error),
    }
}

impl<M: Model> Fit<M> {
    /// The log likelihood of each observation, given every unknown. An observation is one run of an
    /// `observe` or a `factor`, and they come in the order in which the model runs them. A missing
    /// value is none.
    ///
    /// # Errors
    /// If nothing is observed, a vector is missing in part, or as for [`points`](Self::points).
    pub fn log_likelihood(&self) -> Result<Vec<Draws>> {
        Pointwise::new(&Graph::default(), &self.results, M::DEFINITION)?.all()
    }
}
