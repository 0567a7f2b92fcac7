//! Finds each unknown size with the arrays that follow it, and each subset, and gives them jumps.

use super::Move;
use super::draft::{Draft, Drafter};
use super::posterior::{Posterior, Unknown};
use crate::bind::Piece;
use crate::error::{Result, refuse};
use crate::store::{Batch, Region};
use crate::tape::Request;
use crate::update::Method;
use crate::update::jump::{Array, Jumps, Order, Size};
use mcmc_core::expr::{Expr, Op};
use mcmc_core::ir::{Prior, Role};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

/// The elements that one statement defines for one size.
struct Rows<'g> {
    unknown: Rc<Unknown<'g>>,
    extra: f64,
    order: Order,
    /// Each slot, after the turn of the loop that defines it.
    slots: Vec<(usize, usize)>,
    /// The ends of the support, if all the elements are known to share them.
    ends: Option<[f64; 2]>,
}

/// The slot of a size, or else the first of a subset whose size is fixed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    Size(usize),
    Subset(usize),
}

impl<'g> Posterior<'_, 'g> {
    /// Whether its length varies.
    pub fn varies(&self, unknown: &Unknown<'g>) -> bool {
        self.bound.layouts[unknown.variable].shown.is_some()
    }

    /// Whether jumps alone should move it: a size, or a subset whose size is unknown.
    pub fn needs_jumps(&self, unknown: &Unknown<'g>) -> bool {
        (self.bound.model.varies() && self.bound.sizes.variables.contains(&unknown.variable))
            || (unknown.is_subset() && self.varies(unknown))
    }

    /// Each piece that defines an unknown that remains.
    fn definers(&self) -> impl Iterator<Item = (&Piece<'g>, &Prior<Expr<'g>>, &Rc<Unknown<'g>>)> {
        self.bound.pieces.iter().filter_map(|piece| {
            let Role::Unknown { variable, prior, .. } = &piece.statement.role else { return None };
            let first = self.store.values(piece.position).position(0);
            let is_it = |unknown: &&Rc<Unknown<'g>>| {
                unknown.variable == *variable
                    && (!self.is_as_written(unknown) || unknown.positions.contains(&first))
            };
            Some((piece, prior, self.unknowns.iter().find(is_it)?))
        })
    }

    /// For each row of a piece, the slot of its size, and how many more turns its loop takes.
    fn size_of(&self, piece: &Piece<'g>) -> Option<impl Fn(usize) -> (usize, f64)> {
        let (random, fixed): (Vec<_>, Vec<_>) =
            piece.statement.presence?.turns.terms().into_iter().partition(|term| term.is_random());
        let (&[size], Op::Read(region)) = (&random[..], random.first()?.op()) else { return None };
        let [positions, extra] =
            [Some(size.arg(0)).filter(|position| !position.is_random())?, size.graph().sum(&fixed)]
                .map(|expr| self.store.values(expr));
        Some(move |row| (self.store.slots(region).start + positions.position(row), extra.at(row)))
    }

    fn arrays(&self) -> BTreeMap<Owner, BTreeMap<usize, Rows<'g>>> {
        let (store, mut found) = (self.store, BTreeMap::<_, BTreeMap<_, _>>::new());
        for (piece, prior, unknown) in self.definers().filter(|(.., unknown)| self.is_as_written(unknown)) {
            let (size_of, shape) = (self.size_of(piece), &self.bound.layouts[unknown.variable].shape);
            if size_of.is_none() && (piece.statement.presence.is_some() || !unknown.is_subset()) {
                continue;
            }
            let loops = self.bound.model.varying_loops(piece.statement.scope);
            let is_sorted = prior.sorted_between.is_some()
                && loops.iter().all(|each| !self.bound.model.scopes[each.scope].is_users_loop());
            let ends = prior
                .sorted_between
                .filter(|_| unknown.is_subset())
                .unwrap_or(prior.fixed_ends())
                .map(|end| store.values(end));
            let (first, positions) = (store.slots(unknown.region).start, store.values(piece.position));
            let turns = piece.statement.presence.map(|presence| store.values(presence.turn));
            for row in 0..piece.runs.len() {
                let (position, ends) = (positions.position(row), ends.each_ref().map(|end| end.at(row)));
                let (owner, extra, turn) = match size_of.as_ref().zip(turns.as_ref()) {
                    Some((size_of, turns)) => {
                        (Owner::Size(size_of(row).0), size_of(row).1, turns.position(row))
                    }
                    None => {
                        let whole = shape.siblings(position);
                        (Owner::Subset(first + whole.start), whole.len() as f64, position - whole.start)
                    }
                };
                let order = if unknown.is_subset() {
                    Order::Subset(ends)
                } else if is_sorted {
                    Order::Ascending
                } else {
                    Order::Free
                };
                let new =
                    || Rows { unknown: unknown.clone(), extra, order, slots: Vec::new(), ends: Some(ends) };
                let rows = found.entry(owner).or_default().entry(piece.number).or_insert_with(new);
                rows.ends = rows
                    .ends
                    .filter(|&known| known == ends && rows.extra == extra && rows.unknown.id == unknown.id);
                rows.slots.push((turn, first + position));
            }
        }
        found
    }

    /// Draws every absent element afresh, if all have draws.
    pub fn refreshment(&self) -> Option<Vec<Batch<'g>>> {
        let pieces = self
            .definers()
            .filter(|(piece, _, unknown)| piece.statement.presence.is_some() && !unknown.is_subset());
        let batch = |(piece, _, unknown): (&Piece<'g>, _, &Rc<Unknown<'g>>)| {
            let presence = piece.statement.presence.filter(|_| self.is_as_written(unknown))?;
            // What is derived from the unknowns is brought up to date only once, before all the draws.
            let is_ready = |&(region, read): &(Region, Expr<'g>)| {
                region != unknown.region && self.store.recipe(region).is_none() && self.can_read(region, read)
            };
            let draw = presence
                .draw
                .filter(|&draw| self.store.reads(&[draw, presence.holds]).iter().all(is_ready))?;
            let value = presence.holds.select(self.store.read(unknown.region, piece.position), draw);
            Some(Batch::set(piece.runs.len(), unknown.region, piece.position, value))
        };
        pieces.map(batch).collect::<Option<Vec<_>>>().filter(|batches| !batches.is_empty())
    }
}

