//! `k` distinct integers of a range, ascending, with all such sets equally likely.
//!
//! The canonical arguments are the least and the greatest integer, and `k`.

use super::toolkit::*;

pub static SUBSET: Family = Family {
    name: "Subset",
    signatures: &[Signature::plain(&[positional("range", Integers), positional("k", Count)])],
    law: Law { low: End::Argument(0), high: End::Argument(1), ..Law::whole(Kind::Integer, Form::Subset) },
};

/// The log of the number of ways to take `count` of the integers above `floor`.
pub fn ln_ways<'g>(a: &[Expr<'g>], floor: Expr<'g>, count: Expr<'g>) -> Expr<'g> {
    ln_choose(a[1] - floor, count)
}
