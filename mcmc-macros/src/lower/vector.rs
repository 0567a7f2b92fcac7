//! Lowers a distribution over vectors into a loop of scalars, and statements for what belongs to
//! no one of them.

use super::domain::{TOLERANCE, check};
use super::law::{Distribution, Joining};
use super::stochastic::{Left, Member};
use super::{Lowering, Value, fail};
use crate::syntax::text;
use mcmc_core::expr::{Callee, Expr, Fold, Interval, Noise, Source};
use mcmc_core::family::{Form, Vector, binomial, normal, subset};
use mcmc_core::ir::{Fault, Kind, Measure, Role};
use mcmc_core::special::LN_SQRT_TAU;
use syn::Result;

/// The array on the left of a `~`.
pub struct Whole<'g, 's> {
    left: Left<'g, 's>,
    pub length: Expr<'g>,
    pub values: Expr<'g>,
    /// The variable, if it is an unknown.
    pub variable: Option<usize>,
    pub is_optional: bool,
    pub weight: Option<Expr<'g>>,
}

impl<'g, 's> Whole<'g, 's> {
    pub fn element(&self, inner: &[Expr<'g>]) -> Left<'g, 's> {
        let mut element = self.left.clone();
        if let Left::Unknown { index, .. } | Left::Data { index, .. } = &mut element {
            index.extend(inner);
        }
        element
    }

    pub fn weighed(&self, density: Expr<'g>) -> Expr<'g> {
        self.weight.map_or(density, |weight| weight.weigh(density))
    }

    pub fn text(&self) -> String {
        match self.left {
            Left::Unknown { name, .. } => name.to_string(),
            Left::Data { node, .. } | Left::Censored(node) => text(node),
        }
    }

    /// Whether an element is the first, and what the one before it is.
    fn floor(&self, k: Expr<'g>, gap: f64) -> Option<(Expr<'g>, Expr<'g>)> {
        Some((k.equals(0.0), self.values.at(k - 1.0) + gap))
    }
}

impl<'g, 's> Lowering<'g, 's> {
    pub(super) fn relate_vector(
        &mut self,
        left: &Left<'g, 's>,
        mut d: Distribution<'g>,
        right: &syn::Expr,
    ) -> Result<()> {
        let (law, zero) = (&d.family.law, self.graph.constant(0.0));
        let length = match (&law.form, d.joining) {
            (_, Some((_, length))) => length,
            (Form::Correlated, _) => {
                [1, 3].into_iter().fold(d.args[0].length(), |length, k| length.agree(d.args[k].length()))
            }
            (Form::Field, _) => d.args[0],

            (Form::Subset, _) => d.args[2],
            _ => d.args[d.args.len() - 1].length(),
        };
        if matches!(law.form, Form::Correlated) {
            [1, 3].into_iter().try_for_each(|k| super::expression::agreeing(d.args[0], d.args[k], right))?;
        }
        self.refuse_varying_vector(&d, length, matches!(left, Left::Unknown { .. }), right)?;
        let whole = self.whole(left, &d, length)?;
        let sums_to_zero =
            matches!(law.form, Form::Field) || matches!(d.joining, Some((Joining::SumToZero, _)));
        if sums_to_zero && whole.variable.is_none() {
            return fail(right, "a vector that sums to zero is a prior; it cannot be observed");
        }
        if whole.is_optional && !(matches!(law.form, Form::Correlated) && d.weight.is_none()) {
            let exception = "only an unweighted multivariate normal or t may be missing in part";
            return fail(right, format!("`{}` must be observed in full; {exception}", whole.text()));
        }
        let first = self.model.statements.len();
        let checks = std::mem::take(&mut d.checks);
        self.push(Role::Companion, zero, checks);
        match (&law.form, d.joining) {
            (_, Some((Joining::Ordered, _))) => self.ordered(&whole, d),
            (_, Some((Joining::SumToZero, _))) => self.sum_to_zero(&whole, d.args[1]),
            (Form::Vector(vector), _) if law.kind == Kind::Real || whole.variable.is_none() => {
                self.with_total(&whole, d, vector)
            }
            (Form::Correlated, _) => self.correlated(&whole, &d, first),
            (Form::Matrix(matrix), _) => self.positive_definite(&whole, &d, matrix, first),
            (Form::Field, _) => self.field_on_graph(&whole, &d),
            (Form::Subset, _) => self.subset(&whole, d),
            _ => self.unknown_counts(&whole, &d),
        }
    }

    /// Declares the left side early, since the distribution of an element may read the others.
    fn whole(
        &mut self,
        left: &Left<'g, 's>,
        d: &Distribution<'g>,
        mut length: Expr<'g>,
    ) -> Result<Whole<'g, 's>> {
        let (law, (low, high)) = (&d.family.law, d.support(self.graph));
        let rank = if matches!(law.form, Form::Matrix(_)) { 2 } else { 1 };
        let (source, index, variable, is_optional) = match left {
            Left::Unknown { name, index, .. } => {
                let variable = self.declare(name, index.len() + rank)?;
                let bounds = if law.kind == Kind::Real { Interval::open } else { Interval::new }(
                    low.bounds().low,
                    high.bounds().high,
                );
                self.note_definition(
                    variable,
                    law.kind,
                    bounds,
                    law.kind == Kind::Real && matches!(law.form, Form::Vector(_)),
                );
                self.model.variables[variable].is_random = true;
                (Source::Variable(variable as u32), index, Some(variable), false)
            }
            Left::Data { field, index, .. } if index.len() + rank == self.fields[*field].rank => {
                length = self.read(Source::Field(*field as u32), index).length().agree(length);
                (Source::Field(*field as u32), index, None, self.fields[*field].is_optional)
            }
            Left::Data { node, .. } | Left::Censored(node) => {
                let wanted = if rank == 2 { "matrix" } else { "vector" };
                return fail(
                    node,
                    format!("`{}` must be a {wanted} of data under this distribution", text(node)),
                );
            }
        };
        let Some(all) = self.read_or_impute(source, index) else {
            unreachable!("optional data are declared before they are observed");
        };
        let values = if rank == 2 {
            self.graph.matrix(length, |i, j| all.entry(i, j))
        } else {
            self.graph.array(length, |k| all.at(k))
        };
        if rank == 2 && variable.is_none() {
            let name = if let Left::Data { node, .. } = left { text(node) } else { String::new() };
            let is_correlation =
                matches!(&law.form, Form::Matrix(matrix) if matrix.measure == Measure::Correlation);
            let first = self.model.statements.len();
            let checks = self.check_matrix(
                all,
                &name,
                is_correlation,
                Fault::Support,
                &format!("a value of {}", d.family.name),
            )?;
            self.push(Role::Companion, length.constant(0.0), checks);
            let on_data =
                self.model.statements[first..].iter_mut().flat_map(|statement| &mut statement.checks);
            on_data.for_each(|check| check.fault = Fault::Support);
        }
        Ok(Whole { left: left.clone(), length, values, variable, is_optional, weight: d.weight })
    }

    pub(super) fn member(
        &mut self,
        left: &Left<'g, 's>,
        d: Distribution<'g>,
        member: Member<'g>,
    ) -> Result<()> {
        self.relate_scalar(left, &[(self.graph.constant(1.0), d)], member)
    }

    /// Adds a part of the density that reads the elements just defined.
    pub(super) fn share(&mut self, whole: &Whole<'g, 's>, density: Expr<'g>) {
        let role = whole.variable.map_or(Role::Companion, |variable| Role::Share { variable });
        self.push(role, whole.weighed(density), Vec::new());
    }

    fn ordered(&mut self, whole: &Whole<'g, 's>, d: Distribution<'g>) -> Result<()> {
        self.push(Role::Companion, whole.weighed((whole.length + 1.0).ln_gamma()), Vec::new());
        let sorted = d
            .draw(self.graph)
            .map(|draw| self.graph.call(Callee::Sorted, &[self.graph.array(whole.length, |_| draw)]));
        self.for_each(whole.length, |this, k| {
            let member = Member {
                floor: whole.floor(k, 0.0),
                sorted_between: Some(d.support(this.graph).into()),
                simulated: sorted.map(|sorted| sorted.part(&[k])),
                ..Member::default()
            };
            this.member(&whole.element(&[k]), d, member)
        })
    }

    fn subset(&mut self, whole: &Whole<'g, 's>, mut d: Distribution<'g>) -> Result<()> {
        let (graph, args, size) = (self.graph, d.args.clone(), whole.length);
        let fits = size.less_or_equal(args[1] - args[0] + 1.0);
        let fits = check(
            fits,
            Fault::Domain,
            ("the size of the subset".into(), size),
            "is more than its range holds".into(),
        );
        self.push(Role::Companion, whole.weighed(-subset::ln_ways(&args, args[0] - 1.0, size)), vec![fits]);
        self.for_each(size, |this, k| {
            let (left, previous) = (size - k, k.equals(0.0).select(args[0] - 1.0, whole.values.at(k - 1.0)));
            (d.args[0], d.args[1]) = (args[0] + k, args[1] - (left - 1.0).at_least(0.0));
            let goal = graph.noise(Noise::Uniform, &[]).ln() + subset::ln_ways(&args, previous, left);
            let draw = graph
                .search((previous + 1.0, d.args[1]), true, |x| subset::ln_ways(&args, x, left).less(goal));
            let sorted_between =
                Some([args[0], args[1]]).filter(|ends| !ends.iter().any(|end| end.is_random()));
            let member = Member {
                floor: whole.floor(k, 1.0),
                sorted_between,
                simulated: Some(draw),
                ..Member::default()
            };
            this.member(&whole.element(&[k]), d, member)
        })
    }

    /// A Dirichlet, or an observed multinomial.
    fn with_total(&mut self, whole: &Whole<'g, 's>, mut d: Distribution<'g>, vector: &Vector) -> Result<()> {
        let (graph, args, mut checks) = (self.graph, d.args.clone(), Vec::new());
        if whole.variable.is_none() {
            let (sum, wanted) = (whole.values.fold(Fold::Sum), vector.total.of(graph, &args));
            checks.push(d.support_check(
                (sum - wanted).abs().less(TOLERANCE),
                (format!("the sum of {}", whole.text()), sum),
            ));
        }
        self.push(Role::Companion, whole.weighed((vector.ln_normaliser)(&args)), checks);
        self.for_each(whole.length, |this, k| {
            let (last, is_simplex) = (args.len() - 1, d.family.law.kind == Kind::Real);
            d.args[last] = args[last].at(k);
            let draw = if is_simplex {
                let logs = args[0].map(|shape| graph.noise(Noise::LnGamma, &[shape])).shared();
                let ln_total =
                    graph.fold(Fold::LogSumExp, (k.constant(0.0), whole.length), |j| logs.part(&[j]));
                // Tiny shapes give logs so large that their total is rounded, so this normalises again.
                let part = |j| (logs.part(&[j]) - ln_total).exp();
                part(k) / graph.sum_below(whole.length, part)
            } else {
                graph.noise(Noise::Binomial, &remaining_binomial(whole, &args, k))
            };
            let member = Member {
                measure: is_simplex.then_some(Measure::Simplex),
                simulated: Some(draw),
                ..Member::default()
            };
            this.member(&whole.element(&[k]), d, member)
        })
    }

    /// An unknown multinomial, as binomials of what is left. The last count is then no unknown.
    fn unknown_counts(&mut self, whole: &Whole<'g, 's>, d: &Distribution<'g>) -> Result<()> {
        let last = whole.length - 1.0;
        self.for_each(last, |this, k| {
            let count = Distribution::new(&binomial::BINOMIAL, remaining_binomial(whole, &d.args, k).into());
            this.member(&whole.element(&[k]), count, Member::default())
        })?;
        let Left::Unknown { name, index, .. } = whole.element(&[last]) else {
            unreachable!("it is an unknown")
        };
        self.define_elements(name, index, Value::integer(remaining_binomial(whole, &d.args, last)[0]), false)
    }

    /// Independent normals on the plane where they sum to zero, against that plane's own area.
    fn sum_to_zero(&mut self, whole: &Whole<'g, 's>, precision: Expr<'g>) -> Result<()> {
        let (graph, zero) = (self.graph, self.graph.constant(0.0));
        let free = graph.array(whole.length, |_| normal::draw(graph, &[zero, precision])).shared();
        let mean = graph.sum_below(whole.length, |k| free.part(&[k])) / whole.length;
        self.for_each(whole.length, |this, k| {
            let square = -0.5 * precision * whole.values.at(k).square();
            this.zero_sum_member(whole, k, zero, precision, square, free.part(&[k]) - mean)
        })
    }

    fn field_on_graph(&mut self, whole: &Whole<'g, 's>, d: &Distribution<'g>) -> Result<()> {
        let (graph, zero, edges, precision) = (self.graph, self.graph.constant(0.0), d.args[1], d.args[2]);
        let noise = graph.array(whole.length, |_| graph.noise(Noise::Normal, &[]));
        self.for_each(whole.length, |this, k| {
            let component = graph.call(Callee::Components, &d.args[..2]).part(&[zero, k]);
            let draw = graph.call(Callee::Field, &[d.args[0], edges, noise]).part(&[k]) * precision.pow(-0.5);
            this.zero_sum_member(whole, k, component, precision, zero, draw)
        })?;
        self.for_each(edges.length(), |this, k| {
            let [a, b] = [zero, zero + 1.0].map(|side| whole.values.at(edges.entry(k, side)));
            this.share(whole, -0.5 * precision * (a - b).square());
            Ok(())
        })
    }

    /// A component is labelled by its first element, and has one degree of freedom for each other.
    fn zero_sum_member(
        &mut self,
        whole: &Whole<'g, 's>,
        k: Expr<'g>,
        component: Expr<'g>,
        precision: Expr<'g>,
        density: Expr<'g>,
        draw: Expr<'g>,
    ) -> Result<()> {
        let member = Member {
            measure: Some(Measure::ZeroSum),
            component: Some(component),
            density: Some(density + component.less(k) * (0.5 * precision.ln() - LN_SQRT_TAU)),
            simulated: Some(draw),
            ..Member::default()
        };
        self.member(
            &whole.element(&[k]),
            Distribution::new(&normal::NORMAL, vec![k.constant(0.0), precision]),
            member,
        )
    }
}

/// The trials that a multinomial has left at a class, and the chance of that class among those left.
fn remaining_binomial<'g>(whole: &Whole<'g, '_>, args: &[Expr<'g>], k: Expr<'g>) -> [Expr<'g>; 2] {
    let graph = k.graph();
    let mass = graph.fold(Fold::Sum, (k, whole.length), |j| args[1].at(j));
    let trials = args[0] - graph.sum_below(k, |j| whole.values.at(j));
    [
        trials.at_least(0.0).at_most(args[0]),
        mass.is_above(0.0).select((args[1].at(k) / mass).at_most(1.0), 0.0),
    ]
}
