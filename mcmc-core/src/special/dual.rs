//! Forward-mode differentiation, for the functions that iterate.

use std::ops::{Add, Div, Mul, Sub};

/// A value and its derivative.
#[derive(Clone, Copy)]
pub struct Dual {
    pub value: f64,
    pub slope: f64,
}

impl From<f64> for Dual {
    fn from(value: f64) -> Self {
        Self { value, slope: 0.0 }
    }
}

impl Dual {
    fn chain(self, value: f64, derivative: f64) -> Self {
        Self { value, slope: if self.slope == 0.0 { 0.0 } else { self.slope * derivative } }
    }

    pub fn ln(self) -> Self {
        self.chain(self.value.ln(), 1.0 / self.value)
    }

    /// ln(1 − x)
    pub fn ln_1m(self) -> Self {
        self.chain((-self.value).ln_1p(), 1.0 / (self.value - 1.0))
    }

    pub fn ln_1m_exp(self) -> Self {
        self.chain(super::ln_1m_exp(self.value), -1.0 / (-self.value).exp_m1())
    }

    pub fn ln_gamma(self) -> Self {
        self.chain(libm::lgamma(self.value), super::digamma(self.value))
    }
}

macro_rules! arithmetic {
    ($($trait:ident $method:ident |$a:ident, $b:ident| $slope:expr;)*) => {$(
        impl<T: Into<Dual>> $trait<T> for Dual {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                let ($a, $b): (Self, Self) = (self, other.into());
                Self { value: $a.value.$method($b.value), slope: $slope }
            }
        }
    )*};
}

arithmetic! {
    Add add |a, b| a.slope + b.slope;
    Sub sub |a, b| a.slope - b.slope;
    Mul mul |a, b| a.slope * b.value + a.value * b.slope;
    Div div |a, b| (a.slope - a.value / b.value * b.slope) / b.value;
}
