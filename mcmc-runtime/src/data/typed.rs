//! Reads Rust's numbers, `Option`s and arrays back from tables.

use super::{Array, Table, is_missing};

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
