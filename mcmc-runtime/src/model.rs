//! What `model!` implements.

use crate::analysis::{Gradient, Predictor};
use crate::bind::{Definition, Erased};
use crate::data::Table;
use crate::error::Error;
use crate::fit::{Fitted, Header, Recording, Results};
use crate::run::Sampler;
use crate::simulate::{Refusal, Source};
use mcmc_core::conjugacy::Kernel;
use std::marker::PhantomData;

/// A Bayesian model with its data. The `model!` macro implements this.
pub trait Model: Sized + Send + Sync + 'static {
    /// A value for each unknown.
    type Point;
    /// The draws of each recorded variable, by name.
    type Draws;
    /// Draws of each observed field and each recorded variable, by name.
    type Predictions;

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
        let mut data = rebuilt(&tables(self));
        let values = self.simulate_into(&mut data, &Source::new(seed, &[], false))?;
        Ok((Self::point(&values), data))
    }

    /// As [`simulate`](Self::simulate), but with the unknowns at these values.
    ///
    /// # Errors
    /// The same, but that priors may be improper.
    fn simulate_data(&self, point: &Self::Point, seed: u64) -> Result<Self, Error> {
        let mut data = rebuilt(&tables(self));
        self.simulate_into(&mut data, &Source::new(seed, &Self::point_tables(point), false))?;
        Ok(data)
    }

    /// Begins the settings of draws from the prior, and of data given them.
    fn prior_predictive(&self) -> Predictor<'_, Self> {
        Predictor::new(self, None)
    }

    /// Compiles the log density with its gradient, to be called at many points.
    ///
    /// # Errors
    /// If the model cannot have produced the data, or its dimension varies.
    fn differentiate(&self) -> Result<Gradient<Self>, Error> {
        Gradient::new(self)
    }

    /// Fills the fields from the columns of the same names. See [`Data`](crate::Data) for the rules,
    /// and for anything more.
    ///
    /// # Errors
    /// If the file cannot be read, lacks a column, or has a cell that does not suit its field.
    #[cfg(feature = "csv")]
    fn from_csv(path: impl AsRef<std::path::Path>) -> Result<crate::Labelled<Self>, Error> {
        Self::from_data(&crate::Data::read(path)?)
    }

    /// The same, from a table that has been read and added to.
    ///
    /// # Errors
    /// As for [`from_csv`](Self::from_csv).
    #[cfg(feature = "csv")]
    fn from_data(data: &crate::Data) -> Result<crate::Labelled<Self>, Error> {
        crate::Labelled::new(data, None)
    }

    #[doc(hidden)]
    const DEFINITION: Definition;

    /// `data` is a copy of `self`. Returns a table for each variable.
    #[doc(hidden)]
    fn simulate_into(&self, data: &mut Self, source: &Source) -> Result<Vec<Table>, Refusal>;

    #[doc(hidden)]
    fn table(&self, field: usize) -> Option<Table>;

    /// Fails with the number of a field whose type cannot hold its table.
    #[doc(hidden)]
    fn from_tables(tables: &[Table]) -> Result<Self, usize>;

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
    fn point_tables(point: &Self::Point) -> Vec<Table>;

    #[doc(hidden)]
    fn draws(recording: &Recording) -> Self::Draws;

    #[doc(hidden)]
    fn predictions(recording: &Recording) -> Self::Predictions;
}

impl<M: Model> Fitted for M {
    type Variables = M::Draws;

    const MODEL: Option<Definition> = Some(M::DEFINITION);

    fn variables(recording: &Recording) -> M::Draws {
        M::draws(recording)
    }

    fn is_fitted_in(header: &Header) -> bool {
        // The tables also hold the constants that the model reads.
        header.is_of(M::DEFINITION.text)
            && M::from_tables(&header.data).is_ok_and(|model| tables(&model) == *header.data)
    }

    fn replicates(results: &Results, draws: usize) -> Result<Recording, Error> {
        Predictor::new(&rebuilt::<M>(&results.header.data), Some(results)).draws(draws).recording()
    }
}

impl Erased {
    pub fn of<M: Model>(model: &M) -> Self {
        Self { definition: M::DEFINITION, tables: tables(model).into(), room: crate::bind::FIRST_ROOM }
    }
}

/// A table for each field, and then for each constant.
pub(crate) fn tables<M: Model>(model: &M) -> Vec<Table> {
    (0..).map_while(|field| model.table(field)).collect()
}

/// A model from the tables that it gave.
pub(crate) fn rebuilt<M: Model>(tables: &[Table]) -> M {
    M::from_tables(tables).expect("each field can hold what came from it")
}

/// What stands for the type of a `pub let` in its [`Handle`].
#[derive(Debug)]
pub enum Derived {}

/// Names an unknown or a `pub let` of the model `M`, whose values are of type `T`. For an unknown `tau` of a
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
