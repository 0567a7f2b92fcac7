//! Lowers the right of a `~`: a family, its arguments, and what modifies it.

use super::call::expect_arguments;
use super::expression::{Ends, bare};
use super::{Lowering, fail, suggestion};
use crate::syntax::text;
use mcmc_core::expr::{Expr, Fold, Op, Source};
use mcmc_core::family::{Domain, FAMILIES, Family, Parameter, Signature, Tails};
use mcmc_core::ir::{Check, Fault, Kind, Role};
use syn::{Ident, Result};

/// How far from 1 typed-in probabilities may sum.
pub const SUM_TOLERANCE: f64 = 1e-6;

/// One family with its arguments.
pub struct Distribution<'g> {
    pub family: &'static Family,
    /// The canonical arguments.
    pub args: Vec<Expr<'g>>,
    /// The scalar arguments as written.
    pub written: Vec<(String, Expr<'g>)>,
    pub checks: Vec<Check<Expr<'g>>>,
    pub truncation: Region<'g>,
    pub weight: Option<Expr<'g>>,
    /// The length, if it is a sorted vector of draws.
    pub ordered: Option<Expr<'g>>,
}

/// The least and the greatest value of a range, where it has them.
#[derive(Clone, Copy, Default)]
pub struct Region<'g> {
    pub low: Option<Expr<'g>>,
    pub high: Option<Expr<'g>>,
}

impl<'g> Region<'g> {
    pub fn of(Ends { from, to, is_inclusive }: Ends<'g>, kind: Kind) -> Self {
        let step = f64::from(kind != Kind::Real && !is_inclusive);
        Self { low: from, high: to.map(|to| to - step) }
    }

    pub fn intersect(self, other: Self) -> Self {
        let low = [self.low, other.low].into_iter().flatten().reduce(Expr::at_least);
        Self { low, high: [self.high, other.high].into_iter().flatten().reduce(Expr::at_most) }
    }

    pub fn is_everything(self) -> bool {
        self.low.is_none() && self.high.is_none()
    }
}

impl<'g> Distribution<'g> {
    /// The log of the probability of a region before truncation, if the family has a CDF.
    pub fn ln_mass(&self, region: Region<'g>, zero: Expr<'g>) -> Option<Expr<'g>> {
        let law = &self.family.law;
        if region.is_everything() {
            return Some(zero);
        }
        let [least, most] = [law.low, law.high].map(|end| end.of(zero.graph(), &self.args));
        if !law.is_proper {
            // A flat density is uniform between two ends, and stays improper without one.
            let width = region.high.unwrap_or(most) - region.low.map_or(least, |low| low.at_least(least));
            let is_endless = region.high.is_none() || (region.low.is_none() && least.is(f64::NEG_INFINITY));
            return Some(if is_endless { zero } else { width.seam(f64::INFINITY).select(width.ln(), 0.0) });
        }
        let tails = law.tails?;
        let step = f64::from(law.kind != Kind::Real);
        let clamped = |x: Expr<'g>| {
            let (inside, is_above_least, is_below_most) =
                (tails(x, &self.args), (least - step).seam(x), x.seam(most));
            let never = f64::NEG_INFINITY;
            Tails {
                below: is_above_least.select(is_below_most.select(inside.below, 0.0), never),
                above: is_above_least.select(is_below_most.select(inside.above, never), 0.0),
            }
        };
        Some(match (region.low.map(|low| clamped(low - step)), region.high.map(clamped)) {
            (Some(low), Some(high)) => low.ln_mass_up_to(high),
            (Some(low), None) => low.above,
            (None, high) => high?.below,
        })
    }
}

/// An argument as written.
struct Argument<'s> {
    name: Option<&'s Ident>,
    value: &'s syn::Expr,
}

impl<'s> Argument<'s> {
    fn of(node: &'s syn::Expr) -> Self {
        if let syn::Expr::Assign(assign) = node
            && let syn::Expr::Path(path) = &*assign.left
        {
            return Self { name: path.path.get_ident(), value: &assign.right };
        }
        Self { name: None, value: node }
    }
}

