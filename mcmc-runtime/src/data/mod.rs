//! Nested Rust values as flat tables, and the helpers that generated code reads them with.

mod array;
pub mod axes;
pub mod rank;
mod table;

#[cfg(feature = "csv")]
pub use array::MISSING;
pub use array::{Array, Grow, Nested, is_missing, range, widened};
pub use table::{Shape, Table, element_name};
