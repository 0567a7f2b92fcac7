//! Arithmetic on vectors and random variates, which know nothing of models.

pub mod math;
pub mod noise;
pub mod pack;
pub mod vectors;

/// The random number generator of a chain. Its methods are those of [`rand::RngExt`].
pub type Rng = rand_xoshiro::Xoshiro256PlusPlus;

/// The lanes of one vector.
pub const LANES: usize = 8;
/// The most states, or rows, that an instruction works on at once.
pub const BATCH: usize = 64;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Lanes(pub [f64; LANES]);
