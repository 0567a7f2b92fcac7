//! Mistakes in what statements define that need no data to be seen.

use super::{Lowering, fail, plain};
use crate::syntax::{Target, text};
use mcmc_core::expr::{Expr, Op, rewrite};
use mcmc_core::ir::{Control, Measure, Role};
use syn::{Error, Result};

/// An element, with its loops' counters renamed by their depth, and the blocks that it is in.
#[derive(PartialEq)]
pub struct Defined<'g> {
    name: String,
    index: Vec<Expr<'g>>,
    loops: Vec<Expr<'g>>,
    conditions: Vec<Expr<'g>>,
}

impl<'g> Lowering<'g, '_> {
    /// Refuses an element that is sure to be defined twice.
    pub(super) fn refuse_repeats(&mut self, target: &Target, index: &[Expr<'g>]) -> Result<()> {
        let written = target
            .index
            .iter()
            .fold(target.name.to_string(), |name, position| format!("{name}[{}]", text(position)));
        let (mut counters, mut loops, mut conditions) = (Vec::new(), Vec::new(), Vec::new());
        let mut unused = None;
        for scope in self.model.path(self.scope) {
            match self.model.scopes[scope].control {
                Control::When(condition) => {
                    conditions.push(condition);
                    unused = None;
                }
                Control::Loop { counter, from, to } => {
                    counters.push(Op::Counter(counter));
                    loops.extend([from, to]);
                    // An inner loop whose ends move with this one's counter may cover new elements each time.
                    unused = unused
                        .filter(|&(tag, _)| [from, to].iter().all(|end| !end.free_counters().contains(&tag)));
                    if index.iter().all(|position| !position.free_counters().contains(&counter)) {
                        unused = unused.or(Some((counter, scope)));
                    }
                }
            }
        }
        if let Some((_, scope)) = unused.filter(|_| !index.is_empty()) {
            let head = &self.model.scopes[scope].text;
            return fail(
                &target.name,
                format!(
                    "`{written}` would be defined on every turn of `{head}`; index it by that counter too, or move it out"
                ),
            );
        }
        let by_depth = |node: Expr<'g>, _: &[Expr<'g>]| {
            let depth = counters.iter().position(|&counter| counter == node.op())?;
            Some(self.graph.leaf(
                Op::Counter(u32::MAX - depth as u32),
                &[],
                mcmc_core::expr::Interval::REAL,
                false,
            ))
        };
        let [index, loops, conditions] = [index, &loops, &conditions].map(|exprs| rewrite(exprs, by_depth));
        let this = Defined { name: plain(&target.name), index, loops, conditions };
        let is_same = |other: &Defined| {
            let is_within = other.conditions.starts_with(&this.conditions)
                || this.conditions.starts_with(&other.conditions);
            (&other.name, &other.index, &other.loops) == (&this.name, &this.index, &this.loops) && is_within
        };
        if self.targets.iter().any(is_same) {
            return fail(
                &target.name,
                format!("`{written}` is defined twice; remove one, or give it another name"),
            );
        }
        self.targets.push(this);
        Ok(())
    }

    /// Refuses a flat prior from which no path leads to any data.
    pub(super) fn refuse_unconstrained(&mut self) {
        let mut is_held = vec![false; self.model.variables.len()];
        let links = self.model.statements.iter().map(|statement| {
            let (owner, value) = match statement.role {
                Role::Let { variable, value, .. } => (Some(variable), value),
                Role::Unknown { variable, .. } | Role::Share { variable } => {
                    (Some(variable), statement.checked_density())
                }
                _ => (None, statement.checked_density()),
            };
            (owner, mcmc_core::ir::variables_in(value))
        });
        let links: Vec<_> = links.collect();
        while let Some((_, reads)) = links.iter().rfind(|(owner, reads)| {
            owner.is_none_or(|owner| is_held[owner]) && reads.iter().any(|&read| !is_held[read])
        }) {
            reads.iter().for_each(|&read| is_held[read] = true);
        }
        for (number, name) in self.variable_names.iter().enumerate().filter(|&(number, _)| !is_held[number]) {
            let is_flat = |(_, statement): (_, &mcmc_core::ir::Statement<Expr>)| match &statement.role {
                Role::Unknown { prior, .. } => {
                    let is_endless = prior.low.is(f64::NEG_INFINITY) || prior.high.is(f64::INFINITY);
                    prior.measure == Measure::Continuous
                        && is_endless
                        && statement.density.as_constant().is_some()
                }
                _ => false,
            };
            if self.model.definitions(number).any(is_flat) {
                let message = format!(
                    "`{name}` has an improper prior, and no data depend on it; give it a proper prior, or remove it"
                );
                self.errors.push(Error::new(name.span(), message));
            }
        }
    }
}
