//! Tests a draw, and the integral that goes with it, against the joint density alone.
//!
//! Let x be drawn given θ, and let m(θ) be the joint density p with x integrated out. Take a shift s
//! of the state w = (θ, x), and the rule that accepts it with the chance r/(1 + r), where
//! r = p(w + s) m(θ) / p(w) m(θ + s). If the draw and m are right, as much then flows forwards as
//! back, and so it does between any part of the states and its image. A shift of x tests the
//! draw, and a shift of θ tests m, as in Bennett's (1976) estimate of a ratio of integrals.

use super::{TOLERANCE, agree};
use crate::error::{Error, Result};
use crate::numeric::BATCH;
use crate::plan::density::Density;
use crate::plan::posterior::{Posterior, Unknown};
use crate::run::sweep::Workspace;
use crate::tape::Program;
use std::ops::Range;

/// The counted work of a test, within these numbers of batches.
const WORK: f64 = 1e7;
const BATCHES: [f64; 2] = [2.0, 64.0];
/// Right code is this many standard errors out about once in a billion tests.
const ERRORS: f64 = 6.0;
/// A shift is shortened until it is accepted this often, or is this small a part of itself.
const ENOUGH_FLOW: f64 = 0.3;
const SHORTEST: f64 = 1e-4;

/// The slot of an element, and the ends that its density takes for granted.
#[derive(Clone, Copy)]
pub struct Element {
    pub slot: usize,
    ends: [f64; 2],
    is_discrete: bool,
}

impl Element {
    pub fn all<'g>(posterior: &Posterior<'_, 'g>, unknown: &Unknown<'g>) -> Vec<Self> {
        let (store, is_discrete) = (posterior.store, unknown.is_discrete());
        let elements = unknown.priors.iter().flat_map(|rows| {
            let (at, ends) =
                (store.values(rows.position), rows.prior.fixed_ends().map(|end| store.values(end)));
            (0..rows.rows).map(move |row| Self {
                slot: store.slots(unknown.region).start + at.position(row),
                ends: ends.each_ref().map(|end| end.at(row)),
                is_discrete,
            })
        });
        elements.collect()
    }

    fn holds(&self, value: f64) -> bool {
        let [low, high] = self.ends;
        (low < value && value < high) || (self.is_discrete && (low..=high).contains(&value))
    }

    /// Whether a draw may have been further out than numbers go, or its square may be.
    fn is_rounded(&self, value: f64) -> bool {
        let is_at = |end: f64| end.is_finite() && (value - end).abs() <= 1e-300 + 1e-14 * end.abs();
        !self.is_discrete && (value.abs() >= 1e150 || self.ends.into_iter().any(is_at))
    }
}

/// A draw, and the joint density that it should follow.
pub struct Balance<'a> {
    pub joint: &'a Density,
    pub draw: &'a Program,
    pub drawn: &'a [Element],
    /// The slots of every unknown of the joint.
    pub unknowns: &'a [Range<usize>],
    pub workspace: &'a mut Workspace,
}

/// A shift of some elements, from a state.
struct Shift<'a> {
    steps: Vec<(Element, f64)>,
    from: &'a [f64],
}

/// For each draw, the chance that a shift is accepted, and whether its middle lies beyond the start's.
type Flows = Vec<(f64, bool)>;

impl<'a> Shift<'a> {
    /// A share of the way to another state. Of integers, it moves that share of those that differ.
    fn towards(elements: &[Element], [from, to]: [&'a [f64]; 2], share: f64) -> Self {
        let gaps = elements.iter().map(|&element| (element, to[element.slot] - from[element.slot]));
        let mut steps: Vec<_> = gaps.filter(|&(_, gap)| gap != 0.0).collect();
        if elements[0].is_discrete {
            steps.truncate((share * steps.len() as f64).ceil() as usize);
        } else {
            steps.iter_mut().for_each(|(_, step)| *step *= share);
        }
        Self { steps, from }
    }

    fn end(&self) -> Vec<f64> {
        let mut state = self.from.to_vec();
        self.steps.iter().for_each(|(element, step)| state[element.slot] += step);
        state
    }
}

impl Balance<'_> {
    /// The state after a draw.
    pub fn redrawn(&mut self, state: &[f64]) -> Vec<f64> {
        self.workspace.memory.state_mut()[..state.len()].copy_from_slice(state);
        self.workspace.run(self.draw);
        self.workspace.memory.state()
            [..self.unknowns.iter().fold(state.len(), |end, slots| end.max(slots.end))]
            .to_vec()
    }

