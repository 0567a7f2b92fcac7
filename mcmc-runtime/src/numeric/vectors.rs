//! Vectorised arithmetic on slices.

use super::math::{self, Function};
use super::{LANES, Lanes};
use fearless_simd::{Level, dispatch, f64x8 as Vector, prelude::*};
use mcmc_core::expr::Unary;
use std::cell::Cell;

/// Below this length, choosing an instruction set costs more than it saves.
const SHORT: usize = 12;

#[cfg_attr(optimised, inline(always))]
pub fn dot_with<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let ((a_vectors, a_rest), (b_vectors, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut totals = [Vector::splat(simd, 0.0); 2];
    for (a, b) in a_vectors.iter().zip(b_vectors) {
        totals =
            [totals[1], Vector::load_array_ref(simd, a).mul_add(Vector::load_array_ref(simd, b), totals[0])];
    }
    (totals[0] + totals[1]).reduce_sum() + short_dot(a_rest, b_rest)
}

#[cfg_attr(optimised, inline(always))]
fn short_dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    if a.len() < SHORT { short_dot(a, b) } else { dispatch!(Level::new(), simd => dot_with(simd, a, b)) }
}

/// Adds `scale` times `other` to `target`.
#[cfg_attr(optimised, inline(always))]
pub fn add_scaled_inline(target: &mut [f64], scale: f64, other: &[f64]) {
    for (target, other) in target.iter_mut().zip(other) {
        *target += scale * other;
    }
}

pub fn add_scaled(target: &mut [f64], scale: f64, other: &[f64]) {
    if target.len() < SHORT {
        add_scaled_inline(target, scale, other);
    } else {
        dispatch!(Level::new(), _ => add_scaled_inline(target, scale, other));
    }
}

/// Applies a function in place, to a whole number of vectors.
pub fn map(function: Unary, values: &mut [f64]) {
    let cells: [Cell<Lanes>; 8] = Default::default();
    dispatch!(Level::new(), simd => for vectors in values.as_chunks_mut::<LANES>().0.chunks_mut(cells.len()) {
        let cells = &cells[..if vectors.len() == 1 { 1 } else { vectors.len().next_multiple_of(4) }];
        for (k, cell) in cells.iter().enumerate() {
            cell.set(Lanes(vectors[k.min(vectors.len() - 1)]));
        }
        math::apply(simd, Function::Unary(function), [cells; 2], cells);
        for (lanes, cell) in vectors.iter_mut().zip(cells) {
            *lanes = cell.get().0;
        }
    });
}

/// A function of each of any number of values.
pub fn mapped(function: Unary, values: impl ExactSizeIterator<Item = f64>) -> Vec<f64> {
    let (count, mut all) = (values.len(), Vec::with_capacity(values.len() + LANES));
    all.extend(values);
    all.resize(count.next_multiple_of(LANES), 1.0);
    map(function, &mut all);
    all.truncate(count);
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vector_functions_agree_with_scalar_ones() {
        use Unary::*;
        let sizes =
            (-2400..2400).map(|k| (f64::from(k) / 80.0).exp()).chain((0..3200).map(|k| f64::from(k) / 80.0));
        let edges = [0.0, 1.0, 1e-310, 1e-200, 700.0, 1e200, f64::INFINITY, f64::NAN];
        let sizes: Vec<f64> = sizes.chain(edges).collect();
        let inputs: Vec<f64> = sizes.iter().copied().chain(sizes.iter().map(|x| -x)).collect();
        for function in [Exp, Ln, Ln1p, Ln1mExp, Softplus, Logistic, NormalCdf, LnNormalCdf, LnGamma, Digamma]
        {
            let mut outputs = inputs.clone();
            map(function, &mut outputs);
            for (&x, got) in inputs.iter().zip(outputs) {
                let wanted = function.apply(x);
                // These two cross zero, and the normal's tail inherits the rounding of x².
                let floor = if matches!(function, LnGamma | Digamma) { 10.0 } else { 1e-290 };
                let slack = if matches!(function, NormalCdf | LnNormalCdf) {
                    1.0 + x.abs().min(40.0).powi(2)
                } else {
                    1.0
                };
                let is_close = (got - wanted).abs() <= 2e-15 * slack * wanted.abs().max(floor);
                assert!(
                    is_close || got == wanted || (got.is_nan() && wanted.is_nan()),
                    "{function:?}({x}) = {got}, not {wanted}"
                );
            }
        }
    }
}
