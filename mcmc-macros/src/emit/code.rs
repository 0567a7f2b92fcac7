//! Writes the model's loops and expressions as plain Rust over `f64`.

use crate::lower::{Lowered, Origin};
use mcmc_core::expr::{Binary, Expr, Fold, Op, Source, reachable};
use mcmc_core::ir::{Control, Role};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use std::collections::HashMap;

/// A name that cannot meet one of the user's.
pub fn local(name: impl std::fmt::Display) -> Ident {
    Ident::new(&name.to_string(), Span::mixed_site())
}

pub fn counter(tag: u32) -> Ident {
    local(format_args!("i{tag}"))
}

fn variable(number: usize) -> Ident {
    local(format_args!("v{number}"))
}

/// The Rust that reads a field.
pub fn field(origin: &Origin) -> TokenStream {
    match origin {
        Origin::Struct(name) => quote!(self.#name),
        Origin::Constant(path) => quote!(#path),
    }
}

/// The body of one function, under construction.
pub struct Code<'a, 'g> {
    lowered: &'a Lowered<'g>,
    /// The nodes that have a name in the current block.
    named: HashMap<Expr<'g>, Ident>,
    lines: TokenStream,
    names_used: usize,
}

impl<'a, 'g> Code<'a, 'g> {
    /// Code that runs the model's statements on `point`. It keeps the `let`s up to date, and `visit`
    /// adds what is wanted of each statement.
    pub fn walk(lowered: &'a Lowered<'g>, visit: &dyn Fn(&mut Self, usize)) -> TokenStream {
        let mut code = Self { lowered, named: HashMap::new(), lines: TokenStream::new(), names_used: 0 };
        let (model, point) = (&lowered.model, local("point"));
        for (number, name) in lowered.variable_names.iter().enumerate() {
            let has =
                |is_let| model.definitions(number).any(|(_, s)| matches!(s.role, Role::Let { .. }) == is_let);
            let (array, ty) = (variable(number), super::nested(model.variables[number].rank, quote!(f64)));
            code.line(match (has(false), has(true)) {
                (true, false) => quote!(let #array = &#point.#name;),
                (true, true) => quote!(let #array: &mut #ty = &mut rt::widened(&#point.#name);),
                _ => quote!(let #array: &mut #ty = &mut ::core::default::Default::default();),
            });
        }
        // A sum over the data, such as a mean, is taken once and not in every row that uses it.
        for fold in reachable(&model.roots()).into_iter().filter(|&node| is_closed_fold(node)) {
            code.value(fold);
        }
        code.statements(&(0..model.statements.len()).collect::<Vec<_>>(), 0, visit);
        code.lines
    }

    pub fn line(&mut self, line: TokenStream) {
        self.lines.extend(line);
    }

    /// Emits statements that share their first `depth` scopes.
    fn statements(&mut self, numbers: &[usize], depth: usize, visit: &dyn Fn(&mut Self, usize)) {
        let model = &self.lowered.model;
        let scope_of = |number: usize| model.path(model.statements[number].scope).get(depth).copied();
        for run in numbers.chunk_by(|&a, &b| scope_of(a).is_some() && scope_of(a) == scope_of(b)) {
            let Some(scope) = scope_of(run[0]) else {
                if let Role::Let { variable: number, index, value } = &model.statements[run[0]].role {
                    let (array, index, value) = (variable(*number), self.values(index), self.value(*value));
                    self.line(quote!(rt::Grow::set(#array, &[#(#index),*], #value);));
                }
                visit(self, run[0]);
                continue;
            };
            let body = self.block(|code| {
                code.statements(run, depth + 1, visit);
                TokenStream::new()
            });
            if body.is_empty() {
                continue;
            }
            let head = match model.scopes[scope].control {
                Control::Loop { counter: tag, from, to } => {
                    let (name, from, to) = (counter(tag), self.value(from), self.value(to));
                    quote!(for #name in rt::range(#from, #to))
                }
                Control::When(condition) => {
                    let condition = self.value(condition);
                    quote!(if #condition != 0.0)
                }
            };
            self.line(quote!(#head { #body }));
        }
    }

    /// The lines that `inside` adds and then its result. Their names end with the block.
    fn block(&mut self, inside: impl FnOnce(&mut Self) -> TokenStream) -> TokenStream {
        let (named, outer) = (self.named.clone(), std::mem::take(&mut self.lines));
        let result = inside(self);
        self.line(result);
        self.named = named;
        std::mem::replace(&mut self.lines, outer)
    }

    fn values(&mut self, exprs: &[Expr<'g>]) -> Vec<TokenStream> {
        exprs.iter().map(|&expr| self.value(expr)).collect()
    }

    /// A literal or a name for the value, after any lines that compute it.
    pub fn value(&mut self, expr: Expr<'g>) -> TokenStream {
        if let Some(name) = self.named.get(&expr) {
            return quote!(#name);
        }
        match expr.op() {
            Op::Const(bits) => return number(f64::from_bits(bits)),
            Op::Counter(tag) => return quote::ToTokens::into_token_stream(counter(tag)),
            _ => {}
        }
        let is_known = |node: Expr<'g>| {
            self.named.contains_key(&node) || matches!(node.op(), Op::Const(_) | Op::Counter(_))
        };
        for node in expr.prerequisites(is_known) {
            let formula = self.formula(node);
            self.names_used += 1;
            let name = local(format_args!("x{}", self.names_used));
            self.line(quote!(let #name = #formula;));
            self.named.insert(node, name);
        }
        self.value(expr)
    }

    fn formula(&mut self, expr: Expr<'g>) -> TokenStream {
        // Branches and the bodies of folds are evaluated only when they are reached.
        let eager = match expr.op() {
            Op::Select => 1,
            Op::Fold(..) => 2,
            _ => expr.args().len(),
        };
        let args = self.values(&expr.args()[..eager]);
        let array = |source| match source {
            Source::Field(number) => {
                let place = field(&self.lowered.fields[number as usize].origin);
                quote!(&#place)
            }
            Source::Variable(number) => quote::ToTokens::into_token_stream(variable(number as usize)),
        };
        let variant = |name: &dyn std::fmt::Debug| format_ident!("{}", format!("{name:?}"));
        match expr.op() {
            Op::Sum => quote!(#(#args)+*),
            Op::Binary(function @ (Binary::Mul | Binary::Div)) => {
                let (a, b) = (&args[0], &args[1]);
                if function == Binary::Mul { quote!(#a * #b) } else { quote!(#a / #b) }
            }
            Op::Binary(function) => {
                let function = variant(&function);
                quote!(rt::Binary::#function.apply(#(#args),*))
            }
            Op::Unary(function) => {
                let function = variant(&function);
                quote!(rt::Unary::#function.apply(#(#args),*))
            }
            Op::Incomplete(function, _) => {
                let function = variant(&function);
                quote!(rt::Incomplete::#function.apply(&[#(#args),*], ::core::option::Option::None))
            }
            Op::Select => {
                let [then, otherwise] = [1, 2].map(|branch| self.block(|code| code.value(expr.arg(branch))));
                quote!(rt::select(#(#args)*, || { #then }, || { #otherwise }))
            }
            Op::Fold(fold, tag) => {
                let name = counter(tag);
                let body = self.block(|code| {
                    // An inner fold may reuse an outer one's counter.
                    code.named.retain(|node, _| !node.any(|inner| inner.op() == Op::Counter(tag)));
                    code.value(expr.arg(2))
                });
                let terms = quote!(rt::range(#(#args),*).map(|#name| { #body }));
                match fold {
                    Fold::Sum => quote!(#terms.sum::<f64>()),
                    Fold::Product => quote!(#terms.product::<f64>()),
                    Fold::LogSumExp => quote!(rt::log_sum_exp(#terms)),
                }
            }
            Op::Element(source) => {
                let array = array(source);
                quote!(rt::Array::at(#array, &[#(#args),*]))
            }
            Op::Length(source) => {
                let array = array(source);
                // `max` turns the NaN that stands for any row into the first.
                quote!(rt::Array::length(#array, &[#(f64::max(#args, 0.0)),*]))
            }
            Op::Missing(number) => {
                let array = array(Source::Field(number));
                quote!(f64::from(rt::is_missing(rt::Array::at(#array, &[#(#args),*]))))
            }
            op => unreachable!("{op:?} is in no density that the macro builds"),
        }
    }
}

/// Whether a node is a fold that reads data alone, and no counter from outside itself.
fn is_closed_fold(node: Expr) -> bool {
    let is_closed = |inner: Vec<Expr>| {
        inner.iter().all(|part| match part.op() {
            Op::Counter(tag) => inner.iter().any(|fold| matches!(fold.op(), Op::Fold(_, own) if own == tag)),
            op => !matches!(op, Op::Element(Source::Variable(_)) | Op::Length(Source::Variable(_))),
        })
    };
    matches!(node.op(), Op::Fold(..)) && is_closed(reachable(&[node]))
}

pub fn number(value: f64) -> TokenStream {
    match value {
        f64::INFINITY => quote!(f64::INFINITY),
        f64::NEG_INFINITY => quote!(f64::NEG_INFINITY),
        _ if value.is_nan() => quote!(f64::NAN),
        _ if value < 0.0 => quote!((#value)),
        _ => quote!(#value),
    }
}
