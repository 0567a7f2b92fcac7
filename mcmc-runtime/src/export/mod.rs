//! Exports for other programs.

mod csv;
mod zarr;

use crate::error::Result;
use crate::fit::{Fit, Fitted};
use std::path::Path;

impl<M: Fitted> Fit<M> {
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
}
