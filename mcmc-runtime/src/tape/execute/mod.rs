//! Runs a program. The interpreter is compiled for each instruction set and each width.

mod access;

use super::math::Function;
use super::{Factor, Instruction, Memory, Operation, Place, Program, Register, Stage, Step, scalar};
use crate::call::{Memo, Site};
use crate::numeric::pack::Pack;
use crate::numeric::{BATCH, LANES, Lanes, Rng, math, noise};
use fearless_simd::{Simd, dispatch};
use mcmc_core::expr::{Binary, Noise, Unary};
use std::cell::Cell;
use std::ops::Range;

const VECTORS: usize = BATCH / LANES;
/// From one wide register to the next. It is odd, to keep them out of each other's cache sets.
pub const STRIDE: usize = VECTORS + 1;

impl Program {
    /// Runs on every state of `memory`.
    pub fn run(&self, memory: &mut Memory, rng: &mut Rng) {
        if self.steps.is_empty() && self.cleared.is_empty() {
            return;
        }
        for slots in &self.cleared {
            memory.slots_mut(slots).fill(0.0);
        }
        let mut done = 0;
        for split in &self.splits {
            if let Some(parts) = split.parts(&self.steps[split.step], memory.width) {
                self.run_steps(&self.steps[done..split.step], memory, rng);
                split.run(self, &parts, memory, rng);
                done = split.step + 1;
            }
        }
        self.run_steps(&self.steps[done..], memory, rng);
    }

    pub(super) fn run_steps(&self, steps: &[Step], memory: &mut Memory, rng: &mut Rng) {
        let (level, width) = (memory.level, memory.width);
        let (state, registers) = memory.split(self.registers * STRIDE);
        let memo = &mut Memo::default();
        dispatch!(level, simd => for step in steps {
            let stage = &self.stages[step.stage];
            if step.is_scalar && width == 1 {
                step.rows.clone().for_each(|row| scalar::run(stage, row, state, registers));
            } else if let Some(routine) = &stage.dense {
                routine.run(state, width);
            } else {
                let mut machine = Machine { state, registers: Cell::from_mut(registers).as_slice_of_cells(), rng, memo };
                match width {
                    1 => machine.step_on_rows(simd, stage, step),
                    LANES => machine.step::<_, 1, true>(simd, stage, step.is_first, step.rows.clone()),
                    _ => machine.step::<_, VECTORS, true>(simd, stage, step.is_first, step.rows.clone()),
                }
            }
        });
    }
}

struct Machine<'a> {
    state: &'a mut [f64],
    registers: &'a [Cell<Lanes>],
    rng: &'a mut Rng,
    memo: &'a mut Memo,
}

impl Machine<'_> {
    /// Runs a step on one state, in the widest blocks that are worth their padding.
    #[cfg_attr(optimised, inline(always))]
    fn step_on_rows<S: Simd>(&mut self, simd: S, stage: &Stage, Step { rows, is_first, .. }: &Step) {
        if !stage.is_wide {
            return self.step::<S, 1, false>(simd, stage, *is_first, rows.clone());
        }
        if *is_first {
            self.step::<S, 1, false>(simd, stage, true, 0..0);
            for &register in &stage.invariants {
                let cells = &self.registers[register as usize * STRIDE..][..VECTORS];
                cells[1..].iter().for_each(|cell| cell.set(cells[0].get()));
            }
        }
        let rest = rows.len() % BATCH;
        let split = if rest > BATCH / 2 { rows.end } else { rows.end - rest };
        if split > rows.start {
            self.step::<S, VECTORS, false>(simd, stage, false, rows.start..split);
        }
        match rows.end - split {
            0 => {}
            1..=LANES => self.step::<S, 1, false>(simd, stage, false, split..rows.end),
            _ => self.step::<S, { VECTORS / 2 }, false>(simd, stage, false, split..rows.end),
        }
    }

    #[inline(never)]
    fn step<S: Simd, const N: usize, const IS_BATCH: bool>(
        &mut self,
        simd: S,
        stage: &Stage,
        with_prelude: bool,
        rows: Range<usize>,
    ) {
        simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || {
                let Self { state, registers, rng, memo } = self;
                let mut block = Block::<S, N, IS_BATCH> {
                    simd,
                    stage,
                    state,
                    registers,
                    rng,
                    memo,
                    row: rows.start,
                    lanes: N * LANES,
                };
                let (prelude, body) = stage.tape.split_at(stage.prelude);
                let mut tape = if with_prelude { prelude } else { &[] };
                let mut is_body = false;
                // One loop serves both tapes, so that the interpreter is inlined once.
                loop {
                    for instruction in tape {
                        block.execute(instruction);
                    }
                    if is_body {
                        for output in &stage.outputs {
                            block.write(output);
                        }
                        for product in &stage.products {
                            block.multiply(product);
                        }
                        block.row += if IS_BATCH { 1 } else { N * LANES };
                    }
                    if block.row >= rows.end {
                        break;
                    }
                    (tape, is_body) = (body, true);
                    if !IS_BATCH {
                        block.lanes = block.lanes.min(rows.end - block.row);
                    }
                }
                for product in stage.products.iter().filter(|_| is_body) {
                    block.flush(product);
                }
            },
        );
    }
}

