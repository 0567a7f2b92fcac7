//! What a tempered run found: its round trips, and the marginal likelihood.

use super::diagnostics::{mean, variance};
use super::estimate::Estimate;
use super::{Fit, Fitted, Results};
use crate::error::{Result, refuse};
use serde::{Deserialize, Serialize};

/// One chain's ladder, and how it did after warm-up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tempering {
    /// Whether the tempering is parallel, and not simulated.
    pub is_parallel: bool,
    /// The powers of the likelihood, from 1 down to 0.
    pub powers: Vec<f64>,
    /// The share of possible moves that were accepted between each power and the next.
    pub acceptances: Vec<f64>,
    /// How many times a state came back to the posterior from the power 0.
    pub round_trips: usize,
    pub(crate) ln_ratio: f64,
    pub(crate) variance: f64,
}

impl Results {
    pub fn ladders(&self) -> Vec<&Tempering> {
        self.reports().filter_map(|(_, report)| report.tempering.as_ref()).collect()
    }

    pub(super) fn tempering_note(&self) -> Option<String> {
        let ladders = self.ladders();
        let (rungs, trips): (Vec<_>, Vec<_>) =
            ladders.iter().map(|ladder| (ladder.powers.len(), ladder.round_trips)).unzip();
        let kind = if ladders.first()?.is_parallel { "Parallel" } else { "Simulated" };
        Some(format!("{kind} tempering, by chain: {rungs:?} rungs, {trips:?} round trips"))
    }
}

impl<M: Fitted> Fit<M> {
    /// Each chain's ladder. There are none unless the run was tempered.
    pub fn tempering(&self) -> Vec<&Tempering> {
        self.results.ladders()
    }

    /// The log of the marginal likelihood, from a tempered run. For a [`LogDensity`](crate::LogDensity), it
    /// is the log of the integral of that density. The error is the greater of those that batches
    /// within the chains and the spread between them give.
    ///
    /// # Errors
    /// If the run was not tempered or was too short, or a prior is improper.
    pub fn ln_marginal_likelihood(&self) -> Result<Estimate> {
        if let Some(name) = &self.results.header.improper {
            return refuse(format!(
                "the prior of {name} is improper, so the marginal likelihood is not defined; give it a proper one"
            ));
        }
        let (values, variances): (Vec<f64>, Vec<f64>) =
            self.tempering().iter().map(|ladder| (ladder.ln_ratio, ladder.variance)).unzip();
        if values.is_empty() {
            return refuse(
                "the marginal likelihood comes from a run with `parallel_tempering` or `simulated_tempering`",
            );
        }
        let value = mean(&values);
        if !(value + mean(&variances)).is_finite() {
            return refuse(
                "the run did not cross its whole ladder; ask for more draws, or firm up any very vague prior",
            );
        }
        let standard_error = (mean(&variances).max(variance(&values)) / values.len() as f64)
            .sqrt()
            .max(1e-5 + 1e-12 * value.abs());
        let effective_size = self.tempering().iter().map(|ladder| ladder.round_trips as f64).sum();
        Ok(Estimate {
            value,
            standard_error,
            effective_size,
            pareto_k: None,
            draws: self.results.recording.len(),
        })
    }

    /// The log of the Bayes factor for this model against another, from independent runs on the same data.
    ///
    /// # Errors
    /// As for [`ln_marginal_likelihood`](Self::ln_marginal_likelihood), of either.
    pub fn ln_bayes_factor<N: Fitted>(&self, other: &Fit<N>) -> Result<Estimate> {
        let (own, other) = (self.ln_marginal_likelihood()?, other.ln_marginal_likelihood()?);
        Ok(Estimate {
            value: own.value - other.value,
            standard_error: own.standard_error.hypot(other.standard_error),
            effective_size: own.effective_size.min(other.effective_size),
            ..own
        })
    }
}
