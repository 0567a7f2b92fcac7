//! A model as the macro hands it to the runtime: loops, and statements of scalar expressions.
//!
//! Helper functions, plain `let`s, arrays as values and the spellings of families are gone. The
//! types are generic over how an expression is held: as an [`Expr`], or as a number when encoded.

mod encoding;
mod reads;
mod varying;

pub use reads::variables_in;
pub use varying::Loop;

use crate::expr::{Expr, Interval, Op, Source};
use serde::{Deserialize, Serialize};

/// A whole model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Model<E> {
    /// The data fields, and then the constants that the model borrows from Rust.
    pub fields: Vec<Field>,
    pub variables: Vec<Variable>,
    pub scopes: Vec<Scope<E>>,
    pub statements: Vec<Statement<E>>,
    /// The number of the first function of each distribution that plain code defines.
    pub distributions: Vec<u32>,
}

/// An array of data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    /// The number of indices.
    pub rank: usize,
    pub kind: Kind,
    pub bounds: Interval,
    pub is_optional: bool,
    /// Whether its values are observed classes whose order matters.
    pub is_ordinal: bool,
    pub is_constant: bool,
}

/// The type of a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    Bool,
    Integer,
    Real,
}

/// A scalar or an array whose elements `~` and `let` statements define.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    /// The number of indices.
    pub rank: usize,
    pub kind: Kind,
    /// Bounds on every element.
    pub bounds: Interval,
    /// Whether any element depends on an unknown.
    pub is_random: bool,
    pub is_recorded: bool,
    /// Whether every innermost row sums to 1.
    pub is_simplex: bool,
}

/// A block of statements.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scope<E> {
    pub parent: Option<usize>,
    /// How the user wrote its head.
    pub text: String,
    pub control: Control<E>,
}

impl<E> Scope<E> {
    /// Whether it is a `for` that the user wrote, and not a loop over the elements of a vector.
    pub fn is_users_loop(&self) -> bool {
        self.text.starts_with("for ") && matches!(self.control, Control::Loop { .. })
    }
}

/// How often a block runs. Only the end of a loop may depend on unknowns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Control<E> {
    Loop { counter: u32, from: E, to: E },
    When(E),
}

/// One statement, about one scalar each time that it runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Statement<E> {
    pub scope: Option<usize>,
    /// How the user wrote it, and the number of that statement, which may have become several.
    pub text: String,
    pub written: usize,
    pub role: Role<E>,
    /// What it adds to the log density, where its checks hold.
    pub density: E,
    pub checks: Vec<Check<E>>,
    /// Only once the runtime has padded a loop whose end is unknown, and only for what that defines.
    pub presence: Option<Presence<E>>,
    /// In such a loop, the part of the density that the model as written lacks.
    pub padding: Option<E>,
}

/// When an element of an array whose length varies is there.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Presence<E> {
    pub holds: E,
    /// The element, as users see it.
    pub value: E,
    /// Of the outermost such loop: the turn that defines it, from 0, and how many turns are taken.
    pub turn: E,
    pub turns: E,
    /// A draw of it while it is absent, if that is known.
    pub draw: Option<E>,
}

/// What a statement defines.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Role<E> {
    Unknown {
        variable: usize,
        index: Vec<E>,
        prior: Prior<E>,
    },
    Let {
        variable: usize,
        index: Vec<E>,
        value: E,
    },
    /// A likelihood term, with the element that it observes, if it is one.
    Evidence {
        observed: Option<E>,
    },
    /// The rest of a statement about vectors: a normalising constant, or checks on an argument.
    Companion,
    /// A part of the prior of the elements just defined that belongs to no one of them.
    Share {
        variable: usize,
    },
    /// No part of the density, but what other statements say of a covariance or precision matrix.
    Scatter(Scatter<E>),
}

/// One entry's part in a log density of the form ½ count × ln |P| − ½ trace(A P), where P is an
/// unknown matrix or its inverse.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scatter<E> {
    /// The read of the entry, which is in the lower triangle.
    pub entry: E,
    pub is_inverse: bool,
    /// The entry of A.
    pub amount: E,
    pub count: E,
    /// The rows of P. They may be fewer than the unknown has, and then this does not hold.
    pub size: E,
    /// The statements whose densities have that form.
    pub statements: std::ops::Range<usize>,
}

/// What updates need to know of a prior besides its density.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prior<E> {
    pub measure: Measure,
    pub low: E,
    pub high: E,
    /// Whether the two ends are one point of a circle.
    pub is_periodic: bool,
    /// Whether it is a distribution at all, as a flat prior is not.
    pub is_proper: bool,
    /// Whether the density sums to 1 whatever it is conditioned on.
    pub is_normalised: bool,
    /// A draw from the density, or if that is not normalised, from something like it.
    pub draw: Option<E>,
    /// The location and the scale, in a family that is only shifted and stretched by them.
    pub location_scale: Option<[E; 2]>,
    /// Under [`Measure::ZeroSum`], a label that the elements which sum to zero together share.
    pub component: Option<E>,
    /// For a user's distribution, whether its measure is really [`Measure::Counting`].
    pub is_discrete: Option<E>,
    /// For an element of a sorted vector, the ends that all its elements lie between. Sorted integers are distinct.
    pub sorted_between: Option<[E; 2]>,
}

