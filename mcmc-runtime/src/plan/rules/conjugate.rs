//! Conjugate full conditionals on bound data: as Gibbs draws, and integrated out.
//!
//! This runs the macro's derivation ([`Series`]) on each bound factor, which confirms it for the
//! data at hand and gives the sums over rows in a form that vectorises.

use super::{ExactDraw, Outcome};
use crate::plan::colouring::colours;
use crate::plan::posterior::{Factor, Holder, Posterior, Unknown};
use crate::plan::report::Method;
use crate::store::{Batch, Store, Term, Write};
use mcmc_core::conjugacy::{Kernel, Series, Space, Statistic};
use mcmc_core::expr::{Expr, Interval, Noise, Op};
use mcmc_core::family::{beta, normal};
use std::rc::Rc;

/// Past this many rounds of draws, an update that moves the elements together is better.
const MOST_COLOURS: u32 = 8;

/// The conditionals of some elements that are independent given the rest.
pub struct Conditional<'g> {
    pub kernel: Kernel,
    pub positions: Vec<usize>,
    /// The coefficients that the prior gives each element, and those that its children add.
    prior: [Expr<'g>; 2],
    children: [Expr<'g>; 2],
    /// What the factors hold that is free of the elements.
    rest: Vec<Factor<'g>>,
}

impl<'g> Conditional<'g> {
    pub fn coefficients(&self) -> [Expr<'g>; 2] {
        [0, 1].map(|k| self.prior[k] + self.children[k])
    }

    fn parameters(&self, store: &Store<'g>) -> [Expr<'g>; 2] {
        self.kernel.parameters(self.coefficients()).map(|parameter| store.settled(parameter))
    }

    /// The first element whose conditional the data alone show to have no finite mass.
    pub fn improper_element(&self, store: &Store<'g>) -> Option<usize> {
        let needed = self.parameters(store).into_iter().skip(usize::from(self.kernel == Kernel::Normal));
        let row =
            needed.filter(|p| !p.is_random()).find_map(|p| store.values(p).find(|value| value <= 0.0))?;
        Some(self.positions[row])
    }

    fn draw(&self, posterior: &Posterior<'_, 'g>, unknown: &Unknown<'g>) -> Vec<Batch<'g>> {
        let (store, graph, rows) = (posterior.store, posterior.store.graph, self.positions.len());
        let parameters = self.parameters(store);
        let inside = |x: Expr<'g>, high: f64| x.at_least(2.0 * f64::MIN_POSITIVE).at_most(high);
        let value = match self.kernel {
            Kernel::Normal => normal::draw(graph, &parameters),
            Kernel::Gamma(power) => {
                inside((graph.noise(Noise::Gamma, &parameters[..1]) / parameters[1]).pow(1.0 / power), 1e300)
            }
            Kernel::Beta => inside(beta::draw(graph, &parameters), 1f64.next_down().next_down()),
            Kernel::Dirichlet => {
                let ln_gammas = store.stored(rows, graph.noise(Noise::LnGamma, &parameters[..1]));
                let places = posterior.places(unknown.region, &self.positions);
                let normalise = |parts: Vec<Vec<usize>>| {
                    let logs = parts
                        .iter()
                        .map(|part| store.read(ln_gammas, store.positions(part.iter().map(|&p| places[p]))));
                    let logs: Vec<_> = logs.collect();
                    let total = graph.build(Op::LogSumExp, &logs);
                    let writes = parts.iter().zip(logs).map(|(part, log)| Write {
                        region: unknown.region,
                        position: store.positions(part.iter().copied()),
                        value: inside((log - total).exp(), 1.0),
                    });
                    Batch { rows: parts[0].len(), adds: false, writes: writes.collect() }
                };
                return posterior.simplexes(unknown).into_iter().map(normalise).collect();
            }
        };
        vec![Batch::set(rows, unknown.region, store.positions(self.positions.iter().copied()), value)]
    }
}

/// The conditionals of an unknown, in sets that are drawn one after another.
pub fn conditionals<'g>(
    posterior: &Posterior<'_, 'g>,
    unknown: &Unknown<'g>,
) -> Outcome<Vec<Conditional<'g>>> {
    let space = unknown.space.clone()?;
    let holders = posterior.holders(unknown);
    if let Some(all_at_once) = derive(posterior, unknown, &holders, &unknown.positions)? {
        return Ok(vec![all_at_once]);
    }
    let tangled = || "its elements depend on one another too closely to be drawn apart".to_owned();
    let sets = colours(posterior, unknown, &holders, MOST_COLOURS)
        .filter(|_| space != Space::Simplex)
        .ok_or_else(tangled)?;
    sets.iter().map(|set| derive(posterior, unknown, &holders, set)?.ok_or_else(tangled)).collect()
}

