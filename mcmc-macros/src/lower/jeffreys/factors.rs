//! A product as powers of factors that are no products themselves.

use mcmc_core::expr::{Binary, Expr, Op, Unary};

/// Products that share parts could open into exponentially many.
const MOST_OPENED: usize = 4096;

/// Ascending, with like factors joined.
#[derive(Clone, Default, PartialEq)]
pub struct Factors<'g>(pub Vec<(Expr<'g>, f64)>);

impl<'g> Factors<'g> {
    pub fn of(powers: impl IntoIterator<Item = (Expr<'g>, f64)>) -> Self {
        let (mut pending, mut found, mut opened): (Vec<_>, Vec<(Expr, f64)>, _) =
            (powers.into_iter().collect(), Vec::new(), 0..MOST_OPENED);
        while let Some((node, power)) = pending.pop() {
            match (node.op(), node.as_power()) {
                _ if opened.next().is_none() => found.push((node, power)),
                (_, Some((base, exponent))) => pending.push((base, power * exponent)),
                (Op::Binary(Binary::Mul | Binary::Weigh), _) => {
                    pending.extend([(node.arg(0), power), (node.arg(1), power)])
                }
                (Op::Binary(Binary::Div), _) => pending.extend([(node.arg(0), power), (node.arg(1), -power)]),
                (Op::Unary(Unary::Exp), _) => {
                    for (multiple, term) in node.arg(0).terms().into_iter().map(Expr::scaled) {
                        found.push((term.under(Unary::Ln).unwrap_or_else(|| term.exp()), power * multiple));
                    }
                }
                _ => found.push((node, power)),
            }
        }
        found.sort_by_key(|factor| factor.0);
        let joined = found
            .chunk_by(|a, b| a.0 == b.0)
            .map(|like| (like[0].0, like.iter().map(|factor| factor.1).sum::<f64>()));
        Self(joined.filter(|&(factor, power)| power != 0.0 && !factor.is(1.0)).collect())
    }

    /// Those that pass a test, and the others.
    pub fn split(&self, test: impl Fn(Expr<'g>) -> bool) -> (Self, Self) {
        let (passed, others) = self.0.iter().partition(|factor| test(factor.0));
        (Self(passed), Self(others))
    }

    /// The log of the size of the product.
    pub fn ln(&self, zero: Expr<'g>) -> Expr<'g> {
        zero.graph().sum(&self.0.iter().map(|&(factor, power)| power * factor.abs().ln()).collect::<Vec<_>>())
    }
}
