//! Evaluates bound expressions directly, a column at a time. Binding and planning use this, and
//! so do messages; sampling uses compiled programs.

use super::Store;
use mcmc_core::expr::{Binary, Expr, Op, reachable_through};
use std::sync::Arc;

/// The value of an expression in each row.
#[derive(Clone)]
pub enum Values {
    Same(f64),
    Each(Arc<[f64]>),
}

impl Values {
    #[inline]
    pub fn at(&self, row: usize) -> f64 {
        match self {
            Self::Same(value) => *value,
            Self::Each(values) => values[row],
        }
    }

    /// The value as a position in an array.
    #[inline]
    pub fn position(&self, row: usize) -> usize {
        self.at(row) as u32 as usize
    }

    /// Each row's value, or the one value that they share.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = f64> + '_ {
        match self {
            Self::Same(value) => std::slice::from_ref(value).iter().copied(),
            Self::Each(values) => values.iter().copied(),
        }
    }

    /// The first row whose value passes a test.
    pub fn find(&self, test: impl FnMut(f64) -> bool) -> Option<usize> {
        self.iter().position(test)
    }

    #[inline]
    fn map(&self, function: impl Fn(f64) -> f64) -> Self {
        match self {
            Self::Same(value) => Self::Same(function(*value)),
            Self::Each(values) => Self::Each(values.iter().map(|&value| function(value)).collect()),
        }
    }

    #[inline]
    fn zip(&self, other: &Self, function: impl Fn(f64, f64) -> f64) -> Self {
        match (self, other) {
            (Self::Same(a), _) => other.map(|b| function(*a, b)),
            (_, Self::Same(b)) => self.map(|a| function(a, *b)),
            (Self::Each(a), Self::Each(b)) => {
                Self::Each(a.iter().zip(&**b).map(|(&a, &b)| function(a, b)).collect())
            }
        }
    }
}

impl<'g> Store<'g> {
    /// The values of an expression of data.
    pub fn values(&self, expr: Expr<'g>) -> Values {
        match expr.op() {
            Op::Const(bits) => Values::Same(f64::from_bits(bits)),
            Op::Column(number) => Values::Each(self.table(number)),
            _ => {
                let values = self.values_at(expr, &[]);
                self.evaluated.borrow_mut().insert(expr, values.clone());
                values
            }
        }
    }

    /// An expression of data as one column or constant, with exact bounds.
    pub fn settled(&self, expr: Expr<'g>) -> Expr<'g> {
        if expr.is_random() || matches!(expr.op(), Op::Const(_) | Op::Column(_)) {
            return expr;
        }
        match self.values(expr) {
            Values::Same(value) => self.constant(value),
            Values::Each(values) => self.shared_column(values),
        }
    }

    /// A function of some expressions of data, in each row.
    pub fn by_rows(&self, args: &[Expr<'g>], function: impl FnMut(&[f64]) -> f64) -> Values {
        let values: Vec<_> = args.iter().map(|&arg| self.values(arg)).collect();
        by_rows(&values.iter().collect::<Vec<_>>(), function)
    }

    /// The values of any expression, in a state whose derived regions are up to date.
    pub fn values_at(&self, root: Expr<'g>, state: &[f64]) -> Values {
        let known = self.evaluated.borrow();
        let nodes = reachable_through(&[root], |node| !known.contains_key(&node));
        let mut results: Vec<Values> = Vec::with_capacity(nodes.len());
        for node in &nodes {
            let arg = |k: usize| &results[nodes.partition_point(|&other| other < node.arg(k))];
            let all = || (0..node.args().len()).map(arg).collect::<Vec<_>>();
            let index = |table: &[f64]| {
                arg(0).map(|position| {
                    table.get(position as usize).filter(|_| position >= 0.0).map_or(f64::NAN, |v| *v)
                })
            };
            let values = known.get(node).cloned().unwrap_or_else(|| match node.op() {
                Op::Column(number) => Values::Each(self.table(number)),
                Op::Lookup(number) => index(&self.table(number)),
                Op::Read(region) => index(&state[self.slots(region)]),
                Op::Unary(function) => arg(0).map(|x| function.apply(x)),
                Op::Binary(Binary::Mul) => arg(0).zip(arg(1), |a, b| a * b),
                Op::Binary(function) => arg(0).zip(arg(1), |a, b| function.apply(a, b)),
                Op::Sum => {
                    (1..node.args().len()).fold(arg(0).clone(), |total, k| total.zip(arg(k), |a, b| a + b))
                }
                Op::External(site) => {
                    let (site, memo) = (self.site(site), &mut Default::default());
                    by_rows(&all(), |inputs| site.read(inputs, memo, false))
                }
                op => by_rows(&all(), |args| {
                    op.apply(args).expect("bound expressions hold only plain operations")
                }),
            });
            results.push(values);
        }
        results.pop().expect("the root is the last node")
    }
}

fn by_rows(args: &[&Values], mut function: impl FnMut(&[f64]) -> f64) -> Values {
    let mut scalars = Vec::with_capacity(args.len());
    let mut at = |row: usize| {
        scalars.clear();
        scalars.extend(args.iter().map(|values| values.at(row)));
        function(&scalars)
    };
    let length = |values: &&Values| match values {
        Values::Each(each) => Some(each.len()),
        Values::Same(_) => None,
    };
    match args.iter().find_map(length) {
        Some(rows) => Values::Each((0..rows).map(at).collect()),
        None => Values::Same(at(0)),
    }
}
