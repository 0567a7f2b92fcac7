//! A linear change of coordinates that makes the posterior about round.
//!
//! It is a scale for each coordinate, then a stretch along a few directions. With gradients, the
//! covariance is taken as the geometric mean of that of the draws and the inverse of that of the
//! gradients, which is exact for a normal from any few points (Seyboldt, Carlson and Carpenter).

use super::{Archive, Persist};
use crate::tape::LANES;
use crate::tape::vectors::{add_scaled_inline, dot, dot_with};
use fearless_simd::{Level, dispatch};
use nalgebra::{DMatrix, SymmetricEigen};

/// Above this many coordinates, only their scales are fitted.
const MOST_DENSE: usize = 200;
/// A direction whose variance is within this factor of 1 is not worth its cost.
const NEARLY_ROUND: f64 = 1.5;

/// Draws, and their gradients if there are any.
#[derive(Default)]
pub struct Window {
    draws: Vec<f64>,
    gradients: Vec<f64>,
    count: usize,
}

impl Window {
    pub fn push(&mut self, x: &[f64], gradient: Option<&[f64]>) {
        self.draws.extend(x);
        self.gradients.extend(gradient.unwrap_or_default());
        self.count += 1;
    }

    pub fn len(&self) -> usize {
        self.count
    }

    /// A row for each draw, centred, and scaled so that its Gram matrix is the covariance.
    fn centred(&self, values: &[f64]) -> DMatrix<f64> {
        let mut matrix = DMatrix::from_row_slice(self.count, values.len() / self.count, values);
        for mut column in matrix.column_iter_mut() {
            column.add_scalar_mut(-column.mean());
        }
        matrix / (self.count as f64).sqrt()
    }
}

pub struct Metric {
    pub scales: Vec<f64>,
    /// Orthogonal unit vectors, each with its stretch less one.
    directions: Vec<(Vec<f64>, f64)>,
    shares: Vec<f64>,
}

impl Persist for Metric {
    fn persist(&mut self, archive: &mut Archive) {
        archive.all([&mut self.scales, &mut self.directions, &mut self.shares]);
    }
}

impl Metric {
    pub fn unit(size: usize) -> Self {
        Self { scales: vec![1.0; size], directions: Vec::new(), shares: Vec::new() }
    }

    /// Takes a vector from the round coordinates to the target's.
    pub fn stretch(&mut self, vector: &mut [f64]) {
        self.along_directions(vector);
        vector.iter_mut().zip(&self.scales).for_each(|(value, scale)| *value *= scale);
    }

    /// The transpose, which takes a gradient to the round coordinates.
    pub fn pull_back(&mut self, gradient: &[f64], out: &mut [f64]) {
        out.iter_mut().zip(gradient).zip(&self.scales).for_each(|((out, value), scale)| *out = value * scale);
        self.along_directions(out);
    }

    fn along_directions(&mut self, vector: &mut [f64]) {
        if vector.len() < LANES {
            for (direction, stretch) in &self.directions {
                let share = stretch * dot(direction, vector);
                add_scaled_inline(vector, share, direction);
            }
            return;
        }
        dispatch!(Level::new(), simd => {
            for (share, (direction, stretch)) in self.shares.iter_mut().zip(&self.directions) {
                *share = stretch * dot_with(simd, direction, vector);
            }
            // Four at a time, the vector is stored less often.
            let ((shares, other_shares), (fours, others)) = (self.shares.as_chunks::<4>(), self.directions.as_chunks::<4>());
            for (shares, four) in shares.iter().zip(fours) {
                let [a, b, c, d] = four.each_ref().map(|(direction, _)| &direction[..vector.len()]);
                for (k, value) in vector.iter_mut().enumerate() {
                    *value += (shares[0] * a[k] + shares[1] * b[k]) + (shares[2] * c[k] + shares[3] * d[k]);
                }
            }
            for (&share, (direction, _)) in other_shares.iter().zip(others) {
                add_scaled_inline(vector, share, direction);
            }
        });
    }

    /// Fits the scales, and the directions too if `is_dense`. Returns whether there was enough to go on.
    pub fn fit(&mut self, window: &Window, is_dense: bool) -> bool {
        if window.count < 3 {
            return false;
        }
        let (mut draws, mut gradients) = (window.centred(&window.draws), window.centred(&window.gradients));
        let has_gradients = !gradients.is_empty();
        let mut has_moved = true;
        for (k, scale) in self.scales.iter_mut().enumerate() {
            let sd = draws.column(k).norm();
            let fitted = if has_gradients { (sd / gradients.column(k).norm()).sqrt() } else { sd };
            // The gradients bound the sd from below (Cramér and Rao), even in a chain that is stuck.
            let squares = window.gradients.iter().skip(k).step_by(draws.ncols()).map(|slope| slope * slope);
            let least = (window.count as f64 / squares.sum::<f64>()).sqrt().min(10.0 * *scale);
            // A density that is linear in a coordinate has a constant gradient.
            match [fitted.min(100.0 * sd).max(if has_gradients { 0.5 * least } else { 0.0 }), sd]
                .into_iter()
                .find(|value| value.is_normal())
            {
                Some(value) => *scale = value,
                None => has_moved = false,
            }
            draws.column_mut(k).scale_mut(1.0 / *scale);
            gradients.column_iter_mut().skip(k).take(1).for_each(|mut column| column *= *scale);
        }
        self.directions.clear();
        if is_dense && has_moved && self.scales.len() <= MOST_DENSE {
            self.directions = directions(&draws, has_gradients.then_some(&gradients)).unwrap_or_default();
        }
        self.shares.resize(self.directions.len(), 0.0);
        has_moved
    }
}

/// The eigenvalues and eigenvectors of a symmetric matrix, unless it holds NaN or infinity.
pub fn eigen(matrix: DMatrix<f64>) -> Option<SymmetricEigen<f64, nalgebra::Dyn>> {
    let size = matrix.nrows();
    matrix
        .iter()
        .all(|value| value.is_finite())
        .then(|| SymmetricEigen::try_new(matrix, 1e-13, 100 * size))?
}

fn directions(draws: &DMatrix<f64>, gradients: Option<&DMatrix<f64>>) -> Option<Vec<(Vec<f64>, f64)>> {
    let (count, size) = draws.shape();
    // Directions that the draws do not span come out round.
    let ridge = if count > 2 * size && gradients.is_some() { 1e-6 } else { 0.1 * size as f64 / count as f64 };
    let covariance = |rows: &DMatrix<f64>| rows.transpose() * rows + DMatrix::identity(size, size) * ridge;
    let target = match gradients {
        None => covariance(draws),
        Some(gradients) => {
            // With G = LLᵀ, the solution of ΣGΣ = C is L⁻ᵀ (LᵀCL)^½ L⁻¹.
            let lower = covariance(gradients).cholesky()?.unpack();
            let mut inner = eigen(lower.transpose() * covariance(draws) * &lower)?;
            inner.eigenvalues.apply(|value| *value = value.max(0.0).sqrt());
            inner.eigenvectors = lower.tr_solve_lower_triangular(&inner.eigenvectors)?;
            inner.recompose()
        }
    };
    let SymmetricEigen { eigenvalues, eigenvectors } = eigen(target)?;
    let pairs = eigenvectors
        .column_iter()
        .zip(&eigenvalues)
        .filter(|&(_, &value)| value > 0.0 && value.max(1.0 / value) > NEARLY_ROUND);
    Some(pairs.map(|(vector, value)| (vector.as_slice().to_vec(), value.sqrt() - 1.0)).collect())
}
