//! A progress bar that appears only on a terminal, and only once a run has proved long.

use indicatif::{ProgressBar, ProgressStyle};
use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(1);
/// A chain's warm-up is reckoned as this many draws.
pub const WARMUP: usize = 600;

pub struct Meter {
    /// Nothing if the run is quiet.
    started: Option<Instant>,
    total: usize,
    done: AtomicUsize,
    bar: OnceLock<ProgressBar>,
}

/// One chain's warm-up, as the meter shows it.
pub struct Pace<'a> {
    meter: &'a Meter,
    shown: Cell<usize>,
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

    pub fn pace(&self) -> Pace<'_> {
        Pace { meter: self, shown: Cell::new(0) }
    }

    pub fn advance(&self, amount: usize) {
        let Some(started) = self.started else { return };
        let done = self.done.fetch_add(amount, Ordering::Relaxed) + amount;
        if started.elapsed() > PATIENCE {
            let bar = self.bar.get_or_init(|| {
                let style =
                    ProgressStyle::with_template("{wide_bar} {percent:>3}%, {elapsed} gone, {msg} left");
                ProgressBar::new(self.total as u64)
                    .with_style(style.expect("the template is valid"))
                    .with_elapsed(started.elapsed())
            });
            // The bar's own estimate follows the recent pace, which jumps between warm-up and drawing.
            let left =
                started.elapsed().as_secs_f64() * self.total.saturating_sub(done) as f64 / done.max(1) as f64;
            bar.set_message(format!("{:#}", indicatif::HumanDuration(Duration::from_secs(left as u64))));
            bar.set_position(done as u64);
        }
    }
}

impl Pace<'_> {
    /// Shows this share of warm-up as done, unless more is shown already.
    pub fn reach(&self, share: f64) {
        let (before, now) = (self.shown.get(), (share * WARMUP as f64) as usize);
        self.shown.set(before.max(now));
        self.meter.advance(now.saturating_sub(before));
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.bar.get().inspect(|bar| bar.finish_and_clear());
    }
}
