//! Climbs a density: by BFGS to a mode and its normal approximation, or by L-BFGS to near one.

use super::Target;
use super::metric::eigen;
use crate::numeric::vectors::{add_scaled, dot};
use nalgebra::{DMatrix, DVector};

const MOST_STEPS: usize = 200;
/// The steps that L-BFGS remembers.
const MEMORY: usize = 12;
const LEAST_LN_SCALE: f64 = -1.5;

#[derive(Clone)]
pub struct Mode {
    pub x: Vec<f64>,
    pub ln_density: f64,
    pub covariance: DMatrix<f64>,
    /// A matrix whose Gram matrix is the precision.
    root: DMatrix<f64>,
    /// The log of its mass, up to a constant.
    pub ln_mass: f64,
}

impl Mode {
    /// The squared distance of a point, in standard deviations.
    pub fn distance(&self, x: &[f64]) -> f64 {
        (&self.root * DVector::from_iterator(x.len(), x.iter().zip(&self.x).map(|(a, b)| a - b)))
            .norm_squared()
    }

    /// Whether a climb that has reached this point is sure to end here: it is at the top, or in the bulk
    /// and just as high as the normal approximation says.
    fn captures(&self, x: &[f64], ln_density: f64) -> bool {
        let (fall, bulk) = (self.ln_density - ln_density, 4.0 + x.len() as f64);
        (-0.5..bulk).contains(&fall) && {
            let distance = self.distance(x);
            (distance < 1.0 && fall < 2.0)
                || (distance < bulk && (fall - 0.5 * distance).abs() < 0.1 * distance)
        }
    }
}

/// Climbs from `x`. Returns nothing if that leads to a mode that is already known, or nowhere.
pub fn climb(target: &mut dyn Target, x: &[f64], known: &[Mode]) -> Option<Mode> {
    let size = x.len();
    let mut climber = Climber::new(target, x)?;
    let mut inverse =
        DMatrix::identity(size, size) / dot(&climber.gradient, &climber.gradient).sqrt().max(1.0);
    // BFGS can stall in a narrow valley; the true curvature shows whether it has, and frees it.
    let mut mode = None;
    for _ in 0..8 {
        let before = climber.ln_density;
        climber.ascend(target, &mut inverse, known)?;
        if mode.is_some() && climber.ln_density < before + 0.05 {
            break;
        }
        let here = mode.insert(climber.laplace(target, &inverse));
        inverse.copy_from(&here.covariance);
        let gradient = DVector::from_column_slice(&climber.gradient);
        if gradient.dot(&(&inverse * &gradient)) < 0.05 {
            break;
        }
    }
    mode.filter(|mode| !known.iter().any(|other| other.captures(&mode.x, mode.ln_density)))
}

/// Moves `x` up to about the height of the posterior's bulk. A Hamiltonian trajectory that starts
/// far below gains so much speed that it overshoots.
pub fn approach(target: &mut dyn Target, x: &mut [f64]) {
    let Some(mut climber) = Climber::new(target, x) else { return };
    // Each step, the fall in the gradient over it, and their product.
    let mut history: Vec<(Vec<f64>, Vec<f64>, f64)> = Vec::new();
    let mut small_gains = 0;
    for _ in 0..MOST_STEPS {
        let mut direction = climber.gradient.clone();
        let back = |(step, fall, curvature): &(Vec<f64>, Vec<f64>, f64)| {
            let share = dot(step, &direction) / curvature;
            add_scaled(&mut direction, -share, fall);
            share
        };
        let shares: Vec<f64> = history.iter().rev().map(back).collect();
        let scale = history
            .last()
            .map_or(1.0 / dot(&direction, &direction).sqrt().max(1.0), |(_, fall, curvature)| {
                curvature / dot(fall, fall)
            });
        direction.iter_mut().for_each(|value| *value *= scale);
        for ((step, fall, curvature), share) in history.iter().zip(shares.iter().rev()) {
            let correction = share - dot(fall, &direction) / curvature;
            add_scaled(&mut direction, correction, step);
        }
        let mut fall = vec![0.0; x.len()];
        let Some((length, gain)) = climber.advance(target, &direction, &mut fall) else { break };
        small_gains = if gain < 0.05 + 0.002 * x.len() as f64 { small_gains + 1 } else { 0 };
        if small_gains == 4 {
            break;
        }
        direction.iter_mut().for_each(|value| *value *= length);
        let curvature = dot(&direction, &fall);
        if curvature > 0.0 {
            history.drain(..history.len().saturating_sub(MEMORY - 1));
            history.push((direction, fall, curvature));
        }
    }
    x.copy_from_slice(&climber.x);
}

