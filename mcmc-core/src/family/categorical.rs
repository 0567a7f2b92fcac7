//! One choice among classes numbered from 0, and the counts of n such choices.

use super::toolkit::*;

pub static CATEGORICAL: Family = Family {
    name: "Categorical",
    signatures: &[
        Signature::plain(&[positional("probabilities", Simplex)]),
        Signature { parameters: &[named("weights", Each(&NonNegative))], canonical: |a| vec![normalised(a[0])] },
        Signature { parameters: &[named("logits", Each(&Real))], canonical: |a| vec![softmax(a[0])] },
    ],
    law: Law { high: End::Length(0, -1.0),
 tails: Some(|x, a| {
   let ranges = [(x.constant(0.0), x + 1.0), (x + 1.0, a[0].length())];
   let [below, above] = ranges.map(|range| x.graph().fold(Fold::Sum, range, |k| a[0].at(k)).ln());
   Tails { below, above } }), ..Law::count(|x, a| a[0].at(x).ln()) },
};

pub static MULTINOMIAL: Family = Family {
    name: "Multinomial",
    signatures: &[
        Signature::plain(&[positional("n", Count), positional("probabilities", Simplex)]),
        Signature {
            parameters: &[positional("n", Count), named("weights", Each(&NonNegative))],
            canonical: |a| vec![a[0], normalised(a[1])],
        },
        Signature {
            parameters: &[positional("n", Count), named("logits", Each(&Real))],
            canonical: |a| vec![a[0], softmax(a[1])],
        },
    ],
    law: Law {
        form: Form::Vector(Vector { ln_normaliser: |a| (a[0] + 1.0).ln_gamma(), total: End::Argument(0) }),
        information: |a, d| Some(vec![(a[0] * a[1].recip(), d[1])]),
        ..Law::count(|x, a| x.weigh(a[1].ln()) - (x + 1.0).ln_gamma())
    },
};

fn normalised(weights: Expr<'_>) -> Expr<'_> {
    let total = weights.fold(Fold::Sum);
    weights.map(|weight| weight / total)
}

/// The probabilities that are proportional to the exponentials of a vector.
pub fn softmax(logits: Expr<'_>) -> Expr<'_> {
    let ln_total = logits.fold(Fold::LogSumExp);
    logits.map(|logit| (logit - ln_total).exp())
}
