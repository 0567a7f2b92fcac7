//! What an update that users ask for must say of itself.

use super::{Choice, Independence, Kernel, Method, Nuts, Rule, SiteKernel};

pub const ASKED: &str = "it was asked for";

/// What the settings of an update give. One that the planner builds itself has no kernel.
pub trait Recipe {
    /// What a plan calls it, given what it is listed as.
    fn method(&self, listed: Method) -> Method {
        listed
    }

    /// Its kernel for this many coordinates, of which the last `scores` are about standard normal.
    fn joint(&self, _size: usize, _scores: usize) -> Option<Box<dyn Kernel>> {
        None
    }

    /// Its kernel for this many elements, if it moves each alone.
    fn separate(&self, _sites: usize) -> Option<Box<dyn SiteKernel>> {
        None
    }

    /// Whether it sees unknowns in their own units, and meets their bounds as walls.
    fn is_natural(&self) -> bool {
        false
    }

    /// What is wrong with the settings, if anything.
    fn check(&self) -> Result<(), &'static str> {
        Ok(())
    }
}

pub fn check_target(acceptance: f64) -> Result<(), &'static str> {
    require(acceptance > 0.0 && acceptance < 1.0, "a target acceptance rate must be between 0 and 1")
}

pub fn check_scale(scale: Option<f64>) -> Result<(), &'static str> {
    require(scale.is_none_or(is_size), "a step's scale must be above 0")
}

pub fn is_size(size: f64) -> bool {
    size > 0.0 && size.is_finite()
}

pub fn require(holds: bool, complaint: &'static str) -> Result<(), &'static str> {
    holds.then_some(()).ok_or(complaint)
}

/// Draws from the full conditional: a conjugate one, or a discrete one by trying each value.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Gibbs;

impl Recipe for Gibbs {}

impl From<Rule> for Choice {
    fn from(rule: Rule) -> Self {
        Self::Rule(rule)
    }
}

impl Choice {
    /// The same, with a rule that is an update spelt as that update.
    pub(crate) fn canonical(self) -> Self {
        match self {
            Self::Rule(Rule::Gibbs) => Gibbs.into(),
            Self::Rule(Rule::Independence) => Independence.into(),
            Self::Rule(Rule::Nuts) => Nuts::default().into(),
            other => other,
        }
    }

    pub(crate) fn rule(&self) -> Option<Rule> {
        match self {
            Self::Gibbs(_) => Some(Rule::Gibbs),
            Self::Independence(_) => Some(Rule::Independence),
            Self::Nuts(_) => Some(Rule::Nuts),
            Self::Rule(rule) => Some(*rule),
            _ => None,
        }
    }

    fn recipe(&self) -> Option<&dyn Recipe> {
        Some(self.listed()?.1)
    }

    pub(crate) fn method(&self) -> Method {
        let (listed, recipe) = self.listed().expect("a rule is no update");
        recipe.method(listed)
    }

    /// Why a plan has it, if it was asked for.
    pub(crate) fn reason(&self) -> String {
        match self {
            Self::Own(own) => format!("{} was asked for", own.name()),
            _ => ASKED.into(),
        }
    }

    pub(crate) fn is_separate(&self) -> bool {
        self.recipe().is_some_and(|recipe| recipe.separate(0).is_some())
    }

    pub(crate) fn is_natural(&self) -> bool {
        self.recipe().is_some_and(Recipe::is_natural)
    }

    pub(crate) fn joint(&self, size: usize, scores: usize) -> Box<dyn Kernel> {
        self.recipe().and_then(|recipe| recipe.joint(size, scores)).expect("it moves elements together")
    }

    pub(crate) fn separate(&self, sites: usize) -> Box<dyn SiteKernel> {
        self.recipe().and_then(|recipe| recipe.separate(sites)).expect("it moves elements alone")
    }

    pub(crate) fn complaint(&self) -> Option<&'static str> {
        self.recipe()?.check().err()
    }
}
