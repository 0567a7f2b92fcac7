//! Shorter programs for a density while its sizes are small, which leave out the absent elements.

use super::posterior::Posterior;
use crate::store::{Batch, Region};
use crate::tape::Program;
use mcmc_core::expr::Op;
use std::ops::Range;

/// Each tier's cap, as a share of the last.
const SHRINKAGE: f64 = 0.75;
/// A tier must take no more than this share of the last one's work.
const MOST_WORK: f64 = 0.92;

#[derive(Default)]
pub struct Tiers {
    sizes: Vec<Range<usize>>,
    /// Each with the greatest size that it allows, from the greatest down.
    programs: Vec<(f64, Program)>,
}

impl Tiers {
    /// `whole` computes `results`. It sets the `moving` regions itself, so no size there is known beforehand.
    pub fn new<'g>(
        posterior: &Posterior<'_, 'g>,
        (results, whole): (&[Batch<'g>], &Program),
        moving: &[Region],
        compile: impl Fn(&[Batch<'g>]) -> Program,
    ) -> Self {
        let store = posterior.store;
        let sizes = posterior.unknowns.iter().filter(|unknown| {
            posterior.needs_jumps(unknown) && !unknown.is_subset() && !moving.contains(&unknown.region)
        });
        let regions: Vec<_> = sizes.clone().map(|size| size.region).collect();
        let most = sizes.map(|size| size.hull().1).filter(|high| high.is_finite()).fold(0.0, f64::max);
        let caps = std::iter::successors(Some(most), |cap| Some((SHRINKAGE * cap).floor())).skip(1);
        let mut programs: Vec<(f64, Program)> = Vec::new();
        for cap in caps.take_while(|&cap| cap >= 1.0) {
            let capped = |batch: &Batch<'g>| {
                let mut batch = batch.clone();
                for write in &mut batch.writes {
                    write.value = store.substitute(&[write.value], |node| {
                        matches!(node.op(), Op::Read(region) if regions.contains(&region))
                            .then(|| node.at_most(cap))
                    })[0];
                }
                batch
            };
            let program = compile(&results.iter().map(capped).collect::<Vec<_>>());
            if program.work > MOST_WORK * programs.last().map_or(whole, |(_, last)| last).work {
                break;
            }
            programs.push((cap, program));
        }
        Self { sizes: regions.into_iter().map(|region| store.slots(region)).collect(), programs }
    }

    /// The shortest that serves a state, if any does.
    #[inline]
    pub fn at(&self, state: &[f64]) -> Option<&Program> {
        let fits =
            |cap: f64| self.sizes.iter().all(|slots| state[slots.clone()].iter().all(|&size| size <= cap));
        self.programs.iter().rev().find(|(cap, _)| fits(*cap)).map(|(_, program)| program)
    }
}
