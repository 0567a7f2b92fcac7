//! Warm-up of a ladder, and annealing.
//!
//! In rounds, the rungs are counted and spaced again so that each gap refuses equally many swaps
//! (Syed and others 2022). Simulated tempering takes its weights from the last round.

use super::Ladder;
use crate::annealing::Schedule;
use crate::numeric::Rng;
use crate::run::progress::Pace;
use crate::run::sweep::chain::{Job, MOST_STEPS_PER_DRAW};
use crate::run::sweep::trial::{Candidate, longest_time};
use crate::update::Progress;

/// The length of each round, as a share of a whole warm-up.
const ROUNDS: [f64; 6] = [0.15, 0.15, 0.25, 0.25, 0.5, 1.0];
const LEAST_WARMUP: usize = 400;
/// The difficulty that each gap should have, at which about a third of swaps are refused.
const EACH_GAP: f64 = 0.4;
const MOST_RUNGS: usize = 200;
/// What stands for the power 0 on the log scale, as a share of the next power.
const NEARLY_ZERO: f64 = 0.02;
/// The steps over which the mixing of the tuned ladder is measured.
const TRACED: usize = 600;
/// The power at which annealing ends by climbing. The Jacobian then shifts a mode by about its reciprocal.
const FROZEN: f64 = 1e9;

impl<'a> Job<'a> {
    /// A ladder from a sweep that has warmed up on the posterior: with its rungs, and its steps for a draw.
    pub(in crate::run::sweep) fn temper(
        &self,
        cold: Candidate<'a>,
        is_parallel: bool,
        pace: &Pace,
        rng: &mut Rng,
    ) -> (Ladder, Vec<Candidate<'a>>, usize) {
        let (usual, mut ladder, mut rungs) = (
            self.settings.warmup.unwrap_or(cold.warmup().max(LEAST_WARMUP)),
            Ladder::new(vec![1.0]),
            vec![cold],
        );
        for (round, share) in ROUNDS.into_iter().enumerate() {
            let powers =
                if round == 0 { vec![1.0, 0.3, 0.1, 1e-2, 1e-3, 1e-4, 1e-6, 0.0] } else { ladder.respaced() };
            // A state of a colder rung is valid on any hotter one.
            let rung = |&power: &f64| {
                let colder = &rungs[ladder.powers.partition_point(|&old| old >= power) - 1];
                let mut rung =
                    self.candidate(colder.number, &colder.workspace.memory.state()[..self.slots], rng);
                rung.set_power(power);
                rung.start(rng);
                rung
            };
            (rungs, ladder) = (powers.iter().map(rung).collect(), Ladder::new(powers));
            let total = ((share * usual as f64) as usize).max(40);
            for done in 1..=total {
                ladder.step(&mut rungs, Some(Progress { done, total }), rng);
                if done == total / 3 {
                    ladder.reset();
                }
            }
            pace.reach(0.8 + 0.03 * round as f64);
        }
        let mut trace = Vec::new();
        ladder.reset();
        for _ in 0..TRACED {
            ladder.step(&mut rungs, None, rng);
            self.note(&mut rungs[0], &mut trace);
        }
        // A mode is left only on a round trip, whatever the trace has shown.
        let time =
            longest_time(&trace, self.watched.len()).max(TRACED as f64 / (ladder.round_trips + 1) as f64);
        (ladder.ln_ratios, ladder.is_parallel) = (ladder.bridges.ln_ratios(), is_parallel);
        ladder.has_been_hot.iter_mut().for_each(|has| *has &= is_parallel);
        ladder.reset();
        (ladder, rungs, (time / 2.0).clamp(1.0, MOST_STEPS_PER_DRAW).ceil() as usize)
    }

    /// A sweep that has followed a schedule, and then climbed to the top of where it is.
    pub(in crate::run::sweep) fn anneal(
        &self,
        start: &[f64],
        schedule: Schedule,
        pace: &Pace,
        rng: &mut Rng,
    ) -> Candidate<'a> {
        let (mut candidate, total) = (self.candidate(0, start, rng), schedule.temperatures().len());
        candidate.start(rng);
        for (temperature, done) in schedule.temperatures().zip(1..) {
            candidate.set_power(1.0 / temperature);
            candidate.step(Some(Progress { done, total }), rng);
            pace.reach(done as f64 / total as f64);
        }
        for power in [FROZEN.sqrt(), FROZEN] {
            candidate.set_power(power);
            candidate.climb();
            (0..20).for_each(|_| _ = candidate.step(None, rng));
        }
        candidate
    }
}

impl Ladder {
    /// Powers at equal steps of the difficulty, which is taken to be even in the log between the present ones.
    fn respaced(&self) -> Vec<f64> {
        let difficulties: Vec<f64> = self
            .offers
            .iter()
            .map(|(total, count)| 1e-9 - if *count > 0.0 { (total / count).max(0.02).ln() } else { 0.0 })
            .collect();
        let whole: f64 = difficulties.iter().sum();
        let gaps = ((whole / EACH_GAP).ceil() as usize).clamp(2, MOST_RUNGS - 1);
        let power = |rung: usize| {
            let (mut left, mut gap) = (whole * rung as f64 / gaps as f64, 0);
            while left > difficulties[gap] {
                (left, gap) = (left - difficulties[gap], gap + 1);
            }
            let (cold, hot, share) = (self.powers[gap], self.powers[gap + 1], left / difficulties[gap]);
            match hot == 0.0 {
                // Near 0 the difficulty is even in the power itself, once swaps get across at all.
                true if difficulties[gap] < 1.0 => cold * (1.0 - share),
                true => cold * NEARLY_ZERO.powf(share * difficulties[gap]),
                false => cold * (hot / cold).powf(share),
            }
        };
        (0..gaps).map(power).chain([0.0]).collect()
    }
}
