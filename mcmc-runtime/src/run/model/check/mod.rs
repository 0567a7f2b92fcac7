//! Checks the fast code against the generated log density, which defines the posterior.
//!
//! The compiled joint density and the conjugate conditionals are compared with it directly. Exact
//! draws and collapsed densities are then compared with that compiled joint.

mod balance;
mod conditionals;
mod density;
mod rules;

use super::start::given_values;
use crate::bind::{Bound, Erased, Layout};
use crate::data::Table;
use crate::error::{Error, Result};
use crate::numeric::{BATCH, Rng};
use crate::plan::posterior::Posterior;
use crate::plan::{Choices, Reduced};
use crate::run::sweep::Workspace;
use crate::settings::Settings;
use crate::store::{Region, Term};
use crate::tape::{Program, Request};
use mcmc_core::conjugacy::Kernel;
use mcmc_core::expr::Interval;
use rand::SeedableRng;

/// How many elements of an unknown, or coordinates of a gradient, are tried at each point.
const ELEMENTS: usize = 24;
const TOLERANCE: f64 = 1e-8;

/// Given a variable and an index, its generated conditional.
type Coefficients<'a> = &'a dyn Fn(&[Table], usize, &[usize]) -> Option<(Kernel, [f64; 2])>;

/// The generated code, on a table for each variable.
pub struct Generated<'a> {
    pub ln_density: &'a dyn Fn(&[Table]) -> f64,
    pub coefficients: Coefficients<'a>,
}

impl Generated<'_> {
    pub fn check(&self, model: &Erased, settings: &Settings) -> Result<()> {
        model.with_room(true, |_, bound| {
            let rng = &mut Rng::seed_from_u64(settings.seed.unwrap_or(0));
            let (posterior, reference) = (Posterior::new(bound)?, Reference::new(self, bound));
            let (choices, given) =
                (settings.choices_for(&posterior)?, given_values(&settings.starts, bound)?);
            let states = density::check(&posterior, Some(&reference), &given, rng)?;
            states.iter().try_for_each(|state| conditionals::check(&posterior, &reference, state, rng))?;
            rules::check_gibbs(&posterior, &states[0], rng)?;
            let (mut reduced, wary) = (
                Reduced::new(posterior.clone(), &choices)?,
                Choices { distrusts_gaussian: true, ..choices.clone() },
            );
            if !reduced.reductions.iter().all(|each| rules::is_sound(&posterior, &each.draw, &states[0])) {
                reduced = Reduced::new(posterior.clone(), &wary)?;
            }
            let states = density::check(&reduced.core, None, &given, rng)?;
            rules::check_reductions(&posterior, &reduced, states, rng)
        })
    }
}

/// The generated code, on a state of the compiled model.
struct Reference<'a, 'g> {
    generated: &'a Generated<'a>,
    bound: &'a Bound<'g>,
    /// Derives what users see from the state, and totals the padding.
    completion: Program,
    padding: Region,
}

/// A state, as the generated code sees it.
struct Point {
    tables: Vec<Table>,
    ln_density: f64,
    /// What absent elements add to the compiled density.
    padding: f64,
}

impl<'a, 'g> Reference<'a, 'g> {
    fn new(generated: &'a Generated<'a>, bound: &'a Bound<'g>) -> Self {
        let store = &bound.store;
        let terms = bound.pieces.iter().filter_map(|piece| {
            Some(Term { rows: piece.runs.len(), group: store.constant(0.0), value: piece.statement.padding? })
        });
        let padding = store.region(1, Interval::ANYTHING);
        store.derive(padding, store.additions(padding, terms));
        let regions: Vec<_> = bound.layouts.iter().map(seen).chain([padding]).collect();
        let completion = Request { regions: &regions, ..Request::default() }.compile(store);
        Self { generated, bound, completion, padding }
    }

    fn at(&self, state: &[f64]) -> Point {
        let mut workspace = workspace(self.bound, state, &mut Rng::seed_from_u64(0));
        workspace.run(&self.completion);
        let values = |region| workspace.memory.slots(&self.bound.store.slots(region));
        let table = |layout: &Layout| {
            let table = Table { shape: layout.shape.clone(), values: values(seen(layout)).to_vec() };
            if layout.shown.is_some() { table.trimmed() } else { table }
        };
        let tables: Vec<_> = self.bound.layouts.iter().map(table).collect();
        Point { ln_density: (self.generated.ln_density)(&tables), tables, padding: values(self.padding)[0] }
    }
}

fn seen(layout: &Layout) -> Region {
    layout.shown.unwrap_or(layout.unknowns)
}

/// One for every program compiled so far.
fn workspace(bound: &Bound, state: &[f64], rng: &mut Rng) -> Workspace {
    Workspace::new(state, bound.store.slot_count(), BATCH, 0, Rng::from_rng(rng))
}

fn agree(what: impl Fn() -> String, got: f64, wanted: f64, allowance: f64) -> Result<()> {
    if (got - wanted).abs() <= allowance {
        Ok(())
    } else {
        Err(Error::Check(format!("{} is {got}, but should be {wanted}", what())))
    }
}
