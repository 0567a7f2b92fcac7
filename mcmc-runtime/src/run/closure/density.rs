//! A log density that the user has written in Rust.

use crate::error::{Result, refuse};
use crate::plan::power::REFERENCE_SCALE;
use crate::run::Sampler;
use mcmc_core::special::logistic;
use std::ops::RangeBounds;

const MOST_COORDINATES: usize = 10_000_000;

type Value<'a> = dyn Fn(&[f64]) -> f64 + Sync + 'a;
type ValueAndGradient<'a> = dyn Fn(&[f64], &mut [f64]) -> f64 + Sync + 'a;

/// A target that is a closure over real coordinates. It has the same [`Sampler`] as a model, and the
/// same kind of fit.
///
/// The closure gives the log density, less any constant, and −∞ where it is zero. It must give the
/// same result for the same point, and is called from several threads.
///
/// ```
/// # use mcmc_runtime::{LogDensity, RandomWalk};
/// let gamma = LogDensity::new(1, |x| 2.0 * x[0].ln() - x[0]).bound(0, 0.0..);
/// let fit = gamma.sampler().update(.., RandomWalk::default()).seed(1).run()?;
/// assert!((fit[0].mean() - 3.0).abs() < 0.2);
/// # Ok::<(), mcmc_runtime::Error>(())
/// ```
pub struct LogDensity<'a> {
    function: Function<'a>,
    pub(super) bounds: Vec<[f64; 2]>,
    pub(super) names: Vec<String>,
    /// The first mistake in setting it up.
    mistake: Option<String>,
}

