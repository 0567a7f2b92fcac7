//! Rules that find exact draws. Each either succeeds, or declines with a reason.
//!
//! A rule that integrates unknowns out leaves a posterior that does not hold them at all, so no
//! update can condition on a stale value. They are drawn back only to be recorded (Liu 1994).

pub mod augment;
pub mod centring;
pub mod childless;
pub mod conjugate;
pub mod gaussian;
pub mod innovations;
pub mod labels;
pub mod segments;
pub mod topics;
mod wishart;
pub mod zero_sum;

use super::posterior::{Posterior, Unknown};
use crate::error::Error;
use crate::store::{Batch, Region};
use crate::update::Method;
use mcmc_core::ir::Measure;
use std::rc::Rc;

/// A rule's result, or why it does not apply.
pub type Outcome<T> = Result<T, String>;

/// The reason not to integrate out the parent of a continuous unknown that stays.
pub fn keep_for(child: &str) -> String {
    format!("{child} depends on it, and moves better with it kept")
}

/// Draws from an unknown's conjugate conditionals, to be made one after another.
pub fn gibbs<'g>(
    posterior: &Posterior<'_, 'g>,
    unknown: &Rc<Unknown<'g>>,
) -> Result<Outcome<Vec<ExactDraw<'g>>>, Error> {
    if unknown.measure == Measure::Covariance {
        return Ok(wishart::gibbs(posterior, unknown).map(|draw| vec![draw]));
    }
    let sets = conjugate::conditionals(posterior, unknown);
    if let Some(position) = sets.iter().flatten().find_map(|set| set.improper_element(posterior.store)) {
        return Err(Error::Improper { name: posterior.element_name(unknown, position) });
    }
    Ok(sets.map(|sets| sets.iter().map(|set| set.gibbs(posterior, unknown)).collect()))
}

/// An exact draw of some unknowns, given those that it reads.
pub struct ExactDraw<'g> {
    pub unknowns: Vec<Rc<Unknown<'g>>>,
    pub method: Method,
    pub reason: String,
    pub batches: Vec<Batch<'g>>,
    /// A derived region that holds only ones in a state where rounding has not spoilt the draw.
    pub audit: Option<Region>,
}

impl<'g> ExactDraw<'g> {
    /// What undoes a change of variables. It draws nothing, so it is no step of the plan.
    pub(super) fn recovery(batches: Vec<Batch<'g>>) -> Self {
        Self { unknowns: Vec::new(), method: Method::Gibbs, reason: String::new(), batches, audit: None }
    }
}
