//! Warm-up: tunes the candidate sweeps in turn, and keeps the best.
//!
//! They are compared by effective draws for counted work, never by the clock, so a seed fixes the choice.

use super::chain::{Job, MOST_STEPS_PER_DRAW, STEPS_FOR_A_DRAW};
use super::cursor::climb;
use super::target::Workspace;
use super::updates::Update;
use crate::fit::diagnostics::effective_size;
use crate::numeric::{BATCH, LANES, Rng};
use crate::plan::Sweep;
use crate::plan::report::Step;
use crate::run::LogDensity;
use crate::run::progress::Pace;
use crate::update::{Archive, Persist, Progress, Transition};
use rand::{RngExt, SeedableRng};
use std::f64::consts::SQRT_2;

/// A sweep that needs no more steps than this for an effective draw is kept without trying others.
const GOOD_ENOUGH: f64 = 12.0;
/// A fitted proposal that needs more than this may be hiding part of the posterior.
const UNTRUSTWORTHY: f64 = 40.0;
/// An augmentation's warm-up may cost about as much as half this many effective draws of the best so far.
const TRIAL_DRAWS: f64 = 16.0;
/// The steps over which the work of a sweep that is being tuned is reckoned.
const WINDOW: usize = 10;
/// What a divergence multiplies a sweep's cost by, since it may be missing part of the posterior.
const DIVERGENCE_CHARGE: f64 = 4.0;
/// Past this many slots, a full batch of states would not stay in the cache.
const MOST_BATCHED_SLOTS: usize = 30_000;
const NEGLIGIBLE_GAIN: f64 = 1e-8;

/// A sweep on trial.
pub struct Candidate<'a> {
    pub number: usize,
    pub sweep: &'a Sweep,
    updates: Vec<Update<'a>>,
    pub workspace: Workspace,
    closure: Option<&'a LogDensity<'a>>,
    /// The sweeps for an effective draw, and the work of a sweep.
    pub time: f64,
    pub work: f64,
    /// The total acceptance of each move, and the count of its steps.
    pub tally: Vec<(f64, f64)>,
    has_diverged: bool,
    /// Whether it was given up, as plainly more costly than another.
    is_dropped: bool,
    /// Scratch for `gain`: the slots at the edge of the numbers, with their values.
    clamped: Vec<(usize, f64)>,
}