/// The work on `N` vectors: of states in one row if `IS_BATCH`, and otherwise of rows in one state.
struct Block<'a, S: Simd, const N: usize, const IS_BATCH: bool> {
    simd: S,
    stage: &'a Stage,
    state: &'a mut [f64],
    registers: &'a [Cell<Lanes>],
    rng: &'a mut Rng,
    memo: &'a mut Memo,
    /// The row, or the first of the rows.
    row: usize,
    /// How many of the lanes hold a row.
    lanes: usize,
}

/// The offset of a computed position, if it is below `length`.
#[cfg_attr(optimised, inline(always))]
fn offset(position: f64, length: usize) -> Option<usize> {
    (position >= 0.0 && position < length as f64).then_some(position as u32 as usize)
}

impl<'a, S: Simd, const N: usize, const IS_BATCH: bool> Block<'a, S, N, IS_BATCH> {
    #[cfg_attr(optimised, inline(always))]
    fn cells(&self, register: Register) -> &'a [Cell<Lanes>] {
        &self.registers[register as usize * STRIDE..][..N]
    }

    #[cfg_attr(optimised, inline(always))]
    fn get(&self, register: Register) -> Pack<S, N> {
        Pack::get(self.simd, self.cells(register))
    }

    #[cfg_attr(optimised, inline(always))]
    fn splat(&self, value: f64) -> Pack<S, N> {
        Pack::splat(self.simd, value)
    }

    #[cfg_attr(optimised, inline(always))]
    fn factor(&self, factor: Factor) -> Pack<S, N> {
        match factor {
            Factor::Constant(value) => self.splat(value),
            Factor::Register(register) => self.get(register),
            Factor::Column(start) if IS_BATCH => {
                self.splat(self.stage.columns[start + self.row / LANES].0[self.row % LANES])
            }
            Factor::Column(start) => {
                Pack::from_column(self.simd, &self.stage.columns[start + self.row / LANES..])
            }
        }
    }

    #[cfg_attr(optimised, inline(always))]
    fn execute(&mut self, Instruction { out, operation }: &Instruction) {
        let result = match *operation {
            Operation::Dot(ref products) => {
                let mut total = self.splat(0.0);
                for &(factor, register) in products {
                    // Apart, the cases need no copies to meet in.
                    total = match factor {
                        Factor::Constant(value) => self.get(register).mul_add(value, total),
                        Factor::Column(_) => self.get(register).mul_add(self.factor(factor), total),
                        Factor::Register(other) => self.get(register).mul_add(self.get(other), total),
                    };
                }
                total
            }
            Operation::Call(Function::Unary(Unary::Possible), x, _) => {
                self.get(x).is_nan().select(f64::NEG_INFINITY, self.get(x))
            }
            Operation::Call(function, a, b) => {
                return math::apply(self.simd, function, [self.cells(a), self.cells(b)], self.cells(*out));
            }
            Operation::Constant(value) => self.splat(value),
            Operation::Column(start) => self.factor(Factor::Column(start)),
            Operation::Load(Place::Listed(ref slots, ref runs)) if !IS_BATCH => {
                return self.gather(slots, runs, *out);
            }
            Operation::Load(ref place) => self.load(place),
            Operation::Recip(x) => self.get(x).recip(),
            Operation::Sqrt(x) => self.get(x).sqrt(),
            Operation::Binary(function, a, b) => binary(function, self.get(a), self.get(b)),
            Operation::Select([condition, then, otherwise]) => {
                let condition = self.get(condition);
                condition
                    .equals(0.0)
                    .select(self.get(otherwise), condition.is_nan().select(condition, self.get(then)))
            }
            Operation::Largest(ref inputs) => {
                let mut largest = self.splat(f64::MIN);
                for &input in inputs {
                    largest = largest.max(self.get(input));
                }
                largest
            }
            Operation::Choice(ref weights) => self.choose(weights),
            Operation::Noise(kind, ref inputs) => self.noise(kind, inputs),
            Operation::External(ref site, ref inputs) => {
                let mut lanes = [[0.0; LANES]; N];
                call_out(
                    site,
                    inputs,
                    self.registers,
                    self.memo,
                    &mut lanes.as_flattened_mut()[..self.lanes],
                );
                Pack::from_lanes(self.simd, &lanes)
            }
            Operation::Lookup(table, position) => {
                let (table, mut lanes) = (&self.stage.tables[table], self.get(position).to_lanes());
                for lane in lanes.as_flattened_mut() {
                    *lane = offset(*lane, table.len()).map_or(f64::NAN, |position| table[position]);
                }
                Pack::from_lanes(self.simd, &lanes)
            }
            Operation::Incomplete(function, partial, ref inputs) => {
                let (mut lanes, mut last) = ([[0.0; LANES]; N], ([f64::NAN; 3], f64::NAN));
                for (k, lane) in lanes.as_flattened_mut()[..self.lanes].iter_mut().enumerate() {
                    let args =
                        [0, 1, inputs.len() - 1].map(|j| self.cells(inputs[j])[k / LANES].get().0[k % LANES]);
                    last = (args, if args == last.0 { last.1 } else { function.apply(&args, partial) });
                    *lane = last.1;
                }
                Pack::from_lanes(self.simd, &lanes)
            }
        };
        result.put(self.cells(*out));
    }

    #[cfg_attr(optimised, inline(always))]
    fn noise(&mut self, kind: Noise, inputs: &[Register]) -> Pack<S, N> {
        let (mut lanes, mut args) = ([[0.5; LANES]; N], [[[0.0; LANES]; N]; 4]);
        for (arg, &input) in args.iter_mut().zip(inputs) {
            *arg = self.get(input).to_lanes();
        }
        noise::fill(
            kind,
            &mut lanes.as_flattened_mut()[..self.lanes],
            args.each_ref().map(|arg| arg.as_flattened()),
            self.rng,
        );
        Pack::from_lanes(self.simd, &lanes)
    }

    #[cfg_attr(optimised, inline(always))]
    fn choose(&mut self, weights: &[Register]) -> Pack<S, N> {
        let (mut total, mut running, mut position) = (self.splat(0.0), self.splat(0.0), self.splat(0.0));
        for &weight in weights {
            total = total + self.get(weight);
        }
        let threshold = total * self.noise(Noise::Uniform, &[]);
        for &weight in weights {
            running = running + self.get(weight);
            position = running.below(threshold).select(position + 1.0, position);
        }
        total.above(0.0).select(position, f64::NAN)
    }
}

