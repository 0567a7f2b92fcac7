//! The draws of one number.

use super::diagnostics::{self, Ranker, effective_size, halves, quantile, r_hat};
use std::ops::Range;
use std::sync::Arc;

/// The posterior draws of one scalar, from all chains. An integer or a `bool` is held as an `f64`.
///
/// An element that no statement defines has no draws.
#[derive(Clone)]
pub struct Draws {
    pub(super) all: Arc<Vec<f64>>,
    pub(super) range: Range<usize>,
    pub(super) chains: usize,
}

/// What the summary shows of one scalar. A diagnostic is `None` where it is undefined: when the
/// draws are all equal, not all finite, or fewer than four in a chain.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Statistics {
    /// The posterior mean.
    pub mean: f64,
    /// The posterior standard deviation.
    pub sd: f64,
    /// The 5%, 50% and 95% quantiles.
    pub quantiles: [f64; 3],
    /// The Monte Carlo standard error of the mean.
    pub mcse: Option<f64>,
    /// The effective sample size for the centre of the distribution.
    pub ess_bulk: Option<f64>,
    /// The lesser of the effective sample sizes for the 5% and 95% quantiles.
    pub ess_tail: Option<f64>,
    /// Rank-normalised split R-hat: the greater of those for location and for scale.
    pub r_hat: Option<f64>,
}

impl Draws {
    /// Draws from elsewhere, given as chains of equal length, one after another.
    ///
    /// # Panics
    /// If `chains` is 0 or does not divide the number of values.
    pub fn from_chains(values: Vec<f64>, chains: usize) -> Self {
        assert!(
            chains > 0 && values.len().is_multiple_of(chains),
            "{} values do not make {chains} equal chains",
            values.len()
        );
        Self { range: 0..values.len(), all: Arc::new(values), chains }
    }

    /// All the draws, chain after chain.
    pub fn as_slice(&self) -> &[f64] {
        &self.all[self.range.clone()]
    }

    /// The draws of each chain.
    pub fn chains(&self) -> impl Iterator<Item = &[f64]> {
        self.as_slice().chunks((self.range.len() / self.chains).max(1))
    }

    /// The draws of a function of this scalar.
    pub fn map(&self, function: impl FnMut(f64) -> f64) -> Self {
        Self::from_chains(self.as_slice().iter().copied().map(function).collect(), self.chains)
    }

    /// The posterior mean.
    pub fn mean(&self) -> f64 {
        diagnostics::mean(self.as_slice())
    }

    /// The posterior standard deviation.
    pub fn sd(&self) -> f64 {
        if self.range.is_empty() { f64::NAN } else { diagnostics::variance(self.as_slice()).sqrt() }
    }

    /// The value that this share of the draws lies below. It is NaN for a share outside 0 to 1.
    pub fn quantile(&self, probability: f64) -> f64 {
        quantile(&diagnostics::sorted(self.as_slice()), probability)
    }

    /// The moments, the quantiles and the convergence diagnostics.
    pub fn statistics(&self) -> Statistics {
        self.statistics_with(&mut Ranker::new())
    }

    pub(super) fn statistics_with(&self, ranker: &mut Ranker) -> Statistics {
        let (split, chains) = (halves(self.as_slice(), self.chains), 2 * self.chains);
        let is_finite = self.as_slice().iter().all(|value| value.is_finite());
        let order = if is_finite { diagnostics::order(&split) } else { Vec::new() };
        let sorted = match order.len() == self.range.len() {
            true => order.iter().map(|pair| pair.0).collect(),
            false => diagnostics::sorted(self.as_slice()),
        };
        let quantiles = [0.05, 0.5, 0.95].map(|probability| quantile(&sorted, probability));
        let (mean, sd) = (self.mean(), self.sd());
        if !is_finite {
            return Statistics {
                mean,
                sd,
                quantiles,
                mcse: None,
                ess_bulk: None,
                ess_tail: None,
                r_hat: None,
            };
        }
        let (scores, folded) =
            (ranker.scores(&order), ranker.scores(&diagnostics::folded(&order, quantiles[1])));
        let tail = |end: f64| {
            effective_size(&split.iter().map(|&value| f64::from(value <= end)).collect::<Vec<_>>(), chains)
        };
        Statistics {
            mean,
            sd,
            quantiles,
            mcse: effective_size(&split, chains).map(|size| sd / size.sqrt()),
            ess_bulk: effective_size(&scores, chains),
            ess_tail: [tail(quantiles[0]), tail(quantiles[2])].into_iter().flatten().reduce(f64::min),
            r_hat: [r_hat(&scores, chains), r_hat(&folded, chains)].into_iter().flatten().reduce(f64::max),
        }
    }
}

impl std::fmt::Debug for Draws {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Draws")
            .field("count", &self.range.len())
            .field("mean", &self.mean())
            .field("sd", &self.sd())
            .finish()
    }
}
