//! What names mean: locals, data fields, variables and Rust's constants.

use super::{Field, Lowering, Value, advice, fail, plain};
use crate::syntax::text;
use mcmc_core::expr::{Expr, Interval, Op, Source};
use mcmc_core::ir::{Kind, Variable};
use syn::{Ident, ItemFn, Result};

/// The meaning of a local name.
#[derive(Clone, Copy)]
pub enum Binding<'g, 's> {
    Value(Value<'g>),
    Helper(&'s ItemFn),
}

pub fn shape_name(rank: usize) -> String {
    ["one number", "a vector", "a matrix"]
        .get(rank)
        .map_or_else(|| format!("an array with {rank} indices"), |&name| name.into())
}

impl<'g, 's> Lowering<'g, 's> {
    pub(super) fn local(&self, name: &Ident) -> Option<Binding<'g, 's>> {
        let name = plain(name);
        self.locals.iter().rev().find(|(known, _)| *known == name).map(|&(_, binding)| binding)
    }

    pub(super) fn bind(&mut self, name: &Ident, value: Value<'g>) {
        self.ever_bound.insert(plain(name));
        self.locals.push((plain(name), Binding::Value(value)));
    }

    /// Runs `inside`, and then forgets the locals that it made.
    pub(super) fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.locals.len();
        let result = inside(self);
        self.locals.truncate(outer);
        result
    }

    pub(super) fn field(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|field| field.name() == name)
    }

    pub(super) fn variable(&self, name: &str) -> Option<usize> {
        self.variable_names.iter().position(|known| plain(known) == name)
    }

    /// The array that a path names, unless it is a local. `indices` is how many follow it.
    pub(super) fn source(&mut self, path: &syn::Path, indices: usize) -> Result<Source> {
        let name = path.get_ident().map_or_else(|| text(path), plain);
        if let Some(field) = self.field(&name) {
            self.fields[field].is_read = true;
            // A constant's first use, such as its length, may not show all its indices.
            if let Field { origin: super::Origin::Constant(_), rank: rank @ 1.., .. } =
                &mut self.fields[field]
            {
                *rank = indices.max(*rank);
            }
            return Ok(Source::Field(field as u32));
        }
        if self.broken.contains(&name) {
            return fail(path, "");
        }
        if let Some(variable) = self.variable(&name) {
            return Ok(Source::Variable(variable as u32));
        }
        let is_constant = name.chars().any(char::is_uppercase) && !name.chars().any(char::is_lowercase);
        if (is_constant || path.get_ident().is_none()) && !self.has_definition.contains(&name) {
            self.fields.push(Field::of_constant(path, indices));
            return Ok(Source::Field(self.fields.len() as u32 - 1));
        }
        if self.has_definition.contains(&name) {
            return match self.ever_bound.contains(&name) {
                true => fail(
                    path,
                    format!(
                        "`{name}` ended with its block; define it outside, or index it, as in `let {name}[i] = ..;`"
                    ),
                ),
                false => fail(
                    path,
                    format!(
                        "`{name}` is used before it is defined; move its statement above this one, since nothing may depend on itself"
                    ),
                ),
            };
        }
        let locals = self.locals.iter().map(|(known, _)| known.clone());
        let known =
            locals.chain(self.fields.iter().map(Field::name)).chain(self.variable_names.iter().map(plain));
        fail(
            path,
            format!(
                "the model has no `{name}`{}",
                advice::nearest(&name, known).unwrap_or("; add it to the struct, or give it a prior".into())
            ),
        )
    }

    pub(super) fn shape(&self, source: Source) -> (usize, Kind) {
        match source {
            Source::Field(f) => (self.fields[f as usize].rank, self.fields[f as usize].kind),
            Source::Variable(v) => {
                (self.model.variables[v as usize].rank, self.model.variables[v as usize].kind)
            }
        }
    }

