//! Whether a density has a gradient that can be trusted.

use super::posterior::{Posterior, Unknown};
use crate::store::Region;
use mcmc_core::expr::{Binary, Expr, Op, Unary};
use mcmc_core::ir::{Fault, Role};
use std::rc::Rc;

impl<'g> Posterior<'_, 'g> {
    /// Why gradients in these unknowns are of no use, if they are not.
    pub fn roughness(&self, unknowns: &[Rc<Unknown<'g>>]) -> Option<String> {
        if let Some(unknown) = unknowns.iter().find(|unknown| self.varies(unknown)) {
            return Some(format!(
                "the elements of {} come and go, so no one metric would suit them",
                unknown.name
            ));
        }
        let regions: Vec<Region> = unknowns.iter().map(|unknown| unknown.region).collect();
        let moves = |expr: Expr<'g>| expr.is_random() && self.store.depends(expr, &regions);
        let jumps = |node: Expr<'g>| {
            let is_step = matches!(
                node.op(),
                Op::Binary(Binary::Less | Binary::LessOrEqual | Binary::Equal | Binary::Rem)
                    | Op::Unary(Unary::Floor | Unary::Ceil | Unary::Round | Unary::Trunc | Unary::Signum)
            );
            is_step && moves(node)
        };
        let calls = |node: Expr<'g>| matches!(node.op(), Op::External(_)) && moves(node);
        let densities: Vec<_> = self.factors.iter().map(|factor| factor.density).collect();
        let mut used: Vec<Region> =
            self.store.reads(&densities).into_iter().map(|(region, _)| region).collect();
        used.extend(self.store.upstream(used.clone()));

        self.bound.pieces.iter().map(|piece| &piece.statement).find_map(|statement| {
            let (value, has_wall) = match statement.role {
                Role::Let { value, variable, .. } => {
                    (Some(value).filter(|_| used.contains(&self.bound.layouts[variable].lets))?, false)
                }
                // An unknown's own ends are no jump, since its coordinates keep it between them.
                Role::Evidence { .. } => (
                    statement.density,
                    statement.checks.iter().any(|check| check.fault == Fault::Support && moves(check.holds)),
                ),
                _ => (statement.density, false),
            };
            // Long sums are held apart from the statement.
            let sums = self
                .store
                .reads(&[value])
                .into_iter()
                .filter(|&(region, _)| self.bound.layouts.iter().all(|layout| layout.lets != region));
            let recipes = sums.filter_map(|(region, _)| self.store.recipe(region)).flatten();
            let values: Vec<_> = recipes.flat_map(|batch| batch.roots()).chain([value]).collect();
            if values.iter().any(|value| value.any(calls)) {
                return Some(format!("`{}` calls code that has no gradient", statement.text));
            }
            (has_wall || values.iter().any(|value| value.any(jumps)))
                .then(|| format!("the density jumps in `{}`, so gradients would mislead", statement.text))
        })
    }
}
