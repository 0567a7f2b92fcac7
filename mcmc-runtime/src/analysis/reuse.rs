//! Decides which unknowns a prediction takes from the posterior, and which it draws afresh.
//!
//! An unknown with an element for each observed row, such as a label or a pump's own rate, says
//! nothing of other rows. It is kept only if the new data begin with the rows that were fitted.

use crate::data::Table;
use mcmc_core::expr::{Expr, Op, Source, reachable};
use mcmc_core::ir::{Model, Role, Statement};

/// For each variable, whether it is drawn afresh. Whatever depends on one that is, is too.
pub fn redrawn(
    model: &Model<Expr>,
    [fitted, new]: [&[Table]; 2],
    kept: &[usize],
    asked: &[usize],
) -> Vec<bool> {
    let mut is_by_row = vec![false; model.variables.len()];
    let continues = |field: usize| new[field].begins_with(&fitted[field]);
    for statement in model.statements.iter().rev() {
        let row = match (&statement.role, statement.observed_field()) {
            (Role::Evidence { observed: Some(datum) }, Some(field)) => {
                let by_row =
                    reads(statement).into_iter().filter(|(_, index)| datum.args().first() == Some(index));
                let fields =
                    by_row.filter_map(
                        |(source, _)| if let Source::Field(k) = source { Some(k as usize) } else { None },
                    );
                datum.args().first().copied().filter(|_| !fields.chain([field]).all(continues))
            }
            (role, _) => role
                .defines()
                .filter(|&(variable, _)| is_by_row[variable])
                .and_then(|(_, index)| index.first().copied()),
        };
        for (source, index) in reads(statement) {
            if let (Source::Variable(variable), Some(row)) = (source, row) {
                is_by_row[variable as usize] |=
                    row.as_constant().is_none() && unshifted(index) == unshifted(row);
            }
        }
    }
    let mut is_redrawn: Vec<bool> = (0..is_by_row.len())
        .map(|k| asked.contains(&k) || (is_by_row[k] && model.is_unknown(k) && !kept.contains(&k)))
        .collect();
    // An array may be defined in several places, so one pass may not reach everything.
    for statement in model.statements.iter().chain(&model.statements) {
        if let Some((variable, _)) = statement.role.defines().filter(|(variable, _)| !kept.contains(variable))
        {
            let is_new =
                |node: Expr| matches!(node.op(), Op::Element(Source::Variable(k)) if is_redrawn[k as usize]);
            is_redrawn[variable] |= reachable(&statement.roots()).into_iter().any(is_new);
        }
    }
    // A missing value is data, and so is predicted.
    for (facts, is_redrawn) in model.variables.iter().zip(&mut is_redrawn) {
        *is_redrawn |= model.fields.iter().any(|field| field.name == facts.name);
    }
    is_redrawn
}

/// An index without any constant that is added to it.
fn unshifted(index: Expr<'_>) -> Expr<'_> {
    match index.args()[..] {
        [a, b] | [b, a] if index.op() == Op::Sum && b.as_constant().is_some() => a,
        _ => index,
    }
}

/// The arrays that a statement reads, each with its first index.
fn reads<'g>(statement: &Statement<Expr<'g>>) -> Vec<(Source, Expr<'g>)> {
    let read = |node: Expr<'g>| {
        if let Op::Element(source) = node.op() { Some((source, *node.args().first()?)) } else { None }
    };
    reachable(&statement.roots()).into_iter().filter_map(read).collect()
}
