//! The distributions, a file each.
//!
//! A family is written once, as expressions. The generated density, the vectorised density, its
//! gradient and its conjugacies are all derived from those.

use crate::expr::{Expr, Fold, Graph};
use crate::ir::{Kind, Measure};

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
    flat: FLAT, HALF_FLAT, JEFFREYS;
    gamma: GAMMA, CHI_SQUARED;
    gumbel: GUMBEL;
    hypergeometric: HYPERGEOMETRIC;
    icar: ICAR;
    inverse_gamma: INVERSE_GAMMA;
    inverse_gaussian: INVERSE_GAUSSIAN;
    ising: ISING;
    laplace: LAPLACE;
    lkj: LKJ;
    log_normal: LOG_NORMAL;
    logistic: LOGISTIC;
    multivariate: MULTIVARIATE_NORMAL, MULTIVARIATE_STUDENT_T;
    negative_binomial: NEGATIVE_BINOMIAL, GEOMETRIC;
    normal: NORMAL, HALF_NORMAL;
    ordered: ORDERED_LOGISTIC, ORDERED_PROBIT;
    pareto: PARETO;
    poisson: POISSON;
    skew_normal: SKEW_NORMAL;
    student_t: STUDENT_T, HALF_STUDENT_T;
    subset: SUBSET;
    uniform: UNIFORM, DISCRETE_UNIFORM;
    von_mises: VON_MISES;
    weibull: WEIBULL;
    wishart: WISHART, INVERSE_WISHART;
}

mod information;
pub mod user;

/// A distribution, and the ways to write it.
pub struct Family {
    pub name: &'static str,
    pub signatures: &'static [Signature],
    pub law: Law,
}

impl Family {
    /// Whether any of its arguments has this domain.
    pub fn takes(&self, domain: Domain) -> bool {
        self.signatures
            .iter()
            .flat_map(|signature| signature.parameters)
            .any(|parameter| parameter.domain == domain)
    }
}

impl PartialEq for Family {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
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
    /// A count that is known from the data.
    Size,
    /// A symmetric positive definite matrix.
    Covariance,
    /// The same, with ones on its diagonal.
    Correlation,
    /// Pairs of distinct integers below the first argument, none repeated.
    Edges,
}

/// A function of a value and of the canonical arguments.
pub type Formula = for<'g> fn(Expr<'g>, &[Expr<'g>]) -> Expr<'g>;

/// A function of the canonical arguments alone.
pub type OfArguments = for<'g> fn(&[Expr<'g>]) -> Expr<'g>;
/// A density as an [`ir::Scatter`](crate::ir::Scatter): whether that is in the inverse, the count,
/// and the matrix A.
pub type ScatterForm = for<'g> fn(&[Expr<'g>]) -> (bool, Expr<'g>, Expr<'g>);

/// See [`Law::information`].
pub type Information = for<'g> fn(&[Expr<'g>], &[Expr<'g>]) -> Option<Vec<(Expr<'g>, Expr<'g>)>>;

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
    pub form: Form,
    /// Whether an observed value may lie whole turns outside the ends.
    pub is_periodic: bool,
    /// Which canonical argument is a location, if the one after it is a scale.
    pub location: Option<usize>,
    /// Given the canonical arguments and their derivatives in some parameter, the Fisher information
    /// on it, as Σ weight × direction². Nothing if that has no closed form.
    pub information: Information,
}

/// What a value is.
pub enum Form {
    Scalar,
    Vector(Vector),
    /// A vector with a location and a [`multivariate::Spread`].
    Correlated,
    Matrix(Matrix),
    /// A value at each node of a graph.
    Field,
    Subset,
    /// A matrix of `bool`s.
    Lattice,
}

/// A distribution over symmetric positive definite matrices. Its last argument is one, of the
/// same size.
pub struct Matrix {
    pub measure: Measure,
    /// Whether the arguments suit the size, and if not, the end of "`first argument` = 1 ..".
    pub requirement: Option<(OfArguments, &'static str)>,
    /// The log density of a whole matrix.
    pub ln_density: Formula,
    pub draw: for<'g> fn(&'g Graph, &[Expr<'g>]) -> Expr<'g>,
    pub scatter: Option<ScatterForm>,
}

/// What a distribution over vectors adds. Its last argument is a vector of the same length, and
/// the formulas for one element are given that vector's matching element in its place.
pub struct Vector {
    /// The part of the log density that belongs to no one element.
    pub ln_normaliser: OfArguments,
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

    /// The tails of a count between two ends, by adding up its probabilities.
    fn summed(x: Expr<'g>, [low, high]: [Expr<'g>; 2], ln_density: impl Fn(Expr<'g>) -> Expr<'g>) -> Self {
        let [below, above] = [(low, x + 1.0), (x + 1.0, high + 1.0)]
            .map(|range| x.graph().fold(Fold::LogSumExp, range, &ln_density));
        Self { below, above }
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
            form: Form::Scalar,
            is_periodic: false,
            location: None,
            information: |_, _| None,
        }
    }

    /// A law whose form gives its density, and whose elements have none of their own.
    const fn whole(kind: Kind, form: Form) -> Self {
        Self { form, ..Self::new(kind, f64::NEG_INFINITY, |x, _| x.constant(0.0)) }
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
    pub(super) use super::information::{EULER, by_scale, trigamma};
    pub(super) use super::{End, Family, Form, Law, Matrix, Signature, Tails, Vector};
    pub(super) use super::{LOCATION_SCALE, SCALE, SHAPE_SCALE, ln_choose, named, positional, standardised};
    pub(super) use crate::expr::{Binary, Decomposition, Expr, Fold, Graph, Noise};
    pub(super) use crate::ir::{Kind, Measure};
    pub(super) use crate::special::{Incomplete, LN_SQRT_TAU};
    pub(super) use std::f64::consts::{LN_2, PI};
}
