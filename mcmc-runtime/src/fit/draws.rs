//! The draws of one number.

use super::diagnostics::{self, Ranker, effective_size, halves, quantile, r_hat};
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

const QUANTILES: [f64; 3] = [0.05, 0.5, 0.95];

/// The posterior draws of one scalar, from all chains. An integer or a `bool` is held as an `f64`.
///
/// An element that no statement defines has no draws. Where the dimension varies, a draw that lacks
/// the element holds NaN, and the statistics are those of the other draws.
#[derive(Clone)]
pub struct Draws {
    pub(super) all: Arc<Vec<f64>>,
    pub(super) range: Range<usize>,
    pub(super) chains: usize,
    /// Whether NaN stands for a draw that lacks this scalar.
    pub(super) has_gaps: bool,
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
        Self { range: 0..values.len(), all: Arc::new(values), chains, has_gaps: false }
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
    pub fn map(&self, mut function: impl FnMut(f64) -> f64) -> Self {
        Self::combine([self], |[x]| function(x))
    }

    /// The draws of a function of several scalars, as in `Draws::combine([&fit.a, &fit.b], |[a, b]| a / b)`.
    ///
    /// # Panics
    /// If there are none, or they have unequal numbers of draws.
    pub fn combine<const N: usize>(scalars: [&Self; N], mut function: impl FnMut([f64; N]) -> f64) -> Self {
        let (slices, has_gaps) = (scalars.map(Self::as_slice), scalars.iter().any(|draws| draws.has_gaps));
        assert!(slices.iter().all(|slice| slice.len() == slices[0].len()), "the numbers of draws differ");
        let value = |k: usize| match slices.map(|slice| slice[k]) {
            values if has_gaps && values.iter().any(|value| value.is_nan()) => f64::NAN,
            values => function(values),
        };
        Self { has_gaps, ..Self::from_chains((0..slices[0].len()).map(value).collect(), scalars[0].chains) }
    }

    /// These draws where another scalar has a value, as in `fit.mu[0].given(&fit.k, 2)`. The rest are NaN,
    /// and the statistics leave them out.
    pub fn given(&self, other: &Self, value: impl Into<f64>) -> Self {
        let value = value.into();
        if self.range.is_empty() {
            return self.clone();
        }
        Self {
            has_gaps: true,
            ..Self::combine([self, other], |[x, y]| if y == value { x } else { f64::NAN })
        }
    }

    /// The draws that have this scalar.
    pub(crate) fn present(&self) -> Cow<'_, [f64]> {
        match self.has_gaps {
            true => self.as_slice().iter().copied().filter(|value| !value.is_nan()).collect(),
            false => self.as_slice().into(),
        }
    }

    /// The posterior mean.
    pub fn mean(&self) -> f64 {
        diagnostics::mean(&self.present())
    }

    /// The posterior standard deviation.
    pub fn sd(&self) -> f64 {
        let values = self.present();
        if values.is_empty() { f64::NAN } else { diagnostics::variance(&values).sqrt() }
    }

    /// The value that this share of the draws lies below. It is NaN for a share outside 0 to 1.
    pub fn quantile(&self, probability: f64) -> f64 {
        quantile(&diagnostics::sorted(&self.present()), probability)
    }

    /// The highest-density interval: the shortest that holds this share of the draws. It is NaN for a
    /// share outside 0 to 1.
    pub fn hdi(&self, probability: f64) -> (f64, f64) {
        let sorted = diagnostics::sorted(&self.present());
        let span = ((probability * sorted.len() as f64) as usize).min(sorted.len().saturating_sub(1));
        let intervals = sorted.iter().zip(&sorted[span..]).filter(|_| (0.0..=1.0).contains(&probability));
        let shortest = intervals.min_by(|a, b| (a.1 - a.0).total_cmp(&(b.1 - b.0)));
        shortest.map_or((f64::NAN, f64::NAN), |(&low, &high)| (low, high))
    }

    /// Each value that a discrete scalar took, ascending, with its share of the draws.
    pub fn probabilities(&self) -> Vec<(f64, f64)> {
        let sorted = diagnostics::sorted(&self.present());
        sorted
            .chunk_by(|a, b| a == b)
            .map(|same| (same[0], same.len() as f64 / sorted.len() as f64))
            .collect()
    }

    /// Each value that any element of a vector took, ascending, with the share of the draws that hold it.
    /// For a `Subset`, that is the probability of a change at each position, or that each predictor is in.
    pub fn inclusion(elements: &[Self]) -> Vec<(f64, f64)> {
        let mut pairs: Vec<(f64, usize)> = elements
            .iter()
            .flat_map(|draws| draws.as_slice().iter().copied().zip(0..))
            .filter(|pair| !pair.0.is_nan())
            .collect();
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        pairs.dedup();
        let draws = elements.iter().map(|draws| draws.range.len()).max().unwrap_or(0) as f64;
        pairs.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, same.len() as f64 / draws)).collect()
    }

    /// The moments, the quantiles and the convergence diagnostics.
    pub fn statistics(&self) -> Statistics {
        self.statistics_with(&mut Ranker::new())
    }

    /// The effective size for the mean.
    pub(crate) fn effective_size(&self) -> Option<f64> {
        let even = if self.has_gaps { &self.without_gaps() } else { self };
        effective_size(&halves(even.as_slice(), self.chains), 2 * self.chains)
    }

    /// As many draws from each chain as the sparsest has.
    fn without_gaps(&self) -> Self {
        let present =
            |chain: &'_ [f64]| chain.iter().copied().filter(|value| !value.is_nan()).collect::<Vec<_>>();
        let chains: Vec<_> = self.chains().map(present).collect();
        let least = chains.iter().map(Vec::len).min().unwrap_or(0);
        Self::from_chains(chains.iter().flat_map(|chain| &chain[..least]).copied().collect(), self.chains)
    }

    pub(super) fn statistics_with(&self, ranker: &mut Ranker) -> Statistics {
        if self.has_gaps {
            let quantiles = QUANTILES.map(|probability| self.quantile(probability));
            return Statistics {
                mean: self.mean(),
                sd: self.sd(),
                quantiles,
                ..self.without_gaps().statistics_with(ranker)
            };
        }
        let (split, chains) = (halves(self.as_slice(), self.chains), 2 * self.chains);
        let is_finite = self.as_slice().iter().all(|value| value.is_finite());
        let order = if is_finite { diagnostics::order(&split) } else { Vec::new() };
        let sorted = match order.len() == self.range.len() {
            true => order.iter().map(|pair| pair.0).collect(),
            false => diagnostics::sorted(self.as_slice()),
        };
        let quantiles = QUANTILES.map(|probability| quantile(&sorted, probability));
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
