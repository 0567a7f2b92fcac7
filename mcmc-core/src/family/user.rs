//! A distribution from the user's own crate, whose formulas are all calls.
//!
//! The canonical arguments are the number of its first [`Method`], the ends of its support,
//! whether it is discrete, and then its own arguments.

use super::toolkit::*;
use crate::expr::Callee;

/// The functions that are generated for each such distribution, in order.
#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// The ends of the support, whether it is discrete, and whether it is normalised. It takes no arguments.
    Facts,
    Density,
    Below,
    Above,
    /// It takes a uniform number, to seed a generator with.
    Draw,
    /// It takes the density's arguments twice, and then a uniform number. It draws under the first,
    /// and gives the draw's log density under the second less that under the first.
    Contrast,
}

pub const METHODS: [Method; 6] =
    [Method::Facts, Method::Density, Method::Below, Method::Above, Method::Draw, Method::Contrast];

/// Which of the [`Method::Facts`] says whether it is normalised.
pub const IS_NORMALISED: f64 = 3.0;

/// Which canonical argument says whether it is discrete.
pub const IS_DISCRETE: usize = 3;

pub static USER: Family = Family {
    name: "this distribution",
    signatures: &[],
    law: Law {
        low: End::Argument(1),
        high: End::Argument(2),
        tails: Some(|x, a| Tails { below: call(Method::Below, x, a), above: call(Method::Above, x, a) }),
        draw: Some(|g, a| call(Method::Draw, g.noise(Noise::Uniform, &[]), a)),
        ..Law::real(|x, a| call(Method::Density, x, a))
    },
};

/// The canonical arguments, given the number of the first method.
pub fn canonical<'g>(g: &'g Graph, first: usize, own: &[Expr<'g>]) -> Vec<Expr<'g>> {
    let facts = [0.0, 1.0, 2.0].map(|k| g.call(Callee::User(first as u32), &[]).part(&[g.constant(k)]));
    [&[g.constant(first as f64)], &facts[..], own].concat()
}

fn call<'g>(method: Method, x: Expr<'g>, a: &[Expr<'g>]) -> Expr<'g> {
    result(method, &[x], a).part(&[])
}

/// The call of a method, with the distribution's own arguments and then these.
pub fn result<'g>(method: Method, last: &[Expr<'g>], a: &[Expr<'g>]) -> Expr<'g> {
    let first = a[0].as_constant().expect("the number is a constant") as u32;
    a[0].graph().call(Callee::User(first + method as u32), &[&a[IS_DISCRETE + 1..], last].concat())
}
