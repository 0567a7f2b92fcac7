//! Running chains: the loop that draws and keeps checkpoints, and the sweeps that a
//! model or a closure gives it.

mod chain;
mod closure;
mod ends;
mod model;
mod progress;
mod runner;
mod sampler;
mod sweep;

pub use closure::{Closure, Coordinates, Jump, LogDensity, ModelChoice, ModelDraws, Models};
pub use model::Unknowns;
pub use sampler::{Sampled, Sampler};
