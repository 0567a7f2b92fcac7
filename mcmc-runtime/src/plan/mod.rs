//! Chooses the sampler for a bound model, and compiles it.
//!
//! First, rules integrate out what they can. Then what is left gets one or more candidate sweeps,
//! best first, among which each chain's warm-up chooses.

mod candidates;
mod choices;
mod colouring;
pub mod coordinates;
pub mod density;
mod draft;
mod exchange;
mod jumps;
pub mod posterior;
pub mod power;
pub mod report;
pub mod rules;
mod smoothness;
mod supplied;
mod sweep;
mod tiers;

pub use choices::{Choices, Conditional, Mover};
pub use exchange::Contrasts;
pub use supplied::Supplied;
pub use sweep::{Move, Sweep, UNKNOWN_WORK};

use crate::error::Result;
use crate::update::Rule;
use posterior::{Posterior, Unknown};
use rules::{ExactDraw, Outcome, childless, conjugate, gaussian, innovations, labels, segments, topics};
use std::collections::BTreeMap;
use std::rc::Rc;

/// The most continuous unknowns for which a fitted proposal is worth trying.
const FEW_CONTINUOUS: usize = 32;
/// The most unknowns, some of them discrete, that can afford to each touch every row.
const FEW_MIXED: usize = 8;
/// Past this many conjugate unknowns, Gibbs sampling with the labels beats summing them out.
const MANY_CONJUGATE: usize = 100;

type Unknowns<'g> = [Rc<Unknown<'g>>];

/// A posterior with some unknowns integrated out.
pub struct Reduced<'a, 'g> {
    pub core: Posterior<'a, 'g>,
    /// In the order in which they were made.
    pub reductions: Vec<Reduction<'a, 'g>>,
    /// Why each remaining unknown, by its id, was not.
    declined: BTreeMap<usize, String>,
    /// The regions that sums over segments read.
    segmented: Vec<crate::store::Region>,
    /// The regions that hold the states of recurrences, in place of their innovations.
    states: Vec<crate::store::Region>,
    choices: &'a Choices,
}

/// What a rule left of the posterior, and what undoes it.
pub struct Reduction<'a, 'g> {
    pub after: Posterior<'a, 'g>,
    pub draw: ExactDraw<'g>,
}

