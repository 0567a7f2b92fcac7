//! Compiled programs, which do all the arithmetic of sampling.
//!
//! A program is a list of stages. A stage is a short tape of instructions, each of which works on
//! a block of SIMD lanes. The lanes are either the rows of one state, or one row of many states;
//! so a model with ten rows, or a recurrence, still fills the vectors when proposals come in
//! batches. A gradient is just more stages, derived symbolically.

mod compile;
mod dense;
mod execute;
mod logs;
mod memory;
mod registers;
mod scalar;
mod schedule;
mod split;
mod stage;
mod work;

pub use compile::Request;
pub use memory::Memory;

use crate::numeric::{LANES, Lanes, math};
use mcmc_core::expr::{Binary, Noise};
use mcmc_core::special::Incomplete;
use std::ops::Range;

#[derive(Default)]
pub struct Program {
    stages: Vec<Stage>,
    steps: Vec<Step>,
    /// The steps that threads may share, in order.
    splits: Vec<split::Split>,
    /// Slots that stages add to, which start each run at zero.
    cleared: Vec<Range<usize>>,
    registers: usize,
    /// The regions that it reads or derives.
    pub regions: Vec<crate::store::Region>,
    /// How many slots it writes to.
    pub footprint: usize,
    /// The counted work of a run on one state, in about nanoseconds.
    pub work: f64,
    /// The same for each state of a batch.
    pub work_in_batch: f64,
}

/// Runs a stage on some of its rows.
#[derive(Clone)]
struct Step {
    stage: usize,
    /// It starts at a multiple of [`LANES`].
    rows: Range<usize>,
    /// Whether this is the stage's first step, which runs its prelude.
    is_first: bool,
    /// Whether, in one state, its rows run one by one on plain numbers.
    is_scalar: bool,
}

#[derive(Default)]
struct Stage {
    tape: Vec<Instruction>,
    /// How many instructions, at the start, compute what is the same in every row.
    prelude: usize,
    outputs: Vec<Output>,
    products: Vec<Product>,
    adds: bool,
    /// The prelude's registers that the rest reads.
    invariants: Vec<Register>,
    has_scalar_form: bool,
    /// Whether any step has more rows than two vectors hold.
    is_wide: bool,
    /// One after another. A column is known by where it starts.
    columns: Vec<Lanes>,
    tables: Vec<std::sync::Arc<[f64]>>,
    /// What it does in place of a tape.
    dense: Option<dense::Routine>,
}

type Register = u32;

struct Instruction {
    out: Register,
    operation: Operation,
}

enum Operation {
    Constant(f64),
    Column(usize),
    Load(Place),
    Lookup(usize, Register),
    Call(math::Function, Register, Register),
    Recip(Register),
    Sqrt(Register),
    Binary(Binary, Register, Register),
    Select([Register; 3]),
    /// A sum of products.
    Dot(Vec<(Factor, Register)>),
    /// The greatest of some log weights, kept finite so that it can be subtracted.
    Largest(Vec<Register>),
    /// The first position at which the running total of some weights passes a random share of their sum.
    Choice(Vec<Register>),
    Incomplete(Incomplete, Option<u8>, Vec<Register>),
    Noise(Noise, Vec<Register>),
    External(std::sync::Arc<crate::call::Site>, Vec<Register>),
}

/// One side of a product, which need not pass through a register.
#[derive(Clone, Copy)]
enum Factor {
    Constant(f64),
    Column(usize),
    Register(Register),
}

/// The slot that each row reads or writes.
enum Place {
    Fixed(usize),
    /// This slot plus the row's number.
    Consecutive(usize),
    /// With how the slots of each vector lie.
    Listed(Vec<u32>, Vec<Run>),
    /// A position within these slots. Reading outside them gives NaN, and writing does nothing.
    Computed(Range<usize>, Register),
}

#[derive(Clone, Copy)]
enum Run {
    Same,
    Consecutive,
    Scattered,
}

impl Run {
    fn of(slots: &[u32; LANES]) -> Self {
        let has_stride = |stride: u32| slots.is_sorted_by(|a, b| a + stride == *b);
        match (has_stride(0), has_stride(1)) {
            (true, _) => Self::Same,
            (_, true) => Self::Consecutive,
            _ => Self::Scattered,
        }
    }
}

/// Adds scale × Σ ln(factor) over the rows to a slot, by taking the log of a running product.
struct Product {
    slot: usize,
    scale: Register,
    factor: Register,
    running: Register,
    /// Whether factors and product are both held less one, which keeps the digits of small logs.
    is_less_one: bool,
}

impl Product {
    fn empty(&self) -> f64 {
        f64::from(!self.is_less_one)
    }
}

struct Output {
    place: Place,
    value: (Factor, Register),
}
