//! What lies outside the algebra and is computed by plain code: the user's functions and
//! distributions, and matrix decompositions.

mod argument;
mod distribution;
mod ising;
pub mod linear;
mod native;
mod site;

pub use argument::ArrayArgument;
pub use distribution::{ArrayDistribution, Cumulative, Distribution, scalar, whole};
pub use ising::Ising;
pub use native::native;
pub use site::{Argument, Memo, Site};

use crate::data::{Array, Number, Table};
use std::any::Any;
use std::sync::OnceLock;

/// A function that a model calls.
pub type Function = fn(&[&Value]) -> Value;

/// An argument or a result.
pub enum Value {
    /// A number. NaN also stands for an array that could not be computed.
    Number(f64),
    /// An array, and once it has been passed, its copy in the type that the function takes.
    Array(Table, OnceLock<Box<dyn Any + Send + Sync>>),
}

impl Value {
    /// A copy of a number or an array.
    pub fn of<A: Array + ?Sized>(value: &A) -> Self {
        if A::RANK == 0 { Self::Number(value.at(&[])) } else { Table::of(value).into() }
    }

    /// A result that must be one number.
    pub fn number(value: impl Number) -> Self {
        Self::Number(value.at(&[]))
    }

    /// The result of a call that could be made, or NaN.
    pub fn or_invalid(call: impl FnOnce() -> Option<Self>) -> Self {
        call().unwrap_or(Self::Number(f64::NAN))
    }

    fn table(&self) -> Option<&Table> {
        if let Self::Array(table, _) = self { Some(table) } else { None }
    }

    /// The element at a full index, or NaN.
    pub fn at(&self, index: &[f64]) -> f64 {
        match self {
            Self::Number(value) => *value,
            Self::Array(table, _) => {
                table.shape.find(index).map_or(f64::NAN, |position| table.values[position])
            }
        }
    }

    /// The length of the row at a partial index, or NaN.
    pub fn length(&self, index: &[f64]) -> f64 {
        let length =
            |table: &Table| Some(table.shape.children(index.len(), table.shape.find(index)?).len() as f64);
        self.table().and_then(length).unwrap_or(f64::NAN)
    }
}

impl From<Table> for Value {
    fn from(table: Table) -> Self {
        Self::Array(table, OnceLock::new())
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.table().is_some() && self.table() == other.table()
    }
}
