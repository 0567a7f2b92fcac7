//! Writes draws in CmdStan's CSV format.

use super::Results;
use super::recording::Column;
use crate::error::{Error, Result};
use mcmc_core::ir::Kind;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// Draws are turned from columns into rows this many at a time, to stay in the cache.
const ROWS_AT_ONCE: usize = 64;

impl Results {
    pub(super) fn write_stan_csv(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder).map_err(|source| Error::Write { path: folder.into(), source })?;
        let mut columns: Vec<Column> = self.recording.columns().collect();
        // Stan lists an array's elements with the first index changing fastest.
        for variable in columns.chunk_by_mut(|a, b| std::ptr::eq(a.variable, b.variable)) {
            variable.sort_by(|a, b| a.index.iter().rev().cmp(b.index.iter().rev()));
        }
        (0..self.recording.chains).try_for_each(|chain| {
            let path = folder.join(format!("chain-{}.csv", chain + 1));
            self.write_chain(&path, chain, &columns).map_err(|source| Error::Write { path, source })
        })
    }

    fn write_chain(&self, path: &Path, chain: usize, columns: &[Column]) -> io::Result<()> {
        let (mut out, draws) = (BufWriter::with_capacity(1 << 16, File::create(path)?), self.recording.draws);
        writeln!(
            out,
            "# method = sample\n# num_samples = {draws}\n# save_warmup = 0\n# thin = 1\n# id = {}\n# seed = {}",
            chain + 1,
            self.seed
        )?;
        write!(out, "accept_stat__,divergent__")?;
        for column in columns {
            write!(out, ",{}", column.variable.name)?;
            column.index.iter().try_for_each(|position| write!(out, ".{}", position + 1))?;
        }
        let (mut block, mut digits) = (Vec::new(), zmij::Buffer::new());
        for (number, transitions) in self.transitions[chain].chunks(ROWS_AT_ONCE).enumerate() {
            block.clear();
            for column in columns {
                block.extend_from_slice(
                    &column.draws.as_slice()[chain * draws + number * ROWS_AT_ONCE..][..transitions.len()],
                );
            }
            for (row, transition) in transitions.iter().enumerate() {
                write!(
                    out,
                    "\n{},{}",
                    digits.format(transition.acceptance),
                    u8::from(transition.has_diverged)
                )?;
                for (column, &value) in columns.iter().zip(block.iter().skip(row).step_by(transitions.len()))
                {
                    // The shortest digits that read back as the same number.
                    let text = digits.format(value);
                    let text = text
                        .strip_suffix(".0")
                        .filter(|_| column.variable.kind != Kind::Real)
                        .unwrap_or(text);
                    out.write_all(b",")?;
                    out.write_all(text.as_bytes())?;
                }
            }
        }
        writeln!(out)?;
        out.flush()
    }
}
