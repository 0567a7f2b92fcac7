//! Nested Rust values as flat tables, and the helpers that generated code reads them with.

mod array;
pub mod axes;
pub mod rank;
mod table;
mod typed;

#[cfg(feature = "csv")]
pub use array::MISSING;
pub use array::{Array, Grow, Nested, is_missing, range, widened};
pub use table::{Shape, Table, element_name};
pub use typed::{FromRow, Number, field};

/// The most times that one statement may run, and the most elements that one array may have.
pub const MOST_ROWS: usize = 100_000_000;
