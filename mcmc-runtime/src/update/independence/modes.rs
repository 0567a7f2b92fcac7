//! Looks for every mode, since a fitted proposal hides any that it does not cover.
//!
//! Each climb starts from the best of a batch of points that mix the priors, the data's own
//! values and the best mode so far, and that no known mode explains.

use super::mixture::Row;
use crate::numeric::{BATCH, Rng};
use crate::update::Target;
use crate::update::climb::{Mode, climb};
use rand::RngExt;
use rand::seq::IndexedRandom;

const MOST_MODES: usize = 24;
/// A mode with a smaller log share of the mass is ignored. The margin allows for Laplace's error.
const NEGLIGIBLE: f64 = -12.0;
const PRIOR_DRAWS: usize = 8;

/// The modes that matter, largest first, and some draws from about the prior. More climbs are made if they are
/// cheap, or keep finding modes.
pub fn modes(target: &mut dyn Target, x: &mut [f64], rng: &mut Rng) -> (Vec<Mode>, Vec<Vec<f64>>) {
    let mut found: Vec<Mode> = climb(target, x, &[]).into_iter().collect();
    for _ in 0..2 {
        let Some(mode) = found.first() else { break };
        x.copy_from_slice(&mode.x);
        target.observe(x);
        if target.retune(x) {
            found = climb(target, x, &[]).into_iter().collect();
        }
    }
    let mut start = x.to_vec();
    let scatter = |_| {
        target.scatter(&mut start, rng);
        start.clone()
    };
    let from_prior: Vec<Vec<f64>> = (0..PRIOR_DRAWS).map(scatter).collect();

    let [gradient, proposal] = target.costs();
    let affordable = (600.0 * (proposal + 50.0) / (gradient * (20 + 3 * x.len()) as f64)) as usize;
    let (mut points, mut tried) = (vec![[0.0; BATCH]; x.len()], 0);
    while tried < affordable.clamp(4, 10) + 5 * found.len().saturating_sub(1) && found.len() < MOST_MODES {
        let best = found.first().map_or(&*x, |mode| &mode.x);
        // A start that is not chosen for its height can reach a mode whose slopes are low.
        if tried % 4 == 3 {
            start.copy_from_slice(&from_prior[tried / 4 % PRIOR_DRAWS]);
        } else {
            disperse(&mut points, [0.0, 0.5, 0.8][tried % 4], best, &from_prior, target.landmarks(), rng);
            choose_start(target, &points, &found, &mut start);
        }
        found.extend(climb(target, &start, &found));
        found.sort_by(|a, b| b.ln_mass.total_cmp(&a.ln_mass));
        tried += 1;
    }
    let highest = found.first().map_or(0.0, |mode| mode.ln_mass);
    found.retain(|mode| mode.ln_mass > highest + NEGLIGIBLE);
    (found, from_prior)
}

/// Fills a batch. Each coordinate keeps its value in `best` with the chance `loyalty`.
fn disperse(
    points: &mut [Row],
    loyalty: f64,
    best: &[f64],
    from_prior: &[Vec<f64>],
    landmarks: &[f64],
    rng: &mut Rng,
) {
    for (k, row) in points.iter_mut().enumerate() {
        for value in row {
            let (landmark, share) = (landmarks.choose(rng).copied().unwrap_or(1.0), rng.random::<f64>());
            *value = match rng.random_range(0..8) {
                _ if best.len() > 1 && rng.random_bool(loyalty) => best[k],
                0 | 1 => landmark,
                2 => landmark.abs().max(1e-10).ln() + 4.0 * share - 3.0,
                3 => {
                    -best[rng.random_range(0..best.len())]
                        * [1.0, -1.0][usize::from(best.len() > 1 && share < 0.5)]
                }
                4 | 5 => {
                    share * from_prior[rng.random_range(0..PRIOR_DRAWS)][k]
                        + (1.0 - share) * from_prior[rng.random_range(0..PRIOR_DRAWS)][k]
                }
                _ => 1.5 * (share / (1.0 - share)).ln(),
            };
        }
    }
}

/// Sets `start` to the highest point that is far from every known mode.
fn choose_start(target: &mut dyn Target, points: &[Row], known: &[Mode], start: &mut [f64]) {
    let mut densities = [0.0; BATCH];
    target.ln_densities(points, &mut densities);
    let mut lanes: Vec<usize> = (0..BATCH).collect();
    lanes.sort_by(|&a, &b| densities[b].total_cmp(&densities[a]));
    for lane in lanes {
        start.iter_mut().zip(points).for_each(|(value, row)| *value = row[lane]);
        if known.iter().all(|mode| mode.distance(start) > 30.0 + 3.0 * start.len() as f64) {
            break;
        }
    }
}
