//! Runs one row of a stage on plain numbers. A recurrence in one state has too few rows at each
//! step to repay filling vectors.

use super::execute::STRIDE;
use super::{Factor, Operation, Place, Register, Stage};
use crate::numeric::math::Function;
use crate::numeric::{LANES, Lanes};
use mcmc_core::expr::select;
use mcmc_core::special::log_sum_exp;

impl Operation {
    pub(super) fn has_scalar_form(&self) -> bool {
        !matches!(
            self,
            Self::Choice(_)
                | Self::Noise(..)
                | Self::Incomplete(..)
                | Self::External(..)
                | Self::Lookup(..)
                | Self::Load(Place::Computed(..))
        )
    }
}

impl Place {
    #[cfg_attr(optimised, inline(always))]
    fn slot(&self, row: usize) -> usize {
        match self {
            Self::Listed(slots, _) => slots[row] as usize,
            Self::Fixed(slot) => *slot,
            Self::Consecutive(first) => first + row,
            Self::Computed(..) => unreachable!("it has no scalar form"),
        }
    }
}

/// The stage's prelude must have run. Only the first lane of each register is used.
#[cfg_attr(optimised, inline(always))]
pub fn run(stage: &Stage, row: usize, state: &mut [f64], registers: &mut [Lanes]) {
    let get = |registers: &[Lanes], register: Register| registers[register as usize * STRIDE].0[0];
    let factor = |registers: &[Lanes], factor: Factor| match factor {
        Factor::Constant(value) => value,
        Factor::Register(register) => get(registers, register),
        Factor::Column(start) => stage.columns[start + row / LANES].0[row % LANES],
    };
    for instruction in &stage.tape[stage.prelude..] {
        let at = |register| get(registers, register);
        registers[instruction.out as usize * STRIDE].0[0] = match instruction.operation {
            Operation::Load(ref place) => state[place.slot(row)],
            Operation::Dot(ref products) => {
                products.iter().fold(0.0, |total, &(a, b)| total + factor(registers, a) * at(b))
            }
            Operation::Constant(value) => value,
            Operation::Column(start) => factor(registers, Factor::Column(start)),
            Operation::Call(Function::Unary(function), x, _) => function.apply(at(x)),
            Operation::Call(Function::LnAddExp, a, b) => log_sum_exp([at(a), at(b)].into_iter()),
            Operation::Call(Function::Binary(function), a, b) | Operation::Binary(function, a, b) => {
                function.apply(at(a), at(b))
            }
            Operation::Recip(x) => 1.0 / at(x),
            Operation::Sqrt(x) => at(x).sqrt(),
            Operation::Select([condition, then, otherwise]) => {
                select(at(condition), || at(then), || at(otherwise))
            }
            Operation::Largest(ref inputs) => {
                inputs.iter().fold(f64::MIN, |largest, &input| largest.max(at(input)))
            }
            _ => unreachable!("it has no scalar form"),
        };
    }
    for output in &stage.outputs {
        let (cell, value) = (
            &mut state[output.place.slot(row)],
            factor(registers, output.value.0) * get(registers, output.value.1),
        );
        *cell = if stage.adds { *cell + value } else { value };
    }
}
