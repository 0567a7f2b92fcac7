//! The distributions, a file each.
//!
//! A family is written once, as expressions. The generated density, the vectorised density, its
//! gradient and its conjugacies are all derived from those.

use crate::expr::{Expr, Graph};
use crate::ir::Kind;

macro_rules! families {
    ($($module:ident: $($name:ident),+;)*) => {
        $(pub mod $module;)*

        /// Every built-in family.
        pub static FAMILIES: &[&Family] = &[$($(&$module::$name,)+)*];
    };
}

families! {
    beta: BETA;
    beta_binomial: BETA_BINOMIAL;
    binomial: BERNOULLI, BINOMIAL;
    categorical: CATEGORICAL, MULTINOMIAL;
    cauchy: CAUCHY, HALF_CAUCHY;
    dirichlet: DIRICHLET;
    exponential: EXPONENTIAL;
    flat: FLAT, HALF_FLAT;
    gamma: GAMMA, CHI_SQUARED;
    gumbel: GUMBEL;
    inverse_gamma: INVERSE_GAMMA;
    laplace: LAPLACE;
    log_normal: LOG_NORMAL;
    logistic: LOGISTIC;
    negative_binomial: NEGATIVE_BINOMIAL, GEOMETRIC;
    normal: NORMAL, HALF_NORMAL;
    ordered: ORDERED_LOGISTIC, ORDERED_PROBIT;
    pareto: PARETO;
    poisson: POISSON;
    student_t: STUDENT_T, HALF_STUDENT_T;
    uniform: UNIFORM, DISCRETE_UNIFORM;
    weibull: WEIBULL;
}

/// A distribution, and the ways to write it.
pub struct Family {
    pub name: &'static str,
    pub signatures: &'static [Signature],
    pub law: Law,
}

/// One set of arguments.
pub struct Signature {
    pub parameters: &'static [Parameter],
    /// Turns these arguments into those that the [`Law`] takes.
    pub canonical: for<'g> fn(&[Expr<'g>]) -> Vec<Expr<'g>>,
}

pub struct Parameter {
    pub name: &'static str,
    pub domain: Domain,
    pub is_positional: bool,
}

/// The values that an argument accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Real,
    Positive,
    NonNegative,
    Probability,
    Count,
    /// Above the argument before it.
    AbovePrevious,
    /// A range of integers. It reaches the family as two arguments: the least and the greatest.
    Integers,
    /// A vector, each element of which is in the inner domain.
    Each(&'static Domain),
    /// A vector of probabilities that sum to 1.
    Simplex,
    /// A vector in increasing order.
    Increasing,
}

/// A function of a value and of the canonical arguments.
pub type Formula = for<'g> fn(Expr<'g>, &[Expr<'g>]) -> Expr<'g>;

/// The density and what goes with it. The formulas may assume valid arguments.
pub struct Law {
    pub kind: Kind,
    pub low: End,
    pub high: End,
    /// Whether a value may equal a finite end.
    pub is_closed: bool,
    pub is_proper: bool,
    /// The log density, or for a vector, one element's share of it.
    pub ln_density: Formula,
    pub tails: Option<for<'g> fn(Expr<'g>, &[Expr<'g>]) -> Tails<'g>>,
    pub draw: Option<for<'g> fn(&'g Graph, &[Expr<'g>]) -> Expr<'g>>,
    pub vector: Option<Vector>,
    /// Which canonical argument is a location, if the one after it is a scale.
    pub location: Option<usize>,
}

/// What a distribution over vectors adds. Its last argument is a vector of the same length, and
/// the formulas for one element are given that vector's matching element in its place.
pub struct Vector {
    /// The part of the log density that belongs to no one element.
    pub ln_normaliser: for<'g> fn(&[Expr<'g>]) -> Expr<'g>,
    /// What the elements sum to.
    pub total: End,
}

/// An end of a support.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    At(f64),
    /// The canonical argument at this position.
    Argument(usize),
    /// The length of the vector argument at this position, plus a number.
    Length(usize, f64),
}

