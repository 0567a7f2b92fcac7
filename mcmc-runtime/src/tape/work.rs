//! What instructions cost. The planner compares programs by this, and never by the clock.

use super::{Operation, Place};
use crate::numeric::math::Function;
use mcmc_core::expr::{Binary, Unary};

/// Roughly the nanoseconds that an operation takes on one vector.
pub fn work(operation: &Operation) -> f64 {
    match operation {
        Operation::Load(place) => place_work(place),
        Operation::Call(Function::Unary(Unary::Abs | Unary::Floor | Unary::Possible), ..) => 0.5,
        Operation::Call(Function::Unary(Unary::Exp | Unary::Ln | Unary::Ln1p | Unary::Logistic), ..) => 3.0,
        Operation::Call(Function::Unary(Unary::Softplus) | Function::LnAddExp, ..) => 5.0,
        Operation::Call(Function::Tail, ..) => 2.5,
        Operation::Call(Function::LogisticByTail, ..) => 1.2,
        Operation::Call(..) => 12.0,
        Operation::Recip(_) | Operation::Sqrt(_) | Operation::Binary(Binary::Div, ..) => 1.2,
        Operation::Dot(products) => 0.3 * products.len() as f64 + 0.2,
        Operation::Largest(inputs) => 0.3 * inputs.len() as f64,
        Operation::Choice(inputs) => 10.0 + inputs.len() as f64,
        Operation::Incomplete(..) => 2000.0,
        Operation::External(_, inputs) => 300.0 + 10.0 * inputs.len() as f64,
        Operation::Noise(_, inputs) if inputs.is_empty() => 15.0,
        Operation::Noise(..) => 120.0,
        _ => 0.7,
    }
}

pub fn place_work(place: &Place) -> f64 {
    match place {
        Place::Fixed(_) | Place::Consecutive(_) => 0.5,
        Place::Listed(..) => 2.0,
        Place::Computed(..) => 8.0,
    }
}
