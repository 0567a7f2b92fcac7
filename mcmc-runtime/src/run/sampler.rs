//! The settings of a run, as users give them.

use super::runner::Mode;
use crate::error::{Result, refuse};
use crate::fit::{Draws, Fit, Fitted, Results};
use crate::plan::power::Heat;
use crate::saved::Saved;
use crate::settings::{MOST_CHAINS, Settings};
use std::path::Path;

const LEAST_EFFECTIVE: f64 = 400.0;
const MOST_DRAWS: f64 = 1e8;

/// What a [`Sampler`] can draw from: a model, or a [`LogDensity`](crate::LogDensity).
pub trait Sampled {
    /// What its fit is a fit of.
    type Fitted: Fitted;

    #[doc(hidden)]
    fn sample(&self, settings: &Settings, mode: Mode) -> Result<Results>;
}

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

    /// After warm-up, gives each turn of a sweep to an update picked at random, in place of each in order.
    pub fn random_scan(mut self) -> Self {
        self.settings.choices.is_random_scan = true;
        self
    }

    /// Runs each chain with copies at lower powers of the likelihood, down to the prior, that swap states.
    /// That crosses between modes, and gives the [marginal likelihood](Fit::ln_marginal_likelihood).
    /// Warm-up chooses the powers.
    pub fn parallel_tempering(mut self) -> Self {
        self.settings.choices.heat = Some(Heat::Parallel);
        self
    }

    /// The same with one state, which moves between the powers. Warm-up estimates their normalising
    /// constants, and the draws are its visits to the posterior.
    pub fn simulated_tempering(mut self) -> Self {
        self.settings.choices.heat = Some(Heat::Simulated);
        self
    }

    /// Makes each sweep a draw, so that the draws show an update as it is. By default, a chain takes
    /// several sweeps for a draw where they are cheap or mix slowly.
    pub fn every_sweep(mut self) -> Self {
        self.settings.choices.keeps_every_sweep = true;
        self
    }
}

impl<M: Sampled> Sampler<'_, M> {
    /// Checks the data, plans, warms up and draws.
    ///
    /// # Errors
    /// If the model cannot have produced the data, the posterior is plainly improper, no starting
    /// point can be found, or a setting cannot be met.
    pub fn run(self) -> Result<Fit<M::Fitted>> {
        self.model.sample(&self.settings, Mode::Whole).map(Fit::new)
    }

    /// As [`run`](Self::run) with a [`checkpoint`](Self::checkpoint), but the draws go to the file
    /// alone, so that memory does not grow with them. Convergence is judged on an even sample.
    ///
    /// # Errors
    /// As for `run`, or if the file cannot be written or belongs to another run.
    pub fn stream(self, path: impl AsRef<Path>) -> Result<Saved> {
        let this = self.checkpoint(&path);
        this.model.sample(&this.settings, Mode::Streamed)?;
        Saved::open(path)
    }

    /// A fit's draws, and this many more in each chain, with no new warm-up. The seed, the chains and
    /// what is recorded are the fit's. One that was loaded needs any forced updates set again.
    ///
    /// # Errors
    /// If the fit is of other data, or was saved by another version.
    pub fn extend(self, fit: &Fit<M::Fitted>, draws: usize) -> Result<Fit<M::Fitted>> {
        let mut settings = self.settings.following(&fit.results);
        if let Some(own) = &fit.results.settings {
            (settings.choices, settings.starts) = (own.choices.clone(), own.starts.clone());
        }
        settings.draws = settings.draws.saturating_add(draws);
        self.model.sample(&settings, Mode::After(&fit.results)).map(Fit::new)
    }

    /// Runs, and then extends the fit until the mean of `quantity` has at most this Monte Carlo standard
    /// error, and 400 effective draws (the fixed-width rule of Jones, Haran, Caffo and Neath 2006).
    ///
    /// # Errors
    /// As for [`run`](Self::run), or if that would take over 100 million draws in all.
    pub fn run_until(
        self,
        standard_error: f64,
        quantity: impl Fn(&Fit<M::Fitted>) -> Draws,
    ) -> Result<Fit<M::Fitted>> {
        let reached = self.settings.checkpoint.as_deref().map_or(Ok(0), Saved::most_drawn)?;
        let mut fit = self.clone().quiet().draws(self.settings.draws.max(reached)).run()?;
        while let Some(more) = further_draws(&quantity(&fit), standard_error)? {
            fit = self.clone().quiet().extend(&fit, more)?;
        }
        Ok(Fit::new(self.settings.end(fit.results)))
    }
}

/// How many more draws each chain should take, if any.
fn further_draws(draws: &Draws, wanted: f64) -> Result<Option<usize>> {
    let (found, total, chains) =
        (draws.estimate(), draws.as_slice().len() as f64, draws.chains().count() as f64);
    let shortfall = (found.standard_error / wanted).powi(2).max(LEAST_EFFECTIVE / found.effective_size);
    match shortfall {
        _ if wanted.is_nan() || wanted <= 0.0 => refuse("the standard error that is wanted must be above 0"),
        _ if !found.value.is_finite() => {
            refuse("the quantity has no finite mean, so it has no standard error")
        }
        ..=1.0 => Ok(None),
        // Draws that are all equal say nothing of their error, unless there are very many.
        _ if shortfall.is_nan() => Ok((total < 1e6).then_some((3.0 * total / chains) as usize)),
        _ if shortfall * total > MOST_DRAWS => refuse(format!(
            "a standard error of {wanted} would take about {:.0e} draws; ask for less precision",
            shortfall * total
        )),
        _ => Ok(Some(((1.1 * shortfall).clamp(1.2, 10.0) * total / chains - total / chains).ceil() as usize)),
    }
}
