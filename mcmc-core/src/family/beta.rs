//! The beta: density x^(a−1) (1 − x)^(b−1)/B(a, b).

use super::toolkit::*;

pub static BETA: Family = Family {
    name: "Beta",
    signatures: &[
        Signature::plain(&[positional("a", Positive), positional("b", Positive)]),
        Signature {
            parameters: &[named("mean", Probability), named("concentration", Positive)],
            canonical: |a| vec![a[0] * a[1], (1.0 - a[0]) * a[1]],
        },
    ],
    law: Law {
        high: End::At(1.0),
        tails: Some(tails),
        draw: Some(draw),
        information: |a, d| {
            let [first, second, both] = [a[0], a[1], a[0] + a[1]].map(trigamma);
            let share = both / (first - both);
            Some(vec![(first - both, d[0] - d[1] * share), (second - both - both * share, d[1])])
        },
        ..Law::positive(|x, a| {
            (a[0] - 1.0).weigh(x.ln()) + (a[1] - 1.0).weigh((1.0 - x).ln()) - ln_beta(a[0], a[1])
        })
    },
};

pub fn ln_beta<'g>(a: Expr<'g>, b: Expr<'g>) -> Expr<'g> {
    a.ln_gamma() + b.ln_gamma() - (a + b).ln_gamma()
}

/// ln B(a + s, b + f) − ln B(a, b), which stays accurate for large a and b.
pub fn ln_beta_ratio<'g>([a, b]: [Expr<'g>; 2], [s, f]: [Expr<'g>; 2]) -> Expr<'g> {
    a.ln_rising(s) + b.ln_rising(f) - (a + b).ln_rising(s + f)
}

pub(super) fn tails<'g>(x: Expr<'g>, a: &[Expr<'g>]) -> Tails<'g> {
    let [below, above] = [Incomplete::BetaBelow, Incomplete::BetaAbove].map(|f| Expr::incomplete(f, &[a[0], a[1], x]));
    Tails { below, above }
}

/// A ratio of gammas, taken through logs so that tiny shapes do not give 0/0.
pub fn draw<'g>(g: &'g Graph, a: &[Expr<'g>]) -> Expr<'g> {
    (g.noise(Noise::LnGamma, &a[..1]) - g.noise(Noise::LnGamma, &a[1..2])).logistic()
}
