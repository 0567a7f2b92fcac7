//! One chain: it warms up, chooses among the candidate sweeps, and draws.
//!
//! Choices are by effective draws for counted work, never by the clock, so a seed fixes them.

use super::progress::Meter;
use super::target::Workspace;
use super::updates::Update;
use crate::fit::diagnostics::effective_size;
use crate::plan::Sweep;
use crate::tape::{BATCH, LANES, Memory, Rng};
use crate::update::{Progress, Transition};
use rand::SeedableRng;

/// A sweep that needs no more steps than this for an effective draw is kept without trying others.
const GOOD_ENOUGH: f64 = 12.0;
/// A fitted proposal that needs more than this may be hiding part of the posterior.
const UNTRUSTWORTHY: f64 = 40.0;
/// The steps for an effective draw that NUTS is assumed to take, until that is measured.
const USUAL_NUTS: f64 = 3.0;
/// A rival's warm-up may cost about as much as half this many effective draws of the best so far.
const TRIAL_DRAWS: f64 = 16.0;
/// A kept draw is worth at least about the reciprocal of this.
const STEPS_FOR_A_DRAW: f64 = 3.0;
const MOST_STEPS_PER_DRAW: f64 = 50.0;
/// Past this many slots, a full batch of states would not stay in the cache.
const MOST_BATCHED_SLOTS: usize = 30_000;

/// What all chains share.
pub struct Job<'a> {
    pub sweeps: &'a [Sweep],
    pub slots: usize,
    pub statements: usize,
    /// The slot of each recorded column.
    pub recorded: &'a [usize],
    /// The slots whose mixing decides between sweeps.
    pub watched: &'a [usize],
    pub footprint: usize,
    pub warmup: Option<usize>,
    pub draws: usize,
    pub meter: &'a Meter,
}

pub struct Report {
    pub sweep: usize,
    pub steps_per_draw: usize,
    /// Each sweep that was tried, and its work for an effective draw.
    pub trials: Vec<(usize, f64)>,
    pub transitions: Vec<Transition>,
    pub faults: Vec<bool>,
    /// Whether the exact draws were free of serious rounding, in the chain's last state.
    pub is_accurate: bool,
}

/// A sweep that has been warmed up.
struct Candidate<'a> {
    number: usize,
    updates: Vec<Update<'a>>,
    is_alone: bool,
    workspace: Workspace,
    warmup: usize,
    is_measured: bool,
    /// Whether its trial went to the end. If not, it is known only to be costly.
    is_complete: bool,
    /// The sweeps for an effective draw, and the work of a sweep.
    time: f64,
    work: f64,
}

impl<'a> Job<'a> {
    /// Fills `columns`, one for each recorded slot.
    pub fn run(&self, start: &[f64], mut rng: Rng, columns: &mut [&mut [f64]]) -> Report {
        // A sweep is given up once it plainly costs more than this.
        let bar = |number: usize| {
            self.sweeps[number + 1..].iter().map(|sweep| 8.0 * sweep.promise).fold(f64::INFINITY, f64::min)
        };
        let mut best = self.warm_up(
            0,
            start,
            if self.sweeps[0].is_augmented { bar(0) } else { f64::INFINITY },
            false,
            &mut rng,
        );
        let mut trials = Vec::new();
        for (number, sweep) in self.sweeps.iter().enumerate().skip(1) {
            let is_trusted = best.time <= UNTRUSTWORTHY || best.updates[0].autocorrelation_time().is_none();
            // Mixing well does not settle it where imputing makes one of the two sweeps costly.
            let is_settled =
                best.time <= GOOD_ENOUGH && !sweep.is_augmented && !self.sweeps[best.number].is_augmented;
            if is_settled || (is_trusted && best.is_complete && best.cost() <= sweep.promise) {
                continue;
            }
            // A proposal that could not be fitted may have wandered anywhere.
            let state = if is_trusted { &best.workspace.memory.state()[..start.len()] } else { start };
            let mut next = self.warm_up(
                number,
                state,
                if is_trusted && best.is_complete { best.cost() } else { f64::INFINITY },
                is_trusted,
                &mut rng,
            );
            if is_trusted && next.is_complete && (0.5..2.0).contains(&(next.cost() / best.cost())) {
                [&mut best, &mut next]
                    .into_iter()
                    .for_each(|candidate| self.measure(candidate, f64::INFINITY, &mut rng));
            }
            trials.extend(trials.is_empty().then(|| (best.number, best.cost())));
            trials.push((number, next.cost()));
            if !is_trusted || !best.is_complete || (next.is_complete && next.cost() < best.cost()) {
                best = next;
            }
        }
        self.meter.advance(self.draws / 4);
        Report { trials, ..self.draw(best, &mut rng, columns) }
    }

