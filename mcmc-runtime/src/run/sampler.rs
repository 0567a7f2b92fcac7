//! The settings of a run, as users give them.

use super::model::Reference;
use super::runner::Mode;
use super::settings::{MOST_CHAINS, Settings};
use crate::data::{Array, Table};
use crate::error::Result;
use crate::files::Saved;
use crate::fit::Fit;
use crate::model::{Erased, Handle, Model};
use crate::update::{Choice, Rule};
use std::path::Path;

/// Settings for fitting a model. [`run`](Self::run) does the fitting.
#[must_use = "a sampler does nothing until it is run"]
pub struct Sampler<'m, M> {
    pub(crate) model: &'m M,
    pub(crate) settings: Settings,
}

impl<M> Clone for Sampler<'_, M> {
    fn clone(&self) -> Self {
        Self { model: self.model, settings: self.settings.clone() }
    }
}

impl<'m, M> Sampler<'m, M> {
    pub(crate) fn new(model: &'m M) -> Self {
        Self { model, settings: Settings::default() }
    }

    /// The number of chains: 4 by default.
    pub fn chains(self, chains: usize) -> Self {
        self.chain_numbers(1..=chains)
    }

    /// Runs just these chains, counted from 1. The seed and its number fix a chain, so parts of one
    /// run can be made on several machines, saved, and then [merged](Fit::merge).
    pub fn chain_numbers(mut self, numbers: impl IntoIterator<Item = usize>) -> Self {
        let numbers: std::collections::BTreeSet<_> = numbers.into_iter().take(MOST_CHAINS + 1).collect();
        self.settings.chains = numbers.into_iter().collect();
        self
    }

    /// The most threads: by default, one for each core. Any beyond one for each chain share the
    /// rows of a large likelihood. It does not change the draws.
    pub fn threads(mut self, threads: usize) -> Self {
        self.settings.threads = Some(threads);
        self
    }

    /// The sweeps that each chain tunes itself on and discards. By default the updates decide.
    pub fn warmup(mut self, sweeps: usize) -> Self {
        self.settings.warmup = Some(sweeps);
        self
    }

    /// The draws that each chain keeps: 1,000 by default.
    pub fn draws(mut self, draws: usize) -> Self {
        self.settings.draws = draws;
        self
    }

    /// Keeps one draw in this many. The number that are kept stays as [`draws`](Self::draws) says.
    pub fn thin(mut self, every: usize) -> Self {
        self.settings.thin = every;
        self
    }

    /// Writes the draws and each chain's state to a file as the run goes. If the file is there
    /// already, the run goes on from it, and ends with the draws that it would have had. Asking for
    /// more draws than a finished file holds extends it. [`Fit::load`] reads the file.
    pub fn checkpoint(mut self, path: impl AsRef<Path>) -> Self {
        self.settings.checkpoint = Some(path.as_ref().into());
        self
    }

    /// Fixes the draws, on one kind of processor. By default it is random, and kept in the fit.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = Some(seed);
        self
    }

    /// Shows no progress, and neither checks convergence nor prints warnings at the end.
    pub fn quiet(mut self) -> Self {
        self.settings.is_quiet = true;
        self
    }

    /// The settings that add draws to a fit. Those that it has fixed are taken from it.
    fn extending(&self, fit: &crate::fit::Results, draws: usize) -> Settings {
        let mut settings = self.settings.following(fit);
        if let Some(own) = &fit.settings {
            (settings.choices, settings.starts) = (own.choices.clone(), own.starts.clone());
        }
        Settings { draws: settings.draws.saturating_add(draws), ..settings }
    }
}

impl<M: Model> Sampler<'_, M> {
    /// Starts every chain with an unknown at this value. One that is integrated out needs none.
    pub fn init<T: Array>(mut self, unknown: Handle<M, T>, value: T) -> Self {
        self.settings.starts.push((unknown.number(), Table::of(&value)));
        self
    }

    /// Keeps the draws of a `latent` unknown. The draws of the others stay as they would be.
    pub fn record<T>(mut self, unknown: Handle<M, T>) -> Self {
        self.settings.extras.push(unknown.number());
        self
    }

    /// Keeps no draws of an unknown or a `pub let`. Its [`Draws`](crate::Draws) are then empty.
    pub fn omit<T>(mut self, variable: Handle<M, T>) -> Self {
        self.settings.omitted.push(variable.number());
        self
    }

    /// Moves an unknown by this update or [`Rule`], whatever the planner would have chosen.
    pub fn update<T>(mut self, unknown: Handle<M, T>, update: impl Into<Choice>) -> Self {
        self.settings.choices.updates.insert(unknown.number(), update.into().canonical());
        self
    }

    /// Keeps the planner from using a rule on an unknown.
    pub fn forbid<T>(mut self, unknown: Handle<M, T>, rule: Rule) -> Self {
        self.settings.choices.forbidden.push((Some(unknown.number()), rule));
        self
    }

    /// Keeps the planner from using these rules, but where [`update`](Self::update) asks for one.
    pub fn without(mut self, rules: impl IntoIterator<Item = Rule>) -> Self {
        self.settings.choices.forbidden.extend(rules.into_iter().map(|rule| (None, rule)));
        self
    }

    /// Checks the data, plans, warms up and draws.
    ///
    /// # Errors
    /// If the model cannot have produced the data, the posterior is plainly improper, no starting
    /// point can be found, or a setting cannot be met.
    pub fn run(self) -> Result<Fit<M>> {
        self.settings.fit(&Erased::of(self.model)).map(Fit::new)
    }

    /// As [`run`](Self::run) with a [`checkpoint`](Self::checkpoint), but the draws go to the file
    /// alone, so that memory does not grow with them. Convergence is judged on an even sample.
    ///
    /// # Errors
    /// As for `run`, or if the file cannot be written or belongs to another run.
    pub fn stream(self, path: impl AsRef<Path>) -> Result<Saved> {
        let this = self.checkpoint(&path);
        this.settings.run(&Erased::of(this.model), Mode::Streamed)?;
        Saved::open(path)
    }

    /// A fit's draws, and this many more in each chain, with no new warm-up. The seed, the chains and
    /// what is recorded are the fit's. One that was loaded needs any forced updates set again.
    ///
    /// # Errors
    /// If the fit is of other data, or was saved by another version.
    pub fn extend(self, fit: &Fit<M>, draws: usize) -> Result<Fit<M>> {
        let settings = self.extending(&fit.results, draws);
        settings.run(&Erased::of(self.model), Mode::After(&fit.results)).map(Fit::new)
    }

    /// Checks the fast code against the generated [`log_density`](Model::log_density), on this
    /// model and data, at a few random points: the vectorised density, its gradient, and every
    /// conjugate conditional.
    ///
    /// # Errors
    /// [`Error::Check`] if any disagree, and otherwise as for [`run`](Self::run).
    pub fn check(self) -> Result<()> {
        let reference = Reference {
            ln_density: &|values| self.model.log_density(&M::point(values)),
            coefficients: &|values, variable, index| {
                self.model.coefficients(variable, index, &M::point(values))
            },
        };
        reference.check(&Erased::of(self.model), self.settings.seed.unwrap_or(0))
    }
}
