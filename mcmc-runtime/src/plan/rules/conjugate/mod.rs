//! Conjugate full conditionals on bound data: as Gibbs draws, and integrated out.
//!
//! This runs the macro's derivation ([`Series`]) on each bound factor, which confirms it for the
//! data at hand and gives the sums over rows in a form that vectorises.

mod ends;
mod integral;
mod unfold;

pub use integral::{integrate, integrate_even_normal};

use super::{ExactDraw, Outcome};
use crate::plan::colouring::colours;
use crate::plan::coordinates::TINY;
use crate::plan::posterior::{Factor, Holder, Posterior, Unknown};
use crate::store::{Batch, Store, Term, Write};
use crate::update::Method;
use ends::Ends;
use mcmc_core::conjugacy::{Kernel, Series, Space, Statistic};
use mcmc_core::expr::{Expr, Interval, Noise, Op};
use mcmc_core::family::{beta, normal};
use mcmc_core::ir::Measure;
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
    /// The least and the greatest value of each element, if it is truncated.
    pub ends: Option<[Expr<'g>; 2]>,
    /// What the factors hold that is free of the elements.
    rest: Vec<Factor<'g>>,
}

impl<'g> Conditional<'g> {
    pub fn coefficients(&self) -> [Expr<'g>; 2] {
        [0, 1].map(|k| self.prior[k] + self.children[k])
    }

    pub fn parameters(&self, store: &Store<'g>) -> [Expr<'g>; 2] {
        self.kernel.parameters(self.coefficients()).map(|parameter| store.settled(parameter))
    }

    /// The first element whose conditional the data alone show to have no finite mass.
    pub fn improper_element(&self, store: &Store<'g>) -> Option<usize> {
        let needed = self.parameters(store).into_iter().skip(usize::from(self.kernel == Kernel::Normal));
        let row = needed
            .filter(|p| !p.is_random() && self.ends.is_none())
            .find_map(|p| store.values(p).find(|value| value <= 0.0))?;
        Some(self.positions[row])
    }

    pub fn gibbs(&self, posterior: &Posterior<'_, 'g>, unknown: &Rc<Unknown<'g>>) -> ExactDraw<'g> {
        let truncated = if self.ends.is_some() { ", truncated" } else { "" };
        let reason = match (self.kernel, self.parameters(posterior.store)[1].is(0.0)) {
            (Kernel::Gamma(_), true) => "its full conditional is a power law, as the Pareto is".into(),
            (kernel, _) => format!("its full conditional is {kernel}{truncated}"),
        };
        ExactDraw {
            unknowns: vec![unknown.clone()],
            method: Method::Gibbs,
            reason,
            batches: self.draw(posterior, unknown),
            audit: None,
        }
    }

    fn draw(&self, posterior: &Posterior<'_, 'g>, unknown: &Unknown<'g>) -> Vec<Batch<'g>> {
        let (store, graph, rows) = (posterior.store, posterior.store.graph, self.positions.len());
        let parameters = self.parameters(store);
        let inside = |x: Expr<'g>, high: f64| x.at_least(TINY).at_most(high);
        let value = match (self.kernel, self.ends) {
            (kernel, Some(ends)) => {
                ends::draw(kernel, self.coefficients(), ends.map(|end| end - centre(unknown)))
                    + centre(unknown)
            }
            (Kernel::Normal, _) => normal::draw(graph, &parameters) + centre(unknown),
            (Kernel::Gamma(power), _) => {
                inside((graph.noise(Noise::Gamma, &parameters[..1]) / parameters[1]).pow(1.0 / power), 1e300)
            }
            (Kernel::Beta, _) => inside(beta::draw(graph, &parameters), 1f64.next_down().next_down()),
            (Kernel::Dirichlet, _) => {
                let ln_gammas = store.stored(rows, graph.noise(Noise::LnGamma, &parameters[..1]));
                let places = posterior.places(unknown.region, &self.positions);
                let normalise = |parts: Vec<Vec<usize>>| {
                    let logs = parts
                        .iter()
                        .map(|part| store.read(ln_gammas, store.positions(part.iter().map(|&p| places[p]))));
                    let logs: Vec<_> = logs.collect();
                    let total = graph.build(Op::LogSumExp, &logs);
                    // Tiny shapes give logs so large that their total is rounded, so this normalises again.
                    let shares: Vec<_> = logs.iter().map(|&log| (log - total).exp()).collect();
                    let scale = graph.sum(&shares).recip();
                    let writes = parts.iter().zip(shares).map(|(part, share)| Write {
                        region: unknown.region,
                        position: store.positions(part.iter().copied()),
                        value: inside(share * scale, 1.0),
                    });
                    Batch::several(parts[0].len(), false, writes.collect())
                };
                return posterior.simplexes(unknown).into_iter().map(normalise).collect();
            }
        };
        vec![Batch::set(rows, unknown.region, store.positions(self.positions.iter().copied()), value)]
    }
}

/// What a conditional is derived about. Only a whole line can be shifted.
fn centre(unknown: &Unknown) -> f64 {
    if unknown.space == Ok(Space::Line) { unknown.centre } else { 0.0 }
}

/// The conditionals of an unknown, in sets that are drawn one after another.
pub fn conditionals<'g>(
    posterior: &Posterior<'_, 'g>,
    unknown: &Unknown<'g>,
) -> Outcome<Vec<Conditional<'g>>> {
    let holders = posterior.holders(unknown);
    if let Some(all_at_once) = derive(posterior, unknown, &holders, &unknown.positions)? {
        return Ok(vec![all_at_once]);
    }
    let tangled = || "its elements depend on one another too closely to be drawn apart".to_owned();
    let sets = colours(posterior, unknown, &holders, MOST_COLOURS)
        .filter(|_| unknown.measure.is_separable())
        .ok_or_else(tangled)?;
    sets.iter().map(|set| derive(posterior, unknown, &holders, set)?.ok_or_else(tangled)).collect()
}

