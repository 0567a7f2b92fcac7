//! Loops whose ends are unknown, and the lengths of the arrays that they define.

use super::{Control, Model};
use crate::expr::{Expr, Interval, Op};

/// A loop, with its scope.
#[derive(Clone, Copy)]
pub struct Loop<'g> {
    pub scope: usize,
    pub tag: u32,
    pub from: Expr<'g>,
    pub to: Expr<'g>,
}

impl<'g> Loop<'g> {
    pub fn counter(&self) -> Expr<'g> {
        self.to.graph().leaf(Op::Counter(self.tag), &[], Interval::REAL, false)
    }

    /// Whether an index is the counter plus something that stays the same through the loop.
    pub fn leads(&self, index: Expr<'g>) -> bool {
        let moving: Vec<_> =
            index.terms().into_iter().filter(|term| term.free_counters().contains(&self.tag)).collect();
        moving == [self.counter()]
    }
}

impl<'g> Model<Expr<'g>> {
    /// The loops around a scope, outermost first.
    pub fn loops(&self, scope: Option<usize>) -> impl Iterator<Item = Loop<'g>> {
        self.path(scope).into_iter().filter_map(|scope| match self.scopes[scope].control {
            Control::Loop { counter: tag, from, to } => Some(Loop { scope, tag, from, to }),
            Control::When(_) => None,
        })
    }

    /// Those whose ends are unknown.
    pub fn varying_loops(&self, scope: Option<usize>) -> Vec<Loop<'g>> {
        self.loops(scope).filter(|each| each.to.is_random()).collect()
    }

    /// Whether the number of unknowns is itself unknown.
    pub fn varies(&self) -> bool {
        self.statements.iter().any(|s| s.role.defines().is_some() && !self.varying_loops(s.scope).is_empty())
    }

    /// The length of a variable's row at a partial index, if unknowns set it.
    pub fn extent(&self, variable: usize, row: &[Expr<'g>]) -> Option<Expr<'g>> {
        let end = |statement: &super::Statement<Expr<'g>>| {
            let (index, mut loops) =
                (statement.role.defines()?.1, self.loops(statement.scope).collect::<Vec<_>>());
            let mut end = *index.get(row.len())? + 1.0;
            let mut known = Vec::new();
            for (&own, &wanted) in index.iter().zip(row) {
                match loops.iter().position(|each| each.counter() == own) {
                    Some(at) => known.push((loops.remove(at).tag, wanted)),
                    None if own.free_counters().is_empty() => end = own.equals(wanted).select(end, 0.0),
                    None => {}
                }
            }
            let last = loops.iter().rev().fold(end, |end, each| {
                if end == each.counter() + 1.0 { each.to } else { end.with_counter(each.tag, each.to - 1.0) }
            });
            Some(known.into_iter().fold(last, |end, (tag, value)| end.with_counter(tag, value)))
        };
        let is_led = |(_, statement): (usize, &super::Statement<Expr<'g>>)| {
            let position = statement.role.defines().and_then(|(_, index)| index.get(row.len()));
            position.is_some_and(|&position| {
                self.varying_loops(statement.scope).iter().any(|each| each.leads(position))
            })
        };
        self.definitions(variable).any(is_led).then(|| {
            self.definitions(variable).filter_map(|(_, statement)| end(statement)).reduce(Expr::at_least)
        })?
    }
}
