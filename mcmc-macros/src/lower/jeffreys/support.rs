//! The support of Jeffreys' prior: the values that keep the likelihood's arguments valid.
//!
//! A bound is found where an argument is affine in the unknown, or is an odd power of it times data,
//! which are taken to be positive. Any other is left to the density, which is zero beyond it.

use super::factors::Factors;
use crate::lower::law::Region;
use crate::lower::lets::inline_lets;
use mcmc_core::conjugacy::{Series, Statistic};
use mcmc_core::expr::{Binary, Expr, Fold, Graph, Interval, Op, Source, reachable};
use mcmc_core::ir::{Control, Fault, Model};

/// A check in a loop with no more turns than this is looked at for each.
const FEW_TURNS: f64 = 64.0;

/// Both branches of a choice by data are taken to occur, for this many choices in a check.
const MOST_SPLITS: usize = 256;

/// What is known of a variable, by its name.
#[derive(Clone, PartialEq)]
pub enum Support {
    /// An end, of the elements with this last index or of all.
    End {
        name: String,
        position: Option<f64>,
        is_high: bool,
        value: f64,
    },
    Simplex(String),
}

pub fn region<'g>(supports: &[Support], variable: &str, index: &[Expr<'g>], graph: &'g Graph) -> Region<'g> {
    supports.iter().fold(Region::default(), |region, support| match *support {
        Support::End { ref name, position, is_high, value } if name == variable => {
            let endless = if is_high { f64::INFINITY } else { f64::NEG_INFINITY };
            let end = position
                .zip(index.last())
                .map_or(graph.constant(value), |(position, k)| k.equals(position).select(value, endless));
            region.intersect(if is_high {
                Region { low: None, high: Some(end) }
            } else {
                Region { low: Some(end), high: None }
            })
        }
        _ => region,
    })
}

/// Adds what the model's checks say of a variable.
pub fn narrow(supports: &mut Vec<Support>, model: &Model<Expr>, variable: usize) {
    let (name, source) = (&model.variables[variable].name, Op::Element(Source::Variable(variable as u32)));
    let mut add = |support| supports.extend((!supports.contains(&support)).then_some(support));
    for (statement, check) in
        model.statements.iter().flat_map(|s| s.checks.iter().map(move |check| (s, check)))
    {
        let subject = check.subject.1;
        if check.fault == Fault::Identity
            && matches!(subject.op(), Op::Fold(Fold::Sum, _))
            && subject.arg(2).op() == source
        {
            add(Support::Simplex(name.clone()));
        }
        let mut pending =
            if check.fault == Fault::Domain { vec![inline_lets(model, check.holds)] } else { continue };
        if let Some(Control::Loop { counter, from, to }) =
            statement.scope.map(|scope| &model.scopes[scope].control)
            && let (Some(from), Some(to @ ..=FEW_TURNS)) = (from.as_constant(), to.as_constant())
        {
            pending = (from.max(0.0) as u32..to as u32)
                .map(|k| pending[0].with_counter(*counter, subject.constant(k.into())))
                .collect();
        }
        let mut splits = 0..MOST_SPLITS;
        while let Some(holds) = pending.pop() {
            let reads: Vec<_> = reachable(&[holds]).into_iter().filter(|node| node.op() == source).collect();
            let is_choice = |node: &Expr| {
                node.op() == Op::Select && !node.arg(0).is_random() && node.any(|inner| inner.op() == source)
            };
            let choice = reachable(&[holds]).into_iter().rfind(is_choice).filter(|_| splits.next().is_some());
            match (holds.op(), &reads[..]) {
                _ if choice.is_some() => pending.extend(
                    choice.iter().flat_map(|choice| [1, 2].map(|k| holds.replace(*choice, choice.arg(k)))),
                ),
                (Op::Select, _) if holds.arg(2).is(0.0) => pending.extend([holds.arg(0), holds.arg(1)]),
                (Op::Binary(Binary::Less | Binary::LessOrEqual), &[read]) => {
                    if let Some((is_high, value)) = end(holds.arg(1) - holds.arg(0), read) {
                        add(Support::End {
                            name: name.clone(),
                            position: read.args().last().and_then(|k| k.as_constant()),
                            is_high,
                            value,
                        });
                    }
                }
                _ => {}
            }
        }
    }
}

/// The end that keeps `slack` from being negative, and whether it is the upper one.
fn end<'g>(slack: Expr<'g>, read: Expr<'g>) -> Option<(bool, f64)> {
    let x = slack.graph().target(Interval::REAL);
    let affine = Series::of(slack.replace(read, x), x)
        .filter(|series| series.statistics().eq([Statistic::Power(1.0)]));
    let constant = |statistic| affine.as_ref()?.coefficient(statistic).map_or(Some(0.0), Expr::as_constant);
    if let (Some(offset), Some(slope)) = (constant(Statistic::ONE), constant(Statistic::Power(1.0))) {
        return Some((slope < 0.0, -offset / slope + 0.0));
    }
    let (own, others) = Factors::of([(slack, 1.0)]).split(|factor| factor.any(|node| node == read));
    let is_negative = |&&(factor, power): &&(Expr, f64)| factor.bounds().high <= 0.0 && power % 2.0 != 0.0;
    let is_signed = others.0.iter().any(|(factor, _)| factor.is_random() && factor.bounds().low < 0.0);
    match own.0[..] {
        [(only, power)] if only == read && power % 2.0 != 0.0 && !is_signed => {
            Some((others.0.iter().filter(is_negative).count() % 2 == 1, 0.0))
        }
        _ => None,
    }
}
