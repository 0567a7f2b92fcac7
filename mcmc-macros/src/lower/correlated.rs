//! Lowers the multivariate normal and t, and the distributions of their matrices.

use super::domain::check;
use super::law::Distribution;
use super::stochastic::{Left, Member};
use super::vector::Whole;
use super::{Lowering, Value};
use mcmc_core::expr::Expr;
use mcmc_core::family::multivariate::Spread;
use mcmc_core::family::{Matrix, normal, student_t};
use mcmc_core::ir::{Control, Fault, Measure, Role, Scatter};
use syn::Result;

/// A longer normal vector has a term for each pair of elements, in place of one long term for each.
const SHORT: f64 = 12.0;
/// A long term is bound apart for each pattern of missing values.
const SHORT_WITH_GAPS: f64 = 3.0;

impl<'g, 's> Lowering<'g, 's> {
    /// `first` is the first of the statements that this one has made.
    pub(super) fn correlated(
        &mut self,
        whole: &Whole<'g, 's>,
        d: &Distribution<'g>,
        first: usize,
    ) -> Result<()> {
        let (spread, x) = (Spread::new(&d.args), whole.values);
        let elements = |this: &mut Self, density: &dyn Fn(Expr<'g>) -> Option<Expr<'g>>| {
            this.for_each(whole.length, |this, i| {
                let given = match spread.nu {
                    Some(nu) => {
                        Distribution::new(&student_t::STUDENT_T, spread.t_conditional(nu, x, i).into())
                    }
                    None => Distribution::new(&normal::NORMAL, spread.conditional(x, i).into()),
                };
                let member = Member {
                    density: density(i),
                    hides_others: whole.is_optional && density(i).is_some(),
                    ..Member::default()
                };
                this.member(&whole.element(&[i]), Distribution { weight: d.weight, ..given }, member)
            })
        };
        match spread.nu {
            Some(_) if whole.is_optional => elements(self, &|_| None)?,
            Some(nu) => {
                elements(self, &|i| Some(spread.ln_height(i)))?;
                self.share(whole, spread.t_share(nu, x));
            }
            None => {
                let is_long = whole.length.is_above(if whole.is_optional { SHORT_WITH_GAPS } else { SHORT });
                self.in_scope(Control::When(!is_long), |this| elements(this, &|_| None))?;
                self.in_scope(Control::When(is_long), |this| {
                    elements(this, &|i| Some(spread.ln_height(i) + spread.own_share(x, i)))?;
                    this.for_each(whole.length, |this, i| {
                        this.for_each(i, |this, j| {
                            this.share(whole, spread.pair_share(x, i, j));
                            Ok(())
                        })
                    })
                })?;
            }
        }
        self.gapped.extend(whole.is_optional.then_some(first..self.model.statements.len()));
        if spread.nu.is_some() || self.whole_unknown(spread.matrix) != Some(Measure::Covariance) {
            return Ok(());
        }
        let products = self
            .graph
            .matrix(whole.length, |i, j| spread.factor * (spread.residual(x, i) * spread.residual(x, j)));
        self.scatter(whole, spread.matrix, (!spread.is_precision, x.constant(1.0), products), first)
    }

    pub(super) fn positive_definite(
        &mut self,
        whole: &Whole<'g, 's>,
        d: &Distribution<'g>,
        law: &Matrix,
        first: usize,
    ) -> Result<()> {
        let checks = law.requirement.map(|(holds, complaint)| {
            check(holds(&d.args), Fault::Domain, d.written[0].clone(), complaint.into())
        });
        self.push(Role::Companion, self.graph.constant(0.0), checks.into_iter().collect());
        let (draw, size) = ((law.draw)(self.graph, &d.args), whole.length);
        self.for_each(size, |this, i| {
            let entry = |this: &mut Self, j| {
                let member = Member {
                    measure: Some(law.measure),
                    simulated: Some(draw.entry(i, j)),
                    ..Member::default()
                };
                this.member(&whole.element(&[i, j]), Distribution { checks: Vec::new(), ..d.clone() }, member)
            };
            this.for_each(i, entry)?;
            match whole.element(&[i, i]) {
                Left::Unknown { name, index, .. } if law.measure == Measure::Correlation => {
                    this.define_elements(name, index, Value::real(i.constant(1.0)), false)?;
                }
                _ => entry(this, i)?,
            }
            this.in_loop(i + 1.0, size, entry)
        })?;
        self.share(whole, (law.ln_density)(whole.values, &d.args));
        match law.scatter.filter(|_| whole.variable.is_some()) {
            Some(scatter) => self.scatter(whole, whole.values, scatter(&d.args), first),
            None => Ok(()),
        }
    }

    /// Says what the statements from `first` on hold of an unknown matrix.
    fn scatter(
        &mut self,
        whole: &Whole<'g, 's>,
        matrix: Expr<'g>,
        (is_inverse, count, amounts): (bool, Expr<'g>, Expr<'g>),
        first: usize,
    ) -> Result<()> {
        let (statements, size) = (first..self.model.statements.len(), whole.length);
        self.for_each(size, |this, i| {
            this.for_each(i + 1.0, |this, j| {
                let [amount, count] = [amounts.entry(i, j), count].map(|value| whole.weighed(value));
                let scatter =
                    Scatter { entry: matrix.entry(i, j), is_inverse, amount, count, size, statements };
                this.push(Role::Scatter(scatter), i.constant(0.0), Vec::new());
                Ok(())
            })
        })
    }
}
