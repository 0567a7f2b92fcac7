//! The ends of a truncated conditional: the prior's own, and walls such as "above every datum".

use crate::plan::posterior::{OUTSIDE, Unknown};
use crate::plan::rules::Outcome;
use crate::store::{Store, Term};
use mcmc_core::conjugacy::Kernel;
use mcmc_core::expr::{Binary, Curve, Expr, Interval, Noise, Op};

/// The walls below the elements, and those above. Their groups are places.
#[derive(Default)]
pub struct Ends<'g>([Vec<Term<'g>>; 2]);

impl<'g> Ends<'g> {
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Vec::is_empty)
    }

    /// Notes the terms of a density that only hold `read` to one side of something. Returns the
    /// density without them, and those somethings.
    pub fn take_walls(&mut self, density: Term<'g>, read: Expr<'g>) -> (Expr<'g>, Vec<Expr<'g>>) {
        let mut terms =
            if density.value.op() == Op::Sum { density.value.args().to_vec() } else { vec![density.value] };
        let mut walls = Vec::new();
        terms.retain(|term| {
            let is_wall = term.op() == Op::Select
                && term.arg(1).is(0.0)
                && term.arg(2).as_constant().is_some_and(|c| c.is_nan() || c == f64::NEG_INFINITY);
            let sides = is_wall
                .then(|| term.arg(0).parts(Binary::LessOrEqual).or(term.arg(0).parts(Binary::Less)))
                .flatten();
            let Some((low, high)) = sides.filter(|&(low, high)| low == read || high == read) else {
                return true;
            };
            let value = if low == read { high } else { low };
            self.0[usize::from(low == read)].push(Term { value, ..density });
            walls.push(value);
            false
        });
        (if walls.is_empty() { density.value } else { read.graph().sum(&terms) }, walls)
    }

    /// The two ends of each of `count` elements.
    pub fn combined(
        mut self,
        store: &Store<'g>,
        unknown: &Unknown<'g>,
        places: &[usize],
        count: usize,
    ) -> Outcome<[Expr<'g>; 2]> {
        for rows in &unknown.priors {
            let at = store.values(rows.position);
            let (chosen, owners): (Vec<_>, Vec<_>) = (0..rows.rows)
                .map(|row| (row, places[at.position(row)]))
                .filter(|&(_, place)| place != OUTSIDE)
                .unzip();
            let group = store.positions(owners);
            for (side, end) in self.0.iter_mut().zip(rows.prior.fixed_ends()).filter(|_| !chosen.is_empty()) {
                side.push(Term { rows: chosen.len(), group, value: store.take(&[end], &chosen)[0] });
            }
        }
        let nearest = |walls: &[Term<'g>], none: f64, nearer: Binary| {
            let (moving, fixed): (Vec<&Term>, Vec<_>) =
                walls.iter().partition(|wall| wall.value.is_random() || wall.group.is_random());
            let mut ends = vec![none; count];
            for wall in fixed {
                let [groups, values] = [wall.group, wall.value].map(|expr| store.values(expr));
                (0..wall.rows).for_each(|row| {
                    ends[groups.position(row)] = nearer.apply(ends[groups.position(row)], values.at(row))
                });
            }
            let end = moving.into_iter().try_fold(store.column(ends), |end, &wall| {
                Some(end.binary(nearer, store.placed(count, wall, none)?))
            });
            end.ok_or("many other unknowns bound it at once")
        };
        Ok([
            nearest(&self.0[0], f64::NEG_INFINITY, Binary::Max)?,
            nearest(&self.0[1], f64::INFINITY, Binary::Min)?,
        ])
    }
}

/// Whether coefficients within these bounds keep the conditional log-concave in the variable that is drawn.
pub fn is_log_concave(kernel: Kernel, is_prior: bool, [a, b]: [Interval; 2]) -> bool {
    match kernel {
        Kernel::Beta => a.low.min(b.low) >= -f64::from(is_prior),
        _ => b.high <= 0.0 && kernel != Kernel::Dirichlet,
    }
}

/// A draw of the value itself, of the log of its power, or of its logit.
pub fn draw<'g>(kernel: Kernel, coefficients: [Expr<'g>; 2], [low, high]: [Expr<'g>; 2]) -> Expr<'g> {
    let between = |curve, args: [Expr<'g>; 4]| low.graph().noise(Noise::Between(curve), &args);
    let [a, b] = kernel.parameters(coefficients);
    let (value, least, most) = match kernel {
        Kernel::Gamma(power) => {
            let [from, to] = if power > 0.0 { [low, high] } else { [high, low] }.map(|end| power * end.ln());
            ((between(Curve::Exp, [a, b, from, to]) / power).exp(), f64::MIN_POSITIVE, 1e300)
        }
        Kernel::Beta => (
            between(Curve::Softplus, [a, a + b, low.logit(), high.logit()]).logistic(),
            f64::MIN_POSITIVE,
            1f64.next_down(),
        ),
        _ => (between(Curve::HalfSquare, [coefficients[0], b, low, high]), f64::NEG_INFINITY, f64::INFINITY),
    };
    value.at_least(low.at_least(least)).at_most(high.at_most(most))
}
