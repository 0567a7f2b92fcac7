//! Several SIMD vectors as one value. Each operation is issued for all of them in turn, so a long
//! chain of dependent operations keeps the processor's pipelines full.

use super::{LANES, Lanes};
use fearless_simd::{f64x8, mask64x8, prelude::*, u64x8};
use std::cell::Cell;

#[derive(Clone, Copy)]
pub struct Pack<S: Simd, const N: usize>(pub [f64x8<S>; N]);

#[derive(Clone, Copy)]
pub struct Mask<S: Simd, const N: usize>([mask64x8<S>; N]);

/// An array from a formula in its index. Unlike a closure, it is sure to be inlined.
macro_rules! each {
    (|$k:ident| $value:expr) => {{
        let $k = 0;
        let mut all = [$value; N];
        for $k in 1..N {
            all[$k] = $value;
        }
        all
    }};
}

/// A pack, or a number to fill one with.
pub trait Operand<S: Simd, const N: usize>: Copy {
    fn vector(self, simd: S, k: usize) -> f64x8<S>;
}

impl<S: Simd, const N: usize> Operand<S, N> for Pack<S, N> {
    #[cfg_attr(optimised, inline(always))]
    fn vector(self, _: S, k: usize) -> f64x8<S> {
        self.0[k]
    }
}

impl<S: Simd, const N: usize> Operand<S, N> for f64 {
    #[cfg_attr(optimised, inline(always))]
    fn vector(self, simd: S, _: usize) -> f64x8<S> {
        f64x8::splat(simd, self)
    }
}

macro_rules! methods {
    ($($result:ident $name:ident($($other:ident),*) = $method:ident;)*) => {$(
        #[cfg_attr(optimised, inline(always))]
        pub fn $name(self $(, $other: impl Operand<S, N>)*) -> $result<S, N> {
            $result(each!(|k| self.0[k].$method($($other.vector(self.simd(), k)),*)))
        }
    )*};
}

impl<S: Simd, const N: usize> Pack<S, N> {
    #[cfg_attr(optimised, inline(always))]
    pub fn splat(simd: S, value: f64) -> Self {
        Self([f64x8::splat(simd, value); N])
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn simd(self) -> S {
        self.0[0].simd
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn from_lanes(simd: S, lanes: &[[f64; LANES]]) -> Self {
        let lanes = &lanes[..N];
        Self(each!(|k| f64x8::load_array_ref(simd, &lanes[k])))
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn to_lanes(self) -> [[f64; LANES]; N] {
        each!(|k| self.0[k].to_array())
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn from_column(simd: S, column: &[Lanes]) -> Self {
        let column = &column[..N];
        Self(each!(|k| f64x8::load_array_ref(simd, &column[k].0)))
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn get(simd: S, cells: &[Cell<Lanes>]) -> Self {
        let cells = &cells[..N];
        Self(each!(|k| f64x8::load_array(simd, cells[k].get().0)))
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn put(self, cells: &[Cell<Lanes>]) {
        // An iterator over the vectors would copy them through the stack.
        for (k, cell) in cells[..N].iter().enumerate() {
            cell.set(Lanes(self.0[k].to_array()));
        }
    }

    methods! {
        Pack abs() = abs;
        Pack floor() = floor;
        Pack sqrt() = sqrt;
        Pack min(other) = min;
        Pack max(other) = max;
        Pack mul_add(factor, term) = mul_add;
        Mask is_nan() = is_nan;
        Mask equals(other) = simd_eq;
        Mask below(other) = simd_lt;
        Mask above(other) = simd_gt;
        Mask at_most(other) = simd_le;
        Mask at_least(other) = simd_ge;
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn recip(self) -> Self {
        Self::splat(self.simd(), 1.0) / self
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn is_within(self, low: f64, high: f64) -> bool {
        self.at_least(low).and(self.at_most(high)).all()
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn sum(self) -> f64 {
        let mut total = self.0[0];
        for k in 1..N {
            total += self.0[k];
        }
        total.reduce_sum()
    }

    /// 2ᵏ, from a number whose low bits hold k + 1023.
    #[cfg_attr(optimised, inline(always))]
    pub fn low_bits_as_exponent(self) -> Self {
        Self(each!(|k| f64x8::from_bits(self.bits(k) << 52)))
    }

    /// For a normal x = m 2ᵏ with m between √½ and √2: k, m and 2⁻ᵏ.
    #[cfg_attr(optimised, inline(always))]
    pub fn split_exponent(self) -> [Self; 3] {
        const ONE: u64 = 1f64.to_bits();
        const WHOLE: f64 = (1u64 << 52) as f64;
        let power =
            each!(|k| (self.bits(k) + (ONE - std::f64::consts::FRAC_1_SQRT_2.to_bits())) & (0x7ff << 52));
        [
            Self(each!(|k| f64x8::from_bits((power[k] >> 52) | WHOLE.to_bits()))) - (WHOLE + 1023.0),
            Self(each!(|k| f64x8::from_bits(self.bits(k) + ONE - power[k]))),
            Self(each!(|k| f64x8::from_bits(u64x8::splat(self.simd(), 2 * ONE) - power[k]))),
        ]
    }

    #[cfg_attr(optimised, inline(always))]
    fn bits(self, k: usize) -> u64x8<S> {
        self.0[k].to_bits()
    }
}

impl<S: Simd, const N: usize> Mask<S, N> {
    #[cfg_attr(optimised, inline(always))]
    pub fn select(self, then: impl Operand<S, N>, otherwise: impl Operand<S, N>) -> Pack<S, N> {
        let simd = self.0[0].token();
        Pack(each!(|k| self.0[k].select(then.vector(simd, k), otherwise.vector(simd, k))))
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn and(self, other: Self) -> Self {
        Self(each!(|k| self.0[k] & other.0[k]))
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn or(self, other: Self) -> Self {
        Self(each!(|k| self.0[k] | other.0[k]))
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn all(self) -> bool {
        let mut all = self.0[0];
        for k in 1..N {
            all &= self.0[k];
        }
        all.all_true()
    }
}

macro_rules! arithmetic {
    ($($trait:ident $method:ident)*) => {$(
        impl<S: Simd, const N: usize, T: Operand<S, N>> std::ops::$trait<T> for Pack<S, N> {
            type Output = Self;

            #[cfg_attr(optimised, inline(always))]
            fn $method(self, other: T) -> Self {
                Self(each!(|k| std::ops::$trait::$method(self.0[k], other.vector(self.simd(), k))))
            }
        }
    )*};
}

arithmetic!(Add add Sub sub Mul mul Div div);

impl<S: Simd, const N: usize> std::ops::Neg for Pack<S, N> {
    type Output = Self;

    #[cfg_attr(optimised, inline(always))]
    fn neg(self) -> Self {
        Self(each!(|k| -self.0[k]))
    }
}
