//! A compiled sweep: what the planner hands to a chain.

use super::density::Density;
use super::power::Power;
use super::report::Step;
use super::{Contrasts, Mover, Supplied};
use crate::tape::Program;
use crate::update::Choice;
use crate::update::jump::{Jumps, LEAST_ATTEMPTS};
use crate::update::topics::Topics;
use std::ops::Range;
use std::sync::Arc;

/// The work that a call of the user's own code is reckoned at.
pub const UNKNOWN_WORK: f64 = 100.0;

/// Updates that together move every unknown that remains.
#[derive(Default)]
pub struct Sweep {
    pub title: &'static str,
    pub is_augmented: bool,
    /// The least counted work that an effective draw is likely to take.
    pub promise: f64,
    pub moves: Vec<Move>,
    /// Each with the moves that make it.
    pub steps: Vec<(Step, Range<usize>)>,
    /// The slots of the unknowns that it moves.
    pub state: Vec<Range<usize>>,
    /// Whether one joint update moves everything, and if so, whether it is NUTS.
    pub is_alone: bool,
    pub is_nuts_alone: bool,
    /// Whether, after warm-up, each of its turns goes to a move picked at random.
    pub is_random_scan: bool,
    /// If it is tempered or annealed.
    pub power: Option<Power>,
    /// The slots that make up a draw, and the program that computes from them all that is recorded.
    pub kept: Vec<Range<usize>>,
    pub completion: Program,
    /// Runs after that, for what is recorded only on request.
    pub extras: Program,
    /// Slots that the completion also reads, which only warm-up changes.
    pub tuned: Range<usize>,
    /// Fills these slots with ones, unless rounding has spoilt an exact draw.
    pub audit: (Program, Vec<Range<usize>>),
}

#[derive(Clone)]
pub enum Move {
    Exact(Arc<Program>),
    /// Draws the latent variables of an augmentation, which later moves read.
    Impute(Arc<Program>),
    /// Draws the absent elements of arrays whose lengths vary.
    Refresh(Arc<Program>),
    /// Moves all the coordinates at once.
    Joint(Arc<Density>, Choice),
    /// Moves the scales and the effects' standard scores at once. The second density is the same in
    /// centred coordinates.
    Laplace(Arc<Density>, Choice, Arc<Density>),
    /// Moves each coordinate alone.
    Separate(Arc<Density>, Choice),
    /// Tries each value of each coordinate, from the least up to this many.
    Enumerate(Arc<Density>, f64, usize),
    /// Moves each of the coordinates that are scales, and so the effects that are non-centred on them.
    Rescale(Arc<Density>),
    /// Collapsed Gibbs, after the program that finds the concentrations.
    Topics(Arc<(Program, Topics)>),
    /// Births, deaths and shifts, on a density that has no coordinates.
    Jump(Arc<Density>, Arc<Jumps>),
    /// A random walk whose ratio holds auxiliary draws, in place of normalising constants.
    Exchange(Arc<Density>, Arc<Contrasts>),
    /// A draw from the user's conditional.
    Supplied(Arc<Supplied>),
    /// Moves these coordinates of a log density.
    Block(Vec<usize>, Mover),
}

impl Move {
    pub fn density(&self) -> Option<&Density> {
        match self {
            Self::Exact(_)
            | Self::Refresh(_)
            | Self::Impute(_)
            | Self::Topics(_)
            | Self::Supplied(_)
            | Self::Block(..) => None,
            Self::Joint(density, _)
            | Self::Laplace(density, ..)
            | Self::Separate(density, _)
            | Self::Enumerate(density, ..)
            | Self::Jump(density, _)
            | Self::Exchange(density, _)
            | Self::Rescale(density) => Some(density),
        }
    }

    /// About the counted work of one step.
    pub fn work(&self) -> f64 {
        let each = |density: &Density| {
            density.evaluate.work * (density.position.len() / density.value.len().max(1)) as f64
        };
        match self {
            Self::Exact(program) | Self::Refresh(program) | Self::Impute(program) => program.work,
            Self::Joint(density, Choice::Independence(_))
            | Self::Laplace(density, Choice::Independence(_), _) => density.evaluate.work_in_batch,
            Self::Joint(density, Choice::Nuts(_)) | Self::Laplace(density, ..) => {
                10.0 * density.gradient.as_ref().map_or(0.0, |(program, _)| program.work)
            }
            Self::Jump(density, _) => LEAST_ATTEMPTS * density.evaluate.work,
            Self::Exchange(density, contrasts) => 2.0 * density.evaluate.work + contrasts.work(),
            Self::Joint(density, _) => 2.0 * density.evaluate.work,
            Self::Separate(density, _) => 6.0 * each(density),
            Self::Enumerate(density, _, count) => *count as f64 * each(density),
            Self::Rescale(density) => 2.0 * density.evaluate.work * density.scales.len() as f64,
            Self::Supplied(_) | Self::Block(..) => UNKNOWN_WORK,
            Self::Topics(both) => both.0.work + both.1.work(),
        }
    }
}