/// Gibbs draws from an unknown's conditionals.
pub fn gibbs<'g>(
    posterior: &Posterior<'_, 'g>,
    unknown: &Rc<Unknown<'g>>,
    conditional: &Conditional<'g>,
) -> ExactDraw<'g> {
    let reason = format!("its full conditional is {}", conditional.kernel);
    ExactDraw {
        unknowns: vec![unknown.clone()],
        method: Method::Gibbs,
        reason,
        batches: conditional.draw(posterior, unknown),
        audit: None,
    }
}

/// Integrates out a gamma, beta or Dirichlet unknown. Its kernel's integral becomes a factor.
pub fn integrate<'g>(posterior: &mut Posterior<'_, 'g>, unknown: &Rc<Unknown<'g>>) -> Outcome<ExactDraw<'g>> {
    unknown.space.clone()?;
    let (store, holders) = (posterior.store, posterior.holders(unknown));
    let conditional = derive(posterior, unknown, &holders, &unknown.positions)?
        .ok_or("its elements depend on one another")?;
    let (kernel, rows) = (conditional.kernel, unknown.len());
    if kernel == Kernel::Normal || conditional.improper_element(store).is_some() {
        return Err(String::new());
    }
    if let Some(child) = posterior.continuous_child(unknown, &[]) {
        return Err(super::keep_for(child));
    }
    let Some(source) = holders.first().map(|holder| holder.factor) else { return Err(String::new()) };
    let mut factors = conditional.rest.clone();
    let [a, b] = conditional.parameters(store);
    let integral = if conditional.prior.iter().any(|coefficient| coefficient.is_random()) {
        // Unknown hyperparameters can be so large that the prior's constant and the integral
        // cancel to noise, so their ratio is formed instead.
        let is_in_family = unknown.priors.iter().all(|rows| rows.prior.is_normalised)
            && holders.iter().filter(|h| h.factor.prior_of == Some(unknown.id)).count()
                == unknown.priors.len();
        if !is_in_family {
            return Err("its prior has unknown concentrations".into());
        }
        factors.retain(|factor| factor.prior_of != Some(unknown.id));
        let priors =
            holders.iter().map(|holder| holder.factor).filter(|factor| factor.prior_of == Some(unknown.id));
        factors.extend(priors.map(|factor| factor.rewritten(factor.rows, factor.domain)));
        let ([a0, b0], [da, db]) = (kernel.parameters(conditional.prior), conditional.children);
        match kernel {
            Kernel::Gamma(power) => {
                a0.ln_rising(da / power) - a0 * (-db / b0).ln_1p() - (da / power).weigh(b.ln())
            }
            _ => beta::ln_beta_ratio([a0, b0], [da, db]),
        }
    } else {
        match kernel {
            Kernel::Gamma(power) => a.ln_gamma() - a * b.ln() - power.abs().ln(),
            Kernel::Beta => beta::ln_beta(a, b),
            _ => {
                let shape = &posterior.bound.layouts[unknown.variable].shape;
                let mut owners: Vec<usize> =
                    unknown.positions.iter().map(|&p| shape.parent(shape.rank() - 1, p)).collect();
                let mut distinct = owners.clone();
                distinct.sort_unstable();
                distinct.dedup();
                owners.iter_mut().for_each(|owner| *owner = distinct.partition_point(|other| other < owner));
                let totals =
                    store.total_by(distinct.len(), [Term { rows, group: store.positions(owners), value: a }]);
                factors.push(source.rewritten(distinct.len(), -totals.ln_gamma()));
                a.ln_gamma()
            }
        }
    };
    factors.iter_mut().for_each(|factor| factor.prior_of = factor.prior_of.filter(|&id| id != unknown.id));
    factors.push(source.rewritten(rows, integral));
    let draw = gibbs(posterior, unknown, &conditional);
    posterior.eliminate(
        &draw.unknowns,
        &holders.iter().map(|holder| holder.number).collect::<Vec<_>>(),
        factors,
    );
    Ok(ExactDraw { method: Method::Collapsed, ..draw })
}

