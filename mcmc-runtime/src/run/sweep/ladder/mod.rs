//! Tempering: the same sweep at powers of the likelihood from 1 down to 0, which are the rungs of a ladder.
//!
//! Parallel tempering (Geyer 1991) has a state on each rung, and offers swaps across the even and the
//! odd gaps in turn, so that states keep their direction (Syed, Bouchard-Côté, Deligiannidis and Doucet
//! 2022). Simulated tempering (Marinari and Parisi 1992) has one state, which keeps its direction until a
//! move is refused (Sakai and Hukushima 2016), on rungs weighted by their estimated normalising constants.
//! Each rung keeps its own tuning.

mod bridge;
mod tuning;

use super::trial::Candidate;
use crate::fit::Tempering;
use crate::numeric::Rng;
use crate::update::{Archive, Persist, Progress, Transition, acceptance, accepts};
use bridge::Bridges;

/// The steps after which a single state that has not come back to the posterior is given up.
const MOST_STEPS_AWAY: usize = 2_000_000;

#[derive(Default)]
pub struct Ladder {
    is_parallel: bool,
    /// From 1 down to 0.
    pub powers: Vec<f64>,
    /// For one state: the fall in ln Z over each gap, its rung, and whether it is going to hotter ones.
    ln_ratios: Vec<f64>,
    rung: usize,
    is_heating: bool,
    /// For many: the first gap of the next swaps.
    parity: usize,
    /// For each rung, whether its state has been at power 0 since it was last at 1.
    has_been_hot: Vec<bool>,
    round_trips: usize,
    /// For each gap, the total acceptance and the count of its offers.
    offers: Vec<(f64, f64)>,
    bridges: Bridges,
}

impl Ladder {
    fn new(powers: Vec<f64>) -> Self {
        let (gaps, has_been_hot) = (powers.len() - 1, vec![false; powers.len()]);
        Self {
            is_parallel: true,
            powers,
            has_been_hot,
            offers: vec![(0.0, 0.0); gaps],
            bridges: Bridges::new(gaps),
            ..Self::default()
        }
    }

    /// Forgets what has been counted so far.
    fn reset(&mut self) {
        (self.bridges, self.round_trips) = (Bridges::new(self.offers.len()), 0);
        self.offers.fill((0.0, 0.0));
    }

    /// Moves on to the next state of the first rung.
    pub fn step(&mut self, rungs: &mut [Candidate], tuning: Option<Progress>, rng: &mut Rng) -> Transition {
        if !self.is_parallel {
            return self.wander(rungs, rng);
        }
        let transition = rungs[0].step(tuning, rng);
        rungs[1..].iter_mut().for_each(|rung| _ = rung.step(tuning, rng));
        for cold in (self.parity..self.offers.len()).step_by(2) {
            let gain = self.gain(rungs, cold, cold + 1) + self.gain(rungs, cold + 1, cold);
            self.offer(rungs, cold, gain, rng);
        }
        self.parity ^= 1;
        transition
    }

    fn wander(&mut self, rungs: &mut [Candidate], rng: &mut Rng) -> Transition {
        let transition = rungs[0].step(None, rng);
        for _ in 0..MOST_STEPS_AWAY {
            let next = if self.is_heating {
                Some(self.rung + 1).filter(|&next| next < rungs.len())
            } else {
                self.rung.checked_sub(1)
            };
            let taken = next.filter(|&next| {
                let cold = next.min(self.rung);
                let ln_ratio = self.gain(rungs, self.rung, next)
                    + if self.is_heating { 1.0 } else { -1.0 } * self.ln_ratios[cold];
                self.offer(rungs, cold, ln_ratio, rng)
            });
            (self.rung, self.is_heating) =
                taken.map_or((self.rung, !self.is_heating), |next| (next, self.is_heating));
            if self.rung == 0 {
                return transition;
            }
            rungs[self.rung].step(None, rng);
        }
        rungs[0].workspace.failure.get_or_insert(
            "simulated tempering did not find its way back to the posterior; use `parallel_tempering`".into(),
        );
        transition
    }

    fn gain(&mut self, rungs: &mut [Candidate], from: usize, to: usize) -> f64 {
        // A state that rounding has spoilt stays where it is.
        let gain = Some(rungs[from].gain(self.powers[to]))
            .filter(|&gain| gain < f64::INFINITY)
            .unwrap_or(f64::NEG_INFINITY);
        self.bridges.note(from, to, gain);
        gain
    }

    /// Swaps the states across a gap, or not. Where there is only one, the other is idle.
    fn offer(&mut self, rungs: &mut [Candidate], cold: usize, ln_ratio: f64, rng: &mut Rng) -> bool {
        // No spacing of the rungs would let an impossible move through.
        if ln_ratio.is_finite() {
            self.offers[cold] = (self.offers[cold].0 + acceptance(ln_ratio), self.offers[cold].1 + 1.0);
        }
        let is_accepted = accepts(ln_ratio, rng);
        if let (true, [a, b, rest @ ..]) = (is_accepted, &mut rungs[cold..]) {
            a.trade(b);
            self.has_been_hot.swap(cold, cold + 1);
            self.has_been_hot[cold + 1] |= rest.is_empty() && (self.is_parallel || self.is_heating);
            self.round_trips += usize::from(cold == 0 && std::mem::take(&mut self.has_been_hot[0]));
        }
        is_accepted
    }

    pub fn report(&self) -> Tempering {
        Tempering {
            is_parallel: self.is_parallel,
            powers: self.powers.clone(),
            acceptances: self.offers.iter().map(|(total, count)| total / count.max(1.0)).collect(),
            round_trips: self.round_trips,
            ln_ratio: self.bridges.ln_ratios().iter().sum(),
            variance: self.bridges.variance(),
        }
    }
}

impl Persist for Ladder {
    fn persist(&mut self, archive: &mut Archive) {
        let Self {
            is_parallel,
            powers,
            ln_ratios,
            rung,
            is_heating,
            parity,
            has_been_hot,
            round_trips,
            offers,
            bridges,
        } = self;
        archive.all([
            is_parallel,
            powers,
            ln_ratios,
            rung,
            is_heating,
            parity,
            has_been_hot,
            round_trips,
            offers,
            bridges,
        ]);
    }
}
