//! What every run does before it draws and after.

use crate::data::Table;
use crate::error::Result;
use crate::fit::{Header, Layout, Results};
use crate::settings::{Settings, seed_or_random};
use std::sync::Arc;

impl Settings {
    pub fn begin(&self) -> Result<()> {
        if !self.is_quiet {
            advise_on_build();
        }
        self.validate()
    }

    pub fn end(&self, results: Results) -> Results {
        if !self.is_quiet {
            results.summary().warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));
        }
        results
    }

    /// What the chains of a run share.
    pub fn header(&self, text: &str, data: Arc<[Table]>, layout: Layout) -> Result<Header> {
        let starts = postcard::to_allocvec(&self.starts).expect("plain data can be encoded");
        Ok(Header {
            text: text.into(),
            data,
            names: self.names.clone(),
            layout: Arc::new(layout),
            room: 0,
            improper: None,
            seed: seed_or_random(self.seed)?,
            thin: self.thin,
            warmup: self.warmup,
            omitted: self.omitted.clone(),
            extras: self.extras.clone(),
            choices: format!("{} {:08x}", self.choices.describe(), crc32fast::hash(&starts)),
        })
    }

    /// These settings, but for those that a fit has fixed.
    pub fn following(&self, fit: &Results) -> Self {
        let header = &fit.header;
        Self {
            chains: fit.records.iter().map(|record| record.number).collect(),
            warmup: header.warmup,
            draws: fit.recording.draws,
            thin: header.thin,
            seed: Some(header.seed),
            omitted: header.omitted.clone(),
            extras: header.extras.clone(),
            names: header.names.clone(),
            ..self.clone()
        }
    }
}

/// Says once that this crate was built without optimisation, if it was.
fn advise_on_build() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    if !cfg!(optimised) {
        ONCE.call_once(|| {
            eprintln!(
                "note: a debug build samples about a hundred times more slowly. Run with `--release`, or add this to Cargo.toml:\n\n    [profile.dev.package.\"*\"]\n    opt-level = 3\n"
            );
        });
    }
}
