//! Finding full conditionals in closed form.
//!
//! There is no list of pairs. Each log density that holds an unknown x is rewritten as
//! Σ coefficient × statistic(x), with coefficients free of x. If every one can be, the sum is an
//! exponential family, and the statistics and the support say which ([`Kernel`]). So detection
//! sees through any spelling that the algebra does, and anything else is refused.

use crate::expr::{Binary, Expr, Fold, Op, Unary, reachable_through, rewrite};
use crate::ir::{Measure, Prior};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// How many conditions one expression may be split on, which bounds the time taken.
const MOST_SPLITS: u32 = 64;
/// No conjugate form has more statistics than this on the way to it.
const MOST_TERMS: usize = 6;

/// A function of the unknown x.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Statistic {
    /// x to this power.
    Power(f64),
    /// ln x
    Ln,
    /// ln(1 − x)
    LnComplement,
}

impl Statistic {
    /// What is free of x.
    pub const ONE: Self = Self::Power(0.0);
}

/// Σ coefficient × statistic.
#[derive(Clone, Debug, Default)]
pub struct Series<'g>(Vec<(Statistic, Expr<'g>)>);

impl<'g> Series<'g> {
    /// `expr` as a series in the node `x`, if it is one.
    pub fn of(expr: Expr<'g>, x: Expr<'g>) -> Option<Self> {
        Expansion { x, splits_left: MOST_SPLITS }.run(expr)
    }

    pub fn coefficient(&self, statistic: Statistic) -> Option<Expr<'g>> {
        self.0.iter().find(|(s, _)| *s == statistic).map(|&(_, c)| c)
    }

    /// The statistics that depend on x.
    pub fn statistics(&self) -> impl Iterator<Item = Statistic> + '_ {
        self.0.iter().map(|&(s, _)| s).filter(|&s| s != Statistic::ONE)
    }

    fn term(statistic: Statistic, coefficient: Expr<'g>) -> Self {
        Self::collect([(statistic, coefficient)])
    }

    fn collect(terms: impl IntoIterator<Item = (Statistic, Expr<'g>)>) -> Self {
        let mut groups: Vec<(Statistic, Vec<Expr<'g>>)> = Vec::new();
        for (statistic, coefficient) in terms {
            match groups.iter_mut().find(|(s, _)| *s == statistic) {
                Some((_, parts)) => parts.push(coefficient),
                None => groups.push((statistic, vec![coefficient])),
            }
        }
        let sums = groups.into_iter().map(|(s, parts)| (s, parts[0].graph().sum(&parts)));
        Self(sums.filter(|(_, c)| !c.is(0.0)).collect())
    }

    fn times(&self, function: Binary, other: &Self) -> Option<Self> {
        let mut terms = Vec::new();
        for &(s, a) in &self.0 {
            for &(t, b) in &other.0 {
                let statistic = match (s, t) {
                    (Statistic::Power(p), Statistic::Power(q)) => Statistic::Power(p + q),
                    (only, one) | (one, only) if one == Statistic::ONE => only,
                    _ => return None,
                };
                terms.push((statistic, a.binary(function, b)));
            }
        }
        Some(Self::collect(terms)).filter(|product| product.0.len() <= MOST_TERMS)
    }

    fn select(condition: Expr<'g>, then: &Self, otherwise: &Self) -> Self {
        let zero = condition.constant(0.0);
        let only_otherwise = otherwise.0.iter().filter(|(s, _)| then.coefficient(*s).is_none());
        Self::collect(then.0.iter().chain(only_otherwise).map(|&(s, _)| {
            (
                s,
                condition
                    .select(then.coefficient(s).unwrap_or(zero), otherwise.coefficient(s).unwrap_or(zero)),
            )
        }))
    }
}

struct Expansion<'g> {
    x: Expr<'g>,
    splits_left: u32,
}

/// The series of each node that holds x, or nothing where there is none.
type Expanded<'g> = FxHashMap<Expr<'g>, Option<Series<'g>>>;

