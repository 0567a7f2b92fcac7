//! The operations of an expression, and what each means on plain numbers.
//!
//! Every value is an `f64`: integers are exact below 2⁵³, and truth is 0 or 1. NaN marks an
//! invalid value, and spreads through comparisons and conditions as it does through arithmetic.

use crate::special::{self, Incomplete};
use serde::{Deserialize, Serialize};

/// What a node computes from its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    /// The number with these bits.
    Const(u64),
    Unary(Unary),
    Binary(Binary),
    /// `[condition, then, otherwise]`. The branch not taken has no effect.
    Select,
    Sum,
    LogSumExp,
    /// An incomplete function, or its derivative in the given argument.
    Incomplete(Incomplete, Option<u8>),
    /// A fresh random number for each row. The tag keeps equal-looking draws apart.
    Noise(Noise, u32),
    /// The scalar whose conditional is being derived.
    Target,

    // Only before the data are bound.
    /// The counter of a loop, fold or array.
    Counter(u32),
    /// An element, at the indices in the arguments.
    Element(Source),
    /// The length of the row at the indices in the arguments. An index that an unknown picks
    /// becomes NaN, for "any row": those rows must be equally long, so no length is random.
    Length(Source),
    /// Whether an element of this field is `None`.
    Missing(u32),
    /// `[from, to, body]`, combined over the counter.
    Fold(Fold, u32),
    /// `[length, body]`: the array of the body at each value of the counter.
    Array(u32),
    /// What a function outside the algebra returns. Its arguments may be arrays.
    Call(Callee),
    /// `[call, index..]`: an element of a call's result.
    Part,
    /// `[call, index..]`: the length of a row of a call's result, which no unknown may change.
    Extent,
    /// `[low, high, body]`: the least value of the counter at which the body holds, or `high`.
    /// Only simulation searches.
    Search {
        tag: u32,
        is_discrete: bool,
    },

    // Only after.
    /// Data with a value for each row.
    Column(u32),
    /// `[position]` in a column that serves as a table.
    Lookup(u32),
    /// `[position]` in a region of the state.
    Read(u32),
    /// A number from a call at this site of the store.
    External(u32),
}

/// A function that is computed by plain code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Callee {
    /// One of the user's, by its number.
    User(u32),
    /// `[symmetric matrix]`, of which the lower triangle is read. It is NaN unless positive definite.
    Matrix(Decomposition),
    /// `[nodes, edges]`: two rows. For each node, the least that it is connected to; and for each
    /// edge, whether it is a loop or repeats an earlier one.
    Components,
    /// `[nodes, edges, normal noise]`: a draw of the intrinsic field of unit sd.
    Field,
    /// `[value]`, computed once, so that its noise is drawn once.
    Same,
    /// `[vector]`, in ascending order.
    Sorted,
}

/// What is made of a matrix A. Each is made from the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Decomposition {
    /// The lower triangle L with LLᵀ = A.
    Cholesky,
    /// L⁻¹
    Whitener,
    Inverse,
}

impl Decomposition {
    /// The steps that lead from A to this.
    pub fn steps(self) -> &'static [Self] {
        &[Self::Cholesky, Self::Whitener, Self::Inverse][..=self as usize]
    }
}

/// An array of the model, by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Source {
    Field(u32),
    Variable(u32),
}

/// How a fold combines its terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Fold {
    Sum,
    Product,
    LogSumExp,
}

/// The variates from which every draw is built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Noise {
    /// On the open unit interval.
    Uniform,
    Normal,
    /// `[shape]`, at rate 1.
    Gamma,
    /// `[shape]`: the log of a gamma variate, which cannot underflow.
    LnGamma,
    /// `[rate]`
    Poisson,
    /// `[n, p]`
    Binomial,
    /// `[log weights..]`: the position of one of them.
    Choice,
    /// `[1 / mean]`, of shape 1.
    InverseGaussian,
    /// `[concentration]`, about 0.
    VonMises,
    /// `[b, z]`
    PolyaGamma,
    /// `[a, b, low, high]`: of density ∝ exp(a t − b g(t)) between the ends, for b ≥ 0.
    Between(Curve),
}

/// The convex function g of [`Noise::Between`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Curve {
    /// t²/2, for a normal.
    HalfSquare,
    /// For the log of a gamma.
    Exp,
    /// For the logit of a beta.
    Softplus,
}

