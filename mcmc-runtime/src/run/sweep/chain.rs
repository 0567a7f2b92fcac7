//! One chain: the sweep that it has chosen, and the batch that completes its draws.

use super::trial::Candidate;
use crate::error::{Result, refuse};
use crate::fit::Report;
use crate::plan::Sweep;
use crate::plan::report::Step;
use crate::run::chain::{Beginning, Chain};
use crate::run::runner::Runner;
use crate::run::{LogDensity, Settings};
use crate::tape::{Memory, Rng};
use crate::update::{Archive, Transition};
use rand::{Rng as _, SeedableRng};

/// A kept draw is worth at least about the reciprocal of this.
pub const STEPS_FOR_A_DRAW: f64 = 3.0;
pub const MOST_STEPS_PER_DRAW: f64 = 50.0;

/// What all chains share.
pub struct Job<'a> {
    pub sweeps: &'a [Sweep],
    pub slots: usize,
    pub statements: &'a [&'a str],
    /// The slot of each recorded column, and how many of those are not extras.
    pub recorded: &'a [usize],
    pub usual: usize,
    /// The slots whose mixing decides between sweeps.
    pub watched: &'a [usize],
    pub settings: &'a Settings,
    /// The log density, if the sweeps are of one.
    pub closure: Option<&'a LogDensity<'a>>,
}

pub struct SweepChain<'a> {
    job: &'a Job<'a>,
    chosen: Candidate<'a>,
    steps_per_draw: usize,
    /// Each sweep that was tried, and its work for an effective draw.
    trials: Vec<(usize, f64)>,
    batch: Memory,
    /// The extras have a stream of their own, and so leave the other draws as they are.
    for_extras: Rng,
}

impl<'a> Job<'a> {
    /// Runs the chains that wait for this attempt.
    pub fn run(
        &'a self,
        runner: &mut Runner,
        attempt: u8,
        start: &dyn Fn(&mut Rng) -> Result<Vec<f64>>,
    ) -> Result<()> {
        let signature: Vec<_> =
            self.sweeps.iter().map(|sweep| (sweep.title, sweep.promise, &sweep.state)).collect();
        runner.drive(attempt, &format!("{signature:?}"), start, &|beginning, rng| {
            Box::new(self.chain(beginning, rng))
        })
    }

    fn chain(&'a self, beginning: Beginning, rng: &mut Rng) -> SweepChain<'a> {
        let (mut chosen, mut trials, mut steps) = (None, Vec::new(), 1);
        let mut for_extras = Rng::seed_from_u64(rng.clone().next_u64());
        match beginning {
            Beginning::Fresh(start, pace) => {
                let best = chosen.insert(self.choose(start, &mut trials, pace, rng));
                let overhead = best.sweep.completion.work_in_batch + 4.0 * self.usual as f64 + 20.0;
                if !(best.sweep.moves.is_empty()
                    || best.sweep.is_nuts_alone
                    || self.settings.choices.keeps_every_sweep)
                {
                    steps = steps_per_draw(best.time, best.work, overhead);
                }
                best.tally.fill((0.0, 0.0));
            }
            Beginning::Saved(archive) => {
                let number = archive.word(0) as usize;
                archive.all([
                    chosen.insert(self.candidate(number, &[], rng)),
                    &mut steps,
                    &mut trials,
                    &mut for_extras,
                ]);
            }
        }
        let chosen = chosen.expect("both ways give one");
        let mut batch = Memory::new(self.slots, chosen.workspace.batch.width());
        batch.broadcast(&chosen.workspace.memory, &chosen.sweep.tuned);
        SweepChain { job: self, chosen, steps_per_draw: steps, trials, batch, for_extras }
    }
}

impl Chain for SweepChain<'_> {
    fn width(&self) -> usize {
        self.batch.width()
    }

    fn advance(&mut self, rng: &mut Rng) -> Transition {
        Transition::combined((0..self.steps_per_draw).map(|_| self.chosen.step(None, rng)))
    }

    fn keep(&mut self, lane: usize) {
        let width = self.width();
        for slots in &self.chosen.sweep.kept {
            let lanes = self.batch.slots_mut(slots).chunks_exact_mut(width);
            lanes
                .zip(self.chosen.workspace.memory.slots(slots))
                .for_each(|(lanes, &value)| lanes[lane] = value);
        }
    }

    fn complete(&mut self, rng: &mut Rng) -> Result<()> {
        self.chosen.sweep.completion.run(&mut self.batch, rng);
        self.chosen.sweep.extras.run(&mut self.batch, &mut self.for_extras);
        self.chosen.workspace.failure.take().map_or(Ok(()), refuse)
    }

    fn column(&self, number: usize) -> &[f64] {
        let slot = self.job.recorded[number];
        self.batch.slots(&(slot..slot + 1))
    }

    fn save(&mut self, archive: &mut Archive) {
        archive.word(self.chosen.number as u64);
        archive.all([&mut self.chosen, &mut self.steps_per_draw, &mut self.trials, &mut self.for_extras]);
    }

    fn report(&mut self) -> Option<Report> {
        let Self { job, chosen, .. } = self;
        let (audit, verdicts) = &chosen.sweep.audit;
        chosen.settle();
        chosen.workspace.run(audit);
        if verdicts.iter().flat_map(|slots| chosen.workspace.memory.slots(slots)).any(|&holds| holds != 1.0) {
            return None;
        }
        let step = |(step, moves): &(Step, std::ops::Range<usize>)| {
            let (total, count) = chosen.tally[moves.clone()]
                .iter()
                .fold((0.0, 0.0), |sums, own| (sums.0 + own.0, sums.1 + own.1));
            Step { acceptance: if count > 0.0 { total / count } else { 1.0 }, ..step.clone() }
        };
        let faults =
            job.statements.iter().zip(&chosen.workspace.faults).filter(|(_, is_at_fault)| **is_at_fault);
        Some(Report {
            steps: chosen.sweep.steps.iter().map(step).collect(),
            trials: self
                .trials
                .iter()
                .map(|&(number, cost)| (job.sweeps[number].title.into(), cost))
                .collect(),
            steps_per_draw: self.steps_per_draw,
            faults: faults.map(|(&text, _)| text.into()).collect(),
        })
    }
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
