//! Checks the syntax tree and turns it into a [`Model`], collecting every error on the way.

mod call;
mod correlated;
mod data;
mod distribution;
mod domain;
mod expression;
mod external;
mod law;
mod names;
mod statement;
mod stochastic;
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
}

/// The element that a statement is about and a draw of it, or why there is none.
pub type Simulation<'g> = std::result::Result<(Expr<'g>, Expr<'g>), &'static str>;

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
    /// Names that are in scope, innermost last.
    locals: Vec<(String, Binding<'g, 's>)>,
    /// Every name that a statement defines, wherever it is.
    has_definition: Vec<String>,
    /// Names whose definitions had errors, so that their uses stay silent.
    broken: Vec<String>,
    scope: Option<usize>,
    /// The statement being lowered.
    text: &'s str,
    depth: usize,
    expressions: usize,
    errors: Vec<Error>,
}

/// Lowers a model.
///
/// Simplifying a read of a variable uses bounds that all its definitions decide, later ones too.
/// So passes repeat, widening the bounds, until one changes nothing.
pub fn lower<'g>(source: &Source, graph: &'g Graph) -> Result<Lowered<'g>> {
    let mut variables = Vec::new();
    for round in 0.. {
        let scratch = Graph::default();
        let mut next = Lowering::run(source, &scratch, variables.clone())?.model.variables;
        if next == variables {
            break;
        }
        if round > 1 {
            next.iter_mut().zip(&variables).for_each(|(new, old)| widen(new, old));
        }
        variables = next;
    }
    let Lowering { model, fields, variable_names, functions, simulations, errors, .. } =
        Lowering::run(source, graph, variables)?;
    let mut errors = errors.into_iter().filter(|error| !error.to_string().is_empty());
    match errors.next() {
        Some(mut first) => {
            first.extend(errors);
            Err(first)
        }
        None => Ok(Lowered { model, fields, variable_names, functions, simulations }),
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
    fn run(source: &'s Source, graph: &'g Graph, variables: Vec<Variable>) -> Result<Self> {
        let data = &source.data;
        if !data.generics.params.is_empty() {
            return Err(Error::new_spanned(&data.generics, "a model's struct takes no generic parameters"));
        }
        let fields = data.fields.iter().map(|field| match &field.ident {
            Some(name) => Field::of_struct(name, &field.ty),
            None => Err(Error::new_spanned(field, "data fields have names, as in `{ y: Vec<f64> }`")),
        });
        let mut pass = Self {
            graph,
            model: Model { fields: Vec::new(), variables, scopes: Vec::new(), statements: Vec::new() },
            fields: fields.collect::<Result<_>>()?,
            variable_names: Vec::new(),
            functions: Vec::new(),
            simulations: BTreeMap::new(),
            locals: Vec::new(),
            has_definition: source
                .statements
                .iter()
                .flat_map(crate::syntax::Statement::defined)
                .map(plain)
                .collect(),
            broken: Vec::new(),
            scope: None,
            text: "",
            depth: 0,
            expressions: 0,
            errors: Vec::new(),
        };
        pass.block(&source.statements);
        pass.model.fields = pass.fields.iter().map(Field::name).collect();
        // A statement that failed may have been the one to read a field.
        if pass.errors.is_empty() {
            for field in pass.fields.iter().filter(|field| !field.is_read) {
                if let Origin::Struct(name) = &field.origin {
                    let message = format!("the model never reads `{name}`; use it or remove it");
                    pass.errors.push(Error::new(name.span(), message));
                }
            }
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

/// "; did you mean ..?" if one of the candidates is close.
fn suggestion(name: &str, candidates: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let distance = |other: &str| strsim::damerau_levenshtein(&name.to_lowercase(), &other.to_lowercase());
    let nearest = candidates.into_iter().min_by_key(|other| distance(other.as_ref()));
    let close =
        nearest.filter(|other| distance(other.as_ref()) <= name.len().div_ceil(4).min(name.len() - 1));
    close.map_or_else(String::new, |other| format!("; did you mean `{}`?", other.as_ref()))
}
