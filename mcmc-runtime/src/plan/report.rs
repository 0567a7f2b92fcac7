//! The plan as users read it.

use serde::{Deserialize, Serialize};
use std::fmt;

/// Which update moves each unknown, why, and why a better one did not apply.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub(crate) steps: Vec<Step>,
    pub(crate) notes: Vec<String>,
}

/// One update of a [`Plan`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Step {
    /// The unknowns that it moves.
    pub unknowns: Vec<String>,
    /// How it moves them.
    pub method: Method,
    /// Why it applies.
    pub reason: String,
    /// Why each update that would have been preferred does not.
    pub declined: Vec<String>,
    /// The chains that use it, counted from 1. It is empty if they all do.
    pub chains: Vec<usize>,
    /// The mean share of its proposals that were accepted after warm-up. An exact draw has 1.
    pub acceptance: f64,
}

impl Step {
    pub(crate) fn new(unknowns: Vec<String>, method: Method, reason: String) -> Self {
        Self { unknowns, method, reason, declined: Vec::new(), chains: Vec::new(), acceptance: 1.0 }
    }
}

/// The kinds of update.
// Saved fits hold these by number, so a new one goes at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Method {
    /// Drawn from its prior, given its parents.
    Prior,
    /// Drawn from its conjugate full conditional, in each sweep.
    Gibbs,
    /// Integrated out while the rest move, then drawn from its conjugate full conditional.
    Collapsed,
    /// Summed out while the rest move, then drawn from its discrete full conditional.
    SummedOut,
    /// Drawn from its full conditional, by trying each of its values.
    DiscreteGibbs,
    /// Labels drawn one by one, with their Dirichlet probabilities integrated out.
    CollapsedGibbs,
    /// The imputation step of a data augmentation, which draws latent variables that the model does not name.
    Imputation,
    /// Its posterior step: an exact draw, given what was imputed.
    Augmented,
    /// A random walk of a scale, with its effects stretched to match.
    Rescale,
    /// Slice sampling, an element at a time.
    Slice,
    /// Adaptive random-walk Metropolis-Hastings, an element at a time.
    RandomWalk,
    /// Adaptive random-walk Metropolis-Hastings, all together.
    BlockRandomWalk,
    /// Independence sampling from a proposal fitted to the posterior.
    Independence,
    /// The same for the scales, with the effects proposed from a normal approximation given them.
    LaplaceProposal,
    /// The No-U-Turn sampler.
    Nuts,
    /// The Metropolis-adjusted Langevin algorithm.
    Langevin,
    /// Multiple-try Metropolis.
    MultipleTry,
    /// Hit-and-run.
    HitAndRun,
    /// An [`Update`](crate::Update) that the user supplied, or [`Metropolis`](crate::Metropolis) with their proposal.
    Supplied,
    /// Drawn from a full conditional that the user supplied.
    SuppliedGibbs,
    /// Births, deaths and moves, which change the dimension.
    ReversibleJump,
    /// The exchange algorithm.
    Exchange,
    /// Møller's auxiliary-variable method.
    Moller,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Prior => "exact draw from the prior",
            Self::Gibbs => "conjugate Gibbs",
            Self::Collapsed => "integrated out, then drawn by conjugate Gibbs",
            Self::SummedOut => "summed out, then drawn by discrete Gibbs",
            Self::DiscreteGibbs => "discrete Gibbs",
            Self::CollapsedGibbs => "collapsed Gibbs",
            Self::Imputation => "imputation",
            Self::Augmented => "Gibbs with data augmentation",
            Self::Rescale => "a random walk, with the effects that it scales",
            Self::Slice => "slice sampling",
            Self::RandomWalk => "adaptive random-walk Metropolis-Hastings",
            Self::BlockRandomWalk => "adaptive block random-walk Metropolis-Hastings",
            Self::Independence => "independence sampling from a fitted proposal",
            Self::LaplaceProposal => {
                "independence sampling, proposing the scales and then the effects given them"
            }
            Self::Nuts => "NUTS",
            Self::Langevin => "Langevin steps",
            Self::MultipleTry => "multiple-try Metropolis",
            Self::HitAndRun => "hit-and-run",
            Self::Supplied => "a supplied update",
            Self::SuppliedGibbs => "Gibbs, from a supplied conditional",
            Self::ReversibleJump => "reversible jump",
            Self::Exchange => "the exchange algorithm",
            Self::Moller => "Møller's auxiliary-variable method",
        })
    }
}

impl Plan {
    /// The steps of some chains, each given with its number, with like ones joined.
    pub(crate) fn joined<'a>(chains: impl ExactSizeIterator<Item = (usize, &'a [Step])>) -> Self {
        let (count, mut steps) = (chains.len(), Vec::<Step>::new());
        for (number, step) in chains.flat_map(|(number, steps)| steps.iter().map(move |step| (number, step)))
        {
            let is_alike = |known: &&mut Step| {
                (&known.unknowns, known.method) == (&step.unknowns, step.method)
                    && !known.chains.contains(&number)
            };
            match steps.iter_mut().find(is_alike) {
                Some(known) => {
                    known.chains.push(number);
                    known.acceptance += (step.acceptance - known.acceptance) / known.chains.len() as f64;
                }
                None => steps.push(Step { chains: vec![number], ..step.clone() }),
            }
        }
        steps.iter_mut().filter(|step| step.chains.len() == count).for_each(|step| step.chains.clear());
        Self { steps, notes: Vec::new() }
    }

    /// The updates, with those that move the chain before those that draw back what was integrated out.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The first update that moves the unknown of this name.
    pub fn step_for(&self, name: &str) -> Option<&Step> {
        let is_it = |unknown: &String| unknown.split('[').next() == Some(name);
        self.steps.iter().find(|step| step.unknowns.iter().any(is_it))
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Plan")?;
        for step in &self.steps {
            write!(f, "\n  {}: {}", step.unknowns.join(", "), step.method)?;
            if !step.chains.is_empty() {
                write!(f, " (chains {:?})", step.chains)?;
            }
            if step.acceptance < 1.0 {
                write!(f, ", accepting {:.0}%", 100.0 * step.acceptance)?;
            }
            write!(f, "\n      because {}", step.reason)?;
            step.declined.iter().try_for_each(|reason| write!(f, "\n      {reason}"))?;
        }
        self.notes.iter().try_for_each(|note| write!(f, "\n  {note}"))
    }
}
