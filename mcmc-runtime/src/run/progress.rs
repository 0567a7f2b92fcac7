//! A progress bar that appears only on a terminal, and only once a run has proved long.

use indicatif::ProgressBar;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(1);

pub struct Meter {
    /// Nothing if the run is quiet.
    started: Option<Instant>,
    total: usize,
    done: AtomicUsize,
    bar: OnceLock<ProgressBar>,
}

impl Meter {
    pub fn new(total: usize, is_quiet: bool) -> Self {
        Self {
            started: (!is_quiet).then(Instant::now),
            total,
            done: AtomicUsize::new(0),
            bar: OnceLock::new(),
        }
    }

    pub fn advance(&self, amount: usize) {
        let Some(started) = self.started else { return };
        let done = self.done.fetch_add(amount, Ordering::Relaxed) + amount;
        if started.elapsed() > PATIENCE {
            self.bar.get_or_init(|| ProgressBar::new(self.total as u64)).set_position(done as u64);
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.bar.get().inspect(|bar| bar.finish_and_clear());
    }
}
