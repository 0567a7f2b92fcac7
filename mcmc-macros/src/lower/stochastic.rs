//! Lowers priors and observations into statements about one scalar each.

use super::distribution::{Distribution, Region, SUM_TOLERANCE, check};
use super::expression::{bare, indexed};
use super::{Lowering, Origin, fail};
use crate::syntax::{Target, text};
use mcmc_core::expr::{Expr, Fold, Interval, Op, Source};
use mcmc_core::family::Vector;
use mcmc_core::ir::{Check, Control, Fault, Kind, Measure, Prior, Role};
use syn::{Ident, Result};

/// What stands on the left of a `~`.
#[derive(Clone)]
enum Left<'g, 's> {
    Unknown { name: &'s Ident, index: Vec<Expr<'g>>, is_recorded: bool },
    Data { node: &'s syn::Expr, field: usize, index: Vec<Expr<'g>> },
    Censored(&'s syn::Expr),
}

/// The distributions of a statement, each with the condition on unknowns under which it applies.
type Cases<'g> = Vec<(Expr<'g>, Distribution<'g>)>;

impl<'g, 's> Lowering<'g, 's> {
    pub(super) fn prior(&mut self, target: &'s Target, right: &'s syn::Expr, is_latent: bool) -> Result<()> {
        let index = self.target_index(target)?;
        self.allow_recurrence(&target.name, index.len(), right)?;
        self.relate(&Left::Unknown { name: &target.name, index, is_recorded: !is_latent }, right)
    }

    pub(super) fn observe(&mut self, node: &'s syn::Expr, right: &'s syn::Expr) -> Result<()> {
        if let syn::Expr::Range(_) = bare(node) {
            return self.relate(&Left::Censored(node), right);
        }
        let base = text(indexed(node).0);
        if self.field(&base).is_none() && self.variable(&base).is_some() {
            return fail(node, format!("`{base}` is an unknown; only data are observed"));
        }
        let (field, index) = self.data_element(node)?;
        if let Origin::Struct(name) = &self.fields[field].origin
            && self.fields[field].is_optional
        {
            self.declare(&name.clone(), self.fields[field].rank)?;
        }
        self.relate(&Left::Data { node, field, index }, right)
    }

    /// A choice of distribution by data becomes a statement for each branch.
    fn relate(&mut self, left: &Left<'g, 's>, right: &'s syn::Expr) -> Result<()> {
        match bare(right) {
            syn::Expr::Block(block) => {
                return self.block_value(&block.block, |this, last| this.relate(left, last));
            }
            syn::Expr::If(syn::ExprIf { cond, then_branch, else_branch: Some((_, otherwise)), .. }) => {
                let on_data = self.scoped(|this| {
                    let condition = this.condition(cond)?;
                    let branch =
                        |this: &mut Self| this.block_value(then_branch, |this, last| this.relate(left, last));
                    if condition.is_random() {
                        return Ok(None);
                    }
                    this.in_scope(Control::When(condition), branch).map(|()| Some(condition))
                })?;
                if let Some(condition) = on_data {
                    return self.in_scope(Control::When(!condition), |this| this.relate(left, otherwise));
                }
            }
            _ => {}
        }
        let mut cases = Cases::new();
        self.collect_cases(right, self.graph.constant(1.0), &mut cases)?;
        let first = &cases[0].1;
        let is_real = |d: &Distribution| d.family.law.kind == Kind::Real;
        let is_vector = |d: &Distribution| d.family.law.vector.is_some() || d.ordered.is_some();
        if cases.len() > 1 && cases.iter().any(|(_, d)| is_vector(d) || is_real(d) != is_real(first)) {
            return fail(
                right,
                "an unknown may choose between continuous scalar distributions, or between discrete ones",
            );
        }
        if matches!(left, Left::Unknown { .. }) && cases.iter().any(|(_, d)| d.weight.is_some()) {
            return fail(right, "`weighted` is for `observe`; a prior has no weight");
        }
        if is_vector(first) {
            self.relate_vector(left, cases.remove(0).1, right)
        } else {
            self.relate_scalar(left, &cases, None)
        }
    }

