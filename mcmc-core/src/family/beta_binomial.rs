//! A binomial whose probability is beta.

use super::toolkit::*;
use super::beta;

pub static BETA_BINOMIAL: Family = Family {
    name: "BetaBinomial",
    signatures: &[Signature::plain(&[positional("n", Count), positional("a", Positive), positional("b", Positive)])],
    law: Law {
        high: End::Argument(0),
        draw: Some(|g, a| g.noise(Noise::Binomial, &[a[0], beta::draw(g, &a[1..])])),
        ..Law::count(|x, a| ln_choose(a[0], x) + beta::ln_beta_ratio([a[1], a[2]], [x, a[0] - x]))
    },
};
