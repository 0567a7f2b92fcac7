//! A binomial whose probability is beta.

use super::toolkit::*;
use super::beta;

pub static BETA_BINOMIAL: Family = Family {
    name: "BetaBinomial",
    signatures: &[Signature::plain(&[positional("n", Count), positional("a", Positive), positional("b", Positive)])],
    law: Law {
        high: End::Argument(0),
        draw: Some(|g, a| g.noise(Noise::Binomial, &[a[0], beta::draw(g, &a[1..])])),
        tails: Some(|x, a| Tails::summed(x, [x.constant(0.0), a[0]], |k| ln_density(k, a))), ..Law::count(ln_density) }, };

fn ln_density<'g>(x: Expr<'g>, a: &[Expr<'g>]) -> Expr<'g> { ln_choose(a[0], x) + beta::ln_beta_ratio([a[1], a[2]], [x, a[0] - x]) }
