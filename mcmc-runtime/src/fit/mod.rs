//! The result of a run.

pub mod diagnostics;
mod draws;
mod recording;
mod stan_csv;
mod summary;

pub use draws::{Draws, Statistics};
pub use recording::Recording;
pub use summary::{Summary, Warning};

use crate::error::Result;
use crate::model::Model;
use crate::plan::report::Plan;
use crate::update::Transition;
use std::fmt;
use std::path::Path;
use std::sync::OnceLock;

/// The posterior of a model. Each recorded variable is a field of it, as in `fit.theta[2].mean()`,
/// and it prints as its [`Summary`].
pub struct Fit<M: Model> {
    variables: M::Draws,
    results: Results,
}

/// The part of a fit that does not depend on the model's type.
pub struct Results {
    recording: Recording,
    transitions: Vec<Vec<Transition>>,
    plan: Plan,
    /// The statements in which invalid values were met.
    faults: Vec<String>,
    seed: u64,
    /// For computing the summary.
    threads: usize,
    summary: OnceLock<Summary>,
}

impl Results {
    pub fn new(
        recording: Recording,
        transitions: Vec<Vec<Transition>>,
        plan: Plan,
        faults: Vec<String>,
        seed: u64,
        threads: usize,
    ) -> Self {
        Self { recording, transitions, plan, faults, seed, threads, summary: OnceLock::new() }
    }

    pub fn summary(&self) -> &Summary {
        self.summary.get_or_init(|| Summary::of(self))
    }
}

impl<M: Model> Fit<M> {
    pub(crate) fn new(results: Results) -> Self {
        Self { variables: M::draws(&results.recording), results }
    }

    /// Which update moved each unknown, and why.
    pub fn plan(&self) -> &Plan {
        &self.results.plan
    }

    /// Statistics and diagnostics for every recorded scalar. They are computed once, when first needed.
    pub fn summary(&self) -> &Summary {
        self.results.summary()
    }

    /// Every reason found not to trust this fit.
    pub fn warnings(&self) -> &[Warning] {
        self.summary().warnings()
    }

    /// The seed that gives these draws again.
    pub fn seed(&self) -> u64 {
        self.results.seed
    }

    /// Writes `chain-1.csv` and so on into a folder, which it makes if need be. Columns have Stan's
    /// names, such as `theta.3` for `theta[2]`, and every number reads back exactly.
    ///
    /// # Errors
    /// If the folder or a file cannot be written.
    pub fn write_stan_csv(&self, folder: impl AsRef<Path>) -> Result<()> {
        self.results.write_stan_csv(folder.as_ref())
    }
}

impl<M: Model> std::ops::Deref for Fit<M> {
    type Target = M::Draws;

    fn deref(&self) -> &M::Draws {
        &self.variables
    }
}

impl<M: Model> fmt::Display for Fit<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.summary().fmt(f)
    }
}

impl<M: Model> fmt::Debug for Fit<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Results { recording, seed, .. } = &self.results;
        f.debug_struct("Fit")
            .field("chains", &recording.chains)
            .field("draws", &recording.draws)
            .field("seed", seed)
            .finish_non_exhaustive()
    }
}
