//! Uniform access to scalars, `Option`s, `Vec`s and arrays. A bad index reads as NaN.

use super::{Shape, Table};
use num_traits::AsPrimitive;

/// Stands for `None`. No arithmetic produces this NaN, so it cannot be mistaken for a bad value.
pub const MISSING: f64 = f64::from_bits(0x7ff8_0000_0000_07a2);

/// Whether a value was read from a `None`.
pub fn is_missing(value: f64) -> bool {
    value.to_bits() == MISSING.to_bits()
}

/// The whole numbers from `from` up to but excluding `to`.
pub fn range(from: f64, to: f64) -> impl Iterator<Item = f64> {
    (from as i64..to as i64).map(|i| i as f64)
}

/// Something that a model can read numbers from.
pub trait Array {
    /// The number of indices.
    const RANK: usize;

    /// The element at a full index.
    fn at(&self, index: &[f64]) -> f64;

    /// The length of the row at a partial index.
    fn length(&self, _index: &[f64]) -> f64 {
        f64::NAN
    }

    /// Adds itself to a table, as a row at this depth.
    fn append_to(&self, table: &mut Table, _depth: usize) {
        table.values.push(self.at(&[]));
    }
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl Array for $number {
            const RANK: usize = 0;

            #[inline]
            fn at(&self, _: &[f64]) -> f64 {
                self.as_()
            }
        }
    )*};
}

numbers!(f64 f32 usize u64 u32 u16 u8 isize i64 i32 i16 i8);

impl Array for bool {
    const RANK: usize = 0;

    #[inline]
    fn at(&self, _: &[f64]) -> f64 {
        f64::from(*self)
    }
}

impl<T: Array> Array for Option<T> {
    const RANK: usize = 0;

    fn at(&self, index: &[f64]) -> f64 {
        self.as_ref().map_or(MISSING, |value| value.at(index))
    }
}

fn child<T>(row: &[T], position: f64) -> Option<&T> {
    row.get(position as usize).filter(|_| position >= 0.0)
}

impl<T: Array> Array for [T] {
    const RANK: usize = T::RANK + 1;

    fn at(&self, index: &[f64]) -> f64 {
        child(self, index[0]).map_or(f64::NAN, |inner| inner.at(&index[1..]))
    }

    fn length(&self, index: &[f64]) -> f64 {
        let Some((&first, rest)) = index.split_first() else { return self.len() as f64 };
        child(self, first).map_or(f64::NAN, |inner| inner.length(rest))
    }

    fn append_to(&self, table: &mut Table, depth: usize) {
        table.shape.push_row(depth, self.len());
        self.iter().for_each(|inner| inner.append_to(table, depth + 1));
    }
}

macro_rules! like_slices {
    ($([$($generics:tt)*] $container:ty;)*) => {$(
        impl<$($generics)*> Array for $container {
            const RANK: usize = T::RANK + 1;

            fn at(&self, index: &[f64]) -> f64 {
                self[..].at(index)
            }

            fn length(&self, index: &[f64]) -> f64 {
                self[..].length(index)
            }

            fn append_to(&self, table: &mut Table, depth: usize) {
                self[..].append_to(table, depth);
            }
        }
    )*};
}

like_slices! {
    [T: Array] Vec<T>;
    [T: Array] &[T];
    [T: Array, const N: usize] [T; N];
}

/// An array of `let`s, which grows as its elements are defined.
pub trait Grow: Default {
    /// Defines an element.
    fn set(&mut self, index: &[f64], value: f64);
}

impl Grow for f64 {
    #[inline]
    fn set(&mut self, _: &[f64], value: f64) {
        *self = value;
    }
}

impl<T: Grow> Grow for Vec<T> {
    fn set(&mut self, index: &[f64], value: f64) {
        let position = index[0] as usize;
        self.resize_with(self.len().max(position + 1), T::default);
        self[position].set(&index[1..], value);
    }
}

/// `Vec`s, to any depth, of something that can be made from an `E`.
pub trait Nested<E>: Sized {
    /// A row of a shape, from the elements at their positions.
    fn build(shape: &Shape, depth: usize, row: usize, element: &dyn Fn(usize) -> E) -> Self;

    /// A whole table.
    fn from_table(table: &Table) -> Self
    where
        E: From<f64>,
    {
        Self::build(&table.shape, 0, 0, &|element| table.values[element].into())
    }
}

impl<E, T: Nested<E>> Nested<E> for Vec<T> {
    fn build(shape: &Shape, depth: usize, row: usize, element: &dyn Fn(usize) -> E) -> Self {
        shape.children(depth, row).map(|child| T::build(shape, depth + 1, child, element)).collect()
    }
}

macro_rules! leaves {
    ($($to:ty = $convert:expr;)*) => {$(
        impl Nested<f64> for $to {
            fn build(_: &Shape, _: usize, row: usize, element: &dyn Fn(usize) -> f64) -> Self {
                $convert(element(row))
            }
        }
    )*};
}

leaves! {
    f64 = std::convert::identity;
    i64 = AsPrimitive::as_;
    bool = |value| value != 0.0;
}

/// A copy of an array with `f64` elements.
pub fn widened<T: Nested<f64>>(array: &impl Array) -> T {
    T::from_table(&Table::of(array))
}
