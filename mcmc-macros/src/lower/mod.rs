//! Checks the syntax tree and turns it into a [`Model`], collecting every error on the way.

mod advice;
mod arguments;
mod call;
mod correlated;
mod data;
mod definitions;
mod distribution;
mod domain;
mod expression;
mod external;
mod indexing;
mod jeffreys;
mod law;
pub mod lets;
mod names;
mod statement;
mod stochastic;
mod varying;
mod vector;

pub use data::{Field, Origin};
pub use external::{Arguments, Function, Purpose};

use crate::syntax::Source;
use mcmc_core::expr::{Expr, Graph};
use mcmc_core::ir::{Kind, Model, Variable};
use names::Binding;
use std::collections::BTreeMap;
use syn::ext::IdentExt;
use syn::{Error, Ident, Result};

/// A checked model, with the user's tokens for what the emitted code names.
pub struct Lowered<'g> {
    pub model: Model<Expr<'g>>,
    pub fields: Vec<Field>,
    pub variable_names: Vec<Ident>,
    pub functions: Vec<Function>,
    /// By statement.
    pub simulations: BTreeMap<usize, Simulation<'g>>,
    /// The statements of correlated vectors that may have gaps. Each such vector is simulated whole.
    pub gapped: Vec<std::ops::Range<usize>>,
}

/// How to run a statement forwards.
#[derive(Clone, Copy)]
pub struct Simulation<'g> {
    /// The element that it is about, and a draw of it.
    pub draw: Option<(Expr<'g>, Expr<'g>)>,
    /// Why that is not all that it says. A prediction from the posterior goes on regardless.
    pub obstacle: Option<&'static str>,
}

impl Simulation<'_> {
    fn impossible(reason: &'static str) -> Self {
        Self { draw: None, obstacle: Some(reason) }
    }
}

/// A scalar or an array of scalars.
#[derive(Clone, Copy)]
struct Value<'g> {
    expr: Expr<'g>,
    kind: Kind,
}

/// The state of one pass over the statements.
struct Lowering<'g, 's> {
    graph: &'g Graph,
    model: Model<Expr<'g>>,
    fields: Vec<Field>,
    /// The variables that have been defined so far, which are a prefix of the model's.
    variable_names: Vec<Ident>,
    functions: Vec<Function>,
    simulations: BTreeMap<usize, Simulation<'g>>,
    gapped: Vec<std::ops::Range<usize>>,
    /// Names that are in scope, innermost last.
    locals: Vec<(String, Binding<'g, 's>)>,
    /// Every name that a statement defines, wherever it is.
    has_definition: Vec<String>,
    ever_bound: std::collections::BTreeSet<String>,
    /// The helpers so far, in reach or not.
    helpers: Vec<String>,
    /// Names whose definitions had errors, so that their uses stay silent.
    broken: Vec<String>,
    /// What each `~` and indexed `let` so far defines.
    targets: Vec<definitions::Defined<'g>>,
    jeffreys: jeffreys::State<'g>,
    scope: Option<usize>,
    /// The statement being lowered, and its number.
    text: &'s str,
    written: usize,
    depth: usize,
    expressions: usize,
    errors: Vec<Error>,
}

/// Lowers a model.
///
/// Simplifying a read of a variable uses bounds that all its definitions decide, later ones too.
/// So passes repeat, widening the bounds, until one changes nothing.
pub fn lower<'g>(source: &Source, graph: &'g Graph) -> Result<Lowered<'g>> {
    let (mut variables, mut supports, mut round) = (Vec::new(), Vec::new(), 0);
    loop {
        let scratch = Graph::default();
        let pass = Lowering::run(source, &scratch, variables.clone(), supports.clone())?;
        let mut next = pass.model.variables;
        if pass.jeffreys.supports != supports {
            // Bounds only widen, so they start again when a `Jeffreys` prior's support has narrowed.
            (supports, variables, round) = (pass.jeffreys.supports, Vec::new(), 0);
            continue;
        }
        if next == variables {
            break;
        }
        if round > 1 {
            next.iter_mut().zip(&variables).for_each(|(new, old)| widen(new, old));
        }
        (variables, round) = (next, round + 1);
    }
    let Lowering { model, fields, variable_names, functions, simulations, gapped, errors, .. } =
        Lowering::run(source, graph, variables, supports)?;
    let mut errors = errors.into_iter().filter(|error| !error.to_string().is_empty());
    match errors.next() {
        Some(mut first) => {
            first.extend(errors);
            Err(first)
        }
        None => Ok(Lowered { model, fields, variable_names, functions, simulations, gapped }),
    }
}

