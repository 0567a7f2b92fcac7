//! What the loop that draws needs of a chain.

use super::progress::Pace;
use crate::error::Result;
use crate::fit::Report;
use crate::numeric::Rng;
use crate::update::{Archive, Transition};

/// A Markov chain that has warmed up. Its draws are completed and stored in batches.
pub trait Chain {
    /// The most draws in a batch.
    fn width(&self) -> usize;

    /// Moves to the next draw.
    fn advance(&mut self, rng: &mut Rng) -> Transition;

    /// Puts the present state at this place in the batch.
    fn keep(&mut self, lane: usize);

    /// Computes the recorded values from the states that were kept. It fails if the user's own code has.
    fn complete(&mut self, rng: &mut Rng) -> Result<()>;

    /// The values of a recorded scalar in the batch.
    fn column(&self, number: usize) -> &[f64];

    /// Saves all that later draws depend on.
    fn save(&mut self, archive: &mut Archive);

    /// What it did. Nothing if rounding has spoilt its draws, so that it needs another plan.
    fn report(&mut self) -> Option<Report>;
}

/// Where a chain comes from.
pub enum Beginning<'a> {
    /// A state to warm up from.
    Fresh(&'a [f64], &'a Pace<'a>),
    /// What [`Chain::save`] kept.
    Saved(&'a mut Archive),
}
