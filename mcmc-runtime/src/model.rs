//! What `model!` implements.

use crate::call::Function;
use crate::data::Table;
use crate::error::Error;
use crate::fit::Recording;
use crate::run::Sampler;
use crate::simulate::{Refusal, Source};
use mcmc_core::conjugacy::Kernel;
use std::marker::PhantomData;

/// A Bayesian model with its data. The `model!` macro implements this.
pub trait Model: Sized {
    /// A value for each unknown.
    type Point;
    /// The draws of each recorded variable, by name.
    type Draws;

    /// The log of the joint density of the data and these unknowns, with all its constants. It
    /// defines the posterior. It is −∞ where the model rules them out.
    fn log_density(&self, point: &Self::Point) -> f64;

    /// Begins the settings of a run.
    fn sampler(&self) -> Sampler<'_, Self> {
        Sampler::new(self)
    }

    /// The full conditional of one element of an unknown, given the rest of `point`, if the macro
    /// found it to be conjugate. A scalar has an empty index.
    fn conditional<T>(
        &self,
        unknown: Handle<Self, T>,
        index: &[usize],
        point: &Self::Point,
    ) -> Option<Conditional> {
        let (kernel, coefficients) = self.coefficients(unknown.number, index, point)?;
        Some(Conditional::new(kernel, coefficients))
    }

    /// Draws the unknowns from their priors, and new data given them. The data returned are a copy
    /// of these in which every observed value is new, so the present ones matter only for their shape.
    ///
    /// # Errors
    /// If an argument is invalid, or a statement has nothing to draw from: an improper prior, a
    /// `factor`, or a censored or weighted observation.
    fn simulate(&self, seed: u64) -> Result<(Self::Point, Self), Error> {
        let (values, data) = self.simulated(None, &Source::new(seed))?;
        Ok((Self::point(&values), data))
    }

    /// As [`simulate`](Self::simulate), but with the unknowns at these values.
    ///
    /// # Errors
    /// The same, but that priors may be improper.
    fn simulate_data(&self, point: &Self::Point, seed: u64) -> Result<Self, Error> {
        Ok(self.simulated(Some(point), &Source::new(seed))?.1)
    }

    #[doc(hidden)]
    fn simulated(&self, given: Option<&Self::Point>, source: &Source) -> Result<(Vec<Table>, Self), Refusal>;

    #[doc(hidden)]
    const GRAPH: &'static [u8];

    #[doc(hidden)]
    const FUNCTIONS: &'static [Function];

    #[doc(hidden)]
    fn tables(&self) -> Vec<Table>;

    #[doc(hidden)]
    fn coefficients(
        &self,
        variable: usize,
        index: &[usize],
        point: &Self::Point,
    ) -> Option<(Kernel, [f64; 2])>;

    #[doc(hidden)]
    fn point(values: &[Table]) -> Self::Point;

    #[doc(hidden)]
    fn draws(recording: &Recording) -> Self::Draws;
}

/// A model and its data, without their type.
pub(crate) struct Erased {
    pub graph: &'static [u8],
    pub functions: &'static [Function],
    pub tables: Vec<Table>,
}

impl Erased {
    pub fn of<M: Model>(model: &M) -> Self {
        Self { graph: M::GRAPH, functions: M::FUNCTIONS, tables: model.tables() }
    }
}

/// Names an unknown of the model `M`, whose values are of type `T`. For an unknown `tau` of a
/// model `Rats`, it is `Rats::tau`.
pub struct Handle<M, T> {
    number: usize,
    types: PhantomData<fn(&M) -> T>,
}

impl<M, T> Handle<M, T> {
    #[doc(hidden)]
    pub const fn new(number: usize) -> Self {
        Self { number, types: PhantomData }
    }

    pub(crate) fn number(self) -> usize {
        self.number
    }
}

impl<M, T> Clone for Handle<M, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M, T> Copy for Handle<M, T> {}

/// A conjugate full conditional.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are the families' own arguments")]
pub enum Conditional {
    Normal {
        mean: f64,
        precision: f64,
    },
    Gamma {
        shape: f64,
        rate: f64,
    },
    InverseGamma {
        shape: f64,
        scale: f64,
    },
    /// The unknown to this power is gamma, as the precision is when an sd has a flat prior.
    PowerOfGamma {
        power: f64,
        shape: f64,
        rate: f64,
    },
    Beta {
        a: f64,
        b: f64,
    },
    /// The whole simplex is Dirichlet, and this is the element's concentration.
    Dirichlet {
        concentration: f64,
    },
}

impl Conditional {
    fn new(kernel: Kernel, coefficients: [f64; 2]) -> Self {
        let graph = mcmc_core::expr::Graph::default();
        let [a, b] = kernel
            .parameters(coefficients.map(|c| graph.constant(c)))
            .map(|p| p.as_constant().unwrap_or(f64::NAN));
        match kernel {
            Kernel::Normal => Self::Normal { mean: a, precision: b },
            Kernel::Gamma(1.0) => Self::Gamma { shape: a, rate: b },
            Kernel::Gamma(-1.0) => Self::InverseGamma { shape: a, scale: b },
            Kernel::Gamma(power) => Self::PowerOfGamma { power, shape: a, rate: b },
            Kernel::Beta => Self::Beta { a, b },
            Kernel::Dirichlet => Self::Dirichlet { concentration: a },
        }
    }
}
