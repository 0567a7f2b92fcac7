//! Raises the likelihood to a power, which the state holds as if it were one more unknown.
//!
//! So every rule applies as it is, and what it integrates out stays out at every power.

use super::density::Density;
use super::posterior::{Factor, Posterior};
use crate::annealing::Schedule;
use mcmc_core::expr::Interval;
use mcmc_core::ir::Role;
use std::sync::Arc;

/// The scale of the Cauchy density that stands in for a prior, at power 0, where there is no proper one.
pub const REFERENCE_SCALE: f64 = 10.0;

/// How a run varies the power.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Heat {
    Parallel,
    Simulated,
    Annealing(Schedule),
}

/// Where a sweep's power is.
pub struct Power {
    pub slot: usize,
    /// For a model: the terms that hold the power, or if it is annealed, all of them.
    pub density: Option<Arc<Density>>,
}

impl Posterior<'_, '_> {
    /// The first variable whose prior is improper.
    pub fn improper_variable(&self) -> Option<&str> {
        let unknown = self.unknowns.iter().find(|unknown| !unknown.is_proper())?;
        Some(&self.bound.model.variables[unknown.variable].name)
    }

    /// Past a power of 1, which only annealing reaches, the prior is raised too.
    pub fn raise(&mut self, heat: Heat) {
        let (store, most) = (self.store, if let Heat::Annealing(_) = heat { f64::MAX } else { 1.0 });
        let region = *self.power.insert(store.region(1, Interval::new(0.0, most)));
        let (power, likelihoods) = (store.read(region, store.constant(0.0)), self.bound.model.likelihoods());
        let is_improper =
            |id: usize| self.unknowns.iter().any(|unknown| unknown.id == id && !unknown.is_proper());
        for factor in &mut self.factors {
            let piece = &self.bound.pieces[factor.piece];
            let is_prior = factor.prior_of.is_some()
                || matches!(piece.statement.role, Role::Unknown { .. } | Role::Share { .. })
                || !likelihoods.iter().any(|run| run.contains(&piece.number));
            let weight = if is_prior && !factor.prior_of.is_some_and(is_improper) {
                power.at_least(1.0)
            } else {
                power
            };
            *factor = Factor {
                density: weight.weigh(factor.density),
                is_original: factor.is_original && weight.is(1.0),
                ..*factor
            };
        }
        for unknown in &self.unknowns {
            for rows in unknown.priors.iter().filter(|rows| !rows.prior.is_proper) {
                let piece = self.bound.pieces.iter().position(|piece| {
                    piece.statement.role.defines().is_some_and(|(variable, _)| variable == unknown.variable)
                });
                let cauchy = -(store.read(unknown.region, rows.position) / REFERENCE_SCALE).square().ln_1p();
                let (density, domain) = ((1.0 - power).at_least(0.0).weigh(cauchy), store.constant(0.0));
                self.factors.push(Factor {
                    piece: piece.unwrap_or(0),
                    is_original: false,
                    rows: rows.rows,
                    density,
                    domain,
                    prior_of: Some(unknown.id),
                });
            }
        }
    }
}
