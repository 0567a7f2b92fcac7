//! Integrates out a conjugate unknown. Its kernel's integral becomes a factor.

use super::derive;
use crate::plan::posterior::{Posterior, Unknown};
use crate::plan::rules::{ExactDraw, Outcome};
use crate::store::Term;
use crate::update::Method;
use mcmc_core::conjugacy::Kernel;
use mcmc_core::family::beta;
use std::rc::Rc;

pub fn integrate<'g>(posterior: &mut Posterior<'_, 'g>, unknown: &Rc<Unknown<'g>>) -> Outcome<ExactDraw<'g>> {
    integrate_if(posterior, unknown, false)
}

/// A normal unknown is otherwise left to the Gaussian rule, whose integral does not cancel. This one
/// stays a formula, in which the variance may be conjugate in turn.
pub fn integrate_even_normal<'g>(
    posterior: &mut Posterior<'_, 'g>,
    unknown: &Rc<Unknown<'g>>,
) -> Outcome<ExactDraw<'g>> {
    integrate_if(posterior, unknown, true)
}

fn integrate_if<'g>(
    posterior: &mut Posterior<'_, 'g>,
    unknown: &Rc<Unknown<'g>>,
    takes_normal: bool,
) -> Outcome<ExactDraw<'g>> {
    let (store, holders) = (posterior.store, posterior.holders(unknown));
    let conditional = derive(posterior, unknown, &holders, &unknown.positions)?
        .ok_or("its elements depend on one another")?;
    let (kernel, rows) = (conditional.kernel, unknown.len());
    let source = match holders.first() {
        _ if conditional.ends.is_some() => return Err("its conditional is truncated".into()),
        _ if kernel == Kernel::Normal && !takes_normal => {
            return Err("it is normal, but not in a block that can be factorised".into());
        }
        Some(holder) if conditional.improper_element(store).is_none() => holder.factor,
        _ => return Err("its conditional has no finite mass".into()),
    };
    let mut factors = conditional.rest.clone();
    let [a, b] = conditional.parameters(store);
    let integral = if kernel == Kernel::Normal {
        0.5 * conditional.coefficients()[0].square() * b.recip() - 0.5 * b.ln()
            + mcmc_core::special::LN_SQRT_TAU
    } else if conditional.prior.iter().any(|coefficient| coefficient.is_random()) {
        // Unknown hyperparameters can be so large that the prior's constant and the integral
        // cancel to noise, so their ratio is formed instead.
        let is_in_family = unknown.priors.iter().all(|rows| rows.prior.is_normalised)
            && holders.iter().filter(|h| h.factor.prior_of == Some(unknown.id)).count()
                == unknown.priors.len();
        if !is_in_family {
            return Err("its prior has unknown concentrations".into());
        }
        factors.retain(|factor| factor.prior_of != Some(unknown.id));
        let priors =
            holders.iter().map(|holder| holder.factor).filter(|factor| factor.prior_of == Some(unknown.id));
        factors.extend(priors.map(|factor| factor.rewritten(factor.rows, factor.domain)));
        let ([a0, b0], [da, db]) = (kernel.parameters(conditional.prior), conditional.children);
        match kernel {
            Kernel::Gamma(power) => {
                a0.ln_rising(da / power) - a0 * (-db / b0).ln_1p() - (da / power).weigh(b.ln())
            }
            _ => beta::ln_beta_ratio([a0, b0], [da, db]),
        }
    } else {
        match kernel {
            Kernel::Gamma(power) => a.ln_gamma() - a * b.ln() - power.abs().ln(),
            Kernel::Beta => beta::ln_beta(a, b),
            _ => {
                let shape = &posterior.bound.layouts[unknown.variable].shape;
                let mut owners: Vec<usize> =
                    unknown.positions.iter().map(|&p| shape.parent(shape.rank() - 1, p)).collect();
                let mut distinct = owners.clone();
                distinct.sort_unstable();
                distinct.dedup();
                owners.iter_mut().for_each(|owner| *owner = distinct.partition_point(|other| other < owner));
                let totals =
                    store.total_by(distinct.len(), [Term { rows, group: store.positions(owners), value: a }]);
                factors.push(source.rewritten(distinct.len(), -totals.ln_gamma()));
                a.ln_gamma()
            }
        }
    };
    factors.iter_mut().for_each(|factor| factor.prior_of = factor.prior_of.filter(|&id| id != unknown.id));
    factors.push(source.rewritten(rows, integral));
    let draw = conditional.gibbs(posterior, unknown);
    posterior.eliminate(
        &draw.unknowns,
        &holders.iter().map(|holder| holder.number).collect::<Vec<_>>(),
        factors,
    );
    Ok(ExactDraw { method: Method::Collapsed, ..draw })
}
