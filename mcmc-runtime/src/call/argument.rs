//! Turns the runtime's numbers and arrays into the types that a user's function asks for.

use super::Value;
use crate::data::{Array, Table, is_missing};

/// Something that can be read from a row of a table, if it has the right shape and values.
pub trait FromRow: Sized + Send + Sync + 'static {
    /// Reads the row of this number at this depth.
    fn read(table: &Table, depth: usize, row: usize) -> Option<Self>;
}

/// A type of one number.
#[diagnostic::on_unimplemented(
    message = "the model has one number here, but the function has `{Self}`",
    note = "a function that returns an array needs its type, as in `let x: Vec<f64> = self::f(..);`"
)]
pub trait Number: Array + FromRow + Copy {
    /// The same number, if this type has it.
    fn exactly(value: f64) -> Option<Self>;
}

macro_rules! numbers {
    ($($($number:ty)* = |$x:ident| $convert:expr;)*) => {$($(
        impl Number for $number {
            #[inline]
            fn exactly($x: f64) -> Option<Self> {
                $convert.filter(|_| !$x.is_nan())
            }
        }

        impl FromRow for $number {
            fn read(table: &Table, depth: usize, row: usize) -> Option<Self> {
                let $x = (depth == table.shape.rank()).then(|| table.values[row])?;
                $convert
            }
        }
    )*)*};
}

numbers! {
    f64 f32 = |x| Some(x as Self);
    usize u64 u32 u16 u8 isize i64 i32 i16 i8 = |x| (x as Self as f64 == x).then_some(x as Self);
    bool = |x| (x == 0.0 || x == 1.0).then_some(x == 1.0);
}

impl<T: Number> FromRow for Option<T> {
    fn read(table: &Table, depth: usize, row: usize) -> Option<Self> {
        if is_missing(*table.values.get(row)?) { Some(None) } else { T::read(table, depth, row).map(Some) }
    }
}

/// A field of the user's struct from its table, or else its number.
pub fn field<T: FromRow>(tables: &[Table], number: usize) -> Result<T, usize> {
    tables.get(number).and_then(|table| T::read(table, 0, 0)).ok_or(number)
}

impl<T: FromRow> FromRow for Vec<T> {
    fn read(table: &Table, depth: usize, row: usize) -> Option<Self> {
        let children = (depth < table.shape.rank()).then(|| table.shape.children(depth, row))?;
        children.map(|child| T::read(table, depth + 1, child)).collect()
    }
}

impl<T: FromRow, const N: usize> FromRow for [T; N] {
    fn read(table: &Table, depth: usize, row: usize) -> Option<Self> {
        Vec::read(table, depth, row)?.try_into().ok()
    }
}

/// A type of array.
#[diagnostic::on_unimplemented(
    message = "the model has an array here, but the function has `{Self}`",
    note = "an array is passed as a slice, a `Vec` or an array, of numbers or of further `Vec`s or arrays"
)]
pub trait ArrayArgument<'a>: Sized {
    /// The value in this type. A borrowed one is converted only once.
    fn lend(value: &'a Value) -> Option<Self>;
}

fn owned<T: FromRow>(value: &Value) -> Option<T> {
    T::read(value.table().filter(|table| !table.values.iter().any(|x| x.is_nan()))?, 0, 0)
}

pub fn borrowed<T: FromRow>(value: &Value) -> Option<&T> {
    let Value::Array(_, copy) = value else { return None };
    copy.get_or_init(|| Box::new(owned::<T>(value))).downcast_ref::<Option<T>>()?.as_ref()
}

macro_rules! arrays {
    ($([$($generics:tt)*] $array:ty = $lend:expr;)*) => {$(
        impl<'a, T: FromRow, $($generics)*> ArrayArgument<'a> for $array {
            fn lend(value: &'a Value) -> Option<Self> {
                $lend(value)
            }
        }
    )*};
}

arrays! {
    [] Vec<T> = owned;
    [const N: usize] [T; N] = owned;
    [] &'a Vec<T> = borrowed;
    [const N: usize] &'a [T; N] = borrowed;
    [] &'a [T] = |value| borrowed(value).map(Vec::as_slice);
}
