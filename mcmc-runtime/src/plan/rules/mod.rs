//! Rules that find exact draws. Each either succeeds, or declines with a reason.
//!
//! A rule that integrates unknowns out leaves a posterior that does not hold them at all, so no
//! update can condition on a stale value. They are drawn back only to be recorded.

pub mod childless;
pub mod conjugate;
pub mod gaussian;
pub mod labels;

use super::posterior::Unknown;
use super::report::Method;
use crate::store::{Batch, Region};
use std::rc::Rc;

/// A rule's result, or why it does not apply.
pub type Outcome<T> = Result<T, String>;

/// The reason not to integrate out the parent of a continuous unknown that stays.
pub fn keep_for(child: &str) -> String {
    format!("{child} depends on it, and moves better with it kept")
}

/// An exact draw of some unknowns, given those that it reads.
pub struct ExactDraw<'g> {
    pub unknowns: Vec<Rc<Unknown<'g>>>,
    pub method: Method,
    pub reason: String,
    pub batches: Vec<Batch<'g>>,
    /// A derived region that holds only ones in a state where rounding has not spoilt the draw.
    pub audit: Option<Region>,
}
