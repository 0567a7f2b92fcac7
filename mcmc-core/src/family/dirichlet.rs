//! The Dirichlet: density Γ(Σ aₖ) Π xₖ^(aₖ−1)/Γ(aₖ), on vectors that sum to 1.

use super::toolkit::*;

pub static DIRICHLET: Family = Family {
    name: "Dirichlet",
    signatures: &[Signature::plain(&[positional("concentrations", Each(&Positive))])],
    law: Law {
        high: End::At(1.0),
        form: Form::Vector(Vector { ln_normaliser: |a| a[0].fold(Fold::Sum).ln_gamma(), total: End::At(1.0) }),
        ..Law::non_negative(|x, a| (a[0] - 1.0).weigh(x.ln()) - a[0].ln_gamma())
    },
};
