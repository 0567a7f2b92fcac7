//! How far an unknown size can go, and so how much room its arrays get.
//!
//! One that can be large gets room for nearly all of its prior, or for as much as is affordable. If a
//! draw then reaches the end of its room, the run starts again with more.

use crate::bind::{Binder, Bound, Erased, refusal};
use crate::error::{Error, Problem, Result, refuse};
use crate::store::{Batch, Region};
use mcmc_core::expr::{Expr, Fold, Graph, Interval, Op, Source, reachable, reachable_through};
use mcmc_core::ir::{Control, Kind, Model, Role};
use std::cell::{Cell, RefCell};

/// How far above its least value a size may go, at first and at most.
pub const FIRST_ROOM: usize = 16;
const MOST_ROOM: usize = 2048;
/// A range this short always gets room. One up to the second does if its prior may reach so far.
const SHORT: [f64; 2] = [64.0, 256.0];
/// The share of a prior that may lie beyond the room.
const NEGLIGIBLE: f64 = 1e-6;

/// Up to this many operations in the density, a prior that does not fit is given more room unasked.
const AFFORDABLE: usize = 8000;

/// A size that could go further than there is room for.
#[derive(Clone, Copy)]
pub struct Capped {
    variable: usize,
    cap: f64,
    /// How far above its least value that is.
    room: usize,
    /// Whether more than a negligible share of its prior may lie beyond.
    cuts_prior: bool,
}

/// The unknowns that the ends of loops and sums depend on.
pub struct Sizes {
    pub variables: Vec<usize>,
    room: usize,
    pub capped: RefCell<Vec<Capped>>,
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
        self.capped.borrow().iter().find(|capped| capped.variable == variable).map(|capped| capped.cap)
    }
}

impl Erased {
    /// Binds the model and does a job on it, with as much room as the data and the prior call for. If
    /// it `can_restart`, a job that runs out of room is done again with more.
    pub fn with_room<T>(
        &self,
        can_restart: bool,
        mut job: impl FnMut(&Self, &mut Bound) -> Result<T>,
    ) -> Result<T> {
        let (mut model, mut refusal) = (self.clone(), None);
        // The room before one that nothing asked for, which the data need not fit.
        let (mut fallback, mut may_offer) = (None, true);
        loop {
            let (graph, blames_data) = (Graph::default(), Cell::new(false));
            let mut bound = match Bound::blaming(&graph, &model, &blames_data) {
                Err(_) if fallback.is_some() => {
                    (model.room, may_offer) = (fallback.take().unwrap_or(model.room), false);
                    continue;
                }
                Err(error) if blames_data.get() => return Err(error),
                // The data may need a size beyond its room.
                Err(error @ Error::Data { problem: Problem::Support | Problem::Domain, .. }) => {
                    let first = refusal.take().unwrap_or(error);
                    let Some(wider) = model.with_more_room() else { return Err(first) };
                    (model, refusal) = (wider, Some(first));
                    continue;
                }
                outcome => outcome.map_err(|error| refusal.take().unwrap_or(error))?,
            };
            let capped = bound.sizes.capped.borrow().clone();
            let Some(room) = capped.iter().map(|capped| capped.room).min().filter(|&room| room < MOST_ROOM)
            else {
                return job(&model, &mut bound);
            };
            let is_offered = may_offer
                && capped.iter().any(|capped| capped.cuts_prior)
                && bound.operations() <= AFFORDABLE;
            fallback = is_offered.then_some(model.room);
            if !is_offered {
                match job(&model, &mut bound) {
                    Err(Error::Data { problem: Problem::TooLarge, .. } | Error::NoStart { .. })
                        if can_restart => {}
                    outcome => return outcome,
                }
            }
            model.room = wider(room);
        }
    }

    /// Nothing if it has no sizes, or all the room that there is.
    pub fn with_more_room(&self) -> Option<Self> {
        let has_sizes =
            || !Sizes::of(&Model::decode(self.definition.graph, &Graph::default()), 0).variables.is_empty();
        (self.room < MOST_ROOM && has_sizes()).then(|| Self { room: wider(self.room), ..self.clone() })
    }
}

fn wider(room: usize) -> usize {
    MOST_ROOM.min(4 * room)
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

    /// Whether the data alone show a size's prior to be nearly all at or below a cap.
    fn holds_prior(&self, variable: usize, cap: f64) -> Result<bool> {
        let mut holds = true;
        for (_, statement) in self.model.definitions(variable) {
            let Role::Unknown { index, prior, .. } = &statement.role else { continue };
            let own = self.model.element(variable, index, prior.low);
            let mass = self.store.graph.fold(Fold::Sum, (prior.low, prior.high.at_most(cap) + 1.0), |k| {
                statement.density.replace(own, k).exp()
            });
            holds &= !mass.is_random()
                && prior.low.bounds().low >= 0.0
                && self.bounds_in(&statement.text, statement.scope, mass)?.low >= 1.0 - NEGLIGIBLE;
        }
        Ok(holds)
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
        let (low, least) = (low.max(0.0), low.max(0.0) + self.sizes.room as f64);
        if high > least.max(low + SHORT[0]) {
            let mut enough = None;
            for cap in [16.0, 24.0, 32.0, 48.0, 64.0, 96.0, 128.0, 192.0, SHORT[1]].map(|room| low + room) {
                if cap >= high || self.holds_prior(variable, cap)? {
                    enough = Some(cap);
                    break;
                }
            }
            let cap = enough.unwrap_or(low + SHORT[0]).max(least);
            let cuts_prior =
                enough.is_none() && !(cap > low + SHORT[1] && self.holds_prior(variable, cap)?);
            self.sizes.capped.borrow_mut().extend((cap < high).then_some(Capped {
                variable,
                cap,
                room: (cap - low) as usize,
                cuts_prior,
            }));
            high = high.min(cap);
        }
        Ok(Interval::new(written.low, high.min(written.high)))
    }
}

impl Bound<'_> {
    /// About the operations that it takes to find the log density.
    fn operations(&self) -> usize {
        let each = self.pieces.iter().map(|piece| {
            piece.runs.len() * reachable_through(&[piece.statement.computed()], Expr::is_random).len()
        });
        each.sum()
    }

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
        let capped = self.sizes.capped.borrow();
        let each: Vec<_> = capped
            .iter()
            .map(|capped| format!("{} reached {}", self.model.variables[capped.variable].name, capped.cap))
            .collect();
        let advice = "a new run with no checkpoint makes more as it needs it, up to 2,048; or give the prior an upper end";
        let message = format!("{}, which is all that this run has room for; {advice}", each.join(" or "));
        let statement = self
            .model
            .definitions(capped[0].variable)
            .next()
            .map_or_else(String::new, |(_, s)| s.text.clone());
        move || refusal(Problem::TooLarge, &message, &statement)
    }

    /// Refuses a size whose prior does not fit its room, since tempering must sample all of that prior.
    pub fn refuse_cut_prior(&self) -> Result<()> {
        let capped = self.sizes.capped.borrow();
        let Some(cut) = capped.iter().find(|capped| capped.cuts_prior) else { return Ok(()) };
        let (name, most) = (&self.model.variables[cut.variable].name, SHORT[1]);
        refuse(format!(
            "tempering samples the whole prior of {name}, which may be too wide to make room for; truncate it to at most {most} values"
        ))
    }
}