    /// Gives up on a sweep whose effective draws plainly cost more than `bar`. If the state
    /// `is_typical`, a sweep with little to tune needs no long warm-up.
    fn warm_up(
        &self,
        number: usize,
        state: &[f64],
        bar: f64,
        is_typical: bool,
        rng: &mut Rng,
    ) -> Candidate<'a> {
        let sweep = &self.sweeps[number];
        let width =
            if self.footprint + sweep.completion.footprint > MOST_BATCHED_SLOTS { LANES } else { BATCH };
        let mut workspace = Workspace::new(state, self.slots, width, self.statements, Rng::from_rng(rng));
        let updates: Vec<_> = sweep
            .moves
            .iter()
            .map(|planned| Update::start(planned, &sweep.moves, &mut workspace, rng))
            .collect();
        let total = self.warmup.or(updates.iter().map(Update::warmup).max()).unwrap_or(0);
        let total = if is_typical && sweep.is_augmented {
            total.min((TRIAL_DRAWS * bar / sweep.promise) as usize + 30)
        } else {
            total
        };
        let mut candidate = Candidate {
            number,
            updates,
            is_alone: sweep.is_alone,
            workspace,
            warmup: total,
            time: USUAL_NUTS,
            work: 0.0,
            is_measured: false,
            is_complete: true,
        };
        // The work is reckoned over each fifth of warm-up, and the first, which is far from typical, is let off.
        let fifth = total.div_ceil(5).max(1);
        for first in (0..total).step_by(fifth) {
            let (before, last) = (candidate.workspace.work, total.min(first + fifth));
            (first + 1..=last).for_each(|done| _ = candidate.sweep(Some(Progress { done, total }), rng));
            candidate.work = (candidate.workspace.work - before) / (last - first) as f64;
            if first > 0 && candidate.work > 2.0 * bar {
                candidate.is_complete = false;
                return candidate;
            }
        }
        candidate.settle();
        // Without a close rival, NUTS alone needs no trial: it lengthens its own steps to suit.
        if !sweep.is_nuts_alone {
            self.measure(&mut candidate, bar, rng);
        }
        candidate
    }

    /// Finds a sweep's autocorrelation time and its work, with its tuning fixed.
    fn measure(&self, candidate: &mut Candidate, bar: f64, rng: &mut Rng) {
        if std::mem::replace(&mut candidate.is_measured, true) {
            return;
        }
        let sweep = &self.sweeps[candidate.number];
        let known = candidate.updates.first().map_or(Some(1.0), Update::autocorrelation_time);
        let (before, mut trace, mut count) = (candidate.workspace.work, Vec::new(), 0);
        let length = if known.is_some() { BATCH } else { 256.min(candidate.warmup) };
        let goals = [length / 4, length, 4 * length, 16 * length];
        for goal in goals.into_iter().skip(usize::from(bar == f64::INFINITY || known.is_some())) {
            while count < goal {
                candidate.sweep(None, rng);
                if known.is_none() {
                    candidate.settle();
                    trace.extend(self.watched.iter().map(|&slot| candidate.workspace.memory.state()[slot]));
                }
                count += 1;
            }
            candidate.time = known.unwrap_or_else(|| longest_time(&trace, self.watched.len()));
            candidate.work = (candidate.workspace.work - before) / count.max(1) as f64;
            // A short trace understates the time, so one that already loses need not go on.
            candidate.is_complete = candidate.time * candidate.work <= 1.5 * bar;
            let is_enough = count >= length
                && (known.is_some() || sweep.is_nuts_alone || candidate.time * 25.0 < count as f64);
            if is_enough || !candidate.is_complete {
                break;
            }
        }
        candidate.settle();
    }

    fn draw(&self, mut chosen: Candidate, rng: &mut Rng, columns: &mut [&mut [f64]]) -> Report {
        let (sweep, width) = (&self.sweeps[chosen.number], chosen.workspace.batch.width());
        let overhead = sweep.completion.work_in_batch + 4.0 * columns.len() as f64 + 20.0;
        let steps_per_draw = if sweep.moves.is_empty() || sweep.is_nuts_alone {
            1
        } else {
            steps_per_draw(chosen.time, chosen.work, overhead)
        };
        let mut transitions = Vec::with_capacity(self.draws);
        let mut batch = Memory::new(self.slots, width);
        batch.broadcast(&chosen.workspace.memory, &sweep.tuned);
        for first in (0..self.draws).step_by(width) {
            let count = width.min(self.draws - first);
            for lane in 0..width {
                if lane < count {
                    transitions.push(combined((0..steps_per_draw).map(|_| chosen.sweep(None, rng))));
                }
                for slots in &sweep.kept {
                    let lanes = batch.slots_mut(slots).chunks_exact_mut(width);
                    lanes
                        .zip(chosen.workspace.memory.slots(slots))
                        .for_each(|(lanes, &value)| lanes[lane] = value);
                }
            }
            sweep.completion.run(&mut batch, rng);
            for (column, &slot) in columns.iter_mut().zip(self.recorded) {
                column[first..first + count].copy_from_slice(&batch.state()[slot * width..][..count]);
            }
            self.meter.advance(count);
        }
        chosen.settle();
        chosen.workspace.run(&sweep.audit.0);
        let is_accurate = sweep
            .audit
            .1
            .iter()
            .flat_map(|slots| chosen.workspace.memory.slots(slots))
            .all(|&holds| holds == 1.0);
        Report {
            trials: Vec::new(),
            sweep: chosen.number,
            steps_per_draw,
            transitions,
            faults: chosen.workspace.faults,
            is_accurate,
        }
    }
}