    fn collect_cases(&mut self, node: &'s syn::Expr, when: Expr<'g>, cases: &mut Cases<'g>) -> Result<()> {
        match bare(node) {
            syn::Expr::Block(block) => {
                self.block_value(&block.block, |this, last| this.collect_cases(last, when, cases))
            }
            syn::Expr::If(syn::ExprIf { cond, then_branch, else_branch: Some((_, otherwise)), .. }) => {
                let condition = self.scoped(|this| {
                    let condition = this.condition(cond)?;
                    let branch = |this: &mut Self, last| this.collect_cases(last, when.and(condition), cases);
                    this.block_value(then_branch, branch).map(|()| condition)
                })?;
                self.collect_cases(otherwise, when.and(!condition), cases)
            }
            _ => {
                let first_companion = self.model.statements.len();
                cases.push((when, self.distribution(node)?));
                for check in self.model.statements[first_companion..].iter_mut().flat_map(|s| &mut s.checks) {
                    check.holds = when.select(check.holds, 1.0);
                }
                Ok(())
            }
        }
    }

    /// A loop over the elements, and a statement for what belongs to none of them.
    fn relate_vector(
        &mut self,
        left: &Left<'g, 's>,
        mut whole: Distribution<'g>,
        right: &syn::Expr,
    ) -> Result<()> {
        let (law, zero) = (&whole.family.law, self.graph.constant(0.0));
        let (mut length, ln_normaliser) = match (&law.vector, whole.ordered) {
            (Some(vector), _) => {
                (whole.args[whole.args.len() - 1].length(), (vector.ln_normaliser)(&whole.args))
            }
            (None, length) => (length.unwrap_or(zero), (length.unwrap_or(zero) + 1.0).ln_gamma()),
        };
        let mut checks = std::mem::take(&mut whole.checks);
        match left {
            Left::Unknown { .. } if law.kind == Kind::Real => {}
            Left::Data { node, field, index } if !self.fields[*field].is_optional => {
                if index.len() + 1 != self.fields[*field].rank {
                    return fail(node, format!("`{}` must be a vector under this distribution", text(node)));
                }
                let values = self.read(Source::Field(*field as u32), index);
                length = values.length().agree(length);
                if let Some(Vector { total, .. }) = law.vector {
                    let (sum, wanted) = (values.fold(Fold::Sum), total.of(self.graph, &whole.args));
                    let subject = (format!("the sum of {}", text(node)), sum);
                    checks.push(whole.support_check((sum - wanted).abs().less(SUM_TOLERANCE), subject));
                }
            }
            _ => {
                return fail(
                    right,
                    format!("a vector from `{}` must be observed in full", whole.family.name),
                );
            }
        }
        self.push(Role::Companion, whole.weight.unwrap_or(zero + 1.0).weigh(ln_normaliser), checks);
        self.in_loop(zero, length, |this, k| {
            let mut element = left.clone();
            if let Left::Unknown { index, .. } | Left::Data { index, .. } = &mut element {
                index.push(k);
            }
            if let (Some(_), Some(last)) = (&law.vector, whole.args.last_mut()) {
                *last = last.at(k);
            }
            let sorted_by = whole.ordered.map(|_| k);
            this.relate_scalar(&element, &vec![(zero + 1.0, whole)], sorted_by)
        })
    }

    /// `sorted_by` is the last index, if the value must be above the one before it.
    fn relate_scalar(
        &mut self,
        left: &Left<'g, 's>,
        cases: &Cases<'g>,
        sorted_by: Option<Expr<'g>>,
    ) -> Result<()> {
        let family = cases[0].1.family;
        match left {
            Left::Unknown { name, index, is_recorded } => {
                self.unknown(name, index, *is_recorded, cases, sorted_by)
            }
            Left::Data { node, field, index } => {
                let data = &self.fields[*field];
                if index.len() != data.rank {
                    return fail(
                        node,
                        format!("`{}` is an array; observe its elements in a loop", text(node)),
                    );
                }
                if data.kind == Kind::Real && family.law.kind != Kind::Real {
                    let advice = "give the field an integer type, such as `u64`";
                    return fail(
                        node,
                        format!("`{}` is real, but `{}` is discrete; {advice}", text(node), family.name),
                    );
                }
                let source = Source::Field(*field as u32);
                let evidence = |this: &mut Self| {
                    let x = this.element(source, index);
                    let (density, mut checks) = combined(cases, |d| d.weighed(d.at(x, &text(node), true)));
                    checks.extend(this.previous(source, index, sorted_by).map(|(is_first, previous)| {
                        cases[0].1.support_check(is_first.or(previous.less_or_equal(x)), (text(node), x))
                    }));
                    this.push(Role::Evidence { observed: Some(x) }, density, checks);
                };
                let (Origin::Struct(name), true) = (&data.origin, data.is_optional) else {
                    evidence(self);
                    return Ok(());
                };
                let (name, is_missing) = (name.clone(), self.graph.build(Op::Missing(*field as u32), index));
                self.in_scope(Control::When(!is_missing), evidence);
                self.in_scope(Control::When(is_missing), |this| this.unknown(&name, index, true, cases, None))
            }
            Left::Censored(node) => {
                let region = self.region(node, family.law.kind)?;
                if [region.low, region.high].into_iter().flatten().any(Expr::is_random) {
                    return fail(node, "the ends of a censored value depend on data alone");
                }
                if let Some((_, d)) = cases.iter().find(|(_, d)| d.family.law.tails.is_none()) {
                    return fail(node, format!("a value from `{}` cannot be censored", d.family.name));
                }
                let zero = self.graph.constant(0.0);
                let (density, checks) = combined(cases, |d| d.weighed(d.within(region, &text(node), zero)));
                self.push(Role::Evidence { observed: None }, density, checks);
                Ok(())
            }
        }
    }