impl<'a> Job<'a> {
    /// The best sweep. `trials` gets the work for an effective draw of each that was compared.
    pub(in crate::run) fn choose(
        &self,
        start: &[f64],
        trials: &mut Vec<(usize, f64)>,
        pace: &Pace,
        rng: &mut Rng,
    ) -> Candidate<'a> {
        let mut best = self.warm_up(0, start, f64::INFINITY, pace, rng);
        for (number, sweep) in self.sweeps.iter().enumerate().skip(1) {
            let is_trusted = best.time <= UNTRUSTWORTHY || best.updates[0].autocorrelation_time().is_none();
            // Mixing well does not settle it where imputing makes one of the two sweeps costly.
            let is_settled = best.time <= GOOD_ENOUGH
                && !best.has_diverged
                && !sweep.is_augmented
                && !best.sweep.is_augmented;
            if is_settled || (is_trusted && best.cost() <= sweep.promise) {
                continue;
            }
            let state = Some(&best.workspace.memory.state()[..start.len()])
                .filter(|state| self.watched.iter().all(|&slot| state[slot].is_finite()));
            let next = self.warm_up(
                number,
                state.unwrap_or(start),
                if is_trusted { best.cost() } else { f64::INFINITY },
                pace,
                rng,
            );
            trials.extend((trials.is_empty() && is_trusted).then(|| (best.number, best.cost())));
            trials.push((number, next.cost()));
            if !is_trusted || (!next.is_dropped && next.cost() < best.cost()) {
                best = next;
            }
        }
        best
    }

    /// A sweep at a state. It must then be started, or restored.
    pub(in crate::run) fn candidate(&self, number: usize, state: &[f64], rng: &mut Rng) -> Candidate<'a> {
        let sweep = &self.sweeps[number];
        let mut workspace =
            Workspace::new(state, self.slots, batch_width(sweep), self.statements.len(), Rng::from_rng(rng));
        let threads = self.settings.threads() / self.settings.chains.len();
        (workspace.memory.threads, workspace.batch.threads) = (threads, threads);
        Candidate {
            number,
            sweep,
            updates: sweep.moves.iter().map(|planned| Update::new(planned, sweep, self.closure)).collect(),
            workspace,
            closure: self.closure,
            time: 1.0,
            work: 0.0,
            tally: vec![(0.0, 0.0); sweep.moves.len()],
            has_diverged: false,
            is_dropped: false,
            clamped: Vec::new(),
        }
    }

    /// Gives up on a sweep whose effective draws plainly cost more than `bar`.
    fn warm_up(&self, number: usize, state: &[f64], bar: f64, pace: &Pace, rng: &mut Rng) -> Candidate<'a> {
        let (sweep, mut candidate) = (&self.sweeps[number], self.candidate(number, state, rng));
        candidate.start(rng);
        let usual = self.settings.warmup.unwrap_or(candidate.warmup());
        // After another sweep the state is already typical, and an augmentation has little to tune.
        let total = if sweep.is_augmented {
            usual.min((TRIAL_DRAWS * bar / sweep.promise + 30.0) as usize)
        } else {
            usual
        };

        // NUTS alone is judged by the end of its warm-up, since it is never thinned.
        let (mut trace, traced_from) =
            (Vec::new(), if sweep.is_nuts_alone && self.sweeps.len() > 1 { total * 3 / 5 } else { total });
        for first in (0..total).step_by(WINDOW) {
            let (before, last) = (candidate.workspace.work, total.min(first + WINDOW));
            for done in first + 1..=last {
                candidate.step(Some(Progress { done, total }), rng);
                if done > traced_from {
                    self.note(&mut candidate, &mut trace);
                }
            }
            pace.reach(0.8 * last as f64 / total as f64);
            candidate.work = (candidate.workspace.work - before) / (last - first) as f64;
            if candidate.work > bar * if 3 * first < total { 4.0 } else { 1.0 } {
                return Candidate { is_dropped: true, ..candidate };
            }
        }
        candidate.time = longest_time(&trace, self.watched.len());
        let is_plain = self.sweeps.len() == 1 || (bar == f64::INFINITY && candidate.time <= GOOD_ENOUGH);
        let is_unmeasured = self.sweeps.len() == 1 && self.settings.choices.keeps_every_sweep;
        if !(is_unmeasured || sweep.is_nuts_alone && is_plain) {
            self.measure(&mut candidate, 256.min(usual), bar, rng);
        }
        candidate.settle();
        candidate
    }

    pub(super) fn note(&self, candidate: &mut Candidate, trace: &mut Vec<f64>) {
        candidate.settle();
        trace.extend(self.watched.iter().map(|&slot| candidate.workspace.memory.state()[slot]));
    }

    /// Finds a sweep's autocorrelation time and its work, with its tuning fixed.
    fn measure(&self, candidate: &mut Candidate, length: usize, bar: f64, rng: &mut Rng) {
        let known = candidate.updates.first().map_or(Some(1.0), Update::autocorrelation_time);
        let (before, mut trace, mut count, mut divergences) = (candidate.workspace.work, Vec::new(), 0, 0);
        let goals = match known {
            Some(_) => vec![BATCH],
            None if candidate.sweep.is_nuts_alone => vec![length],
            None => {
                [length / 4, length, 4 * length, 16 * length][usize::from(bar == f64::INFINITY)..].to_vec()
            }
        };
        for goal in goals {
            for _ in count..goal {
                divergences += usize::from(candidate.step(None, rng).has_diverged);
                if known.is_none() {
                    self.note(candidate, &mut trace);
                }
            }
            count = goal;
            candidate.time = known.unwrap_or_else(|| longest_time(&trace, self.watched.len()));
            candidate.work = (candidate.workspace.work - before) / count.max(1) as f64;
            candidate.has_diverged = divergences > 1;
            // A short trace understates the time, so one that already loses need not go on.
            candidate.is_dropped = candidate.time * candidate.work > 1.5 * bar;
            if candidate.is_dropped || (count >= length && candidate.time * 25.0 < count as f64) {
                break;
            }
        }
    }
}

