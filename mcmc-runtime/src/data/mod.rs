//! Nested Rust values as flat tables, and the helpers that generated code reads them with.

mod array;
pub mod axes;
pub mod rank;
mod table;

pub use array::{Array, Grow, MISSING, Nested, is_missing, range, widened};
pub use table::{Shape, Table, element_name};
