//! Tests through the public interface. Each expected value comes from outside the sampler: a
//! closed form, quadrature, enumeration, SciPy, mpmath or ArviZ.

#![deny(warnings)]

#[macro_use]
mod proof;

mod augmentation;
mod conjugacy;
mod data_errors;
mod families;
mod gaussian;
mod labels;
mod language;
mod multivariate;
mod own_code;
mod pairs;
mod plans;
mod results;
mod rules;
mod shapes;
mod simulation;
mod support;
mod updates;