type Integration<'a, 'g> = fn(&mut Posterior<'a, 'g>, &Rc<Unknown<'g>>) -> Outcome<ExactDraw<'g>>;

impl<'a, 'g> Reduced<'a, 'g> {
    pub fn new(mut posterior: Posterior<'a, 'g>, choices: &'a Choices) -> Result<Self> {
        let is_forced = |variable| {
            choices.updates.get(&variable).is_some_and(|choice| choice.rule() == Some(Rule::NonCentre))
        };
        posterior.centred = (0..posterior.bound.layouts.len())
            .filter(|&v| choices.forbids(v, Rule::NonCentre) && !is_forced(v))
            .collect();
        let mut reduced = Self {
            core: posterior,
            reductions: Vec::new(),
            declined: BTreeMap::new(),
            segmented: Vec::new(),
            states: Vec::new(),
            choices,
        };
        // A user's conditional may read any unknown.
        if !choices.conditionals.is_empty() {
            return Ok(reduced);
        }
        reduced.integrate_childless()?;
        reduced.sum_segments();
        reduced.expose_gaussian();
        reduced.centre();
        reduced.integrate_as_asked()?;
        if !choices.needs_conditionals() {
            reduced.sum_labels();
            reduced.integrate_continuous();
        }
        Ok(reduced)
    }

    fn record(&mut self, draw: ExactDraw<'g>) {
        self.reductions.push(Reduction { after: self.core.clone(), draw });
    }

    /// The unknowns that a rule may take.
    fn open_to(&self, rule: Rule) -> Vec<Rc<Unknown<'g>>> {
        let is_kept = |unknown: &Unknown<'g>| {
            rule == Rule::SumOut
                && (self.core.needs_jumps(unknown) || self.segmented.contains(&unknown.region))
        };
        self.core
            .unknowns
            .iter()
            .filter(|unknown| self.choices.allows(unknown, rule) && !is_kept(unknown))
            .cloned()
            .collect()
    }

    fn wanting(&self, rule: Rule) -> Vec<Rc<Unknown<'g>>> {
        self.core.unknowns.iter().filter(|unknown| self.choices.wants(unknown, rule)).cloned().collect()
    }

    fn integrate_childless(&mut self) -> Result<()> {
        for unknown in self.open_to(Rule::Prior).iter().rev() {
            match childless::integrate(&mut self.core, unknown) {
                Ok(draw) => self.record(draw),
                Err(reason) if self.choices.wants(unknown, Rule::Prior) => {
                    return Err(self.choices.refusal(unknown, &reason));
                }
                Err(_) => {}
            }
        }
        Ok(())
    }

    /// Restates sums over the segments between cuts, and integrates out what belongs to each segment.
    fn sum_segments(&mut self) {
        self.segmented = segments::restate(&mut self.core);
        if !self.segmented.is_empty() {
            self.record(ExactDraw::recovery(Vec::new()));
        }
        if !self.choices.needs_conditionals() {
            self.apply(Rule::Collapse, conjugate::integrate_even_normal, |reduced, unknown| {
                !unknown.is_discrete() && unknown.len() > 1 && reduced.segmented.contains(&unknown.region)
            });
        }
    }

    /// Trades the innovations of a recurrence for its states, if a Gaussian rule can then take those.
    fn expose_gaussian(&mut self) {
        let is_open = |unknown: &&Rc<Unknown>| {
            [Rule::GaussianBlock, Rule::Collapse, Rule::LaplaceProposal]
                .iter()
                .any(|&rule| self.choices.allows(unknown, rule))
        };
        let open: Vec<_> = self.core.unknowns.iter().filter(is_open).cloned().collect();
        if let Some((core, draw)) =
            innovations::restate(&self.core, &open).filter(|_| !self.choices.distrusts_gaussian)
        {
            let is_new = |region: &_| self.core.unknowns.iter().all(|old| old.region != *region);
            self.states = core.unknowns.iter().map(|unknown| unknown.region).filter(is_new).collect();
            self.core = core;
            self.record(draw);
        }
    }

    /// Undoes a non-centred spelling, if a Gaussian rule can then take the effects.
    fn centre(&mut self) {
        let is_free = self.choices.updates.is_empty()
            && self.choices.forbidden.is_empty()
            && !self.choices.distrusts_gaussian;
        if !is_free || self.is_mixed() || self.core.roughness(&self.core.unknowns).is_some() {
            return;
        }
        let mut core = self.core.clone();
        let restate = |unknown| {
            let draw = rules::centring::restate(&mut core, unknown)?;
            Some(Reduction { after: core.clone(), draw })
        };
        let reductions: Vec<_> = self.core.unknowns.iter().filter_map(restate).collect();
        let takes_all = |block: &gaussian::Block<'g>| {
            let mut effects = core
                .unknowns
                .iter()
                .filter(|new| self.core.unknowns.iter().all(|old| old.region != new.region));
            effects.all(|new| block.unknowns.iter().any(|member| member.id == new.id))
        };
        if !reductions.is_empty()
            && (gaussian::Block::largest(&core, &core.unknowns).is_some_and(|block| takes_all(&block))
                || gaussian::laplace::effects(&core, &core.unknowns).is_ok_and(|block| takes_all(&block)))
        {
            self.core = core;
            self.reductions.extend(reductions);
        }
    }

    fn integrate_as_asked(&mut self) -> Result<()> {
        for unknown in self.wanting(Rule::SumOut).iter().rev() {
            let outcome = if unknown.is_discrete() {
                labels::integrate(&mut self.core, unknown)
            } else {
                Err("it is continuous".into())
            };
            self.record(outcome.map_err(|reason| self.choices.refusal(unknown, &reason))?);
        }
        while let Some(unknown) = self.wanting(Rule::Collapse).pop() {
            let block = gaussian::Block::largest(&self.core, &self.wanting(Rule::Collapse));
            let outcome = match block {
                Some(block) => self.factorised(&block, gaussian::MOST_UPDATES),
                None => conjugate::integrate(&mut self.core, &unknown),
            };
            self.record(outcome.map_err(|reason| self.choices.refusal(&unknown, &reason))?);
        }
        Ok(())
    }

    /// Summing labels out spoils conjugacy, which pays only if no discrete unknown is left.
    fn sum_labels(&mut self) {
        let before = self.checkpoint();
        if !self.suits_gibbs() {
            self.apply(Rule::SumOut, labels::integrate, |_, unknown| unknown.is_discrete());
        }
        if self.is_mixed() {
            self.roll_back(before, "other discrete unknowns would remain");
            // But two discrete unknowns that share a row can lock each other in place.
            let core = self.core.clone();
            self.apply(Rule::SumOut, labels::integrate, |_, unknown| {
                unknown.is_discrete() && core.meets_another_discrete(unknown)
            });
        }
    }

    /// Integrating out ties the rest together, which pays only if few are left.
    fn integrate_continuous(&mut self) {
        let before = self.checkpoint();
        self.integrate_gaussian();
        self.apply(Rule::Collapse, conjugate::integrate, |reduced, unknown| {
            let child = reduced
                .core
                .continuous_child(unknown, &[])
                .filter(|_| conjugate::conditionals(&reduced.core, unknown).is_ok());
            reduced.declined.extend(child.map(|child| (unknown.id, rules::keep_for(child))));
            let is_reported = unknown.space == Ok(mcmc_core::conjugacy::Space::Line)
                && reduced.declined.contains_key(&unknown.id);
            !unknown.is_discrete() && child.is_none() && !is_reported
        });
        if self.core.size() > if self.is_mixed() { FEW_MIXED } else { FEW_CONTINUOUS } {
            self.roll_back(before, "too many unknowns would remain");
        }
    }

    fn is_mixed(&self) -> bool {
        self.core.unknowns.iter().any(|unknown| unknown.is_discrete())
    }

    fn suits_gibbs(&self) -> bool {
        let (labels, continuous): (Vec<_>, Vec<_>) =
            self.core.unknowns.iter().partition(|unknown| unknown.is_discrete());
        let size: usize = continuous.iter().map(|unknown| unknown.len()).sum();
        let is_topic = |unknown: &&Rc<Unknown<'g>>| {
            self.choices.allows(unknown, Rule::CollapsedGibbs) && topics::find(&self.core, unknown).is_ok()
        };
        let has_matrix =
            continuous.iter().any(|unknown| unknown.measure == mcmc_core::ir::Measure::Covariance);
        !labels.is_empty()
            && (size > FEW_CONTINUOUS && labels.iter().any(is_topic)
                || size > if has_matrix { FEW_CONTINUOUS } else { MANY_CONJUGATE }
                    && continuous
                        .iter()
                        .all(|unknown| matches!(rules::gibbs(&self.core, unknown), Ok(Ok(_)))))
    }

    /// Tries a rule on each unknown, children before their parents.
    fn apply(
        &mut self,
        rule: Rule,
        integrate: Integration<'a, 'g>,
        is_candidate: impl Fn(&mut Self, &Unknown<'g>) -> bool,
    ) {
        for unknown in self.open_to(rule).iter().rev() {
            if is_candidate(self, unknown) {
                match integrate(&mut self.core, unknown) {
                    Ok(draw) => self.record(draw),
                    Err(reason) => _ = self.declined.insert(unknown.id, reason),
                }
            }
        }
    }

    fn integrate_gaussian(&mut self) {
        let mut candidates = self.open_to(Rule::Collapse);
        candidates.retain(|unknown| self.choices.allows(unknown, Rule::GaussianBlock));
        let block = loop {
            let Some(block) = gaussian::Block::largest(&self.core, &candidates) else { return };
            let parent = |unknown: &Rc<Unknown<'g>>| {
                Some((unknown.id, rules::keep_for(self.core.continuous_child(unknown, &block.unknowns)?)))
            };
            let Some((id, reason)) = block.unknowns.iter().find_map(parent) else { break block };
            candidates.retain(|unknown| unknown.id != id);
            self.declined.insert(id, reason);
        };
        // A small dense block is quicker to propose than to factorise, unless its prior has unknown scales.
        let is_inside = |id: usize| block.unknowns.iter().any(|member| member.id == id);
        let is_scale = |unknown: &Rc<Unknown<'g>>| {
            !is_inside(unknown.id)
                && self
                    .core
                    .holders(unknown)
                    .iter()
                    .any(|holder| holder.factor.prior_of.is_some_and(is_inside))
        };
        let most_updates = if self.core.size() <= FEW_CONTINUOUS && !self.core.unknowns.iter().any(is_scale) {
            200
        } else {
            30_000 + 60 * block.size()
        };
        let outcome = match self.core.size() - block.size() > 4 * FEW_CONTINUOUS {
            true => Err("too many unknowns would remain if it were integrated out".into()),
            false => self.factorised(&block, most_updates),
        };
        match outcome {
            Ok(draw) => self.record(draw),
            Err(reason) => {
                self.declined.extend(block.unknowns.iter().map(|unknown| (unknown.id, reason.clone())))
            }
        }
    }

    fn factorised(&mut self, block: &gaussian::Block<'g>, most_updates: usize) -> Outcome<ExactDraw<'g>> {
        if self.choices.distrusts_gaussian {
            return Err(gaussian::SINGULAR.into());
        }
        block.integrate(&mut self.core, most_updates)
    }

    fn checkpoint(&self) -> (Posterior<'a, 'g>, usize) {
        (self.core.clone(), self.reductions.len())
    }

    fn roll_back(&mut self, (core, count): (Posterior<'a, 'g>, usize), reason: &str) {
        self.core = core;
        for unknown in self.reductions.drain(count..).flat_map(|reduction| reduction.draw.unknowns) {
            self.declined.insert(unknown.id, format!("{reason} if it were integrated out"));
        }
    }
}
