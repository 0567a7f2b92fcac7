//! Lowers priors and observations into statements about one scalar each.

use super::expression::{bare, indexed};
use super::law::{Distribution, Term};
use super::{Lowering, Origin, Simulation, fail};
use crate::syntax::{Target, text};
use mcmc_core::expr::{Expr, Interval, Op, Source};
use mcmc_core::family::{Domain, Form, flat, normal};
use mcmc_core::ir::{Check, Control, Kind, Measure, Prior, Role};
use syn::{Ident, Result};

/// What stands on the left of a `~`.
#[derive(Clone)]
pub enum Left<'g, 's> {
    Unknown { name: &'s Ident, index: Vec<Expr<'g>>, is_recorded: bool },
    Data { node: &'s syn::Expr, field: usize, index: Vec<Expr<'g>> },
    Censored(&'s syn::Expr),
}

/// How an element of a vector or a matrix differs from a scalar of the same distribution.
#[derive(Clone, Copy, Default)]
pub struct Member<'g> {
    /// Whether it is the first of a sorted vector, and if not, the least value that it may have.
    pub floor: Option<(Expr<'g>, Expr<'g>)>,
    pub sorted_between: Option<[Expr<'g>; 2]>,
    /// A measure that ties it to the others.
    pub measure: Option<Measure>,
    pub component: Option<Expr<'g>>,
    /// Its log density, if a [`Role::Share`] holds the rest.
    pub density: Option<Expr<'g>>,
    pub simulated: Option<Expr<'g>>,
    /// Whether to keep from the planner the draw and the location that read the other elements.
    pub hides_others: bool,
}

/// The distributions of a statement, each with the condition on unknowns under which it applies.
type Cases<'g> = [(Expr<'g>, Distribution<'g>)];

impl<'g, 's> Lowering<'g, 's> {
    pub(super) fn prior(&mut self, target: &'s Target, right: &'s syn::Expr, is_latent: bool) -> Result<()> {
        let index = self.target_index(target, true)?;
        self.allow_recurrence(&target.name, index.len(), right)?;
        self.relate(&Left::Unknown { name: &target.name, index, is_recorded: !is_latent }, right)
    }

