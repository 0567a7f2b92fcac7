//! Running chains: the settings, the loop that draws and keeps checkpoints, and the chains of a model.

mod chain;
pub mod model;
mod progress;
mod runner;
mod sampler;
mod settings;

pub use sampler::Sampler;
pub use settings::{Settings, seed_or_random};
