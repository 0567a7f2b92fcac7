//! The list of every update. One that users can ask for names the module that holds its settings, as
//! a type of the same name that implements [`Recipe`].

use super::Rule;
use super::choice::Recipe;
use super::own::Own;
use serde::{Deserialize, Serialize};
use std::fmt;

macro_rules! updates {
    ($($(#[$doc:meta])* $name:ident $text:literal $(in $module:ident)?;)*) => {
        /// The kinds of update.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Method {
            $($(#[$doc])* $name,)*
        }

        impl fmt::Display for Method {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self {
                    $(Self::$name => $text,)*
                })
            }
        }

        pub mod settings {
            $($(pub use crate::update::$module::$name;)?)*
        }

        /// Any of the updates, as the sampler's `update` takes them.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Choice {
            $($(#[doc = concat!("Asks for ", $text, ".")] $name(super::$module::$name),)?)*
            /// A step of the planner.
            Rule(Rule),
            /// Anything that implements [`Update`](crate::Update).
            Own(Own),
        }

        $($(impl From<super::$module::$name> for Choice {
            fn from(settings: super::$module::$name) -> Self {
                Self::$name(settings)
            }
        })?)*

        impl Choice {
            /// Nothing for a rule, which is the planner's to carry out.
            pub(super) fn listed(&self) -> Option<(Method, &dyn Recipe)> {
                match self {
                    $($(Self::$name(settings @ super::$module::$name { .. }) => Some((Method::$name, settings)),)?)*
                    Self::Own(own) => Some((Method::Supplied, own)),
                    Self::Rule(_) => None,
                }
            }
        }
    };
}

// Saved fits hold these by number, so a new one goes at the end.
updates! {
    /// Drawn from its prior, given its parents.
    Prior "exact draw from the prior";
    /// Drawn from its conjugate full conditional, in each sweep.
    Gibbs "conjugate Gibbs" in choice;
    /// Integrated out while the rest move, then drawn from its conjugate full conditional.
    Collapsed "integrated out, then drawn by conjugate Gibbs";
    /// Summed out while the rest move, then drawn from its discrete full conditional.
    SummedOut "summed out, then drawn by discrete Gibbs";
    /// Drawn from its full conditional, by trying each of its values.
    DiscreteGibbs "discrete Gibbs";
    /// Labels drawn one by one, with their Dirichlet probabilities integrated out.
    CollapsedGibbs "collapsed Gibbs";
    /// The imputation step of a data augmentation, which draws latent variables that the model does not name.
    Imputation "imputation";
    /// Its posterior step: an exact draw, given what was imputed.
    Augmented "Gibbs with data augmentation";
    /// A random walk of a scale, with its effects stretched to match.
    Rescale "a random walk, with the effects that it scales";
    /// Slice sampling, an element at a time.
    Slice "slice sampling" in slice;
    /// Adaptive random-walk Metropolis-Hastings, an element at a time.
    RandomWalk "adaptive random-walk Metropolis-Hastings" in random_walk;
    /// Adaptive random-walk Metropolis-Hastings, all together.
    BlockRandomWalk "adaptive block random-walk Metropolis-Hastings";
    /// Independence sampling from a proposal fitted to the posterior.
    Independence "independence sampling from a fitted proposal" in independence;
    /// The same for the scales, with the effects proposed from a normal approximation given them.
    LaplaceProposal "independence sampling, proposing the scales and then the effects given them";
    /// The No-U-Turn sampler.
    Nuts "NUTS" in nuts;
    /// The Metropolis-adjusted Langevin algorithm.
    Langevin "Langevin steps" in langevin;
    /// Multiple-try Metropolis.
    MultipleTry "multiple-try Metropolis" in multiple_try;
    /// Hit-and-run.
    HitAndRun "hit-and-run" in hit_and_run;
    /// An [`Update`](crate::Update) that the user supplied, or [`Metropolis`](crate::Metropolis) with their proposal.
    Supplied "a supplied update";
    /// Drawn from a full conditional that the user supplied.
    SuppliedGibbs "Gibbs, from a supplied conditional";
    /// Births, deaths and moves, which change the dimension.
    ReversibleJump "reversible jump";
    /// The exchange algorithm.
    Exchange "the exchange algorithm" in exchange;
    /// Møller's auxiliary-variable method.
    Moller "Møller's auxiliary-variable method" in exchange;
}
