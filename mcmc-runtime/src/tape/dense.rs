//! Runs a step of a matrix decomposition on the state, by plain code.

use crate::call::linear;
use crate::store::{Dense, Store, Write};
use mcmc_core::expr::{Decomposition, Op};

pub struct Routine {
    step: Decomposition,
    size: usize,
    /// The first slots of the input and the output, and if it runs backwards, of their adjoints.
    starts: [usize; 2],
    adjoints: Option<[usize; 2]>,
}

impl Routine {
    pub fn new<'g>(store: &Store<'g>, Dense { step, size, is_backward }: Dense, write: &Write<'g>) -> Self {
        let Op::Read(input) = write.value.op() else { unreachable!("a dense batch reads its input") };
        let start = |region| store.slots(region).start + store.values(write.position).position(0);
        let regions = [input, write.region];
        Self {
            step,
            size,
            starts: regions.map(start),
            adjoints: is_backward.then(|| regions.map(|region| start(store.adjoint(region)))),
        }
    }

    /// In about nanoseconds, for one state.
    pub fn work(&self) -> f64 {
        let n = self.size as f64;
        n * n * (4.0 + n / 30.0) * if self.adjoints.is_some() { 4.0 } else { 1.0 }
    }

    #[inline(never)]
    pub fn run(&self, state: &mut [f64], width: usize) {
        for lane in 0..width {
            let read = |start: usize| -> Vec<f64> {
                state[start * width..][..self.size.pow(2) * width]
                    .chunks_exact(width)
                    .map(|lanes| lanes[lane])
                    .collect()
            };
            let [input, output] = self.starts;
            let (target, values) = match self.adjoints {
                None => (output, linear::step(self.step, &read(input), self.size, 0.0)),
                Some([target, seed]) => (
                    target,
                    linear::pull_back(self.step, [&read(input), &read(output), &read(seed)], self.size),
                ),
            };
            for (lanes, value) in state[target * width..].chunks_exact_mut(width).zip(values) {
                lanes[lane] = if self.adjoints.is_some() { lanes[lane] + value } else { value };
            }
        }
    }
}
