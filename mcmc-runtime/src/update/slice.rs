//! Slice sampling by stepping out and shrinking (Neal 2003, figures 3 and 5).
//!
//! The level is ln π(x) less an exponential, and the next point is uniform on the part of the interval above it.
//! Independent sites advance in step, so that one evaluation of the density serves them all.

use super::choice::{Recipe, is_size, require};
use super::{Archive, Progress, SiteKernel, Sites};
use crate::numeric::Rng;
use rand::RngExt;
use rand_distr::Exp1;
use std::ops::Range;

/// The most widths that an interval may grow to.
const MOST_STEPS: u32 = 64;
/// A site that has not been accepted after this many trials stays where it is.
const MOST_TRIALS: usize = 1000;

/// A tuned width, over the mean length of a step.
const WIDTH_IN_STEPS: f64 = 4.0;

/// This share of steps start far wider than usual, so that they can cross to another mode.
const WIDE_SHARE: f64 = 0.25;
const MOST_LN_STRETCH: f64 = 6.0;

/// Slice sampling of each element, for real and integer unknowns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slice {
    /// The first width of the slice on the unconstrained scale, which warm-up then tunes.
    pub width: f64,
}

impl Default for Slice {
    fn default() -> Self {
        Self { width: 1.0 }
    }
}

impl Recipe for Slice {
    fn separate(&self, sites: usize) -> Option<Box<dyn SiteKernel>> {
        Some(Box::new(SliceKernel::new(sites, *self)))
    }

    fn check(&self) -> Result<(), &'static str> {
        require(is_size(self.width), "a slice's width must be above 0")
    }
}

pub struct SliceKernel {
    widths: Vec<f64>,
    searches: Vec<Search>,
    trials: Vec<f64>,
}

#[derive(Clone, Copy, Default)]
struct Search {
    level: f64,
    width: f64,
    ends: [f64; 2],
    /// How many more steps each end may take.
    steps: [u32; 2],
    is_done: bool,
}

impl SliceKernel {
    pub fn new(sites: usize, settings: Slice) -> Self {
        Self {
            widths: vec![settings.width; sites],
            searches: vec![Search::default(); sites],
            trials: vec![0.0; sites],
        }
    }

    /// About the sd of each site given the rest, once it has been tuned.
    pub fn scales(&self) -> impl Iterator<Item = f64> {
        self.widths.iter().map(|width| width / WIDTH_IN_STEPS)
    }
}

impl SiteKernel for SliceKernel {
    fn step(
        &mut self,
        target: &mut dyn Sites,
        sites: Range<usize>,
        x: &mut [f64],
        tuning: Option<Progress>,
        rng: &mut Rng,
    ) -> f64 {
        let (widths, searches, trials) =
            (&mut self.widths[sites.clone()], &mut self.searches[..x.len()], &mut self.trials[..x.len()]);
        let stretch =
            if rng.random_bool(WIDE_SHARE) { rng.random_range(0.0..MOST_LN_STRETCH).exp() } else { 1.0 };
        for (k, density) in target.ln_densities(sites.clone(), x).iter().enumerate() {
            let width = widths[k] * stretch;
            let (left, to_left) = (x[k] - width * rng.random::<f64>(), rng.random_range(0..MOST_STEPS));
            let (level, steps) = (density - rng.sample::<f64, _>(Exp1), [to_left, MOST_STEPS - 1 - to_left]);
            searches[k] = Search { level, width, ends: [left, left + width], steps, is_done: false };
        }
        let growing = |search: &Search| search.steps.iter().position(|&steps| steps > 0);
        for _ in 0..MOST_TRIALS {
            for (trial, search) in trials.iter_mut().zip(&*searches).filter(|(_, search)| !search.is_done) {
                let [left, right] = search.ends;
                *trial = growing(search)
                    .map_or_else(|| left + (right - left) * rng.random::<f64>(), |side| search.ends[side]);
            }
            for (k, &density) in target.ln_densities(sites.clone(), trials).iter().enumerate() {
                let (search, width) = (&mut searches[k], &mut widths[k]);
                match (growing(search), density > search.level) {
                    _ if search.is_done => {}
                    (Some(side), true) => {
                        search.ends[side] += [-search.width, search.width][side];
                        search.steps[side] -= 1;
                    }
                    (Some(side), false) => search.steps[side] = 0,
                    (None, true) => {
                        if let Some(progress) = tuning {
                            *width +=
                                (WIDTH_IN_STEPS * (trials[k] - x[k]).abs() - *width) * 0.5 * progress.rate();
                        }
                        (x[k], search.is_done) = (trials[k], true);
                    }
                    (None, false) => search.ends[usize::from(trials[k] > x[k])] = trials[k],
                }
            }
            if searches.iter().all(|search| search.is_done) {
                break;
            }
        }
        1.0
    }

    fn persist(&mut self, archive: &mut Archive) {
        archive.each(&mut self.widths);
    }
}