impl<'g> Expansion<'g> {
    fn run(&mut self, root: Expr<'g>) -> Option<Series<'g>> {
        let mut expanded = Expanded::default();
        expanded.insert(self.x, Some(Series::term(Statistic::Power(1.0), root.constant(1.0))));
        for node in reachable_through(&[root], |node| node > self.x) {
            if node.args().iter().any(|a| expanded.contains_key(a)) {
                let series = self.expand(node, &expanded).or_else(|| self.split(node, &expanded));
                expanded.insert(node, series);
            }
        }
        series_of(root, &expanded)
    }

    fn expand(&self, node: Expr<'g>, expanded: &Expanded<'g>) -> Option<Series<'g>> {
        let arg = |position| series_of(node.arg(position), expanded);
        let is_free = |position| !expanded.contains_key(&node.arg(position));
        match node.op() {
            Op::Sum => {
                let parts: Option<Vec<_>> = node.args().iter().map(|&a| series_of(a, expanded)).collect();
                Some(Series::collect(parts?.into_iter().flat_map(|series| series.0)))
            }
            Op::Binary(function @ (Binary::Mul | Binary::Weigh)) => arg(0)?.times(function, &arg(1)?),
            Op::Binary(Binary::Div) => arg(0)?.times(Binary::Mul, &self.power(&arg(1)?, -1.0)?),
            Op::Binary(Binary::Pow) => self.power(&arg(0)?, node.arg(1).as_constant()?),
            Op::Unary(Unary::Ln) => self.ln(&arg(0)?),
            Op::Unary(Unary::Ln1p) => {
                self.ln(&Series::collect(arg(0)?.0.into_iter().chain([(Statistic::ONE, node.constant(1.0))])))
            }
            Op::Unary(Unary::Exp) => {
                let inner = arg(0)?;
                let power = inner.coefficient(Statistic::Ln)?.as_constant()?;
                let rest = inner.coefficient(Statistic::ONE).unwrap_or(node.constant(0.0));
                (inner.statistics().count() == 1).then(|| Series::term(Statistic::Power(power), rest.exp()))
            }
            Op::Select if is_free(0) => Some(Series::select(node.arg(0), &arg(1)?, &arg(2)?)),
            Op::Fold(Fold::Sum, _) if is_free(0) && is_free(1) => Some(Series::collect(
                arg(2)?.0.into_iter().map(|(s, c)| (s, node.with_args(&[node.arg(0), node.arg(1), c]))),
            )),
            _ => None,
        }
    }

    fn power(&self, base: &Series<'g>, exponent: f64) -> Option<Series<'g>> {
        match base.0[..] {
            [(Statistic::Power(p), c)] if exponent.fract() == 0.0 || self.x.bounds().is_positive() => {
                Some(Series::term(Statistic::Power(p * exponent), c.pow(exponent)))
            }
            _ if exponent == 2.0 => base.times(Binary::Mul, base),
            _ => None,
        }
    }

    fn ln(&self, inner: &Series<'g>) -> Option<Series<'g>> {
        if let [(Statistic::Power(p), c)] = inner.0[..] {
            let terms = [(Statistic::Ln, c.constant(p)), (Statistic::ONE, c.ln())];
            return self.x.bounds().is_positive().then(|| Series::collect(terms));
        }
        let offset = inner.coefficient(Statistic::ONE)?;
        let is_complement = inner.0.len() == 2 && inner.coefficient(Statistic::Power(1.0))? == -offset;
        let terms = [(Statistic::LnComplement, offset.constant(1.0)), (Statistic::ONE, offset.ln())];
        is_complement.then(|| Series::collect(terms))
    }

    /// Lifts out of `node` a condition that decides whether x appears in it, and tries each case.
    fn split(&mut self, node: Expr<'g>, expanded: &Expanded<'g>) -> Option<Series<'g>> {
        // Only the innermost failure splits; a condition under a fold may hold its counter.
        let is_fold = |node: Expr| matches!(node.op(), Op::Fold(..));
        if node.args().iter().any(|a| matches!(expanded.get(a), Some(None))) {
            return None;
        }
        let inside = reachable_through(&[node], |n| {
            expanded.contains_key(&n) && !is_fold(n) || n == node && !is_fold(n)
        });
        let is_choice = |n: &&Expr<'g>| {
            n.op() == Op::Select && expanded.contains_key(n) && !expanded.contains_key(&n.arg(0))
        };
        let condition = inside.iter().rev().find(is_choice)?.arg(0);
        self.splits_left = self.splits_left.checked_sub(1)?;
        let [then, otherwise] = [1, 2].map(|branch| {
            rewrite(&[node], |n, args| (n.op() == Op::Select && n.arg(0) == condition).then(|| args[branch]))
                [0]
        });
        Some(Series::select(condition, &self.run(then)?, &self.run(otherwise)?))
    }
}