    /// Shifts some elements from one state towards another. `ln_marginal` gives ln m.
    pub fn test(
        &mut self,
        what: &str,
        elements: &[Element],
        states: [&[f64]; 2],
        ln_marginal: &dyn Fn(&mut Workspace, &[f64]) -> f64,
    ) -> Result<()> {
        let before = ln_marginal(self.workspace, states[0]);
        for share in
            std::iter::successors(Some(1.0), |share| Some(share / 3.0)).take_while(|&share| share > SHORTEST)
        {
            let shift = Shift::towards(elements, states, share);
            let end = shift.end();
            let change = ln_marginal(self.workspace, &end) - before;
            if shift.steps.is_empty() || !change.is_finite() {
                continue;
            }
            let both = |this: &mut Self, batches| {
                let forth = this.flows(what, &shift, (shift.from, 1.0), change, batches)?;
                Ok::<_, Error>(forth.zip(this.flows(what, &shift, (&end, -1.0), change, batches)?))
            };
            let Some((forth, back)) = both(self, 1)? else { return Ok(()) };
            let is_last = share / 3.0 <= SHORTEST || (elements[0].is_discrete && shift.steps.len() == 1);
            if is_last || [forth, back].iter().any(|flows| moments(flows, |_| true).0 > ENOUGH_FLOW) {
                let work = BATCH as f64 * (self.draw.work_in_batch + 2.0 * self.joint.evaluate.work_in_batch);
                let flows = both(self, (WORK / work).clamp(BATCHES[0], BATCHES[1]) as usize)?;
                return flows
                    .map_or(Ok(()), |(forth, back)| compare(what, [forth, back], TOLERANCE * before.abs()));
            }
        }
        Ok(())
    }

    /// Nothing if rounding keeps the draws from being exact.
    fn flows(
        &mut self,
        what: &str,
        shift: &Shift,
        (start, sign): (&[f64], f64),
        change: f64,
        batches: usize,
    ) -> Result<Option<Flows>> {
        let (Workspace { memory, batch, rng, .. }, mut flows) = (&mut *self.workspace, Vec::new());
        memory.state_mut()[..start.len()].copy_from_slice(start);
        let lanes = |slot: usize| slot..slot + 1;
        for _ in 0..batches {
            self.unknowns.iter().for_each(|slots| batch.broadcast(memory, slots));
            self.draw.run(batch, rng);
            let is_rounded =
                |element: &Element| batch.slots(&lanes(element.slot)).iter().any(|&x| element.is_rounded(x));
            if self.drawn.iter().any(is_rounded) {
                return Ok(None);
            }
            self.joint.evaluate.run(batch, rng);
            let here = batch.slots(&self.joint.value).to_vec();
            if let Some(value) = here.iter().find(|value| !value.is_finite()) {
                return Err(Error::Check(format!("in testing {what}, a draw had a log density of {value}")));
            }
            let (mut is_inside, mut reach) = ([true; BATCH], [0.0; BATCH]);
            for &(element, step) in &shift.steps {
                for (lane, value) in batch.slots_mut(&lanes(element.slot)).iter_mut().enumerate() {
                    reach[lane] += step * (*value + 0.5 * sign * step - shift.from[element.slot]);
                    is_inside[lane] &= element.holds(*value + sign * step);
                    *value += if is_inside[lane] { sign * step } else { 0.0 };
                }
            }
            self.joint.evaluate.run(batch, rng);
            flows.extend(batch.slots(&self.joint.value).iter().enumerate().map(|(lane, there)| {
                let odds_against = (here[lane] - there + sign * change).exp();
                let is_possible = is_inside[lane] && there.is_finite();
                (if is_possible { 1.0 / (1.0 + odds_against) } else { 0.0 }, reach[lane] > 0.0)
            }));
        }
        Ok(Some(flows))
    }
}

/// The mean and the variance of the flow on some sides.
fn moments(flows: &Flows, counts: impl Fn(bool) -> bool) -> (f64, f64) {
    let mean = |power| {
        let total: f64 =
            flows.iter().filter(|(_, side)| counts(*side)).map(|(flow, _)| flow.powi(power)).sum();
        total / flows.len() as f64
    };
    (mean(1), (mean(2) - mean(1).powi(2)).max(0.0))
}

/// Each side alone shows a wrong spread, and both together show best a wrong place.
fn compare(what: &str, flows: [Flows; 2], rounding: f64) -> Result<()> {
    let count = flows[0].len() as f64;
    [None, Some(false), Some(true)].into_iter().try_for_each(|wanted| {
        let [forth, back] =
            flows.each_ref().map(|flows| moments(flows, |side| wanted.is_none_or(|wanted| side == wanted)));
        // The second term is for flows so rare that the sample does not show their spread.
        let allowance = ERRORS * ((forth.1 + back.1) / count).sqrt() + 2.0 * ERRORS / count + rounding;
        agree(|| format!("under {what}, the flow of a shift"), forth.0, back.0, allowance)
    })
}