impl Candidate<'_> {
    /// The work for an effective draw. A sweep that cannot be thinned enough gives too few, however
    /// quickly, and is charged for that.
    fn cost(&self) -> f64 {
        let most_time =
            if self.sweep.is_nuts_alone { GOOD_ENOUGH } else { STEPS_FOR_A_DRAW * MOST_STEPS_PER_DRAW };
        self.time
            * self.work
            * (self.time / most_time).max(1.0).powi(2)
            * if self.has_diverged { DIVERGENCE_CHARGE } else { 1.0 }
    }

    #[inline]
    pub fn step(&mut self, tuning: Option<Progress>, rng: &mut Rng) -> Transition {
        let (count, is_random) = (self.updates.len(), self.sweep.is_random_scan && tuning.is_none());
        Transition::combined((0..count).map(|turn| {
            let number = if is_random { rng.random_range(0..count) } else { turn };
            let transition = self.updates[number].step(&mut self.workspace, self.sweep.is_alone, tuning, rng);
            let (total, steps) = &mut self.tally[number];
            (*total, *steps) = (*total + transition.acceptance, *steps + 1.0);
            transition
        }))
    }

    pub fn start(&mut self, rng: &mut Rng) {
        for (update, planned) in self.updates.iter_mut().zip(&self.sweep.moves) {
            update.start(planned, &mut self.workspace, rng);
        }
    }

    /// The steps of warm-up that its updates would like.
    pub fn warmup(&self) -> usize {
        self.updates.iter().map(Update::warmup).max().unwrap_or(0)
    }

    /// Sets the power of the likelihood, and returns what it was.
    pub fn set_power(&mut self, power: f64) -> f64 {
        let slot = self.sweep.power.as_ref().expect("the sweep has a power").slot;
        std::mem::replace(&mut self.workspace.memory.state_mut()[slot], power)
    }

    /// How much greater the log density of its state would be at another power. That is NaN if it
    /// hangs on an unknown that may have gone further out than numbers go.
    pub fn gain(&mut self, power: f64) -> f64 {
        let (gain, state) = (self.plain_gain(power), self.workspace.memory.state_mut());
        for slot in self.sweep.state.iter().flat_map(Clone::clone) {
            // Equal factors would cancel in a ratio.
            let factor = || 2.0 + (SQRT_2 * slot as f64).fract();
            let inwards = match state[slot] {
                x if 0.0 < x && x < 1e-200 => x * factor(),
                x if x.abs() > 1e200 => x / factor(),
                x if 1.0 - 1e-15 < x && x < 1.0 => 1.0 - (1.0 - x) * factor(),
                _ => continue,
            };
            self.clamped.push((slot, std::mem::replace(&mut state[slot], inwards)));
        }
        let is_known = self.clamped.is_empty() || (self.plain_gain(power) - gain).abs() < NEGLIGIBLE_GAIN;
        self.clamped.drain(..).for_each(|(slot, value)| self.workspace.memory.state_mut()[slot] = value);
        if is_known { gain } else { f64::NAN }
    }

    fn plain_gain(&mut self, power: f64) -> f64 {
        let (own, density) =
            (self.set_power(power), self.sweep.power.as_ref().and_then(|power| power.density.as_deref()));
        let there = density.map(|density| self.workspace.ln_density(density));
        self.set_power(own);
        match (there.zip(density), self.closure) {
            (Some((there, density)), _) => there - self.workspace.ln_density(density),
            (_, closure) => {
                (power - own)
                    * closure
                        .expect("it is of a model or of a closure")
                        .ln_likelihood(self.workspace.memory.state())
            }
        }
    }

    /// Swaps states with the same sweep on another rung.
    pub fn trade(&mut self, other: &mut Self) {
        for slots in &self.sweep.state {
            self.workspace.memory.slots_mut(slots).swap_with_slice(other.workspace.memory.slots_mut(slots));
        }
        let [own, others] = [self, other].map(|rung| rung.updates.iter_mut().filter_map(Update::cursor));
        own.zip(others).for_each(|(own, other)| own.trade(other));
    }

    /// Moves the continuous unknowns of an annealed model uphill.
    pub fn climb(&mut self) {
        self.sweep
            .power
            .iter()
            .flat_map(|power| &power.density)
            .for_each(|density| climb(density, &mut self.workspace));
    }

    /// The steps of its plan, with how often they have accepted.
    pub fn steps(&self) -> Vec<Step> {
        let step = |(step, moves): &(Step, std::ops::Range<usize>)| {
            let (total, count) = self.tally[moves.clone()]
                .iter()
                .fold((0.0, 0.0), |sums, own| (sums.0 + own.0, sums.1 + own.1));
            Step { acceptance: if count > 0.0 { total / count } else { 1.0 }, ..step.clone() }
        };
        self.sweep.steps.iter().map(step).collect()
    }

    /// Brings the unknowns up to date.
    pub fn settle(&mut self) {
        if self.sweep.is_alone {
            self.updates[0].settle(&mut self.workspace);
        }
    }
}

impl Persist for Candidate<'_> {
    fn persist(&mut self, archive: &mut Archive) {
        self.sweep.state.iter().for_each(|slots| archive.each(self.workspace.memory.slots_mut(slots)));
        self.sweep
            .power
            .iter()
            .for_each(|power| self.workspace.memory.state_mut()[power.slot].persist(archive));
        archive.all([&mut self.workspace, &mut self.tally]);
        self.updates.iter_mut().for_each(|update| update.persist(&mut self.workspace, archive));
    }
}

/// How many states to evaluate at once: as many as stay in the cache.
fn batch_width(sweep: &Sweep) -> usize {
    let density = sweep.moves.first().and_then(|first| first.density()).map(|density| &density.evaluate);
    let programs = || density.into_iter().chain([&sweep.completion]);
    // A recurrence fills its vectors only with many states.
    let has_long_rows = programs().all(|program| program.work <= 1.3 * program.work_in_batch + 1000.0);
    match programs().map(|program| program.footprint).sum::<usize>() {
        0..=MOST_BATCHED_SLOTS => BATCH,
        _ if has_long_rows => 1,
        _ => LANES,
    }
}

/// The longest autocorrelation time among the columns of a trace. If none moves, it is longer than the trace.
pub fn longest_time(trace: &[f64], columns: usize) -> f64 {
    let time = |column: usize| {
        let values: Vec<f64> = trace.iter().skip(column).step_by(columns).copied().collect();
        Some(values.len() as f64 / effective_size(&values, 2)?)
    };
    let is_stuck =
        columns > 0 && trace.len() > 8 * columns && (0..columns).all(|column| time(column).is_none());
    (0..columns).filter_map(time).fold(if is_stuck { trace.len() as f64 } else { 1.0 }, f64::max)
}
