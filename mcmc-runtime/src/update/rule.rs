//! The steps of the planner that users can force or forbid.

/// A step that the planner can take. Force one with the sampler's `update`, and rule one out with
/// its `forbid` or `without`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rule {
    /// Draw an unknown that no data depend on from its prior.
    Prior,
    /// Sum out a discrete unknown, and draw it back.
    SumOut,
    /// Integrate out a conjugate or Gaussian unknown, and draw it back.
    Collapse,
    /// Draw jointly Gaussian unknowns together.
    GaussianBlock,
    /// As [`Gibbs`](crate::Gibbs).
    Gibbs,
    /// Draw labels with their Dirichlet probabilities integrated out, as in a topic model.
    CollapsedGibbs,
    /// Impute latent variables, given which the unknown has an exact draw.
    Augment,
    /// Move effects together with their scale, by NUTS in partly non-centred coordinates.
    NonCentre,
    /// Propose a few scales, then normal effects from an approximation given them, and weigh all at once.
    LaplaceProposal,
    /// As [`Independence`](crate::Independence).
    Independence,
    /// As [`Nuts`](crate::Nuts), with its default settings.
    Nuts,
}

impl Rule {
    /// Every rule. Without them all, slices and random walks move everything.
    pub const ALL: [Self; 11] = [
        Self::Prior,
        Self::SumOut,
        Self::Collapse,
        Self::GaussianBlock,
        Self::Gibbs,
        Self::CollapsedGibbs,
        Self::Augment,
        Self::NonCentre,
        Self::LaplaceProposal,
        Self::Independence,
        Self::Nuts,
    ];
}
