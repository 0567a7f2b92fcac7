//! Lowers calls of the user's own functions and distributions, which are named by their paths.

use super::domain::check;
use super::expression::bare;
use super::law::Distribution;
use super::stochastic::Left;
use super::{Field, Lowering, Simulation, Value, fail};
use crate::syntax::text;
use mcmc_core::expr::{Callee, Expr, Noise, Op, Source};
use mcmc_core::family::user::{self, METHODS, Method};
use mcmc_core::ir::{Fault, Kind, Role};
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
    /// With whether its value is an array.
    Distribution(Method, bool),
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
        let value = |node: &&'s syn::Expr| match self.value(node)?.expr {
            array
                if array.any(|inner| inner.is_array() && inner.length().is_random()) && array.is_array() =>
            {
                fail(
                    node,
                    "an array of unknown length cannot be passed to your own code; pass one of fixed length, and the count",
                )
            }
            value => Ok((value, value.is_array())),
        };
        nodes.iter().map(value).collect()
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
        let spans = nodes.iter().map(Spanned::span).collect();
        let function =
            Function { path: path.clone(), arguments, are_arrays, spans, purpose: Purpose::Value(None) };
        Ok(Some(Distribution::new(&user::USER, self.methods(&function, &own))))
    }

    /// The canonical arguments of a built-in family that the runtime defines as a user would.
    pub(super) fn runtimes_distribution(&mut self, name: &syn::Path, own: &[Expr<'g>]) -> Vec<Expr<'g>> {
        let (path, spans) = (syn::parse_quote!(__rt::#name), vec![name.span(); own.len()]);
        let are_arrays = own.iter().map(|arg| arg.is_array()).collect();
        self.methods(
            &Function {
                path,
                arguments: Arguments::Positional,
                are_arrays,
                spans,
                purpose: Purpose::Value(None),
            },
            own,
        )
    }

    /// Adds the functions of the distribution that this makes, and returns its canonical arguments.
    fn methods(&mut self, maker: &Function, own: &[Expr<'g>]) -> Vec<Expr<'g>> {
        let first = self.functions.len();
        self.model.distributions.push(first as u32);
        self.functions.extend(
            METHODS.map(|method| Function { purpose: Purpose::Distribution(method, false), ..maker.clone() }),
        );
        user::canonical(self.graph, first, own)
    }

    /// Observes an array under the distribution that was lowered last.
    pub(super) fn observe_whole(
        &mut self,
        left: &Left<'g, 's>,
        d: Distribution<'g>,
        right: &syn::Expr,
    ) -> Result<()> {
        let Left::Data { node, field, index } = left else {
            return fail(
                right,
                format!("`{}` takes its shape from what is observed, so it is no prior", d.family.name),
            );
        };
        let (data, graph, source) = (&self.fields[*field], self.graph, Source::Field(*field as u32));
        if !d.is_users() && (data.rank, data.kind) != (index.len() + 2, Kind::Bool) {
            return fail(
                node,
                format!("`{}` must be a `Vec<Vec<bool>>` under `{}`", text(node), d.family.name),
            );
        }
        if data.is_optional || !d.truncation.is_everything() || d.joining.is_some() {
            return fail(
                right,
                format!("`{}` is an array, so it can be neither missing, truncated nor ordered", text(node)),
            );
        }
        for (function, method) in self.functions.iter_mut().rev().zip(METHODS.into_iter().rev()) {
            function.purpose = Purpose::Distribution(method, true);
        }
        let (all, zero) = (self.read(source, index), graph.constant(0.0));
        if !d.is_users() {
            self.for_each(all.length(), |this, i| {
                let subject = (format!("the length of a row of {}", text(node)), all.at(i).length());
                let complaint = "is not that of the first, but a lattice is a rectangle".into();
                this.push(
                    Role::Companion,
                    zero,
                    vec![check(subject.1.equals(all.at(zero).length()), Fault::Domain, subject, complaint)],
                );
                Ok(())
            })?;
        }
        let (density, _) = d.weighed((user::result(Method::Density, &[all], &d.args).part(&[]), Vec::new()));
        self.push(Role::Companion, density, d.checks);
        let seed = graph.array(zero + 1.0, |_| graph.noise(Noise::Uniform, &[])).shared().part(&[zero]);
        let obstacle = d.weight.map(|_| "a weighted likelihood has no distribution to draw from");
        self.observe_elements(all, &[], (user::result(Method::Draw, &[all, seed], &d.args), obstacle))
    }

    fn observe_elements(
        &mut self,
        values: Expr<'g>,
        inner: &[Expr<'g>],
        (draw, obstacle): (Expr<'g>, Option<&'static str>),
    ) -> Result<()> {
        if values.is_array() {
            return self.for_each(values.length(), |this, k| {
                this.observe_elements(values.at(k), &[inner, &[k]].concat(), (draw, obstacle))
            });
        }
        self.simulate_next(Simulation { draw: Some((values, draw.part(inner))), obstacle });
        self.push(Role::Evidence { observed: Some(values) }, self.graph.constant(0.0), Vec::new());
        Ok(())
    }
}