/// What a density is taken against.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Measure {
    Continuous,
    Counting,
    /// The innermost loop runs over the parts of one simplex.
    Simplex,
    /// The innermost loop runs over values that sum to zero.
    ZeroSum,
    /// The last two indices run over a symmetric positive definite matrix.
    Covariance,
    /// The same, with ones on its diagonal, which are `let`s.
    Correlation,
}

impl Measure {
    /// Whether an element can change while the others stay as they are.
    pub fn is_separable(self) -> bool {
        matches!(self, Self::Continuous | Self::Counting)
    }
}

/// A condition for a statement's density to be more than zero.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Check<E> {
    pub holds: E,
    pub fault: Fault,
    /// The value that is tested, and how it was written.
    pub subject: (String, E),
    /// The end of the sentence "`subject` = 3 is ...".
    pub complaint: String,
    /// The family's arguments, to show beside the complaint.
    pub arguments: Vec<(String, E)>,
}

impl Check<()> {
    /// The value of a subject that is no one number.
    pub const NO_VALUE: f64 = f64::MAX;
}

/// Why a check may fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fault {
    /// A value that its distribution cannot produce.
    Support,
    /// An argument that its family does not accept.
    Domain,
    /// An argument that rounding alone may have put outside its domain, which is not reported.
    Rounding,
    /// An argument that is NaN, which spoils the density with no help from the check.
    Invalid,
    /// An equation, such as a sum of 1. It holds everywhere or almost nowhere, so it is tested
    /// once, at the start.
    Identity,
}

impl<'g> Statement<Expr<'g>> {
    /// The field of which it observes an element.
    pub fn observed_field(&self) -> Option<usize> {
        let Role::Evidence { observed } = self.role else { return None };
        if let Op::Element(Source::Field(field)) = observed?.op() { Some(field as usize) } else { None }
    }

    /// The value of a `let`, and otherwise the density.
    pub fn computed(&self) -> Expr<'g> {
        if let Role::Let { value, .. } = self.role { value } else { self.density }
    }

    /// Every expression that it holds directly.
    pub fn roots(&self) -> Vec<Expr<'g>> {
        let mut roots = Vec::new();
        self.map(&mut |root| roots.push(root));
        roots
    }

    /// The log density: −∞ outside the support, and NaN outside an argument's domain.
    pub fn checked_density(&self) -> Expr<'g> {
        checked(self.density, self.checks.iter().map(|check| (check.holds, check.fault)))
    }
}

