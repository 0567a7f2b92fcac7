//! Finds a state of positive density. It draws one at random, and while some rows refuse it,
//! draws again just the unknowns that those rows read.

use super::survey::test_identities;
use crate::bind::Bound;
use crate::data::Table;
use crate::error::{Error, Result};
use crate::numeric::{LANES, Rng};
use crate::plan::density::Density;
use crate::plan::posterior::{Factor, Posterior};
use crate::run::sweep::{Evaluator, Workspace};
use crate::update::Target;
use mcmc_core::ir::{Measure, Role};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rustc_hash::FxHashMap;

const MOST_ROUNDS: usize = 2000;
/// The rounds are cut short once they have looked at about this many rows.
const MOST_ROWS: usize = 50_000_000;

/// A slot, and the user's starting value for it.
pub type Given = [(usize, f64)];

/// The user's starting values, by slot.
pub fn given_values(starts: &[(usize, Table)], bound: &Bound) -> Result<Vec<(usize, f64)>> {
    let mut given = Vec::new();
    for (variable, table) in starts {
        let (layout, facts) = (&bound.layouts[*variable], &bound.model.variables[*variable]);
        if table.shape != layout.shape {
            let (name, given, wanted) = (&facts.name, table.values.len(), layout.shape.elements());
            return Err(Error::Setting(format!(
                "the start for {name} has {given} values, or another shape, but {name} has {wanted}"
            )));
        }
        for piece in &bound.pieces {
            let Role::Unknown { variable: defined, ref prior, .. } = piece.statement.role else {
                continue;
            };
            if defined != *variable {
                continue;
            }
            let (positions, [low, high]) =
                (bound.store.values(piece.position), prior.fixed_ends().map(|end| bound.store.values(end)));
            for row in 0..piece.runs.len() {
                let (position, is_closed) = (positions.position(row), prior.measure == Measure::Counting);
                let (value, low, high) = (table.values[position], low.at(row), high.at(row));
                if !((low < value && value < high) || (is_closed && (low..=high).contains(&value))) {
                    let name = bound.name(*variable, position);
                    return Err(Error::Setting(format!(
                        "the start {name} = {value} is not inside the support of \"{}\"",
                        piece.statement.text
                    )));
                }
                given.push((bound.store.slots(layout.unknowns).start + position, value));
            }
        }
    }
    Ok(given)
}

/// An element of a discrete unknown, and the ends of its support.
struct Integer {
    slot: usize,
    low: f64,
    high: f64,
    /// Whether it sets the length of arrays, which had best start short.
    is_size: bool,
}

/// The slots of a subset, and the ends of its range.
type Subset = (std::ops::Range<usize>, [f64; 2]);

pub struct Starter<'a, 'g> {
    posterior: &'a Posterior<'a, 'g>,
    density: &'a Density,
    given: &'a Given,
    integers: Vec<Integer>,
    subsets: Vec<Subset>,
}

impl<'a, 'g> Starter<'a, 'g> {
    pub fn new(posterior: &'a Posterior<'a, 'g>, density: &'a Density, given: &'a Given) -> Self {
        let (store, mut integers, mut subsets) = (posterior.store, Vec::new(), Vec::new());
        for unknown in posterior.unknowns.iter().filter(|unknown| unknown.is_discrete()) {
            for rows in &unknown.priors {
                let ([low, high], at) =
                    (rows.prior.fixed_ends().map(|end| store.values(end)), store.values(rows.position));
                let first = store.slots(unknown.region).start;
                if let Some(ends) = rows.prior.sorted_between.map(|ends| ends.map(|end| store.values(end))) {
                    let shape = &posterior.bound.layouts[unknown.variable].shape;
                    let whole = |row| shape.siblings(at.position(row));
                    let leaders = (0..rows.rows).filter(|&row| whole(row).start == at.position(row));
                    subsets.extend(leaders.map(|row| {
                        (
                            first + whole(row).start..first + whole(row).end,
                            ends.each_ref().map(|end| end.at(row)),
                        )
                    }));
                    continue;
                }
                integers.extend((0..rows.rows).map(|row| Integer {
                    slot: first + at.position(row),
                    low: low.at(row),
                    high: high.at(row),
                    is_size: posterior.needs_jumps(unknown),
                }));
            }
        }
        Self { posterior, density, given, integers, subsets }
    }

