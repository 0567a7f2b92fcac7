//! Which variables an expression reads, directly or through `let`s.

use super::{Model, Role};
use crate::expr::{Expr, Op, Source, reachable};

pub fn variables_in(expr: Expr<'_>) -> Vec<usize> {
    let variable = |node: Expr| match node.op() {
        Op::Element(Source::Variable(number)) => Some(number as usize),
        _ => None,
    };
    reachable(&[expr]).into_iter().filter_map(variable).collect()
}

impl<'g> Model<Expr<'g>> {
    /// A read of an element of a variable. `near` is any expression of the model.
    pub fn element(&self, variable: usize, index: &[Expr<'g>], near: Expr<'g>) -> Expr<'g> {
        let facts = &self.variables[variable];
        near.graph().leaf(
            Op::Element(Source::Variable(variable as u32)),
            index,
            facts.bounds,
            facts.is_random,
        )
    }

    /// The arrays of `let`s that change when a variable does.
    pub fn lets_that_depend_on(&self, variable: usize) -> Vec<usize> {
        let mut found = Vec::new();
        let lets = self.statements.iter().filter_map(|statement| match statement.role {
            Role::Let { variable, value, .. } => Some((variable, variables_in(value))),
            _ => None,
        });
        let lets: Vec<_> = lets.collect();
        while let Some((next, _)) = lets.iter().find(|(defined, reads)| {
            !found.contains(defined) && reads.iter().any(|read| *read == variable || found.contains(read))
        }) {
            found.push(*next);
        }
        found
    }
}
