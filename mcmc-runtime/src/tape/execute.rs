//! Runs a program. Everything here is inlined into one function for each instruction set.

use super::math::{self, Vector, with_unary};
use super::{
    BLOCK, Factor, Instruction, LANES, Lanes, Memory, Operation, Output, Place, Program, Register, Rng,
    Stage, noise,
};
use fearless_simd::{dispatch, prelude::*};
use mcmc_core::expr::{Binary, Noise, Unary};
use std::cell::Cell;

impl Program {
    /// Runs on every state of `memory`.
    pub fn run(&self, memory: &mut Memory, rng: &mut Rng) {
        let (level, width) = (memory.level, memory.width);
        // An odd stride keeps the registers out of each other's cache sets.
        let stride = if width == 1 { self.widest } else { width / LANES } | 1;
        let (state, registers) = memory.split(self.registers * stride);
        for slots in &self.cleared {
            state[slots.start * width..slots.end * width].fill(0.0);
        }
        let registers = Cell::from_mut(registers).as_slice_of_cells();
        dispatch!(level, simd => {
            Machine { simd, state, registers, stride, width, rng, row: 0, lanes: 0, vectors: 0 }.run(self)
        });
    }
}

struct Machine<'a, S: Simd> {
    simd: S,
    state: &'a mut [f64],
    registers: &'a [Cell<Lanes>],
    stride: usize,
    /// The number of states. If it is 1, lanes are rows.
    width: usize,
    rng: &'a mut Rng,
    /// The row, or the first of the block of rows, that is being run.
    row: usize,
    lanes: usize,
    vectors: usize,
}

/// A register's vectors, or its one vector as often as it is asked for.
#[derive(Clone, Copy)]
struct Operand<'a, S: Simd> {
    simd: S,
    cells: &'a [Cell<Lanes>],
    mask: usize,
}

impl<S: Simd> Operand<'_, S> {
    #[inline(always)]
    fn lanes(self, k: usize) -> [f64; LANES] {
        self.cells[k & self.mask].get().0
    }

    #[inline(always)]
    fn at(self, k: usize) -> Vector<S> {
        Vector::load_array(self.simd, self.lanes(k))
    }
}

#[inline(always)]
fn put<S: Simd>(cell: &Cell<Lanes>, value: Vector<S>) {
    cell.set(Lanes(value.to_array()));
}

/// The offset of a computed position, if it is below `length`.
#[inline(always)]
fn offset(position: f64, length: usize) -> Option<usize> {
    (position >= 0.0 && position < length as f64).then_some(position as u32 as usize)
}

impl<'a, S: Simd> Machine<'a, S> {
    #[inline(always)]
    fn run(mut self, program: &Program) {
        let block = if self.width == 1 { BLOCK * LANES } else { 1 };
        for step in &program.steps {
            let stage = &program.stages[step.stage];
            let mut tape = &stage.tape[if step.is_first { 0 } else { stage.prelude }..];
            self.row = step.rows.start;
            while self.row < step.rows.end {
                self.lanes = if self.width == 1 { block.min(step.rows.end - self.row) } else { self.width };
                self.vectors = self.lanes.div_ceil(LANES);
                for instruction in tape {
                    self.execute(stage, instruction);
                }
                for output in &stage.outputs {
                    self.write(stage, output);
                }
                tape = &stage.tape[stage.prelude..];
                self.row += block;
            }
        }
    }