    /// Whether an element is the first of a sorted vector, and if not, the one before it.
    fn previous(
        &self,
        source: Source,
        index: &[Expr<'g>],
        sorted_by: Option<Expr<'g>>,
    ) -> Option<(Expr<'g>, Expr<'g>)> {
        let k = sorted_by?;
        Some((k.equals(0.0), self.element(source, &[&index[..index.len() - 1], &[k - 1.0]].concat())))
    }

    fn unknown(
        &mut self,
        name: &Ident,
        index: &[Expr<'g>],
        is_recorded: bool,
        cases: &Cases<'g>,
        sorted_by: Option<Expr<'g>>,
    ) -> Result<()> {
        let laws = || cases.iter().map(|(_, d)| &d.family.law);
        let kind = laws().map(|law| law.kind).max().unwrap_or(Kind::Real);
        let is_simplex = laws().any(|law| law.vector.is_some());
        let supports: Vec<_> = cases.iter().map(|(_, d)| d.support(self.graph)).collect();
        let hull = supports.iter().copied().reduce(|a, b| (a.0.at_most(b.0), a.1.at_least(b.1)));
        let (mut low, high) = hull.unwrap_or(supports[0]);
        let bounds = if kind == Kind::Real { Interval::open } else { Interval::new }(
            low.bounds().low,
            high.bounds().high,
        );

        let is_declared =
            self.variable(&super::plain(name)).filter(|_| self.field(&super::plain(name)).is_some());
        let variable = is_declared.map_or_else(|| self.declare(name, index.len()), Ok)?;
        self.note_definition(variable, kind, bounds, is_simplex);
        self.model.variables[variable].is_random = true;
        self.model.variables[variable].is_recorded |= is_recorded;

        let source = Source::Variable(variable as u32);
        let x = self.element(source, index);
        // Updates keep an unknown between ends that are fixed, so those need no check.
        let (density, mut checks) = combined(cases, |d| d.at(x, &name.to_string(), cases.len() > 1));
        if let Some((is_first, previous)) = self.previous(source, index, sorted_by) {
            checks.push(
                cases[0].1.support_check(is_first.or(previous.less_or_equal(x)), (name.to_string(), x)),
            );
            low = is_first.select(low, previous);
        }
        let is_plain = cases.iter().all(|(_, d)| d.truncation.is_everything());
        let draws = cases.iter().map(|(when, d)| Some((*when, d.family.law.draw?(self.graph, &d.args))));
        let draws: Option<Vec<_>> = draws.collect();
        let prior = Prior {
            measure: match kind {
                Kind::Real if is_simplex => Measure::Simplex,
                Kind::Real => Measure::Continuous,
                _ => Measure::Counting,
            },
            low,
            high,
            is_normalised: sorted_by.is_none()
                && !is_simplex
                && cases.iter().all(|(_, d)| d.family.law.is_proper),
            location_scale: match &cases[..] {
                [(_, only)] => only.family.law.location.map(|k| [only.args[k], only.args[k + 1]]),
                _ => None,
            },
            draw: draws.filter(|_| is_plain).map(|draws| selected(&draws)),
        };
        self.push(Role::Unknown { variable, index: index.to_vec(), prior }, density, checks);
        Ok(())
    }
}

/// A log density, and its checks.
type Term<'g> = (Expr<'g>, Vec<Check<Expr<'g>>>);

/// The value whose condition holds, where exactly one does.
fn selected<'g>(options: &[(Expr<'g>, Expr<'g>)]) -> Expr<'g> {
    let (last, others) = options.split_last().expect("a statement has a distribution");
    others.iter().rev().fold(last.1, |otherwise, &(when, value)| when.select(value, otherwise))
}

fn combined<'g>(cases: &Cases<'g>, term: impl Fn(&Distribution<'g>) -> Term<'g>) -> Term<'g> {
    let (mut densities, mut all_checks) = (Vec::new(), Vec::new());
    for (when, distribution) in cases {
        let (density, checks) = term(distribution);
        densities.push((*when, density));
        let checks = distribution.checks.iter().cloned().chain(checks);
        all_checks.extend(checks.map(|check| Check { holds: when.select(check.holds, 1.0), ..check }));
    }
    (selected(&densities), all_checks)
}

impl<'g> Distribution<'g> {
    fn support(&self, graph: &'g mcmc_core::expr::Graph) -> (Expr<'g>, Expr<'g>) {
        let [low, high] = [self.family.law.low, self.family.law.high].map(|end| end.of(graph, &self.args));
        let both = self.truncation.intersect(Region { low: Some(low), high: Some(high) });
        (both.low.unwrap_or(low), both.high.unwrap_or(high))
    }

