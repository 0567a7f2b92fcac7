//! Fits a proposal: Laplace approximations at the modes, then rounds of importance sampling,
//! each followed by weighted EM (Cappé, Douc, Guillin, Marin and Robert 2008).

use super::mixture::{Component, Mixture, Row};
use crate::tape::vectors::{add_scaled, dot, map};
use crate::tape::{BATCH, Rng};
use crate::update::Target;
use crate::update::climb::{Mode, climb};
use mcmc_core::expr::Unary;
use nalgebra::{DMatrix, DVector};
use rand::RngExt;

/// The share of proposals that come from the defensive component.
const DEFENCE: f64 = 0.04;
/// The degrees of freedom that a fitted component may have. They must be even.
const DEGREES: [f64; 4] = [4.0, 8.0, 16.0, 32.0];
/// A mode with a smaller log share of the mass is ignored. The margin allows for Laplace's error.
const NEGLIGIBLE: f64 = -12.0;
const MOST_MODES: usize = 12;
/// The batches in each round, in units that grow with the dimension.
const ROUNDS: [usize; 7] = [1, 1, 1, 2, 4, 8, 16];

pub struct Fitted {
    pub mixture: Mixture,
    /// The effective share of its importance weights.
    pub efficiency: f64,
    pub ln_mean_weight: f64,
}

/// A batch of proposals.
struct Sample {
    points: Vec<Row>,
    ln_densities: Row,
    ln_weights: Row,
    /// The efficiency of its round, which is how far to trust it.
    trust: f64,
}

/// Fits a proposal, and moves `x` to a point that is typical of the target.
pub fn fit(target: &mut dyn Target, x: &mut [f64], rng: &mut Rng) -> Option<Fitted> {
    let size = x.len();
    let modes = modes(target, x, rng);
    let highest = modes.iter().map(|mode| mode.ln_mass).reduce(f64::max)?;
    let component = |mode: Mode| {
        // Small modes get more than their share, in case the approximation undersells them.
        let weight = (mode.ln_mass - highest).exp().max(0.02);
        Component::new(weight, if size > 8 { 16.0 } else { 8.0 }, mode.x, mode.covariance)
    };
    let mut mixture = defended(
        modes.into_iter().filter(|m| m.ln_mass > highest + NEGLIGIBLE).filter_map(component).collect(),
    )?;

    let (mut samples, mut scratch) = (Vec::<Sample>::new(), vec![[0.0; BATCH]; size]);
    let mut result = None;
    for (round, batches) in ROUNDS.iter().enumerate() {
        let first = samples.len();
        samples
            .extend((0..batches * (4 + size / 4)).map(|_| Sample::draw(target, &mixture, &mut scratch, rng)));
        let (efficiency, ln_mean_weight) = efficiency(&samples[first..])?;
        samples[first..].iter_mut().for_each(|sample| sample.trust = efficiency);
        let enough = [0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.0][round];
        let is_hopeless = round >= 3 && efficiency < 0.02;
        if efficiency >= enough || is_hopeless {
            result = Some(Fitted { mixture, efficiency, ln_mean_weight });
            break;
        }
        let weights = pooled_weights(&samples);
        if round > 0 && size <= 10 && mixture.0.len() < 6 {
            mixture = with_new_component(&mixture, &samples, &weights).unwrap_or(mixture);
        }
        for _ in 0..if mixture.0.len() > 2 { 3 } else { 1 } {
            mixture = refitted(&mixture, &samples, &weights, efficiency, &mut scratch).unwrap_or(mixture);
        }
        mixture = with_best_tails(mixture, &samples, &weights, &mut scratch);
    }

    let mut share: f64 = rng.random();
    let weights = pooled_weights(&samples);
    let is_reached = |weight: &f64| {
        share -= weight;
        share < 0.0
    };
    if let Some(chosen) = weights.as_flattened().iter().position(is_reached) {
        x.iter_mut().zip(&samples[chosen / BATCH].points).for_each(|(x, row)| *x = row[chosen % BATCH]);
    }
    result
}

