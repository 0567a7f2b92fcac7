//! Exact derivatives, as expressions.

use super::{Args, Binary, Expr, Fold, Op, Unary, reachable_through};
use crate::special::LN_SQRT_TAU;
use rustc_hash::{FxHashMap, FxHashSet};

impl<'g> Expr<'g> {
    /// Reverse-mode differentiation. For each node that `is_leaf` accepts, the derivative in it
    /// of Σ seed × value over `outputs`, which are (value, seed) pairs.
    pub fn gradient(outputs: &[(Self, Self)], is_leaf: impl Fn(Self) -> bool) -> Vec<(Self, Self)> {
        let values: Vec<Self> = outputs.iter().map(|&(value, _)| value).collect();
        let mut nodes = reachable_through(&values, |node| node.is_random() && !is_leaf(node));
        let mut active = FxHashSet::default();
        nodes.retain(|&node| {
            (is_leaf(node) || node.args().iter().any(|a| active.contains(a))) && active.insert(node)
        });

        let mut shares: FxHashMap<Self, Args> = FxHashMap::default();
        for &(value, seed) in outputs {
            shares.entry(value).or_default().push(seed);
        }
        let mut gradient = Vec::new();
        for &node in nodes.iter().rev() {
            let Some(parts) = shares.remove(&node) else { continue };
            let adjoint = node.graph.sum(&parts);
            if is_leaf(node) {
                gradient.push((node, adjoint));
                continue;
            }
            for (position, arg) in node.args().into_iter().enumerate() {
                if active.contains(&arg) {
                    shares.entry(arg).or_default().extend(node.pull_back(position, adjoint));
                }
            }
        }
        gradient.retain(|(_, derivative)| !derivative.is(0.0));
        gradient
    }

    /// Forward-mode differentiation, through folds too. `seed` gives the derivative of each leaf that
    /// moves. Nothing if this passes through a call, or would have no derivative of its own.
    pub fn tangent(self, seed: impl Fn(Self) -> Option<Self>) -> Option<Self> {
        let (mut known, zero) = (FxHashMap::<Self, Self>::default(), self.constant(0.0));
        for node in reachable_through(&[self], Self::is_random) {
            let of = |position: usize| known.get(&node.arg(position)).copied().unwrap_or(zero);
            let over =
                |tag, body| node.graph.build(Op::Fold(Fold::Sum, tag), &[node.arg(0), node.arg(1), body]);
            let tangent = match (seed(node), node.op()) {
                (Some(tangent), _) => tangent,
                _ if !node.args().iter().any(|arg| known.contains_key(arg)) => continue,
                (_, Op::Fold(Fold::Sum, tag)) => over(tag, of(2)),
                (_, Op::Fold(Fold::LogSumExp, tag)) => over(tag, of(2) * node.arg(2).exp()) * (-node).exp(),
                (_, Op::Fold(Fold::Product, tag)) => node * over(tag, of(2) / node.arg(2)),
                (
                    _,
                    Op::Unary(Unary::LnGamma | Unary::Digamma | Unary::LnScaledBessel | Unary::BesselSlope)
                    | Op::Binary(Binary::LnRising),
                ) => return None,
                (_, Op::Sum | Op::Select | Op::LogSumExp | Op::Unary(_) | Op::Binary(_)) => {
                    let moving = (0..node.args().len()).filter(|&position| !of(position).is(0.0));
                    node.graph.sum(
                        &moving
                            .filter_map(|position| node.pull_back(position, of(position)))
                            .collect::<Vec<_>>(),
                    )
                }
                _ => return None,
            };
            known.insert(node, tangent);
        }
        Some(known.get(&self).copied().unwrap_or(zero))
    }