fn series_of<'g>(node: Expr<'g>, expanded: &Expanded<'g>) -> Option<Series<'g>> {
    expanded.get(&node).cloned().unwrap_or_else(|| Some(Series::term(Statistic::ONE, node)))
}

/// The set of values of an unknown, as far as conjugacy cares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Line,
    HalfLine,
    UnitInterval,
    Simplex,
}

impl Space {
    /// The support of a prior, or why no conjugate family has it.
    pub fn of(prior: &Prior<Expr<'_>>) -> Result<Self, String> {
        match (prior.measure, prior.low.as_constant(), prior.high.as_constant()) {
            (Measure::Counting, ..) => Err("it is discrete".into()),
            (Measure::Simplex, ..) => Ok(Self::Simplex),
            (Measure::ZeroSum, ..) => Err("its elements sum to zero".into()),
            (Measure::Covariance | Measure::Correlation, ..) => Err("it is a matrix".into()),
            (_, Some(f64::NEG_INFINITY), Some(f64::INFINITY)) => Ok(Self::Line),
            (_, Some(0.0), Some(f64::INFINITY)) => Ok(Self::HalfLine),
            (_, Some(0.0), Some(1.0)) => Ok(Self::UnitInterval),
            _ => Err("its prior confines it to a range that no conjugate family has".into()),
        }
    }
}

/// The family of a full conditional. Its log density is a × s(x) + b × t(x) plus a constant,
/// where s and t are its [`statistics`](Self::statistics).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kernel {
    Normal,
    /// x to this power is gamma: 1 for the gamma, −1 for the inverse gamma.
    Gamma(f64),
    Beta,
    Dirichlet,
}

impl Kernel {
    /// The family on `space` that has all these statistics.
    pub fn fitting(space: Space, statistics: &[Statistic]) -> Option<Self> {
        let power = statistics.iter().find_map(|s| match s {
            Statistic::Power(p) => Some(*p),
            _ => None,
        });
        let kernel = match space {
            Space::Line => Self::Normal,
            Space::HalfLine => Self::Gamma(power.unwrap_or(1.0)),
            Space::UnitInterval => Self::Beta,
            Space::Simplex => Self::Dirichlet,
        };
        statistics.iter().all(|s| kernel.statistics().contains(s)).then_some(kernel)
    }

    /// s and t. The Dirichlet has no t, and the coefficient of what stands there is ignored.
    pub fn statistics(self) -> [Statistic; 2] {
        match self {
            Self::Normal => [Statistic::Power(1.0), Statistic::Power(2.0)],
            Self::Gamma(power) => [Statistic::Ln, Statistic::Power(power)],
            Self::Beta => [Statistic::Ln, Statistic::LnComplement],
            Self::Dirichlet => [Statistic::Ln, Statistic::ONE],
        }
    }

    /// The coefficients a and b in one log density.
    pub fn coefficients<'g>(self, series: &Series<'g>, zero: Expr<'g>) -> [Expr<'g>; 2] {
        self.statistics().map(|s| series.coefficient(s).filter(|_| s != Statistic::ONE).unwrap_or(zero))
    }

    /// The usual parameters: mean and precision, shape and rate, or the concentrations.
    pub fn parameters<'g>(self, [a, b]: [Expr<'g>; 2]) -> [Expr<'g>; 2] {
        match self {
            Self::Normal => [a / (-2.0 * b), -2.0 * b],
            Self::Gamma(power) => [(a + 1.0) / power, -b],
            Self::Beta | Self::Dirichlet => [a + 1.0, b + 1.0],
        }
    }
}

impl std::fmt::Display for Kernel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::Normal => write!(f, "normal"),
            Self::Gamma(1.0) => write!(f, "gamma"),
            Self::Gamma(-1.0) => write!(f, "inverse gamma"),
            Self::Gamma(power) => write!(f, "gamma in its power {power}"),
            Self::Beta => write!(f, "beta"),
            Self::Dirichlet => write!(f, "Dirichlet"),
        }
    }
}