/// Sends a bound that is still moving to zero or infinity, so that the passes end.
fn widen(new: &mut Variable, old: &Variable) {
    if new.bounds.low < old.bounds.low {
        let stops = [f64::MIN_POSITIVE, 0.0, f64::NEG_INFINITY];
        new.bounds.low = stops.into_iter().find(|&stop| stop <= new.bounds.low).unwrap_or(f64::NEG_INFINITY);
    }
    if new.bounds.high > old.bounds.high {
        new.bounds.high = if new.bounds.high <= 1.0 { 1.0 } else { f64::INFINITY };
    }
}

impl<'g, 's> Lowering<'g, 's> {
    fn run(
        source: &'s Source,
        graph: &'g Graph,
        variables: Vec<Variable>,
        supports: Vec<jeffreys::Support>,
    ) -> Result<Self> {
        let data = &source.data;
        if !data.generics.params.is_empty() {
            return Err(Error::new_spanned(&data.generics, "a model's struct takes no generic parameters"));
        }
        let (mut fields, mut broken, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        for field in &data.fields {
            let name = field.ident.as_ref().ok_or_else(|| {
                Error::new_spanned(field, "data fields have names, as in `{ y: Vec<f64> }`")
            })?;
            match Field::of_struct(name, &field.ty) {
                Ok(field) => fields.push(field),
                Err(error) => {
                    errors.push(error);
                    broken.push(plain(name));
                }
            }
        }
        let mut pass = Self {
            graph,
            model: Model {
                fields: Vec::new(),
                variables,
                scopes: Vec::new(),
                statements: Vec::new(),
                distributions: Vec::new(),
            },
            fields,
            variable_names: Vec::new(),
            functions: Vec::new(),
            simulations: BTreeMap::new(),
            gapped: Vec::new(),
            locals: Vec::new(),
            has_definition: source
                .statements
                .iter()
                .flat_map(crate::syntax::Statement::defined)
                .map(plain)
                .collect(),
            broken,
            targets: Vec::new(),
            helpers: Vec::new(),
            ever_bound: Default::default(),
            jeffreys: jeffreys::State::new(supports),
            scope: None,
            text: "",
            written: 0,
            depth: 0,
            expressions: 0,
            errors,
        };
        pass.block(&source.statements);
        pass.model.fields = pass.fields.iter().map(Field::facts).collect();
        pass.derive_jeffreys();
        // A statement that failed may have been the one to read a field, if only by a misspelt name.
        let is_clean = pass.errors.is_empty();
        let may_be_meant =
            |name: &Ident| advice::nearest(&plain(name), source.words.iter().map(plain)).is_some();
        for field in pass.fields.iter().filter(|field| !field.is_read) {
            if let Origin::Struct(name) = &field.origin
                && (is_clean || (name.to_string().len() > 2 && !may_be_meant(name)))
            {
                pass.errors.push(Error::new(
                    name.span(),
                    format!("the model never reads `{name}`; use it or remove it"),
                ));
            }
        }
        if is_clean {
            pass.refuse_unconstrained();
        }
        Ok(pass)
    }
}

/// A name without any `r#`.
fn plain(name: &Ident) -> String {
    name.unraw().to_string()
}

fn fail<T>(tokens: impl quote::ToTokens, message: impl std::fmt::Display) -> Result<T> {
    Err(Error::new_spanned(tokens, message))
}
