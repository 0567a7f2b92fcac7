//! The settings of a run, without the type of its model.

use crate::data::Table;
use crate::data::axes::Names;
use crate::error::{Error, Result, refuse};
use crate::parallel;
use crate::plan::Choices;
use rand::TryRng;
use std::path::PathBuf;

pub const MOST_CHAINS: usize = 100_000;

#[derive(Clone)]
pub struct Settings {
    /// The number of each chain, from 1 and ascending.
    pub chains: Vec<usize>,
    pub threads: Option<usize>,
    pub warmup: Option<usize>,
    pub draws: usize,
    pub thin: usize,
    pub seed: Option<u64>,
    pub is_quiet: bool,
    pub checkpoint: Option<PathBuf>,
    pub starts: Vec<(usize, Table)>,
    /// Variables that are not recorded, though they would be by default.
    pub omitted: Vec<usize>,
    /// Variables that are recorded all the same. They do not change the draws of the others.
    pub extras: Vec<usize>,
    pub choices: Choices,
    pub names: Vec<Names>,
    /// The observations that a cross-validation holds out.
    pub left_out: Vec<usize>,
    /// The counts of draws at which the run that this one repeats had stopped, and was extended.
    pub stops: Vec<usize>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            chains: vec![1, 2, 3, 4],
            threads: None,
            warmup: None,
            draws: 1000,
            thin: 1,
            seed: None,
            is_quiet: false,
            checkpoint: None,
            starts: Vec::new(),
            omitted: Vec::new(),
            extras: Vec::new(),
            choices: Choices::default(),
            names: Vec::new(),
            left_out: Vec::new(),
            stops: Vec::new(),
        }
    }
}

/// The seed that was set, or else one from the system.
pub fn seed_or_random(seed: Option<u64>) -> Result<u64> {
    let complain = |error| Error::Setting(format!("no random seed is to be had ({error}); set one"));
    seed.map_or_else(|| rand::rngs::SysRng.try_next_u64().map_err(complain), Ok)
}

impl Settings {
    pub fn validate(&self) -> Result<()> {
        let counts = [
            ("chains", self.chains.len()),
            ("a chain's number", self.chains.first().copied().unwrap_or(1)),
            ("draws", self.draws),
            ("thin", self.thin),
            ("threads", self.threads.unwrap_or(1)),
        ];
        if let Some((name, _)) = counts.iter().find(|(_, count)| *count == 0) {
            return refuse(format!("{name} must be at least 1"));
        }
        if self.chains.last() > Some(&MOST_CHAINS) {
            return refuse(format!("chains must be at most {MOST_CHAINS}"));
        }
        self.choices.complaint().map_or(Ok(()), refuse)
    }

    pub fn threads(&self) -> usize {
        self.threads.unwrap_or_else(parallel::cores)
    }
}
