//! Lowers operators, conditions and array literals.

use super::data::Field;
use super::names::shape_name;
use super::{Lowering, Value, fail};
use crate::syntax::text;
use mcmc_core::expr::{Binary, Expr, Op, Source};
use mcmc_core::ir::Kind;
use syn::{BinOp, Lit, Pat, Result, Stmt, UnOp};

/// How deeply expressions may nest, counting each operator of a long sum and each helper call.
const MOST_DEPTH: usize = 512;
/// How many expressions a model may have, counting a helper's at each call.
const MOST_EXPRESSIONS: usize = 200_000;

impl<'g> Value<'g> {
    pub(super) fn real(expr: Expr<'g>) -> Self {
        Self { expr, kind: Kind::Real }
    }

    pub(super) fn integer(expr: Expr<'g>) -> Self {
        Self { expr, kind: Kind::Integer }
    }

    fn truth(expr: Expr<'g>) -> Self {
        Self { expr, kind: Kind::Bool }
    }

    fn as_scalar(self, node: &syn::Expr) -> Result<Self> {
        if self.expr.is_array() {
            return fail(
                node,
                format!(
                    "`{}` is {}, where one number is wanted; index it",
                    text(node),
                    shape_name(self.rank())
                ),
            );
        }
        Ok(self)
    }

    pub(super) fn rank(self) -> usize {
        std::iter::successors(Some(self.expr), |e| e.is_array().then(|| e.arg(1))).count() - 1
    }
}

/// The expression inside any parentheses or `&`.
pub fn bare(node: &syn::Expr) -> &syn::Expr {
    match node {
        syn::Expr::Paren(inner) => bare(&inner.expr),
        syn::Expr::Group(inner) => bare(&inner.expr),
        syn::Expr::Reference(inner) => bare(&inner.expr),
        _ => node,
    }
}

/// `base[i][j]` as `base` and its indices.
pub fn indexed(node: &syn::Expr) -> (&syn::Expr, Vec<&syn::Expr>) {
    match bare(node) {
        syn::Expr::Index(outer) if !matches!(bare(&outer.index), syn::Expr::Range(_)) => {
            let (base, mut indices) = indexed(&outer.expr);
            indices.push(&outer.index);
            (base, indices)
        }
        base => (base, Vec::new()),
    }
}

/// The name that a pattern binds.
pub fn pattern_name(pattern: &Pat) -> Result<syn::Ident> {
    match pattern {
        Pat::Ident(name) => Ok(name.ident.clone()),
        Pat::Wild(wild) => Ok(wild.underscore_token.into()),
        Pat::Type(typed) => pattern_name(&typed.pat),
        _ => fail(pattern, "expected a plain name"),
    }
}

/// An `if` between scalars, or between arrays element by element.
fn choose<'g>(condition: Expr<'g>, then: Expr<'g>, otherwise: Expr<'g>) -> Expr<'g> {
    if !then.is_array() {
        return condition.select(then, otherwise);
    }
    let (a, b) = (then.length(), otherwise.length());
    let length = if condition.is_random() { a.agree(b) } else { condition.select(a, b) };
    condition.graph().array(length, |k| choose(condition, then.at(k), otherwise.at(k)))
}

/// Refuses two arrays whose lengths are plainly different.
pub fn agreeing(a: Expr, b: Expr, place: impl quote::ToTokens) -> Result<()> {
    match [a, b].map(|side| side.is_array().then(|| side.length().as_constant()).flatten()) {
        [Some(a), Some(b)] if a != b => {
            fail(place, format!("these arrays must be equally long, but have lengths {a} and {b}"))
        }
        _ => Ok(()),
    }
}

/// Arithmetic on arrays of one shape, or between an array and a number.
fn elementwise<'g>(a: Expr<'g>, b: Expr<'g>, function: fn(Expr<'g>, Expr<'g>) -> Expr<'g>) -> Expr<'g> {
    let lengths = [a, b].into_iter().filter(|side| side.is_array()).map(Expr::length);
    let Some(length) = lengths.reduce(Expr::agree) else { return function(a, b) };
    a.graph().array(length, |k| {
        let [a, b] = [a, b].map(|side| if side.is_array() { side.at(k) } else { side });
        elementwise(a, b, function)
    })
}

