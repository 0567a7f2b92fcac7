//! What is not the planner's to decide.

use super::posterior::Unknown;
use crate::error::Error;
use crate::update::{Choice, Rule};
use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub struct Choices {
    /// The updates that the user asked for, by variable.
    pub updates: BTreeMap<usize, Choice>,
    /// The rules that the user ruled out: for a variable, or for all.
    pub forbidden: Vec<(Option<usize>, Rule)>,
    /// Whether a Gaussian block has proved too ill-conditioned to factorise.
    pub distrusts_gaussian: bool,
}

impl Choices {
    /// The same for the same choices, to tell whether two runs are one.
    pub fn describe(&self) -> String {
        let updates = self.updates.iter().map(|(variable, choice)| format!("{variable}: {choice:?}"));
        let forbidden = self.forbidden.iter().map(|(variable, rule)| format!("{variable:?}: not {rule:?}"));
        updates.chain(forbidden).collect::<Vec<_>>().join(", ")
    }

    pub fn asked(&self, unknown: &Unknown) -> Option<Choice> {
        self.updates.get(&unknown.variable).copied()
    }

    pub fn wants(&self, unknown: &Unknown, rule: Rule) -> bool {
        self.asked(unknown).and_then(Choice::rule) == Some(rule)
    }

    pub fn forbids(&self, variable: usize, rule: Rule) -> bool {
        self.forbidden.iter().any(|&(only, other)| other == rule && only.is_none_or(|only| only == variable))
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
