//! A fit without the type of its model. All but its summary is what a saved fit holds.

use super::{Layout, Recording, Summary, Tempering};
use crate::data::Table;
use crate::data::axes::Names;
use crate::plan::report::{Plan, Step};
use crate::settings::Settings;
use serde::{Deserialize, Serialize};
use std::sync::{Arc, OnceLock};

/// What all the chains of a run share.
#[derive(Clone, Serialize, Deserialize)]
pub struct Header {
    /// The model's statements.
    pub text: String,
    pub data: Arc<[Table]>,
    pub names: Vec<Names>,
    pub layout: Arc<Layout>,
    pub room: usize,
    pub seed: u64,
    pub thin: usize,
    pub warmup: Option<usize>,
    pub omitted: Vec<usize>,
    pub extras: Vec<usize>,
    /// A variable whose prior is improper, if there is one.
    pub improper: Option<String>,
    /// Stands for the starts and the updates that were asked for.
    pub choices: String,
}

/// How far a chain has come.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record {
    pub number: usize,
    pub drawn: usize,
    /// How many plans it has given up.
    pub attempt: u8,
    /// Its count of draws each time that it finished.
    pub stops: Vec<usize>,
    /// What it needs to go on. Only the version that wrote this can read it.
    pub state: Vec<u64>,
    /// Nothing until it finishes.
    pub report: Option<Report>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Report {
    pub steps: Vec<Step>,
    /// Each sweep that was tried, and its work for an effective draw.
    pub trials: Vec<(String, f64)>,
    pub steps_per_draw: usize,
    /// The statements in which invalid values were met.
    pub faults: Vec<String>,
    pub tempering: Option<Tempering>,
}

pub struct Results {
    pub header: Arc<Header>,
    pub recording: Recording,
    pub records: Vec<Record>,
    pub plan: Plan,
    /// Nothing if it was loaded.
    pub settings: Option<Settings>,
    /// The draws with every unknown, if those had to be made.
    pub completed: OnceLock<Recording>,
    summary: OnceLock<Summary>,
}

impl Header {
    /// Whether it is of a model with these statements, however they are spaced.
    pub fn is_of(&self, text: &str) -> bool {
        let bare = |text: &str| text.split_whitespace().collect::<String>();
        bare(&self.text) == bare(text)
    }

    /// What keeps two runs from being one, as in "it has other data".
    pub fn difference(&self, other: &Self) -> Option<&'static str> {
        let tests = [
            (self.is_of(&other.text), "another model"),
            (self.data == other.data && self.names == other.names, "other data"),
            (self.layout == other.layout, "other recorded variables"),
            (self.seed == other.seed, "another seed"),
            ((self.thin, self.warmup) == (other.thin, other.warmup), "another thinning or warm-up"),
            (self.choices == other.choices, "other starting values or updates"),
        ];
        tests.into_iter().find(|(is_same, _)| !is_same).map(|(_, what)| what)
    }
}

impl Results {
    pub fn new(
        header: Arc<Header>,
        recording: Recording,
        records: Vec<Record>,
        settings: Option<Settings>,
    ) -> Self {
        let (completed, summary) = Default::default();
        let mut results =
            Self { header, recording, records, plan: Plan::default(), settings, completed, summary };
        results.plan = results.joined_plan();
        results
    }

    pub fn summary(&self) -> &Summary {
        self.summary.get_or_init(|| Summary::of(self))
    }

    pub fn threads(&self) -> usize {
        self.settings.as_ref().map_or_else(crate::parallel::cores, Settings::threads)
    }

    /// Each chain's number and report.
    pub fn reports(&self) -> impl ExactSizeIterator<Item = (usize, &Report)> {
        self.records
            .iter()
            .map(|record| (record.number, record.report.as_ref().expect("every chain has finished")))
    }

    fn joined_plan(&self) -> Plan {
        let mut plan = Plan::joined(self.reports().map(|(number, report)| (number, &report.steps[..])));
        if let Some((number, report)) = self.reports().next().filter(|(_, report)| report.trials.len() > 1) {
            let each: Vec<_> =
                report.trials.iter().map(|(title, cost)| format!("{cost:.1e} by {title}")).collect();
            plan.notes.push(format!(
                "Counted work for an effective draw, in chain {number}'s warm-up: {}",
                each.join("; ")
            ));
        }
        plan.notes.extend(self.tempering_note());
        let sweeps: Vec<usize> = self.reports().map(|(_, report)| report.steps_per_draw).collect();
        if sweeps.iter().any(|&count| count > 1) {
            plan.notes.push(format!("Sweeps for each kept draw, by chain: {sweeps:?}"));
        }
        plan
    }
}
