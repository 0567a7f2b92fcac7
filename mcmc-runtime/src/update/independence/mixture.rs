//! A mixture of multivariate Student-t distributions, drawn from and evaluated in batches.

use crate::numeric::vectors::{add_scaled_inline, map};
use crate::numeric::{BATCH, Rng};
use crate::update::{Archive, Persist, fill_normal};
use fearless_simd::{Level, dispatch};
use mcmc_core::expr::Unary;
use mcmc_core::special::ln_rising;
use nalgebra::DMatrix;
use rand::RngExt;

pub type Row = [f64; BATCH];

/// A position drawn by weights that sum to 1. Rounding can, very rarely, leave none.
pub fn pick(mut weights: impl Iterator<Item = f64>, rng: &mut Rng) -> Option<usize> {
    let mut share: f64 = rng.random();
    weights.position(|weight| {
        share -= weight;
        share < 0.0
    })
}

#[derive(Clone, Default)]
pub struct Component {
    pub weight: f64,
    pub nu: f64,
    pub centre: Vec<f64>,
    /// The Cholesky factor of the scale matrix.
    pub lower: DMatrix<f64>,
}

impl Persist for Component {
    fn persist(&mut self, archive: &mut Archive) {
        archive.all([&mut self.weight, &mut self.nu, &mut self.centre, &mut self.lower]);
    }
}

impl Component {
    pub fn new(weight: f64, nu: f64, centre: Vec<f64>, scale: DMatrix<f64>) -> Option<Self> {
        let lower = scale.cholesky()?.unpack();
        lower.iter().chain(&centre).all(|value| value.is_finite()).then_some(Self {
            weight,
            nu,
            centre,
            lower,
        })
    }

    pub fn scale(&self) -> DMatrix<f64> {
        &self.lower * self.lower.transpose()
    }

    /// The log of its weight times its density at the centre, less a constant of the dimension.
    fn ln_height(&self) -> f64 {
        let half = 0.5 * self.centre.len() as f64;
        self.weight.ln() + ln_rising(0.5 * self.nu, half)
            - half * self.nu.ln()
            - (0..self.centre.len()).map(|k| self.lower[(k, k)].ln()).sum::<f64>()
    }

    /// The squared distance of each point from the centre, in units of the scale.
    pub fn distances(&self, points: &[Row], scratch: &mut [Row]) -> Row {
        let mut total = [0.0; BATCH];
        dispatch!(Level::new(), _ => for k in 0..points.len() {
            let mut row = points[k];
            row.iter_mut().for_each(|value| *value -= self.centre[k]);
            for (j, earlier) in scratch[..k].iter().enumerate() {
                add_scaled_inline(&mut row, -self.lower[(k, j)], earlier);
            }
            let reciprocal = 1.0 / self.lower[(k, k)];
            for lane in 0..BATCH {
                scratch[k][lane] = row[lane] * reciprocal;
                total[lane] += scratch[k][lane] * scratch[k][lane];
            }
        });
        total
    }

    /// The log of its weight times its density, at points of these distances.
    pub fn ln_densities(&self, distances: &Row) -> Row {
        let (mut logs, reciprocal) = (*distances, 1.0 / self.nu);
        logs.iter_mut().for_each(|value| *value = 1.0 + *value * reciprocal);
        map(Unary::Ln, &mut logs);
        let (height, power) = (self.ln_height(), 0.5 * (self.nu + self.centre.len() as f64));
        logs.iter_mut().for_each(|value| *value = height - power * *value);
        logs
    }
}

/// The first component is the defensive one (Hesterberg 1995): wide, and with a Cauchy's tails.
#[derive(Clone)]
pub struct Mixture(pub Vec<Component>);

impl Mixture {
    pub fn ln_densities(&self, points: &[Row], scratch: &mut [Row]) -> Row {
        let mut parts = self.0.iter().map(|part| part.ln_densities(&part.distances(points, scratch)));
        let mut total = parts.next().expect("a mixture has components");
        for mut part in parts {
            add_scaled_inline(&mut part, -1.0, &total);
            map(Unary::Softplus, &mut part);
            add_scaled_inline(&mut total, 1.0, &part);
        }
        total
    }

    pub fn draw(&self, points: &mut [Row], scratch: &mut [Row], rng: &mut Rng) {
        fill_normal(scratch.as_flattened_mut(), rng);
        // A χ² of 2m degrees is −2 ln of a product of m uniforms; the defensive one has 1.
        let (mut owners, mut radii) = ([0; BATCH], [1.0; BATCH]);
        for (owner, product) in owners.iter_mut().zip(&mut radii) {
            *owner = pick(self.0.iter().map(|part| part.weight), rng).unwrap_or(self.0.len() - 1);
            if *owner == 0 {
                *product = (-0.5 * rng.sample::<f64, _>(rand_distr::StandardNormal).powi(2)).exp();
            }
            for _ in 0..self.0[*owner].nu as usize / 2 {
                *product *= rng.sample::<f64, _>(rand::distr::Open01);
            }
        }
        map(Unary::Ln, &mut radii);
        dispatch!(Level::new(), _ => for (number, part) in self.0.iter().enumerate() {
            let mut stretch = [0.0; BATCH];
            for lane in 0..BATCH {
                stretch[lane] = (-0.5 * part.nu / radii[lane]).sqrt();
            }
            for (k, point) in points.iter_mut().enumerate() {
                let mut row = [0.0; BATCH];
                for (j, noise) in scratch[..=k].iter().enumerate() {
                    add_scaled_inline(&mut row, part.lower[(k, j)], noise);
                }
                for lane in 0..BATCH {
                    point[lane] = if owners[lane] == number { part.centre[k] + stretch[lane] * row[lane] } else { point[lane] };
                }
            }
        });
    }
}
