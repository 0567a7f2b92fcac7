//! Lowers the right of a `~`: a family, its arguments, and what modifies it.

use super::call::expect_arguments;
use super::domain::{check, refuse_sure_failure};
use super::expression::bare;
use super::law::{Distribution, Joining, Region};
use super::{Lowering, advice, arguments, fail};
use crate::syntax::text;
use mcmc_core::family::{Domain, FAMILIES, Form, Parameter, normal};
use mcmc_core::ir::{Fault, Kind};
use syn::Result;

impl<'g, 's> Lowering<'g, 's> {
    pub(super) fn distribution(&mut self, node: &'s syn::Expr) -> Result<Distribution<'g>> {
        if let Some(own) = self.own_distribution(node)? {
            return Ok(own);
        }
        let (callee, arguments) = match bare(node) {
            syn::Expr::MethodCall(call) => return self.modified(call),
            syn::Expr::Call(call) => (bare(&call.func), call.args.iter().collect()),
            other => (other, Vec::new()),
        };
        let syn::Expr::Path(path) = callee else {
            return fail(
                callee,
                "expected a distribution, such as `Normal(0, 1)`; to name an expression, write `let`",
            );
        };
        let Some(&family) = FAMILIES.iter().find(|family| path.path.is_ident(family.name)) else {
            let name = text(path);
            let hint = advice::for_family(&name)
                .or_else(|| advice::nearest(&name, FAMILIES.iter().map(|family| family.name)))
                .unwrap_or(format!("; one of your own needs its path, as in `self::{name}`"));
            return fail(path, format!("there is no distribution `{name}`{hint}"));
        };
        let (signature, nodes) = arguments::fit(family, node, &arguments)?;
        let mut lowered = Distribution::new(family, Vec::new());
        for (parameter, node) in signature.parameters.iter().zip(nodes) {
            self.argument(&mut lowered, parameter, node)?;
            refuse_sure_failure(&lowered.checks, node)?;
        }
        lowered.args = (signature.canonical)(&lowered.args);
        if matches!(family.law.form, Form::Lattice) {
            lowered.args = self.runtimes_distribution(&path.path, &lowered.args);
        }
        Ok(lowered)
    }

    fn modified(&mut self, call: &'s syn::ExprMethodCall) -> Result<Distribution<'g>> {
        const MODIFIERS: [&str; 4] = ["truncated", "ordered", "sum_to_zero", "weighted"];
        let mut inner = self.distribution(&call.receiver)?;
        let (name, law) = (&call.method, &inner.family.law);
        if !MODIFIERS.iter().any(|known| name == known) {
            return fail(
                name,
                format!(
                    "a distribution has no `{name}`{}",
                    advice::nearest(&name.to_string(), MODIFIERS)
                        .unwrap_or("; it can be `truncated`, `ordered`, `weighted` or `sum_to_zero`".into())
                ),
            );
        }
        expect_arguments(name, call.args.len(), 1)?;
        let argument = &call.args[0];
        if name == "weighted" {
            let weight = self.scalar(argument)?.expr;
            inner.checks.extend(self.domain_check(Domain::NonNegative, weight, argument, "a weight")?);
            inner.weight = Some(inner.weight.map_or(weight, |earlier| earlier * weight));
        } else if name == "ordered"
            && law.kind == Kind::Real
            && matches!(law.form, Form::Scalar)
            && inner.joining.is_none()
        {
            let subject = ("the gap between values".into(), inner.step(self.graph));
            inner.checks.push(check(
                !subject.1,
                Fault::Domain,
                subject,
                "is not 0, so they cannot be `ordered`".into(),
            ));
            inner.joining = Some((Joining::Ordered, self.integer(argument)?));
        } else if name == "sum_to_zero" {
            if *inner.family != normal::NORMAL || inner.joining.is_some() || !inner.truncation.is_everything()
            {
                return fail(name, "only a plain `Normal` can sum to zero");
            }
            inner.joining = Some((Joining::SumToZero, self.extent(argument)?));
        } else if name == "truncated"
            && (law.tails.is_some() || !law.is_proper)
            && !matches!(inner.joining, Some((Joining::SumToZero, _)))
        {
            inner.truncation = inner.truncation.intersect(self.region(argument, &inner)?);
            if let Region { low: Some(low), high: Some(high) } = inner.truncation {
                let holds = Region::is_inhabited(low, high, inner.step(self.graph));
                let subject = (format!("the end of {}", text(argument)), high);
                inner.checks.push(check(
                    holds,
                    Fault::Domain,
                    subject,
                    "is not above its start, so the range is empty".into(),
                ));
            }
        } else {
            return fail(
                name,
                format!(
                    "`{}` cannot be {name}; that is for {}",
                    inner.family.name,
                    if name == "ordered" { "a continuous scalar" } else { "a scalar with a CDF" }
                ),
            );
        }
        refuse_sure_failure(&inner.checks, argument).map(|()| inner)
    }

    pub(super) fn region(&mut self, range: &'s syn::Expr, of: &Distribution<'g>) -> Result<Region<'g>> {
        let end = |this: &mut Self, node| {
            if of.family.law.kind == Kind::Real { Ok(this.scalar(node)?.expr) } else { this.integer(node) }
        };
        Ok(Region::of(self.ends(range, end)?, of.step(self.graph)))
    }

    fn argument(
        &mut self,
        into: &mut Distribution<'g>,
        parameter: &Parameter,
        node: &'s syn::Expr,
    ) -> Result<()> {
        let role = format!("the `{}` of {}", parameter.name, into.family.name);
        let value = match parameter.domain {
            Domain::Integers => {
                let (from, to) = self.span(node, Self::integer)?;
                let subject = (format!("the length of {}", text(node)), to - from);
                into.checks.push(check(
                    from.less(to),
                    Fault::Domain,
                    subject,
                    "is not above 0, so the range is empty".into(),
                ));
                into.args.extend([from, to - 1.0]);
                into.written.extend([("least".into(), from), ("greatest".into(), to - 1.0)]);
                return Ok(());
            }
            Domain::Each(_) | Domain::Simplex | Domain::Increasing => {
                let vector = self.vector(node)?.expr;
                self.check_vector(into, parameter.domain, vector, node, &role)?;
                into.args.push(vector);
                return Ok(());
            }
            Domain::Covariance | Domain::Correlation => {
                let matrix = self.matrix(node)?.expr;
                let is_correlation = parameter.domain == Domain::Correlation;
                into.checks.extend(self.check_matrix(
                    matrix,
                    &text(node),
                    is_correlation,
                    Fault::Domain,
                    &role,
                )?);
                into.args.push(matrix);
                return Ok(());
            }
            Domain::Edges => {
                let edges = self.matrix(node)?;
                if edges.expr.is_random() || edges.kind != Kind::Integer {
                    return fail(node, "the edges are data: pairs of indices, such as a `Vec<[usize; 2]>`");
                }
                into.args.push(edges.expr);
                return self.check_edges(into.args[0], edges.expr, &text(node));
            }
            Domain::Size => self.extent(node)?,
            Domain::Count => self.integer(node)?,
            _ => self.scalar(node)?.expr,
        };
        into.checks.extend(self.domain_check(parameter.domain, value, node, &role)?);
        if let (Domain::AbovePrevious, Some((name, previous))) = (parameter.domain, into.written.last()) {
            let complaint = format!("is not above `{name}`, as {role} must be");
            into.checks.push(check(previous.less(value), Fault::Domain, (text(node), value), complaint));
        }
        into.args.push(value);
        into.written.push((parameter.name.into(), value));
        Ok(())
    }
}
