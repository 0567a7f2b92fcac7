//! The Ising model on a lattice with free edges: density ∝ exp(coupling × Σ sᵢsⱼ) over neighbours.
//!
//! Its normalising constant is out of reach, so the runtime holds its density and its exact draws.

use super::toolkit::*;

pub static ISING: Family = Family {
    name: "Ising",
    signatures: &[Signature::plain(&[positional("coupling", Real)])],
    law: Law::whole(Kind::Bool, Form::Lattice),
};
