//! How far an unknown size can go, and so how much room its arrays get.
//!
//! One that can be large gets some room at first. If a draw then reaches the end of that, the run
//! starts again with more, so the posterior is never cut short.

use crate::bind::{Binder, Bound, refusal};
use crate::error::{Error, Problem, Result};
use crate::store::{Batch, Region};
use mcmc_core::expr::{Expr, Interval, Op, Source, reachable};
use mcmc_core::ir::{Control, Kind, Model, Role};
use std::cell::RefCell;

/// How far above its least value a size may go, at first and at most.
pub const FIRST_ROOM: usize = 32;
pub const MOST_ROOM: usize = 2048;

/// The unknowns that the ends of loops and sums depend on.
pub struct Sizes {
    pub variables: Vec<usize>,
    room: usize,
    /// Those that could go further than there is room for, and where they stop.
    pub capped: RefCell<Vec<(usize, f64)>>,
}

impl Sizes {
    pub fn of(model: &Model<Expr>, room: usize) -> Self {
        let loops = model
            .scopes
            .iter()
            .filter_map(|scope| if let Control::Loop { to, .. } = scope.control { Some(to) } else { None });
        let folds = reachable(&model.roots())
            .into_iter()
            .filter(|node| matches!(node.op(), Op::Fold(..)))
            .map(|fold| fold.arg(1));
        let ends: Vec<_> = loops
            .chain(folds.filter(|to| to.bounds().high == f64::INFINITY))
            .filter(|to| to.is_random())
            .collect();
        let read = reachable(&ends);
        let is_size = |&variable: &usize| {
            model.variables[variable].kind == Kind::Integer
                && model.is_unknown(variable)
                && read.iter().any(|node| node.op() == Op::Element(Source::Variable(variable as u32)))
        };
        Self {
            variables: (0..model.variables.len()).filter(is_size).collect(),
            room,
            capped: RefCell::default(),
        }
    }

    pub fn cap(&self, variable: usize) -> Option<f64> {
        self.capped.borrow().iter().find(|(capped, _)| *capped == variable).map(|&(_, cap)| cap)
    }
}

impl<'g> Binder<'_, 'g> {
    /// Bounds on an expression in every run of a scope.
    pub(in crate::bind) fn bounds_in(
        &self,
        text: &str,
        scope: Option<usize>,
        expr: Expr<'g>,
    ) -> Result<Interval> {
        let parts = self.each_part(None, text, self.frame(scope)?, |pass| {
            Ok(self.store.settled(pass.bind(expr)?).bounds())
        })?;
        Ok(parts
            .into_iter()
            .map(|(_, bounds)| bounds)
            .reduce(Interval::union)
            .unwrap_or(Interval::new(0.0, 0.0)))
    }

    /// Bounds on a variable's elements. Those of a size take in the data, and the room.
    pub(in crate::bind) fn bounds_of(&self, variable: usize) -> Result<Interval> {
        let written = self.model.variables[variable].bounds;
        if !self.sizes.variables.contains(&variable) {
            return Ok(written);
        }
        let (mut low, mut high) = (f64::NEG_INFINITY, f64::NEG_INFINITY);
        for (_, statement) in self.model.definitions(variable) {
            let [least, most] = match &statement.role {
                Role::Unknown { prior, .. } => [prior.low, prior.high],
                Role::Let { value, .. } => [*value; 2],
                _ => continue,
            };
            low = low.max(self.bounds_in(&statement.text, statement.scope, least)?.low);
            high = high.max(self.bounds_in(&statement.text, statement.scope, most)?.high);
        }
        let cap = low.max(0.0) + self.sizes.room as f64;
        if high > cap + FIRST_ROOM as f64 {
            self.sizes.capped.borrow_mut().push((variable, cap));
            high = cap;
        }
        Ok(Interval::new(written.low, high.min(written.high)))
    }
}

impl Bound<'_> {
    /// A region that counts the sizes that have reached the end of their room, if any can.
    pub fn overflow(&self) -> Option<Region> {
        let (store, capped) = (&self.store, self.sizes.capped.borrow());
        let region = (!capped.is_empty()).then(|| store.region(1, Interval::ANYTHING))?;
        for piece in &self.pieces {
            if let Role::Unknown { variable, .. } = piece.statement.role
                && let Some(cap) = self.sizes.cap(variable)
            {
                let is_full = store.read(self.layouts[variable].unknowns, piece.position).is_at_least(cap);
                store.derive(region, [Batch::add(piece.runs.len(), region, store.constant(0.0), is_full)]);
            }
        }
        Some(region)
    }

    /// The error for a draw that has done so.
    pub fn lack_of_room(&self) -> impl Fn() -> Error + Sync + use<> {
        let (variable, cap) = self.sizes.capped.borrow()[0];
        let message = format!(
            "{} reached {cap}, which is all that this run has room for; give its prior an upper end within {} of its lower one",
            self.model.variables[variable].name,
            self.sizes.room + FIRST_ROOM
        );
        let statement =
            self.model.definitions(variable).next().map_or_else(String::new, |(_, s)| s.text.clone());
        move || refusal(Problem::TooLarge, &message, &statement)
    }
}