/// The conditionals of `positions`, or nothing if they are not independent.
fn derive<'g>(
    posterior: &Posterior<'_, 'g>,
    unknown: &Unknown<'g>,
    holders: &[Holder<'g>],
    positions: &[usize],
) -> Outcome<Option<Conditional<'g>>> {
    let (store, (low, high)) = (posterior.store, unknown.hull());
    // The supports of the families that this one lies within, narrowest first.
    let spaces: &[Space] = match unknown.measure {
        Measure::Continuous if low >= 0.0 && high <= 1.0 => {
            &[Space::UnitInterval, Space::HalfLine, Space::Line]
        }
        Measure::Continuous if low >= 0.0 => &[Space::HalfLine, Space::Line],
        Measure::Continuous => &[Space::Line],
        _ => &[unknown.space.clone()?],
    };
    let fitting = |statistics: &[Statistic]| {
        spaces.iter().find_map(|&space| Some((space, Kernel::fitting(space, statistics)?)))
    };
    let (places, x) =
        (posterior.places(unknown.region, positions), store.graph.target(Interval::open(low, high)));
    let mut ends = Ends::default();
    let unfolded = unfold::unfolded(posterior, unknown, holders);
    let holders = unfolded.as_deref().unwrap_or(holders);
    let (mut statistics, mut parts, mut rest) = (Vec::new(), Vec::new(), Vec::new());
    for holder in holders {
        let refusal = || {
            let when = if holder.factor.is_original { "" } else { ", as other rules have left it," };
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
                let group = store.lookup(places.iter().map(|&place| place as f64), read.arg(0));
                let is_identity = positions.iter().copied().eq(0..places.len());
                let group = if is_identity { read.arg(0) } else { store.settled(group) };
                let (open, walls) = ends.take_walls(Term { rows: rows.len(), group, value: density }, read);
                let series = Series::of(open.replace(read, x + centre(unknown)), x).ok_or_else(refusal)?;
                statistics.extend(series.statistics());
                fitting(&statistics).ok_or_else(refusal)?;
                let given: Vec<_> =
                    series.statistics().filter_map(|s| series.coefficient(s)).chain(walls).collect();
                if store.reads(&given).iter().any(|(_, other)| exprs.contains(other)) {
                    return Ok(None);
                }
                density = series.coefficient(Statistic::ONE).unwrap_or(store.constant(0.0));
                parts.push((holder.factor.prior_of == Some(unknown.id), rows.len(), group, series));
            }
            let prior_of = holder.factor.prior_of.filter(|&id| id == unknown.id);
            rest.push(Factor { prior_of, ..holder.factor.rewritten(rows.len(), density) });
        }
    }
    let (space, kernel) = fitting(&statistics).expect("every factor was found to fit");
    let is_truncated = unknown.space != Ok(space) || !ends.is_empty();
    let is_concave = |(is_prior, .., series): &(bool, _, _, Series<'g>)| {
        ends::is_log_concave(
            kernel,
            *is_prior,
            kernel.coefficients(series, store.constant(0.0)).map(|c| store.settled(c).bounds()),
        )
    };
    if is_truncated && !parts.iter().all(is_concave) {
        return Err("it is confined to a range, in which its density may not be log-concave".into());
    }
    let ends = is_truncated.then(|| ends.combined(store, unknown, &places, positions.len())).transpose()?;
    let total = |of_prior: bool, k: usize| {
        let terms = parts.iter().filter(|part| part.0 == of_prior).map(|&(_, rows, group, ref series)| {
            Term { rows, group, value: kernel.coefficients(series, store.constant(0.0))[k] }
        });
        store.settled(store.total_by(positions.len(), terms))
    };
    let [prior, children] = [true, false].map(|of_prior| [0, 1].map(|k| total(of_prior, k)));
    Ok(Some(Conditional { kernel, positions: positions.to_vec(), prior, children, ends, rest }))
}