/// Climbs from `x` and from dispersed starts. More are tried if they are cheap, or find more modes.
fn modes(target: &mut dyn Target, x: &mut [f64], rng: &mut Rng) -> Vec<Mode> {
    let mut found: Vec<Mode> = climb(target, x, &[]).into_iter().collect();
    for _ in 0..2 {
        let Some(mode) = found.first() else { break };
        x.copy_from_slice(&mode.x);
        target.observe(x);
        if target.retune(x) {
            found = climb(target, x, &[]).into_iter().collect();
        }
    }
    let [gradient, proposal] = target.costs();
    let affordable = (600.0 * (proposal + 50.0) / (gradient * (20 + 3 * x.len()) as f64)) as usize;
    let (mut start, mut tried) = (x.to_vec(), 0);
    while tried < affordable.clamp(3, 10) + 6 * found.len().saturating_sub(1) && found.len() < MOST_MODES {
        tried += 1;
        // Every other start mirrors the one before, so that a pair falls on both sides of a ridge.
        match found.first() {
            Some(_) if tried % 3 == 0 => start.iter_mut().for_each(|value| *value = -*value),
            _ if tried % 3 == 1 => target.scatter(&mut start, rng),
            _ => start.fill_with(|| rng.random_range(-2.0..2.0)),
        }
        found.extend(climb(target, &start, &found));
    }
    found
}

impl Sample {
    fn draw(target: &mut dyn Target, mixture: &Mixture, scratch: &mut [Row], rng: &mut Rng) -> Self {
        let (mut points, mut ln_densities) = (vec![[0.0; BATCH]; scratch.len()], [0.0; BATCH]);
        let ln_weights = super::propose(target, mixture, &mut points, &mut ln_densities, scratch, rng);
        // A wild point has no weight, but would turn the weighted sums to NaN.
        points.as_flattened_mut().iter_mut().for_each(|value| *value = value.clamp(-1e100, 1e100));
        Self { points, ln_densities, ln_weights, trust: 0.0 }
    }
}

/// The weights as ratios to the largest, and the log of that.
fn relative_weights(samples: &[Sample]) -> (Vec<Row>, f64) {
    let mut weights: Vec<Row> = samples.iter().map(|sample| sample.ln_weights).collect();
    let largest = weights.as_flattened().iter().copied().fold(f64::MIN, f64::max);
    weights.as_flattened_mut().iter_mut().for_each(|weight| *weight -= largest);
    map(Unary::Exp, weights.as_flattened_mut());
    (weights, largest)
}

/// The effective share of the weights, and the log of their mean.
fn efficiency(samples: &[Sample]) -> Option<(f64, f64)> {
    let (weights, largest) = relative_weights(samples);
    let (weights, total) = (weights.as_flattened(), weights.as_flattened().iter().sum::<f64>());
    let count = weights.len() as f64;
    (total > 0.0).then(|| (total * total / dot(weights, weights) / count, largest + (total / count).ln()))
}

/// Weights over all the rounds that sum to 1, with the largest cut down (Ionides 2008).
fn pooled_weights(samples: &[Sample]) -> Vec<Row> {
    let (mut weights, _) = relative_weights(samples);
    weights
        .iter_mut()
        .zip(samples)
        .for_each(|(row, sample)| row.iter_mut().for_each(|weight| *weight *= sample.trust));
    let flat = weights.as_flattened_mut();
    let cap = flat.iter().sum::<f64>() / (flat.len() as f64).sqrt();
    flat.iter_mut().for_each(|weight| *weight = weight.min(cap));
    let total: f64 = flat.iter().sum();
    flat.iter_mut().for_each(|weight| *weight /= total);
    weights
}

/// The components, with their weights normalised, after a defensive one that spans them all.
fn defended(mut parts: Vec<Component>) -> Option<Mixture> {
    let (size, total) = (parts.first()?.centre.len(), parts.iter().map(|part| part.weight).sum::<f64>());
    let centre = |part: &Component| DVector::from_column_slice(&part.centre);
    let middle =
        parts.iter().fold(DVector::zeros(size), |sum, part| sum + centre(part) * (part.weight / total));
    let mut spread = DMatrix::zeros(size, size);
    for part in &mut parts {
        let offset = centre(part) - &middle;
        spread += (part.scale() + &offset * offset.transpose()) * (part.weight / total);
        part.weight *= (1.0 - DEFENCE) / total;
    }
    parts.insert(0, Component::new(DEFENCE, 1.0, middle.data.into(), spread * (1.0 + 3.0 / size as f64))?);
    Some(Mixture(parts))
}

