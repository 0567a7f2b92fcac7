//! The runtime of `mcmc-model`, which re-exports all of it and documents its use.
//! `ARCHITECTURE.md` there gives the order in which its modules build on one another.

#![warn(missing_docs)]

mod analysis;
pub mod annealing;
mod atomic;
mod bind;
mod call;
mod data;
mod error;
mod export;
mod fit;
#[cfg(feature = "csv")]
mod import;
mod model;
mod numeric;
mod parallel;
mod plan;
#[cfg(feature = "report")]
mod plot;
mod run;
mod saved;
mod settings;
mod simulate;
mod store;
mod tape;
mod update;
pub mod variates;

pub use analysis::{Calibration, Comparison, Elpd, Gradient, Predictor, Standing, compare, integration};
pub use call::{ArrayDistribution, Cumulative, Distribution};
pub use error::{Error, Problem};
pub use fit::{Draws, Fit, Fitted, Statistics, Summary, Tempering, Warning};
#[cfg(feature = "csv")]
pub use import::{Data, Labelled};
pub use model::{Conditional, Derived, Handle, Model};
pub use numeric::Rng as Generator;
pub use plan::report::{Plan, Step};
#[cfg(feature = "report")]
pub use plot::{Plots, Svg};
pub use run::{
    Closure, Coordinates, Jump, LogDensity, ModelChoice, ModelDraws, Models, Sampled, Sampler, Unknowns,
};
pub use saved::Saved;
pub use update::settings::*;
pub use update::{Choice, Context, Method, Metropolis, Rule, Shape, Update};

/// The version of `rand` that [`Distribution::draw`] takes a generator of.
pub use rand;

/// What generated code calls. It is not for use by hand, and changes with the macro.
#[doc(hidden)]
pub mod __private {
    pub use crate::bind::Definition;
    pub use crate::call::{ArrayArgument, Ising, Value, native, scalar, whole};
    pub use crate::data::rank::{has_rank_0, has_rank_1, has_rank_2, has_rank_3};
    pub use crate::data::{Array, Nested, Number, Table, field, is_missing, range, widened};
    pub use crate::fit::Recording;
    pub use crate::simulate::{Assign, Refusal, Source, define, require, search, stored};
    pub use mcmc_core::conjugacy::Kernel;
    pub use mcmc_core::expr::{Binary, Callee, Decomposition, Noise, Unary, select};
    pub use mcmc_core::special::{Incomplete, log_sum_exp};
}
