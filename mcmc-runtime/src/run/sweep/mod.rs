//! A chain that repeats a sweep of updates: how it chooses the sweep, tunes it and runs it.

mod chain;
mod target;
mod trial;
mod updates;

pub use chain::Job;
pub use target::{Evaluator, Workspace};
