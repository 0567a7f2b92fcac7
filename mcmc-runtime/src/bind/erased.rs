//! A model as the runtime takes it, so that users' builds need not compile the runtime for each type.

use crate::call::Function;
use crate::data::Table;
use std::sync::Arc;

/// A model without its data.
#[derive(Clone, Copy)]
pub struct Definition {
    /// Its statements, as they were written.
    pub text: &'static str,
    /// The encoded [`mcmc_core::ir::Model`].
    pub graph: &'static [u8],
    /// What calls the user's own functions.
    pub functions: &'static [Function],
}

/// A model and its data, without their type.
#[derive(Clone)]
pub struct Erased {
    pub definition: Definition,
    pub tables: Arc<[Table]>,
    /// How far above its least value an unknown size may go.
    pub room: usize,
}
