//! Lowers reads of names and of their elements, slices and ranges.

use super::expression::{bare, indexed};
use super::names::Binding;
use super::{Lowering, Value, fail};
use crate::syntax::text;
use mcmc_core::expr::{Expr, Op};
use syn::{RangeLimits, Result};

/// The ends of a range as written.
pub struct Ends<'g> {
    pub from: Option<Expr<'g>>,
    pub to: Option<Expr<'g>>,
    pub is_inclusive: bool,
}

impl<'g, 's> Lowering<'g, 's> {
    /// `field[i][j]`, as the field and an index that depends on data alone.
    pub(super) fn data_element(&mut self, node: &'s syn::Expr) -> Result<(usize, Vec<Expr<'g>>)> {
        let (base, indices) = indexed(node);
        let source = match base {
            syn::Expr::Path(path) if path.path.get_ident().is_none_or(|name| self.local(name).is_none()) => {
                Some(self.source(&path.path, indices.len())?)
            }
            _ => None,
        };
        let Some(mcmc_core::expr::Source::Field(field)) = source else {
            return fail(
                node,
                format!(
                    "`{}` is not a data field or an element of one; work it out in Rust, and pass it as a field",
                    text(node)
                ),
            );
        };
        if let Some(extra) = indices.get(self.fields[field as usize].rank) {
            return fail(extra, format!("`{}` has too many indices; remove this one", text(node)));
        }
        Ok((field as usize, indices.into_iter().map(|index| self.extent(index)).collect::<Result<_>>()?))
    }

    pub(super) fn ends(
        &mut self,
        node: &'s syn::Expr,
        mut end: impl FnMut(&mut Self, &'s syn::Expr) -> Result<Expr<'g>>,
    ) -> Result<Ends<'g>> {
        let syn::Expr::Range(range) = bare(node) else {
            return fail(node, "expected a range, such as `0..n`");
        };
        let mut lower =
            |node: &'s Option<Box<syn::Expr>>| node.as_deref().map(|node| end(self, node)).transpose();
        let is_inclusive = matches!(range.limits, RangeLimits::Closed(_));
        Ok(Ends { from: lower(&range.start)?, to: lower(&range.end)?, is_inclusive })
    }

    /// The first integer of a range, and the one after its last.
    pub(super) fn span(
        &mut self,
        node: &'s syn::Expr,
        end: fn(&mut Self, &'s syn::Expr) -> Result<Expr<'g>>,
    ) -> Result<(Expr<'g>, Expr<'g>)> {
        match self.ends(node, end)? {
            Ends { from: Some(from), to: Some(to), is_inclusive } => Ok((from, to + f64::from(is_inclusive))),
            _ => fail(node, "this range needs both its ends"),
        }
    }

    fn position(&mut self, node: &'s syn::Expr) -> Result<Expr<'g>> {
        let position = self.integer(node)?;
        if position.as_constant().is_some_and(|position| position < 0.0) {
            return fail(node, "an index cannot be negative; the last element of `x` is `x[x.len() - 1]`");
        }
        Ok(position)
    }

    pub(super) fn indexing(&mut self, node: &'s syn::Expr) -> Result<Value<'g>> {
        let (base, indices) = indexed(node);
        let index: Vec<_> = indices.iter().map(|index| self.position(index)).collect::<Result<_>>()?;
        let (mut value, used) = match base {
            syn::Expr::Path(path) => self.named(&path.path, &index)?,
            _ => (self.value(base)?, 0),
        };
        for (&position, tokens) in index.iter().zip(indices).skip(used) {
            if !value.expr.is_array() {
                let hint = if value.expr.op() == Op::Part {
                    "; give a call's result its type, as in `let x: Vec<f64> = ..;`"
                } else {
                    "; remove this one"
                };
                return fail(tokens, format!("`{}` has too many indices{hint}", text(node)));
            }
            let length = value.expr.length();
            let checked = position.within(length);
            if checked.as_constant().is_some_and(f64::is_nan) {
                return fail(
                    tokens,
                    format!("this is outside an array of length {length:?}; indices start at 0"),
                );
            }
            value.expr = value.expr.at(checked);
        }
        Ok(value)
    }

    /// The value of a name, with as many of the indices as it takes directly, and their number.
    fn named(&mut self, path: &syn::Path, index: &[Expr<'g>]) -> Result<(Value<'g>, usize)> {
        match path.get_ident().and_then(|name| self.local(name)) {
            Some(Binding::Value(value)) => return Ok((value, 0)),
            Some(Binding::Helper(_)) => return fail(path, "this is a function; call it"),
            None => {}
        }
        let source = self.source(path, index.len())?;
        let (rank, kind) = self.shape(source);
        let index = &index[..rank.min(index.len())];
        match self.read_or_impute(source, index) {
            Some(expr) => Ok((Value { expr, kind }, index.len())),
            None => fail(path, "this may be missing; `observe` it first, or read it with `if let Some(..)`"),
        }
    }

    pub(super) fn slice(&mut self, slice: &'s syn::ExprIndex) -> Result<Value<'g>> {
        let whole = self.value(&slice.expr)?;
        if !whole.expr.is_array() {
            return fail(&slice.expr, "only an array can be sliced");
        }
        let Ends { from, to, is_inclusive } = self.ends(&slice.index, Self::integer)?;
        let length = whole.expr.length();
        let from = from.unwrap_or(self.graph.constant(0.0));
        let to = to.map_or(length, |to| to + f64::from(is_inclusive));
        Ok(Value { expr: self.graph.array(to - from, |k| whole.expr.at((from + k).within(length))), ..whole })
    }
}