/// The value for each parameter, if the arguments fit the signature.
fn fit<'s>(signature: &Signature, arguments: &[Argument<'s>]) -> Option<Vec<&'s syn::Expr>> {
    let find = |(position, parameter): (usize, &Parameter)| {
        let by_position = arguments.get(position).filter(|a| a.name.is_none() && parameter.is_positional);
        by_position
            .or_else(|| arguments.iter().find(|a| a.name.is_some_and(|n| n == parameter.name)))
            .map(|a| a.value)
    };
    (arguments.len() == signature.parameters.len())
        .then(|| signature.parameters.iter().enumerate().map(find).collect())?
}

fn usage(family: &Family) -> String {
    let spell = |signature: &Signature| {
        let names = signature
            .parameters
            .iter()
            .map(|p| format!("{}{}", p.name, if p.is_positional { "" } else { " = .." }));
        format!("`{}({})`", family.name, names.collect::<Vec<_>>().join(", "))
    };
    family.signatures.iter().map(spell).collect::<Vec<_>>().join(" or ")
}

impl<'g, 's> Lowering<'g, 's> {
    pub(super) fn distribution(&mut self, node: &'s syn::Expr) -> Result<Distribution<'g>> {
        let (callee, arguments) = match bare(node) {
            syn::Expr::MethodCall(call) => return self.modified(call),
            syn::Expr::Call(call) => (bare(&call.func), call.args.iter().map(Argument::of).collect()),
            other => (other, Vec::new()),
        };
        let syn::Expr::Path(path) = callee else {
            return fail(callee, "expected a distribution, such as `Normal(0, 1)`");
        };
        let Some(&family) = FAMILIES.iter().find(|family| path.path.is_ident(family.name)) else {
            let name = text(path);
            let hint = suggestion(&name, FAMILIES.iter().map(|family| family.name));
            return fail(path, format!("there is no distribution `{name}`{hint}"));
        };
        let Some((signature, nodes)) = family.signatures.iter().find_map(|s| Some((s, fit(s, &arguments)?)))
        else {
            return fail(node, format!("these arguments do not fit; write {}", usage(family)));
        };
        let (written, checks, truncation) = Default::default();
        let mut lowered = Distribution {
            family,
            args: Vec::new(),
            written,
            checks,
            truncation,
            weight: None,
            ordered: None,
        };
        for (parameter, node) in signature.parameters.iter().zip(nodes) {
            self.argument(&mut lowered, parameter, node)?;
        }
        lowered.args = (signature.canonical)(&lowered.args);
        Ok(lowered)
    }

    fn modified(&mut self, call: &'s syn::ExprMethodCall) -> Result<Distribution<'g>> {
        const MODIFIERS: [&str; 3] = ["truncated", "ordered", "weighted"];
        let mut inner = self.distribution(&call.receiver)?;
        let (name, law) = (&call.method, &inner.family.law);
        if !MODIFIERS.iter().any(|known| name == known) {
            return fail(
                name,
                format!("a distribution has no `{name}`{}", suggestion(&name.to_string(), MODIFIERS)),
            );
        }
        expect_arguments(name, call.args.len(), 1)?;
        let argument = &call.args[0];
        if name == "weighted" {
            let weight = self.scalar(argument)?.expr;
            inner.checks.extend(self.domain_check(Domain::NonNegative, weight, argument, "a weight")?);
            inner.weight = Some(inner.weight.map_or(weight, |earlier| earlier * weight));
        } else if name == "ordered" && law.kind == Kind::Real && law.vector.is_none() {
            inner.ordered = Some(self.extent(argument)?);
        } else if name == "truncated" && (law.tails.is_some() || !law.is_proper) {
            inner.truncation = inner.truncation.intersect(self.region(argument, law.kind)?);
            if let Region { low: Some(low), high: Some(high) } = inner.truncation {
                let holds = if law.kind == Kind::Real { low.less(high) } else { low.less_or_equal(high) };
                let subject = (format!("the end of {}", text(argument)), high);
                inner.checks.push(check(holds, Fault::Domain, subject, "leaves the range empty".into()));
            }
        } else {
            return fail(name, format!("`{}` cannot be {name}", inner.family.name));
        }
        Ok(inner)
    }

    pub(super) fn region(&mut self, range: &'s syn::Expr, kind: Kind) -> Result<Region<'g>> {
        let end = |this: &mut Self, node| {
            if kind == Kind::Real { Ok(this.scalar(node)?.expr) } else { this.integer(node) }
        };
        Ok(Region::of(self.ends(range, end)?, kind))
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
                    "leaves the range empty".into(),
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

    /// Checks the elements in a loop of their own, so that a message can name the one at fault.
    fn check_vector(
        &mut self,
        into: &mut Distribution<'g>,
        domain: Domain,
        vector: Expr<'g>,
        node: &'s syn::Expr,
        role: &str,
    ) -> Result<()> {
        let (name, length) = (text(node), vector.length());
        if domain != Domain::Increasing {
            let subject = (format!("the length of {name}"), length);
            into.checks.push(check(length.is_above(0.0), Fault::Domain, subject, "leaves no classes".into()));
        }
        if domain == Domain::Simplex {
            let total = vector.fold(Fold::Sum);
            let complaint = "is not 1; if they are only proportions, write `weights =`".into();
            let holds = (total - 1.0).abs().less(SUM_TOLERANCE);
            into.checks.push(check(holds, Fault::Identity, (format!("the sum of {name}"), total), complaint));
        }
        let first = self.graph.constant(f64::from(domain == Domain::Increasing));
        self.in_loop(first, length, |this, k| {
            let element = vector.at(k);
            let checks = match domain {
                Domain::Each(&inner) => {
                    this.domain_check(inner, element, node, &format!("each of {role}"))?
                }
                Domain::Simplex => {
                    this.domain_check(Domain::NonNegative, element, node, &format!("each of {role}"))?
                }
                _ => {
                    let complaint = format!("is not above the one before it, as each of {role} must be");
                    // Unknown cutpoints can tie by rounding, which is harmless.
                    let order = if element.is_random() { Expr::less_or_equal } else { Expr::less };
                    vec![check(order(vector.at(k - 1.0), element), Fault::Domain, (name, element), complaint)]
                }
            };
            this.push(Role::Companion, this.graph.constant(0.0), checks);
            Ok(())
        })
    }

    /// The tests that a scalar is in a domain. One that is sure to fail is an error now.
    fn domain_check(
        &self,
        domain: Domain,
        x: Expr<'g>,
        node: &syn::Expr,
        role: &str,
    ) -> Result<Vec<Check<Expr<'g>>>> {
        let (holds, wanted) = match domain {
            Domain::Positive => (x.is_above(0.0), "above 0"),
            Domain::NonNegative => (x.is_at_least(0.0), "at least 0"),
            Domain::Probability => (x.is_at_least(0.0).and(x.less_or_equal(1.0)), "between 0 and 1"),
            Domain::Count if x.is_random() => (x.is_at_least(0.0), "at least 0"),
            Domain::Count => (x.is_at_least(0.0).and(x.equals(x.floor())), "a whole number from 0 up"),
            _ => (x.constant(1.0), ""),
        };
        if holds.is(0.0) {
            return fail(node, format!("{role} must be {wanted}"));
        }
        if let Op::Element(Source::Variable(number)) = x.op() {
            let is_drawn = |(_, s): (_, &mcmc_core::ir::Statement<_>)| matches!(s.role, Role::Unknown { .. });
            let mut definitions = self.model.definitions(number as usize);
            // Bounds are kept for a whole array, so they speak for an element only under one prior.
            let has_one_prior = definitions.next().is_some_and(is_drawn) && definitions.next().is_none();
            if has_one_prior && !holds.is(1.0) && self.has_fixed_support(number as usize) {
                let name = &self.model.variables[number as usize].name;
                return fail(
                    node,
                    format!("{role} must be {wanted}, but the prior of `{name}` allows other values"),
                );
            }
        }
        let valid = if x.is_random() { x.equals(x) } else { x.abs().less(f64::INFINITY) };
        Ok(vec![
            check(
                valid,
                Fault::Invalid,
                (text(node), x),
                format!("is not a finite number, as {role} must be"),
            ),
            check(holds, Fault::Domain, (text(node), x), format!("is not {wanted}, as {role} must be")),
        ])
    }

    /// Whether a variable's prior has ends that the macro can see.
    fn has_fixed_support(&self, variable: usize) -> bool {
        self.model.definitions(variable).all(|(_, statement)| match &statement.role {
            Role::Unknown { prior, .. } => prior.low.as_constant().and(prior.high.as_constant()).is_some(),
            _ => false,
        })
    }
}

pub fn check<'g>(
    holds: Expr<'g>,
    fault: Fault,
    subject: (String, Expr<'g>),
    complaint: String,
) -> Check<Expr<'g>> {
    Check { holds, fault, subject, complaint, arguments: Vec::new() }
}