    #[inline(always)]
    fn operand(&self, register: Register) -> Operand<'a, S> {
        let is_wide = register.is_wide[usize::from(self.width > 1)];
        let (length, mask) = if is_wide { (self.vectors, usize::MAX) } else { (1, 0) };
        let start = register.number as usize * self.stride;
        Operand { simd: self.simd, cells: &self.registers[start..start + length], mask }
    }

    #[inline(always)]
    fn splat(&self, value: f64) -> Vector<S> {
        Vector::splat(self.simd, value)
    }

    #[inline(always)]
    fn execute(&mut self, stage: &Stage, instruction: &Instruction) {
        let out = self.operand(instruction.out).cells;
        macro_rules! each {
            (|$k:ident| $value:expr) => {
                for ($k, cell) in out.iter().enumerate() {
                    put(cell, $value);
                }
            };
        }
        macro_rules! map {
            ($input:expr, |$x:ident| $value:expr) => {
                for (cell, input) in out.iter().zip(self.operand($input).cells) {
                    let $x = Vector::load_array(self.simd, input.get().0);
                    put(cell, $value);
                }
            };
        }
        match instruction.operation {
            Operation::Constant(value) => put(&out[0], self.splat(value)),
            Operation::Column(column) if self.width > 1 => put(&out[0], self.datum(stage, column)),
            Operation::Column(column) => {
                for (cell, lanes) in out.iter().zip(&stage.columns[column][self.row / LANES..]) {
                    cell.set(*lanes);
                }
            }
            Operation::Load(ref place) => self.load(place, out),
            Operation::Lookup(table, position) => {
                let (table, position) = (&stage.tables[table], self.operand(position));
                for (k, cell) in out.iter().enumerate() {
                    cell.set(Lanes(
                        position.lanes(k).map(|p| offset(p, table.len()).map_or(f64::NAN, |p| table[p])),
                    ));
                }
            }
            Operation::Unary(function, input) => {
                macro_rules! run {
                    (|$x:ident| $value:expr) => {
                        map!(input, |$x| $value)
                    };
                }
                with_unary!(function, run);
            }
            Operation::Power(exponent, input) => match exponent {
                -1.0 => map!(input, |x| self.splat(1.0) / x),
                -2.0 => map!(input, |x| self.splat(1.0) / (x * x)),
                0.5 => map!(input, |x| x.sqrt()),
                -0.5 => map!(input, |x| self.splat(1.0) / x.sqrt()),
                _ => map!(input, |x| self.power(x, exponent)),
            },
            Operation::Binary(function, a, b) => self.binary(function, self.operand(a), self.operand(b), out),
            Operation::Select([condition, then, otherwise]) => {
                let (condition, then, otherwise) =
                    (self.operand(condition), self.operand(then), self.operand(otherwise));
                each!(|k| {
                    let c = condition.at(k);
                    c.simd_eq(0.0).select(otherwise.at(k), c.is_nan().select(c, then.at(k)))
                });
            }
            Operation::Dot(ref products) => {
                let (eights, rest) = out.as_chunks::<8>();
                for (block, cells) in eights.iter().enumerate() {
                    self.dot(stage, products, block * 8, cells);
                }
                for (k, cell) in rest.iter().enumerate() {
                    self.dot(stage, products, eights.len() * 8 + k, std::array::from_ref(cell));
                }
            }
            Operation::LogSumExp(ref inputs) if inputs.len() == 2 => {
                let (a, b) = (self.operand(inputs[0]), self.operand(inputs[1]));
                each!(|k| {
                    let (a, b) = (a.at(k), b.at(k));
                    a.max(b) + math::softplus_of_minus_abs(a.simd_eq(b).select(self.splat(0.0), a - b))
                });
            }
            Operation::LogSumExp(ref inputs) => each!(|k| {
                let largest = self.largest(inputs, k);
                let mut total = self.splat(0.0);
                for &input in inputs {
                    total += math::exp(self.operand(input).at(k) - largest);
                }
                largest + math::ln(total)
            }),
            Operation::Incomplete(function, partial, ref inputs) => {
                for (k, cell) in out.iter().enumerate() {
                    let args = [0, 1, 2].map(|j| self.operand(inputs[j.min(inputs.len() - 1)]).lanes(k));
                    let at = |lane: usize| function.apply(&args.map(|arg| arg[lane]), partial);
                    let is_uniform = !instruction.out.is_wide[0] && self.width == 1;
                    cell.set(Lanes(if is_uniform { [at(0); LANES] } else { std::array::from_fn(at) }));
                }
            }
            Operation::Noise(kind, ref inputs) => self.draw(kind, inputs, out),
        }
    }

    #[inline(always)]
    fn power(&self, x: Vector<S>, exponent: f64) -> Vector<S> {
        if exponent == f64::from(exponent as u8) && exponent <= 8.0 {
            let mut product = x;
            for _ in 1..exponent as u8 {
                product *= x;
            }
            product
        } else if x.simd_gt(0.0).all_true() {
            math::exp(math::ln(x) * exponent)
        } else {
            math::scalar_binary(Binary::Pow, x, self.splat(exponent))
        }
    }

    #[inline(always)]
    fn binary(&self, function: Binary, left: Operand<S>, right: Operand<S>, out: &[Cell<Lanes>]) {
        let (zero, one, nan) = (self.splat(0.0), self.splat(1.0), self.splat(f64::NAN));
        macro_rules! zip {
            (|$a:ident, $b:ident| $value:expr) => {
                for (k, cell) in out.iter().enumerate() {
                    let ($a, $b) = (left.at(k), right.at(k));
                    put(cell, $value);
                }
            };
        }
        macro_rules! zip_valid {
            (|$a:ident, $b:ident| $value:expr) => {
                zip!(|$a, $b| ($a.is_nan() | $b.is_nan()).select(nan, $value))
            };
        }
        match function {
            Binary::Mul => zip!(|a, b| a * b),
            Binary::Weigh => zip!(|a, b| a.simd_eq(0.0).select(zero, a * b)),
            Binary::Div => zip!(|a, b| a / b),
            Binary::Min => zip_valid!(|a, b| a.min(b)),
            Binary::Max => zip_valid!(|a, b| a.max(b)),
            Binary::Less | Binary::Seam => zip_valid!(|a, b| a.simd_lt(b).select(one, zero)),
            Binary::LessOrEqual => zip_valid!(|a, b| a.simd_le(b).select(one, zero)),
            Binary::Equal => zip_valid!(|a, b| a.simd_eq(b).select(one, zero)),
            Binary::Within => zip!(|a, b| (a.simd_ge(0.0) & a.simd_lt(b)).select(a, nan)),
            Binary::LnRising => zip!(|a, b| math::ln_rising(a, b)),
            other => zip!(|a, b| math::scalar_binary(other, a, b)),
        }
    }

    /// The current row's value in a column, on a batch of states.
    #[inline(always)]
    fn datum(&self, stage: &Stage, column: usize) -> Vector<S> {
        self.splat(stage.columns[column][self.row / LANES].0[self.row % LANES])
    }

    /// `N` vectors of a register, from the one at `first`.
    #[inline(always)]
    fn block<const N: usize>(&self, register: Register, first: usize) -> [Vector<S>; N] {
        let start = register.number as usize * self.stride;
        if !register.is_wide[usize::from(self.width > 1)] {
            return [Vector::load_array(self.simd, self.registers[start].get().0); N];
        }
        let (cells, mut block) = (&self.registers[start + first..][..N], [self.splat(0.0); N]);
        for k in 0..N {
            block[k] = Vector::load_array(self.simd, cells[k].get().0);
        }
        block
    }

    #[inline(always)]
    fn factor<const N: usize>(&self, stage: &Stage, factor: Factor, first: usize) -> [Vector<S>; N] {
        match factor {
            Factor::Constant(value) => [self.splat(value); N],
            Factor::Register(register) => self.block(register, first),
            Factor::Column(column) if self.width > 1 => [self.datum(stage, column); N],
            Factor::Column(column) => {
                let (lanes, mut block) =
                    (&stage.columns[column][self.row / LANES + first..][..N], [self.splat(0.0); N]);
                for k in 0..N {
                    block[k] = Vector::load_array(self.simd, lanes[k].0);
                }
                block
            }
        }
    }

    #[inline(always)]
    fn dot<const N: usize>(
        &self,
        stage: &Stage,
        products: &[(Factor, Register)],
        first: usize,
        out: &[Cell<Lanes>; N],
    ) {
        let mut totals = [self.splat(0.0); N];
        for &(factor, register) in products {
            let (a, b) = (self.factor::<N>(stage, factor, first), self.block::<N>(register, first));
            for k in 0..N {
                totals[k] = a[k].mul_add(b[k], totals[k]);
            }
        }
        for k in 0..N {
            put(&out[k], totals[k]);
        }
    }

    /// The greatest of some log weights, kept finite so that it can be subtracted.
    #[inline(always)]
    fn largest(&self, inputs: &[Register], k: usize) -> Vector<S> {
        let mut largest = self.splat(f64::MIN);
        for &input in inputs {
            largest = largest.max(self.operand(input).at(k));
        }
        largest
    }

    #[inline(always)]
    fn draw(&mut self, kind: Noise, inputs: &[Register], out: &[Cell<Lanes>]) {
        for (k, cell) in out.iter().enumerate() {
            let arg = |j: usize| inputs.get(j).map_or([0.0; LANES], |&input| self.operand(input).lanes(k));
            let (mut lanes, args) = ([0.5; LANES], [&arg(0), &arg(1)]);
            noise::fill(kind, &mut lanes[..LANES.min(self.lanes - k * LANES)], args, self.rng);
            cell.set(Lanes(lanes));
            if kind == Noise::Choice {
                put(cell, self.choose(inputs, k, Vector::load_array(self.simd, lanes)));
            }
        }
    }

    /// The first position at which the running total of the weights passes a share of their sum.
    #[inline(always)]
    fn choose(&self, inputs: &[Register], k: usize, share: Vector<S>) -> Vector<S> {
        let (largest, zero) = (self.largest(inputs, k), self.splat(0.0));
        let mut total = zero;
        // The inputs are the compiler's private copies, so they can hold the running totals.
        for &input in inputs {
            let operand = self.operand(input);
            total += math::exp(operand.at(k) - largest);
            put(&operand.cells[k], total);
        }
        let (threshold, mut position) = (share * total, zero);
        for &input in inputs {
            position += self.operand(input).at(k).simd_lt(threshold).select(self.splat(1.0), zero);
        }
        total.simd_gt(0.0).select(position, self.splat(f64::NAN))
    }

    /// Where a place's values start in the state, if its lanes are side by side there.
    #[inline(always)]
    fn contiguous(&self, place: &Place) -> Option<usize> {
        match *place {
            Place::Consecutive(first) => Some((first + self.row) * self.width),
            Place::Fixed(slot) if self.width > 1 => Some(slot * self.width),
            Place::Listed(ref slots) if self.width > 1 => Some(slots[self.row] as usize * self.width),
            _ => None,
        }
    }

    /// Where a lane of vector `k` is in the state, given its position among some slots.
    #[inline(always)]
    fn cell_of(&self, slots: &std::ops::Range<usize>, position: f64, k: usize, lane: usize) -> Option<usize> {
        let slot = slots.start + offset(position, slots.len())?;
        Some(if self.width == 1 { slot } else { slot * self.width + k * LANES + lane })
    }

    #[inline(always)]
    fn load(&self, place: &Place, out: &[Cell<Lanes>]) {
        if let Some(start) = self.contiguous(place) {
            for (cell, lanes) in out.iter().zip(self.state[start..].as_chunks::<LANES>().0) {
                cell.set(Lanes(*lanes));
            }
            return;
        }
        match place {
            Place::Fixed(slot) => {
                for cell in out {
                    put(cell, self.splat(self.state[*slot]));
                }
            }
            Place::Listed(slots) => {
                for (cell, slots) in out.iter().zip(slots[self.row..].as_chunks::<LANES>().0) {
                    let mut lanes = [0.0; LANES];
                    for lane in 0..LANES {
                        lanes[lane] = self.state[slots[lane] as usize];
                    }
                    put(cell, Vector::load_array(self.simd, lanes));
                }
            }
            Place::Computed(slots, position) => {
                for (k, cell) in out.iter().enumerate() {
                    let mut lanes = self.operand(*position).lanes(k);
                    for (lane, value) in lanes.iter_mut().enumerate() {
                        *value = self.cell_of(slots, *value, k, lane).map_or(f64::NAN, |at| self.state[at]);
                    }
                    put(cell, Vector::load_array(self.simd, lanes));
                }
            }
            Place::Consecutive(_) => {}
        }
    }

    #[inline(always)]
    fn write(&mut self, stage: &Stage, Output { place, value }: &Output) {
        let start = self.contiguous(place);
        // Lanes past the last row hold nothing.
        let full = self.lanes / LANES;
        let mut done = 0;
        if let Some(start) = start {
            while done + 8 <= full {
                self.write_vectors::<8>(stage, *value, start, done);
                done += 8;
            }
            for k in done..full {
                self.write_vectors::<1>(stage, *value, start, k);
            }
            done = full;
        }
        if let (Place::Fixed(slot), 1, true) = (place, self.width, stage.adds) {
            let mut total = self.splat(0.0);
            for k in 0..full {
                total += self.product::<1>(stage, *value, k)[0];
            }
            if full < self.vectors {
                let lane = Vector::load_array(self.simd, [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
                let last = self.product::<1>(stage, *value, full)[0];
                total += lane.simd_lt((self.lanes % LANES) as f64).select(last, self.splat(0.0));
            }
            self.state[*slot] += total.reduce_sum();
            return;
        }
        for k in done..self.vectors {
            let values = self.product::<1>(stage, *value, k)[0].to_array();
            let values = &values[..LANES.min(self.lanes - k * LANES)];
            macro_rules! scatter {
                (|$lane:ident| $cell:expr) => {
                    for ($lane, &value) in values.iter().enumerate() {
                        if let Some(cell) = $cell {
                            self.state[cell] = if stage.adds { self.state[cell] + value } else { value };
                        }
                    }
                };
            }
            match place {
                Place::Fixed(slot) => self.state[*slot] = values[0],
                Place::Consecutive(first) => scatter!(|lane| Some(first + self.row + k * LANES + lane)),
                Place::Listed(slots) => {
                    let slots = &slots[self.row + k * LANES..][..LANES];
                    scatter!(|lane| Some(slots[lane] as usize));
                }
                Place::Computed(slots, position) => {
                    let positions = self.operand(*position).lanes(k);
                    scatter!(|lane| self.cell_of(slots, positions[lane], k, lane));
                }
            }
        }
    }

    #[inline(always)]
    fn product<const N: usize>(
        &self,
        stage: &Stage,
        (factor, register): (Factor, Register),
        first: usize,
    ) -> [Vector<S>; N] {
        let (a, mut b) = (self.factor::<N>(stage, factor, first), self.block::<N>(register, first));
        for k in 0..N {
            b[k] *= a[k];
        }
        b
    }

    #[inline(always)]
    fn write_vectors<const N: usize>(
        &mut self,
        stage: &Stage,
        value: (Factor, Register),
        start: usize,
        first: usize,
    ) {
        let values = self.product::<N>(stage, value, first);
        let targets = &mut self.state[start + first * LANES..].as_chunks_mut::<LANES>().0[..N];
        for k in 0..N {
            let value = if stage.adds {
                values[k] + Vector::load_array_ref(self.simd, &targets[k])
            } else {
                values[k]
            };
            value.store_array(&mut targets[k]);
        }
    }
}
