//! What the generated simulation of a model calls.

use crate::data::{Grow, Table};
use crate::error::Error;
use crate::numeric::{Rng, noise};
use mcmc_core::expr::Noise;
use rand::SeedableRng;
use std::cell::RefCell;

/// A statement, and why it could not be simulated.
pub struct Refusal(&'static str, &'static str);

impl From<Refusal> for Error {
    fn from(Refusal(statement, reason): Refusal) -> Self {
        Self::Simulation { statement: statement.into(), reason: reason.into() }
    }
}

/// The randomness of one simulation, and the values that it holds.
pub struct Source<'a> {
    rng: RefCell<Rng>,
    /// A table for each variable, or none. An element that is absent or NaN is drawn.
    given: &'a [Table],
    /// A table for each field, or none, of the data that stay as they are.
    pub(crate) held: &'a [Table],
    /// Whether the variables come from the posterior, which has taken in every likelihood term already.
    pub is_posterior: bool,
}

impl<'a> Source<'a> {
    pub(crate) fn new(seed: u64, given: &'a [Table], is_posterior: bool) -> Self {
        Self { rng: RefCell::new(Rng::seed_from_u64(seed)), given, held: &[], is_posterior }
    }

    /// One variate.
    pub fn draw(&self, kind: Noise, args: &[f64]) -> f64 {
        noise::one(
            kind,
            std::array::from_fn(|k| args.get(k).copied().unwrap_or(0.0)),
            &mut self.rng.borrow_mut(),
        )
    }

    /// Whether a datum stays as it is.
    pub fn keeps_datum(&self, field: usize, index: &[f64]) -> bool {
        self.held.get(field).and_then(|table| table.get(index)).is_some_and(|value| !value.is_nan())
    }

    /// Defines an element as it was given, if it was.
    pub fn define_if_given(&self, variable: usize, array: &mut impl Grow, index: &[f64]) -> bool {
        let value = self.given.get(variable).and_then(|table| table.get(index));
        value.is_some_and(|value| !value.is_nan() && define(array, index, value))
    }
}

/// Refuses to go on unless something holds.
pub fn require(holds: bool, statement: &'static str, reason: &'static str) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(Refusal(statement, reason)) }
}

/// Refuses to go on unless a draw was made and found its place.
pub fn stored(draw: f64, has_place: bool, statement: &'static str) -> Result<(), Refusal> {
    require(
        !draw.is_nan(),
        statement,
        "there is no draw: an argument is not finite, an index is out of range, or the distribution has no `draw`",
    )?;
    require(has_place, statement, "the index is out of range, or the draw does not fit the field's type")
}

/// Defines an element of a variable, unless its index is absurd.
pub fn define(array: &mut impl Grow, index: &[f64], value: f64) -> bool {
    let is_valid = index.iter().all(|position| (0.0..crate::data::MOST_ROWS as f64).contains(position));
    is_valid.then(|| array.set(index, value)).is_some()
}

/// Data whose elements can be replaced.
pub trait Assign {
    /// Whether the index is in range and the value fits.
    fn assign(&mut self, index: &[f64], value: f64) -> bool;
}

impl<T: crate::data::Number> Assign for T {
    fn assign(&mut self, _: &[f64], value: f64) -> bool {
        T::exactly(value).map(|value| *self = value).is_some()
    }
}

macro_rules! containers {
    ($([$($generics:tt)*] $container:ty = |$this:ident, $index:ident| $inner:expr;)*) => {$(
        impl<T: Assign, $($generics)*> Assign for $container {
            fn assign(&mut self, $index: &[f64], value: f64) -> bool {
                let $this = self;
                $inner.is_some_and(|(inner, index)| inner.assign(index, value))
            }
        }
    )*};
}

containers! {
    [] Option<T> = |this, index| this.as_mut().zip(Some(index));
    [] Vec<T> = |this, index| this.get_mut(index[0] as usize).zip(index.get(1..));
    [const N: usize] [T; N] = |this, index| this.get_mut(index[0] as usize).zip(index.get(1..));
}

/// The least value from `low` to `high` at which `test` is 1, or else `high`, by bisection.
pub fn search(low: f64, high: f64, is_discrete: bool, test: &dyn Fn(f64) -> f64) -> f64 {
    // The bits of the numbers, flipped so that their order is that of the numbers.
    let flip = |bits: i64| bits ^ (((bits >> 63) as u64) >> 1) as i64;
    let to_rank = |x: f64| if is_discrete { x.clamp(-9e15, 9e15) as i64 } else { flip(x.to_bits() as i64) };
    let from_rank = |rank: i64| if is_discrete { rank as f64 } else { f64::from_bits(flip(rank) as u64) };
    let [mut low, mut high] = [low, high].map(|end| to_rank(end.clamp(-1e150, 1e150)));
    while low < high {
        let middle = ((i128::from(low) + i128::from(high)) >> 1) as i64;
        if test(from_rank(middle)) == 1.0 { high = middle } else { low = middle + 1 }
    }
    from_rank(high)
}
