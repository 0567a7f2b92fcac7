//! How a block of lanes reads and writes the state.

use super::{Block, offset};
use crate::numeric::math::{self, Function};
use crate::numeric::pack::{Operand, Pack};
use crate::numeric::{BATCH, LANES, Lanes};
use crate::tape::{Output, Place, Product, Register, Run};
use fearless_simd::Simd;
use mcmc_core::expr::Unary;
use std::ops::Range;

impl<S: Simd, const N: usize, const IS_BATCH: bool> Block<'_, S, N, IS_BATCH> {
    /// From one slot to the next, in the state.
    const WIDTH: usize = if IS_BATCH { N * LANES } else { 1 };

    /// Where a place's lanes start in the state, if they are side by side there.
    #[cfg_attr(optimised, inline(always))]
    fn contiguous(&self, place: &Place) -> Option<usize> {
        match *place {
            Place::Consecutive(first) => Some((first + self.row) * Self::WIDTH),
            Place::Fixed(slot) if IS_BATCH => Some(slot * Self::WIDTH),
            Place::Listed(ref slots, _) if IS_BATCH => Some(slots[self.row] as usize * Self::WIDTH),
            _ => None,
        }
    }

    /// Where a lane is in the state, given its position among some slots.
    #[cfg_attr(optimised, inline(always))]
    fn cell_of(slots: &Range<usize>, position: f64, lane: usize) -> Option<usize> {
        Some((slots.start + offset(position, slots.len())?) * Self::WIDTH + if IS_BATCH { lane } else { 0 })
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn load(&self, place: &Place) -> Pack<S, N> {
        if let Some(start) = self.contiguous(place) {
            let values = Pack::from_lanes(self.simd, self.state[start..].as_chunks().0);
            // Stray values past the last row could send functions down their slow paths.
            return if IS_BATCH || self.lanes == N * LANES {
                values
            } else {
                self.only_rows(values, self.state[start])
            };
        }
        match place {
            Place::Fixed(slot) => self.splat(self.state[*slot]),
            Place::Computed(slots, position) => {
                let mut lanes = self.get(*position).to_lanes();
                for (k, lane) in lanes.as_flattened_mut().iter_mut().enumerate() {
                    *lane = Self::cell_of(slots, *lane, k).map_or(f64::NAN, |cell| self.state[cell]);
                }
                Pack::from_lanes(self.simd, &lanes)
            }
            Place::Consecutive(_) | Place::Listed(..) => unreachable!("they are side by side, or gathered"),
        }
    }

    /// Loads listed slots of one state into a register.
    #[cfg_attr(optimised, inline(always))]
    pub fn gather(&self, slots: &[u32], runs: &[Run], out: Register) {
        let (slots, runs) = (&slots[self.row..].as_chunks::<LANES>().0[..N], &runs[self.row / LANES..][..N]);
        let (cells, state) = (self.cells(out), &*self.state);
        for k in 0..N {
            let first = slots[k][0] as usize;
            match runs[k] {
                Run::Same => Pack::<S, 1>::splat(self.simd, state[first]).put(&cells[k..]),
                Run::Consecutive => {
                    Pack::<S, 1>::from_lanes(self.simd, state[first..].as_chunks().0).put(&cells[k..])
                }
                Run::Scattered => {
                    let mut lanes = [0.0; LANES];
                    for lane in 0..LANES {
                        lanes[lane] = state[slots[k][lane] as usize];
                    }
                    cells[k].set(Lanes(lanes));
                }
            }
        }
    }

    /// The values in the lanes that hold rows, and `otherwise` in the rest.
    #[cfg_attr(optimised, inline(always))]
    fn only_rows(&self, values: Pack<S, N>, otherwise: impl Operand<S, N>) -> Pack<S, N> {
        const NUMBERS: [f64; BATCH] = {
            let (mut numbers, mut k) = ([0.0; BATCH], 0);
            while k < BATCH {
                numbers[k] = k as f64;
                k += 1;
            }
            numbers
        };
        Pack::from_lanes(self.simd, NUMBERS.as_chunks().0).below(self.lanes as f64).select(values, otherwise)
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn write(&mut self, Output { place, value: (factor, register) }: &Output) {
        let (values, adds, is_full) = (
            self.factor(*factor) * self.get(*register),
            self.stage.adds,
            IS_BATCH || self.lanes == N * LANES,
        );
        if let Some(start) = self.contiguous(place) {
            let old = Pack::from_lanes(self.simd, self.state[start..].as_chunks().0);
            let new = if adds { old + values } else { values };
            let new = if is_full { new } else { self.only_rows(new, old) };
            return self.state[start..].as_chunks_mut().0[..N].copy_from_slice(&new.to_lanes());
        }
        if let (Place::Fixed(slot), true) = (place, adds) {
            return self.state[*slot] += if is_full { values } else { self.only_rows(values, 0.0) }.sum();
        }
        let values = values.to_lanes();
        let values = &values.as_flattened()[..self.lanes];
        let update = |cell: &mut f64, value: f64| *cell = if adds { *cell + value } else { value };
        match place {
            Place::Fixed(slot) => self.state[*slot] = values[0],
            Place::Listed(slots, runs) => {
                let whole = if adds { values.as_chunks::<LANES>().0 } else { &[] };
                self.scatter(whole, slots[self.row..].as_chunks().0, &runs[self.row / LANES..]);
                let done = whole.len() * LANES;
                for (&slot, &value) in slots[self.row + done..].iter().zip(&values[done..]) {
                    update(&mut self.state[slot as usize], value);
                }
            }
            Place::Computed(slots, position) => {
                let positions = self.get(*position).to_lanes();
                for (k, (&position, &value)) in positions.as_flattened().iter().zip(values).enumerate() {
                    if let Some(cell) = Self::cell_of(slots, position, k) {
                        update(&mut self.state[cell], value);
                    }
                }
            }
            Place::Consecutive(_) => {}
        }
    }

    /// Adds whole vectors to their slots.
    #[cfg_attr(optimised, inline(always))]
    fn scatter(&mut self, vectors: &[[f64; LANES]], slots: &[[u32; LANES]], runs: &[Run]) {
        let (simd, count) = (self.simd, vectors.len());
        let (slots, runs, mut k) = (&slots[..count], &runs[..count], 0);
        while k < count {
            let (first, mut values) = (slots[k][0], Pack::<S, 1>::from_lanes(simd, &vectors[k..]));
            match runs[k] {
                Run::Same => {
                    while k + 1 < count && matches!(runs[k + 1], Run::Same) && slots[k + 1][0] == first {
                        k += 1;
                        values = values + Pack::from_lanes(simd, &vectors[k..]);
                    }
                    self.state[first as usize] += values.sum();
                }
                Run::Consecutive => {
                    let cells = &mut self.state[first as usize..].as_chunks_mut().0[..1];
                    cells[0] = (Pack::from_lanes(simd, cells) + values).to_lanes()[0];
                }
                Run::Scattered => {
                    for (&slot, value) in slots[k].iter().zip(&vectors[k]) {
                        self.state[slot as usize] += value;
                    }
                }
            }
            k += 1;
        }
    }

    /// Takes these rows' factors into a product, or adds their logs if it would lose range or digits.
    #[cfg_attr(optimised, inline(always))]
    pub fn multiply(&mut self, product: &Product) {
        let (old, mut factor) = (self.get(product.running), self.get(product.factor));
        if !IS_BATCH && self.lanes < N * LANES {
            factor = self.only_rows(factor, product.empty());
        }
        let (new, least) = if product.is_less_one {
            (old.mul_add(factor, old + factor), -0.5)
        } else {
            (old * factor, 1e-280)
        };
        if new.is_within(least, 1e280) {
            return new.put(self.cells(product.running));
        }
        for part in [old, factor] {
            part.put(self.cells(product.running));
            self.flush(product);
        }
    }

    /// Adds the log of a product to its slot, and empties it.
    #[cfg_attr(optimised, inline(always))]
    pub fn flush(&mut self, product: &Product) {
        let (cells, log) =
            (self.cells(product.running), if product.is_less_one { Unary::Ln1p } else { Unary::Ln });
        math::apply(self.simd, Function::Unary(log), [cells; 2], cells);
        let values = self.get(product.scale) * self.get(product.running);
        self.splat(product.empty()).put(cells);
        if IS_BATCH {
            let cells = &mut self.state[product.slot * Self::WIDTH..].as_chunks_mut().0[..N];
            cells.copy_from_slice(&(Pack::from_lanes(self.simd, cells) + values).to_lanes());
        } else {
            self.state[product.slot] += values.sum();
        }
    }
}
