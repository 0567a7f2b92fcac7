//! One chain: it warms up, and then draws.

use super::progress::Meter;
use super::trial::{Candidate, combined};
use crate::plan::Sweep;
use crate::tape::{Memory, Rng};
use crate::update::Transition;

/// A kept draw is worth at least about the reciprocal of this.
pub const STEPS_FOR_A_DRAW: f64 = 3.0;
pub const MOST_STEPS_PER_DRAW: f64 = 50.0;

/// What all chains share.
pub struct Job<'a> {
    pub sweeps: &'a [Sweep],
    pub slots: usize,
    pub statements: usize,
    /// The slot of each recorded column.
    pub recorded: &'a [usize],
    /// The slots whose mixing decides between sweeps.
    pub watched: &'a [usize],
    /// The threads that each chain may use.
    pub threads: usize,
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

impl Job<'_> {
    /// Fills `columns`, one for each recorded slot.
    pub fn run(&self, start: &[f64], mut rng: Rng, columns: &mut [&mut [f64]]) -> Report {
        let (best, trials) = self.choose(start, &mut rng);
        self.meter.advance(self.draws / 4);
        Report { trials, ..self.draw(best, &mut rng, columns) }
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
                    transitions.push(combined((0..steps_per_draw).map(|_| chosen.step(None, rng))));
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
