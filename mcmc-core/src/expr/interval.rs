//! What is known of an expression's value without evaluating it.

use super::{Binary, Fold, Noise, Op, Unary};
use serde::{Deserialize, Serialize};

const INFINITY: f64 = f64::INFINITY;
/// As a lower end, this stands for "above 0".
const ABOVE_ZERO: f64 = f64::MIN_POSITIVE;

/// Bounds on a value in exact arithmetic: overflow and underflow are not counted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
    /// The value may be NaN instead, for a reason other than an index out of range.
    pub may_fail: bool,
}

impl Interval {
    pub const ANYTHING: Self = Self::REAL.failing_if(true);
    pub const REAL: Self = Self::new(-INFINITY, INFINITY);
    pub const NON_NEGATIVE: Self = Self::new(0.0, INFINITY);
    pub const POSITIVE: Self = Self::new(ABOVE_ZERO, INFINITY);
    pub const UNIT: Self = Self::new(0.0, 1.0);
    const OPEN_UNIT: Self = Self::new(ABOVE_ZERO, 1.0);

    pub const fn new(low: f64, high: f64) -> Self {
        Self { low, high, may_fail: false }
    }

    /// The values of a continuous unknown between two ends, which it never equals.
    pub fn open(low: f64, high: f64) -> Self {
        let high = if high == 1.0 { high.next_down() } else { high };
        Self::new(if low == 0.0 { ABOVE_ZERO } else { low }, high)
    }

    /// The smallest interval that holds these values.
    pub fn around(values: &[f64]) -> Self {
        let mut hull = Self::new(INFINITY, -INFINITY);
        for &x in values {
            hull.low = if x < hull.low { x } else { hull.low };
            hull.high = if x > hull.high { x } else { hull.high };
            hull.may_fail |= x.is_nan();
        }
        if hull.low > hull.high { Self::ANYTHING } else { hull }
    }

    pub fn union(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
            .failing_if(self.may_fail || other.may_fail)
    }

    pub(crate) const fn failing_if(mut self, may_fail: bool) -> Self {
        self.may_fail |= may_fail;
        self
    }

    pub fn is_positive(self) -> bool {
        self.low > 0.0 && !self.may_fail
    }

    pub fn is_non_negative(self) -> bool {
        self.low >= 0.0 && !self.may_fail
    }

    pub fn is_finite(self) -> bool {
        self.low.is_finite() && self.high.is_finite() && !self.may_fail
    }

    fn between(a: f64, b: f64) -> Self {
        if a.is_nan() || b.is_nan() { Self::ANYTHING } else { Self::new(a.min(b), a.max(b)) }
    }

    fn positive_if(mut self, is_positive: bool) -> Self {
        if is_positive {
            self.low = self.low.max(ABOVE_ZERO);
        }
        self
    }

    fn abs(self) -> Self {
        Self::new(self.low.max(-self.high).max(0.0), self.high.max(-self.low))
    }

    fn times(self, other: Self) -> Self {
        let product = |a: f64, b: f64| if a == 0.0 || b == 0.0 { 0.0 } else { a * b };
        let corners = [self.low, self.high].map(|a| [product(a, other.low), product(a, other.high)]);
        Self::around(corners.as_flattened()).positive_if(self.low > 0.0 && other.low > 0.0)
    }

    fn power(self, exponent: Self) -> Self {
        let c = exponent.low;
        if c != exponent.high {
            let is_valid = self.low >= 0.0;
            return if is_valid { Self::NON_NEGATIVE.positive_if(self.low > 0.0) } else { Self::ANYTHING };
        }
        let base = if c % 2.0 == 0.0 { self.abs() } else { self };
        if base.low >= 0.0 {
            Self::between(base.low.powf(c), base.high.powf(c)).positive_if(base.low > 0.0)
        } else if c.fract() == 0.0 {
            Self::REAL
        } else {
            Self::ANYTHING
        }
    }

    fn unary(self, function: Unary) -> Self {
        use Unary::*;
        let monotone = || Self::between(function.apply(self.low), function.apply(self.high));
        match function {
            Exp | Softplus | Logistic | NormalCdf => monotone().positive_if(true),
            Ln | Ln1p | Ln1mExp | ExpM1 | Signum | Floor | Ceil | Round | Trunc | Cbrt | Asin | Acos
            | Atan | Sinh | Tanh | Asinh | Acosh | Atanh => monotone(),
            LnNormalCdf => Self::new(-INFINITY, 0.0),
            Abs => self.abs(),
            Cosh => Self::new(1.0, INFINITY),
            Sin | Cos => Self::new(-1.0, 1.0),
            LnGamma | Digamma | LnScaledBessel | BesselSlope | Tan | Possible => Self::REAL,
        }
    }

    fn binary(self, function: Binary, other: Self) -> Self {
        use Binary::*;
        match function {
            Mul | Weigh => self.times(other),
            Div => {
                let is_zero_over_zero = self.abs().low == 0.0 && other.abs().low == 0.0;
                self.times(other.power(Self::new(-1.0, -1.0))).failing_if(is_zero_over_zero)
            }
            Pow => self.power(other),
            Rem if self.low >= 0.0 && other.low > 0.0 => Self::new(0.0, other.high),
            Min => Self::new(self.low.min(other.low), self.high.min(other.high)),
            Max => Self::new(self.low.max(other.low), self.high.max(other.high)),
            Less | LessOrEqual | Equal | Seam => Self::UNIT,
            // From 0 whatever the index is, lest a choice among literals fold away and lose its NaN.
            Within => Self::new(0.0, self.high.min(other.high - 1.0).max(0.0)),
            Agree => self,
            Rem => Self::ANYTHING,
            Atan2 | LnRising => Self::REAL,
        }
    }

    /// The bounds of an operation's result, given those of its arguments.
    pub(super) fn of(op: Op, args: &[Self]) -> Self {
        let bounds = match op {
            Op::Const(bits) => Self::around(&[f64::from_bits(bits)]),
            Op::Unary(Unary::Possible) => return Self::REAL,
            Op::Unary(function) => args[0].unary(function),
            Op::Binary(function) => args[0].binary(function, args[1]),
            Op::Select => args[1].union(args[2]),
            Op::Sum => Self::between(args.iter().map(|a| a.low).sum(), args.iter().map(|a| a.high).sum()),
            Op::Fold(Fold::Sum, _) if args[2].low >= 0.0 => {
                Self::NON_NEGATIVE.positive_if(args[2].low > 0.0 && args[0].high < args[1].low)
            }
            Op::Fold(Fold::Product, _) if args[2].low >= 0.0 => {
                Self::new(0.0, if args[2].high <= 1.0 { 1.0 } else { INFINITY })
                    .positive_if(args[2].low > 0.0)
            }
            Op::Array(_) => args[1],
            Op::Noise(Noise::Uniform, _) => Self::OPEN_UNIT,
            Op::Noise(Noise::Gamma | Noise::InverseGaussian, _) => Self::POSITIVE,
            Op::Noise(Noise::Binomial | Noise::Poisson | Noise::PolyaGamma, _) => Self::NON_NEGATIVE,
            Op::Part | Op::External(_) => Self::ANYTHING,
            Op::Extent => return Self::NON_NEGATIVE,
            Op::Length(_) => Self::NON_NEGATIVE,
            Op::Missing(_) => Self::UNIT,
            _ => Self::REAL,
        };
        bounds.failing_if(args.iter().any(|a| a.may_fail))
    }
}
