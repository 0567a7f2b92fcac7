//! The settings that name a log density's coordinates.

use super::LogDensity;
use crate::data::Table;
use crate::numeric::Rng;
use crate::plan::Mover;
use crate::run::Sampler;
use crate::update::Choice;
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo};
use std::sync::Arc;

/// Some coordinates of a [`LogDensity`], in ascending order: one, an array, a `Vec` or a range, such as `..` for all.
pub trait Coordinates {
    #[doc(hidden)]
    fn listed(self, size: usize) -> Vec<usize>;
}

macro_rules! coordinates {
    ($([$($generics:tt)*] $type:ty = |$this:pat_param, $size:ident| $list:expr;)*) => {$(
        impl<$($generics)*> Coordinates for $type {
            fn listed(self, $size: usize) -> Vec<usize> {
                let $this = self;
                // One too many is enough for the error.
                $list.into_iter().take($size + 1).collect()
            }
        }
    )*};
}

coordinates! {
    [] usize = |this, size| [this];
    [const N: usize] [usize; N] = |this, size| this;
    [] Vec<usize> = |this, size| this;
    [] Range<usize> = |this, size| this;
    [] RangeInclusive<usize> = |this, size| this;
    [] RangeFrom<usize> = |this, size| this.start..size;
    [] RangeTo<usize> = |this, size| 0..this.end;
    [] RangeFull = |_, size| 0..size;
}

impl Sampler<'_, LogDensity<'_>> {
    fn with(mut self, coordinates: impl Coordinates, mover: Mover) -> Self {
        self.settings.choices.blocks.push((coordinates.listed(self.model.bounds.len()), mover));
        self
    }

    /// Starts every chain at this point. By default, each starts at random.
    pub fn init(mut self, x: impl AsRef<[f64]>) -> Self {
        self.settings.starts = vec![(0, Table::of(x.as_ref()))];
        self
    }

    /// Adds an update of some coordinates to the sweep. Those that have none get NUTS if there is a
    /// gradient, and otherwise slices and a random walk.
    pub fn update(self, coordinates: impl Coordinates, update: impl Into<Choice>) -> Self {
        self.with(coordinates, Mover::Update(update.into().canonical()))
    }

    /// Adds a draw from a full conditional of your own. It is given the whole point, and sets these coordinates.
    pub fn gibbs(
        self,
        coordinates: impl Coordinates,
        conditional: impl Fn(&mut [f64], &mut Rng) + Send + Sync + 'static,
    ) -> Self {
        self.with(coordinates, Mover::Conditional(Arc::new(conditional)))
    }

    /// Adds data augmentation (Tanner and Wong 1987) with your own two steps. `impute` draws latent
    /// values given the point, and `posterior` sets these coordinates given those.
    pub fn augment<Z>(
        self,
        coordinates: impl Coordinates,
        impute: impl Fn(&[f64], &mut Rng) -> Z + Send + Sync + 'static,
        posterior: impl Fn(&mut [f64], Z, &mut Rng) + Send + Sync + 'static,
    ) -> Self {
        self.gibbs(coordinates, move |x, rng| {
            let latent = impute(x, rng);
            posterior(x, latent, rng);
        })
    }
}
