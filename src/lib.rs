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
#[cfg(all(doctest, feature = "csv", feature = "report"))]
mod manual {
    macro_rules! pages {
        ($($name:ident $file:literal)*) => {$(
            #[doc = include_str!(concat!("../docs/", $file, ".md"))]
            struct $name;
        )*};
    }

    pages! {
        Convergence "convergence" Distributions "distributions" Extending "extending" Files "files"
        FirstAnalysis "first-analysis" FromBugsAndStan "from-bugs-and-stan" HardPosteriors "hard-posteriors"
        Language "language" Running "running" Tables "tables" Toolbox "toolbox"
    }
}
