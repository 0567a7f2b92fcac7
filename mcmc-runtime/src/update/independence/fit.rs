//! Fits a proposal: Laplace approximations at the modes, then rounds of importance sampling,
//! each followed by weighted EM (Cappé, Douc, Guillin, Marin and Robert 2008).
//!
//! The samples come from something wider than the proposal, so that they show where it is too
//! thin. It is judged there: by its *hold*, the mean weight π/q over the tenth of the posterior
//! where that is largest. A chain that enters that part stays about so many steps.

use super::mixture::{Component, Mixture, Row, pick};
use super::modes::modes;
use crate::numeric::vectors::{add_scaled, dot, map};
use crate::numeric::{BATCH, Rng};
use crate::update::Target;
use crate::update::climb::Mode;
use mcmc_core::expr::Unary;
use nalgebra::{DMatrix, DVector};

/// The share of proposals that come from the defensive component.
const DEFENCE: f64 = 0.04;
/// The degrees of freedom that a fitted component may have. They must be even.
const DEGREES: [f64; 4] = [4.0, 8.0, 16.0, 32.0];
/// The share of a sample that comes from about the prior, to find mass that is spread thinly.
const FROM_PRIOR: f64 = 0.1;
/// For each round: its batches, in units that grow with the dimension, and the hold that ends the fit.
const ROUNDS: [(usize, f64); 7] =
    [(1, 1.5), (1, 1.8), (1, 2.2), (2, 3.0), (3, 4.0), (6, 6.0), (8, f64::INFINITY)];
/// In more dimensions than this, a sample shows little of the tails. Only a posterior that one
/// component fits closely is then trusted.
const FEW_DIMENSIONS: usize = 10;
const CLOSE_HOLD: f64 = 3.0;
/// The hold that is trusted where most of it comes from scores, whose tails are known to be covered.
const NOISY_HOLD: f64 = 16.0;
/// The least hold that is reported of a fit that is not trusted.
pub const DISTRUSTED: f64 = 100.0;
/// Beside a log density this large, rounding hides the differences that weights are made of.
const DROWNED: f64 = 1e13;

pub struct Fitted {
    pub mixture: Mixture,
    pub hold: f64,
    /// The log of the target's mass.
    pub ln_mass: f64,
}

/// A batch of points.
struct Batch {
    points: Vec<Row>,
    ln_densities: Row,
    ln_weights: Row,
    /// The efficiency of its round, which is how far to trust it.
    trust: f64,
}

/// A weighted sample of the target.
struct Sample {
    batches: Vec<Batch>,
    /// They sum to 1.
    weights: Vec<Row>,
    ln_mass: f64,
    scratch: Vec<Row>,
}

/// Fits a proposal, and moves `x` to a point that is typical of the target.
pub fn fit(target: &mut dyn Target, x: &mut [f64], rng: &mut Rng) -> Option<Fitted> {
    let size = x.len();
    let (modes, from_prior) = modes(target, x, rng);
    let highest = modes.first()?.ln_mass;
    x.copy_from_slice(&modes[0].x);
    let component = |mode: Mode| {
        // Small modes get more than their share, in case the approximation undersells them.
        let weight = (mode.ln_mass - highest).exp().max(0.02);
        Component::new(weight, if size > FEW_DIMENSIONS { 32.0 } else { 16.0 }, mode.x, mode.covariance)
    };
    let mut mixture = defended(modes.into_iter().filter_map(component).collect())?;

    let mut sample = Sample::new(size);
    let mut hold = f64::INFINITY;
    for (round, (batches, enough)) in ROUNDS.into_iter().enumerate() {
        sample.extend(target, &widened(&mixture, &from_prior), batches * (4 + size / 3), rng)?;
        let mut ratios = sample.ratios(&mixture);
        hold = sample.hold(&ratios);
        let is_hopeless = round >= 2 && hold > if size > FEW_DIMENSIONS { 2.0 * CLOSE_HOLD } else { 300.0 };
        if hold <= enough || is_hopeless {
            break;
        }
        let mut candidate = mixture.clone();
        if round > 0 && size <= FEW_DIMENSIONS && mixture.0.len() < 7 {
            candidate = sample.with_new_component(&mixture, &ratios).unwrap_or(candidate);
        }
        for _ in 0..if candidate.0.len() > 2 { 4 } else { 2 } {
            candidate = sample.refitted(&candidate, &ratios, hold).unwrap_or(candidate);
            ratios = sample.ratios(&candidate);
        }
        let (candidate_hold, candidate) = sample.with_best_tails(&candidate, hold)?;
        // A sample too poor to judge by still shows which way to move.
        if candidate_hold < hold || hold > 20.0 {
            mixture = candidate;
        }
    }
    sample.choose(x, rng);
    // The more dimensions, the more a large hold understates what the sample has not seen.
    let is_trusted = hold <= CLOSE_HOLD * (FEW_DIMENSIONS as f64 / size as f64).max(1.0);
    let hold = if is_trusted { hold } else { hold.max(DISTRUSTED) };
    Some(Fitted { mixture, hold, ln_mass: sample.ln_mass })
}