impl End {
    pub fn of<'g>(self, graph: &'g Graph, args: &[Expr<'g>]) -> Expr<'g> {
        match self {
            Self::At(value) => graph.constant(value),
            Self::Argument(position) => args[position],
            Self::Length(position, offset) => args[position].length() + offset,
        }
    }
}

/// ln P(X ≤ x) and ln P(X > x).
#[derive(Clone, Copy)]
pub struct Tails<'g> {
    pub below: Expr<'g>,
    pub above: Expr<'g>,
}

impl<'g> Tails<'g> {
    /// From the upper tail alone, where that stays accurate near 0.
    fn from_above(above: Expr<'g>) -> Self {
        Self { below: above.ln_1m_exp(), above }
    }

    /// The tails of a symmetric family at `z`, given ln P(Z > |z|).
    fn symmetric(z: Expr<'g>, outer: Expr<'g>) -> Self {
        let (is_left, inner) = (z.seam(0.0), outer.ln_1m_exp());
        Self { below: is_left.select(outer, inner), above: is_left.select(inner, outer) }
    }

    fn swapped(self) -> Self {
        Self { below: self.above, above: self.below }
    }

    /// ln P(a < X ≤ b), where `self` are the tails at a. It subtracts the smaller tails.
    pub fn ln_mass_up_to(self, b: Self) -> Expr<'g> {
        let difference = |large: Expr<'g>, small: Expr<'g>| large + (small - large).ln_1m_exp();
        self.below.seam(self.above).select(difference(b.below, self.below), difference(self.above, b.above))
    }
}

impl Law {
    const fn new(kind: Kind, low: f64, ln_density: Formula) -> Self {
        Self {
            kind,
            low: End::At(low),
            high: End::At(f64::INFINITY),
            is_closed: true,
            is_proper: true,
            ln_density,
            tails: None,
            draw: None,
            vector: None,
            location: None,
        }
    }

    const fn real(ln_density: Formula) -> Self {
        Self::new(Kind::Real, f64::NEG_INFINITY, ln_density)
    }

    const fn non_negative(ln_density: Formula) -> Self {
        Self::new(Kind::Real, 0.0, ln_density)
    }

    const fn positive(ln_density: Formula) -> Self {
        Self { is_closed: false, ..Self::non_negative(ln_density) }
    }

    const fn count(ln_density: Formula) -> Self {
        Self::new(Kind::Integer, 0.0, ln_density)
    }
}

impl Signature {
    /// A signature whose arguments are already canonical.
    const fn plain(parameters: &'static [Parameter]) -> Self {
        Self { parameters, canonical: |args| args.to_vec() }
    }
}

const fn positional(name: &'static str, domain: Domain) -> Parameter {
    Parameter { name, domain, is_positional: true }
}

const fn named(name: &'static str, domain: Domain) -> Parameter {
    Parameter { name, domain, is_positional: false }
}

const LOCATION_SCALE: &[Signature] =
    &[Signature::plain(&[positional("location", Domain::Real), positional("scale", Domain::Positive)])];
const SCALE: &[Signature] = &[Signature::plain(&[positional("scale", Domain::Positive)])];
const SHAPE_SCALE: &[Signature] =
    &[Signature::plain(&[positional("shape", Domain::Positive), named("scale", Domain::Positive)])];

/// (x − location) / scale, for arguments in that order.
fn standardised<'g>(x: Expr<'g>, args: &[Expr<'g>]) -> Expr<'g> {
    (x - args[0]) * args[1].recip()
}

/// The log of the binomial coefficient.
fn ln_choose<'g>(n: Expr<'g>, k: Expr<'g>) -> Expr<'g> {
    (n - k + 1.0).ln_rising(k) - (k + 1.0).ln_gamma()
}

/// What the families' files all use.
mod toolkit {
    pub(super) use super::Domain::*;
    pub(super) use super::{End, Family, Law, Signature, Tails, Vector};
    pub(super) use super::{LOCATION_SCALE, SCALE, SHAPE_SCALE, ln_choose, named, positional, standardised};
    pub(super) use crate::expr::{Binary, Expr, Fold, Graph, Noise};
    pub(super) use crate::special::{Incomplete, LN_SQRT_TAU};
    pub(super) use std::f64::consts::{LN_2, PI};
}