    pub(super) fn observe(&mut self, node: &'s syn::Expr, right: &'s syn::Expr) -> Result<()> {
        self.refuse_in_varying(
            node,
            "nothing can be observed",
            "loop over the data, and let the unknown pick within that",
        )?;
        if let syn::Expr::Range(_) = bare(node) {
            return self.relate(&Left::Censored(node), right);
        }
        let base = text(indexed(node).0);
        if self.field(&base).is_none() && self.variable(&base).is_some() && !self.broken.contains(&base) {
            return fail(
                node,
                format!(
                    "`{base}` is an unknown, and only data are observed; make it a field of the struct, or drop `observe`"
                ),
            );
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
        if let syn::Expr::If(choice @ syn::ExprIf { else_branch: None, .. }) = bare(right) {
            return fail(choice.if_token, "this `if` needs an `else` with another distribution");
        }
        let mut cases = Vec::new();
        self.collect_cases(right, self.graph.constant(1.0), &mut cases)?;
        let first = &cases[0].1;
        let is_real = |d: &Distribution| d.family.law.kind == Kind::Real;
        let is_vector = |d: &Distribution| !matches!(d.family.law.form, Form::Scalar) || d.joining.is_some();
        let is_unknown = !matches!(left, Left::Data { field, .. } if !self.fields[*field].is_optional);
        let clashes = |d: &Distribution| {
            if d.is_users() || first.is_users() { is_unknown } else { is_real(d) != is_real(first) }
        };
        if cases.len() > 1 && cases.iter().any(|(_, d)| is_vector(d) || clashes(d)) {
            return fail(
                right,
                "an unknown may choose between built-in continuous scalar distributions, or between discrete ones",
            );
        }
        if matches!(left, Left::Unknown { .. }) && cases.iter().any(|(_, d)| d.weight.is_some()) {
            return fail(right, "`weighted` is for `observe`; a prior has no weight");
        }
        if cases.iter().any(|(_, d)| std::ptr::eq(d.family, &flat::JEFFREYS)) {
            self.relate_jeffreys(left, cases, right)
        } else if matches!(first.family.law.form, Form::Lattice)
            || (cases.len() == 1
                && first.is_users()
                && matches!(left, Left::Data { field, index, .. } if index.len() < self.fields[*field].rank))
        {
            self.observe_whole(left, cases.remove(0).1, right)
        } else if is_vector(first) {
            self.relate_vector(left, cases.remove(0).1, right)
        } else {
            self.relate_scalar(left, &cases, Member::default())
        }
    }

    fn collect_cases(
        &mut self,
        node: &'s syn::Expr,
        when: Expr<'g>,
        cases: &mut Vec<(Expr<'g>, Distribution<'g>)>,
    ) -> Result<()> {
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

    pub(super) fn relate_scalar(
        &mut self,
        left: &Left<'g, 's>,
        cases: &Cases<'g>,
        member: Member<'g>,
    ) -> Result<()> {
        let family = cases[0].1.family;
        match left {
            Left::Unknown { name, index, is_recorded } => {
                self.unknown(name, index, *is_recorded, cases, member)
            }
            Left::Data { node, field, index } => {
                self.fields[*field].is_ordinal |= family.takes(Domain::Increasing);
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
                let (source, is_field) =
                    (Source::Field(*field as u32), matches!(data.origin, Origin::Struct(_)));
                let evidence = |this: &mut Self| {
                    let x = this.element(source, index);
                    let term = |d: &Distribution<'g>| {
                        d.weighed(member.term(d, x, &text(node), !d.family.law.is_periodic))
                    };
                    let (density, checks) = combined(cases, term);
                    let is_weighted = cases.iter().any(|(_, d)| d.weight.is_some());
                    this.simulate_next(match simulation(x, cases, member) {
                        _ if !is_field => Simulation::impossible("a constant cannot be given a new value"),
                        plain if is_weighted => Simulation {
                            obstacle: Some("a weighted likelihood has no distribution to draw from"),
                            ..plain
                        },
                        plain => plain,
                    });
                    if let ([(_, d)], None, None) = (cases, member.density, member.floor) {
                        this.jeffreys.likelihoods.insert(this.model.statements.len(), d.clone());
                    }
                    this.push(Role::Evidence { observed: Some(x) }, density, checks);
                };
                let (Origin::Struct(name), true) = (&data.origin, data.is_optional) else {
                    evidence(self);
                    return Ok(());
                };
                let (name, is_missing) = (name.clone(), self.graph.build(Op::Missing(*field as u32), index));
                self.in_scope(Control::When(!is_missing), evidence);
                self.in_scope(Control::When(is_missing), |this| {
                    this.unknown(&name, index, true, cases, member)
                })
            }
            Left::Censored(node) => {
                let region = self.region(node, &cases[0].1)?;
                if [region.low, region.high].into_iter().flatten().any(Expr::is_random) {
                    return fail(
                        node,
                        "the ends of a censored value depend on data alone; for ends that are unknown, use `truncated` or `factor`",
                    );
                }
                if let Some((_, d)) = cases.iter().find(|(_, d)| d.family.law.tails.is_none()) {
                    return fail(node, format!("a value from `{}` cannot be censored", d.family.name));
                }
                let zero = self.graph.constant(0.0);
                let (density, checks) = combined(cases, |d| d.weighed(d.within(region, &text(node), zero)));
                self.simulate_next(Simulation::impossible("a censored value has no field to be drawn into"));
                self.push(Role::Evidence { observed: None }, density, checks);
                Ok(())
            }
        }
    }

    fn unknown(
        &mut self,
        name: &Ident,
        index: &[Expr<'g>],
        is_recorded: bool,
        cases: &Cases<'g>,
        member: Member<'g>,
    ) -> Result<()> {
        let laws = || cases.iter().map(|(_, d)| &d.family.law);
        let kind = laws().map(|law| law.kind).max().unwrap_or(Kind::Real);
        let is_simplex = member.measure == Some(Measure::Simplex);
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

        let x = self.element(Source::Variable(variable as u32), index);
        if cases.iter().flat_map(|(_, d)| &d.written).any(|(_, argument)| argument.any(|node| node == x)) {
            return fail(
                name,
                format!("an element of `{name}` is in its own prior; that may use only earlier ones"),
            );
        }
        // Updates keep an unknown between ends that are fixed, so those need no check.
        let (density, checks) = combined(cases, |d| member.term(d, x, &name.to_string(), cases.len() > 1));
        if let Some((is_first, floor)) = member.floor {
            low = is_first.select(low, floor);
        }
        let (first, is_alone) = (&cases[0].1, member.floor.is_none() && member.measure.is_none());
        let is_direct = |draw: &Expr| !draw.any(|node| matches!(node.op(), Op::Search { .. }));
        let location_scale = match first.family.law.location {
            Some(k) => Some([first.args[k], first.args[k + 1]]),
            None if *first.family == normal::NORMAL && member.density.is_some() => {
                Some([first.args[0], first.args[1].pow(-0.5)])
            }
            None => None,
        };
        let prior = Prior {
            measure: member.measure.unwrap_or(if kind == Kind::Real {
                Measure::Continuous
            } else {
                Measure::Counting
            }),
            low,
            high,
            is_periodic: is_alone && laws().all(|law| law.is_periodic),
            is_proper: member.simulated.is_some()
                || drawn(cases).is_some()
                || laws().all(|law| law.is_proper),
            is_normalised: is_alone && !first.is_users() && laws().all(|law| law.is_proper),
            location_scale: location_scale.filter(|_| cases.len() == 1 && !member.hides_others),
            draw: drawn(cases).filter(|draw| is_direct(draw) && !member.hides_others),
            component: member.component,
            sorted_between: member.sorted_between,
            is_discrete: first.is_users().then(|| first.step(self.graph)),
        };
        if !prior.is_proper {
            self.refuse_in_varying(
                name,
                "no prior can be improper",
                "the odds between sizes would be arbitrary",
            )?;
        }
        self.simulate_next(simulation(x, cases, member));
        self.push(Role::Unknown { variable, index: index.to_vec(), prior }, density, checks);
        Ok(())
    }
}

impl<'g> Member<'g> {
    fn term(self, of: &Distribution<'g>, x: Expr<'g>, name: &str, checks_fixed_ends: bool) -> Term<'g> {
        let (density, mut checks) = of.at(x, name, checks_fixed_ends);
        checks.extend(self.floor.map(|(is_first, floor)| {
            of.support_check(is_first.or(floor.less_or_equal(x)), (name.into(), x))
        }));
        (self.density.unwrap_or(density), checks)
    }
}

fn simulation<'g>(x: Expr<'g>, cases: &Cases<'g>, member: Member<'g>) -> Simulation<'g> {
    match member.simulated.or_else(|| drawn(cases)) {
        Some(draw) => Simulation { draw: Some((x, draw)), obstacle: None },
        None => Simulation::impossible("an improper prior has no draws"),
    }
}

fn drawn<'g>(cases: &Cases<'g>) -> Option<Expr<'g>> {
    let draws: Option<Vec<_>> = cases.iter().map(|(when, d)| Some((*when, d.draw(when.graph())?))).collect();
    Some(selected(&draws?))
}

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
