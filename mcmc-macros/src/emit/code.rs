//! Writes the model's loops and expressions as plain Rust over `f64`.

use crate::lower::{Lowered, Origin};
use mcmc_core::expr::{Binary, Callee, Expr, Fold, Op, Source, reachable, reachable_through};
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

pub fn variable(number: usize) -> Ident {
    local(format_args!("v{number}"))
}

/// The Rust that names a field of `data`.
pub fn field(origin: &Origin, data: &TokenStream) -> TokenStream {
    match origin {
        Origin::Struct(name) => quote!(#data.#name),
        Origin::Constant(path) => quote!(#path),
    }
}

fn fields_in(expr: Expr) -> Vec<u32> {
    let field =
        |node: Expr| if let Op::Element(Source::Field(number)) = node.op() { Some(number) } else { None };
    reachable(&[expr]).into_iter().filter_map(field).collect()
}

fn variant(name: &dyn std::fmt::Debug) -> Ident {
    format_ident!("{}", format!("{name:?}"))
}

/// The body of one function, under construction.
pub struct Code<'a, 'g> {
    lowered: &'a Lowered<'g>,
    /// What holds the fields.
    data: TokenStream,
    /// The nodes that have a name in the current block.
    named: HashMap<Expr<'g>, Ident>,
    /// Costly values that are in use but not yet declared. Each is kept, from its first use, for as
    /// long as the counters that it reads stay as they are.
    cells: Vec<Cell<'g>>,
    lines: TokenStream,
    names_used: usize,
    /// The fields that the code so far has written to, in order.
    pub stored: Vec<u32>,
    /// How many statements, as the user wrote them, have written to a field.
    epoch: usize,
}

struct Cell<'g> {
    /// The value, and the function that it is an argument of, which decides its type there.
    key: (Expr<'g>, Option<(Callee, usize)>),
    name: Ident,
    counters: Vec<u32>,
    has_noise: bool,
    fields: Vec<u32>,
    epoch: usize,
}

type Visit<'v, 'a, 'g> = &'v dyn Fn(&mut Code<'a, 'g>, usize);

impl<'a, 'g> Code<'a, 'g> {
    /// Code that runs the model's statements on `point`. It keeps the `let`s up to date, and `visit`
    /// adds what is wanted of each statement.
    pub fn walk(lowered: &'a Lowered<'g>, visit: Visit<'_, 'a, 'g>) -> TokenStream {
        let (model, point) = (&lowered.model, local("point"));
        let arrays = lowered.variable_names.iter().enumerate().map(|(number, name)| {
            let has =
                |is_let| model.definitions(number).any(|(_, s)| matches!(s.role, Role::Let { .. }) == is_let);
            let (array, ty) = (variable(number), super::nested(model.variables[number].rank, quote!(f64)));
            match (has(false), has(true)) {
                (true, false) => quote!(let #array = &#point.#name;),
                (true, true) => quote!(let #array: &mut #ty = &mut __rt::widened(&#point.#name);),
                _ => quote!(let #array: &mut #ty = &mut ::core::default::Default::default();),
            }
        });
        let body = Self::walk_on(lowered, quote!(self), visit);
        quote!(#(#arrays)* #body)
    }

    /// The same on the fields of `data`, and on arrays that the caller has declared.
    pub fn walk_on(lowered: &'a Lowered<'g>, data: TokenStream, visit: Visit<'_, 'a, 'g>) -> TokenStream {
        let (named, cells, lines) = Default::default();
        let mut code =
            Self { lowered, data, named, cells, lines, names_used: 0, stored: Vec::new(), epoch: 0 };
        code.statements(&(0..lowered.model.statements.len()).collect::<Vec<_>>(), 0, visit);
        let (declarations, lines) = (code.declare_cells(|_| true), code.lines);
        quote!(#declarations #lines)
    }

    fn declare_cells(&mut self, is_local: impl Fn(&Cell) -> bool) -> TokenStream {
        let names = self.cells.extract_if(.., |cell| is_local(cell)).map(|cell| cell.name);
        quote!(#(let #names = ::core::cell::OnceCell::new();)*)
    }

    /// A reference to a value that is computed when it is first needed.
    fn kept(
        &mut self,
        key: (Expr<'g>, Option<(Callee, usize)>),
        compute: impl FnOnce(&mut Self) -> TokenStream,
    ) -> TokenStream {
        let body = self.block(compute);
        let name = self
            .cells
            .iter()
            .find(|cell| (cell.key, cell.epoch) == (key, self.epoch))
            .map(|cell| cell.name.clone())
            .unwrap_or_else(|| {
                let (name, has_noise) =
                    (self.fresh("c"), key.0.any(|node| matches!(node.op(), Op::Noise(..))));
                self.cells.push(Cell {
                    key,
                    name: name.clone(),
                    counters: key.0.free_counters(),
                    has_noise,
                    fields: fields_in(key.0),
                    epoch: self.epoch,
                });
                name
            });
        quote!(#name.get_or_init(|| { #body }))
    }

    /// Forgets what was computed from the data, which have changed.
    pub fn forget(&mut self) {
        self.epoch += 1;
        self.named.clear();
    }

    fn fresh(&mut self, prefix: &str) -> Ident {
        self.names_used += 1;
        local(format_args!("{prefix}{}", self.names_used))
    }

    /// The block that runs for each value of a counter. In a user's loop, noise is drawn afresh.
    fn turn(
        &mut self,
        tag: u32,
        is_users: bool,
        inside: impl FnOnce(&mut Self) -> TokenStream,
    ) -> TokenStream {
        // An inner fold may reuse an outer one's counter.
        let is_local = |cell: &Cell| cell.counters.contains(&tag) || (is_users && cell.has_noise);
        let outer: Vec<_> = self.cells.extract_if(.., |cell| is_local(cell)).collect();
        let first = self.stored.len();
        let body = self.block(|code| {
            code.named.retain(|node, _| is_users || !node.any(|inner| inner.op() == Op::Counter(tag)));
            inside(code)
        });
        let stored = self.stored[first..].to_vec();
        let declarations = self.declare_cells(|cell| {
            is_local(cell) || (is_users && cell.fields.iter().any(|field| stored.contains(field)))
        });
        self.cells.extend(outer);
        quote!(#declarations #body)
    }

    pub fn line(&mut self, line: TokenStream) {
        self.lines.extend(line);
    }

    /// Emits statements that share their first `depth` scopes.
    fn statements(&mut self, numbers: &[usize], depth: usize, visit: Visit<'_, 'a, 'g>) {
        let model = &self.lowered.model;
        let scope_of = |number: usize| model.path(model.statements[number].scope).get(depth).copied();
        for run in numbers.chunk_by(|&a, &b| scope_of(a).is_some() && scope_of(a) == scope_of(b)) {
            let Some(scope) = scope_of(run[0]) else {
                if let Role::Let { variable: number, index, value } = &model.statements[run[0]].role {
                    let (array, index, value) = (variable(*number), self.values(index), self.value(*value));
                    self.line(quote!(__rt::define(#array, &[#(#index),*], #value);));
                }
                visit(self, run[0]);
                continue;
            };
            let inside = |code: &mut Self| {
                code.statements(run, depth + 1, visit);
                TokenStream::new()
            };
            let body = match model.scopes[scope].control {
                Control::Loop { counter, .. } => {
                    self.turn(counter, model.scopes[scope].is_users_loop(), inside)
                }
                Control::When(_) => self.block(inside),
            };
            if body.is_empty() {
                continue;
            }
            let head = match model.scopes[scope].control {
                Control::Loop { counter: tag, from, to } => {
                    let (name, from, to) = (counter(tag), self.value(from), self.value(to));
                    quote!(for #name in __rt::range(#from, #to))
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
    pub fn block(&mut self, inside: impl FnOnce(&mut Self) -> TokenStream) -> TokenStream {
        let (named, outer) = (self.named.clone(), std::mem::take(&mut self.lines));
        let result = inside(self);
        self.line(result);
        self.named = named;
        std::mem::replace(&mut self.lines, outer)
    }

    pub fn values(&mut self, exprs: &[Expr<'g>]) -> Vec<TokenStream> {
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
            let name = self.fresh("x");
            self.line(quote!(let #name = #formula;));
            self.named.insert(node, name);
        }
        self.value(expr)
    }

    fn formula(&mut self, expr: Expr<'g>) -> TokenStream {
        // Branches and the bodies of folds are evaluated only when they are reached.
        let eager = match expr.op() {
            Op::Select => 1,
            Op::Fold(..) | Op::Part | Op::Extent => 0,
            Op::Search { .. } => 2,
            _ => expr.args().len(),
        };
        let args = self.values(&expr.args()[..eager]);
        let array = |source| match source {
            Source::Field(number) => {
                let place = field(&self.lowered.fields[number as usize].origin, &self.data);
                quote!(&#place)
            }
            Source::Variable(number) => quote::ToTokens::into_token_stream(variable(number as usize)),
        };

        match expr.op() {
            Op::Sum => quote!(#(#args)+*),
            Op::LogSumExp => quote!(__rt::log_sum_exp([#(#args),*].into_iter())),
            Op::Binary(function @ (Binary::Mul | Binary::Div)) => {
                let (a, b) = (&args[0], &args[1]);
                if function == Binary::Mul { quote!(#a * #b) } else { quote!(#a / #b) }
            }
            Op::Binary(function) => {
                let function = variant(&function);
                quote!(__rt::Binary::#function.apply(#(#args),*))
            }
            Op::Unary(function) => {
                let function = variant(&function);
                quote!(__rt::Unary::#function.apply(#(#args),*))
            }
            Op::Incomplete(function, _) => {
                let function = variant(&function);
                quote!(__rt::Incomplete::#function.apply(&[#(#args),*], ::core::option::Option::None))
            }
            Op::Select => {
                self.values(&self.shared_choices([1, 2].map(|branch| expr.arg(branch))));
                let [then, otherwise] = [1, 2].map(|branch| self.block(|code| code.value(expr.arg(branch))));
                quote!(__rt::select(#(#args)*, || { #then }, || { #otherwise }))
            }
            Op::Fold(fold, tag) => {
                let total = self.kept((expr, None), |code| {
                    let (name, ends) = (counter(tag), code.values(&expr.args()[..2]));
                    let body = code.turn(tag, false, |code| code.value(expr.arg(2)));
                    let terms = quote!(__rt::range(#(#ends),*).map(|#name| { #body }));
                    match fold {
                        Fold::Sum => quote!(#terms.sum::<f64>()),
                        Fold::Product => quote!(#terms.product::<f64>()),
                        Fold::LogSumExp => quote!(__rt::log_sum_exp(#terms)),
                    }
                });
                quote!(*#total)
            }
            Op::Part | Op::Extent => {
                let (index, result) = (self.values(&expr.args()[1..]), self.call(expr.arg(0)));
                let read = format_ident!("{}", if expr.op() == Op::Part { "at" } else { "length" });
                quote!(__rt::Value::#read(#result, &[#(#index),*]))
            }
            Op::Noise(noise, _) => {
                let (noise, source) = (variant(&noise), local("source"));
                quote!(#source.draw(__rt::Noise::#noise, &[#(#args),*]))
            }
            Op::Search { tag, is_discrete } => {
                let noises =
                    reachable(&[expr.arg(2)]).into_iter().filter(|node| matches!(node.op(), Op::Noise(..)));
                self.values(&noises.collect::<Vec<_>>());
                let (name, body) = (counter(tag), self.turn(tag, false, |code| code.value(expr.arg(2))));
                quote!(__rt::search(#(#args),*, #is_discrete, &|#name| { #body }))
            }
            Op::Element(source) => {
                let array = array(source);
                quote!(__rt::Array::at(#array, &[#(#args),*]))
            }
            Op::Length(source) => {
                let array = array(source);
                // `max` turns the NaN that stands for any row into the first.
                quote!(__rt::Array::length(#array, &[#(f64::max(#args, 0.0)),*]))
            }
            Op::Missing(number) => {
                let array = array(Source::Field(number));
                quote!(f64::from(__rt::is_missing(__rt::Array::at(#array, &[#(#args),*]))))
            }
            op => unreachable!("{op:?} is in no expression that the macro builds"),
        }
    }

    /// The `if`s under both branches of another, to be written once before it, or a chain of them would
    /// double at each link. One that calls, loops or draws is taken only if neither branch can do without it.
    fn shared_choices(&self, branches: [Expr<'g>; 2]) -> Vec<Expr<'g>> {
        let is_known = |node: Expr<'g>| self.named.contains_key(&node);
        let has_effect = |node: Expr| {
            matches!(node.op(), Op::Fold(..) | Op::Search { .. } | Op::Part | Op::Extent | Op::Noise(..))
        };
        let [then, otherwise] =
            branches.map(|branch| reachable_through(&[branch], |node| !is_known(node) && !has_effect(node)));
        let needed = branches.map(|branch| branch.prerequisites(is_known));
        let is_shared = |node: &Expr<'g>| {
            node.op() == Op::Select
                && otherwise.binary_search(node).is_ok()
                && (needed.iter().all(|nodes| nodes.binary_search(node).is_ok())
                    || !reachable_through(&[*node], |inner| !is_known(inner))
                        .into_iter()
                        .any(|inner| !is_known(inner) && has_effect(inner)))
        };
        then.into_iter().filter(is_shared).collect()
    }

    /// A reference to a call's result.
    fn call(&mut self, call: Expr<'g>) -> TokenStream {
        let Op::Call(callee) = call.op() else { unreachable!("only a call has parts") };
        let compute = |code: &mut Self| {
            let argument = |(position, arg): (usize, Expr<'g>)| {
                let value = |code: &mut Self| {
                    let value = code.tabulated(arg);
                    quote!(__rt::Value::of(&#value))
                };
                if arg.is_array() {
                    return code.kept((arg, Some((callee, position))), value);
                }
                let value = value(code);
                quote!(&#value)
            };
            let args: Vec<_> = call.args().into_iter().enumerate().map(argument).collect();
            let function = match callee {
                Callee::User(number) => {
                    quote!(<Self as ::mcmc_model::Model>::DEFINITION.functions[#number as usize])
                }
                Callee::Matrix(into) => {
                    let into = variant(&into);
                    quote!(__rt::native(__rt::Callee::Matrix(__rt::Decomposition::#into)))
                }
                _ => {
                    let callee = variant(&callee);
                    quote!(__rt::native(__rt::Callee::#callee))
                }
            };
            quote!(#function(&[#(#args),*]))
        };
        // A user's distribution draws afresh each time.
        if matches!(callee, Callee::User(_))
            && call.args().last().is_some_and(|seed| matches!(seed.op(), Op::Noise(..)))
        {
            let value = compute(self);
            return quote!(&#value);
        }
        self.kept((call, None), compute)
    }

    /// A number, or nested `Vec`s of them.
    fn tabulated(&mut self, expr: Expr<'g>) -> TokenStream {
        let Op::Array(tag) = expr.op() else { return self.value(expr) };
        let (name, length) = (counter(tag), self.value(expr.length()));
        let body = self.turn(tag, false, |code| code.tabulated(expr.arg(1)));
        quote!(__rt::range(0.0, #length).map(|#name| { #body }).collect::<::std::vec::Vec<_>>())
    }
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
