//! Running a model: settings, starting values, warm-up and chains.

mod chain;
mod check;
mod progress;
mod sampler;
mod start;
mod target;
mod trial;
mod updates;

pub use sampler::Sampler;