/// `density`, plus a term for each condition that is 0 where it holds.
pub fn checked<'g>(density: Expr<'g>, checks: impl Iterator<Item = (Expr<'g>, Fault)>) -> Expr<'g> {
    let walls = checks.filter_map(|(holds, fault)| match fault {
        Fault::Support => Some(holds.select(0.0, f64::NEG_INFINITY)),
        Fault::Domain | Fault::Rounding => Some(holds.select(0.0, f64::NAN)),
        Fault::Invalid | Fault::Identity => None,
    });
    density.graph().sum(&walls.chain([density]).collect::<Vec<_>>())
}

impl<E> Model<E> {
    /// The scopes around `scope` and then itself.
    pub fn path(&self, scope: Option<usize>) -> Vec<usize> {
        let mut path: Vec<usize> = std::iter::successors(scope, |&s| self.scopes[s].parent).collect();
        path.reverse();
        path
    }

    /// The statements that each of the user's has become.
    pub fn as_written(&self) -> impl Iterator<Item = &[Statement<E>]> {
        self.statements.chunk_by(|a, b| a.written == b.written)
    }

    /// The numbers of those statements, where they are part of the likelihood.
    pub fn likelihoods(&self) -> Vec<std::ops::Range<usize>> {
        let mut next = 0;
        let runs = self.as_written().filter_map(|run| {
            next += run.len();
            run.iter().any(|s| matches!(s.role, Role::Evidence { .. })).then(|| next - run.len()..next)
        });
        runs.collect()
    }

    /// Whether any element of a variable has a prior.
    pub fn is_unknown(&self, variable: usize) -> bool {
        self.definitions(variable).any(|(_, statement)| matches!(statement.role, Role::Unknown { .. }))
    }

    /// The statements that define elements of a variable.
    pub fn definitions(&self, variable: usize) -> impl Iterator<Item = (usize, &Statement<E>)> {
        let defines = move |s: &Statement<E>| s.role.defines().is_some_and(|(v, _)| v == variable);
        self.statements.iter().enumerate().filter(move |(_, s)| defines(s))
    }
}

impl<E> Role<E> {
    /// The variable and the index of the element that this defines.
    pub fn defines(&self) -> Option<(usize, &[E])> {
        match self {
            Self::Unknown { variable, index, .. } | Self::Let { variable, index, .. } => {
                Some((*variable, index))
            }
            _ => None,
        }
    }
}

impl<'g> Prior<Expr<'g>> {
    /// The ends of the support, with the furthest that it can go in place of one that moves.
    pub fn fixed_ends(&self) -> [Expr<'g>; 2] {
        let fixed = |end: Expr<'g>, furthest| if end.is_random() { end.constant(furthest) } else { end };
        [fixed(self.low, self.low.bounds().low), fixed(self.high, self.high.bounds().high)]
    }
}

impl<E: Copy> Prior<E> {
    /// The same with each expression replaced.
    pub fn map<T>(&self, f: &mut impl FnMut(E) -> T) -> Prior<T> {
        let Self { measure, is_periodic, is_proper, is_normalised, .. } = *self;
        Prior {
            measure,
            is_periodic,
            is_proper,
            is_normalised,
            low: f(self.low),
            high: f(self.high),
            draw: self.draw.map(&mut *f),
            component: self.component.map(&mut *f),
            is_discrete: self.is_discrete.map(&mut *f),
            location_scale: self.location_scale.map(|pair| pair.map(&mut *f)),
            sorted_between: self.sorted_between.map(|pair| pair.map(f)),
        }
    }
}

impl<E: Copy> Statement<E> {
    /// The same with each expression replaced.
    pub fn map<T>(&self, f: &mut impl FnMut(E) -> T) -> Statement<T> {
        let index: Vec<T> =
            self.role.defines().map_or(&[][..], |(_, index)| index).iter().map(|&e| f(e)).collect();
        let role = match self.role {
            Role::Unknown { variable, ref prior, .. } => {
                Role::Unknown { variable, index, prior: prior.map(f) }
            }
            Role::Let { variable, value, .. } => Role::Let { variable, index, value: f(value) },
            Role::Evidence { observed } => Role::Evidence { observed: observed.map(&mut *f) },
            Role::Companion => Role::Companion,
            Role::Share { variable } => Role::Share { variable },
            Role::Scatter(Scatter { entry, is_inverse, amount, count, size, ref statements }) => {
                let [entry, amount, count, size] = [entry, amount, count, size].map(&mut *f);
                Role::Scatter(Scatter {
                    entry,
                    is_inverse,
                    amount,
                    count,
                    size,
                    statements: statements.clone(),
                })
            }
        };
        let checks = self.checks.iter().map(|check| Check {
            holds: f(check.holds),
            fault: check.fault,
            subject: (check.subject.0.clone(), f(check.subject.1)),
            complaint: check.complaint.clone(),
            arguments: check.arguments.iter().map(|(name, e)| (name.clone(), f(*e))).collect(),
        });
        let checks = checks.collect();
        let presence = self.presence.map(|Presence { holds, value, turn, turns, draw }| Presence {
            holds: f(holds),
            value: f(value),
            turn: f(turn),
            turns: f(turns),
            draw: draw.map(&mut *f),
        });
        Statement {
            scope: self.scope,
            text: self.text.clone(),
            written: self.written,
            role,
            density: f(self.density),
            checks,
            presence,
            padding: self.padding.map(f),
        }
    }
}

impl<E: Copy> Model<E> {
    /// The same with each expression replaced.
    pub fn map<T>(&self, f: &mut impl FnMut(E) -> T) -> Model<T> {
        let scopes = self.scopes.iter().map(|scope| Scope {
            parent: scope.parent,
            text: scope.text.clone(),
            control: match scope.control {
                Control::Loop { counter, from, to } => Control::Loop { counter, from: f(from), to: f(to) },
                Control::When(condition) => Control::When(f(condition)),
            },
        });
        let scopes = scopes.collect();
        let statements = self.statements.iter().map(|statement| statement.map(f)).collect();
        Model {
            fields: self.fields.clone(),
            variables: self.variables.clone(),
            scopes,
            statements,
            distributions: self.distributions.clone(),
        }
    }
}

impl<'g> Model<Expr<'g>> {
    /// The fields of the struct that are observed, in order.
    pub fn observed_fields(&self) -> Vec<usize> {
        let observed: Vec<_> = self.statements.iter().filter_map(Statement::observed_field).collect();
        (0..self.fields.len()).filter(|k| observed.contains(k) && !self.fields[*k].is_constant).collect()
    }

    /// Every expression that the model holds directly.
    pub fn roots(&self) -> Vec<Expr<'g>> {
        let mut roots = Vec::new();
        self.map(&mut |root| roots.push(root));
        roots
    }
}
