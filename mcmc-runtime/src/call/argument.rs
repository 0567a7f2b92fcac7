//! Turns the runtime's numbers and arrays into the types that a user's function asks for.

use super::Value;
use crate::data::FromRow;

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
