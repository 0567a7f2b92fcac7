//! The settings of a run, and the run itself.

use super::chain::{Job, Report};
use super::progress::Meter;
use super::start::{Starter, given_values};
use crate::bind::Bound;
use crate::data::{Array, Table};
use crate::error::{Error, Result};
use crate::fit::{Fit, Recording, Results};
use crate::model::{Erased, Handle, Model};
use crate::parallel;
use crate::plan::posterior::Posterior;
use crate::plan::report::Plan;
use crate::plan::{Choices, Reduced, Sweep};
use crate::store::Region;
use crate::tape::Rng;
use crate::update::{Choice, Rule};
use mcmc_core::expr::Graph;
use rand::{SeedableRng, TryRng};

/// How many elements of each unknown a chain watches to judge its mixing.
const WATCHED: usize = 6;
const MOST_CHAINS: usize = 100_000;

/// Settings for fitting a model. [`run`](Self::run) does the fitting.
#[must_use = "a sampler does nothing until it is run"]
pub struct Sampler<'m, M> {
    model: &'m M,
    settings: Settings,
}

#[derive(Clone)]
struct Settings {
    chains: usize,
    threads: Option<usize>,
    warmup: Option<usize>,
    draws: usize,
    seed: Option<u64>,
    is_quiet: bool,
    starts: Vec<(usize, Table)>,
    also_recorded: Vec<usize>,
    choices: Choices,
}

impl<'m, M: Model> Sampler<'m, M> {
    pub(crate) fn new(model: &'m M) -> Self {
        let (starts, also_recorded, choices) = Default::default();
        let settings = Settings {
            chains: 4,
            threads: None,
            warmup: None,
            draws: 1000,
            seed: None,
            is_quiet: false,
            starts,
            also_recorded,
            choices,
        };
        Self { model, settings }
    }

    /// The number of chains: 4 by default.
    pub fn chains(mut self, chains: usize) -> Self {
        self.settings.chains = chains;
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

    /// Starts every chain with an unknown at this value. One that is integrated out needs none.
    pub fn init<T: Array>(mut self, unknown: Handle<M, T>, value: T) -> Self {
        self.settings.starts.push((unknown.number(), Table::of(&value)));
        self
    }

    /// Keeps the draws of a `latent` unknown.
    pub fn record<T>(mut self, unknown: Handle<M, T>) -> Self {
        self.settings.also_recorded.push(unknown.number());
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
        self.settings.run(&Erased::of(self.model)).map(Fit::new)
    }

    /// Checks the fast code against the generated [`log_density`](Model::log_density), on this
    /// model and data, at a few random points: the vectorised density, its gradient, and every
    /// conjugate conditional.
    ///
    /// # Errors
    /// [`Error::Check`] if any disagree, and otherwise as for [`run`](Self::run).
    pub fn check(self) -> Result<()> {
        let reference = super::check::Reference {
            ln_density: &|values| self.model.log_density(&M::point(values)),
            coefficients: &|values, variable, index| {
                self.model.coefficients(variable, index, &M::point(values))
            },
        };
        reference.check(&Erased::of(self.model), self.settings.seed.unwrap_or(0))
    }
}

// Nothing below is generic, so none of it is compiled again in a user's crate.
impl Settings {
    fn validate(&self) -> Result<()> {
        let counts = [("chains", self.chains), ("draws", self.draws), ("threads", self.threads.unwrap_or(1))];
        let complaint = counts
            .iter()
            .find(|(_, count)| *count == 0)
            .map(|(name, _)| format!("{name} must be at least 1"));
        let complaint = complaint
            .or_else(|| (self.chains > MOST_CHAINS).then(|| format!("chains must be at most {MOST_CHAINS}")));
        let complaint = complaint.or_else(|| {
            self.choices.updates.values().find_map(|choice| choice.complaint()).map(String::from)
        });
        complaint.map_or(Ok(()), |complaint| Err(Error::Setting(complaint)))
    }

