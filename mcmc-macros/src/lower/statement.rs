//! Lowers blocks, loops, conditions and `let`s.

use super::names::Binding;
use super::{Lowering, Simulation, Value, fail, plain};
use crate::syntax::{self, Form, Target};
use mcmc_core::expr::Expr;
use mcmc_core::ir::{Check, Control, Role, Scope, Statement};
use syn::{Ident, Result};

impl<'g, 's> Lowering<'g, 's> {
    pub(super) fn block(&mut self, statements: &'s [syntax::Statement]) {
        self.scoped(|this| {
            // As in Rust, a function is visible throughout its block.
            for statement in statements {
                if let Form::Helper(helper) = &statement.form {
                    this.locals.push((plain(&helper.sig.ident), Binding::Helper(helper)));
                    this.helpers.push(plain(&helper.sig.ident));
                }
            }
            for statement in statements {
                (this.text, this.written) = (&statement.text, this.written + 1);
                if let Err(error) = this.statement(&statement.form) {
                    this.errors.push(error);
                    this.broken.extend(statement.defined().into_iter().map(plain));
                }
            }
        });
    }

    fn statement(&mut self, form: &'s Form) -> Result<()> {
        match form {
            Form::Prior { target, distribution, is_latent } => self.prior(target, distribution, *is_latent),
            Form::Observe { left, distribution } => self.observe(left, distribution),
            Form::Let { target, ty, value, is_public } => {
                self.definition(target, ty.as_deref(), value, *is_public)
            }
            Form::Factor(term) => {
                let density = self.scalar(term)?.expr;
                self.simulate_next(Simulation::impossible("a `factor` has no distribution to draw from"));
                self.push(Role::Evidence { observed: None }, density, Vec::new());
                Ok(())
            }
            Form::For { counter, range, body } => {
                // After a mistake in its head, a block is still checked.
                let (from, to) = self
                    .loop_span(range)
                    .unwrap_or_else(|error| (self.graph.constant(0.0), self.stand_in(error)));
                self.in_loop(from, to, |this, value| {
                    this.bind(counter, Value::integer(value));
                    this.block(body);
                    Ok(())
                })
            }
            Form::If { condition: node, then, otherwise } => {
                let head = self.text;
                let condition = self.scoped(|this| {
                    let condition = this.condition(node).and_then(|condition| {
                        let advice = "put the `if` inside an argument, or between two distributions";
                        if condition.is_random() {
                            fail(node, format!("an `if` around statements depends on data alone; {advice}"))
                        } else {
                            Ok(condition)
                        }
                    });
                    let condition = condition.unwrap_or_else(|error| {
                        // A pattern's name is left undefined.
                        if let syn::Expr::Let(test) = node {
                            this.broken.extend(
                                syntax::words(quote::ToTokens::to_token_stream(&test.pat)).iter().map(plain),
                            );
                        }
                        this.stand_in(error)
                    });
                    this.in_scope(Control::When(condition), |this| this.block(then));
                    condition
                });
                self.text = head;
                self.in_scope(Control::When(!condition), |this| this.block(otherwise));
                Ok(())
            }
            Form::Helper(_) => Ok(()),
            Form::Broken(error, _) => Err(error.clone()),
        }
    }

