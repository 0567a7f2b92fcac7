//! The successes among some draws, made without replacement from a population.

use super::toolkit::*;

pub static HYPERGEOMETRIC: Family = Family {
    name: "Hypergeometric",
    signatures: &[Signature {
        parameters: &[named("population", Count), named("successes", Count), named("draws", Count)],
        canonical: |a| vec![a[0], a[1], a[2], (a[1] + a[2] - a[0]).at_least(0.0), a[1].at_most(a[2])],
    }],
    law: Law {
        low: End::Argument(3),
        high: End::Argument(4),
        tails: Some(|x, a| Tails::summed(x, [a[3], a[4]], |k| ln_density(k, a))),
        ..Law::count(ln_density)
    },
};

fn ln_density<'g>(x: Expr<'g>, a: &[Expr<'g>]) -> Expr<'g> {
    ln_choose(a[1], x) + ln_choose(a[0] - a[1], a[2] - x) - ln_choose(a[0], a[2])
}
