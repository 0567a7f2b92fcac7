//! An unknown that nothing depends on integrates to 1. It is drawn from its prior.
//!
//! This rule runs first, while each prior is still one factor.

use super::{ExactDraw, Outcome};
use crate::plan::posterior::{Posterior, Unknown};
use crate::store::Batch;
use crate::update::Method;
use std::rc::Rc;

pub fn integrate<'g>(posterior: &mut Posterior<'_, 'g>, unknown: &Rc<Unknown<'g>>) -> Outcome<ExactDraw<'g>> {
    let holders = posterior.holders(unknown);
    let priors: Vec<usize> =
        (0..posterior.factors.len()).filter(|&k| posterior.factors[k].prior_of == Some(unknown.id)).collect();
    let is_own = holders
        .iter()
        .all(|holder| priors.contains(&holder.number) && holder.picked.is_empty() && !holder.is_indirect);
    if !is_own {
        return Err("other statements depend on it".into());
    }
    // A prior whose arguments can be invalid rules out values of its parents.
    if priors.iter().any(|&k| !posterior.factors[k].domain.is(0.0)) {
        return Err("the arguments of its prior can be invalid".into());
    }
    let draws = unknown.priors.iter().map(|rows| {
        let draw = rows.prior.draw.filter(|_| rows.prior.is_normalised)?;
        Some(Batch::set(rows.rows, unknown.region, rows.position, draw))
    });
    let batches = match draws.collect() {
        Some(batches) => batches,
        // Summing it out finds its draws, and the sum is known to be 1.
        None if unknown.is_discrete() && unknown.priors.iter().all(|rows| rows.prior.is_normalised) => {
            super::labels::integrate(&mut posterior.clone(), unknown)?.batches
        }
        None => return Err("its prior has no direct draw".into()),
    };
    let unknowns = vec![unknown.clone()];
    posterior.eliminate(&unknowns, &priors, Vec::new());
    Ok(ExactDraw {
        unknowns,
        method: Method::Prior,
        reason: "no data depend on it".into(),
        batches,
        audit: None,
    })
}