/// The conditionals of `positions`, or nothing if they are not independent.
fn derive<'g>(
    posterior: &Posterior<'_, 'g>,
    unknown: &Unknown<'g>,
    holders: &[Holder<'g>],
    positions: &[usize],
) -> Outcome<Option<Conditional<'g>>> {
    let (store, space) = (posterior.store, unknown.space.clone()?);
    let places = posterior.places(unknown.region, positions);
    let x = store.graph.target(match space {
        Space::Line => Interval::REAL,
        Space::HalfLine => Interval::POSITIVE,
        Space::UnitInterval | Space::Simplex => Interval::open(0.0, 1.0),
    });
    let (mut statistics, mut parts, mut rest) = (Vec::new(), Vec::new(), Vec::new());
    for holder in holders {
        let refusal = || {
            let when = if holder.factor.is_original { "" } else { ", with other unknowns integrated out," };
            format!("`{}`{when} is not conjugate in it", posterior.text(&holder.factor))
        };
        if holder.is_indirect {
            return Err(refusal());
        }
        if !holder.picked.is_empty() && positions.len() < places.len() {
            return Ok(None);
        }
        for (rows, landing) in holder.by_pattern(&places) {
            let reads = landing.iter().map(|&k| holder.fixed[k].0).chain(holder.picked.iter().copied());
            let mut exprs: Vec<_> = reads.chain([holder.factor.density]).collect();
            if rows.len() < holder.factor.rows {
                exprs = store.take(&exprs, &rows);
            }
            let mut density = exprs.pop().expect("the density is last");
            exprs.sort_unstable();
            exprs.dedup();
            for &read in &exprs {
                let series = Series::of(density.replace(read, x), x).ok_or_else(refusal)?;
                statistics.extend(series.statistics());
                Kernel::fitting(space, &statistics).ok_or_else(refusal)?;
                let coefficients: Vec<_> =
                    series.statistics().filter_map(|s| series.coefficient(s)).collect();
                if store.reads(&coefficients).iter().any(|(_, other)| exprs.contains(other)) {
                    return Ok(None);
                }
                density = series.coefficient(Statistic::ONE).unwrap_or(store.constant(0.0));
                let group = store.lookup(places.iter().map(|&place| place as f64), read.arg(0));
                let is_identity = positions.iter().copied().eq(0..places.len());
                let group = if is_identity { read.arg(0) } else { store.settled(group) };
                parts.push((holder.factor.prior_of == Some(unknown.id), rows.len(), group, series));
            }
            let prior_of = holder.factor.prior_of.filter(|&id| id == unknown.id);
            rest.push(Factor { prior_of, ..holder.factor.rewritten(rows.len(), density) });
        }
    }
    let kernel = Kernel::fitting(space, &statistics).expect("every factor was found to fit");
    let total = |of_prior: bool, k: usize| {
        let terms = parts.iter().filter(|part| part.0 == of_prior).map(|&(_, rows, group, ref series)| {
            Term { rows, group, value: kernel.coefficients(series, store.constant(0.0))[k] }
        });
        store.settled(store.total_by(positions.len(), terms))
    };
    let [prior, children] = [true, false].map(|of_prior| [0, 1].map(|k| total(of_prior, k)));
    Ok(Some(Conditional { kernel, positions: positions.to_vec(), prior, children, rest }))
}
