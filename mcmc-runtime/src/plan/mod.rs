//! Chooses the sampler for a bound model, and compiles it.
//!
//! First, rules integrate out what they can. Then what is left gets one or more candidate sweeps,
//! best first, among which each chain's warm-up chooses.

mod colouring;
pub mod coordinates;
pub mod density;
pub mod posterior;
pub mod report;
pub mod rules;
mod sweep;

pub use sweep::{Move, Sweep};

use crate::error::Result;
use crate::update::Choice;
use posterior::{Posterior, Unknown};
use rules::{ExactDraw, childless, conjugate, gaussian, labels};
use std::collections::BTreeMap;
use std::rc::Rc;

/// The most continuous unknowns for which a fitted proposal is worth trying.
const FEW_CONTINUOUS: usize = 32;
/// The most unknowns, some of them discrete, that can afford to each touch every row.
const FEW_MIXED: usize = 8;
/// Past this many conjugate unknowns, Gibbs sampling with the labels beats summing them out.
const MANY_CONJUGATE: usize = 100;

/// What is not the planner's to decide.
#[derive(Clone)]
pub struct Choices {
    /// The updates that the user asked for, by variable.
    pub updates: BTreeMap<usize, Choice>,
    /// Whether Gaussian blocks may be factorised, which they may until one proves too ill-conditioned.
    pub allows_gaussian: bool,
}

impl Default for Choices {
    fn default() -> Self {
        Self { updates: BTreeMap::new(), allows_gaussian: true }
    }
}

/// A posterior with some unknowns integrated out.
pub struct Reduced<'a, 'g> {
    pub core: Posterior<'a, 'g>,
    /// In the order in which they were integrated out.
    pub draws: Vec<ExactDraw<'g>>,
    /// Why each remaining unknown, by its id, was not.
    declined: BTreeMap<usize, String>,
    choices: &'a Choices,
}

type Rule<'a, 'g> = fn(&mut Posterior<'a, 'g>, &Rc<Unknown<'g>>) -> rules::Outcome<ExactDraw<'g>>;

impl<'a, 'g> Reduced<'a, 'g> {
    pub fn new(posterior: Posterior<'a, 'g>, choices: &'a Choices) -> Result<Self> {
        let mut reduced = Self { core: posterior, draws: Vec::new(), declined: BTreeMap::new(), choices };
        reduced.apply(childless::integrate, |_| true);

        // Summing labels out spoils conjugacy, which pays only if no discrete unknown is left.
        let before = reduced.checkpoint();
        if !reduced.suits_gibbs() {
            reduced.apply(labels::integrate, Unknown::is_discrete);
        }
        if reduced.is_mixed() {
            reduced.roll_back(before, "other discrete unknowns would remain");
            // But two discrete unknowns that share a row can lock each other in place.
            let core = reduced.core.clone();
            reduced.apply(labels::integrate, |unknown| {
                unknown.is_discrete() && core.meets_another_discrete(unknown)
            });
        }

        // Integrating out ties the rest together, which pays only if few are left.
        let before = reduced.checkpoint();
        reduced.integrate_gaussian();
        reduced.apply(conjugate::integrate, |unknown| !unknown.is_discrete());
        if reduced.core.size() > if reduced.is_mixed() { FEW_MIXED } else { FEW_CONTINUOUS } {
            reduced.roll_back(before, "too many unknowns would remain");
        }
        Ok(reduced)
    }

    /// The unknowns that are the planner's to decide.
    fn free(&self) -> Vec<Rc<Unknown<'g>>> {
        self.core
            .unknowns
            .iter()
            .filter(|unknown| !self.choices.updates.contains_key(&unknown.variable))
            .cloned()
            .collect()
    }

    fn is_mixed(&self) -> bool {
        self.core.unknowns.iter().any(|unknown| unknown.is_discrete())
    }

    fn suits_gibbs(&self) -> bool {
        let continuous: Vec<_> = self.core.unknowns.iter().filter(|unknown| !unknown.is_discrete()).collect();
        self.is_mixed()
            && continuous.iter().map(|unknown| unknown.len()).sum::<usize>() > MANY_CONJUGATE
            && continuous.iter().all(|unknown| conjugate::conditionals(&self.core, unknown).is_ok())
    }

    /// Tries a rule on each unknown, children before their parents.
    fn apply(&mut self, rule: Rule<'a, 'g>, is_candidate: impl Fn(&Unknown<'g>) -> bool) {
        for unknown in self.free().iter().rev().filter(|unknown| is_candidate(unknown)) {
            match rule(&mut self.core, unknown) {
                Ok(draw) => self.draws.push(draw),
                Err(reason) if reason.is_empty() => {}
                Err(reason) => _ = self.declined.insert(unknown.id, reason),
            }
        }
    }

    fn integrate_gaussian(&mut self) {
        let mut candidates = self.free();
        let block = loop {
            let Some(block) = gaussian::Block::largest(&self.core, &candidates) else { return };
            let parent = |unknown: &Rc<Unknown<'g>>| {
                Some((unknown.id, rules::keep_for(self.core.continuous_child(unknown, &block.unknowns)?)))
            };
            let Some((id, reason)) = block.unknowns.iter().find_map(parent) else { break block };
            candidates.retain(|unknown| unknown.id != id);
            self.declined.insert(id, reason);
        };
        if self.core.size() - block.size() > 4 * FEW_CONTINUOUS {
            return;
        }
        // A small dense block is quicker to propose than to factorise.
        let most_updates = if self.core.size() <= FEW_CONTINUOUS { 200 } else { 30_000 + 60 * block.size() };
        let outcome = match self.choices.allows_gaussian {
            true => block.integrate(&mut self.core, most_updates),
            false => Err("their joint precision is singular, or too nearly so to factorise".into()),
        };
        match outcome {
            Ok(draw) => self.draws.push(draw),
            Err(reason) => {
                self.declined.extend(block.unknowns.iter().map(|unknown| (unknown.id, reason.clone())))
            }
        }
    }

    fn checkpoint(&self) -> (Posterior<'a, 'g>, usize) {
        (self.core.clone(), self.draws.len())
    }

    fn roll_back(&mut self, (core, draws): (Posterior<'a, 'g>, usize), reason: &str) {
        self.core = core;
        for unknown in self.draws.drain(draws..).flat_map(|draw| draw.unknowns) {
            self.declined.insert(unknown.id, format!("{reason} if it were integrated out"));
        }
    }
}