/// What a point loses by being below the floors. Its share of the gradient is added too.
fn penalty(floors: &[usize], x: &[f64], gradient: &mut [f64]) -> f64 {
    let each = |&k: &usize| {
        let (depth, stiffness) = ((LEAST_LN_SCALE - x[k]).max(0.0), x.len() as f64);
        gradient[k] += 2.0 * stiffness * depth;
        stiffness * depth * depth
    };
    floors.iter().map(each).sum()
}

struct Climber {
    /// Coordinates that are pushed back when they fall below [`LEAST_LN_SCALE`].
    floors: Vec<usize>,
    x: Vec<f64>,
    ln_density: f64,
    gradient: Vec<f64>,
    trial: Vec<f64>,
    trial_gradient: Vec<f64>,
}

impl Climber {
    fn new(target: &mut dyn Target, x: &[f64]) -> Option<Self> {
        // The density of a hierarchy can grow without bound as its scales shrink.
        let floors = target.scales().to_vec();
        let mut gradient = x.to_vec();
        let ln_density = target.gradient(x, &mut gradient) - penalty(&floors, x, &mut gradient);
        let is_valid = ln_density.is_finite() && gradient.iter().all(|slope| slope.is_finite());
        is_valid.then(|| Self {
            floors,
            x: x.to_vec(),
            ln_density,
            gradient,
            trial: x.to_vec(),
            trial_gradient: x.to_vec(),
        })
    }

    /// Steps along a direction. Returns the length and the gain, and the fall in the gradient in `fall`.
    fn advance(
        &mut self,
        target: &mut dyn Target,
        direction: &[f64],
        fall: &mut [f64],
    ) -> Option<(f64, f64)> {
        let (length, ln_density) = self.search(target, direction)?;
        fall.iter_mut()
            .zip(&self.gradient)
            .zip(&self.trial_gradient)
            .for_each(|((fall, a), b)| *fall = a - b);
        std::mem::swap(&mut self.x, &mut self.trial);
        std::mem::swap(&mut self.gradient, &mut self.trial_gradient);
        Some((length, ln_density - std::mem::replace(&mut self.ln_density, ln_density)))
    }

    /// `inverse` is the estimate of the inverse of minus the Hessian.
    fn ascend(&mut self, target: &mut dyn Target, inverse: &mut DMatrix<f64>, known: &[Mode]) -> Option<()> {
        let size = self.x.len();
        let (mut direction, mut fall, mut image) = (vec![0.0; size], vec![0.0; size], vec![0.0; size]);
        let multiply = |matrix: &DMatrix<f64>, vector: &[f64], out: &mut [f64]| {
            out.iter_mut()
                .zip(matrix.as_slice().chunks(size))
                .for_each(|(out, column)| *out = dot(column, vector));
        };
        let mut small_gains = 0;
        for _ in 0..MOST_STEPS {
            multiply(inverse, &self.gradient, &mut direction);
            let Some((length, gain)) = self.advance(target, &direction, &mut fall) else { break };
            small_gains = if gain < 1e-3 { small_gains + 1 } else { 0 };
            if known.iter().any(|mode| mode.captures(&self.x, self.ln_density)) {
                return None;
            }
            let curvature = length * dot(&direction, &fall);
            if small_gains == 2 {
                break;
            } else if curvature > 0.0 {
                multiply(inverse, &fall, &mut image);
                let outer = (curvature + dot(&fall, &image)) / (curvature * curvature);
                for (k, column) in inverse.as_mut_slice().chunks_mut(size).enumerate() {
                    add_scaled(
                        column,
                        length * (outer * length * direction[k] - image[k] / curvature),
                        &direction,
                    );
                    add_scaled(column, -length * direction[k] / curvature, &image);
                }
            }
        }
        Some(())
    }

