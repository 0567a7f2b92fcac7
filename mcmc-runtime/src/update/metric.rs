//! A linear change of coordinates that makes the posterior about round.
//!
//! It is a scale for each coordinate, then a stretch along a few directions. With gradients, the
//! covariance is taken as the geometric mean of that of the draws and the inverse of that of the
//! gradients, which is exact for a normal from any few points (Seyboldt, Carlson and Carpenter 2026).

use super::{Archive, Persist};
use crate::numeric::LANES;
use crate::numeric::vectors::{add_scaled_inline, dot, dot_with};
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

    pub fn variances(&self) -> Vec<f64> {
        self.moments(&self.draws).1
    }

    /// The mean and the variance of each coordinate.
    fn moments(&self, values: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let (size, share) = (values.len() / self.count, 1.0 / self.count as f64);
        let (rows, mut means, mut variances) = (values.chunks(size.max(1)), vec![0.0; size], vec![0.0; size]);
        rows.clone().for_each(|row| {
            means.iter_mut().zip(row).zip(values).for_each(|((mean, x), first)| *mean += x - first)
        });
        means.iter_mut().zip(values).for_each(|(mean, first)| *mean = first + share * *mean);
        rows.for_each(|row| {
            variances
                .iter_mut()
                .zip(row)
                .zip(&means)
                .for_each(|((variance, x), mean)| *variance += share * (x - mean).powi(2))
        });
        (means, variances)
    }

    /// A row for each draw, centred and in these units, whose Gram matrix is the covariance.
    fn centred(&self, values: &[f64], unit: impl Fn(usize) -> f64) -> DMatrix<f64> {
        let (means, root) = (self.moments(values).0, (self.count as f64).sqrt());
        DMatrix::from_fn(self.count, means.len(), |row, k| {
            (values[row * means.len() + k] - means[k]) / (unit(k) * root)
        })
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

    /// The scales, if they are all that there is to it.
    pub fn diagonal(&self) -> Option<&[f64]> {
        self.directions.is_empty().then_some(&self.scales)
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
        let (variances, (slopes, slope_variances)) = (window.variances(), window.moments(&window.gradients));
        let has_gradients = !slopes.is_empty();
        let mut has_moved = true;
        for (k, scale) in self.scales.iter_mut().enumerate() {
            let sd = variances[k].sqrt();
            let fitted = if has_gradients { (sd / slope_variances[k].sqrt()).sqrt() } else { sd };
            // The gradients bound the sd from below (Cramér and Rao), even in a chain that is stuck.
            let least = if has_gradients {
                (slope_variances[k] + slopes[k].powi(2)).powf(-0.5).min(10.0 * *scale)
            } else {
                0.0
            };
            // A density that is linear in a coordinate has a constant gradient.
            match [fitted.min(100.0 * sd).max(0.5 * least), sd].into_iter().find(|value| value.is_normal()) {
                Some(value) => *scale = value,
                None => has_moved = false,
            }
        }
        self.directions.clear();
        if is_dense && has_moved && self.scales.len() <= MOST_DENSE {
            let draws = window.centred(&window.draws, |k| self.scales[k]);
            let gradients =
                has_gradients.then(|| window.centred(&window.gradients, |k| 1.0 / self.scales[k]));
            // In round coordinates a gradient is minus its draw, and a direction of variance v adds (v − 1)²/v to this.
            let is_round = |gradients: &DMatrix<f64>| {
                (&draws + gradients).norm_squared() < (NEARLY_ROUND - 1.0).powi(2) / NEARLY_ROUND
            };
            if !gradients.as_ref().is_some_and(is_round) {
                self.directions = directions(&draws, gradients.as_ref()).unwrap_or_default();
            }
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
