//! Restates a model whose dimension varies as one of fixed dimension, with the same posterior.
//!
//! A loop whose end is unknown runs as far as it can go. An element past the true end is *absent*:
//! nothing present reads it, and it keeps its own prior as a pseudo-prior (Carlin and Chib 1995),
//! which integrates to 1. So every rule and update applies as it is, and a change of size that
//! brings in absent elements is a reversible jump (Green 1995) with the prior as its proposal.

mod reads;
mod room;

pub use room::{FIRST_ROOM, Sizes};

use mcmc_core::expr::{Expr, Interval, Noise, Op, Source, rewrite};
use mcmc_core::ir::{Check, Fault, Loop, Measure, Model, Presence, Prior, Role, Statement, checked};

/// Returns the simplexes whose lengths are unknown, each part of which now reads all the others.
pub fn pad(model: &mut Model<Expr>) -> Vec<usize> {
    if !model.varies() {
        return Vec::new();
    }
    let is_free_simplex = |statement: &Statement<Expr>| {
        matches!(&statement.role, Role::Unknown { prior, .. } if prior.measure == Measure::Simplex)
            && is_in_varying_vector(model, statement)
    };
    let simplexes =
        model.statements.iter().filter(|s| is_free_simplex(s)).filter_map(|s| Some(s.role.defines()?.0));
    let padder = Padder { model, simplexes: simplexes.collect() };
    let mut statements = Vec::new();
    for written in model.as_written() {
        let has_varying_vector =
            written.iter().any(|s| matches!(s.role, Role::Unknown { .. }) && is_in_varying_vector(model, s));
        statements.extend(written.iter().map(|statement| padder.statement(statement, has_varying_vector)));
    }
    let simplexes = padder.simplexes;
    for &variable in &simplexes {
        model.variables[variable].bounds = Interval::POSITIVE;
    }
    model.statements = statements;
    simplexes
}

/// Whether it is about one element of a vector whose length is unknown.
fn is_in_varying_vector<'g>(model: &Model<Expr<'g>>, statement: &Statement<Expr<'g>>) -> bool {
    model.varying_loops(statement.scope).iter().any(|each| !model.scopes[each.scope].is_users_loop())
}

/// The part of an expression that holds unknowns, and the rest.
fn split(expr: Expr) -> (Expr, Expr) {
    let (random, fixed): (Vec<_>, Vec<_>) = expr.terms().into_iter().partition(|term| term.is_random());
    (expr.graph().sum(&random), expr.graph().sum(&fixed))
}

struct Padder<'a, 'g> {
    model: &'a Model<Expr<'g>>,
    /// The simplexes whose lengths are unknown. They are held as positive numbers of any sum.
    simplexes: Vec<usize>,
}

impl<'g> Padder<'_, 'g> {
    fn statement(&self, original: &Statement<Expr<'g>>, has_varying_vector: bool) -> Statement<Expr<'g>> {
        let (loops, one) = (self.model.varying_loops(original.scope), original.density.constant(1.0));
        let restate = |expr| at_least_present(self.normalised(reads::guarded(self.model, expr)), &loops);
        let mut statement = original.map(&mut |expr| restate(expr));
        let Some(&outermost) = loops.first() else { return statement };
        let is_reached = |test: &dyn Fn(&Loop) -> bool| {
            loops
                .iter()
                .filter(|each| test(each))
                .fold(one, |all, each| all.and(each.counter().less(each.to)))
        };
        let holds = is_reached(&|_| true);
        let own = original.role.defines().map(|(variable, index)| self.model.element(variable, index, one));
        let (turn, turns) = (outermost.counter() - outermost.from, outermost.to - outermost.from);
        let present = |value, draw| Some(Presence { holds, value, turn, turns, draw });
        let written = holds.select(statement.density, 0.0);
        let Statement { role, density, checks, presence, .. } = &mut statement;
        match (role, own) {
            (Role::Unknown { prior, index, .. }, Some(own)) => {
                let is_free = is_in_varying_vector(self.model, original);
                if is_free {
                    loosen(prior, (own, index[index.len() - 1]), holds, density, checks);
                }
                *presence = present(restate(own), prior.draw.filter(|_| is_free || prior.is_normalised));
            }
            (Role::Let { value, .. }, _) => *presence = present(*value, None),
            (Role::Evidence { .. }, _) => mask(holds, density, checks),
            // What belongs to a vector of fixed length is part of its pseudo-prior.
            _ if has_varying_vector => mask(holds, density, checks),
            _ => mask(is_reached(&|each| !self.model.scopes[each.scope].is_users_loop()), density, checks),
        }
        Statement { padding: Some(statement.density - written), ..statement }
    }

    /// Divides each read of a simplex by the sum of the parts that are present.
    fn normalised(&self, expr: Expr<'g>) -> Expr<'g> {
        rewrite(&[expr], |node, index| {
            let Op::Element(Source::Variable(variable)) = node.op() else { return None };
            let (_, row) = index.split_last().filter(|_| self.simplexes.contains(&(variable as usize)))?;
            let part = |k| node.with_args(&[row, &[k]].concat());
            Some(
                node.with_args(index)
                    / node.graph().sum_below(self.model.extent(variable as usize, row)?, part),
            )
        })[0]
    }
}

/// An expression as it would be at the least size that has this turn of each loop.
fn at_least_present<'g>(expr: Expr<'g>, loops: &[Loop<'g>]) -> Expr<'g> {
    loops.iter().fold(expr, |expr, each| {
        let (size, rest) = split(each.to);
        expr.replace(size, size.at_least(each.counter() + 1.0 - rest))
    })
}

fn mask<'g>(holds: Expr<'g>, density: &mut Expr<'g>, checks: &mut [Check<Expr<'g>>]) {
    *density = holds.select(*density, 0.0);
    checks.iter_mut().for_each(|check| check.holds = holds.select(check.holds, 1.0));
}

/// Frees an absent element of a vector from the others.
fn loosen<'g>(
    prior: &mut Prior<Expr<'g>>,
    (own, position): (Expr<'g>, Expr<'g>),
    holds: Expr<'g>,
    density: &mut Expr<'g>,
    checks: &mut Vec<Check<Expr<'g>>>,
) {
    match (prior.measure, prior.sorted_between) {
        // Only jumps move a subset, and they pay no heed to its absent elements.
        (Measure::Counting, Some(ends)) => {
            mask(holds, density, checks);
            [prior.low, prior.high] = ends;
        }
        (_, Some(ends)) => {
            let is_floor = |check: &mut Check<Expr<'g>>| {
                check.fault == Fault::Support && check.holds.any(|node| node.op() == own.op() && node != own)
            };
            let floors: Vec<_> = checks.extract_if(.., is_floor).collect();
            *density =
                checked(*density, floors.iter().map(|check| (holds.select(check.holds, 1.0), check.fault)));
            [prior.low, prior.high] = ends;
        }
        // Standard exponentials, divided by their sum, have the density Γ(length) on the simplex.
        _ => {
            mask(holds, density, checks);
            *density = *density - holds.select(position.at_least(1.0).ln(), 0.0) - own;
            (prior.measure, prior.high) = (Measure::Continuous, own.constant(f64::INFINITY));
            prior.draw = Some(-own.graph().noise(Noise::Uniform, &[]).ln());
        }
    }
}