/// Adds a component where the weights are largest.
fn with_new_component(mixture: &Mixture, samples: &[Sample], weights: &[Row]) -> Option<Mixture> {
    let mut parts = mixture.0[1..].to_vec();
    let mut new = parts.iter().max_by(|a, b| a.weight.total_cmp(&b.weight))?.clone();
    let (heaviest, _) = weights
        .as_flattened()
        .iter()
        .enumerate()
        .skip(weights.len() / 2 * BATCH)
        .max_by(|a, b| a.1.total_cmp(b.1))?;
    new.centre
        .iter_mut()
        .zip(&samples[heaviest / BATCH].points)
        .for_each(|(centre, row)| *centre = 0.3 * *centre + 0.7 * row[heaviest % BATCH]);
    parts.push(Component { weight: 0.15, ..new });
    defended(parts)
}

/// One step of EM. It goes only as far as the fit's present error outweighs the sample's noise.
fn refitted(
    mixture: &Mixture,
    samples: &[Sample],
    weights: &[Row],
    efficiency: f64,
    scratch: &mut [Row],
) -> Option<Mixture> {
    let size = scratch.len();
    let fitted = Mixture(mixture.0[1..].to_vec());
    let totals: Vec<Row> =
        samples.iter().map(|sample| fitted.ln_densities(&sample.points, scratch)).collect();
    let refit = |part: &Component| {
        let (mut mass, mut squares, mut pull) = (0.0, 0.0, 0.0);
        let (mut shift, mut scatter) = (DVector::<f64>::zeros(size), DMatrix::<f64>::zeros(size, size));
        for ((sample, weights), total) in samples.iter().zip(weights).zip(&totals) {
            let distances = part.distances(&sample.points, scratch);
            let mut shares = part.ln_densities(&distances);
            add_scaled(&mut shares, -1.0, total);
            map(Unary::Exp, &mut shares);
            shares
                .iter_mut()
                .zip(weights)
                .for_each(|(share, &weight)| *share = if weight > 0.0 { *share * weight } else { 0.0 });
            (mass, squares) = (mass + shares.iter().sum::<f64>(), squares + dot(&shares, &shares));
            // A t is a normal of random scale, so far points count for less.
            shares
                .iter_mut()
                .zip(distances)
                .for_each(|(share, d)| *share *= (part.nu + size as f64) / (part.nu + d.min(1e300)));
            pull += shares.iter().sum::<f64>();
            for k in 0..size {
                scratch[k] = sample.points[k].map(|value| value - part.centre[k]);
                let weighted: Row = std::array::from_fn(|lane| shares[lane] * scratch[k][lane]);
                shift[k] += weighted.iter().sum::<f64>();
                (0..=k).for_each(|j| scatter[(k, j)] += dot(&weighted, &scratch[j]));
            }
        }
        scatter.fill_upper_triangle_with_lower_triangle();
        let (error, noise) = (-efficiency.ln(), (size * (size + 3)) as f64 / 2.0 * squares / (mass * mass));
        let stride = (error / (error + noise)).min(0.95);
        let shift = shift * (stride / pull);
        let scale = part.scale() * (1.0 - stride) + scatter * (stride / pull) - &shift * shift.transpose();
        let centre = part.centre.iter().zip(&shift).map(|(old, shift)| old + shift).collect();
        Component::new(mass.max(0.01), part.nu, centre, scale)
            .unwrap_or_else(|| Component { weight: 0.01, ..part.clone() })
    };
    defended(fitted.0.iter().map(refit).collect())
}

/// The mixture with the degrees of freedom that give the weights the least variance.
fn with_best_tails(mixture: Mixture, samples: &[Sample], weights: &[Row], scratch: &mut [Row]) -> Mixture {
    let top = samples.iter().flat_map(|sample| sample.ln_weights).fold(f64::MIN, f64::max);
    let recent = samples.len().saturating_sub(16);
    let mut judge = |nu: f64| {
        let mut candidate = mixture.clone();
        for part in &mut candidate.0[1..] {
            // The scale that keeps the covariance about the same.
            part.lower *= ((nu - 1.0) / nu * part.nu / (part.nu - 1.0)).sqrt();
            part.nu = nu;
        }
        let mut second_moment = 0.0;
        for (sample, weights) in samples.iter().zip(weights).skip(recent) {
            let mut ratios = candidate.ln_densities(&sample.points, scratch);
            ratios
                .iter_mut()
                .zip(sample.ln_densities)
                .for_each(|(ratio, density)| *ratio = (density - *ratio - top).min(100.0));
            map(Unary::Exp, &mut ratios);
            second_moment += dot(&ratios, weights);
        }
        // The sample cannot show what lies beyond it, so lighter tails must win clearly.
        (second_moment * nu.powf(0.04), candidate)
    };
    DEGREES
        .map(&mut judge)
        .into_iter()
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map_or(mixture.clone(), |(_, best)| best)
}
