//! Cuts a long sum over rows into parts, which threads can share.
//!
//! The parts depend on the work alone. Each starts from zero and they are added in order, so the
//! result is the same, to the last bit, on any number of threads.

use super::{Memory, Program, Step};
use crate::numeric::{BATCH, LANES, Rng};
use crate::parallel;
use crate::store::{Batch, Region, Store};
use mcmc_core::expr::Op;
use std::ops::Range;

/// The counted work that repays starting a thread.
const PART_WORK: f64 = 150_000.0;
const MOST_PARTS: usize = 32;
/// The rows that a part needs for each slot that it copies in or out.
const ROWS_PER_SLOT: usize = 16;

pub struct Split {
    pub step: usize,
    /// The counted work in one state.
    work: f64,
    most_parts: usize,
    reads: Vec<Range<usize>>,
    writes: Vec<Range<usize>>,
}

impl Split {
    /// Nothing unless the batch is a long sum into few slots. `body` is its work for one vector.
    pub fn of<'g>(store: &Store<'g>, batch: &Batch<'g>, step: usize, body: f64) -> Option<Self> {
        let (roots, work) = (batch.roots(), body * (batch.rows / LANES) as f64);
        let draws = || roots.iter().any(|root| root.any(|node| matches!(node.op(), Op::Noise(..))));
        if !batch.adds || work * (BATCH as f64) < 2.0 * PART_WORK || draws() {
            return None;
        }
        let slots = |mut regions: Vec<Region>| {
            regions.sort_unstable();
            regions.dedup();
            regions.into_iter().map(|region| store.slots(region)).collect::<Vec<_>>()
        };
        let reads = slots(store.reads(&roots).iter().map(|&(region, _)| region).collect());
        let writes = slots(batch.writes.iter().map(|write| write.region).collect());
        let copied: usize = reads.iter().chain(&writes).map(Range::len).sum();
        let most_parts = (batch.rows / (ROWS_PER_SLOT * copied + BATCH)).min(MOST_PARTS);
        (most_parts > 1).then_some(Self { step, work, most_parts, reads, writes })
    }

    /// The steps that stand for `whole` on this many states, if it is worth cutting.
    pub(super) fn parts(&self, whole: &Step, width: usize) -> Option<Vec<Step>> {
        let count = ((self.work * width as f64 / PART_WORK) as usize).min(self.most_parts);
        let (rows, count) = (whole.rows.len(), 1 << Some(count).filter(|&count| count > 1)?.ilog2());
        let length = rows.div_ceil(count).next_multiple_of(BATCH);
        let part = |first: usize| Step { rows: first..rows.min(first + length), ..whole.clone() };
        Some((0..rows).step_by(length).map(part).collect())
    }

    pub(super) fn run(&self, program: &Program, parts: &[Step], memory: &mut Memory, rng: &Rng) {
        let shares = parts.chunks(parts.len().div_ceil(memory.threads.max(1)));
        let mut helpers = std::mem::take(&mut memory.helpers);
        helpers.resize_with(helpers.len().max(shares.len()), || memory.blank());
        let totals = parallel::map(shares.len(), shares.zip(&mut helpers).collect(), |(share, own)| {
            self.reads.iter().for_each(|slots| own.slots_mut(slots).copy_from_slice(memory.slots(slots)));
            let total = |part| {
                self.writes.iter().for_each(|slots| own.slots_mut(slots).fill(0.0));
                program.run_steps(std::slice::from_ref(part), own, &mut rng.clone());
                self.writes.iter().map(|slots| own.slots(slots).to_vec()).collect::<Vec<_>>()
            };
            share.iter().map(total).collect::<Vec<_>>()
        });
        for (slots, total) in totals.iter().flatten().flat_map(|part| self.writes.iter().zip(part)) {
            memory.slots_mut(slots).iter_mut().zip(total).for_each(|(sum, value)| *sum += value);
        }
        memory.helpers = helpers;
    }
}