impl Candidate<'_> {
    /// The work for an effective draw. A sweep that cannot be thinned enough gives too few, however
    /// quickly, and is charged for that.
    fn cost(&self) -> f64 {
        self.time * self.work * (self.time / (STEPS_FOR_A_DRAW * MOST_STEPS_PER_DRAW)).max(1.0).powi(2)
    }

    #[inline]
    fn sweep(&mut self, tuning: Option<Progress>, rng: &mut Rng) -> Transition {
        combined(
            self.updates
                .iter_mut()
                .map(|update| update.step(&mut self.workspace, self.is_alone, tuning, rng)),
        )
    }

    fn settle(&mut self) {
        if self.is_alone {
            self.updates[0].settle(&mut self.workspace);
        }
    }
}

/// The mean acceptance, and whether any diverged.
#[inline]
fn combined(transitions: impl ExactSizeIterator<Item = Transition>) -> Transition {
    let count = transitions.len();
    let (total, has_diverged) =
        transitions.fold((0.0, false), |(total, any), t| (total + t.acceptance, any | t.has_diverged));
    Transition {
        acceptance: if count > 1 {
            total / count as f64
        } else if count == 1 {
            total
        } else {
            1.0
        },
        has_diverged,
    }
}

/// The longest autocorrelation time among the columns of a trace.
fn longest_time(trace: &[f64], columns: usize) -> f64 {
    let time = |column: usize| {
        let values: Vec<f64> = trace.iter().skip(column).step_by(columns).copied().collect();
        Some(values.len() as f64 / effective_size(&values, 2)?)
    };
    (0..columns).filter_map(time).fold(1.0, f64::max)
}

/// The sweeps between kept draws: enough for a draw to be worth keeping, and more while they
/// cost little beside completing and storing one.
fn steps_per_draw(time: f64, work: f64, overhead: f64) -> usize {
    let correlation = (time - 1.0) / (time + 1.0);
    let speed = |steps: usize| {
        let left = correlation.powi(steps as i32);
        (1.0 - left) / (1.0 + left) / (overhead + steps as f64 * work)
    };
    let least = (time / STEPS_FOR_A_DRAW).clamp(1.0, MOST_STEPS_PER_DRAW).ceil() as usize;
    (least..MOST_STEPS_PER_DRAW as usize).find(|&steps| speed(steps + 1) <= speed(steps)).unwrap_or(least)
}