    /// The term of something that was seen. A value that is missing says nothing, so it has no weight.
    fn weighed(&self, (density, checks): Term<'g>) -> Term<'g> {
        (self.weight.map_or(density, |weight| weight.weigh(density)), checks)
    }

    fn support_check(&self, holds: Expr<'g>, subject: (String, Expr<'g>)) -> Check<Expr<'g>> {
        let truncated = if self.truncation.is_everything() { "" } else { "the truncated " };
        let complaint = format!("is outside the support of {truncated}{}", self.family.name);
        let mut arguments = self.written.clone();
        if let mcmc_core::family::End::Length(position, extra) = self.family.law.high {
            arguments.push(("last class".into(), self.args[position].length() + extra));
        }
        Check { arguments, ..check(holds, Fault::Support, subject, complaint) }
    }

    fn ln_normaliser(&self, zero: Expr<'g>) -> Expr<'g> {
        self.ln_mass(self.truncation, zero).expect("only families with a CDF are truncated")
    }

    /// The density at `x`. Ends that no unknown moves are checked only if `checks_fixed_ends`.
    fn at(&self, x: Expr<'g>, name: &str, checks_fixed_ends: bool) -> Term<'g> {
        let law = &self.family.law;
        let (low, high) = self.support(x.graph());
        let mut tests = vec![(low, low.less_or_equal(x)), (high, x.less_or_equal(high))];
        if !law.is_closed {
            let [least, most] = [law.low, law.high].map(|end| end.of(x.graph(), &self.args));
            tests.extend([(least, least.less(x)), (most, x.less(most))]);
        }
        tests.retain(|(end, _)| {
            (checks_fixed_ends || end.is_random()) && !end.as_constant().is_some_and(f64::is_infinite)
        });
        let checks = tests.into_iter().map(|(_, holds)| self.support_check(holds, (name.into(), x)));
        ((law.ln_density)(x, &self.args) - self.ln_normaliser(x.constant(0.0)), checks.collect())
    }

    /// The probability of a censored value.
    fn within(&self, region: Region<'g>, name: &str, zero: Expr<'g>) -> Term<'g> {
        let ln_mass = self.ln_mass(region.intersect(self.truncation), zero).expect("the family has a CDF");
        let (least, most) = self.support(zero.graph());
        let (low, high) = (
            region.low.map_or(least, |low| low.at_least(least)),
            region.high.map_or(most, |high| high.at_most(most)),
        );
        let holds = if self.family.law.kind == Kind::Real { low.less(high) } else { low.less_or_equal(high) };
        let subject = (
            format!("the {} of {name}", if region.low.is_some() { "start" } else { "end" }),
            region.low.unwrap_or(high),
        );
        let check = Check {
            complaint: format!("leaves no value of {}", self.family.name),
            ..self.support_check(holds, subject)
        };
        (ln_mass - self.ln_normaliser(zero), vec![check])
    }
}
