//! The runtime of `mcmc-model`, which re-exports all of it and documents its use.
//!
//! Data flows one way: `data` flattens the user's struct, `bind` joins it to the model in a
//! `store`, `plan` chooses updates and compiles them to a `tape`, `run` drives the kernels of
//! `update`, and `fit` holds the result for `analysis`, `files` and `plot`.

#![warn(missing_docs)]

mod analysis;
pub mod annealing;
mod bind;
mod call;
mod data;
mod error;
mod files;
mod fit;
mod model;
mod parallel;
mod plan;
#[cfg(feature = "report")]
mod plot;
mod run;
mod simulate;
mod store;
#[cfg(feature = "csv")]
mod table;
mod tape;
mod update;
pub mod variates;

pub use analysis::{Calibration, Comparison, Elpd, Gradient, Predictor, Standing, compare, integration};
pub use call::{ArrayDistribution, Cumulative, Distribution};
pub use error::{Error, Problem};
pub use files::Saved;
pub use fit::{Draws, Fit, Fitted, Statistics, Summary, Tempering, Warning};
pub use model::{Conditional, Derived, Handle, Model};
pub use plan::report::{Plan, Step};
#[cfg(feature = "report")]
pub use plot::{Plots, Svg};
pub use run::{
    Closure, Coordinates, Jump, LogDensity, ModelChoice, ModelDraws, Models, Sampled, Sampler, Unknowns,
};
#[cfg(feature = "csv")]
pub use table::{Data, Labelled};
pub use tape::Rng as Generator;
pub use update::settings::*;
pub use update::{Choice, Context, Method, Metropolis, Rule, Shape, Update};

/// The version of `rand` that [`Distribution::draw`] takes a generator of.
pub use rand;

/// What generated code calls. It is not for use by hand, and changes with the macro.
#[doc(hidden)]
pub mod __private {
    pub use crate::call::{ArrayArgument, Ising, Number, Value, field, native, scalar, whole};
    pub use crate::data::rank::{has_rank_0, has_rank_1, has_rank_2, has_rank_3};
    pub use crate::data::{Array, Nested, Table, is_missing, range, widened};
    pub use crate::fit::Recording;
    pub use crate::model::Definition;
    pub use crate::simulate::{Assign, Refusal, Source, define, require, search, stored};
    pub use mcmc_core::conjugacy::Kernel;
    pub use mcmc_core::expr::{Binary, Callee, Decomposition, Noise, Unary, select};
    pub use mcmc_core::special::{Incomplete, log_sum_exp};
}
