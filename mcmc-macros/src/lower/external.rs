//! Lowers calls of the user's own functions and distributions, which are named by their paths.

use super::expression::bare;
use super::law::Distribution;
use super::{Field, Lowering, Value, fail};
use crate::syntax::text;
use mcmc_core::expr::{Callee, Expr, Op};
use mcmc_core::family::user::{self, METHODS, Method};
use mcmc_core::ir::Kind;
use syn::Result;
use syn::spanned::Spanned;

/// A function to generate, which turns the runtime's values into the user's types and calls theirs.
#[derive(Clone)]
pub struct Function {
    pub path: syn::Path,
    pub arguments: Arguments,
    /// Whether each argument is an array.
    pub are_arrays: Vec<bool>,
    pub spans: Vec<proc_macro2::Span>,
    pub purpose: Purpose,
}

/// What follows the path.
#[derive(Clone)]
pub enum Arguments {
    None,
    Positional,
    Fields(Vec<syn::Member>),
}

#[derive(Clone)]
pub enum Purpose {
    /// It returns this type, or else any number.
    Value(Option<Box<syn::Type>>),
    Distribution(Method),
}

/// The path, if it is more than a bare name.
pub fn foreign_path(node: &syn::Expr) -> Option<&syn::Path> {
    match bare(node) {
        syn::Expr::Path(path) if path.path.get_ident().is_none() => Some(&path.path),
        _ => None,
    }
}

/// A call's result at an index, as a number or as an array of this rank.
fn result<'g>(call: Expr<'g>, index: &[Expr<'g>], rank: usize) -> Expr<'g> {
    if rank == 0 {
        return call.part(index);
    }
    let length = call.graph().build(Op::Extent, &[&[call], index].concat());
    call.graph().array(length, |k| result(call, &[index, &[k]].concat(), rank - 1))
}

impl<'g, 's> Lowering<'g, 's> {
    fn values(&mut self, nodes: &[&'s syn::Expr]) -> Result<(Vec<Expr<'g>>, Vec<bool>)> {
        nodes.iter().map(|node| self.value(node).map(|value| (value.expr, value.expr.is_array()))).collect()
    }

    pub(super) fn own_function(
        &mut self,
        path: &syn::Path,
        nodes: &[&'s syn::Expr],
        ty: Option<&syn::Type>,
    ) -> Result<Value<'g>> {
        let (rank, kind) = ty.map_or(Ok((0, Kind::Real)), Field::shape_of)?;
        let (args, are_arrays) = self.values(nodes)?;
        // Equal calls share a number, and so are made once.
        let is_same = |known: &Function| {
            matches!(&known.purpose, Purpose::Value(other) if other.as_ref().map(text) == ty.map(text))
                && (text(&known.path), &known.are_arrays) == (text(path), &are_arrays)
        };
        let number = self.functions.iter().position(is_same).unwrap_or_else(|| {
            let purpose = Purpose::Value(ty.cloned().map(Box::new));
            self.functions.push(Function {
                path: path.clone(),
                arguments: Arguments::Positional,
                are_arrays,
                spans: nodes.iter().map(Spanned::span).collect(),
                purpose,
            });
            self.functions.len() - 1
        });
        Ok(Value { expr: result(self.graph.call(Callee::User(number as u32), &args), &[], rank), kind })
    }

    /// A unit struct, a struct literal, or a call that makes a distribution.
    pub(super) fn own_distribution(&mut self, node: &'s syn::Expr) -> Result<Option<Distribution<'g>>> {
        let (path, arguments, nodes): (_, _, Vec<_>) = match bare(node) {
            syn::Expr::Struct(literal) if literal.rest.is_none() => {
                let (names, nodes) =
                    literal.fields.iter().map(|field| (field.member.clone(), &field.expr)).unzip();
                (Some(&literal.path), Arguments::Fields(names), nodes)
            }
            syn::Expr::Call(call) => {
                (foreign_path(&call.func), Arguments::Positional, call.args.iter().collect())
            }
            other => (foreign_path(other), Arguments::None, Vec::new()),
        };
        let Some(path) = path else { return Ok(None) };
        if let Some(named) = nodes.iter().find(|node| matches!(node, syn::Expr::Assign(_))) {
            return fail(named, format!("to name its fields, write `{} {{ name: value }}`", text(path)));
        }
        let (own, are_arrays) = self.values(&nodes)?;
        let args = user::canonical(self.graph, self.functions.len(), &own);
        let function = Function {
            path: path.clone(),
            arguments,
            are_arrays,
            spans: nodes.iter().map(Spanned::span).collect(),
            purpose: Purpose::Value(None),
        };
        self.functions.extend(
            METHODS.map(|method| Function { purpose: Purpose::Distribution(method), ..function.clone() }),
        );
        Ok(Some(Distribution::new(&user::USER, args)))
    }
}
