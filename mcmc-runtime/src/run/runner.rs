//! Runs chains of any kind to their last draw, in memory, into a file or both.

use super::chain::{Beginning, Chain};
use super::progress::{Meter, WARMUP};
use crate::error::{Error, Result, refuse};
use crate::fit::{Header, Record, Recording, Results};
use crate::numeric::{BATCH, Rng};
use crate::parallel;
use crate::saved::{Journal, Pen, Saved};
use crate::settings::Settings;
use crate::update::{Archive, Persist, Transition};
use rand::SeedableRng;
use std::sync::Arc;

/// A run that is only streamed is judged by at most this many numbers, and this many draws a chain.
const MOST_JUDGED: (usize, usize) = (1 << 22, 4000);

/// Where a run starts from, and where its draws go.
#[derive(Clone, Copy)]
pub enum Mode<'a> {
    Whole,
    /// It goes on from the end of a fit.
    After(&'a Results),
    /// Its draws go to the checkpoint's file alone.
    Streamed,
}

pub struct Runner<'a> {
    settings: &'a Settings,
    header: Arc<Header>,
    records: Vec<Record>,
    recording: Option<Recording>,
    journal: Option<Journal>,
}

impl<'a> Runner<'a> {
    pub fn new(settings: &'a Settings, mut header: Header, mode: Mode) -> Result<Self> {
        let room = || Recording::new(header.layout.clone(), settings.chains.len(), settings.draws);
        let mut recording = if let Mode::Streamed = mode { None } else { Some(room()?) };
        let mut records: Vec<_> =
            settings.chains.iter().map(|&number| Record { number, ..Record::default() }).collect();
        let earlier = if let Mode::After(earlier) = mode { Some(earlier) } else { None };
        if let (Some(earlier), Some(recording)) = (earlier, &mut recording) {
            if let Some(what) = header.difference(&earlier.header) {
                return refuse(format!("this fit cannot be extended here: it has {what}"));
            }
            recording.copy_from(&earlier.recording);
            records.clone_from(&earlier.records);
        }
        let mut journal = None;
        if let Some(path) = &settings.checkpoint {
            if !path.exists() {
                Journal::create(path, &header, &records, earlier.map(|earlier| &earlier.recording))?;
            }
            let saved;
            (journal, saved) = Journal::open(path).map(|(journal, saved)| (Some(journal), saved))?;
            header.seed = settings.seed.unwrap_or(saved.header.seed);
            records = saved.to_resume(&header, &settings.chains, settings.draws)?;
            recording.iter_mut().try_for_each(|recording| saved.fill(recording, 1))?;
            journal.iter().try_for_each(Journal::mend)?;
        }
        Ok(Self { settings, header: Arc::new(header), records, recording, journal })
    }

    fn is_due(&self, record: &Record, attempt: u8) -> bool {
        record.attempt == attempt && (record.drawn < self.settings.draws || record.report.is_none())
    }

    /// Whether any chain waits for this attempt at a plan.
    pub fn needs(&self, attempt: u8) -> bool {
        self.records.iter().any(|record| self.is_due(record, attempt))
    }

    /// Runs those chains. One that finds no start in the first attempt, or spoils its draws, then waits for the
    /// second. `signature` is something that differs between plans whose checkpoints do.
    pub fn drive<'c>(
        &mut self,
        attempt: u8,
        signature: &str,
        start: &dyn Fn(&mut Rng) -> Result<Vec<f64>>,
        build: &(dyn Fn(Beginning, &mut Rng) -> Box<dyn Chain + 'c> + Sync),
    ) -> Result<()> {
        let signature =
            u64::from(crc32fast::hash([env!("CARGO_PKG_VERSION"), signature].concat().as_bytes()));
        let due: Vec<bool> = self.records.iter().map(|record| self.is_due(record, attempt)).collect();
        let mut columns =
            self.recording.as_mut().map_or_else(Vec::new, Recording::columns_by_chain).into_iter();
        let (mut stream, mut jumps, mut jobs, mut total) =
            (Rng::seed_from_u64(self.header.seed), 0, Vec::new(), 0usize);
        for (record, is_due) in self.records.iter_mut().zip(due) {
            (std::mem::replace(&mut jumps, record.number)..record.number).for_each(|_| stream.jump());
            let (mut rng, columns) = (stream.clone(), columns.next().unwrap_or_default());
            let state = match record.state.first() {
                _ if !is_due => continue,
                Some(&word) if word == signature => None,
                None if record.drawn == 0 => match start(&mut rng) {
                    Err(Error::NoStart { .. }) if attempt == 0 => {
                        record.attempt = 1;
                        continue;
                    }
                    found => Some(found?),
                },
                _ => {
                    return refuse(
                        "these draws were thinned on loading, or come from another version of mcmc-model, so their chains cannot go on; they can still be loaded",
                    );
                }
            };
            let work = (self.settings.draws - record.drawn).saturating_mul(self.settings.thin);
            total = total.saturating_add(work).saturating_add(if state.is_some() { WARMUP } else { 0 });
            jobs.push((record, columns, state, rng));
        }
        let (settings, meter) = (self.settings, Meter::new(total, self.settings.is_quiet));
        let (journal, size) = (self.journal.as_ref(), self.header.layout.columns);
        let outcomes = parallel::map(settings.threads(), jobs, |(record, columns, state, mut rng)| {
            let chain = if let Some(state) = state {
                let pace = meter.pace();
                let chain = build(Beginning::Fresh(&state, &pace), &mut rng);
                pace.reach(1.0);
                chain
            } else {
                let mut archive = Archive::restoring(record.state[1..].to_vec());
                let chain = build(Beginning::Saved(&mut archive), &mut rng);
                rng.persist(&mut archive);
                chain
            };
            let pen = journal.map(Journal::pen);
            Lane { chain, rng, record, columns, pen, size, signature }.run(settings, &meter)
        });
        outcomes.into_iter().collect()
    }