enum Function<'a> {
    Unknown,
    Value(Box<Value<'a>>),
    WithGradient(Box<ValueAndGradient<'a>>),
}

impl<'a> LogDensity<'a> {
    /// A log density on this many coordinates. An update that needs a gradient takes central differences.
    pub fn new(size: usize, ln_density: impl Fn(&[f64]) -> f64 + Sync + 'a) -> Self {
        Self { function: Function::Value(Box::new(ln_density)), ..Self::unknown(size) }
    }

    /// The same, from a closure that also puts the gradient into its second argument, which starts at zero.
    pub fn with_gradient(size: usize, ln_density: impl Fn(&[f64], &mut [f64]) -> f64 + Sync + 'a) -> Self {
        Self { function: Function::WithGradient(Box::new(ln_density)), ..Self::unknown(size) }
    }

    /// A target that is known only by its conditionals, which the sampler's `gibbs` supplies.
    pub fn unknown(size: usize) -> Self {
        let mistake = (size > MOST_COORDINATES)
            .then(|| format!("a log density has at most {MOST_COORDINATES} coordinates, not {size}"));
        let bounds = vec![[f64::NEG_INFINITY, f64::INFINITY]; if mistake.is_some() { 0 } else { size }];
        Self { function: Function::Unknown, bounds, names: Vec::new(), mistake }
    }

    /// Keeps coordinates strictly inside a range, as in `.bound(0, 0.0..)`. The closure is never called outside it.
    #[must_use]
    pub fn bound(mut self, coordinates: impl super::Coordinates, range: impl RangeBounds<f64>) -> Self {
        let ends @ [low, high] = crate::variates::ends(&range);
        for k in coordinates.listed(self.bounds.len()) {
            match self.bounds.get_mut(k).filter(|_| low < high) {
                Some(bounds) => *bounds = ends,
                None => _ = self.mistake.get_or_insert(format!("coordinate {k} cannot be bounded by {low} and {high}: there is no such coordinate, or the range is empty")),
            }
        }
        self
    }

    /// Names the coordinates, for the summary and the files. By default they are `x[0]` and so on.
    #[must_use]
    pub fn names(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.names = names.into_iter().map(Into::into).collect();
        self
    }

    /// Begins the settings of a run.
    pub fn sampler(&self) -> Sampler<'_, Self> {
        Sampler::new(self)
    }

    pub(super) fn validate(&self) -> Result<()> {
        let is_word = |name: &String| {
            name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_')
        };
        let distinct: std::collections::BTreeSet<_> =
            self.names.iter().filter(|name| is_word(name)).collect();
        if let Some(mistake) = &self.mistake {
            return refuse(mistake);
        }
        if !self.names.is_empty()
            && (distinct.len(), self.names.len()) != (self.bounds.len(), self.bounds.len())
        {
            return refuse(format!(
                "there must be {} different names, each a letter and then letters, digits or `_`",
                self.bounds.len()
            ));
        }
        Ok(())
    }

    pub(super) fn has_gradient(&self) -> bool {
        matches!(self.function, Function::WithGradient(_))
    }

    pub(super) fn is_known(&self) -> bool {
        !matches!(self.function, Function::Unknown)
    }

    pub(super) fn is_inside(&self, x: &[f64]) -> bool {
        x.iter().zip(&self.bounds).all(|(&x, &ends)| is_between(ends, x))
    }

    pub(super) fn ln_density(&self, x: &[f64]) -> f64 {
        self.evaluate(x, &mut vec![0.0; x.len()])
    }

    /// The log of what stands in for a prior under tempering: a wide Cauchy on each coordinate, within its bounds.
    pub(super) fn ln_reference(&self, x: &[f64]) -> f64 {
        let one = |(x, ends): (&f64, &[f64; 2])| {
            let ([low, high], z) = (ends.map(|end| end / REFERENCE_SCALE), x / REFERENCE_SCALE);
            // Between two ends on one side, a difference of angles would cancel.
            let mass = if low * high > 0.0 {
                (low.recip() - high.recip()).atan2(1.0 + (low * high).recip())
            } else {
                high.atan() - low.atan()
            };
            -(REFERENCE_SCALE * mass * (1.0 + z * z)).ln()
        };
        x.iter().zip(&self.bounds).map(one).sum()
    }

    /// The log density at the start of a state, less that of the reference.
    pub(in crate::run) fn ln_likelihood(&self, state: &[f64]) -> f64 {
        let x = &state[..self.bounds.len()];
        Some(self.ln_density(x)).filter(|&value| value < f64::INFINITY).unwrap_or(f64::NEG_INFINITY)
            - self.ln_reference(x)
    }

    /// The value. If the closure has a gradient, that is put into `gradient`.
    #[inline]
    pub(super) fn evaluate(&self, x: &[f64], gradient: &mut [f64]) -> f64 {
        match &self.function {
            Function::Unknown => 0.0,
            Function::Value(function) => function(x),
            Function::WithGradient(function) => {
                gradient.fill(0.0);
                function(x, gradient)
            }
        }
    }
}

impl std::fmt::Debug for LogDensity<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("LogDensity").field("size", &self.bounds.len()).finish_non_exhaustive()
    }
}

#[inline]
pub fn is_between([low, high]: [f64; 2], x: f64) -> bool {
    low < x && x < high
}

/// A value between two ends from an unconstrained one, its derivative, and the derivative of the log of that.
#[inline]
pub fn constrained([low, high]: [f64; 2], u: f64) -> (f64, f64, f64) {
    match (low.is_finite(), high.is_finite()) {
        (false, false) => (u, 1.0, 0.0),
        (true, false) => (low + u.exp(), u.exp(), 1.0),
        (false, true) => (high - u.exp(), -u.exp(), 1.0),
        (true, true) => {
            let (share, rest) = (logistic(u), logistic(-u));
            (
                if u < 0.0 { low + (high - low) * share } else { high - (high - low) * rest },
                (high - low) * share * rest,
                rest - share,
            )
        }
    }
}

pub fn unconstrained([low, high]: [f64; 2], x: f64) -> f64 {
    match (low.is_finite(), high.is_finite()) {
        (false, false) => x,
        (true, false) => (x - low).ln(),
        (false, true) => (high - x).ln(),
        (true, true) => ((x - low) / (high - x)).ln(),
    }
}
