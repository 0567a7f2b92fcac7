#![doc = include_str!("../README.md")]

pub use mcmc_macros::model;
pub use mcmc_runtime::*;

/// Everything that a typical analysis needs.
pub mod prelude {
    pub use mcmc_macros::model;
    #[cfg(feature = "csv")]
    pub use mcmc_runtime::Data;
    pub use mcmc_runtime::{
        Draws, Fit, Gibbs, HitAndRun, Independence, Langevin, LogDensity, Metropolis, Model, Moller,
        MultipleTry, Nuts, RandomWalk, Rule, Slice,
    };
}

/// Compiles and runs the examples in the manual.
#[cfg(doctest)]
#[doc = concat!(include_str!("../docs/language.md"), include_str!("../docs/distributions.md"), include_str!("../docs/running.md"))]
struct Manual;
