//! The number of successes in n trials, and in one.

use super::toolkit::*;

pub static BERNOULLI: Family = Family {
    name: "Bernoulli",
    signatures: &[
        Signature::plain(&[positional("p", Probability)]),
        Signature { parameters: &[named("logit", Real)], canonical: |a| vec![a[0].logistic()] },
        Signature { parameters: &[named("probit", Real)], canonical: |a| vec![a[0].normal_cdf()] },
    ],
    law: Law {
        kind: Kind::Bool,
        high: End::At(1.0),
        tails: Some(|_, a| Tails { below: (1.0 - a[0]).ln(), above: a[0].ln() }),
        draw: Some(|g, a| g.noise(Noise::Uniform, &[]).less(a[0])),
        information: |a, d| Some(vec![(a[0].recip() * (1.0 - a[0]).recip(), d[0])]),
        ..Law::count(|x, a| ln_sequence(x, 1.0 - x, a[0]))
    },
};

pub static BINOMIAL: Family = Family {
    name: "Binomial",
    signatures: &[
        Signature::plain(&[positional("n", Count), positional("p", Probability)]),
        Signature {
            parameters: &[positional("n", Count), named("logit", Real)],
            canonical: |a| vec![a[0], a[1].logistic()],
        },
        Signature {
            parameters: &[positional("n", Count), named("probit", Real)],
            canonical: |a| vec![a[0], a[1].normal_cdf()],
        },
    ],
    law: Law {
        high: End::Argument(0),
        tails: Some(|x, a| super::beta::tails(a[1], &[x + 1.0, a[0] - x]).swapped()),
        draw: Some(|g, a| g.noise(Noise::Binomial, a)),
        information: |a, d| d[0].is(0.0).then(|| vec![(a[0] * a[1].recip() * (1.0 - a[1]).recip(), d[1])]),
        ..Law::count(|x, a| ln_choose(a[0], x) + ln_sequence(x, a[0] - x, a[1]))
    },
};

fn ln_sequence<'g>(successes: Expr<'g>, failures: Expr<'g>, p: Expr<'g>) -> Expr<'g> {
    successes.weigh(p.ln()) + failures.weigh((1.0 - p).ln())
}
