//! Writing expressions as arithmetic.

use super::{Binary, Expr, Op, Unary};
use crate::special::Incomplete;
use std::ops::{Add, Div, Mul, Neg, Not, Sub};

/// An expression, or a number that can become one.
pub trait Operand<'g>: Copy {
    fn beside(self, other: Expr<'g>) -> Expr<'g>;
}

impl<'g> Operand<'g> for Expr<'g> {
    fn beside(self, _: Expr<'g>) -> Expr<'g> {
        self
    }
}

impl<'g> Operand<'g> for f64 {
    fn beside(self, other: Expr<'g>) -> Expr<'g> {
        other.constant(self)
    }
}

macro_rules! binary_methods {
    ($($(#[$doc:meta])* $method:ident = $function:ident;)*) => {
        $($(#[$doc])* pub fn $method(self, other: impl Operand<'g>) -> Self {
            self.binary(Binary::$function, other.beside(self))
        })*
    };
}

impl<'g> Expr<'g> {
    pub fn unary(self, function: Unary) -> Self {
        self.graph.build(Op::Unary(function), &[self])
    }

    pub fn binary(self, function: Binary, other: Self) -> Self {
        self.graph.build(Op::Binary(function), &[self, other])
    }

    binary_methods! {
        /// The product, which is 0 wherever `self` is.
        weigh = Weigh;
        pow = Pow;
        at_most = Min;
        at_least = Max;
        ln_rising = LnRising;
        less = Less;
        less_or_equal = LessOrEqual;
        equals = Equal;
        seam = Seam;
        within = Within;
        agree = Agree;
    }

    pub fn select(self, then: impl Operand<'g>, otherwise: impl Operand<'g>) -> Self {
        self.graph.build(Op::Select, &[self, then.beside(self), otherwise.beside(self)])
    }

    pub fn and(self, other: Self) -> Self {
        self.select(other, 0.0)
    }

    pub fn or(self, other: Self) -> Self {
        self.select(1.0, other)
    }

    pub fn is_above(self, value: f64) -> Self {
        self.constant(value).less(self)
    }

    pub fn is_at_least(self, value: f64) -> Self {
        self.constant(value).less_or_equal(self)
    }

    pub fn sqrt(self) -> Self {
        self.pow(0.5)
    }

    pub fn square(self) -> Self {
        self.pow(2.0)
    }

    pub fn recip(self) -> Self {
        self.pow(-1.0)
    }

    pub fn logit(self) -> Self {
        self.ln() - (1.0 - self).ln()
    }

    pub fn incomplete(function: Incomplete, args: &[Self]) -> Self {
        args[0].graph.build(Op::Incomplete(function, None), args)
    }
}

macro_rules! arithmetic {
    ($($trait:ident $method:ident |$a:ident, $b:ident| $body:expr;)*) => {$(
        impl<'g, T: Operand<'g>> $trait<T> for Expr<'g> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                let ($a, $b) = (self, other.beside(self));
                $body
            }
        }

        impl<'g> $trait<Expr<'g>> for f64 {
            type Output = Expr<'g>;

            fn $method(self, other: Expr<'g>) -> Expr<'g> {
                other.constant(self).$method(other)
            }
        }
    )*};
}

arithmetic! {
    Add add |a, b| a.graph.sum(&[a, b]);
    Sub sub |a, b| a.graph.sum(&[a, -b]);
    Mul mul |a, b| a.binary(Binary::Mul, b);
    Div div |a, b| a.binary(Binary::Div, b);
}

impl Neg for Expr<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self * -1.0
    }
}

impl Not for Expr<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.equals(0.0)
    }
}