macro_rules! unary_functions {
    ($($(#[$doc:meta])* $name:ident $method:ident = $function:expr;)*) => {
        /// A function of one number.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum Unary {
            $($(#[$doc])* $name,)*
        }

        impl Unary {
            #[inline]
            pub fn apply(self, x: f64) -> f64 {
                match self {
                    $(Self::$name => $function(x),)*
                }
            }
        }

        impl super::Expr<'_> {
            $($(#[$doc])* pub fn $method(self) -> Self {
                self.unary(Unary::$name)
            })*
        }
    };
}

unary_functions! {
    Exp exp = f64::exp;
    ExpM1 exp_m1 = f64::exp_m1;
    Ln ln = f64::ln;
    Ln1p ln_1p = f64::ln_1p;
    /// ln(1 − eˣ)
    Ln1mExp ln_1m_exp = special::ln_1m_exp;
    Softplus softplus = special::softplus;
    Logistic logistic = special::logistic;
    NormalCdf normal_cdf = special::normal_cdf;
    LnNormalCdf ln_normal_cdf = special::ln_normal_cdf;
    LnGamma ln_gamma = libm::lgamma;
    Digamma digamma = special::digamma;
    /// ln I₀(x) − x, for the modified Bessel function.
    LnScaledBessel ln_scaled_bessel = special::ln_scaled_bessel;
    /// I₁(x)/I₀(x) − 1
    BesselSlope bessel_slope = special::bessel_slope;
    Abs abs = f64::abs;
    Signum signum = f64::signum;
    Floor floor = f64::floor;
    Ceil ceil = f64::ceil;
    Round round = f64::round;
    Trunc trunc = f64::trunc;
    Cbrt cbrt = f64::cbrt;
    Sin sin = f64::sin;
    Cos cos = f64::cos;
    Tan tan = f64::tan;
    Asin asin = f64::asin;
    Acos acos = f64::acos;
    Atan atan = f64::atan;
    Sinh sinh = f64::sinh;
    Cosh cosh = f64::cosh;
    Tanh tanh = f64::tanh;
    Asinh asinh = f64::asinh;
    Acosh acosh = f64::acosh;
    Atanh atanh = f64::atanh;
    /// A log density, with −∞ in place of NaN.
    Possible possible = special::possible;
}

/// A function of two numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Binary {
    Mul,
    /// A product that is 0 wherever its first factor is, even beside ∞ or NaN.
    Weigh,
    Div,
    Pow,
    Rem,
    Min,
    Max,
    Atan2,
    /// ln Γ(a + n) − ln Γ(a), accurate when a dwarfs n.
    LnRising,
    Less,
    LessOrEqual,
    Equal,
    /// As `Less`, but it chooses between two spellings of one smooth function.
    Seam,
    /// An index, which is invalid unless it is below the length in the second argument.
    Within,
    /// A length, which is invalid unless it equals the second.
    Agree,
}

impl Binary {
    #[inline]
    pub fn apply(self, a: f64, b: f64) -> f64 {
        let unless_invalid = |x: f64| if a.is_nan() || b.is_nan() { f64::NAN } else { x };
        let first_if = |holds: bool| if holds { a } else { f64::NAN };
        match self {
            Self::Weigh if a == 0.0 => 0.0,
            Self::Mul | Self::Weigh => a * b,
            Self::Div => a / b,
            Self::Pow if b == 2.0 => a * a,
            Self::Pow if b == -1.0 => 1.0 / a,
            Self::Pow if b == 0.5 => a.sqrt(),
            Self::Pow => a.powf(b),
            Self::Rem => a % b,
            Self::Min => unless_invalid(a.min(b)),
            Self::Max => unless_invalid(a.max(b)),
            Self::Atan2 => a.atan2(b),
            Self::LnRising => special::ln_rising(a, b),
            Self::Less | Self::Seam => unless_invalid(f64::from(a < b)),
            Self::LessOrEqual => unless_invalid(f64::from(a <= b)),
            Self::Equal => unless_invalid(f64::from(a == b)),
            Self::Within => first_if(a >= 0.0 && a < b && a == a as i64 as f64),
            Self::Agree => first_if(a == b),
        }
    }

    /// Whether the result is a truth value.
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Less | Self::LessOrEqual | Self::Equal | Self::Seam)
    }
}

/// The meaning of [`Op::Select`].
#[inline]
pub fn select(condition: f64, then: impl FnOnce() -> f64, otherwise: impl FnOnce() -> f64) -> f64 {
    if condition == 0.0 {
        otherwise()
    } else if condition.is_nan() {
        condition
    } else {
        then()
    }
}

impl Op {
    /// The result on these arguments, for an operation that needs nothing else.
    pub fn apply(self, args: &[f64]) -> Option<f64> {
        Some(match self {
            Self::Const(bits) => f64::from_bits(bits),
            Self::Unary(function) => function.apply(args[0]),
            Self::Binary(function) => function.apply(args[0], args[1]),
            Self::Select => select(args[0], || args[1], || args[2]),
            Self::Sum => args.iter().fold(0.0, |total, x| total + x),
            Self::LogSumExp => special::log_sum_exp(args.iter().copied()),
            Self::Incomplete(function, partial) => function.apply(args, partial),
            _ => return None,
        })
    }
}