/// The item at `position`, by bisection, so that long lists do not nest deeply.
fn pick<'g>(position: Expr<'g>, first: usize, items: &[Expr<'g>]) -> Expr<'g> {
    let half = items.len() / 2;
    if half == 0 {
        return items[0];
    }
    let is_left = position.less((first + half) as f64);
    choose(is_left, pick(position, first, &items[..half]), pick(position, first + half, &items[half..]))
}

impl<'g, 's> Lowering<'g, 's> {
    pub(super) fn value(&mut self, node: &'s syn::Expr) -> Result<Value<'g>> {
        if self.depth == MOST_DEPTH {
            return fail(
                node,
                format!("this nests more than {MOST_DEPTH} deep; use `sum`, or name a part with `let`"),
            );
        }
        self.expressions += 1;
        if self.expressions > MOST_EXPRESSIONS {
            return fail(
                node,
                format!(
                    "with its helpers written out, the model has more than {MOST_EXPRESSIONS} expressions"
                ),
            );
        }
        self.depth += 1;
        let value = self.value_at_depth(bare(node));
        self.depth -= 1;
        value
    }

    fn value_at_depth(&mut self, node: &'s syn::Expr) -> Result<Value<'g>> {
        match node {
            syn::Expr::Lit(literal) => self.literal(&literal.lit),
            syn::Expr::Index(slice) if matches!(bare(&slice.index), syn::Expr::Range(_)) => self.slice(slice),
            syn::Expr::Path(_) | syn::Expr::Index(_) => self.indexing(node),
            syn::Expr::Unary(unary) => match unary.op {
                UnOp::Neg(_) => {
                    self.scalar(&unary.expr).map(|x| Value { expr: -x.expr, kind: x.kind.max(Kind::Integer) })
                }
                UnOp::Not(_) => Ok(Value::truth(!self.condition(&unary.expr)?)),
                _ => self.value(&unary.expr),
            },
            syn::Expr::Binary(binary) => self.operator(binary),
            syn::Expr::Cast(cast) => self.cast(cast),
            syn::Expr::If(choice) => self.choice(choice),
            syn::Expr::Block(block) => self.block_value(&block.block, Self::value),
            syn::Expr::Array(list) => self.list(list),
            syn::Expr::Repeat(repeat) => {
                let (item, length) = (self.value(&repeat.expr)?, self.integer(&repeat.len)?);
                Ok(Value { expr: self.graph.array(length, |_| item.expr), ..item })
            }
            syn::Expr::Call(call) => self.function(call, None),
            syn::Expr::MethodCall(call) => self.method(call),
            syn::Expr::Macro(_) => fail(node, "a model has no macros; an array is `[a, b]` or `[x; n]`"),
            syn::Expr::Match(choice) => fail(
                choice.match_token,
                "a model has no `match`; write `if c { a } else { b }`, or index an array",
            ),
            syn::Expr::Field(field) => fail(
                node,
                format!(
                    "a field is read by its bare name, `{}`, and a method needs `()`",
                    text(&field.member)
                ),
            ),
            syn::Expr::Range(_) => {
                fail(node, "a range is no value; it goes in a `for`, a `sum`, a slice or `truncated`")
            }
            syn::Expr::Assign(_) => {
                fail(node, "only a distribution's arguments have names; to compare, write `==`")
            }
            _ => fail(
                node,
                "a model has no such expression; put it in a function of your own, and call that by its path",
            ),
        }
    }

    pub(super) fn scalar(&mut self, node: &'s syn::Expr) -> Result<Value<'g>> {
        self.value(node)?.as_scalar(node)
    }

    /// An array of this rank. A macro cannot see a constant's type, so one is taken to have it.
    pub(super) fn array(&mut self, node: &'s syn::Expr, rank: usize) -> Result<Value<'g>> {
        self.expect_rank(node, rank);
        let value = self.value(node)?;
        if value.rank() != rank {
            return fail(
                node,
                format!(
                    "{} is wanted, but `{}` is {}",
                    shape_name(rank),
                    text(node),
                    shape_name(value.rank())
                ),
            );
        }
        Ok(value)
    }

    pub(super) fn expect_rank(&mut self, node: &syn::Expr, rank: usize) {
        if let (syn::Expr::Path(path), indices) = indexed(node)
            && path.path.get_ident().is_none_or(|name| self.local(name).is_none())
        {
            _ = self.source(&path.path, indices.len() + rank);
        }
    }

    pub(super) fn vector(&mut self, node: &'s syn::Expr) -> Result<Value<'g>> {
        self.array(node, 1)
    }

    pub(super) fn matrix(&mut self, node: &'s syn::Expr) -> Result<Value<'g>> {
        self.array(node, 2)
    }

    /// The value of a `let`. Its type matters only to a call of the user's own function.
    pub(super) fn typed_value(&mut self, ty: Option<&syn::Type>, node: &'s syn::Expr) -> Result<Value<'g>> {
        match bare(node) {
            syn::Expr::Call(call) if ty.is_some() && super::external::foreign_path(&call.func).is_some() => {
                self.function(call, ty)
            }
            _ => self.value(node),
        }
    }

    pub(super) fn integer(&mut self, node: &'s syn::Expr) -> Result<Expr<'g>> {
        let value = self.scalar(node)?;
        if value.kind == Kind::Real {
            let advice = "`as usize` drops a fraction, and `div_euclid` divides integers";
            return fail(node, format!("`{}` is real, where an integer is wanted; {advice}", text(node)));
        }
        Ok(value.expr)
    }

    /// An integer that depends on data alone.
    pub(super) fn extent(&mut self, node: &'s syn::Expr) -> Result<Expr<'g>> {
        let value = self.integer(node)?;
        if value.is_random() {
            return fail(
                node,
                format!("`{}` depends on an unknown, but this must come from the data", text(node)),
            );
        }
        Ok(value)
    }

    pub(super) fn condition(&mut self, node: &'s syn::Expr) -> Result<Expr<'g>> {
        if let syn::Expr::Let(test) = bare(node) {
            return self.is_some(test);
        }
        let value = self.scalar(node)?;
        if value.kind != Kind::Bool {
            return fail(node, format!("a condition is a `bool`; compare, as in `{} != 0`", text(node)));
        }
        Ok(value.expr)
    }

    /// `let Some(name) = field[i]`, which binds the name in the current scope.
    fn is_some(&mut self, test: &'s syn::ExprLet) -> Result<Expr<'g>> {
        let name = match &*test.pat {
            Pat::TupleStruct(some) if some.path.is_ident("Some") && some.elems.len() == 1 => {
                pattern_name(&some.elems[0])?
            }
            pattern => return fail(pattern, "expected `Some(name)`"),
        };
        let (field, index) = self.data_element(&test.expr)?;
        let source = Source::Field(field as u32);
        if !self.fields[field].is_optional || index.len() != self.fields[field].rank {
            return fail(&test.expr, "`if let` reads one value of a field of `Option`s");
        }
        self.bind(&name, Value { expr: self.element(source, &index), kind: self.fields[field].kind });
        Ok(!self.graph.build(Op::Missing(field as u32), &index))
    }

    fn literal(&self, literal: &Lit) -> Result<Value<'g>> {
        let (value, kind) = match literal {
            Lit::Int(int) if int.suffix().starts_with('f') => (int.base10_parse()?, Kind::Real),
            Lit::Int(int) => (int.base10_parse()?, Kind::Integer),
            Lit::Float(float) => (float.base10_parse()?, Kind::Real),
            Lit::Bool(truth) => (f64::from(truth.value), Kind::Bool),
            _ => return fail(literal, "expected a number"),
        };
        Ok(Value { expr: self.graph.constant(value), kind })
    }

    fn operator(&mut self, binary: &'s syn::ExprBinary) -> Result<Value<'g>> {
        if let BinOp::And(_) | BinOp::Or(_) = binary.op {
            let (a, b) = (self.condition(&binary.left)?, self.condition(&binary.right)?);
            return Ok(Value::truth(if matches!(binary.op, BinOp::And(_)) { a.and(b) } else { a.or(b) }));
        }
        let (left, right) = (self.value(&binary.left)?, self.value(&binary.right)?);
        let is_linear = match binary.op {
            BinOp::Add(_) | BinOp::Sub(_) => left.rank() == right.rank(),
            BinOp::Mul(_) => left.rank().min(right.rank()) == 0,
            BinOp::Div(_) => right.rank() == 0,
            _ => false,
        };
        if !is_linear {
            left.as_scalar(&binary.left).and(right.as_scalar(&binary.right))?;
        }
        agreeing(left.expr, right.expr, binary)?;
        let both =
            |function: fn(Expr<'g>, Expr<'g>) -> Expr<'g>| elementwise(left.expr, right.expr, function);
        let (a, b) = (left.expr, right.expr);
        let number = |expr| Value { expr, kind: left.kind.max(right.kind).max(Kind::Integer) };
        Ok(match binary.op {
            BinOp::Add(_) => number(both(|a, b| a + b)),
            BinOp::Sub(_) => number(both(|a, b| a - b)),
            BinOp::Mul(_) => number(both(|a, b| a * b)),
            BinOp::Rem(_) => number(a.binary(Binary::Rem, b)),
            BinOp::Div(_) => Value::real(both(|a, b| a / b)),
            BinOp::Lt(_) => Value::truth(a.less(b)),
            BinOp::Le(_) => Value::truth(a.less_or_equal(b)),
            BinOp::Gt(_) => Value::truth(b.less(a)),
            BinOp::Ge(_) => Value::truth(b.less_or_equal(a)),
            BinOp::Eq(_) => Value::truth(a.equals(b)),
            BinOp::Ne(_) => Value::truth(!a.equals(b)),
            BinOp::BitXor(_) => return fail(binary.op, "for a power, write `.powi(2)` or `.powf(..)`"),
            _ => {
                return fail(
                    binary.op,
                    "a model has no such operator; it has `+ - * / %`, comparisons, `&&` and `||`",
                );
            }
        })
    }

    fn cast(&mut self, cast: &'s syn::ExprCast) -> Result<Value<'g>> {
        let value = self.scalar(&cast.expr)?;
        match super::data::scalar_type(&text(&cast.ty)) {
            Some((Kind::Real, _)) => Ok(Value::real(value.expr)),
            Some((Kind::Integer, _)) if value.kind < Kind::Real && !self.may_hold_a_constant(value.expr) => {
                Ok(Value::integer(value.expr))
            }
            Some((Kind::Integer, _)) => Ok(Value::integer(value.expr.trunc())),
            _ => fail(&cast.ty, "a model casts to `f64` and to the integer types"),
        }
    }

    /// One of Rust's constants may be real although it passes for an integer, and so may a `let` that reads one.
    fn may_hold_a_constant(&self, expr: Expr<'g>) -> bool {
        expr.any(|node| match node.op() {
            Op::Element(Source::Field(field)) => self.fields[field as usize].is_constant(),
            Op::Element(Source::Variable(variable)) => {
                !self.model.is_unknown(variable as usize) && self.fields.iter().any(Field::is_constant)
            }
            _ => false,
        })
    }

    fn choice(&mut self, choice: &'s syn::ExprIf) -> Result<Value<'g>> {
        let Some((_, otherwise)) = &choice.else_branch else {
            return fail(choice.if_token, "this `if` needs an `else`");
        };
        let (condition, then) = self.scoped(|this| {
            Ok::<_, syn::Error>((
                this.condition(&choice.cond)?,
                this.block_value(&choice.then_branch, Self::value)?,
            ))
        })?;
        let other = self.value(otherwise)?;
        if then.rank() != other.rank() {
            return fail(otherwise, "the two branches differ in their number of indices");
        }
        Ok(Value { expr: choose(condition, then.expr, other.expr), kind: then.kind.max(other.kind) })
    }

    /// A block of `let`s that ends in an expression, which `last` lowers.
    pub(super) fn block_value<T>(
        &mut self,
        block: &'s syn::Block,
        last: impl FnOnce(&mut Self, &'s syn::Expr) -> Result<T>,
    ) -> Result<T> {
        let Some((Stmt::Expr(result, None), lets)) = block.stmts.split_last() else {
            return fail(block, "this block must end in an expression, with no semicolon");
        };
        self.scoped(|this| {
            for statement in lets {
                let Stmt::Local(syn::Local { pat, init: Some(init), .. }) = statement else {
                    return fail(statement, "only `let name = ..;` may come before a block's value");
                };
                let ty = if let Pat::Type(typed) = pat { Some(&*typed.ty) } else { None };
                let value = this.typed_value(ty, &init.expr)?;
                this.bind(&pattern_name(pat)?, value);
            }
            last(this, result)
        })
    }

    fn list(&mut self, list: &'s syn::ExprArray) -> Result<Value<'g>> {
        let values: Vec<_> = list.elems.iter().map(|item| self.value(item)).collect::<Result<_>>()?;
        let Some(kind) = values.iter().map(|value| value.kind).max() else {
            return fail(list, "this array is empty");
        };
        if values.iter().any(|value| value.rank() != values[0].rank()) {
            return fail(list, "the items of an array must have the same number of indices");
        }
        let items: Vec<_> = values.iter().map(|value| value.expr).collect();
        Ok(Value {
            expr: self.graph.array(self.graph.constant(items.len() as f64), |k| pick(k, 0, &items)),
            kind,
        })
    }
}
