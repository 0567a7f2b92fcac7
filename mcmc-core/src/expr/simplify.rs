//! The identities that constructors apply. They merge spellings, keep logs of probabilities
//! accurate in the tails, and drop tests that the bounds already decide.

use super::{Args, Binary, Expr, Fold, Graph, Op, Unary};
use smallvec::SmallVec;

/// Sums and products that share parts could open into exponentially many.
const MOST_OPENED: usize = 4096;

impl Graph {
    /// `op` on `args`, simplified.
    pub fn build<'g>(&'g self, op: Op, args: &[Expr<'g>]) -> Expr<'g> {
        let constants: Option<SmallVec<[f64; 3]>> = args.iter().map(|a| a.as_constant()).collect();
        if let Some(value) = constants.and_then(|values| op.apply(&values)) {
            return self.constant(value);
        }
        let simpler = match op {
            Op::Sum => return self.sum(args),
            Op::Unary(function) => unary(function, args[0]),
            Op::Binary(function) => binary(function, args[0], args[1]),
            Op::Select => select(args[0], args[1], args[2]),
            Op::Length(_) if args.iter().any(|index| index.is_random()) => {
                let any_row =
                    |&index: &Expr<'g>| if index.is_random() { self.constant(f64::NAN) } else { index };
                Some(self.node(op, &args.iter().map(any_row).collect::<Args>()))
            }
            Op::LogSumExp if args.len() == 1 => Some(args[0]),
            Op::LogSumExp if args.iter().any(|arg| arg.is(f64::NEG_INFINITY)) => {
                let possible: Args = args.iter().copied().filter(|arg| !arg.is(f64::NEG_INFINITY)).collect();
                Some(self.build(op, &possible))
            }
            Op::Fold(Fold::Sum, _) if args[2].is(0.0) => Some(args[2]),
            Op::Fold(Fold::Sum, tag) if self.is_whole_simplex(tag, args) => Some(self.constant(1.0)),
            _ => None,
        };
        simpler.unwrap_or_else(|| self.node(op, args))
    }

    fn is_whole_simplex<'g>(&'g self, tag: u32, fold: &[Expr<'g>]) -> bool {
        let Op::Element(source) = fold[2].op() else { return false };
        let index = fold[2].args();
        self.simplexes.borrow().contains(&source)
            && fold[0].is(0.0)
            && index.split_last().is_some_and(|(last, row)| {
                last.op() == Op::Counter(tag) && fold[1] == self.build(Op::Length(source), row)
            })
    }

    /// The sum, with any constant first.
    pub fn sum<'g>(&'g self, terms: &[Expr<'g>]) -> Expr<'g> {
        let offset: f64 = terms.iter().filter_map(|t| t.as_constant()).sum();
        let mut kept: Args = terms.iter().copied().filter(|t| t.as_constant().is_none()).collect();
        match kept[..] {
            [] => return self.constant(offset),
            [only] if offset == 0.0 => return only,
            [only] if offset == 1.0 => {
                if let Some(simpler) = only.negated().and_then(complement) {
                    return simpler;
                }
            }
            _ => {}
        }
        if offset != 0.0 {
            kept.insert(0, self.constant(offset));
        }
        self.node(Op::Sum, &kept)
    }
}

impl<'g> Expr<'g> {
    /// The argument, if this node applies `function`.
    pub fn under(self, function: Unary) -> Option<Self> {
        (self.op() == Op::Unary(function)).then(|| self.arg(0))
    }

    /// The arguments, if this node applies `function`.
    pub fn parts(self, function: Binary) -> Option<(Self, Self)> {
        (self.op() == Op::Binary(function)).then(|| (self.arg(0), self.arg(1)))
    }

    /// The constant factor, and the rest.
    pub fn scaled(self) -> (f64, Self) {
        let split = self.parts(Binary::Mul).and_then(|(a, b)| Some((a.as_constant()?, b)));
        split.unwrap_or((1.0, self))
    }

    /// The base and the exponent of a constant power.
    pub fn as_power(self) -> Option<(Self, f64)> {
        let (base, exponent) = self.parts(Binary::Pow)?;
        Some((base, exponent.as_constant()?))
    }

    /// The terms of a sum, however it nests, or else the expression itself.
    pub fn terms(self) -> Vec<Self> {
        let (mut pending, mut terms) = (vec![self], Vec::new());
        while let Some(node) = pending.pop() {
            match node.scaled() {
                (factor, sum) if sum.op() == Op::Sum && pending.len() + terms.len() < MOST_OPENED => {
                    pending.extend(sum.args().iter().rev().map(|&term| factor * term));
                }
                _ => terms.push(node),
            }
        }
        terms
    }

    /// The product of the factors that `test` accepts, and that of the others.
    pub fn split_factors(self, test: impl Fn(Self) -> bool) -> (Self, Self) {
        let (mut pending, mut products) = (vec![(self, false)], [self.constant(1.0); 2]);
        let mut opened = 0..MOST_OPENED;
        while let Some((node, divides)) = pending.pop() {
            match node.op() {
                Op::Binary(function @ (Binary::Mul | Binary::Div)) if opened.next().is_some() => {
                    pending.extend([
                        (node.arg(0), divides),
                        (node.arg(1), divides != (function == Binary::Div)),
                    ]);
                }
                _ => {
                    let product = &mut products[usize::from(test(node))];
                    *product = *product * if divides { node.recip() } else { node };
                }
            }
        }
        (products[1], products[0])
    }

    /// `x`, if this is `-x`.
    fn negated(self) -> Option<Self> {
        let (factor, rest) = self.scaled();
        (factor == -1.0).then_some(rest)
    }

    /// `x`, if this is `1 + x`.
    fn after_one(self) -> Option<Self> {
        let args = (self.op() == Op::Sum).then(|| self.args())?;
        (args.len() == 2 && args[0].is(1.0)).then(|| args[1])
    }

    fn is_positive(self) -> bool {
        self.bounds().is_positive()
    }
}

/// A better spelling of `1 - p`.
fn complement(p: Expr<'_>) -> Option<Expr<'_>> {
    match p.op() {
        Op::Unary(cdf @ (Unary::Logistic | Unary::NormalCdf)) => Some((-p.arg(0)).unary(cdf)),
        _ => Some(-p.after_one()?),
    }
}

fn unary(function: Unary, x: Expr<'_>) -> Option<Expr<'_>> {
    match function {
        Unary::Ln => ln(x),
        Unary::Ln1p => x.under(Unary::Exp).map(Expr::softplus).or_else(|| {
            let p = x.negated()?;
            p.under(Unary::Exp).map(Expr::ln_1m_exp).or_else(|| complement(p).map(Expr::ln))
        }),
        Unary::Exp => x.under(Unary::Ln).filter(|inner| inner.bounds().is_non_negative()),
        Unary::Possible => x.terms().into_iter().find(|term| term.is(f64::NEG_INFINITY)),
        Unary::Abs => x.bounds().is_non_negative().then_some(x),
        _ => None,
    }
}

fn ln(x: Expr<'_>) -> Option<Expr<'_>> {
    match x.op() {
        Op::Unary(Unary::Exp) => Some(x.arg(0)),
        Op::Unary(Unary::Logistic) => Some(-(-x.arg(0)).softplus()),
        Op::Unary(Unary::NormalCdf) => Some(x.arg(0).ln_normal_cdf()),
        Op::Sum => x.after_one().map(Expr::ln_1p),
        Op::Binary(Binary::Pow) => {
            let (base, exponent) = x.as_power()?;
            let base = if exponent % 2.0 == 0.0 { base.abs() } else { base };
            Some(exponent * base.ln())
        }
        Op::Binary(function @ (Binary::Mul | Binary::Div)) => {
            let (a, b) = (x.arg(0), x.arg(1));
            let sign = if function == Binary::Mul { 1.0 } else { -1.0 };
            let is_safe = a.is_positive()
                || b.is_positive()
                || (a.bounds().is_non_negative() && b.bounds().is_non_negative());
            is_safe.then(|| a.ln() + sign * b.ln())
        }
        // One log for each branch, in place of one for each row.
        Op::Select if !x.arg(1).varies_by_row() && !x.arg(2).varies_by_row() => {
            Some(x.arg(0).select(x.arg(1).ln(), x.arg(2).ln()))
        }
        _ => None,
    }
}

fn binary<'g>(function: Binary, a: Expr<'g>, b: Expr<'g>) -> Option<Expr<'g>> {
    match function {
        Binary::Mul => product(a, b),
        Binary::Weigh => {
            let is_never_zero = a.is_positive() || a.bounds().high < 0.0;
            (is_never_zero || a.is(0.0) || b.bounds().is_finite()).then(|| a * b)
        }
        Binary::Div => quotient(a, b),
        Binary::Pow => match b.as_constant() {
            Some(exponent) => power(a, exponent),
            None => a.bounds().is_non_negative().then(|| b.weigh(a.ln()).exp()),
        },
        Binary::LnRising if b.is(0.0) => Some(b),
        Binary::LnRising if b.is(1.0) => Some(a.ln()),
        Binary::Agree => (a == b).then_some(a),
        _ if function.is_comparison() => comparison(function, a, b),
        _ if a.bounds().may_fail || b.bounds().may_fail => None,
        Binary::Min if a.bounds().high <= b.bounds().low => Some(a),
        Binary::Min if b.bounds().high <= a.bounds().low => Some(b),
        Binary::Max if a.bounds().low >= b.bounds().high => Some(a),
        Binary::Max if b.bounds().low >= a.bounds().high => Some(b),
        Binary::Within => (a.bounds().low >= 0.0 && a.bounds().high < b.bounds().low).then_some(a),
        _ => None,
    }
}

fn product<'g>(a: Expr<'g>, b: Expr<'g>) -> Option<Expr<'g>> {
    if b.as_constant().is_some() {
        return Some(b * a);
    }
    let ((factor_a, rest_a), (factor_b, rest_b)) = (a.scaled(), b.scaled());
    match a.as_constant() {
        Some(0.0) => Some(a),
        Some(1.0) => Some(b),
        Some(factor) => (factor_b != 1.0).then(|| (factor * factor_b) * rest_b),
        None if factor_a != 1.0 || factor_b != 1.0 => Some((factor_a * factor_b) * (rest_a * rest_b)),
        None if a == b => Some(a.square()),
        None => (b < a).then(|| b * a),
    }
}

fn quotient<'g>(a: Expr<'g>, b: Expr<'g>) -> Option<Expr<'g>> {
    if a.is(1.0) {
        return Some(b.recip());
    }
    if b.is(1.0) {
        return Some(a);
    }
    // A share of two positive parts, one of which is an exponential, is a logistic.
    let other = match (b.op() == Op::Sum).then(|| b.args())?[..] {
        [own, other] | [other, own] if own == a => other,
        _ => return None,
    };
    let has_exponential = [a, other].iter().any(|part| part.op() == Op::Unary(Unary::Exp));
    (has_exponential && a.is_positive() && other.is_positive()).then(|| (a.ln() - other.ln()).logistic())
}

fn power(x: Expr<'_>, exponent: f64) -> Option<Expr<'_>> {
    if exponent == 1.0 {
        return Some(x);
    }
    if exponent == 0.0 {
        return Some(x.constant(1.0));
    }
    let is_whole = exponent.fract() == 0.0;
    match x.op() {
        Op::Unary(Unary::Exp) => Some((exponent * x.arg(0)).exp()),
        Op::Sum if exponent == -1.0 => Some((-x.after_one()?.under(Unary::Exp)?).logistic()),
        Op::Binary(Binary::Pow) => {
            let (base, inner) = x.as_power()?;
            // The square of the root of a negative number must stay invalid.
            let is_safe = base.bounds().is_non_negative() || (is_whole && inner.fract() == 0.0);
            is_safe.then(|| base.pow(inner * exponent))
        }
        Op::Binary(function @ (Binary::Mul | Binary::Div)) => {
            let (a, b) = (x.arg(0), x.arg(1));
            let sign = if function == Binary::Mul { 1.0 } else { -1.0 };
            (is_whole || a.is_positive() || b.is_positive()).then(|| a.pow(exponent) * b.pow(sign * exponent))
        }
        _ => None,
    }
}

fn comparison<'g>(function: Binary, a: Expr<'g>, b: Expr<'g>) -> Option<Expr<'g>> {
    let (left, right) = (a.bounds(), b.bounds());
    let (always, never) = match function {
        Binary::Equal => (a == b, left.high < right.low || right.high < left.low),
        Binary::LessOrEqual => (left.high <= right.low, left.low > right.high),
        _ => (left.high < right.low, left.low >= right.high),
    };
    if (always || never) && !left.may_fail && !right.may_fail {
        return Some(a.constant(f64::from(always)));
    }
    // A positive factor does not change a sign.
    let (p, q) = b.parts(Binary::Mul).or_else(|| b.parts(Binary::Div)).filter(|_| a.is(0.0))?;
    match (p.is_positive(), q.is_positive()) {
        (_, true) => Some(a.binary(function, p)),
        (true, _) => Some(a.binary(function, q)),
        _ => None,
    }
}

fn select<'g>(condition: Expr<'g>, then: Expr<'g>, otherwise: Expr<'g>) -> Option<Expr<'g>> {
    match condition.as_constant() {
        Some(0.0) => Some(otherwise),
        Some(value) => Some(if value.is_nan() { condition } else { then }),
        None => (then == otherwise && !condition.bounds().may_fail).then_some(then),
    }
}
