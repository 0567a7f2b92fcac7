//! Decides what a prediction takes from the posterior and the data, and what it draws afresh.
//!
//! An unknown with an element for each observed row, such as a label or a pump's own rate, says
//! nothing of other rows. It is kept only if the new data begin with the rows that were fitted.

use crate::data::Table;
use crate::data::axes::{Axes, Axis};
use crate::error::{Result, refuse};
use mcmc_core::expr::{Args, Callee, Expr, Op, Source, reachable};
use mcmc_core::ir::{Model, Role, Statement};

/// For each variable, whether it is drawn afresh. Whatever depends on one that is, is too.
pub fn redrawn(
    model: &Model<Expr>,
    [fitted, new]: [&[Table]; 2],
    kept: &[usize],
    asked: &[usize],
) -> Vec<bool> {
    let mut is_by_row = vec![false; model.variables.len()];
    for statement in model.statements.iter().rev() {
        let row = match (&statement.role, statement.observed_field()) {
            (Role::Evidence { observed: Some(datum) }, Some(_)) => {
                new_row(statement, row_of(model, statement, &datum.args()), [fitted, new])
            }
            (role, _) => role
                .defines()
                .filter(|&(variable, _)| is_by_row[variable])
                .map(|(_, index)| row_of(model, statement, index)),
        };
        for (source, index) in reads(statement) {
            if let (Source::Variable(variable), Some(row)) = (source, &row) {
                is_by_row[variable as usize] |=
                    row.iter().any(|position| position.as_constant().is_none()) && is_at(&index, row);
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

/// The part of an observation's index in which its data are new, if they are. In `y[rat][day]`, the rats are
/// the fitted ones if the days that they share are new and nothing that belongs to a rat alone is.
fn new_row<'g>(
    statement: &Statement<Expr<'g>>,
    row: Vec<Expr<'g>>,
    [fitted, new]: [&[Table]; 2],
) -> Option<Vec<Expr<'g>>> {
    let group = &row[..row.len().min(1)];
    let field =
        |(source, index)| if let Source::Field(k) = source { Some((k as usize, index)) } else { None };
    let (mut own, shared): (Vec<_>, Vec<_>) =
        reads(statement).into_iter().filter_map(field).partition(|(_, index)| is_at(index, group));
    own.retain(|&(k, _)| !new[k].begins_with(&fitted[k]));
    let has_same_groups = shared.iter().any(|(k, index)| !index.is_empty() && new[*k] != fitted[*k])
        && own.iter().all(|(_, index)| index.len() >= row.len());
    (!own.is_empty()).then(|| if has_same_groups { &row } else { group }.to_vec())
}

/// An index without any constant that is added to it.
fn unshifted(index: Expr<'_>) -> Expr<'_> {
    match index.args()[..] {
        [a, b] | [b, a] if index.op() == Op::Sum && b.as_constant().is_some() => a,
        _ => index,
    }
}

/// The part of an index that the user's loops run over.
fn row_of<'g>(model: &Model<Expr<'g>>, statement: &Statement<Expr<'g>>, index: &[Expr<'g>]) -> Vec<Expr<'g>> {
    let loops = model.loops(statement.scope).filter(|each| model.scopes[each.scope].is_users_loop()).count();
    index.iter().take(loops.max(1)).copied().collect()
}

fn is_at<'g>(index: &[Expr<'g>], row: &[Expr<'g>]) -> bool {
    index.len() >= row.len() && index.iter().zip(row).all(|(&a, &b)| unshifted(a) == unshifted(b))
}

/// The arrays that a statement reads, each with its index.
fn reads<'g>(statement: &Statement<Expr<'g>>) -> Vec<(Source, Args<'g>)> {
    let read =
        |node: Expr<'g>| if let Op::Element(source) = node.op() { Some((source, node.args())) } else { None };
    reachable(&statement.roots()).into_iter().filter_map(read).collect()
}

