//! Metropolis-Hastings (Hastings 1970) with the user's own proposal q. It accepts y from x with the
//! chance min(1, π(y) q(x | y) / π(x) q(y | x)).

use super::{Context, Update};
use crate::numeric::Rng;
use std::sync::Arc;

type Propose = dyn Fn(&mut [f64], &mut Rng) + Send + Sync;
type LnProposal = dyn Fn(&[f64], &[f64]) -> f64 + Send + Sync;

/// Metropolis-Hastings with a proposal of your own, in the unknowns' own units. A proposal changes
/// its copy of the point in place. One that leaves the support, or gives an integer a fraction, is rejected.
#[derive(Clone)]
pub struct Metropolis {
    name: &'static str,
    propose: Arc<Propose>,
    ln_proposal: Option<Arc<LnProposal>>,
    is_component_wise: bool,
    trial: Vec<f64>,
}

impl Metropolis {
    /// For a proposal that is as likely from either end.
    pub fn symmetric(propose: impl Fn(&mut [f64], &mut Rng) + Send + Sync + 'static) -> Self {
        Self {
            name: "Metropolis",
            propose: Arc::new(propose),
            ln_proposal: None,
            is_component_wise: false,
            trial: Vec::new(),
        }
    }

    /// For any proposal. `ln_proposal(to, from)` is its log density, less any constant.
    pub fn hastings(
        propose: impl Fn(&mut [f64], &mut Rng) + Send + Sync + 'static,
        ln_proposal: impl Fn(&[f64], &[f64]) -> f64 + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: "Metropolis-Hastings",
            ln_proposal: Some(Arc::new(ln_proposal)),
            ..Self::symmetric(propose)
        }
    }

    /// The independence sampler, whose proposal overwrites the point without reading it. Its tails
    /// should be at least as heavy as the target's.
    pub fn independence(
        draw: impl Fn(&mut [f64], &mut Rng) + Send + Sync + 'static,
        ln_proposal: impl Fn(&[f64]) -> f64 + Send + Sync + 'static,
    ) -> Self {
        Self { name: "the independence sampler", ..Self::hastings(draw, move |to, _| ln_proposal(to)) }
    }

    /// Proposes and tests each element in turn. The closures then see slices of one number.
    #[must_use]
    pub fn component_wise(self) -> Self {
        Self { is_component_wise: true, ..self }
    }
}

impl Update for Metropolis {
    fn step(&mut self, x: &mut [f64], chain: &mut Context) -> f64 {
        let (width, mut total) = (if self.is_component_wise { 1 } else { x.len() }, 0.0);
        x.clone_into(&mut self.trial);
        for part in (0..x.len()).step_by(width).map(|first| first..first + width) {
            let (from, to) = (&x[part.clone()], &mut self.trial[part.clone()]);
            (self.propose)(to, chain.rng());
            let ln_hastings = self.ln_proposal.as_ref().map_or(0.0, |ln| ln(from, to) - ln(to, from));
            total += chain.metropolis(x, &self.trial, ln_hastings);
            self.trial[part.clone()].copy_from_slice(&x[part]);
        }
        total * width as f64 / x.len() as f64
    }

    fn name(&self) -> &str {
        self.name
    }
}

impl std::fmt::Debug for Metropolis {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}
