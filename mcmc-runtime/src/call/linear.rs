//! Decompositions of a symmetric positive definite matrix, stored by rows. They work on numbers,
//! and on expressions, which unrolls a small one into the algebra.

use crate::numeric::vectors;
use mcmc_core::expr::{Decomposition, Expr};
use nalgebra::DMatrix;
use std::ops::{Mul, Neg, Sub};

pub trait Entry: Copy + Sub<Output = Self> + Mul<Output = Self> + Neg<Output = Self> {
    fn dot(zero: Self, a: &[Self], b: &[Self]) -> Self;
    fn root(self) -> Self;
    fn recip(self) -> Self;
}

impl Entry for f64 {
    fn dot(_: Self, a: &[Self], b: &[Self]) -> Self {
        vectors::dot(a, b)
    }

    fn root(self) -> Self {
        if self > 0.0 { self.sqrt() } else { f64::NAN }
    }

    fn recip(self) -> Self {
        1.0 / self
    }
}

impl Entry for Expr<'_> {
    fn dot(zero: Self, a: &[Self], b: &[Self]) -> Self {
        zero.graph().sum(&a.iter().zip(b).map(|(&a, &b)| a * b).collect::<Vec<_>>())
    }

    fn root(self) -> Self {
        self.sqrt()
    }

    fn recip(self) -> Self {
        self.pow(-1.0)
    }
}

pub fn transposed<T: Copy>(matrix: &[T], n: usize) -> Vec<T> {
    let mut out = matrix.to_vec();
    for (j, row) in out.chunks_exact_mut(n.max(1)).enumerate() {
        row.iter_mut().zip(matrix.chunks_exact(n)).for_each(|(entry, from)| *entry = from[j]);
    }
    out
}

/// One decomposition, from the one before it.
pub fn step<T: Entry>(into: Decomposition, from: &[T], n: usize, zero: T) -> Vec<T> {
    let mut out = vec![zero; n * n];
    match into {
        Decomposition::Cholesky => {
            // The entries of a column do not wait for each other, as those of a row would.
            for j in 0..n {
                let mut reciprocal = zero;
                for i in j..n {
                    let rest = from[i * n + j] - T::dot(zero, &out[i * n..][..j], &out[j * n..][..j]);
                    out[i * n + j] = if i > j { rest * reciprocal } else { rest.root() };
                    if i == j {
                        reciprocal = out[j * n + j].recip();
                    }
                }
            }
            out
        }
        Decomposition::Whitener => {
            for i in 0..n {
                let reciprocal = from[i * n + i].recip();
                out[i * n + i] = reciprocal;
                for j in 0..i {
                    out[j * n + i] = -T::dot(zero, &from[i * n..][j..i], &out[j * n..][j..i]) * reciprocal;
                }
            }
            transposed(&out, n)
        }
        Decomposition::Inverse => {
            let columns = transposed(from, n);
            for (i, j) in (0..n).flat_map(|i| (0..=i).map(move |j| (i, j))) {
                out[i * n + j] = T::dot(zero, &columns[i * n..][i..n], &columns[j * n..][i..n]);
                out[j * n + i] = out[i * n + j];
            }
            out
        }
    }
}

pub fn decomposed<T: Entry>(into: Decomposition, matrix: Vec<T>, n: usize, zero: T) -> Vec<T> {
    into.steps().iter().fold(matrix, |from, &into| step(into, &from, n, zero))
}

/// The derivatives in the lower triangle of a step's input, from those in its output.
pub fn pull_back(into: Decomposition, [input, output, adjoint]: [&[f64]; 3], n: usize) -> Vec<f64> {
    let matrix = |values: &[f64]| DMatrix::from_row_slice(n, n, values);
    let halve_diagonal = |mut matrix: DMatrix<f64>| {
        matrix.set_diagonal(&(matrix.diagonal() * 0.5));
        matrix.lower_triangle()
    };
    let adjoint = matrix(adjoint);
    let result = match into {
        Decomposition::Cholesky => {
            let (lower, inverse) = (matrix(output), matrix(&step(Decomposition::Whitener, output, n, 0.0)));
            let half =
                inverse.transpose() * halve_diagonal(lower.transpose() * adjoint.lower_triangle()) * inverse;
            halve_diagonal(half.transpose() + half)
        }
        Decomposition::Whitener => {
            let upper = matrix(output).transpose();
            -(&upper * adjoint.lower_triangle() * &upper)
        }
        Decomposition::Inverse => matrix(input) * (adjoint.transpose() + adjoint),
    };
    result.lower_triangle().transpose().data.into()
}
