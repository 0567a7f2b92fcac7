//! Tests through the public interface. Each expected value comes from outside the sampler: a
//! closed form, quadrature, enumeration, SciPy, mpmath or ArviZ.

#![deny(warnings)]

mod conjugacy;
mod data_errors;
mod families;
mod gaussian;
mod labels;
mod language;
mod plans;
mod results;
mod support;
mod updates;
