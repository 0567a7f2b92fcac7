//! Tests through the public interface. Each expected value comes from outside the sampler: a
//! closed form, quadrature, enumeration, SciPy, mpmath, ArviZ or R.

#![deny(warnings)]

#[macro_use]
mod proof;

mod augmentation;
mod binding;
mod checkpoints;
mod conjugacy;
mod data_errors;
mod exchange;
mod exports;
mod families;
mod gaussian;
mod jeffreys;
mod judging;
mod jumps;
mod labels;
mod language;
mod layers;
mod multivariate;
mod own_code;
mod pairs;
mod pitfalls;
mod plans;
#[cfg(feature = "report")]
mod plots;
mod predictions;
mod results;
mod rules;
mod shapes;
mod simulation;
mod support;
#[cfg(feature = "csv")]
mod tables;
mod tempering;
mod toolbox;
mod updates;
mod variates;
