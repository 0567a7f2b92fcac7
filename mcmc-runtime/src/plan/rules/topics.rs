//! Finds labels that do nothing but pick among Dirichlet probabilities, as a topic model's do.

use super::{ExactDraw, Outcome, conjugate};
use crate::plan::posterior::{OUTSIDE, Posterior, Unknown};
use crate::store::Region;
use crate::update::topics::{Table, Topics};
use mcmc_core::conjugacy::{Series, Statistic};
use mcmc_core::expr::{Expr, Interval, Op};
use mcmc_core::ir::Measure;
use std::collections::BTreeMap;
use std::rc::Rc;

const MOST_TOPICS: f64 = 4096.0;

pub struct Found<'g> {
    pub topics: Topics,
    /// Derived regions that the tables read.
    pub concentrations: Vec<Region>,
    /// The draws of the probabilities, which must come next.
    pub draws: Vec<ExactDraw<'g>>,
}

/// For each label, the position that it picks when it is 0; and the step from one value to the next.
struct Picks {
    firsts: Vec<usize>,
    stride: Option<usize>,
}

pub fn find<'g>(posterior: &Posterior<'_, 'g>, labels: &Rc<Unknown<'g>>) -> Outcome<Found<'g>> {
    let (store, (low, high)) = (posterior.store, labels.hull());
    let is_plain = labels.priors.iter().all(|rows| rows.prior.low.is(0.0) && rows.prior.high.is(high));
    if !(is_plain && low == 0.0 && (1.0..MOST_TOPICS).contains(&high)) {
        return Err("it is not a label with one fixed range from 0".into());
    }
    let (count, places, holders) =
        (high as usize + 1, posterior.places(labels.region, &labels.positions), posterior.holders(labels));
    let simplexes: Vec<_> = posterior
        .unknowns
        .iter()
        .filter(|u| u.measure == Measure::Simplex && u.len() == store.slots(u.region).len())
        .collect();
    let mut picks = BTreeMap::new();
    for holder in &holders {
        let refusal = || {
            format!(
                "`{}` does more than pick one Dirichlet probability with it",
                posterior.text(&holder.factor)
            )
        };
        let ([(label, at)], [], false) = (&holder.fixed[..], &holder.picked[..], holder.is_indirect) else {
            return Err(refusal());
        };
        let read = picked_read(posterior, holder.factor.density, labels.region).ok_or_else(refusal)?;
        let number =
            simplexes.iter().position(|simplex| read.op() == Op::Read(simplex.region)).ok_or_else(refusal)?;
        let Picks { firsts, stride } = picks
            .entry(number)
            .or_insert_with(|| Picks { firsts: vec![OUTSIDE; labels.len()], stride: None });
        let position = |k: usize| {
            let position = store
                .substitute(&[read.arg(0)], |node| (node == *label).then(|| store.constant(k as f64)))[0];
            (!position.is_random()).then(|| store.values_at(position, &[])).ok_or_else(refusal)
        };
        let (first, rows) = (position(0)?, 0..holder.factor.rows);
        let step = *stride.get_or_insert((position(1)?.at(0) - first.at(0)) as usize);
        for k in 0..count {
            let picked = position(k)?;
            rows.clone()
                .all(|row| picked.at(row) == first.at(row) + (k * step) as f64)
                .then_some(())
                .ok_or_else(refusal)?;
        }
        for row in rows {
            let slot = firsts
                .get_mut(places[at.position(row)])
                .filter(|slot| **slot == OUTSIDE)
                .ok_or_else(refusal)?;
            *slot = first.position(row);
        }
    }

    let mut without = posterior.clone();
    without.eliminate(&[], &holders.iter().map(|holder| holder.number).collect::<Vec<_>>(), Vec::new());
    let regions: Vec<Region> = picks.keys().map(|&number| simplexes[number].region).collect();
    let (mut tables, mut concentrations, mut draws) = (Vec::new(), Vec::new(), Vec::new());
    for (number, Picks { firsts, stride }) in picks {
        let (simplex, shape) =
            (simplexes[number], &posterior.bound.layouts[simplexes[number].variable].shape);
        let tangled = || format!("its labels do not pick from {} in a regular way", simplex.name);
        let prior = conjugate::conditionals(&without, simplex)?[0].parameters(store)[0];
        if store.depends(prior, &regions) || firsts.contains(&OUTSIDE) {
            return Err(tangled());
        }
        let (region, places) =
            (store.stored(simplex.len(), prior), posterior.places(simplex.region, &simplex.positions));
        let slots = places.iter().map(|place| store.slots(region).start + place).collect();
        let owners = (0..simplex.len()).map(|position| shape.parent(shape.rank() - 1, position)).collect();
        tables.push(Table::new(&firsts, stride.unwrap_or(0), count, slots, owners).ok_or_else(tangled)?);
        concentrations.push(region);
        draws.push(conjugate::conditionals(posterior, simplex)?[0].gibbs(posterior, simplex));
    }
    let slots = labels.positions.iter().map(|position| store.slots(labels.region).start + position).collect();
    (!tables.is_empty())
        .then_some(Found { topics: Topics { slots, count, tables }, concentrations, draws })
        .ok_or("nothing reads it".into())
}

/// The read whose log is all that a density holds of the labels or of anything else unknown.
fn picked_read<'g>(posterior: &Posterior<'_, 'g>, density: Expr<'g>, labels: Region) -> Option<Expr<'g>> {
    let (store, x) = (posterior.store, posterior.store.graph.target(Interval::POSITIVE));
    let (_, read) =
        store.reads(&[density]).into_iter().rfind(|&(_, read)| store.depends(read.arg(0), &[labels]))?;
    let series = Series::of(density.replace(read, x), x)?;
    let is_log =
        series.statistics().all(|s| s == Statistic::Ln) && series.coefficient(Statistic::Ln)?.is(1.0);
    (is_log && series.coefficient(Statistic::ONE).is_none_or(|rest| !rest.is_random())).then_some(read)
}
