//! Runs a model: binds it, plans it, and hands its chains to the runner.

mod check;
mod options;
mod start;

pub use options::Unknowns;

use super::Settings;
use super::runner::{Mode, Runner};
use super::sweep::Job;
use crate::bind::Bound;
use crate::error::{Result, refuse};
use crate::fit::{Layout, Results};
use crate::model::Erased;
use crate::plan::posterior::Posterior;
use crate::plan::{Choices, Reduced};
use crate::store::Region;
use mcmc_core::expr::Graph;
use start::{Starter, given_values};

/// How many elements of each unknown a chain watches to judge its mixing.
const WATCHED: usize = 6;

impl Settings {
    pub(crate) fn fit(&self, model: &Erased) -> Result<Results> {
        self.run(model, Mode::Whole)
    }

    pub(super) fn run(&self, model: &Erased, mode: Mode) -> Result<Results> {
        self.begin()?;
        let graph = Graph::default();
        let mut bound = Bound::new(&graph, model)?;
        if !self.left_out.is_empty() {
            bound.leave_out(&self.left_out);
        }
        let variables = &bound.model.variables;
        if let Some(&fixed) = self.choices.updates.keys().find(|&&variable| !bound.model.is_unknown(variable))
        {
            return refuse(format!("{} is a `let`, so no update moves it", variables[fixed].name));
        }
        let is_usual = |variable: usize| variables[variable].is_recorded && !self.omitted.contains(&variable);
        let is_extra = |variable: usize| !is_usual(variable) && self.extras.contains(&variable);
        let (layout, slots) = Layout::of(&bound, &|v| is_usual(v) || is_extra(v), &self.names);
        let regions = [&is_usual as &dyn Fn(usize) -> bool, &is_extra].map(|is_wanted| {
            let layouts = bound.layouts.iter().enumerate().filter(|&(variable, _)| is_wanted(variable));
            layouts.flat_map(|(_, layout)| [layout.unknowns, layout.lets]).collect()
        });
        let usual = (0..variables.len()).filter(|&v| is_usual(v)).map(|v| layout.columns_of(v)).sum();

        let posterior = Posterior::new(&bound)?;
        let mut runner =
            Runner::new(self, self.header(model.definition.text, model.tables.clone(), layout)?, mode)?;
        for attempt in 0..2 {
            if runner.needs(attempt) {
                let mut choices = Choices { distrusts_gaussian: attempt > 0, ..self.choices.clone() };
                for unknown in posterior.unknowns.iter().filter(|unknown| !unknown.is_discrete()) {
                    if let Some(choice) = &self.choices.for_the_rest {
                        choices.updates.entry(unknown.variable).or_insert_with(|| choice.clone());
                    }
                }
                self.attempt(
                    &Reduced::new(posterior.clone(), &choices)?,
                    &regions,
                    (&slots, usual),
                    attempt,
                    &mut runner,
                )?;
            }
        }
        let results = runner.finish()?;
        results.recording.refuse_improper_draws(&posterior.with_flat_priors())?;
        Ok(self.end(results))
    }

    fn attempt(
        &self,
        reduced: &Reduced,
        regions: &[Vec<Region>; 2],
        (recorded, usual): (&[usize], usize),
        attempt: u8,
        runner: &mut Runner,
    ) -> Result<()> {
        let (bound, (whole, sweeps)) = (reduced.core.bound, reduced.sweeps(regions)?);
        let given = given_values(&self.starts, bound)?;
        let starter = Starter::new(&reduced.core, &whole, &given);
        let job = Job {
            sweeps: &sweeps,
            slots: bound.store.slot_count(),
            statements: &bound
                .model
                .statements
                .iter()
                .map(|statement| &statement.text[..])
                .collect::<Vec<_>>(),
            recorded,
            usual,
            watched: &watched(&reduced.core),
            settings: self,
            closure: None,
        };
        job.run(runner, attempt, &|rng| starter.find(rng))
    }
}

/// A few slots of each unknown. Labels change rarely even when the chain mixes well, so where
/// there are many, the continuous unknowns speak for them.
fn watched(posterior: &Posterior) -> Vec<usize> {
    let has_continuous = posterior.unknowns.iter().any(|unknown| !unknown.is_discrete());
    let unknowns = posterior
        .unknowns
        .iter()
        .filter(|unknown| !(unknown.is_discrete() && has_continuous && unknown.len() > WATCHED));
    let slots = unknowns.flat_map(|unknown| {
        let first = posterior.store.slots(unknown.region).start;
        unknown
            .positions
            .iter()
            .step_by(unknown.len().div_ceil(WATCHED))
            .map(move |position| first + position)
    });
    slots.collect()
}