    /// The element at a full index, or the array at a shorter one.
    pub(super) fn read(&self, source: Source, index: &[Expr<'g>]) -> Expr<'g> {
        self.nested(source, index, &|index| self.element(source, index))
    }

    /// As `read`, but a value that is missing is read from the unknown that stands for it.
    pub(super) fn read_or_impute(&self, source: Source, index: &[Expr<'g>]) -> Option<Expr<'g>> {
        let Source::Field(field) = source else { return Some(self.read(source, index)) };
        if !self.fields[field as usize].is_optional {
            return Some(self.read(source, index));
        }
        let imputed = Source::Variable(self.variable(&self.fields[field as usize].name())? as u32);
        Some(self.nested(source, index, &|index| {
            self.graph
                .build(Op::Missing(field), index)
                .select(self.element(imputed, index), self.element(source, index))
        }))
    }

    fn nested(
        &self,
        source: Source,
        index: &[Expr<'g>],
        element: &dyn Fn(&[Expr<'g>]) -> Expr<'g>,
    ) -> Expr<'g> {
        if index.len() == self.shape(source).0 {
            return element(index);
        }
        let varying = if let Source::Variable(variable) = source {
            self.model.extent(variable as usize, index)
        } else {
            None
        };
        let length = varying.unwrap_or_else(|| self.graph.build(Op::Length(source), index));
        self.graph.array(length, |k| self.nested(source, &[index, &[k]].concat(), element))
    }

    pub(super) fn element(&self, source: Source, index: &[Expr<'g>]) -> Expr<'g> {
        let (bounds, is_random) = match source {
            Source::Field(f) => (self.fields[f as usize].bounds, false),
            Source::Variable(v) => {
                (self.model.variables[v as usize].bounds, self.model.variables[v as usize].is_random)
            }
        };
        // A recurrence reads itself before its first definition has given it bounds.
        let bounds = if bounds.low > bounds.high { Interval::new(1.0, 1.0) } else { bounds };
        self.graph.leaf(Op::Element(source), index, bounds, is_random)
    }

    /// The variable of this name, declared if it is new.
    pub(super) fn declare(&mut self, name: &Ident, rank: usize) -> Result<usize> {
        if rank == 0 && self.model.loops(self.scope).next().is_some() {
            return fail(
                name,
                format!("`{name}` would be defined on every turn of the loop; index it, as `{name}[i]`"),
            );
        }
        let number = self.variable(&plain(name)).unwrap_or_else(|| {
            self.variable_names.push(name.clone());
            self.variable_names.len() - 1
        });
        if self.model.variables.get(number).is_none_or(|known| known.name != plain(name)) {
            self.model.variables.truncate(number);
            self.model.variables.push(Variable {
                name: plain(name),
                rank,
                kind: Kind::Bool,
                bounds: Interval::new(f64::INFINITY, f64::NEG_INFINITY),
                is_random: false,
                is_recorded: false,
                is_simplex: true,
            });
        }
        let earlier = self.model.variables[number].rank;
        if earlier != rank {
            return fail(
                name,
                format!(
                    "`{name}` is {} here, but {} where it was first defined",
                    shape_name(rank),
                    shape_name(earlier)
                ),
            );
        }
        let is_always_run =
            |scope: Option<usize>| self.model.path(self.scope).starts_with(&self.model.path(scope));
        if rank == 0 && self.model.definitions(number).any(|(_, other)| is_always_run(other.scope)) {
            return fail(name, format!("`{name}` is defined twice; remove one, or give it another name"));
        }
        Ok(number)
    }

    /// Takes in what one more definition says of a variable.
    pub(super) fn note_definition(&mut self, number: usize, kind: Kind, bounds: Interval, is_simplex: bool) {
        let variable = &mut self.model.variables[number];
        variable.kind = variable.kind.max(kind);
        variable.bounds = variable.bounds.union(bounds);
        variable.is_simplex &= is_simplex;
        if variable.is_simplex {
            self.graph.declare_simplex(Source::Variable(number as u32));
        }
    }
}
