//! Jeffreys' prior: the root of the determinant of the Fisher information that the likelihood holds.
//!
//! The unknown is lowered as flat on its support. Once the likelihood has been seen, the density is
//! added as a last statement, and the support is narrowed for the next pass.

mod factors;
mod information;
mod support;

pub use support::Support;

use super::law::Distribution;
use super::lets::inline_lets;
use super::stochastic::{Left, Member};
use super::{Lowering, Simulation, fail, plain};
use information::Information;
use mcmc_core::expr::Expr;
use mcmc_core::family::dirichlet::DIRICHLET;
use mcmc_core::ir::{Fault, Role, Statement, variables_in};
use proc_macro2::TokenStream;
use std::collections::BTreeMap;
use syn::{Error, Result};

pub struct State<'g> {
    pub supports: Vec<Support>,
    /// The distribution of each statement that observes a datum plainly.
    pub likelihoods: BTreeMap<usize, Distribution<'g>>,
    priors: Vec<Prior<'g>>,
}

struct Prior<'g> {
    variable: usize,
    /// Its index, without the last if it is a vector of this size.
    index: Vec<Expr<'g>>,
    size: Option<Expr<'g>>,
    is_simplex: bool,
    scope: Option<usize>,
    text: String,
    written: usize,
    tokens: TokenStream,
}

impl State<'_> {
    pub fn new(supports: Vec<Support>) -> Self {
        Self { supports, likelihoods: BTreeMap::new(), priors: Vec::new() }
    }

    pub fn has(&self, variable: usize) -> bool {
        self.priors.iter().any(|prior| prior.variable == variable)
    }
}

impl<'g, 's> Lowering<'g, 's> {
    pub(super) fn relate_jeffreys(
        &mut self,
        left: &Left<'g, 's>,
        cases: Vec<(Expr<'g>, Distribution<'g>)>,
        right: &syn::Expr,
    ) -> Result<()> {
        let (Left::Unknown { name, index, is_recorded }, [(_, d @ Distribution { joining: None, .. })]) =
            (left, &cases[..])
        else {
            return fail(
                right,
                "`Jeffreys` is the whole prior of an unknown; it may be `truncated`, but nothing else",
            );
        };
        let (word, size) = (plain(name), d.args.first().copied());
        let is_simplex =
            self.jeffreys.supports.contains(&Support::Simplex(word.clone())) && d.truncation.is_everything();
        let element = |this: &mut Self, index: Vec<Expr<'g>>| {
            let truncation =
                d.truncation.intersect(support::region(&this.jeffreys.supports, &word, &index, this.graph));
            let left = Left::Unknown { name, index, is_recorded: *is_recorded };
            this.member(&left, Distribution { truncation, ..d.clone() }, Member::default())?;
            let number = this.model.statements.len() - 1;
            if let Role::Unknown { prior, .. } = &mut this.model.statements[number].role {
                (prior.draw, prior.is_proper) = (None, false);
            }
            this.simulations.insert(number, Simulation::impossible("Jeffreys' prior has no draws"));
            Ok(())
        };
        match size {
            Some(size) if is_simplex => {
                let halves = self.graph.array(size, |k| k.constant(0.5));
                self.relate_vector(left, Distribution::new(&DIRICHLET, vec![halves]), right)?;
            }
            Some(size) => self.for_each(size, |this, k| element(this, [&index[..], &[k]].concat()))?,
            None => element(self, index.clone())?,
        }
        let (variable, tokens) =
            (self.variable(&word).expect("it has been declared"), quote::ToTokens::to_token_stream(right));
        let (index, is_simplex) = (index.clone(), is_simplex && size.is_some());
        self.jeffreys.priors.push(Prior {
            variable,
            index,
            size,
            is_simplex,
            scope: self.scope,
            text: self.text.into(),
            written: self.written,
            tokens,
        });
        Ok(())
    }

    pub(super) fn derive_jeffreys(&mut self) {
        let (priors, count) = (std::mem::take(&mut self.jeffreys.priors), self.model.statements.len());
        for prior in &priors {
            support::narrow(&mut self.jeffreys.supports, &self.model, prior.variable);
            // The likelihood's domain is the prior's support, so leaving it is no fault.
            for check in self.model.statements.iter_mut().flat_map(|statement| &mut statement.checks) {
                if check.fault == Fault::Domain && variables_in(check.holds).contains(&prior.variable) {
                    check.fault = Fault::Rounding;
                }
            }
        }
        for prior in priors.iter().filter(|_| self.errors.is_empty()).collect::<Vec<_>>() {
            match self
                .likelihoods_of(prior.variable, count)
                .and_then(|likelihoods| self.jeffreys_density(prior, &likelihoods))
            {
                Ok(density) if density.is(0.0) => {}
                Ok(density) => self.model.statements.push(Statement {
                    presence: None,
                    padding: None,
                    scope: prior.scope,
                    text: prior.text.clone(),
                    written: prior.written,
                    role: Role::Share { variable: prior.variable },
                    density,
                    checks: Vec::new(),
                }),
                Err(reason) => {
                    let name = &self.model.variables[prior.variable].name;
                    let message = format!(
                        "Jeffreys' prior for `{name}` cannot be derived: {reason}. Give it another prior"
                    );
                    self.errors.push(Error::new_spanned(&prior.tokens, message));
                }
            }
        }
    }

    /// Of the first statements, those whose densities read a variable, each with its distribution.
    fn likelihoods_of(
        &self,
        variable: usize,
        count: usize,
    ) -> std::result::Result<Vec<(&Statement<Expr<'g>>, Distribution<'g>)>, String> {
        let (model, tangled, mut found) = (&self.model, self.model.lets_that_depend_on(variable), Vec::new());
        for (number, statement) in model.statements[..count].iter().enumerate() {
            let (reads, text) = (variables_in(inline_lets(model, statement.density)), &statement.text);
            let is_missing =
                |own: usize| model.fields.iter().any(|field| field.name == model.variables[own].name);
            match (&statement.role, self.jeffreys.likelihoods.get(&number)) {
                _ if reads.iter().any(|read| tangled.contains(read)) => {
                    return Err(format!(
                        "`{text}` reads it through a recurrence, or through a `let` with several definitions"
                    ));
                }
                _ if !reads.contains(&variable) => {}
                (Role::Unknown { variable: own, .. }, _) if *own == variable || is_missing(*own) => {}
                (Role::Unknown { .. }, _) => {
                    return Err(format!(
                        "`{text}` is a prior, and the data's information through it has no closed form"
                    ));
                }
                (_, Some(d)) if d.truncation.is_everything() => {
                    let (args, weight) =
                        (d.args.iter().map(|&arg| inline_lets(model, arg)).collect(), d.weight);
                    found.push((statement, Distribution { args, weight, ..d.clone() }));
                }
                _ => return Err(format!("the Fisher information of `{text}` has no closed form")),
            }
        }
        if found.is_empty() { Err("no data depend on it".into()) } else { Ok(found) }
    }

    fn jeffreys_density(
        &self,
        prior: &Prior<'g>,
        likelihoods: &[(&Statement<Expr<'g>>, Distribution<'g>)],
    ) -> std::result::Result<Expr<'g>, String> {
        let information =
            Information { model: &self.model, graph: self.graph, variable: prior.variable, likelihoods };
        match prior.size {
            Some(_) if prior.is_simplex => information.check_simplex().map(|()| self.graph.constant(0.0)),
            Some(size) => information.of_vector(&prior.index, size),
            None => information.of_scalar(&prior.index),
        }
    }
}
