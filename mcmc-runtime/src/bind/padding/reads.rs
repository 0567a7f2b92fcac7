//! Keeps reads of an array whose length varies from reaching its absent elements.

use super::split;
use mcmc_core::expr::{Binary, Expr, Fold, Op, Source, reachable, rewrite};
use mcmc_core::ir::{Control, Model, Role};

/// An expression in which each such index is checked, unless it is plainly inside.
pub fn guarded<'g>(model: &Model<Expr<'g>>, expr: Expr<'g>) -> Expr<'g> {
    let scopes = model.scopes.iter().filter_map(|scope| match scope.control {
        Control::Loop { counter, to, .. } => Some((counter, to)),
        Control::When(_) => None,
    });
    let folds = reachable(&[expr]).into_iter().filter_map(|node| match node.op() {
        Op::Fold(_, tag) => Some((tag, node.arg(1))),
        Op::Array(tag) => Some((tag, node.length())),
        _ => None,
    });
    let ends = Ends { model, counters: scopes.chain(folds).collect() };
    rewrite(&[expr], |node, index| {
        let (Op::Element(Source::Variable(variable)), written) = (node.op(), node.args()) else {
            return None;
        };
        let checked = |depth: usize| match model.extent(variable as usize, &written[..depth]) {
            Some(length) if !ends.is_below(written[depth], length) => index[depth].within(length),
            _ => index[depth],
        };
        Some(node.with_args(&(0..index.len()).map(checked).collect::<Vec<_>>()))
    })[0]
}

struct Ends<'a, 'g> {
    model: &'a Model<Expr<'g>>,
    /// Where each counter stops. One that is used twice is listed twice.
    counters: Vec<(u32, Expr<'g>)>,
}

impl<'g> Ends<'_, 'g> {
    fn is_below(&self, index: Expr<'g>, length: Expr<'g>) -> bool {
        let (fixed, moving): (Vec<_>, Vec<_>) =
            index.terms().into_iter().partition(|term| term.as_constant().is_some());
        let stops_in_time = |stop: Expr<'g>| is_at_most(stop + index.graph().sum(&fixed), length);
        is_at_most(index + 1.0, length)
            || matches!(moving[..], [only] if match only.op() {
                Op::Counter(tag) => self.counters.iter().filter(|(other, _)| *other == tag).all(|&(_, stop)| stops_in_time(stop)),
                Op::Binary(Binary::Within) => stops_in_time(only.arg(1)) || self.is_below(index.replace(only, only.arg(0)), length),
                // A count, such as `segment` makes.
                Op::Fold(Fold::Sum, _) => only.arg(0).bounds().low >= 0.0 && only.arg(2).bounds().high <= 1.0 && only.arg(1).bounds().low >= 0.0 && stops_in_time(only.arg(1) + 1.0),
                Op::Element(Source::Variable(label)) => self.model.definitions(label as usize).all(|(_, statement)| {
                    matches!(&statement.role, Role::Unknown { prior, .. } if prior.high.free_counters().is_empty() && stops_in_time(prior.high + 1.0))
                }),
                _ => false,
            })
    }
}

/// Whether a ≤ b, plainly and for any unknowns.
fn is_at_most<'g>(a: Expr<'g>, b: Expr<'g>) -> bool {
    let ((a_size, a_rest), (b_size, b_rest)) = (split(a), split(b));
    let either = |node: Expr<'g>, function, test: &dyn Fn(Expr<'g>) -> bool| {
        node.parts(function).is_some_and(|(x, y)| test(x) || test(y))
    };
    a.bounds().high <= b.bounds().low
        || (a_size == b_size && (a_rest == b_rest || a_rest.bounds().high <= b_rest.bounds().low))
        || either(b_size, Binary::Max, &|part| is_at_most(a, part + b_rest))
        || [Binary::Min, Binary::Agree]
            .into_iter()
            .any(|function| either(a_size, function, &|part| is_at_most(part + a_rest, b)))
}
