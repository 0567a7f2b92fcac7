//! Effective sample size and R-hat (Vehtari, Gelman, Simpson, Carpenter and Bürkner 2021).
//!
//! Each function takes the chains one after another in a slice. It returns nothing where the
//! diagnostic is undefined: for draws that are all equal, not finite, or too few.

use crate::numeric::LANES;
use crate::numeric::vectors::dot;
use mcmc_core::special::normal_quantile_of_ln;
use realfft::RealFftPlanner;

/// Up to this lag, direct sums are quicker than a Fourier transform.
const DIRECT_LAGS: usize = 128;

pub fn mean(values: &[f64]) -> f64 {
    // Summing differences from the first keeps a large offset from costing digits.
    let first = values.first().copied().filter(|first| first.is_finite()).unwrap_or(0.0);
    first + sum(values, |value| value - first) / values.len() as f64
}

/// Adds in several lanes at once, which a plain sum may not.
fn sum(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let ((vectors, rest), mut totals) = (values.as_chunks::<LANES>(), [0.0; LANES]);
    for vector in vectors {
        totals.iter_mut().zip(vector).for_each(|(total, &value)| *total += term(value));
    }
    totals.into_iter().chain(rest.iter().map(|&value| term(value))).sum()
}

pub fn variance(values: &[f64]) -> f64 {
    let mean = mean(values);
    sum(values, |value| (value - mean).powi(2)) / (values.len() as f64 - 1.0)
}

/// The quantile of sorted values, by linear interpolation (Hyndman and Fan's type 7).
pub fn quantile(sorted: &[f64], probability: f64) -> f64 {
    if sorted.is_empty() || !(0.0..=1.0).contains(&probability) {
        return f64::NAN;
    }
    let position = probability * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    if below == above { below } else { below + position.fract() * (above - below) }
}

pub fn sorted(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted
}

/// Each chain cut in two, without its middle draw if it has one.
pub fn halves(values: &[f64], chains: usize) -> Vec<f64> {
    let length = values.len() / chains;
    let halves =
        values.chunks(length.max(1)).flat_map(|chain| [&chain[..length / 2], &chain[length - length / 2..]]);
    halves.collect::<Vec<_>>().concat()
}

fn is_degenerate(values: &[f64], chains: usize) -> bool {
    values.len() < 2 * chains
        || sum(values, |value| 0.0 * value).is_nan()
        || values.iter().all(|&value| value == values[0])
}

/// The mean variance within chains, and the estimate of the whole variance.
fn variances(values: &[f64], chains: usize) -> (f64, f64) {
    let length = values.len() / chains;
    let within = values.chunks_exact(length).map(variance).sum::<f64>() / chains as f64;
    let between =
        if chains > 1 { variance(&values.chunks_exact(length).map(mean).collect::<Vec<_>>()) } else { 0.0 };
    (within, within * (length as f64 - 1.0) / length as f64 + between)
}

pub fn r_hat(values: &[f64], chains: usize) -> Option<f64> {
    let (within, whole) = (!is_degenerate(values, chains)).then(|| variances(values, chains))?;
    Some((whole / within).sqrt())
}

/// The effective size for the mean, by Geyer's initial monotone sequence.
pub fn effective_size(values: &[f64], chains: usize) -> Option<f64> {
    let (within, whole) = (!is_degenerate(values, chains)).then(|| variances(values, chains))?;
    let length = values.len() / chains;
    let centre = |chain: &[f64]| {
        let mean = mean(chain);
        chain.iter().map(|value| value - mean).collect::<Vec<_>>()
    };
    let centred: Vec<Vec<f64>> = values.chunks_exact(length).map(centre).collect();
    let mut all_lags = None;
    let mut correlation = |lag: usize| {
        let products = match lag {
            0 => return 1.0,
            1..DIRECT_LAGS => centred.iter().map(|chain| dot(&chain[lag..], &chain[..length - lag])).sum(),
            _ => all_lags.get_or_insert_with(|| lagged_products(&centred))[lag],
        };
        1.0 - (within - products / (chains * length) as f64) / whole
    };

    let (mut time, mut ceiling, mut lag) = (-1.0, f64::INFINITY, 0);
    loop {
        let (even, odd) = (correlation(lag), correlation(lag + 1));
        if even + odd <= 0.0 || lag + 5 >= length {
            time += if even > 0.0 || even + odd >= 0.0 { even } else { 0.0 };
            break;
        }
        ceiling = ceiling.min(even + odd);
        time += 2.0 * ceiling;
        lag += 2;
    }
    let count = (chains * length) as f64;
    Some(count / time.max(1.0 / count.log10()))
        .filter(|size| size.is_finite() && whole.is_finite() && whole > 0.0)
}

/// Σ xₜ xₜ₊ₗ over all the chains, at every lag.
fn lagged_products(chains: &[Vec<f64>]) -> Vec<f64> {
    let size = (2 * chains[0].len()).next_power_of_two();
    let mut planner = RealFftPlanner::<f64>::new();
    let (forward, inverse) = (planner.plan_fft_forward(size), planner.plan_fft_inverse(size));
    let (mut signal, mut spectrum, mut power) =
        (forward.make_input_vec(), forward.make_output_vec(), forward.make_output_vec());
    for chain in chains {
        signal.fill(0.0);
        signal[..chain.len()].copy_from_slice(chain);
        forward.process(&mut signal, &mut spectrum).expect("the planner made the buffers");
        power.iter_mut().zip(&spectrum).for_each(|(power, value)| power.re += value.norm_sqr() / size as f64);
    }
    inverse.process(&mut power, &mut signal).expect("the spectrum is real");
    signal
}

