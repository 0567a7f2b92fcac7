//! The updates that users can ask for, and their settings.

use crate::plan::report::Method;

/// Draws from the full conditional: a conjugate one, or a discrete one by trying each value.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Gibbs;

/// Independence sampling with a mixture of Student-t proposals that warm-up fits to the posterior.
/// It moves every unknown that is not integrated out.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Independence;

/// Slice sampling of each element, for real and integer unknowns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slice {
    /// The first width of the slice on the unconstrained scale, which warm-up then tunes.
    pub width: f64,
}

impl Default for Slice {
    fn default() -> Self {
        Self { width: 1.0 }
    }
}

/// Random-walk Metropolis-Hastings with normal steps that warm-up tunes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RandomWalk {
    /// The acceptance rate that tuning aims for.
    pub target_acceptance: f64,
    /// Whether all the elements move at once, along with any other unknown given the same settings.
    pub is_joint: bool,
}

impl RandomWalk {
    /// One step for all the elements, shaped like the posterior's covariance.
    pub fn joint() -> Self {
        Self { target_acceptance: 0.26, is_joint: true }
    }
}

impl Default for RandomWalk {
    /// A step for each element.
    fn default() -> Self {
        Self { target_acceptance: 0.44, is_joint: false }
    }
}

/// The No-U-Turn sampler. Unknowns given the same settings move as one block.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Nuts {
    /// The acceptance rate that tuning aims for. Higher means smaller steps.
    pub target_acceptance: f64,
    /// A trajectory has at most two to this power steps.
    pub max_depth: usize,
}

impl Default for Nuts {
    fn default() -> Self {
        Self { target_acceptance: 0.8, max_depth: 10 }
    }
}

/// A step that the planner can take. Force one with the sampler's `update`, and rule one out with
/// its `forbid` or `without`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rule {
    /// Draw an unknown that no data depend on from its prior.
    Prior,
    /// Sum out a discrete unknown, and draw it back.
    SumOut,
    /// Integrate out a conjugate or Gaussian unknown, and draw it back.
    Collapse,
    /// Draw jointly Gaussian unknowns together.
    GaussianBlock,
    /// As [`Gibbs`].
    Gibbs,
    /// Draw labels with their Dirichlet probabilities integrated out, as in a topic model.
    CollapsedGibbs,
    /// Impute latent variables, given which the unknown has an exact draw.
    Augment,
    /// Move effects together with their scale, by NUTS in partly non-centred coordinates.
    NonCentre,
    /// Propose a few scales, then normal effects from an approximation given them, and weigh all at once.
    LaplaceProposal,
    /// As [`Independence`].
    Independence,
    /// As [`Nuts`], with its default settings.
    Nuts,
}

impl Rule {
    /// Every rule. Without them all, slices and random walks move everything.
    pub const ALL: [Self; 11] = [
        Self::Prior,
        Self::SumOut,
        Self::Collapse,
        Self::GaussianBlock,
        Self::Gibbs,
        Self::CollapsedGibbs,
        Self::Augment,
        Self::NonCentre,
        Self::LaplaceProposal,
        Self::Independence,
        Self::Nuts,
    ];
}

macro_rules! choices {
    ($($name:ident)*) => {
        /// Any of the updates, as the sampler's `update` takes them.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Choice {
            $(#[doc = concat!("See [`", stringify!($name), "`].")] $name($name),)*
        }

        $(impl From<$name> for Choice {
            fn from(settings: $name) -> Self {
                Self::$name(settings)
            }
        })*
    };
}

choices!(Gibbs Independence Slice RandomWalk Nuts Rule);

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

    pub(crate) fn rule(self) -> Option<Rule> {
        match self {
            Self::Gibbs(_) => Some(Rule::Gibbs),
            Self::Independence(_) => Some(Rule::Independence),
            Self::Nuts(_) => Some(Rule::Nuts),
            Self::Rule(rule) => Some(rule),
            Self::Slice(_) | Self::RandomWalk(_) => None,
        }
    }

    pub(crate) fn method(self) -> Method {
        match self {
            Self::Gibbs(_) => Method::Gibbs,
            Self::Independence(_) => Method::Independence,
            Self::Slice(_) => Method::Slice,
            Self::RandomWalk(RandomWalk { is_joint: true, .. }) => Method::BlockRandomWalk,
            Self::RandomWalk(_) => Method::RandomWalk,
            Self::Nuts(_) => Method::Nuts,
            Self::Rule(rule) => unreachable!("{rule:?} is no kernel"),
        }
    }

    /// What is wrong with the settings, if anything.
    pub(crate) fn complaint(self) -> Option<&'static str> {
        let is_rate = |rate: f64| rate > 0.0 && rate < 1.0;
        match self {
            Self::Slice(Slice { width }) if !(width > 0.0 && width.is_finite()) => {
                Some("a slice's width must be above 0")
            }
            Self::RandomWalk(RandomWalk { target_acceptance, .. })
            | Self::Nuts(Nuts { target_acceptance, .. })
                if !is_rate(target_acceptance) =>
            {
                Some("a target acceptance rate must be between 0 and 1")
            }
            Self::Nuts(Nuts { max_depth, .. }) if !(1..=20).contains(&max_depth) => {
                Some("max_depth must be from 1 to 20")
            }
            _ => None,
        }
    }
}
