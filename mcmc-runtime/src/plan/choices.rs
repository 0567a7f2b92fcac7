//! What is not the planner's to decide.

use super::posterior::Unknown;
use super::power::Heat;
use crate::data::Table;
use crate::error::Error;
use crate::numeric::Rng;
use crate::update::{Choice, Rule};
use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The user's own struct of data.
pub type Typed = Arc<dyn Any + Send + Sync>;
type Draw = dyn Fn(&dyn Any, &[Table], &mut Rng) -> Table + Send + Sync;

/// A user's draw of a variable, given the data and a table for each variable.
#[derive(Clone)]
pub struct Conditional {
    pub draw: Arc<Draw>,
    /// Makes the data from their tables, since a calibration brings other data than the sampler's.
    pub typed: fn(&[Table]) -> Typed,
}

/// A user's draw of some of a log density's coordinates, in place.
pub type Redraw = Arc<dyn Fn(&mut [f64], &mut Rng) + Send + Sync>;

/// What moves some coordinates of a log density.
#[derive(Clone)]
pub enum Mover {
    Update(Choice),
    Conditional(Redraw),
}

#[derive(Clone, Default)]
pub struct Choices {
    /// The updates that the user asked for, by variable, and for every other continuous unknown.
    pub updates: BTreeMap<usize, Choice>,
    pub for_the_rest: Option<Choice>,
    pub conditionals: BTreeMap<usize, Conditional>,
    /// For a log density, in order.
    pub blocks: Vec<(Vec<usize>, Mover)>,
    /// The rules that the user ruled out: for a variable, or for all.
    pub forbidden: Vec<(Option<usize>, Rule)>,
    pub heat: Option<Heat>,
    pub is_random_scan: bool,
    /// Whether a draw is always one sweep.
    pub keeps_every_sweep: bool,
    /// Whether a Gaussian block has proved too ill-conditioned to factorise.
    pub distrusts_gaussian: bool,
}

impl Mover {
    fn choice(&self) -> Option<&Choice> {
        if let Self::Update(choice) = self { Some(choice) } else { None }
    }
}

impl Choices {
    /// The same for the same choices, to tell whether two runs are one.
    pub fn describe(&self) -> String {
        let Self { updates, for_the_rest, forbidden, heat, is_random_scan, keeps_every_sweep, .. } = self;
        let blocks: Vec<_> =
            self.blocks.iter().map(|(coordinates, mover)| (coordinates, mover.choice())).collect();
        let supplied = self.conditionals.keys();
        format!(
            "{updates:?} {for_the_rest:?} {supplied:?} {blocks:?} {forbidden:?} {heat:?} {is_random_scan} {keeps_every_sweep}"
        )
    }

    pub fn is_annealed(&self) -> bool {
        matches!(self.heat, Some(Heat::Annealing(_)))
    }

    /// What is wrong with any of the updates' settings.
    pub fn complaint(&self) -> Option<&'static str> {
        let blocks = self.blocks.iter().filter_map(|(_, mover)| mover.choice());
        let has_conditional = !self.conditionals.is_empty() || blocks.clone().count() < self.blocks.len();
        if self.heat.is_some() && has_conditional {
            return Some(
                "a supplied conditional holds for the posterior alone, so there can be no tempering or annealing",
            );
        }
        self.updates
            .values()
            .chain(&self.for_the_rest)
            .chain(blocks)
            .find_map(|choice| choice.rule().and_then(|rule| self.clash(rule)).or(choice.complaint()))
    }

    /// Why the way that the chains run rules a rule out, if it does.
    fn clash(&self, rule: Rule) -> Option<&'static str> {
        match rule {
            Rule::Augment | Rule::CollapsedGibbs if self.is_random_scan => Some(
                "the steps of an augmentation or of collapsed Gibbs keep their order, so the scan cannot be random",
            ),
            Rule::Augment | Rule::CollapsedGibbs | Rule::Independence | Rule::LaplaceProposal
                if self.heat.is_some() =>
            {
                Some("augmentations, collapsed Gibbs and fitted proposals cannot be tempered or annealed")
            }
            Rule::Gibbs | Rule::GaussianBlock => None,
            _ => self
                .is_annealed()
                .then_some("annealing moves every unknown, by Gibbs steps, slices and walks"),
        }
    }

    pub fn asked(&self, unknown: &Unknown) -> Option<&Choice> {
        self.updates.get(&unknown.variable)
    }

    /// Whether the user's own code moves it.
    pub fn is_supplied(&self, unknown: &Unknown) -> bool {
        self.conditionals.contains_key(&unknown.variable)
            || matches!(self.asked(unknown), Some(Choice::Own(_)))
    }

    pub fn wants(&self, unknown: &Unknown, rule: Rule) -> bool {
        self.asked(unknown).and_then(Choice::rule) == Some(rule)
    }

    pub fn forbids(&self, variable: usize, rule: Rule) -> bool {
        self.clash(rule).is_some()
            || self
                .forbidden
                .iter()
                .any(|&(only, other)| other == rule && only.is_none_or(|only| only == variable))
    }

    /// Whether a rule may take an unknown. What was asked for overrides what was forbidden.
    pub fn allows(&self, unknown: &Unknown, rule: Rule) -> bool {
        match self.asked(unknown).map(Choice::rule) {
            Some(Some(asked)) if asked == rule => true,
            // An augmentation ends in one of these.
            Some(Some(Rule::Augment)) if matches!(rule, Rule::Gibbs | Rule::GaussianBlock) => {
                rule == Rule::Gibbs || !self.forbids(unknown.variable, rule)
            }
            Some(Some(Rule::NonCentre)) => rule == Rule::Nuts,
            Some(_) => false,
            None => !self.forbids(unknown.variable, rule),
        }
    }

    /// Whether a draw was asked for that integrating out other unknowns could spoil.
    pub fn needs_conditionals(&self) -> bool {
        let mut rules = self.updates.values().filter_map(|choice| choice.rule());
        rules.any(|rule| {
            matches!(rule, Rule::Gibbs | Rule::GaussianBlock | Rule::Augment | Rule::CollapsedGibbs)
        })
    }

    /// The error for an update that was asked for and cannot apply.
    pub fn refusal(&self, unknown: &Unknown, reason: &str) -> Error {
        let how = match self.asked(unknown) {
            Some(Choice::Rule(rule)) => format!("`Rule::{rule:?}`"),
            asked => asked.map_or_else(|| "any update".into(), |choice| choice.method().to_string()),
        };
        Error::Setting(format!("{} cannot be moved by {how}: {reason}", unknown.name))
    }
}