    /// The draws. If they were only streamed, it is an even sample of them.
    pub fn finish(self) -> Result<Results> {
        let Self { settings, header, records, recording, journal } = self;
        drop(journal);
        match (recording, &settings.checkpoint) {
            (Some(recording), _) => Ok(Results::new(header, recording, records, Some(settings.clone()))),
            (None, path) => {
                let most =
                    (MOST_JUDGED.0 / (records.len() * (header.layout.columns + 2))).clamp(100, MOST_JUDGED.1);
                let path = path.as_ref().expect("a stream has a file");
                Saved::open(path)?.results(settings.draws.div_ceil(most))
            }
        }
    }
}

/// A chain, and where its draws go.
struct Lane<'a, 'c> {
    chain: Box<dyn Chain + 'c>,
    rng: Rng,
    record: &'a mut Record,
    columns: Vec<&'a mut [f64]>,
    pen: Option<Pen<'a>>,
    /// How many scalars are recorded.
    size: usize,
    signature: u64,
}

impl Lane<'_, '_> {
    fn run(mut self, settings: &Settings, meter: &Meter) -> Result<()> {
        self.record.report = None;
        while self.record.drawn < settings.draws {
            if self.pen.as_ref().is_some_and(Pen::is_due) {
                self.save();
                self.mark()?;
            }
            let first = self.record.drawn;
            let stop = settings.stops.iter().copied().find(|&stop| stop > first).unwrap_or(settings.draws);
            let count = self.chain.width().min(stop - first);
            self.batch(count, settings.thin)?;
            meter.advance(count * settings.thin);
        }
        self.save();
        self.record.stops.push(settings.draws);
        self.record.report = self.chain.report();
        if self.record.report.is_none() {
            *self.record =
                Record { number: self.record.number, attempt: self.record.attempt + 1, ..Record::default() };
        }
        self.mark()
    }

    fn batch(&mut self, count: usize, thin: usize) -> Result<()> {
        let (chain, first, mut statistics) = (&mut self.chain, self.record.drawn, [[0.0; BATCH]; 2]);
        let [acceptances, divergences] = &mut statistics;
        for (lane, flags) in acceptances.iter_mut().zip(divergences).enumerate().take(chain.width()) {
            if lane < count {
                let transition = Transition::combined((0..thin).map(|_| chain.advance(&mut self.rng)));
                (*flags.0, *flags.1) = (transition.acceptance, transition.has_diverged.into());
            }
            chain.keep(lane);
        }
        chain.complete(&mut self.rng)?;
        let values = || {
            let recorded = (0..self.size).map(|number| chain.column(number));
            recorded.chain(statistics.iter().map(|row| &row[..])).map(|column| &column[..count])
        };
        for (column, values) in self.columns.iter_mut().zip(values()) {
            column[first..first + count].copy_from_slice(values);
        }
        self.record.drawn += count;
        self.pen.as_mut().map_or(Ok(()), |pen| pen.draws(self.record.number, first, values()))
    }

    fn save(&mut self) {
        self.record.state = Archive::of(|archive| {
            archive.word(self.signature);
            self.chain.save(archive);
            self.rng.persist(archive);
        });
    }

    fn mark(&mut self) -> Result<()> {
        self.pen.as_mut().map_or(Ok(()), |pen| pen.mark(self.record))
    }
}