    /// A step that meets the weak Wolfe conditions, or failing that, any that gains. It is left in `trial`.
    fn search(&mut self, target: &mut dyn Target, direction: &[f64]) -> Option<(f64, f64)> {
        let slope = dot(direction, &self.gradient);
        let (mut short, mut long, mut length) = (0.0, f64::INFINITY, 1.0);
        for attempt in 0..if slope > 0.0 { 40 } else { 0 } {
            self.trial.copy_from_slice(&self.x);
            add_scaled(&mut self.trial, length, direction);
            let ln_density = target.gradient(&self.trial, &mut self.trial_gradient)
                - penalty(&self.floors, &self.trial, &mut self.trial_gradient);
            let end_slope = dot(direction, &self.trial_gradient);
            if !(ln_density > self.ln_density + 1e-4 * length * slope && end_slope.is_finite()) {
                long = length;
            } else if end_slope > 0.9 * slope && (long.is_infinite() || attempt < 6) && attempt < 39 {
                short = length;
            } else {
                return Some((length, ln_density));
            }
            length = if long.is_infinite() {
                4.0 * length
            } else if short == 0.0 {
                0.2 * long
            } else {
                0.5 * (short + long)
            };
        }
        None
    }

    /// The normal approximation, from differences of the gradient.
    fn laplace(&mut self, target: &mut dyn Target, guess: &DMatrix<f64>) -> Mode {
        let size = self.x.len();
        let (mut widths, mut curvature) = (DVector::zeros(size), DMatrix::zeros(size, size));
        for k in 0..size {
            // A step over which the density falls a little, whatever the coordinate's scale.
            let mut step = 0.1 * guess[(k, k)].abs().sqrt().clamp(1e-100, 1e100);
            for attempt in 0..30 {
                let (mut column, mut sides, mut fall) = (curvature.column_mut(k), 0.0, 0.0);
                column.fill(0.0);
                for sign in [1.0, -1.0] {
                    self.trial.copy_from_slice(&self.x);
                    self.trial[k] += sign * step;
                    let ln_density = target.gradient(&self.trial, &mut self.trial_gradient);
                    if ln_density.is_finite() && self.trial_gradient.iter().all(|slope| slope.is_finite()) {
                        column
                            .iter_mut()
                            .zip(&self.gradient)
                            .zip(&self.trial_gradient)
                            .for_each(|((c, a), b)| *c += sign * (a - b));
                        (sides, fall) = (sides + 1.0, fall + self.ln_density - ln_density);
                    }
                }
                column /= sides * step;
                let fall: f64 = if sides == 0.0 { f64::INFINITY } else { (fall / sides).abs() };
                widths[k] = step / (2.0 * fall).sqrt().max(fall).max(1e-3);
                if (1e-4..0.2).contains(&fall) || attempt == 29 {
                    break;
                }
                step *= (0.01 / fall).sqrt().clamp(0.01, 30.0);
            }
        }
        let widths = DMatrix::from_diagonal(&widths.map(|width: f64| width.clamp(1e-100, 1e100)));
        let scaled = &widths * (&curvature + curvature.transpose()) * &widths * 0.5;
        // At a wall, a kink or a plateau the curvature says nothing, and the widths must do.
        let is_usable = scaled.diagonal().iter().all(|value| (0.1..10.0).contains(value));
        let (vectors, values) = match eigen(scaled).filter(|_| is_usable) {
            Some(parts) => (parts.eigenvectors, parts.eigenvalues.map(|value| value.abs().max(1e-10))),
            None => (DMatrix::identity(size, size), DVector::repeat(size, 1.0)),
        };
        let half = &widths * &vectors * DMatrix::from_diagonal(&values.map(|value| value.powf(-0.5)));
        Mode {
            x: self.x.clone(),
            ln_density: self.ln_density,
            covariance: &half * half.transpose(),
            root: DMatrix::from_diagonal(&values.map(f64::sqrt))
                * vectors.transpose()
                * widths.map(|w| if w == 0.0 { w } else { 1.0 / w }),
            ln_mass: self.ln_density + widths.diagonal().map(f64::ln).sum() - 0.5 * values.map(f64::ln).sum(),
        }
    }
}
