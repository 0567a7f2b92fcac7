//! Looks for every mode, since a fitted proposal hides any that it does not cover.

use crate::tape::Rng;
use crate::update::Target;
use crate::update::climb::{Mode, climb};
use rand::RngExt;

const MOST_MODES: usize = 12;

/// Climbs from `x` and from dispersed starts. More are tried if they are cheap, or find more modes.
pub fn modes(target: &mut dyn Target, x: &mut [f64], rng: &mut Rng) -> Vec<Mode> {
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
