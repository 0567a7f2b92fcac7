//! Improper priors.

use super::toolkit::*;

const SIGNATURES: &[Signature] = &[Signature::plain(&[])];

pub static FLAT: Family =
    Family { name: "Flat", signatures: SIGNATURES, law: Law { is_proper: false, ..Law::real(|x, _| x.constant(0.0)) } };

pub static HALF_FLAT: Family = Family {
    name: "HalfFlat",
    signatures: SIGNATURES,
    law: Law { is_proper: false, ..Law::non_negative(|x, _| x.constant(0.0)) },
};

/// Of one number, or a vector of this size. The macro derives its support and its density from the likelihood.
pub static JEFFREYS: Family = Family {
    name: "Jeffreys",
    signatures: &[Signature::plain(&[]), Signature::plain(&[positional("size", Size)])],
    law: Law { is_proper: false, ..Law::real(|x, _| x.constant(0.0)) },
};