/// Calls a function for each lane, but only once for neighbours with the same inputs.
#[inline(never)]
fn call_out(site: &Site, inputs: &[Register], registers: &[Cell<Lanes>], memo: &mut Memo, out: &mut [f64]) {
    let mut values = smallvec::SmallVec::<[f64; 16]>::from_elem(f64::NAN, inputs.len());
    for k in 0..out.len() {
        let mut is_same = true;
        for (value, &input) in values.iter_mut().zip(inputs) {
            let new = registers[input as usize * STRIDE + k / LANES].get().0[k % LANES];
            is_same &= std::mem::replace(value, new) == new;
        }
        out[k] = if is_same { out[k - 1] } else { site.read(&values, memo, false) };
    }
}

#[cfg_attr(optimised, inline(always))]
fn binary<S: Simd, const N: usize>(function: Binary, a: Pack<S, N>, b: Pack<S, N>) -> Pack<S, N> {
    let if_valid = match function {
        Binary::Weigh => return a.equals(0.0).select(0.0, a * b),
        Binary::Div => return a / b,
        Binary::Within => return a.at_least(0.0).and(a.below(b)).select(a, f64::NAN),
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
        Binary::Less | Binary::Seam => a.below(b).select(1.0, 0.0),
        Binary::LessOrEqual => a.at_most(b).select(1.0, 0.0),
        Binary::Equal => a.equals(b).select(1.0, 0.0),
        _ => unreachable!("the compiler makes a call or a product of the rest"),
    };
    a.is_nan().or(b.is_nan()).select(f64::NAN, if_valid)
}
