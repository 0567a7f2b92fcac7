//! Collapsed Gibbs sampling of labels (Griffiths and Steyvers 2004).
//!
//! Each label picks one probability from each of some tables of Dirichlet simplexes. With those
//! integrated out, the weight of a value is the product, over the tables, of (n + α)/Σ (n + α):
//! n counts the other labels that pick the same probability, and the sum is over its simplex.

use crate::numeric::Rng;
use rand::RngExt;
use rustc_hash::FxHashMap;

pub struct Topics {
    /// Where each label is in the state.
    pub slots: Vec<usize>,
    /// The labels' values run from 0 up to this.
    pub count: usize,
    pub tables: Vec<Table>,
}

pub struct Table {
    /// For each position, the slot of its concentration, and its simplex.
    slots: Vec<usize>,
    owners: Vec<usize>,
    cells: Lines,
    /// Nothing if a label's values all pick from one simplex, whose total then cancels.
    simplexes: Option<Lines>,
}

/// The things that labels pick among, laid out so that a label's options are side by side.
struct Lines {
    /// For each label, where its line starts.
    starts: Vec<usize>,
    members: Vec<usize>,
}

impl Lines {
    /// Nothing if two different lines share a member.
    fn new(keys: &[usize], count: usize, member: impl Fn(usize, usize) -> usize) -> Option<Self> {
        let (mut by_key, mut by_member, mut members) =
            (FxHashMap::default(), FxHashMap::default(), Vec::new());
        let mut start = |key: usize| {
            let start = *by_member.entry(member(key, 0)).or_insert(members.len());
            for k in 0..count {
                if start + k == members.len() {
                    members.push(member(key, k));
                }
                (*by_member.entry(member(key, k)).or_insert(start + k) == start + k
                    && members[start + k] == member(key, k))
                .then_some(())?;
            }
            (start % count == 0).then_some(start)
        };
        let starts = keys
            .iter()
            .map(|&key| *by_key.entry(key).or_insert_with(|| start(key)))
            .collect::<Option<_>>()?;
        Some(Self { starts, members })
    }
}

impl Table {
    /// For labels that pick the position `first + value × stride`.
    pub fn new(
        firsts: &[usize],
        stride: usize,
        count: usize,
        slots: Vec<usize>,
        owners: Vec<usize>,
    ) -> Option<Self> {
        let owner = |first: usize, k: usize| owners[first + k * stride];
        let is_within = firsts.iter().all(|&first| owner(first, 0) == owner(first, count - 1));
        let simplexes = if is_within { None } else { Some(Lines::new(firsts, count, owner)?) };
        Some(Self {
            cells: Lines::new(firsts, count, |first, k| first + k * stride)?,
            simplexes,
            slots,
            owners,
        })
    }
}

impl Topics {
    /// The counted work of a step.
    pub fn work(&self) -> f64 {
        let cells: usize = self.tables.iter().map(|table| table.slots.len()).sum();
        self.slots.len() as f64 * (25.0 + 1.5 * self.count as f64) + 3.0 * cells as f64
    }
}

/// Counts, and the concentrations beside them. They are kept apart, since adding would round a tiny one away.
struct Tally<'a> {
    lines: &'a Lines,
    counts: Vec<f64>,
    concentrations: Vec<f64>,
    /// Their sum, or for a simplex, its reciprocal.
    weights: Vec<f64>,
    is_total: bool,
}

impl Tally<'_> {
    #[inline]
    fn add(&mut self, at: usize, change: f64) {
        self.counts[at] += change;
        let sum = self.counts[at] + self.concentrations[at];
        self.weights[at] = if self.is_total { 1.0 / sum } else { sum };
    }
}

pub struct TopicKernel<'a> {
    topics: &'a Topics,
    tallies: Vec<Tally<'a>>,
    totals: Vec<f64>,
    weights: Vec<f64>,
}

impl<'a> TopicKernel<'a> {
    pub fn new(topics: &'a Topics) -> Self {
        let lines = topics
            .tables
            .iter()
            .flat_map(|table| [(Some(&table.cells), false), (table.simplexes.as_ref(), true)]);
        let tally = |(lines, is_total): (Option<&'a Lines>, bool)| {
            let zeros = vec![0.0; lines?.members.len()];
            Some(Tally {
                lines: lines?,
                counts: zeros.clone(),
                concentrations: zeros.clone(),
                weights: zeros,
                is_total,
            })
        };
        let most = topics.tables.iter().flat_map(|table| &table.owners).max().map_or(0, |last| last + 1);
        Self {
            topics,
            tallies: lines.filter_map(tally).collect(),
            totals: vec![0.0; most],
            weights: vec![0.0; topics.count],
        }
    }

    /// Counts afresh, since other updates may have moved the concentrations.
    fn recount(&mut self, state: &[f64]) {
        let mut tallies = self.tallies.iter_mut();
        for table in &self.topics.tables {
            self.totals.fill(0.0);
            table
                .slots
                .iter()
                .zip(&table.owners)
                .for_each(|(&slot, &owner)| self.totals[owner] += state[slot]);
            for tally in tallies.by_ref().take(1 + usize::from(table.simplexes.is_some())) {
                tally.counts.fill(0.0);
                self.topics
                    .slots
                    .iter()
                    .zip(&tally.lines.starts)
                    .for_each(|(&slot, start)| tally.counts[start + state[slot] as usize] += 1.0);
                for (at, &member) in tally.lines.members.iter().enumerate() {
                    tally.concentrations[at] =
                        if tally.is_total { self.totals[member] } else { state[table.slots[member]] };
                    tally.add(at, 0.0);
                }
            }
        }
    }

    pub fn step(&mut self, state: &mut [f64], rng: &mut Rng) {
        self.recount(state);
        for (label, &slot) in self.topics.slots.iter().enumerate() {
            self.weights.fill(1.0);
            for tally in &mut self.tallies {
                let start = tally.lines.starts[label];
                tally.add(start + state[slot] as usize, -1.0);
                self.weights
                    .iter_mut()
                    .zip(&tally.weights[start..])
                    .for_each(|(weight, factor)| *weight *= factor);
            }
            let mut total = 0.0;
            for weight in &mut self.weights {
                total += *weight;
                *weight = total;
            }
            if total > 0.0 {
                let threshold = total * rng.sample::<f64, _>(rand::distr::Open01);
                state[slot] = self.weights.iter().filter(|&&running| running < threshold).count() as f64;
            }
            self.tallies
                .iter_mut()
                .for_each(|tally| tally.add(tally.lines.starts[label] + state[slot] as usize, 1.0));
        }
    }
}