impl Fitted {
    /// Judges the proposal again, on a target that is the one it was fitted to but for noise.
    pub fn under_noise(self, target: &mut dyn Target, rng: &mut Rng) -> Option<Self> {
        let mut judge = |batches: usize| {
            let mut sample = Sample::new(self.mixture.0[0].centre.len());
            sample.extend(target, &self.mixture, batches, rng)?;
            let ratios = sample.ratios(&self.mixture);
            Some((sample.hold(&ratios).max(self.hold), sample.ln_mass))
        };
        let (hold, ln_mass) = match judge(if self.hold < DISTRUSTED { 12 } else { 1 })? {
            // One rare point can make a small sample condemn a good fit.
            (hold, _) if (0.4 * NOISY_HOLD..DISTRUSTED).contains(&hold) => judge(48)?,
            verdict => verdict,
        };
        Some(Self { hold: if hold <= NOISY_HOLD { hold } else { hold.max(DISTRUSTED) }, ln_mass, ..self })
    }
}

/// The mixture, with half of each fitted component spread wider, and one as wide as the prior.
fn widened(mixture: &Mixture, from_prior: &[Vec<f64>]) -> Mixture {
    let mut parts = mixture.0.clone();
    for part in &mut parts[1..] {
        part.weight *= 0.5 * (1.0 - FROM_PRIOR / (1.0 - DEFENCE));
    }
    let mut broad = Component { weight: FROM_PRIOR, nu: 4.0, ..parts[0].clone() };
    for (k, centre) in broad.centre.iter().enumerate() {
        let mut gaps: Vec<f64> = from_prior.iter().map(|draw| (draw[k] - centre).abs()).collect();
        gaps.sort_by(f64::total_cmp);
        broad.lower[(k, k)] += gaps[gaps.len() / 2];
    }
    let factor = 1.0 + 1.2 / (mixture.0[0].centre.len() as f64).sqrt();
    let wide: Vec<_> = parts[1..]
        .iter()
        .map(|part| Component { nu: 4.0, lower: &part.lower * factor, ..part.clone() })
        .collect();
    Mixture([parts, wide, vec![broad]].concat())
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

/// Weights from their logs, as ratios to the largest; and the log of that.
fn relative_weights(batches: &[Batch]) -> (Vec<Row>, f64) {
    let mut weights: Vec<Row> = batches.iter().map(|batch| batch.ln_weights).collect();
    let largest = weights.as_flattened().iter().copied().fold(f64::MIN, f64::max);
    weights.as_flattened_mut().iter_mut().for_each(|weight| *weight -= largest);
    map(Unary::Exp, weights.as_flattened_mut());
    (weights, largest)
}

/// Scales weights to sum to 1, and returns what they summed to.
fn normalise(weights: &mut [Row]) -> f64 {
    let total: f64 = weights.as_flattened().iter().sum();
    weights.as_flattened_mut().iter_mut().for_each(|weight| *weight /= total);
    total
}

impl Sample {
    fn new(size: usize) -> Self {
        Self { batches: Vec::new(), weights: Vec::new(), ln_mass: 0.0, scratch: vec![[0.0; BATCH]; size] }
    }

    /// Adds a round. It fails if no point has a density to speak of.
    fn extend(
        &mut self,
        target: &mut dyn Target,
        source: &Mixture,
        count: usize,
        rng: &mut Rng,
    ) -> Option<()> {
        let first = self.batches.len();
        for _ in 0..count {
            let (mut points, mut ln_densities) = (vec![[0.0; BATCH]; self.scratch.len()], [0.0; BATCH]);
            let ln_weights =
                super::propose(target, source, &mut points, &mut ln_densities, &mut self.scratch, rng);
            // A wild point has no weight, but would turn the weighted sums to NaN.
            points.as_flattened_mut().iter_mut().for_each(|value| *value = value.clamp(-1e100, 1e100));
            self.batches.push(Batch { points, ln_densities, ln_weights, trust: 0.0 });
        }
        let (mut newest, _) = relative_weights(&self.batches[first..]);
        if normalise(&mut newest) == 0.0 {
            return None;
        }
        let trust = 1.0 / dot(newest.as_flattened(), newest.as_flattened()) / count as f64;
        self.batches[first..].iter_mut().for_each(|batch| batch.trust = trust);

        let largest;
        (self.weights, largest) = relative_weights(&self.batches);
        self.weights
            .iter_mut()
            .zip(&self.batches)
            .for_each(|(row, batch)| row.iter_mut().for_each(|weight| *weight *= batch.trust));
        let total_trust: f64 = self.batches.iter().map(|batch| batch.trust * BATCH as f64).sum();
        self.ln_mass = largest + (normalise(&mut self.weights) / total_trust).ln();
        (self.ln_mass.abs() < DROWNED).then_some(())
    }

    /// π/q at each point, for the normalised target.
    fn ratios(&mut self, mixture: &Mixture) -> Vec<Row> {
        let ratios = self.batches.iter().map(|batch| {
            let mut ratios = mixture.ln_densities(&batch.points, &mut self.scratch);
            ratios
                .iter_mut()
                .zip(batch.ln_densities)
                .for_each(|(ratio, density)| *ratio = (density - *ratio - self.ln_mass).clamp(-100.0, 100.0));
            map(Unary::Exp, &mut ratios);
            ratios.map(|ratio| ratio.max(0.0))
        });
        ratios.collect()
    }

    /// The mean ratio over the tenth of the mass where it is largest. That is the least value of
    /// t + 10 E(ratio − t)₊ over t (Rockafellar and Uryasev 2000), which needs no sorting.
    fn hold(&self, ratios: &[Row]) -> f64 {
        let pairs = || ratios.as_flattened().iter().zip(self.weights.as_flattened());
        let bound =
            |t: f64| t + 10.0 * pairs().map(|(ratio, weight)| weight * (ratio - t).max(0.0)).sum::<f64>();
        // A sample with few effective points can vouch for nothing.
        let doubt = 60.0 * dot(self.weights.as_flattened(), self.weights.as_flattened());
        [1.1, 1.25, 1.5, 2.0, 3.0, 6.0]
            .map(bound)
            .into_iter()
            .fold(f64::INFINITY, f64::min)
            .max(doubt * doubt)
    }

    /// Moves `x` to a point drawn by weight.
    fn choose(&self, x: &mut [f64], rng: &mut Rng) {
        if let Some(chosen) = pick(self.weights.as_flattened().iter().copied(), rng) {
            x.iter_mut()
                .zip(&self.batches[chosen / BATCH].points)
                .for_each(|(x, row)| *x = row[chosen % BATCH]);
        }
    }

    /// Adds a component at the point that adds most to the variance of the weights.
    fn with_new_component(&self, mixture: &Mixture, ratios: &[Row]) -> Option<Mixture> {
        let mut parts = mixture.0[1..].to_vec();
        let main = parts.iter().max_by(|a, b| a.weight.total_cmp(&b.weight))?;
        let harms = ratios
            .as_flattened()
            .iter()
            .zip(self.weights.as_flattened())
            .map(|(ratio, weight)| ratio * weight);
        let (worst, _) = harms.enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let point = self.batches[worst / BATCH].points.iter().map(|row| row[worst % BATCH]);
        let centre = DVector::from_column_slice(&main.centre);
        let offset = DVector::from_iterator(centre.len(), point) - &centre;
        // It is stretched towards that point, which may lie on a plateau far wider than the mode.
        let scale = main.scale() + &offset * offset.transpose() * 0.15;
        parts.push(Component::new(0.15, main.nu, (centre + offset * 0.6).data.into(), scale)?);
        defended(parts)
    }

    /// One step of EM. It goes only as far as the fit's present error outweighs the sample's noise.
    fn refitted(&mut self, mixture: &Mixture, ratios: &[Row], hold: f64) -> Option<Mixture> {
        // Points count for more where the proposal is thin, but none for too much (Ionides 2008).
        let mut weights = self.weights.clone();
        let cap = 1.0 / ((weights.len() * BATCH) as f64).sqrt();
        for (weight, ratio) in weights.as_flattened_mut().iter_mut().zip(ratios.as_flattened()) {
            *weight = (*weight * ratio.clamp(0.25, 9.0).sqrt()).min(cap);
        }
        normalise(&mut weights);
        let fitted = Mixture(mixture.0[1..].to_vec());
        let totals: Vec<Row> =
            self.batches.iter().map(|batch| fitted.ln_densities(&batch.points, &mut self.scratch)).collect();
        defended(
            fitted
                .0
                .iter()
                .map(|part| self.refitted_part(part, &weights, &totals, 0.4 * hold.ln()))
                .collect(),
        )
    }

    fn refitted_part(&mut self, part: &Component, weights: &[Row], totals: &[Row], error: f64) -> Component {
        let (size, offsets) = (self.scratch.len(), &mut self.scratch);
        let (mut mass, mut squares, mut pull) = (0.0, 0.0, 0.0);
        let (mut shift, mut scatter) = (DVector::<f64>::zeros(size), DMatrix::<f64>::zeros(size, size));
        for ((batch, weights), total) in self.batches.iter().zip(weights).zip(totals) {
            let distances = part.distances(&batch.points, offsets);
            let mut shares = part.ln_densities(&distances);
            add_scaled(&mut shares, -1.0, total);
            map(Unary::Exp, &mut shares);
            shares
                .iter_mut()
                .zip(weights)
                .for_each(|(share, &weight)| *share = if weight > 0.0 { *share * weight } else { 0.0 });
            (mass, squares) = (mass + dot(&shares, &[1.0; BATCH]), squares + dot(&shares, &shares));
            // A t is a normal of random scale, so far points count for less.
            shares
                .iter_mut()
                .zip(distances)
                .for_each(|(share, d)| *share *= (part.nu + size as f64) / (part.nu + d.min(1e300)));
            pull += dot(&shares, &[1.0; BATCH]);
            for k in 0..size {
                offsets[k] = batch.points[k].map(|value| value - part.centre[k]);
                let weighted: Row = std::array::from_fn(|lane| shares[lane] * offsets[k][lane]);
                shift[k] += dot(&shares, &offsets[k]);
                (0..=k).for_each(|j| scatter[(k, j)] += dot(&weighted, &offsets[j]));
            }
        }
        scatter.fill_upper_triangle_with_lower_triangle();
        let noise = (size * (size + 3)) as f64 / 2.0 * squares / (mass * mass);
        let stride = (error / (error + noise)).min(0.95);
        let shift = shift * (stride / pull);
        let scale = part.scale() * (1.0 - stride) + scatter * (stride / pull) - &shift * shift.transpose();
        let centre = part.centre.iter().zip(&shift).map(|(old, shift)| old + shift).collect();
        Component::new(mass.max(0.01), part.nu, centre, scale)
            .unwrap_or_else(|| Component { weight: 0.01, ..part.clone() })
    }

    /// The mixture with the degrees of freedom that give the least hold, and that hold.
    fn with_best_tails(&mut self, mixture: &Mixture, hold: f64) -> Option<(f64, Mixture)> {
        let current = mixture.0[1].nu;
        let judge = |nu: f64| {
            let mut candidate = mixture.clone();
            for part in &mut candidate.0[1..] {
                // The scale that keeps the bulk about as wide.
                part.lower *= ((nu - 1.0) / nu * part.nu / (part.nu - 1.0)).sqrt();
                part.nu = nu;
            }
            let ratios = self.ratios(&candidate);
            (self.hold(&ratios), candidate)
        };
        // The sample cannot show what lies beyond it, so lighter tails must win clearly.
        let score = |(hold, mixture): &(f64, Mixture)| hold * mixture.0[1].nu.powf(0.05);
        let is_near = |&nu: &f64| nu >= current / 4.0 && nu <= current * if hold < 2.0 { 2.0 } else { 1.0 };
        DEGREES.into_iter().filter(is_near).map(judge).min_by(|a, b| score(a).total_cmp(&score(b)))
    }
}
