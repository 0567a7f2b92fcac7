//! Runs a model: binds it, plans it, and hands its chains to the runner.

mod check;
mod options;
mod start;
mod survey;

pub use options::Unknowns;

use super::runner::{Mode, Runner};
use super::sweep::Job;
use crate::bind::{Bound, Erased};
use crate::error::{Error, Problem, Result, refuse};
use crate::fit::{Header, Layout, Results};
use crate::plan::posterior::Posterior;
use crate::plan::{Choices, Reduced};
use crate::settings::Settings;
use crate::store::Region;
use start::{Starter, given_values};

/// How many elements of each unknown a chain watches to judge its mixing.
const WATCHED: usize = 6;

impl Settings {
    pub(crate) fn fit(&self, model: &Erased) -> Result<Results> {
        self.run(model, Mode::Whole)
    }

    pub(super) fn run(&self, model: &Erased, mode: Mode) -> Result<Results> {
        self.begin()?;
        let model = Erased {
            room: if let Mode::After(fit) = mode { fit.header.room } else { model.room },
            ..model.clone()
        };
        // Draws that have to match earlier ones cannot start again.
        let can_restart = self.checkpoint.is_none() && matches!(mode, Mode::Whole);
        let results = model.with_room(can_restart, |model, bound| {
            if !self.left_out.is_empty() {
                bound.leave_out(&self.left_out);
            }
            self.run_bound(model, bound, mode)
        });
        results.map(|results| self.end(results))
    }

    fn run_bound(&self, model: &Erased, bound: &Bound, mode: Mode) -> Result<Results> {
        let variables = &bound.model.variables;
        if let Some(&fixed) = self.choices.updates.keys().find(|&&variable| !bound.model.is_unknown(variable))
        {
            return refuse(format!("{} is a `let`, so no update moves it", variables[fixed].name));
        }
        let is_usual = |variable: usize| variables[variable].is_recorded && !self.omitted.contains(&variable);
        let is_extra = |variable: usize| !is_usual(variable) && self.extras.contains(&variable);
        let (layout, slots) = Layout::of(bound, &|v| is_usual(v) || is_extra(v), &self.names);
        let regions: [Vec<Region>; 2] = [&is_usual as &dyn Fn(usize) -> bool, &is_extra].map(|is_wanted| {
            let layouts = bound.layouts.iter().enumerate().filter(|&(variable, _)| is_wanted(variable));
            layouts.flat_map(|(_, layout)| layout.recorded()).collect()
        });
        let usual = (0..variables.len()).filter(|&v| is_usual(v)).map(|v| layout.columns_of(v)).sum();

        let mut posterior = Posterior::new(bound)?;
        let mut choices = self.choices_for(&posterior)?;
        if let Some(heat) = choices.heat {
            bound.refuse_unnormalised("tempering or annealing")?;
            bound.refuse_cut_prior()?;
            if choices.is_annealed() && bound.model.varies() {
                return refuse(
                    "densities of different dimensions cannot be compared, so this model has no mode",
                );
            }
            posterior.raise(heat);
        }
        let (room, improper) = (model.room, posterior.improper_variable().map(String::from));
        let mut runner = Runner::new(
            self,
            Header { room, improper, ..self.header(model.definition.text, model.tables.clone(), layout)? },
            mode,
        )?;
        for attempt in 0..2 {
            choices.distrusts_gaussian = attempt > 0;
            if runner.needs(attempt) {
                self.attempt(
                    &Reduced::new(posterior.clone(), &choices)?,
                    regions.clone(),
                    (&slots, usual),
                    attempt,
                    &mut runner,
                )?;
            }
        }
        let results = runner.finish()?;
        results.recording.refuse_improper_draws(&posterior.with_flat_priors())?;
        results.recording.refuse_huge_integers()?;
        let is_padded =
            |text: &&String| bound.model.statements.iter().any(|s| s.text == **text && s.presence.is_some());
        if let Some(text) = results.reports().flat_map(|(_, report)| &report.faults).find(is_padded) {
            let message = "an argument left its domain, which is not allowed where the number of elements is unknown; tighten the priors".into();
            return Err(Error::Data { problem: Problem::Domain, message, statement: text.clone() });
        }
        Ok(results)
    }

    /// The choices, with an update for each unknown that needs one or was given one with the rest.
    fn choices_for(&self, posterior: &Posterior) -> Result<Choices> {
        let mut choices = self.choices.clone();
        posterior.choose_exchange(&mut choices)?;
        for unknown in posterior.unknowns.iter().filter(|unknown| !unknown.is_discrete()) {
            if let Some(choice) = &self.choices.for_the_rest {
                choices.updates.entry(unknown.variable).or_insert_with(|| choice.clone());
            }
        }
        Ok(choices)
    }

    fn attempt(
        &self,
        reduced: &Reduced,
        mut regions: [Vec<Region>; 2],
        (recorded, usual): (&[usize], usize),
        attempt: u8,
        runner: &mut Runner,
    ) -> Result<()> {
        let (bound, overflow) = (reduced.core.bound, reduced.core.bound.overflow());
        regions[0].extend(overflow);
        let (whole, sweeps) = reduced.sweeps(&regions)?;
        let mut given = given_values(&self.starts, bound)?;
        given.extend(sweeps[0].power.iter().map(|power| (power.slot, 1.0)));
        let lack_of_room = overflow.map(|_| bound.lack_of_room());
        let starter = Starter::new(&reduced.core, &whole, &given);
        let faults =
            if bound.model.varies() { Vec::new() } else { survey::summed_faults(&reduced.core, &starter)? };
        let job = Job {
            sweeps: &sweeps,
            slots: bound.store.slot_count(),
            statements: &bound
                .model
                .statements
                .iter()
                .map(|statement| &statement.text[..])
                .collect::<Vec<_>>(),
            faults: &faults,
            recorded,
            usual,
            watched: &watched(&reduced.core),
            settings: self,
            closure: None,
            overflow: overflow
                .zip(lack_of_room.as_ref())
                .map(|(region, error)| (bound.store.slots(region), error as _)),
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
        // Of an array whose length varies, the later elements are mostly absent.
        let varies = posterior.varies(unknown);
        unknown
            .positions
            .iter()
            .step_by(if varies { unknown.len() } else { unknown.len().div_ceil(WATCHED) })
            .map(move |position| first + position)
    });
    slots.collect()
}
