//! What the `model!` macro and the runtime both need: an expression algebra, the families
//! written in it, the detection of conjugacy, and the description of a model that one hands
//! to the other. Users depend on `mcmc-model`, not on this crate.

pub mod conjugacy;
pub mod expr;
pub mod family;
pub mod ir;
pub mod special;