/// For each field, the observed values that a prediction holds as they are, since later statements read them:
/// the `Some`s of new data, or the fitted values that a longer series begins with.
pub fn held(model: &Model<Expr>, [fitted, new]: [&[Table]; 2]) -> Vec<Table> {
    let is_input = |field: usize| {
        model.as_written().any(|written| {
            let own: Vec<_> = written
                .iter()
                .filter_map(|s| if let Role::Evidence { observed } = s.role { observed } else { None })
                .collect();
            let is_vector = written.iter().any(|s| {
                s.observed_field() == Some(field)
                    && model.loops(s.scope).any(|each| !model.scopes[each.scope].is_users_loop())
            });
            let roots: Vec<_> = written.iter().flat_map(Statement::roots).collect();
            !is_vector
                && reachable(&roots)
                    .iter()
                    .any(|node| node.op() == Op::Element(Source::Field(field as u32)) && !own.contains(node))
        })
    };
    let observed = model.observed_fields();
    let table = |field: usize| match (&fitted[field], &new[field]) {
        _ if fitted == new || !observed.contains(&field) || !is_input(field) => Table::default(),
        (_, new) if model.fields[field].is_optional => new.clone(),
        (fitted, new) if new.values.len() > fitted.values.len() && new.begins_with(fitted) => fitted.clone(),
        _ => Table::default(),
    };
    (0..model.fields.len()).map(table).collect()
}

/// Refuses a sum over the rows of new data, such as the mean that centres a covariate: the fit was made with another.
pub fn refuse_summaries(model: &Model<Expr>, [fitted, new]: [&[Table]; 2]) -> Result<()> {
    let (observed, axes) = (model.observed_fields(), Axes::of(model));
    let has_new_rows = |field: u32| {
        fitted[field as usize] != new[field as usize]
            && !observed.contains(&(field as usize))
            && axes
                .around(Axis::OfField(field, 0))
                .iter()
                .any(|axis| matches!(axis, Axis::OfField(other, 0) if observed.contains(&(*other as usize))))
    };
    // For each `let` of data alone, a field with new rows that it is made from.
    let mut origins = vec![None; model.variables.len()];
    for statement in &model.statements {
        let origin = |node: &Expr| match node.op() {
            Op::Element(Source::Field(field)) => Some(field).filter(|&field| has_new_rows(field)),
            Op::Element(Source::Variable(variable)) => origins[variable as usize],
            _ => None,
        };
        let nodes = reachable(&statement.roots());
        let summed = |(tag, whole): (u32, Expr)| {
            let is_along =
                |node: &&Expr| node.args().first().is_some_and(|row| row.free_counters().contains(&tag));
            reachable(&[whole]).iter().filter(is_along).find_map(origin)
        };
        if let Some(field) = nodes.iter().flat_map(|&node| summaries(node)).find_map(summed) {
            let name = &model.fields[field as usize].name;
            return refuse(format!(
                "\"{}\" sums over all of {name}, which would change its meaning on new data; pass that sum as a field of its own",
                statement.text
            ));
        }
        if let Role::Let { variable, value, .. } = statement.role
            && !value.is_random()
        {
            origins[variable] = origins[variable].or(reachable(&[value]).iter().find_map(origin));
        }
    }
    Ok(())
}

/// The counter and the body of a sum of data, or of each array that a user's function of data is given.
/// A sum whose ends move with the row, as a running total's do, means the same on any data.
fn summaries(node: Expr<'_>) -> Vec<(u32, Expr<'_>)> {
    let is_fixed = |end: usize| node.arg(end).free_counters().is_empty();
    match node.op() {
        _ if node.is_random() => Vec::new(),
        Op::Fold(_, tag) if is_fixed(0) && is_fixed(1) => vec![(tag, node.arg(2))],
        Op::Call(Callee::User(_)) => {
            let array = |arg: Expr<'_>| if let Op::Array(tag) = arg.op() { Some(tag) } else { None };
            node.args().into_iter().filter_map(|arg| Some((array(arg)?, arg))).collect()
        }
        _ => Vec::new(),
    }
}
