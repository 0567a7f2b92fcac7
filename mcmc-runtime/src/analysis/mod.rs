//! What a fit or a model can be asked: predictions, cross-validation, calibration and gradients.

mod calibration;
mod comparison;
mod elpd;
mod gradient;
pub mod integration;
mod points;
mod pointwise;
mod predict;
mod reuse;

pub use calibration::Calibration;
pub use comparison::{Comparison, Standing, compare};
pub use elpd::Elpd;
pub use gradient::Gradient;
pub use pointwise::exported_log_likelihood;
pub use predict::Predictor;
