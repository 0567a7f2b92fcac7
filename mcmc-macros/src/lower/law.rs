//! A family with its arguments and modifiers, and the densities and draws that follow from them.

use super::domain::check;
use super::indexing::Ends;
use mcmc_core::expr::{Expr, Graph, Noise};
use mcmc_core::family::{Family, Tails, user};
use mcmc_core::ir::{Check, Fault, Kind};

/// A log density, and its checks.
pub type Term<'g> = (Expr<'g>, Vec<Check<Expr<'g>>>);

/// One family with its arguments.
#[derive(Clone)]
pub struct Distribution<'g> {
    pub family: &'static Family,
    /// The canonical arguments.
    pub args: Vec<Expr<'g>>,
    /// The scalar arguments as written.
    pub written: Vec<(String, Expr<'g>)>,
    pub checks: Vec<Check<Expr<'g>>>,
    pub truncation: Region<'g>,
    pub weight: Option<Expr<'g>>,
    /// If a modifier makes a vector of draws: how, and its length.
    pub joining: Option<(Joining, Expr<'g>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Joining {
    Ordered,
    SumToZero,
}

/// The least and the greatest value of a range, where it has them.
#[derive(Clone, Copy, Default)]
pub struct Region<'g> {
    pub low: Option<Expr<'g>>,
    pub high: Option<Expr<'g>>,
}

impl<'g> Region<'g> {
    pub fn of(Ends { from, to, is_inclusive }: Ends<'g>, step: Expr<'g>) -> Self {
        Self { low: from, high: to.map(|to| if is_inclusive { to } else { to - step }) }
    }

    pub fn intersect(self, other: Self) -> Self {
        let low = [self.low, other.low].into_iter().flatten().reduce(Expr::at_least);
        Self { low, high: [self.high, other.high].into_iter().flatten().reduce(Expr::at_most) }
    }

    /// Whether it holds any value, given the gap between values.
    pub fn is_inhabited(low: Expr<'g>, high: Expr<'g>, step: Expr<'g>) -> Expr<'g> {
        step.select(low.less_or_equal(high), low.less(high))
    }

    pub fn is_everything(self) -> bool {
        self.low.is_none() && self.high.is_none()
    }
}

impl<'g> Distribution<'g> {
    pub fn new(family: &'static Family, args: Vec<Expr<'g>>) -> Self {
        let (written, checks, truncation) = Default::default();
        Self { family, args, written, checks, truncation, weight: None, joining: None }
    }

    pub fn is_users(&self) -> bool {
        *self.family == user::USER
    }

    /// The gap between values: 1 if it is discrete, and otherwise 0.
    pub fn step(&self, graph: &'g Graph) -> Expr<'g> {
        if self.is_users() {
            self.args[user::IS_DISCRETE]
        } else {
            graph.constant(f64::from(self.family.law.kind != Kind::Real))
        }
    }

    /// A draw: the family's own, or by inverting the CDF.
    pub fn draw(&self, graph: &'g Graph) -> Option<Expr<'g>> {
        let (law, zero) = (&self.family.law, graph.constant(0.0));
        if let Some(draw) = law.draw.filter(|_| self.truncation.is_everything()) {
            return Some(draw(graph, &self.args));
        }
        let (low, high) = self.support(graph);
        let is_endless = low.is(f64::NEG_INFINITY) || high.is(f64::INFINITY);
        if if law.is_proper { law.tails.is_none() } else { is_endless } {
            return None;
        }
        let goal = graph.noise(Noise::Uniform, &[]).ln() + self.ln_normaliser(zero);
        let ln_mass = |region| self.ln_mass(region, zero).expect("the family has a CDF");
        let found = graph.search((low, high), law.kind != Kind::Real, |x| {
            let is_reached = goal.less_or_equal(ln_mass(Region { high: Some(x), ..self.truncation }));
            if law.kind == Kind::Real || law.draw.is_some() {
                return is_reached;
            }
            // Listed probabilities may add up to less than the goal, and the last of them may be 0.
            is_reached.or(ln_mass(Region { low: Some(x + 1.0), high: None }).equals(f64::NEG_INFINITY))
        });
        // A search ends somewhere even if the CDF is undefined.
        let are_finite = self.written.iter().map(|(_, value)| value.abs().less(f64::INFINITY));
        Some(are_finite.fold(zero + 1.0, Expr::and).select(found, f64::NAN))
    }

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
        let step = self.step(zero.graph());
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

    pub fn support(&self, graph: &'g Graph) -> (Expr<'g>, Expr<'g>) {
        let [low, high] = [self.family.law.low, self.family.law.high].map(|end| end.of(graph, &self.args));
        let both = self.truncation.intersect(Region { low: Some(low), high: Some(high) });
        (both.low.unwrap_or(low), both.high.unwrap_or(high))
    }

    /// The term of something that was seen. A value that is missing says nothing, so it has no weight.
    pub fn weighed(&self, (density, checks): Term<'g>) -> Term<'g> {
        (self.weight.map_or(density, |weight| weight.weigh(density)), checks)
    }

    pub fn support_check(&self, holds: Expr<'g>, subject: (String, Expr<'g>)) -> Check<Expr<'g>> {
        let truncated = if self.truncation.is_everything() { "" } else { "the truncated " };
        let complaint = format!("is outside the support of {truncated}{}", self.family.name);
        let mut arguments = self.written.clone();
        if let mcmc_core::family::End::Length(position, extra) = self.family.law.high {
            arguments.push(("last class".into(), self.args[position].length() + extra));
        }
        Check { arguments, ..check(holds, Fault::Support, subject, complaint) }
    }

    pub fn ln_normaliser(&self, zero: Expr<'g>) -> Expr<'g> {
        let ln_mass = self.ln_mass(self.truncation, zero).expect("only families with a CDF are truncated");
        // Absurdly far in a tail, the density and the mass cancel to noise. This keeps that noise below zero.
        if ln_mass.is_random() { (1.0 - 1e-13) * ln_mass } else { ln_mass }
    }

    /// The density at `x`. Ends that no unknown moves are checked only if `checks_fixed_ends`.
    pub fn at(&self, x: Expr<'g>, name: &str, checks_fixed_ends: bool) -> Term<'g> {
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
    pub fn within(&self, region: Region<'g>, name: &str, zero: Expr<'g>) -> Term<'g> {
        let ln_mass = self.ln_mass(region.intersect(self.truncation), zero).expect("the family has a CDF");
        let (least, most) = self.support(zero.graph());
        let (low, high) = (
            region.low.map_or(least, |low| low.at_least(least)),
            region.high.map_or(most, |high| high.at_most(most)),
        );
        let holds = Region::is_inhabited(low, high, self.step(zero.graph()));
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
