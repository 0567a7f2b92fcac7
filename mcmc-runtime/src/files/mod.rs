//! Fits on disk: the saved format, which checkpoints share, and exports for other programs.

mod csv;
mod format;
mod journal;
mod saved;
mod zarr;

pub use journal::{Journal, Pen};
pub use saved::Saved;

use crate::error::{Error, Result};
use crate::fit::{Fit, Fitted};
use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

/// A name beside `path` that no other writer has.
fn beside(path: &Path) -> PathBuf {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.with_file_name(format!(
        ".{name}.{}-{}.part",
        std::process::id(),
        COUNT.fetch_add(1, Ordering::Relaxed)
    ))
}

/// Writes a file whole, or leaves what was there.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<()> {
    let part = beside(path);
    let attempt = || {
        let mut out = BufWriter::with_capacity(1 << 16, File::create(&part)?);
        write(&mut out)?;
        out.into_inner()?.sync_all()?;
        fs::rename(&part, path)
    };
    attempt().inspect_err(|_| _ = fs::remove_file(&part)).map_err(Error::writing(path))
}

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

    /// Writes `chain-1.csv` and so on into a folder, which it makes if need be. Columns have Stan's
    /// names, such as `theta.3` for `theta[2]`, and every number reads back exactly.
    ///
    /// # Errors
    /// If the folder or a file cannot be written.
    pub fn write_stan_csv(&self, folder: impl AsRef<Path>) -> Result<()> {
        csv::write_stan(&self.results, folder.as_ref())
    }

    /// Writes one table with the pointwise log likelihood, which R opens by
    /// `posterior::as_draws_df(read.csv(path, check.names = FALSE))`.
    ///
    /// # Errors
    /// If it cannot be written, or the log likelihood does not fit in memory.
    pub fn write_draws_csv(&self, path: impl AsRef<Path>) -> Result<()> {
        csv::write_draws(&self.results, M::MODEL, path.as_ref())
    }

    /// Writes a Zarr folder with the pointwise log likelihood, the observed data and the names of
    /// groups, which Python opens by `arviz.from_zarr(path)`. An earlier export there is replaced.
    ///
    /// # Errors
    /// If it cannot be written, or something else is at that path.
    pub fn write_zarr(&self, path: impl AsRef<Path>) -> Result<()> {
        zarr::write(&self.results, M::MODEL, path.as_ref())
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
