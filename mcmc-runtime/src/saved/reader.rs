//! Reads saved fits, whole or in part.

use super::format::{Frame, scan};
use crate::error::{Error, Result, refuse};
use crate::fit::{Draws, Fit, Fitted, Header, Layout, Record, Recording, Results};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

const UNFINISHED: &str = "this fit is cut short or damaged; if its run was stopped, start it again with this file as its checkpoint";

/// A finished run in one or more files, whose draws stay there until they are asked for.
pub struct Saved {
    /// Reading moves a file's cursor, so readers take turns.
    files: Vec<(Mutex<File>, PathBuf)>,
    pub(crate) header: Arc<Header>,
    /// By ascending number.
    records: Vec<Record>,
}

impl Saved {
    /// Opens a file, and checks all of it.
    ///
    /// # Errors
    /// If it is cut short, damaged, or no saved fit.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (saved, torn) = Self::partial(File::open(path).map_err(Error::reading(path))?, path)?;
        let is_finished = |record: &Record| record.report.is_some() && record.drawn == saved.draws();
        if torn.is_none() && saved.records.iter().all(is_finished) {
            Ok(saved)
        } else {
            Err(Error::in_file(path, UNFINISHED))
        }
    }

    /// Opens files that each hold some chains of one run.
    ///
    /// # Errors
    /// As for [`open`](Self::open), or if they differ in model, data, seed or settings, or share a chain.
    pub fn merge(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let mut parts = paths.into_iter().map(Self::open);
        let Some(first) = parts.next() else { return refuse("there are no files to merge") };
        parts.try_fold(first?, |all, part| all.joined(part?))
    }

    fn joined(mut self, other: Self) -> Result<Self> {
        let shared = other.records.iter().find(|record| self.chain(record.number).is_some());
        let difference = (other.header.difference(&self.header).map(String::from))
            .or_else(|| (other.draws() != self.draws()).then(|| "another number of draws".into()))
            .or_else(|| shared.map(|record| format!("chain {} again", record.number)));
        if let Some(what) = difference {
            return Err(other.complaint(format!(
                "it cannot be merged with {}: it has {what}",
                self.files[0].1.display()
            )));
        }
        self.files.extend(other.files);
        self.records.extend(other.records);
        self.records.sort_by_key(|record| record.number);
        Ok(self)
    }

    /// What a file holds up to any frame that is cut, and where that starts.
    pub(super) fn partial(file: File, path: &Path) -> Result<(Self, Option<u64>)> {
        let (mut header, mut records) = (None, Vec::<Record>::new());
        let torn = scan(&file, path, |frame| match frame {
            Frame::Header(found, numbers) => {
                header = Some(Arc::new(found.into_owned()));
                records = numbers.into_iter().map(|number| Record { number, ..Record::default() }).collect();
            }
            Frame::Mark(mark) => {
                if let Ok(at) = records.binary_search_by_key(&mark.number, |record| record.number) {
                    records[at] = mark.into_owned();
                }
            }
            Frame::Draws { .. } => {}
        })?;
        let header = header
            .ok_or_else(|| Error::in_file(path, "this fit is cut short or damaged at its very start"))?;
        Ok((Self { files: vec![(Mutex::new(file), path.into())], header, records }, torn))
    }

    /// How far the furthest chain of a checkpoint has come, if there is one.
    pub(crate) fn most_drawn(path: &Path) -> Result<usize> {
        let Ok(file) = File::open(path) else { return Ok(0) };
        Ok(Self::partial(file, path)?.0.records.iter().map(|record| record.drawn).max().unwrap_or(0))
    }

    /// The chains' records, if they are those of this run.
    pub(crate) fn to_resume(&self, header: &Header, chains: &[usize], draws: usize) -> Result<Vec<Record>> {
        let difference = (self.header.difference(header))
            .or_else(|| (self.chains() != chains).then_some("other chains"))
            .or_else(|| {
                self.records
                    .iter()
                    .any(|record| record.drawn > draws)
                    .then_some("more draws than are asked for")
            });
        match difference {
            Some(what) => Err(self.complaint(format!(
                "this run cannot go on from it: it has {what}. Choose another file, or remove it"
            ))),
            None => Ok(self.records.clone()),
        }
    }

    fn complaint(&self, message: String) -> Error {
        Error::in_file(&self.files[0].1, message)
    }

    fn chain(&self, number: usize) -> Option<usize> {
        self.records.binary_search_by_key(&number, |record| record.number).ok()
    }

    /// The numbers of its chains.
    pub fn chains(&self) -> Vec<usize> {
        self.records.iter().map(|record| record.number).collect()
    }

    /// How many draws each chain has.
    pub fn draws(&self) -> usize {
        self.records[0].drawn
    }

    /// Reads every draw.
    ///
    /// # Errors
    /// If they are of another model, or do not fit in memory.
    pub fn fit<M: Fitted>(&self) -> Result<Fit<M>> {
        self.thinned(1)
    }

    /// Reads one draw in this many.
    ///
    /// # Errors
    /// As for [`fit`](Self::fit).
    pub fn thinned<M: Fitted>(&self, every: usize) -> Result<Fit<M>> {
        if !M::is_fitted_in(&self.header) {
            return Err(
                self.complaint(format!("this is a fit of another model than {}", std::any::type_name::<M>()))
            );
        }
        self.results(every).map(Fit::new)
    }

    /// Reads all the draws of one scalar, by its name in the summary. It needs no model.
    ///
    /// # Errors
    /// If there is none of that name.
    pub fn column(&self, name: &str) -> Result<Draws> {
        let names = Recording::new(self.header.layout.clone(), 1, 0)?;
        let Some((number, column)) = names.columns().enumerate().find(|(_, column)| column.name() == name)
        else {
            return Err(self.complaint(format!("no scalar is called {name}")));
        };
        let mut one = Recording::new(Arc::new(Layout::default()), self.records.len(), self.draws())?;
        self.read(&mut one, number..number + 1, 1)?;
        Ok(one.column(Some(0), column.variable.varies))
    }

    pub(crate) fn results(&self, every: usize) -> Result<Results> {
        if every == 0 {
            return refuse("one draw in 0 cannot be read");
        }
        let mut recording =
            Recording::new(self.header.layout.clone(), self.records.len(), self.draws().div_ceil(every))?;
        self.fill(&mut recording, every)?;
        let mut records = self.records.clone();
        for record in records.iter_mut().filter(|_| every > 1) {
            (record.drawn, record.state, record.stops) = (recording.draws, Vec::new(), Vec::new());
        }
        Ok(Results::new(self.header.clone(), recording, records, None))
    }

    pub(crate) fn fill(&self, recording: &mut Recording, every: usize) -> Result<()> {
        self.read(recording, 0..self.header.layout.columns + 2, every)
    }

    /// Puts these columns first in a recording.
    fn read(&self, into: &mut Recording, columns: std::ops::Range<usize>, every: usize) -> Result<()> {
        let (draws, chains, out) = (into.draws, into.chains, into.values_mut());
        let mut visit = |frame: Frame| {
            let Frame::Draws { chain, first, values } = frame else { return };
            let (Some(chain), values) = (self.chain(chain), values.as_chunks::<8>().0) else { return };
            let (count, start) = (values.len() / (self.header.layout.columns + 2), first.div_ceil(every));
            for (k, column) in columns.clone().enumerate() {
                let read = values[column * count..][..count]
                    .iter()
                    .skip(start.saturating_mul(every) - first)
                    .step_by(every);
                let places = out[(k * chains + chain) * draws..][..draws].iter_mut().skip(start);
                places.zip(read).for_each(|(place, bytes)| *place = f64::from_le_bytes(*bytes));
            }
        };
        self.files.iter().try_for_each(|(file, path)| {
            scan(&file.lock().expect("reading does not panic"), path, &mut visit).map(drop)
        })
    }
}

impl std::fmt::Debug for Saved {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Saved")
            .field("chains", &self.chains())
            .field("draws", &self.draws())
            .finish_non_exhaustive()
    }
}
