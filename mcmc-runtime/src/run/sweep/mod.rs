//! A chain that repeats a sweep of updates: how it chooses the sweep, tunes it and runs it.

mod chain;
mod cursor;
mod ladder;
mod target;
mod trial;
mod updates;

pub use chain::{Job, steps_per_draw};
pub use target::{Evaluator, Workspace};
pub use trial::Candidate;
