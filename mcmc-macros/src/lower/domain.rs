//! The checks that an argument is in its domain.

use super::law::Distribution;
use super::{Lowering, fail};
use crate::syntax::text;
use mcmc_core::expr::{Callee, Decomposition, Expr, Fold, Op, Source};
use mcmc_core::family::Domain;
use mcmc_core::family::multivariate::common_factor;
use mcmc_core::ir::{Check, Fault, Measure, Role};
use syn::Result;

/// How far out typed-in probabilities may sum, and a typed-in matrix be from its transpose.
pub const TOLERANCE: f64 = 1e-6;

impl<'g, 's> Lowering<'g, 's> {
    /// Checks the elements in a loop of their own, so that a message can name the one at fault.
    pub(super) fn check_vector(
        &mut self,
        into: &mut Distribution<'g>,
        domain: Domain,
        vector: Expr<'g>,
        node: &'s syn::Expr,
        role: &str,
    ) -> Result<()> {
        let (name, length) = (text(node), vector.length());
        let few = length.as_constant().filter(|length| *length <= 64.0);
        let literals = few.map(|length| {
            (0..length as usize).map(|k| vector.at(self.graph.constant(k as f64))).collect::<Vec<_>>()
        });
        let literals = literals.filter(|all| all.iter().all(|element| element.as_constant().is_some()));
        if domain != Domain::Increasing
            && !matches!(into.family.law.form, mcmc_core::family::Form::Correlated)
        {
            let subject = (format!("the length of {name}"), length);
            into.checks.push(check(length.is_above(0.0), Fault::Domain, subject, "leaves no classes".into()));
        }
        if domain == Domain::Simplex {
            let total = literals.as_ref().map_or_else(|| vector.fold(Fold::Sum), |all| self.graph.sum(all));
            let complaint = "is not 1; if they are only proportions, write `weights =`".into();
            let holds = (total - 1.0).abs().less(TOLERANCE);
            into.checks.push(check(holds, Fault::Identity, (format!("the sum of {name}"), total), complaint));
        }
        let on_element = |this: &Self, k: Expr<'g>| {
            let element = vector.at(k);
            match domain {
                Domain::Each(&inner) => this.domain_check(inner, element, node, &format!("each of {role}")),
                Domain::Simplex => {
                    this.domain_check(Domain::NonNegative, element, node, &format!("each of {role}"))
                }
                _ => {
                    // Unknown cutpoints can tie by rounding, which is harmless.
                    let order = if element.is_random() { Expr::less_or_equal } else { Expr::less };
                    let complaint = format!("is out of order, but {role} must increase");
                    Ok(vec![check(
                        order(vector.at(k - 1.0), element),
                        Fault::Domain,
                        (name.clone(), element),
                        complaint,
                    )])
                }
            }
        };
        if domain == Domain::Increasing && literals.is_none() && !vector.is_random() {
            self.for_each(length, |this, k| {
                let checks =
                    this.domain_check(Domain::Real, vector.at(k), node, &format!("each of {role}"))?;
                this.push(Role::Companion, this.graph.constant(0.0), checks);
                Ok(())
            })?;
        }
        let first = usize::from(domain == Domain::Increasing);
        for k in first..literals.map_or(0, |all| all.len()) {
            refuse_sure_failure(&on_element(self, self.graph.constant(k as f64))?, node)?;
        }
        self.in_loop(self.graph.constant(first as f64), length, |this, k| {
            let checks = on_element(this, k)?;
            this.push(Role::Companion, this.graph.constant(0.0), checks);
            Ok(())
        })
    }

    /// Checks a matrix's shape and entries in loops, and returns the checks on the whole.
    pub(super) fn check_matrix(
        &mut self,
        matrix: Expr<'g>,
        name: &str,
        is_correlation: bool,
        fault: Fault,
        role: &str,
    ) -> Result<Vec<Check<Expr<'g>>>> {
        let (size, zero, (factor, matrix)) =
            (matrix.length(), self.graph.constant(0.0), common_factor(matrix));
        let is_valid = match self.whole_unknown(matrix) {
            Some(Measure::Covariance) => !is_correlation,
            measure => measure == Some(Measure::Correlation) && (factor.is(1.0) || !is_correlation),
        };
        self.for_each(size, |this, i| {
            let subject = (format!("the length of a row of {name}"), matrix.at(i).length());
            let complaint = format!("is not the number of rows, but {role} must be square");
            this.push(
                Role::Companion,
                zero,
                vec![check(subject.1.equals(size), Fault::Domain, subject, complaint)],
            );
            Ok(())
        })?;
        if is_valid {
            return Ok(Vec::new());
        }
        self.for_each(size, |this, i| {
            let (entry, diagonal) =
                (|j| (format!("an entry of {name}"), matrix.entry(i, j)), matrix.entry(i, i));
            let holds =
                if is_correlation { (factor * diagonal - 1.0).abs().less(TOLERANCE) } else { zero + 1.0 };
            let complaint = format!("is not 1, as the diagonal of {role} must be");
            this.push(
                Role::Companion,
                zero,
                vec![check(holds, Fault::Identity, (entry(i).0, factor * diagonal), complaint)],
            );
            this.for_each(i, |this, j| {
                let gap = (matrix.entry(i, j) - matrix.entry(j, i)).square();
                let holds = gap.less_or_equal(TOLERANCE.powi(2) * (diagonal * matrix.entry(j, j)).abs());
                let complaint = format!("differs from its mirror image, but {role} must be symmetric");
                this.push(Role::Companion, zero, vec![check(holds, Fault::Identity, entry(j), complaint)]);
                Ok(())
            })
        })?;
        let is_definite = |matrix: Expr<'g>, fault| {
            let holds = size
                .equals(0.0)
                .or(matrix.decomposed(Decomposition::Cholesky).part(&[size - 1.0, size - 1.0]).is_above(0.0));
            check(
                holds,
                fault,
                (name.into(), zero + Check::NO_VALUE),
                format!("is not positive definite, as {role} must be"),
            )
        };
        if !matrix.is_random() {
            return Ok(vec![is_definite(matrix, fault)]);
        }
        // Only one that stays indefinite with a little more on its diagonal is the model's fault.
        let lifted = self.graph.matrix(size, |i, j| matrix.entry(i, j) * (1.0 + 1e-9 * i.equals(j)));
        Ok(vec![is_definite(matrix, Fault::Rounding), is_definite(lifted, Fault::Invalid)])
    }

    /// The measure of the unknown matrix whose leading rows and columns these are, if there is one.
    pub(super) fn whole_unknown(&self, matrix: Expr<'g>) -> Option<Measure> {
        let (row, entry) = (matrix.arg(1), matrix.arg(1).arg(1));
        let (Op::Array(i), Op::Array(j), Op::Element(Source::Variable(variable))) =
            (matrix.op(), row.op(), entry.op())
        else {
            return None;
        };
        let index = entry.args();
        let (outer, [a, b]) = index.split_last_chunk()?;
        let is_free = |position: &Expr| position.free_counters().iter().all(|tag| ![i, j].contains(tag));
        let mut measures =
            self.model.definitions(variable as usize).filter_map(|(_, statement)| match &statement.role {
                Role::Unknown { prior, .. } => Some(prior.measure),
                // The diagonal of a correlation matrix.
                Role::Let { value, index, .. }
                    if value.is(1.0) && index.last() == index.iter().nth_back(1) =>
                {
                    None
                }
                _ => Some(Measure::Continuous),
            });
        let is_whole = (a.op(), b.op()) == (Op::Counter(i), Op::Counter(j)) && outer.iter().all(is_free);
        measures.next().filter(|&first| is_whole && measures.all(|measure| measure == first))
    }

    pub(super) fn check_edges(&mut self, nodes: Expr<'g>, edges: Expr<'g>, name: &str) -> Result<()> {
        let graph = self.graph;
        self.for_each(edges.length(), |this, k| {
            let subject = (format!("the length of a row of {name}"), edges.at(k).length());
            let mut checks = vec![check(
                subject.1.equals(2.0),
                Fault::Domain,
                subject,
                "is not 2, as an edge's must be".into(),
            )];
            let ends =
                [0.0, 1.0].map(|side| (format!("an end in {name}"), edges.entry(k, graph.constant(side))));
            checks.extend(ends.clone().map(|end| {
                let holds = end.1.is_at_least(0.0).and(end.1.less(nodes));
                check(holds, Fault::Domain, end, "is not one of the nodes, which count from 0".into())
            }));
            let is_repeat = graph.call(Callee::Components, &[nodes, edges]).part(&[graph.constant(1.0), k]);
            let complaint =
                "starts an edge that is a loop, or joins two nodes again; list each pair of neighbours once";
            checks.push(check(!is_repeat, Fault::Domain, ends[0].clone(), complaint.into()));
            this.push(Role::Companion, graph.constant(0.0), checks);
            Ok(())
        })
    }

    /// The tests that a scalar is in a domain. One that is sure to fail is an error now.
    pub(super) fn domain_check(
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
            Domain::Count | Domain::Size => {
                (x.is_at_least(0.0).and(x.equals(x.floor())), "a whole number from 0 up")
            }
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
            if has_one_prior
                && !holds.is(1.0)
                && !self.jeffreys.has(number as usize)
                && self.has_fixed_support(number as usize)
            {
                let name = &self.model.variables[number as usize].name;
                let cure = match domain {
                    Domain::Probability => {
                        format!("give it a `Beta` prior, or pass `logistic({})`", text(node))
                    }
                    Domain::Count | Domain::Size => "give it a prior on counts".into(),
                    _ => format!("give it a prior such as `HalfNormal`, or pass `{}.exp()`", text(node)),
                };
                return fail(
                    node,
                    format!("{role} must be {wanted}, but the prior of `{name}` allows other values; {cure}"),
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

/// A check that literals alone make fail is an error now.
pub fn refuse_sure_failure(checks: &[Check<Expr>], node: &syn::Expr) -> Result<()> {
    checks
        .iter()
        .find(|check| check.holds.is(0.0))
        .map_or(Ok(()), |check| fail(node, format!("{} {}", check.subject.0, check.complaint)))
}

pub fn check<'g>(
    holds: Expr<'g>,
    fault: Fault,
    subject: (String, Expr<'g>),
    complaint: String,
) -> Check<Expr<'g>> {
    Check { holds, fault, subject, complaint, arguments: Vec::new() }
}