    /// Notes an error, and returns some number from the data to go on with.
    fn stand_in(&mut self, error: syn::Error) -> Expr<'g> {
        self.errors.push(error);
        self.graph.counter(self.graph.constant(0.0), self.graph.constant(f64::INFINITY)).1
    }

    pub(super) fn in_scope<T>(
        &mut self,
        control: Control<Expr<'g>>,
        inside: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.model.scopes.push(Scope { parent: self.scope, text: self.text.into(), control });
        let outer = self.scope.replace(self.model.scopes.len() - 1);
        let result = self.scoped(inside);
        self.scope = outer;
        result
    }

    pub(super) fn in_loop(
        &mut self,
        from: Expr<'g>,
        to: Expr<'g>,
        inside: impl FnOnce(&mut Self, Expr<'g>) -> Result<()>,
    ) -> Result<()> {
        let (counter, value) = self.graph.counter(from, to);
        self.in_scope(Control::Loop { counter, from, to }, |this| inside(this, value))
    }

    /// Adds a statement, unless it says nothing.
    pub(super) fn push(&mut self, role: Role<Expr<'g>>, density: Expr<'g>, mut checks: Vec<Check<Expr<'g>>>) {
        checks.retain(|check| !check.holds.is(1.0));
        if !(matches!(role, Role::Companion) && density.is(0.0) && checks.is_empty()) {
            self.model.statements.push(Statement {
                scope: self.scope,
                text: self.text.into(),
                written: self.written,
                role,
                density,
                checks,
                presence: None,
                padding: None,
            });
        }
    }

    /// Says how to simulate the statement that is pushed next.
    pub(super) fn simulate_next(&mut self, simulation: Simulation<'g>) {
        self.simulations.insert(self.model.statements.len(), simulation);
    }

    /// A loop from 0.
    pub(super) fn for_each(
        &mut self,
        end: Expr<'g>,
        inside: impl FnOnce(&mut Self, Expr<'g>) -> Result<()>,
    ) -> Result<()> {
        self.in_loop(self.graph.constant(0.0), end, inside)
    }

    /// The index of what a statement defines, after checking that its name is free.
    pub(super) fn target_index(&mut self, target: &'s Target, is_drawn: bool) -> Result<Vec<Expr<'g>>> {
        let name = &target.name;
        if self.field(&plain(name)).is_some() {
            return fail(
                name,
                match is_drawn {
                    true => format!(
                        "`{name}` is data; to give it a likelihood, start the statement with `observe`"
                    ),
                    false => format!("`{name}` is data, which nothing changes; choose another name"),
                },
            );
        }
        if matches!(self.local(name), Some(Binding::Value(_))) {
            return fail(
                name,
                format!("`{name}` already names a `let` or a loop's counter; choose another name"),
            );
        }
        let index: Vec<_> = target.index.iter().map(|index| self.extent(index)).collect::<Result<_>>()?;
        self.refuse_stray_index(target, &index)?;
        self.refuse_repeats(target, &index).map(|()| index)
    }

    fn definition(
        &mut self,
        target: &'s Target,
        ty: Option<&syn::Type>,
        node: &'s syn::Expr,
        is_public: bool,
    ) -> Result<()> {
        let name = &target.name;
        if target.index.is_empty() {
            let value = self.typed_value(ty, node)?;
            if is_public {
                self.target_index(target, false)?;
                self.define_elements(name, Vec::new(), value, true)?;
            }
            self.bind(name, value);
            return Ok(());
        }
        let index = self.target_index(target, false)?;
        self.allow_recurrence(name, index.len(), node)?;
        let value = self.typed_value(ty, node)?;
        self.define_elements(name, index, value, is_public)
    }

    /// Declares an array early if its own definition reads it.
    pub(super) fn allow_recurrence(&mut self, name: &Ident, rank: usize, right: &syn::Expr) -> Result<()> {
        fn mentions(tokens: proc_macro2::TokenStream, name: &Ident) -> bool {
            let tokens: Vec<_> = tokens.into_iter().collect();
            tokens.iter().enumerate().any(|(at, token)| match token {
                proc_macro2::TokenTree::Group(group) => mentions(group.stream(), name),
                proc_macro2::TokenTree::Ident(other) => {
                    other == name && matches!(tokens.get(at + 1), Some(proc_macro2::TokenTree::Group(_)))
                }
                _ => false,
            })
        }
        if rank > 0
            && self.variable(&plain(name)).is_none()
            && mentions(quote::ToTokens::to_token_stream(right), name)
        {
            self.declare(name, rank)?;
        }
        Ok(())
    }

    /// Defines one element, or each element of an array value.
    pub(super) fn define_elements(
        &mut self,
        name: &Ident,
        index: Vec<Expr<'g>>,
        value: Value<'g>,
        is_public: bool,
    ) -> Result<()> {
        if value.expr.is_array() {
            return self.for_each(value.expr.length(), |this, k| {
                let element = Value { expr: value.expr.at(k), ..value };
                this.define_elements(name, [&index[..], &[k]].concat(), element, is_public)
            });
        }
        let variable = self.declare(name, index.len())?;
        let own = self.element(mcmc_core::expr::Source::Variable(variable as u32), &index);
        if value.expr.any(|node| node == own) {
            return fail(
                name,
                format!("an element of `{name}` is defined by itself; it may use only earlier ones"),
            );
        }
        self.note_definition(variable, value.kind, value.expr.bounds(), false);
        self.model.variables[variable].is_random |= value.expr.is_random();
        self.model.variables[variable].is_recorded |= is_public;
        self.push(Role::Let { variable, index, value: value.expr }, self.graph.constant(0.0), Vec::new());
        Ok(())
    }
}
