//! The plan as users read it.

use crate::update::Method;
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
