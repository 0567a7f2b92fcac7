//! One chain: the sweep that it has chosen, and the batch that completes its draws.

use super::ladder::Ladder;
use super::trial::Candidate;
use crate::error::{Error, Result, refuse};
use crate::fit::Report;
use crate::numeric::Rng;
use crate::plan::Sweep;
use crate::plan::power::Heat;
use crate::run::LogDensity;
use crate::run::chain::{Beginning, Chain};
use crate::run::progress::Pace;
use crate::run::runner::Runner;
use crate::settings::Settings;
use crate::tape::Memory;
use crate::update::{Archive, Persist, Transition};
use rand::{Rng as _, SeedableRng};

/// A kept draw is worth at least about the reciprocal of this.
pub const STEPS_FOR_A_DRAW: f64 = 3.0;
pub const MOST_STEPS_PER_DRAW: f64 = 50.0;

/// What all chains share.
pub struct Job<'a> {
    pub sweeps: &'a [Sweep],
    pub slots: usize,
    pub statements: &'a [&'a str],
    /// The statements that are known beforehand to have invalid values.
    pub faults: &'a [usize],
    /// The slot of each recorded column, and how many of those are not extras.
    pub recorded: &'a [usize],
    pub usual: usize,
    /// The slots whose mixing decides between sweeps.
    pub watched: &'a [usize],
    pub settings: &'a Settings,
    /// The log density, if the sweeps are of one.
    pub closure: Option<&'a LogDensity<'a>>,
    /// The slot that counts the sizes that have run out of room, and the error for that.
    pub overflow: Option<(std::ops::Range<usize>, &'a (dyn Fn() -> Error + Sync))>,
}

pub struct SweepChain<'a> {
    job: &'a Job<'a>,
    /// The sweep on the posterior, and then those of any hotter rungs.
    rungs: Vec<Candidate<'a>>,
    ladder: Option<Ladder>,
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
        let (rungs, trials, batch) = (Vec::new(), Vec::new(), Memory::new(0, 1));
        let for_extras = Rng::seed_from_u64(rng.clone().next_u64());
        let mut chain =
            SweepChain { job: self, rungs, ladder: None, steps_per_draw: 1, trials, batch, for_extras };
        match beginning {
            Beginning::Fresh(start, pace) => chain.warm_up(start, pace, rng),
            Beginning::Saved(archive) => chain.persist(archive),
        }
        let cold = &chain.rungs[0];
        chain.batch = Memory::new(self.slots, cold.workspace.batch.width());
        chain.batch.broadcast(&cold.workspace.memory, &cold.sweep.tuned);
        chain
    }
}

impl SweepChain<'_> {
    fn warm_up(&mut self, start: &[f64], pace: &Pace, rng: &mut Rng) {
        let (job, choices) = (self.job, &self.job.settings.choices);
        if let Some(Heat::Annealing(schedule)) = choices.heat {
            return self.rungs.push(job.anneal(start, schedule, pace, rng));
        }
        let best = job.choose(start, &mut self.trials, pace, rng);
        if let Some(heat) = choices.heat {
            let (ladder, rungs, steps) = job.temper(best, heat == Heat::Parallel, pace, rng);
            (self.ladder, self.rungs, self.steps_per_draw) = (Some(ladder), rungs, steps);
        } else {
            let overhead = best.sweep.completion.work_in_batch + 4.0 * job.usual as f64 + 20.0;
            if !(best.sweep.moves.is_empty() || best.sweep.is_nuts_alone) {
                self.steps_per_draw = steps_per_draw(best.time, best.work, overhead);
            }
            self.rungs.push(best);
        }
        if choices.keeps_every_sweep {
            self.steps_per_draw = 1;
        }
        self.rungs[0].tally.fill((0.0, 0.0));
    }
}

impl Persist for SweepChain<'_> {
    fn persist(&mut self, archive: &mut Archive) {
        let number = archive.word(self.rungs.first().map_or(0, |cold| cold.number as u64)) as usize;
        archive.list(&mut self.rungs, || self.job.candidate(number, &[], &mut Rng::seed_from_u64(0)));
        archive.all([&mut self.steps_per_draw, &mut self.trials, &mut self.for_extras]);
        if self.rungs.len() > 1 {
            self.ladder.get_or_insert_default().persist(archive);
        }
    }
}

impl Chain for SweepChain<'_> {
    fn width(&self) -> usize {
        self.batch.width()
    }

    fn advance(&mut self, rng: &mut Rng) -> Transition {
        let Self { rungs, ladder, steps_per_draw, .. } = self;
        Transition::combined((0..*steps_per_draw).map(|_| match ladder {
            None => rungs[0].step(None, rng),
            Some(ladder) if rungs[0].workspace.failure.is_none() => ladder.step(rungs, None, rng),
            Some(_) => 0.0.into(),
        }))
    }

    fn keep(&mut self, lane: usize) {
        let (width, cold) = (self.width(), &self.rungs[0]);
        for slots in &cold.sweep.kept {
            let lanes = self.batch.slots_mut(slots).chunks_exact_mut(width);
            lanes.zip(cold.workspace.memory.slots(slots)).for_each(|(lanes, &value)| lanes[lane] = value);
        }
    }

    fn complete(&mut self, rng: &mut Rng) -> Result<()> {
        let cold = &mut self.rungs[0];
        cold.sweep.completion.run(&mut self.batch, rng);
        cold.sweep.extras.run(&mut self.batch, &mut self.for_extras);
        if let Some((slots, error)) = &self.job.overflow
            && self.batch.slots(slots).iter().any(|&count| count > 0.0)
        {
            return Err(error());
        }
        cold.workspace.failure.take().map_or(Ok(()), refuse)
    }

    fn column(&self, number: usize) -> &[f64] {
        let slot = self.job.recorded[number];
        self.batch.slots(&(slot..slot + 1))
    }

    fn save(&mut self, archive: &mut Archive) {
        self.persist(archive);
    }

    fn report(&mut self) -> Option<Report> {
        let (job, cold) = (self.job, &mut self.rungs[0]);
        let (audit, verdicts) = &cold.sweep.audit;
        cold.settle();
        cold.workspace.run(audit);
        if verdicts.iter().flat_map(|slots| cold.workspace.memory.slots(slots)).any(|&holds| holds != 1.0) {
            return None;
        }
        job.faults.iter().for_each(|&statement| cold.workspace.faults[statement] = true);
        let faults =
            job.statements.iter().zip(&cold.workspace.faults).filter(|(_, is_at_fault)| **is_at_fault);
        Some(Report {
            steps: cold.steps(),
            trials: self
                .trials
                .iter()
                .map(|&(number, cost)| (job.sweeps[number].title.into(), cost))
                .collect(),
            steps_per_draw: self.steps_per_draw,
            faults: faults.map(|(&text, _)| text.into()).collect(),
            tempering: self.ladder.as_ref().map(Ladder::report),
        })
    }
}

/// The sweeps between kept draws: enough for a draw to be worth keeping, and more while they
/// cost little beside completing and storing one.
pub fn steps_per_draw(time: f64, work: f64, overhead: f64) -> usize {
    let correlation = (time - 1.0) / (time + 1.0);
    let speed = |steps: usize| {
        let left = correlation.powi(steps as i32);
        (1.0 - left) / (1.0 + left) / (overhead + steps as f64 * work)
    };
    let least = (time / STEPS_FOR_A_DRAW).clamp(1.0, MOST_STEPS_PER_DRAW).ceil() as usize;
    (least..MOST_STEPS_PER_DRAW as usize).find(|&steps| speed(steps + 1) <= speed(steps)).unwrap_or(least)
}
