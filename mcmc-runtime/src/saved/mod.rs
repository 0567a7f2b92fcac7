//! The saved format, which checkpoints share.

mod format;
mod journal;
mod reader;

pub use journal::{Journal, Pen};
pub use reader::Saved;

use crate::error::Result;
use crate::fit::{Fit, Fitted};
use std::path::Path;

impl<M: Fitted> Fit<M> {
    /// Saves the draws, the plan, the data and each chain's state. The file is replaced whole or not at all.
    ///
    /// # Errors
    /// If it cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Journal::create(
            path.as_ref(),
            &self.results.header,
            &self.results.records,
            Some(&self.results.recording),
        )
    }

    /// Reads what [`save`](Self::save) or a finished [`checkpoint`](crate::Sampler::checkpoint) wrote.
    ///
    /// # Errors
    /// If the file is cut short, damaged, no saved fit, or a fit of another model.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Saved::open(path)?.fit()
    }

    /// Joins files that each hold [some chains](crate::Sampler::chain_numbers) of one run.
    ///
    /// # Errors
    /// As for [`load`](Self::load), or if they differ in model, data, seed or settings, or share a chain.
    pub fn merge(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        Saved::merge(paths)?.fit()
    }
}
