//! Writes a saved fit: all at once, or as its chains go.

use super::Saved;
use super::format::{Frame, append_draws, preamble};
use crate::atomic::write_atomically;
use crate::error::{Error, Result};
use crate::fit::{Header, Record, Recording};
use std::borrow::Cow;
use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// About how many bytes are written at once.
const BLOCK: usize = 1 << 20;
/// A chain saves its state at most this often, and then only once it has run for a twentieth longer.
const LEAST_INTERVAL: Duration = Duration::from_secs(1);

/// A file that chains append to.
pub struct Journal {
    path: PathBuf,
    file: Mutex<File>,
    /// Where a frame that a killed run left unfinished starts.
    torn: Option<u64>,
}

/// One chain's frames, on their way to the file.
pub struct Pen<'a> {
    journal: &'a Journal,
    pending: Vec<u8>,
    started: Instant,
    next_mark: Duration,
}

impl Journal {
    pub fn create(path: &Path, header: &Header, records: &[Record], draws: Option<&Recording>) -> Result<()> {
        write_atomically(path, |out| {
            let mut bytes = preamble();
            Frame::Header(Cow::Borrowed(header), records.iter().map(|record| record.number).collect())
                .append_to(&mut bytes);
            let rows = BLOCK.div_ceil(8 * (header.layout.columns + 2)).max(8);
            for (chain, record) in records.iter().enumerate() {
                for (recording, first) in draws
                    .into_iter()
                    .flat_map(|all| (0..all.draws).step_by(rows).map(move |first| (all, first)))
                {
                    let columns =
                        recording.values.chunks(recording.draws).skip(chain).step_by(recording.chains);
                    append_draws(
                        &mut bytes,
                        record.number,
                        first,
                        columns.map(|column| &column[first..column.len().min(first + rows)]),
                    );
                    out.write_all(&std::mem::take(&mut bytes))?;
                }
                Frame::Mark(Cow::Borrowed(record)).append_to(&mut bytes);
            }
            out.write_all(&bytes)
        })
    }

    /// The file, locked for this run, and what it holds so far.
    pub fn open(path: &Path) -> Result<(Self, Saved)> {
        let file = File::options().read(true).append(true).open(path).map_err(Error::writing(path))?;
        // Some shared file systems have no locks, which is no reason to stop.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(Error::in_file(path, "another run is writing to this file; give each run its own"));
        }
        let (saved, torn) = Saved::partial(file.try_clone().map_err(Error::reading(path))?, path)?;
        Ok((Self { path: path.into(), file: Mutex::new(file), torn }, saved))
    }

    /// Cuts off an unfinished frame.
    pub fn mend(&self) -> Result<()> {
        self.with_file(|file| self.torn.map_or(Ok(()), |end| file.set_len(end)))
    }

    pub fn pen(&self) -> Pen<'_> {
        Pen { journal: self, pending: Vec::new(), started: Instant::now(), next_mark: Duration::ZERO }
    }

    fn with_file(&self, action: impl FnOnce(&mut File) -> std::io::Result<()>) -> Result<()> {
        action(&mut self.file.lock().expect("writing does not panic")).map_err(Error::writing(&self.path))
    }
}

impl Pen<'_> {
    pub fn draws<'a>(
        &mut self,
        chain: usize,
        first: usize,
        columns: impl Iterator<Item = &'a [f64]>,
    ) -> Result<()> {
        append_draws(&mut self.pending, chain, first, columns);
        if self.pending.len() < BLOCK { Ok(()) } else { self.flush() }
    }

    /// Whether it is time for a [`mark`](Self::mark).
    pub fn is_due(&self) -> bool {
        self.started.elapsed() >= self.next_mark
    }

    /// Makes the draws so far safe, with the state that follows them.
    pub fn mark(&mut self, record: &Record) -> Result<()> {
        Frame::Mark(Cow::Borrowed(record)).append_to(&mut self.pending);
        self.flush()?;
        self.journal.with_file(|file| file.sync_data())?;
        let elapsed = self.started.elapsed();
        self.next_mark = elapsed + LEAST_INTERVAL.max(elapsed / 20);
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.journal.with_file(|file| file.write_all(&self.pending))?;
        self.pending.clear();
        Ok(())
    }
}
