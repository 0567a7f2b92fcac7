//! What `model!` generates is clean under the strictest lints, and needs nothing in scope.

#![deny(warnings, missing_docs, clippy::pedantic, unused_qualifications, unused_results)]
#![no_implicit_prelude]

use ::mcmc_model::Model as _;

/// Names that generated code might have counted on.
#[allow(dead_code)]
mod rt {
    pub fn double(x: f64) -> f64 {
        2.0 * x
    }

    pub struct Vec;
    pub struct Option;
    pub struct Result;
}

#[allow(unused_imports)]
use rt::{Option, Result, Vec};

::mcmc_model::model! {
    /// A little of everything.
    pub struct Sample {
        /// The data.
        y: [[f64; 2]; 2],
    }

    log_sd ~ Normal(0, 1);
    a ~ Bernoulli(0.5);
    b ~ Bernoulli(0.5);
    c ~ Bernoulli(0.5);
    d ~ Bernoulli(0.5);
    latent spread_matrix ~ Wishart(3, scale = [[1, 0], [0, 1]]);
    for i in 0..y.len() {
        observe y[i] ~ MultivariateNormal([rt::double(log_sd), a + b + c + d], precision = spread_matrix);
    }
    pub let N = sum(0..2, |k| y[k][k]);
}

#[test]
fn it_compiles_and_runs() {
    let fit = Sample { y: [[1.0, 0.0], [0.5, 2.0]] }.sampler().draws(10).seed(1).quiet().run().unwrap();
    ::core::assert!((fit.N.mean() - 3.0).abs() < 1e-12);
}