    /// A valid state, with the coordinates of the density in it too.
    pub fn find(&self, rng: &mut Rng) -> Result<Vec<f64>> {
        let slots = self.posterior.store.slot_count();
        let mut workspace = Workspace::new(&[], slots, LANES, 0, Rng::from_rng(rng));
        let mut target =
            Evaluator { density: self.density, workspace: &mut workspace, measured: &mut Vec::new() };
        let size = self.density.position.len();
        let (mut x, mut gradient) = (vec![0.0; size], vec![0.0; size]);
        let (mut is_suspect, mut best) = (vec![true; slots], (usize::MAX, Vec::new()));
        let mut refusals: FxHashMap<(usize, Option<usize>), usize> = FxHashMap::default();
        let rows: usize = self.posterior.factors.iter().map(|factor| factor.rows).sum();

        for round in 0..MOST_ROUNDS.min(20 + MOST_ROWS / (rows + 1)) {
            let state = target.workspace.memory.state_mut();
            for integer in self.integers.iter().filter(|integer| is_suspect[integer.slot]) {
                state[integer.slot] = integer.guess(round, rng);
            }
            for (slots, [low, high]) in
                self.subsets.iter().filter(|(slots, _)| is_suspect[slots.clone()].contains(&true))
            {
                let range = (high - low + 1.0) as usize;
                let mut members = rand::seq::index::sample(rng, range, slots.len().min(range)).into_vec();
                members.sort_unstable();
                members.resize(slots.len(), 0);
                state[slots.clone()]
                    .iter_mut()
                    .zip(members)
                    .for_each(|(value, member)| *value = low + member as f64);
            }
            for k in (0..size).filter(|&k| is_suspect[self.density.elements[k]]) {
                x[k] = self.guess(x[k], self.density.transformed.binary_search(&k).is_err(), round, rng);
            }
            target.commit(&x);
            if !self.given.is_empty() {
                self.impose(&mut target, &mut x);
            }
            let is_finite = target.gradient(&x, &mut gradient).is_finite();
            let has_gradient = gradient.iter().all(|slope| slope.is_finite());
            let state = &target.workspace.memory.state()[..slots];
            if is_finite && (has_gradient || round > 20) {
                return test_identities(self.posterior, state).map(|()| state.to_vec());
            }

            is_suspect.fill(false);
            let mut count = 0;
            for factor in &self.posterior.factors {
                let densities = self.posterior.store.values_at(factor.density, state);
                let bad: Vec<usize> =
                    (0..factor.rows).filter(|&row| !densities.at(row).is_finite()).collect();
                count += bad.len();
                if let Some(&row) = bad.first() {
                    *refusals.entry((factor.piece, factor.is_original.then_some(row))).or_default() += 1;
                    self.blame(factor, &bad, &mut is_suspect);
                }
            }
            // The next guess is made from the point that the fewest rows have refused.
            if count <= best.0 {
                best = (count, x.clone());
            } else if self.integers.is_empty() && self.subsets.is_empty() {
                x.copy_from_slice(&best.1);
                target.commit(&x);
            }
            // Sparing some lets a good value stay while its partner is found.
            let is_any = is_suspect.contains(&true);
            is_suspect
                .iter_mut()
                .for_each(|is| *is = if is_any { *is && (round < 3 || rng.random_bool(0.6)) } else { true });
        }
        let bound = self.posterior.bound;
        let (piece, row) = refusals
            .into_iter()
            .max_by_key(|&(key, count)| (count, std::cmp::Reverse(key)))
            .map_or((0, None), |(key, _)| key);
        let piece = &bound.pieces[piece];
        Err(Error::NoStart {
            statement: piece.statement.text.clone(),
            place: row.map_or_else(String::new, |row| bound.place(piece, row)),
        })
    }

    /// A new value for a coordinate, which `is_plain` if it is its unknown's own value. Later rounds
    /// step from the old one, on any scale, or look near the data.
    fn guess(&self, old: f64, is_plain: bool, round: usize, rng: &mut Rng) -> f64 {
        let (near, most) = (rng.random_range(-2.0..2.0), if is_plain { 20.0 } else { 2.5 });
        match (rng.random_range(0..4), self.density.landmarks.choose(rng)) {
            _ if round < 3 => near,
            (0, Some(landmark)) if is_plain => landmark + near * rng.random::<f64>(),
            (0, Some(landmark)) => landmark.abs().max(1e-10).ln() + near,
            (1, _) => near * rng.random_range(-3.0..f64::min(most, round as f64 / 4.0)).exp(),
            _ if is_plain => old + near * rng.random_range(-8.0..5.0f64).exp(),
            _ => (old + near * rng.random_range(-8.0..1.0f64).exp()).clamp(-30.0, 30.0),
        }
    }

    /// Puts the user's values in. The rest keep their coordinates, so they stay inside ends that move.
    fn impose(&self, target: &mut Evaluator, x: &mut [f64]) {
        let mut is_given = vec![false; self.posterior.store.slot_count()];
        self.given.iter().for_each(|&(slot, _)| is_given[slot] = true);
        for _ in 0..=self.posterior.unknowns.len() {
            self.given.iter().for_each(|&(slot, value)| target.workspace.memory.state_mut()[slot] = value);
            let mut recovered = x.to_vec();
            target.recover(&mut recovered);
            let pairs = x.iter_mut().zip(recovered).zip(&self.density.elements);
            pairs.filter(|&(_, &slot)| is_given[slot]).for_each(|((x, new), _)| *x = new);
            target.commit(x);
        }
    }

    /// Marks the unknowns that some rows of a factor may read.
    fn blame(&self, factor: &Factor<'g>, rows: &[usize], is_suspect: &mut [bool]) {
        let store = self.posterior.store;
        for (region, read) in store.reads(&[factor.density]) {
            if read.arg(0).is_random() {
                is_suspect[store.slots(region)].fill(true);
            } else {
                let (first, positions) = (store.slots(region).start, store.values(read.arg(0)));
                rows.iter().for_each(|&row| is_suspect[first + positions.position(row)] = true);
            }
            store
                .upstream([region])
                .into_iter()
                .for_each(|source| is_suspect[store.slots(source)].fill(true));
        }
    }
}

impl Integer {
    /// Early rounds try the top, which suits constraints such as "alive until last seen".
    fn guess(&self, round: usize, rng: &mut Rng) -> f64 {
        let is_bounded = (self.high - self.low).is_finite();
        let reach = if is_bounded {
            self.high - self.low + 1.0
        } else {
            (rng.random::<f64>() * (2.0 + round as f64).min(30.0)).exp()
        };
        let offset = (rng.random::<f64>() * reach).floor();
        match (self.low.is_finite(), self.high.is_finite()) {
            (true, _) if self.is_size => self.low + offset % (4 + round) as f64,
            (true, true) if (1..6).contains(&round) => self.high,
            (true, _) => self.low + offset,
            (false, true) => self.high - offset,
            (false, false) => {
                if rng.random() {
                    offset
                } else {
                    -offset
                }
            }
        }
    }
}
