//! Lowers built-in functions, `f64`'s methods and the model's helpers.

use super::expression::{bare, pattern_name};
use super::names::Binding;
use super::{Lowering, Value, advice, fail, plain};
use mcmc_core::expr::{Binary, Expr, Fold, Op};
use mcmc_core::family::categorical::softmax;
use mcmc_core::ir::Kind;
use std::f64::consts::{LN_2, LN_10, PI};
use syn::{FnArg, Ident, ItemFn, Result};

/// A function of scalars: its name, how many it takes, whether it keeps integers whole, and itself.
type Scalar = (&'static str, usize, bool, for<'g> fn(&[Expr<'g>]) -> Expr<'g>);

const FUNCTIONS: &[Scalar] = &[
    ("logistic", 1, false, |a| a[0].logistic()),
    ("logit", 1, false, |a| a[0].logit()),
    ("normal_cdf", 1, false, |a| a[0].normal_cdf()),
    ("softplus", 1, false, |a| a[0].softplus()),
    ("ln_gamma", 1, false, |a| a[0].ln_gamma()),
];

const ARRAY_FUNCTIONS: [&str; 7] = ["softmax", "log_sum_exp", "dot", "segment", "sum", "product", "array"];

/// The count includes the receiver.
const METHODS: &[Scalar] = &[
    ("abs", 1, true, |a| a[0].abs()),
    ("acos", 1, false, |a| a[0].acos()),
    ("acosh", 1, false, |a| a[0].acosh()),
    ("asin", 1, false, |a| a[0].asin()),
    ("asinh", 1, false, |a| a[0].asinh()),
    ("atan", 1, false, |a| a[0].atan()),
    ("atan2", 2, false, |a| a[0].binary(Binary::Atan2, a[1])),
    ("atanh", 1, false, |a| a[0].atanh()),
    ("cbrt", 1, false, |a| a[0].cbrt()),
    ("ceil", 1, true, |a| a[0].ceil()),
    ("clamp", 3, true, |a| a[0].at_least(a[1]).at_most(a[2])),
    ("cos", 1, false, |a| a[0].cos()),
    ("cosh", 1, false, |a| a[0].cosh()),
    ("div_euclid", 2, true, |a| a[1].signum() * (a[0] / a[1].abs()).floor()),
    ("exp", 1, false, |a| a[0].exp()),
    ("exp2", 1, false, |a| (LN_2 * a[0]).exp()),
    ("exp_m1", 1, false, |a| a[0].exp_m1()),
    ("floor", 1, true, |a| a[0].floor()),
    ("fract", 1, false, |a| a[0] - a[0].trunc()),
    ("hypot", 2, false, |a| (a[0].square() + a[1].square()).sqrt()),
    ("ln", 1, false, |a| a[0].ln()),
    ("ln_1p", 1, false, |a| a[0].ln_1p()),
    ("log", 2, false, |a| a[0].ln() / a[1].ln()),
    ("log10", 1, false, |a| a[0].ln() / LN_10),
    ("log2", 1, false, |a| a[0].ln() / LN_2),
    ("max", 2, true, |a| a[0].at_least(a[1])),
    ("min", 2, true, |a| a[0].at_most(a[1])),
    ("mul_add", 3, true, |a| a[0] * a[1] + a[2]),
    ("pow", 2, true, |a| a[0].pow(a[1]).round()),
    ("powf", 2, false, |a| a[0].pow(a[1])),
    ("powi", 2, false, |a| a[0].pow(a[1])),
    ("recip", 1, false, |a| a[0].recip()),
    ("rem_euclid", 2, true, |a| a[0] - a[1].abs() * (a[0] / a[1].abs()).floor()),
    ("round", 1, true, |a| a[0].round()),
    ("signum", 1, false, |a| a[0].signum()),
    ("sin", 1, false, |a| a[0].sin()),
    ("sinh", 1, false, |a| a[0].sinh()),
    ("sqrt", 1, false, |a| a[0].sqrt()),
    ("tan", 1, false, |a| a[0].tan()),
    ("tanh", 1, false, |a| a[0].tanh()),
    ("to_degrees", 1, false, |a| a[0] * (180.0 / PI)),
    ("to_radians", 1, false, |a| a[0] * (PI / 180.0)),
    ("trunc", 1, true, |a| a[0].trunc()),
];

pub fn expect_arguments(name: &Ident, given: usize, wanted: usize) -> Result<()> {
    let plural = if wanted == 1 { "" } else { "s" };
    if given == wanted {
        Ok(())
    } else {
        fail(name, format!("`{name}` takes {wanted} argument{plural}, not {given}"))
    }
}

impl<'g, 's> Lowering<'g, 's> {
    pub(super) fn function(&mut self, call: &'s syn::ExprCall, ty: Option<&syn::Type>) -> Result<Value<'g>> {
        if let Some(path) = super::external::foreign_path(&call.func) {
            let (args, last) =
                (call.args.iter().collect::<Vec<_>>(), &path.segments[path.segments.len() - 1].ident);
            let Some(method) =
                METHODS.iter().find(|method| path.segments[0].ident == "f64" && last == method.0)
            else {
                return self.own_function(path, &args, ty);
            };
            expect_arguments(last, args.len(), method.1)?;
            return self.apply(method, &args);
        }
        let name = match bare(&call.func) {
            syn::Expr::Path(path) => path.path.get_ident(),
            _ => None,
        };
        let Some(name) = name else {
            return fail(
                &call.func,
                "a model calls built-in functions, its `fn` helpers, and your own by their paths",
            );
        };
        let (word, args) = (plain(name), call.args.iter().collect::<Vec<_>>());
        if let Some(Binding::Helper(helper)) = self.local(name) {
            return self.inline(name, helper, &args);
        }
        if let Some(function) = FUNCTIONS.iter().find(|function| function.0 == word) {
            expect_arguments(name, args.len(), function.1)?;
            return self.apply(function, &args);
        }
        if !ARRAY_FUNCTIONS.contains(&word.as_str()) {
            if self.helpers.contains(&word) {
                return fail(
                    name,
                    format!(
                        "`{name}` is not in reach: a helper can call only those above it, and not itself"
                    ),
                );
            }
            let hint = advice::for_function(&word)
                .or_else(|| {
                    METHODS
                        .iter()
                        .any(|known| known.0 == word)
                        .then(|| format!("; it is a method, as in `x.{word}()`"))
                })
                .or_else(|| {
                    advice::nearest(&word, FUNCTIONS.iter().map(|function| function.0).chain(ARRAY_FUNCTIONS))
                })
                .unwrap_or(format!("; one of your own needs its path, as in `self::{word}`"));
            return fail(name, format!("there is no function `{name}`{hint}"));
        }
        if matches!(word.as_str(), "sum" | "product") && args.len() == 1 {
            return fail(
                call,
                format!("`{word}` takes a range and a term, as in `{word}(0..x.len(), |k| x[k])`"),
            );
        }
        let takes_one = matches!(word.as_str(), "softmax" | "log_sum_exp");
        expect_arguments(name, args.len(), if takes_one { 1 } else { 2 })?;
        Ok(match word.as_str() {
            "softmax" => Value::real(softmax(self.vector(args[0])?.expr)),
            "log_sum_exp" => Value::real(self.vector(args[0])?.expr.fold(Fold::LogSumExp)),
            "dot" => {
                let (a, b) = (self.vector(args[0])?, self.vector(args[1])?);
                super::expression::agreeing(a.expr, b.expr, &call.args)?;
                let products =
                    self.graph.array(a.expr.length().agree(b.expr.length()), |k| a.expr.at(k) * b.expr.at(k));
                Value { expr: products.fold(Fold::Sum), kind: a.kind.max(b.kind).max(Kind::Integer) }
            }
            "segment" => {
                let (cuts, at) = (self.vector(args[0])?.expr, self.scalar(args[1])?.expr);
                Value::integer(cuts.map(|cut| cut.less_or_equal(at)).fold(Fold::Sum))
            }
            "sum" => self.over_range(Some(Fold::Sum), args[0], args[1])?,
            "product" => self.over_range(Some(Fold::Product), args[0], args[1])?,
            _ => self.over_range(None, args[0], args[1])?,
        })
    }

    pub(super) fn method(&mut self, call: &'s syn::ExprMethodCall) -> Result<Value<'g>> {
        let name = &call.method;
        if name == "len" {
            expect_arguments(name, call.args.len(), 0)?;
            return self.length(&call.receiver).map(Value::integer);
        }
        let Some(method) = METHODS.iter().find(|method| name == method.0) else {
            let hint = match plain(name).as_str() {
                "iter" | "into_iter" | "sum" | "map" | "product" => {
                    "; write `sum(0..x.len(), |k| x[k])` or `array(0..n, |k| ..)`".into()
                }
                "unwrap" | "is_some" | "is_none" | "unwrap_or" => {
                    "; read optional data with `if let Some(x) = ..`".into()
                }
                word if FUNCTIONS.iter().any(|function| function.0 == word) => {
                    format!("; it is a function, as in `{word}(x)`")
                }
                word => advice::nearest(word, METHODS.iter().map(|method| method.0).chain(["len"]))
                    .unwrap_or("; a model has the maths methods of `f64`, and `len`".into()),
            };
            return fail(name, format!("there is no method `{name}`{hint}"));
        };
        if name == "log" && call.args.is_empty() {
            return fail(name, "`log` takes a base; the natural log is `ln()`");
        }
        expect_arguments(name, call.args.len(), method.1 - 1)?;
        let value =
            self.apply(method, &std::iter::once(&*call.receiver).chain(&call.args).collect::<Vec<_>>())?;
        if name == "signum"
            && let Value { expr, kind: Kind::Bool | Kind::Integer } = self.scalar(&call.receiver)?
        {
            // Unlike a real's, an integer's sign can be 0.
            return Ok(Value::integer(expr.is_above(0.0) - expr.less(0.0)));
        }
        if name == "pow" && value.kind == Kind::Real {
            return fail(name, "`pow` is for integers; write `powi` or `powf`");
        }
        Ok(value)
    }

    fn length(&mut self, array: &'s syn::Expr) -> Result<Expr<'g>> {
        self.expect_rank(array, 1);
        // The length of optional data is known even where its values cannot be read.
        if let Ok((field, index)) = self.data_element(array)
            && index.len() < self.fields[field].rank
        {
            return Ok(self.graph.build(Op::Length(mcmc_core::expr::Source::Field(field as u32)), &index));
        }
        let value = self.value(array)?.expr;
        if value.is_array() {
            Ok(value.length())
        } else {
            fail(array, "this is one number, so it has no length")
        }
    }

    fn apply(
        &mut self,
        &(_, _, keeps_integers, function): &Scalar,
        args: &[&'s syn::Expr],
    ) -> Result<Value<'g>> {
        let values: Vec<_> = args.iter().map(|arg| self.scalar(arg)).collect::<Result<_>>()?;
        let is_whole = keeps_integers && values.iter().all(|value| value.kind < Kind::Real);
        let expr = function(&values.iter().map(|value| value.expr).collect::<Vec<_>>());
        Ok(if is_whole { Value::integer(expr) } else { Value::real(expr) })
    }

    /// `sum`, `product`, or with no fold, `array`.
    fn over_range(
        &mut self,
        fold: Option<Fold>,
        range: &'s syn::Expr,
        closure: &'s syn::Expr,
    ) -> Result<Value<'g>> {
        let (from, to) = self.span(range, Self::integer)?;
        let (name, body) = match bare(closure) {
            syn::Expr::Closure(closure) if closure.inputs.len() == 1 => {
                (pattern_name(&closure.inputs[0])?, &*closure.body)
            }
            _ => return fail(closure, "expected a closure of one index, such as `|k| x[k]`"),
        };
        let (_, counter) = self.graph.counter(from, to);
        let item = self.scoped(|this| {
            this.bind(&name, Value::integer(counter));
            if fold.is_some() { this.scalar(body) } else { this.value(body) }
        })?;
        let expr = match fold {
            Some(fold) => self.graph.fold(fold, (from, to), |k| item.expr.replace(counter, k)),
            None => self.graph.array((to - from).at_least(0.0), |k| item.expr.replace(counter, from + k)),
        };
        Ok(Value { expr, kind: if fold.is_some() { item.kind.max(Kind::Integer) } else { item.kind } })
    }

    /// A helper's body, with its parameters bound to the arguments.
    fn inline(&mut self, name: &Ident, helper: &'s ItemFn, args: &[&'s syn::Expr]) -> Result<Value<'g>> {
        expect_arguments(name, args.len(), helper.sig.inputs.len())?;
        let values: Vec<_> = args.iter().map(|arg| self.value(arg)).collect::<Result<_>>()?;
        // The body sees the helpers before it and no other local, so it cannot call itself.
        let is_this =
            |binding: &Binding| matches!(binding, Binding::Helper(other) if std::ptr::eq(*other, helper));
        let earlier = self.locals.iter().take_while(|(_, binding)| !is_this(binding));
        let visible = earlier.filter(|(_, binding)| matches!(binding, Binding::Helper(_))).cloned().collect();
        let callers = std::mem::replace(&mut self.locals, visible);
        let result = (|| {
            for (input, value) in helper.sig.inputs.iter().zip(values) {
                let FnArg::Typed(typed) = input else { return fail(input, "a helper takes no `self`") };
                self.bind(&pattern_name(&typed.pat)?, value);
            }
            self.block_value(&helper.block, Self::value)
        })();
        self.locals = callers;
        result
    }
}