impl Rows<'_> {
    /// The elements, if they can trade places.
    fn array(mut self) -> Option<Array> {
        self.slots.sort_unstable();
        let turns: Vec<_> = self.slots.chunk_by(|a, b| a.0 == b.0).collect();
        let width = turns[0].len();
        let is_even =
            turns.iter().enumerate().all(|(turn, slots)| slots.len() == width && slots[0].0 == turn);
        let slots = self.slots.iter().map(|&(_, slot)| slot).collect();
        (is_even && self.ends.is_some() && (width == 1 || self.order == Order::Free)).then_some(Array {
            slots,
            width,
            extra: self.extra,
            order: self.order,
        })
    }
}

impl<'g> Drafter<'_, '_, 'g> {
    /// Returns the ids of the unknowns that need no other update.
    pub fn add_jumps(&self, draft: &mut Draft<'g>) -> Result<Vec<usize>> {
        let (posterior, store, mut arrays) = (self.posterior, self.posterior.store, self.posterior.arrays());
        let is_open = |unknown: &Rc<Unknown<'g>>| self.choices.asked(unknown).is_none();
        let (mut all, mut movers) = (Vec::new(), Vec::new());
        for unknown in posterior.unknowns.iter().filter(|unknown| is_open(unknown)) {
            let (first, before) = (store.slots(unknown.region).start, all.len());
            if unknown.is_subset() {
                all.extend(
                    unknown.positions.iter().filter_map(|position| {
                        Some((None, arrays.remove(&Owner::Subset(first + position))?))
                    }),
                );
            } else if posterior.needs_jumps(unknown) {
                for rows in &unknown.priors {
                    let ([low, high], positions) =
                        (rows.prior.fixed_ends().map(|end| store.values(end)), store.values(rows.position));
                    all.extend((0..rows.rows).map(|row| {
                        let size = Size {
                            slot: first + positions.position(row),
                            low: low.at(row),
                            high: high.at(row),
                        };
                        (Some(size), arrays.remove(&Owner::Size(size.slot)).unwrap_or_default())
                    }));
                }
            }
            movers.extend((all.len() > before).then(|| unknown.clone()));
        }

        let (mut moves, mut carried) = (Vec::new(), movers.clone());
        for (size, rows) in all {
            let mut jumps = Jumps { size, arrays: Vec::new() };
            for (unknown, array) in
                rows.into_values().filter_map(|rows| Some((rows.unknown.clone(), rows.array()?)))
            {
                if movers.iter().all(|known| known.id != unknown.id) && unknown.is_subset() {
                    movers.push(unknown.clone());
                }
                jumps.arrays.push(array);
                carried.extend(carried.iter().all(|known| known.id != unknown.id).then_some(unknown));
            }
            jumps
                .arrays
                .sort_by_key(|array| (!matches!(array.order, Order::Subset(_)), array.order == Order::Free));
            moves.push(jumps);
        }
        let is_stranded = |unknown: &&Rc<Unknown<'g>>| {
            unknown.is_subset()
                && posterior.needs_jumps(unknown)
                && !(is_open(unknown) && movers.iter().any(|known| known.id == unknown.id))
        };
        if let Some(subset) = posterior.unknowns.iter().find(is_stranded) {
            return refuse(format!(
                "{} is a subset of unknown size, which only jumps can move; that size must be one unknown plus a number, and neither may have another update",
                subset.name
            ));
        }
        let refresh = posterior
            .refreshment()
            .map(|results| Request { results: &results, ..Request::default() }.compile(store));
        draft.moves.extend(refresh.map(|program| Move::Refresh(Arc::new(program))));
        if !moves.is_empty() {
            let density = Arc::new(posterior.density_of(&carried));
            let varies = moves.iter().any(|jumps| jumps.size.is_some());
            let reason = match (varies, carried.len() > movers.len()) {
                (false, _) => "it is a subset, whose members move one at a time",
                (_, false) => "the dimension varies, and no element needs to be proposed",
                _ => "the dimension varies; new elements are proposed from their priors",
            };
            let step = self.step(
                &movers,
                if varies { Method::ReversibleJump } else { Method::RandomWalk },
                reason.into(),
            );
            draft.push(step, moves.into_iter().map(|jumps| Move::Jump(density.clone(), Arc::new(jumps))));
        }
        Ok(movers.iter().map(|unknown| unknown.id).collect())
    }
}
