//! The list of the updates that users can ask for.

use super::hit_and_run::HitAndRunKernel;
use super::independence::IndependenceKernel;
use super::langevin::LangevinKernel;
use super::multiple_try::MultipleTryKernel;
use super::nuts::NutsKernel;
use super::own::Own;
use super::random_walk::{BlockWalk, SiteWalk};
use super::slice::SliceKernel;
use super::{
    Exchange, HitAndRun, Independence, Kernel, Langevin, Moller, MultipleTry, Nuts, RandomWalk, Rule, Shape,
    SiteKernel, Slice,
};
use crate::plan::report::Method;

/// Draws from the full conditional: a conjugate one, or a discrete one by trying each value.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Gibbs;

macro_rules! choices {
    ($($name:ident)*) => {
        /// Any of the updates, as the sampler's `update` takes them.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Choice {
            $(#[doc = concat!("See [`", stringify!($name), "`].")] $name($name),)*
            /// Anything that implements [`Update`](crate::Update).
            Own(Own),
        }

        $(impl From<$name> for Choice {
            fn from(settings: $name) -> Self {
                Self::$name(settings)
            }
        })*
    };
}

choices!(Gibbs Independence Slice RandomWalk Nuts Langevin MultipleTry HitAndRun Exchange Moller Rule);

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

    pub(crate) fn method(&self) -> Method {
        match self {
            Self::Gibbs(_) => Method::Gibbs,
            Self::Independence(_) => Method::Independence,
            Self::Slice(_) => Method::Slice,
            Self::RandomWalk(RandomWalk { is_joint: true, .. }) => Method::BlockRandomWalk,
            Self::RandomWalk(_) => Method::RandomWalk,
            Self::Nuts(_) => Method::Nuts,
            Self::Langevin(_) => Method::Langevin,
            Self::MultipleTry(_) => Method::MultipleTry,
            Self::HitAndRun(_) => Method::HitAndRun,
            Self::Exchange(_) => Method::Exchange,
            Self::Moller(_) => Method::Moller,
            Self::Own(_) => Method::Supplied,
            Self::Rule(rule) => unreachable!("{rule:?} is no kernel"),
        }
    }

    /// Why a plan has it, if it was asked for.
    pub(crate) fn reason(&self) -> String {
        match self {
            Self::Own(own) => format!("{} was asked for", own.name()),
            _ => "it was asked for".into(),
        }
    }

    /// Whether it moves each element alone.
    pub(crate) fn is_separate(&self) -> bool {
        matches!(self, Self::Slice(_) | Self::RandomWalk(RandomWalk { is_joint: false, .. }))
    }

    /// Whether it sees unknowns in their own units, and meets their bounds as walls.
    pub(crate) fn is_natural(&self) -> bool {
        matches!(self, Self::HitAndRun(_)) || matches!(self, Self::Own(own) if own.is_natural())
    }

    /// Its kernel for this many coordinates, of which the last `scores` are about standard normal.
    pub(crate) fn joint(&self, size: usize, scores: usize) -> Box<dyn Kernel> {
        match self {
            Self::Nuts(settings) => Box::new(NutsKernel::new(size, *settings)),
            Self::RandomWalk(settings) => Box::new(BlockWalk::new(size, *settings)),
            Self::Independence(_) => Box::new(IndependenceKernel::new(size, scores)),
            Self::Langevin(settings) => Box::new(LangevinKernel::new(size, *settings)),
            Self::MultipleTry(settings) => Box::new(MultipleTryKernel::new(size, *settings)),
            Self::HitAndRun(_) => Box::new(HitAndRunKernel::new(size)),
            Self::Own(own) => own.kernel(),
            other => unreachable!("{other:?} does not move elements together"),
        }
    }

    pub(crate) fn separate(&self, sites: usize) -> Box<dyn SiteKernel> {
        match self {
            Self::RandomWalk(settings) => Box::new(SiteWalk::new(sites, *settings)),
            Self::Slice(settings) => Box::new(SliceKernel::new(sites, *settings)),
            other => unreachable!("{other:?} does not move elements alone"),
        }
    }

    /// What is wrong with the settings, if anything.
    pub(crate) fn complaint(&self) -> Option<&'static str> {
        let (is_rate, is_size) =
            (|rate: f64| rate > 0.0 && rate < 1.0, |size: f64| size > 0.0 && size.is_finite());
        match *self {
            Self::Slice(Slice { width }) if !is_size(width) => Some("a slice's width must be above 0"),
            Self::RandomWalk(RandomWalk { target_acceptance, .. })
            | Self::Langevin(Langevin { target_acceptance, .. })
            | Self::MultipleTry(MultipleTry { target_acceptance, .. })
            | Self::Nuts(Nuts { target_acceptance, .. })
                if !is_rate(target_acceptance) =>
            {
                Some("a target acceptance rate must be between 0 and 1")
            }
            Self::RandomWalk(RandomWalk { scale: Some(scale), .. })
            | Self::Langevin(Langevin { scale: Some(scale), .. })
                if !is_size(scale) =>
            {
                Some("a step's scale must be above 0")
            }
            Self::RandomWalk(RandomWalk { shape: Shape::StudentT(nu), .. }) if !is_size(nu) => {
                Some("degrees of freedom must be above 0")
            }
            Self::MultipleTry(MultipleTry { tries, .. }) if !(1..=1000).contains(&tries) => {
                Some("tries must be from 1 to 1,000")
            }
            Self::Nuts(Nuts { max_depth, .. }) if !(1..=20).contains(&max_depth) => {
                Some("max_depth must be from 1 to 20")
            }
            _ => None,
        }
    }
}