    /// The share of `adjoint` that flows to one argument.
    fn pull_back(self, position: usize, adjoint: Self) -> Option<Self> {
        // Inside a branch that is not taken a condition may be NaN, which must not spoil the zero adjoint.
        let is_nested = || self.arg(0).is_random() && adjoint.as_constant().is_none();
        let condition = || if is_nested() { self.arg(0).possible() } else { self.arg(0) };
        let partial = match (self.op(), position) {
            (Op::Sum, _) => return Some(adjoint),
            (Op::Select, 1) => return Some(condition().select(adjoint, 0.0)),
            (Op::Select, 2) => return Some(condition().select(0.0, adjoint)),
            (Op::Binary(Binary::Weigh), 1) => return Some(adjoint.weigh(self.arg(0))),
            (Op::LogSumExp, _) => (self.arg(position) - self).exp(),
            (Op::Unary(function), _) => unary(function, self.arg(0), self)?,
            (Op::Binary(function), _) => binary(function, position, self.arg(0), self.arg(1), self)?,
            (Op::Incomplete(function, None), _) => {
                self.graph.build(Op::Incomplete(function, Some(position as u8)), &self.args())
            }
            // A difference, which only guides the search for modes. The first argument is a guard.
            (Op::External(_), 1..) => {
                let (mut args, x) = (self.args(), self.arg(position));
                // The steps keep the argument's sign, and stay within its bounds.
                let (step, bounds) = (x.equals(0.0).select(1e-7, 1e-5 * x.abs()), x.bounds());
                let ends = [(x + step).at_most(bounds.high), (x - step).at_least(bounds.low)];
                let [above, below] = ends.map(|moved| {
                    args[position] = moved;
                    self.with_args(&args)
                });
                (above - below) / (ends[0] - ends[1])
            }
            _ => return None,
        };
        // A branch that is not taken has a zero adjoint, and may have a NaN partial.
        Some(adjoint.weigh(partial))
    }
}

/// dy/dx where y = function(x); nothing for a step function.
fn unary<'g>(function: Unary, x: Expr<'g>, y: Expr<'g>) -> Option<Expr<'g>> {
    use Unary::*;
    let ln_normal_density = |z: Expr<'g>| -0.5 * z.square() - LN_SQRT_TAU;
    Some(match function {
        Exp => y,
        ExpM1 => y + 1.0,
        Ln => x.recip(),
        Ln1p => (1.0 + x).recip(),
        Ln1mExp => -(-x).exp_m1().recip(),
        Softplus => x.logistic(),
        Logistic => y * (-x).logistic(),
        NormalCdf => ln_normal_density(x).exp(),
        LnNormalCdf => (ln_normal_density(x) - y).exp(),
        LnGamma => x.digamma(),
        LnScaledBessel => x.bessel_slope(),
        Abs => x.signum(),
        Cbrt => (3.0 * y.square()).recip(),
        Sin => x.cos(),
        Cos => -x.sin(),
        Tan => 1.0 + y.square(),
        Asin => (1.0 - x.square()).pow(-0.5),
        Acos => -(1.0 - x.square()).pow(-0.5),
        Atan => (1.0 + x.square()).recip(),
        Sinh => x.cosh(),
        Cosh => x.sinh(),
        Tanh => 1.0 - y.square(),
        Asinh => (x.square() + 1.0).pow(-0.5),
        Acosh => (x.square() - 1.0).pow(-0.5),
        Atanh => (1.0 - x.square()).recip(),
        Possible => x.constant(1.0),
        Digamma | BesselSlope => unreachable!("only first derivatives hold these"),
        Signum | Floor | Ceil | Round | Trunc => return None,
    })
}

/// The derivative of y = function(a, b) in the argument at `position`.
fn binary<'g>(function: Binary, position: usize, a: Expr<'g>, b: Expr<'g>, y: Expr<'g>) -> Option<Expr<'g>> {
    use Binary::*;
    Some(match (function, position) {
        (Mul | Weigh, 0) => b,
        (Mul | Weigh, _) => a,
        (Div, 0) => b.recip(),
        (Div, _) => -y * b.recip(),
        (Pow, 0) => b * a.pow(b - 1.0),
        (Pow, _) => y.weigh(a.ln()),
        (Rem, 0) => a.constant(1.0),
        (Rem, _) => -(a / b).trunc(),
        (Min, 0) => a.less_or_equal(b),
        (Min, _) => b.less(a),
        (Max, 0) => b.less_or_equal(a),
        (Max, _) => a.less(b),
        (Atan2, 0) => b / (a.square() + b.square()),
        (Atan2, _) => -a / (a.square() + b.square()),
        (LnRising, 0) => (a + b).digamma() - a.digamma(),
        (LnRising, _) => (a + b).digamma(),
        (Less | LessOrEqual | Equal | Seam | Within | Agree, _) => return None,
    })
}
