//! The state that programs run on.

use crate::numeric::{BATCH, LANES, Lanes};
use fearless_simd::Level;

/// One state, or a batch of them stored slot by slot.
pub struct Memory {
    pub(super) level: Level,
    /// The number of states: 1, [`LANES`] or [`BATCH`].
    pub(super) width: usize,
    /// How many threads may share a large sum. It does not change the result.
    pub threads: usize,
    /// Their own copies.
    pub(super) helpers: Vec<Self>,
    slots: usize,
    cells: Vec<f64>,
    /// Where the state starts, so that it lies on cache lines.
    start: usize,
    registers: Vec<Lanes>,
}

impl Memory {
    /// Zeroed states. Pages that no program touches are never mapped.
    pub fn new(slots: usize, width: usize) -> Self {
        // The last block of a run of rows may reach past the last slot.
        let cells = vec![0.0; slots * width + BATCH + LANES];
        let start = cells.as_ptr().align_offset(align_of::<Lanes>()) % LANES;
        Self {
            level: Level::new(),
            width,
            threads: 1,
            helpers: Vec::new(),
            slots,
            cells,
            start,
            registers: Vec::new(),
        }
    }

    pub(super) fn blank(&self) -> Self {
        Self::new(self.slots, self.width)
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn state(&self) -> &[f64] {
        &self.cells[self.start..]
    }

    pub fn state_mut(&mut self) -> &mut [f64] {
        &mut self.cells[self.start..]
    }

    /// Some consecutive slots, each with its value in every state.
    pub fn slots(&self, slots: &std::ops::Range<usize>) -> &[f64] {
        &self.state()[slots.start * self.width..slots.end * self.width]
    }

    pub fn slots_mut(&mut self, slots: &std::ops::Range<usize>) -> &mut [f64] {
        let width = self.width;
        &mut self.state_mut()[slots.start * width..slots.end * width]
    }

    /// Gives some slots, in every state, their values in a single state.
    pub fn broadcast(&mut self, single: &Self, slots: &std::ops::Range<usize>) {
        let width = self.width;
        self.slots_mut(slots)
            .chunks_mut(width)
            .zip(single.slots(slots))
            .for_each(|(lanes, &value)| lanes.fill(value));
    }

    /// The state, and at least this many vectors of registers. They grow only on a first run.
    pub(super) fn split(&mut self, vectors: usize) -> (&mut [f64], &mut [Lanes]) {
        if self.registers.len() < vectors {
            self.registers.resize(vectors, Lanes::default());
        }
        (&mut self.cells[self.start..], &mut self.registers)
    }
}