    fn run(&self, model: &Erased) -> Result<Results> {
        self.validate()?;
        if !self.is_quiet {
            advise_on_build();
        }
        let random_seed = || {
            rand::rngs::SysRng
                .try_next_u64()
                .map_err(|e| Error::Setting(format!("no random seed is to be had ({e}); set one")))
        };
        let seed = self.seed.map_or_else(random_seed, Ok)?;
        let graph = Graph::default();
        let bound = Bound::new(&graph, model)?;
        let is_recorded = |variable: usize| {
            bound.model.variables[variable].is_recorded || self.also_recorded.contains(&variable)
        };
        let (mut recording, recorded) = Recording::new(&bound, &is_recorded, self.chains, self.draws)?;

        let layouts = bound.layouts.iter().enumerate().filter(|&(variable, _)| is_recorded(variable));
        let regions: Vec<_> = layouts.flat_map(|(_, layout)| [layout.unknowns, layout.lets]).collect();

        let posterior = Posterior::new(&bound)?;
        let mut attempt = |choices: &Choices| {
            let reduced = Reduced::new(posterior.clone(), choices)?;
            self.sample(&reduced, &regions, &recorded, seed, recording.columns_by_chain())
        };
        let (sweeps, reports) = match attempt(&self.choices) {
            Ok((sweeps, reports)) if reports.iter().all(|report| report.is_accurate) => (sweeps, reports),
            Ok(_) | Err(Error::NoStart { .. }) => {
                attempt(&Choices { distrusts_gaussian: true, ..self.choices.clone() })?
            }
            Err(error) => return Err(error),
        };
        recording.refuse_improper_draws(&posterior.with_flat_priors())?;

        let is_at_fault = |&(number, _): &(usize, _)| reports.iter().any(|report| report.faults[number]);
        let mut faults: Vec<String> = bound
            .model
            .statements
            .iter()
            .enumerate()
            .filter(is_at_fault)
            .map(|(_, s)| s.text.clone())
            .collect();
        faults.dedup();
        let plan = plan(&sweeps, &reports);
        let results = Results::new(
            recording,
            reports.into_iter().map(|report| report.transitions).collect(),
            plan,
            faults,
            seed,
            self.threads(),
        );
        if !self.is_quiet {
            results.summary().warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));
        }
        Ok(results)
    }

    /// Plans the sweeps, and runs every chain.
    fn sample(
        &self,
        reduced: &Reduced,
        regions: &[Region],
        recorded: &[usize],
        seed: u64,
        columns: Vec<Vec<&mut [f64]>>,
    ) -> Result<(Vec<Sweep>, Vec<Report>)> {
        let (bound, (whole, sweeps)) = (reduced.core.bound, reduced.sweeps(regions)?);
        let given = given_values(&self.starts, bound)?;
        let starter = Starter::new(&reduced.core, &whole, &given);
        let mut stream = Rng::seed_from_u64(seed);
        let mut starts = Vec::new();
        for _ in 0..self.chains {
            stream.jump();
            let mut rng = stream.clone();
            starts.push((starter.find(&mut rng)?, rng));
        }
        let job = Job {
            sweeps: &sweeps,
            slots: bound.store.slot_count(),
            statements: bound.model.statements.len(),
            recorded,
            watched: &watched(&reduced.core),
            threads: self.threads() / self.chains,
            warmup: self.warmup,
            draws: self.draws,
            meter: &Meter::new(self.chains * (self.draws + self.draws / 4), self.is_quiet),
        };
        let chains = starts.into_iter().zip(columns).collect();
        let reports = parallel::map(self.threads(), chains, |((start, rng), mut columns)| {
            job.run(&start, rng, &mut columns)
        });
        Ok((sweeps, reports))
    }

    fn threads(&self) -> usize {
        self.threads.unwrap_or_else(parallel::cores)
    }
}

/// Says once that this crate was built without optimisation, if it was.
fn advise_on_build() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    if env!("OPT_LEVEL") == "0" {
        ONCE.call_once(|| {
            eprintln!(
                "note: a debug build samples about a hundred times more slowly. Run with `--release`, or add this to Cargo.toml:\n\n    [profile.dev.package.\"*\"]\n    opt-level = 3\n"
            );
        });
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

/// The steps of the sweeps that the chains chose.
fn plan(sweeps: &[Sweep], reports: &[Report]) -> Plan {
    let mut plan = Plan::default();
    for (number, sweep) in sweeps.iter().enumerate() {
        let chains: Vec<usize> =
            (1..=reports.len()).filter(|chain| reports[chain - 1].sweep == number).collect();
        for step in sweep.steps.iter().filter(|_| !chains.is_empty()) {
            let at = plan
                .steps
                .iter()
                .position(|known| (&known.unknowns, known.method) == (&step.unknowns, step.method));
            let at = at.unwrap_or_else(|| {
                plan.steps.push(step.clone());
                plan.steps.len() - 1
            });
            plan.steps[at].chains.extend(&chains);
        }
    }
    plan.steps
        .iter_mut()
        .filter(|step| step.chains.len() == reports.len())
        .for_each(|step| step.chains.clear());
    if let [_, _, ..] = reports[0].trials[..] {
        let each =
            reports[0].trials.iter().map(|&(number, cost)| format!("{cost:.1e} by {}", sweeps[number].title));
        plan.notes.push(format!(
            "Counted work for an effective draw, in chain 1's warm-up: {}",
            each.collect::<Vec<_>>().join("; ")
        ));
    }
    let sweeps: Vec<usize> = reports.iter().map(|report| report.steps_per_draw).collect();
    if sweeps.iter().any(|&count| count > 1) {
        plan.notes.push(format!("Sweeps for each kept draw, by chain: {sweeps:?}"));
    }
    plan
}
