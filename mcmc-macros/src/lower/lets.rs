//! Sees through arrays of `let`s.

use mcmc_core::expr::{Expr, Op, Source, reachable, rewrite};
use mcmc_core::ir::{Control, Model, Role};

pub fn variables_in(expr: Expr<'_>) -> Vec<usize> {
    let variable = |node: Expr| match node.op() {
        Op::Element(Source::Variable(number)) => Some(number as usize),
        _ => None,
    };
    reachable(&[expr]).into_iter().filter_map(variable).collect()
}

/// Replaces each read of an array of `let`s by its formula, where one statement defines it by
/// plain loop counters.
pub fn inline_lets<'g>(model: &Model<Expr<'g>>, mut expr: Expr<'g>) -> Expr<'g> {
    // A formula reads only earlier variables, so one pass from the last reaches them all.
    for (number, statement) in model.statements.iter().enumerate().rev() {
        let Role::Let { variable, index, value } = &statement.role else { continue };
        let loops =
            model.path(statement.scope).into_iter().filter_map(|scope| match model.scopes[scope].control {
                Control::Loop { counter, .. } => Some(Op::Counter(counter)),
                Control::When(_) => None,
            });
        let is_plain = loops.clone().count() == index.len()
            && loops.into_iter().all(|counter| index.iter().any(|position| position.op() == counter))
            && model.definitions(*variable).all(|(other, _)| other == number)
            && !variables_in(*value).contains(variable);
        if is_plain {
            expr = rewrite(&[expr], |node, at| {
                let position =
                    |inner: Expr<'g>, _: &[Expr<'g>]| index.iter().position(|&k| k == inner).map(|k| at[k]);
                (node.op() == Op::Element(Source::Variable(*variable as u32)))
                    .then(|| rewrite(&[*value], position)[0])
            })[0];
        }
    }
    expr
}

/// The arrays of `let`s that change when a variable does.
pub fn lets_that_depend_on(model: &Model<Expr>, variable: usize) -> Vec<usize> {
    let mut found = Vec::new();
    let lets = model.statements.iter().filter_map(|statement| match statement.role {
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
