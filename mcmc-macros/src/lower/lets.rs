//! Sees through arrays of `let`s.

use mcmc_core::expr::{Expr, Op, Source, rewrite};
use mcmc_core::ir::{Model, Role, variables_in};

/// Replaces each read of an array of `let`s by its formula, where one statement defines it by
/// plain loop counters.
pub fn inline_lets<'g>(model: &Model<Expr<'g>>, mut expr: Expr<'g>) -> Expr<'g> {
    // A formula reads only earlier variables, so one pass from the last reaches them all.
    for (number, statement) in model.statements.iter().enumerate().rev() {
        let Role::Let { variable, index, value } = &statement.role else { continue };
        let loops = || model.loops(statement.scope);
        let is_plain = loops().count() == index.len()
            && loops().all(|each| index.contains(&each.counter()))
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