/// Replaces values by the normal scores of their ranks. It keeps the scores for the next use.
pub struct Ranker {
    /// By twice the rank, so that ties have one too. NaN until needed.
    scores: Vec<f64>,
}

impl Ranker {
    pub fn new() -> Self {
        Self { scores: Vec::new() }
    }

    /// `order` is each value, with its place, from least to greatest.
    pub fn scores(&mut self, order: &[(f64, u32)]) -> Vec<f64> {
        let count = order.len();
        if self.scores.len() != 2 * count + 1 {
            self.scores = vec![f64::NAN; 2 * count + 1];
        }
        let (mut result, mut before) = (vec![0.0; count], 0);
        for ties in order.chunk_by(|a, b| a.0 == b.0) {
            let twice_rank = 2 * before + ties.len() + 1;
            let score = &mut self.scores[twice_rank];
            if score.is_nan() {
                *score =
                    normal_quantile_of_ln(((twice_rank as f64 / 2.0 - 0.375) / (count as f64 + 0.25)).ln());
            }
            ties.iter().for_each(|&(_, place)| result[place as usize] = *score);
            before += ties.len();
        }
        result
    }
}

/// Each finite value with its place, from least to greatest.
pub fn order(values: &[f64]) -> Vec<(f64, u32)> {
    // Integers that hold a coarse value and then its place sort far faster than pairs do.
    let (low, high) = values.iter().fold((f64::MAX, f64::MIN), |(low, high), &x| (low.min(x), high.max(x)));
    let scale = f64::from(u32::MAX) / (high - low);
    let key = |(&value, place): (&f64, u64)| u64::from(((value - low) * scale) as u32) << 32 | place;
    let mut keys: Vec<u64> = values.iter().zip(0..).map(key).collect();
    keys.sort_unstable();
    let mut order: Vec<_> = keys.iter().map(|&key| (values[key as u32 as usize], key as u32)).collect();
    if !order.is_sorted_by_key(|pair| pair.0) {
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
    }
    order
}

/// The order of the distances from `centre`, which merges those on its two sides.
pub fn folded(order: &[(f64, u32)], centre: f64) -> Vec<(f64, u32)> {
    let distance = |k: usize| order.get(k).map_or(f64::NAN, |pair| (pair.0 - centre).abs());
    let (mut left, mut right) = (0, order.len().saturating_sub(1));
    let mut folded = vec![(0.0, 0); order.len()];
    for farthest in folded.iter_mut().rev() {
        let is_left = distance(left) >= distance(right);
        let k = if is_left { left } else { right };
        *farthest = (distance(k), order[k].1);
        (left, right) = (left + usize::from(is_left), right.wrapping_sub(usize::from(!is_left)));
    }
    folded
}

#[cfg(test)]
mod tests {
    use super::*;

    const TWO_CHAINS: [f64; 14] = [1., 2., 3., 100., 4., 5., 6., 2., 4., 3., -100., 1., 5., 3.];

    #[test]
    fn split_r_hat_ignores_scale_and_offset() {
        for (scale, offset, tolerance) in [(1.0, 0.0, 1e-11), (1e-20, 0.0, 1e-11), (1.0, 1e9, 1e-6)] {
            let values = TWO_CHAINS.map(|value| value * scale + offset);
            assert!((r_hat(&halves(&values, 2), 4).unwrap() - 1.253566341056).abs() < tolerance);
        }
        let ramp: Vec<f64> = (1..=100).map(f64::from).collect();
        assert!((r_hat(&halves(&ramp, 1), 2).unwrap() - 2.619609310790).abs() < 1e-11);
    }

    #[test]
    fn ties_share_their_mean_rank() {
        let values = [0., 0., 1., 2., 0., 1., 0., 0., 1., 0., 2., 2., 0., 1., 1., 2.];
        assert!((r_hat(&Ranker::new().scores(&order(&values)), 4).unwrap() - 1.007344230758).abs() < 1e-11);
    }

    #[test]
    fn orders_hold_beside_an_outlier() {
        let values = [3.0, 1e300, -1.0, 2.5, -1e-9, 0.0, 7.0];
        let places = |order: &[(f64, u32)]| order.iter().map(|pair| pair.1).collect::<Vec<_>>();
        assert_eq!(places(&order(&values)), [2, 4, 5, 3, 0, 6, 1]);
        assert_eq!(places(&folded(&order(&values), 2.5)), [3, 0, 5, 4, 2, 6, 1]);
    }

    #[test]
    fn alternating_draws_are_capped() {
        let values: Vec<f64> = (0..4000).map(|k| f64::from(k % 2)).collect();
        assert!((effective_size(&values, 8).unwrap() - 14408.23996531).abs() < 1e-6);
    }

    #[test]
    fn degenerate_draws_have_no_diagnostics() {
        for values in
            [&[3.0; 8][..], &[1.0, 2.0, f64::NAN, 4.0], &[1.0, f64::INFINITY, 3.0, 4.0], &[1.0, 2.0], &[]]
        {
            assert_eq!((r_hat(values, 2), effective_size(values, 2)), (None, None));
        }
    }
}
