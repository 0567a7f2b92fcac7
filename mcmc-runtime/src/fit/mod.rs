//! The result of a run.

pub mod diagnostics;
mod draws;
pub mod estimate;
mod layout;
pub mod psis;
mod recording;
mod results;
mod summary;
mod tempering;
#[cfg(feature = "ndarray")]
mod views;
mod warning;

pub use draws::{Draws, Statistics};
pub use layout::{Layout, Variable};
pub use recording::{Column, Recording};
pub use results::{Header, Record, Report, Results};
pub use summary::{Summary, aligned, rounded};
pub use tempering::Tempering;
#[cfg(feature = "report")]
pub use warning::MOST_R_HAT;
pub use warning::{Warning, list};

use crate::bind::Definition;
use crate::plan::report::Plan;
use std::fmt;

/// What a [`Fit`] can be of.
pub trait Fitted {
    /// What the fit dereferences to.
    type Variables;

    #[doc(hidden)]
    const MODEL: Option<Definition>;

    #[doc(hidden)]
    fn variables(recording: &Recording) -> Self::Variables;

    /// Whether a saved fit is of this.
    #[doc(hidden)]
    fn is_fitted_in(header: &Header) -> bool;

    /// Some posterior predictive draws from each chain, if it is a model.
    #[doc(hidden)]
    fn replicates(_results: &Results, _draws: usize) -> crate::error::Result<Recording> {
        crate::error::refuse("a log density has no data to predict")
    }
}

/// The posterior of a model. Each recorded variable is a field of it, as in `fit.theta[2].mean()`,
/// and it prints as its [`Summary`].
pub struct Fit<M: Fitted> {
    variables: M::Variables,
    pub(crate) results: Results,
}

impl<M: Fitted> Fit<M> {
    pub(crate) fn new(results: Results) -> Self {
        Self { variables: M::variables(&results.recording), results }
    }

    /// Which update moved each unknown, why, and how often it accepted.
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
        self.results.header.seed
    }

    /// The name and the draws of each recorded scalar, in the order of the summary.
    pub fn columns(&self) -> Vec<(String, Draws)> {
        self.results.recording.columns().map(|column| (column.name(), column.draws)).collect()
    }

    /// For each draw, the mean acceptance of the updates that led to it.
    pub fn acceptance(&self) -> Draws {
        self.results.recording.acceptance()
    }

    /// For each draw, 1 if NUTS diverged on the way to it, and otherwise 0.
    pub fn divergences(&self) -> Draws {
        self.results.recording.divergences()
    }
}

impl<M: Fitted> std::ops::Deref for Fit<M> {
    type Target = M::Variables;

    fn deref(&self) -> &M::Variables {
        &self.variables
    }
}

impl<M: Fitted> fmt::Display for Fit<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.summary().fmt(f)
    }
}

impl<M: Fitted> fmt::Debug for Fit<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fit")
            .field("chains", &self.results.recording.chains)
            .field("draws", &self.results.recording.draws)
            .field("seed", &self.seed())
            .finish_non_exhaustive()
    }
}
