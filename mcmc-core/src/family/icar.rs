//! The intrinsic conditional autoregression (Besag, York and Mollié 1991): the difference across
//! each edge is penalised as a normal, and each connected part sums to zero.
//!
//! The canonical arguments are the number of nodes, the edges and the precision.

use super::toolkit::*;

const NODES: super::Parameter = positional("n", Size);
const EDGES: super::Parameter = positional("edges", Edges);

pub static ICAR: Family = Family {
    name: "Icar",
    signatures: &[
        Signature { parameters: &[NODES, EDGES, named("sd", Positive)], canonical: |a| vec![a[0], a[1], a[2].pow(-2.0)] },
        Signature { parameters: &[NODES, EDGES, named("variance", Positive)], canonical: |a| vec![a[0], a[1], a[2].recip()] },
        Signature::plain(&[NODES, EDGES, named("precision", Positive)]),
    ],
    law: Law::whole(Kind::Real, Form::Field),
};
