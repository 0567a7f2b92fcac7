//! The posterior as the planner sees it: unknowns, and a sum of factors over rows.

use crate::bind::Bound;
use crate::error::{Error, Result};
use crate::store::{Region, Store, Values};
use mcmc_core::conjugacy::Space;
use mcmc_core::expr::Expr;
use mcmc_core::ir::{Fault, Measure, Prior, Role, checked};
use std::rc::Rc;

/// Marks an element that is not in a set.
pub const OUTSIDE: usize = usize::MAX;

/// The formulas for an unknown matrix are unrolled, and grow as the cube of its size.
const MOST_MATRIX_SIZE: usize = 64;

#[derive(Clone)]
pub struct Posterior<'a, 'g> {
    pub bound: &'a Bound<'g>,
    pub store: &'a Store<'g>,
    pub unknowns: Vec<Rc<Unknown<'g>>>,
    pub factors: Vec<Factor<'g>>,
    /// The unknowns that rules have taken out, whose slots hold nothing.
    pub gone: Vec<Rc<Unknown<'g>>>,
    /// The variables that may not be non-centred.
    pub centred: Vec<usize>,
    /// What holds the power of the likelihood, if it has one.
    pub power: Option<Region>,
}

/// The elements of a variable that have one kind of support. Usually that is all of them.
#[derive(Clone)]
pub struct Unknown<'g> {
    pub id: usize,
    pub name: String,
    pub variable: usize,
    pub region: Region,
    pub measure: Measure,
    pub space: std::result::Result<Space, String>,
    pub priors: Vec<PriorRows<'g>>,
    /// The elements, in the order of the priors' rows.
    pub positions: Vec<usize>,
    /// A value near its elements, about which a normal conditional is derived so that less cancels.
    pub centre: f64,
}

#[derive(Clone)]
pub struct PriorRows<'g> {
    pub rows: usize,
    pub position: Expr<'g>,
    pub prior: Prior<Expr<'g>>,
    pub density: Expr<'g>,
}

/// A log density in each of some rows.
#[derive(Clone, Copy)]
pub struct Factor<'g> {
    /// The piece of a statement that it is, or that it came from.
    pub piece: usize,
    /// Whether its rows are still the piece's.
    pub is_original: bool,
    pub rows: usize,
    pub density: Expr<'g>,
    /// The part of the density that is 0, or NaN where an argument is outside its domain.
    pub domain: Expr<'g>,
    /// The unknown whose prior it is.
    pub prior_of: Option<usize>,
}

/// How a factor reads some unknowns.
pub struct Holder<'g> {
    pub number: usize,
    pub factor: Factor<'g>,
    /// Reads at positions that the data give, with those positions.
    pub fixed: Vec<(Expr<'g>, Values)>,
    /// Reads at positions that other unknowns pick.
    pub picked: Vec<Expr<'g>>,
    /// Whether it also reads them through a derived region, such as a recurrence.
    pub is_indirect: bool,
}

impl<'g> Factor<'g> {
    /// A factor that a rule made out of this one.
    pub fn rewritten(self, rows: usize, density: Expr<'g>) -> Self {
        Self { rows, density, is_original: false, domain: density.constant(0.0), prior_of: None, ..self }
    }

    /// Factors with the same total, in which the data's share of the work is already done.
    pub fn reduced(self, store: &Store<'g>) -> impl Iterator<Item = Self> {
        store
            .terms(self.rows, self.density)
            .into_iter()
            .map(move |term| self.rewritten(term.rows, term.value))
    }
}

impl PriorRows<'_> {
    /// Whether the prior is constant on an endless range.
    fn is_flat(&self) -> bool {
        let width = self.prior.high.bounds().high - self.prior.low.bounds().low;
        let is_alone = self.prior.measure.is_separable() && self.prior.location_scale.is_none();
        is_alone && !self.density.is_random() && !self.prior.is_normalised && width == f64::INFINITY
    }
}

impl<'g> Unknown<'g> {
    pub fn len(&self) -> usize {
        self.positions.len()
    }

    pub fn is_discrete(&self) -> bool {
        self.measure == Measure::Counting
    }

    pub fn is_subset(&self) -> bool {
        self.is_discrete() && self.priors.iter().all(|rows| rows.prior.sorted_between.is_some())
    }

    pub fn is_proper(&self) -> bool {
        self.priors.iter().all(|rows| rows.prior.is_proper)
    }

    pub fn is_angle(&self) -> bool {
        self.priors.iter().any(|rows| rows.prior.is_periodic)
    }

    /// The least and the greatest value that any element can take.
    pub fn hull(&self) -> (f64, f64) {
        let ends =
            self.priors.iter().map(|rows| (rows.prior.low.bounds().low, rows.prior.high.bounds().high));
        ends.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), (a, b)| (low.min(a), high.max(b)))
    }
}

impl<'a, 'g> Posterior<'a, 'g> {
    pub fn new(bound: &'a Bound<'g>) -> Result<Self> {
        let (mut unknowns, mut factors) = (Vec::<Unknown>::new(), Vec::new());
        let mut latest = vec![None; bound.layouts.len()];
        for (number, piece) in bound.pieces.iter().enumerate() {
            let (statement, rows) = (&piece.statement, piece.runs.len());
            let mut prior_of =
                if let Role::Share { variable } = statement.role { latest[variable] } else { None };
            if let Role::Unknown { variable, ref prior, .. } = statement.role {
                let (measure, space) = (prior.measure, Space::of(prior));
                let is_alike = |other: &Unknown| {
                    other.variable == variable && other.measure == measure && other.space == space
                };
                let id = *prior_of.insert(unknowns.iter().position(is_alike).unwrap_or(unknowns.len()));
                if id == unknowns.len() {
                    let (name, region) =
                        (bound.model.variables[variable].name.clone(), bound.layouts[variable].unknowns);
                    unknowns.push(Unknown {
                        id,
                        name,
                        variable,
                        region,
                        measure,
                        space,
                        priors: Vec::new(),
                        positions: Vec::new(),
                        centre: 0.0,
                    });
                }
                latest[variable] = prior_of;
                let positions = bound.store.values(piece.position);
                unknowns[id].positions.extend((0..rows).map(|row| positions.position(row)));
                unknowns[id].priors.push(PriorRows {
                    rows,
                    position: piece.position,
                    prior: prior.clone(),
                    density: statement.density,
                });
            }
            let on_arguments = statement.checks.iter().filter(|check| check.fault != Fault::Support);
            let as_wall = |fault| if fault == Fault::Invalid { Fault::Domain } else { fault };
            let domain = checked(
                bound.store.constant(0.0),
                on_arguments.map(|check| (check.holds, as_wall(check.fault))),
            );
            factors.push(Factor {
                piece: number,
                is_original: true,
                rows,
                density: statement.checked_density(),
                domain,
                prior_of,
            });
        }
        factors.retain(|factor| !factor.density.is(0.0));
        for id in 0..unknowns.len() {
            let (variable, first, count) =
                (unknowns[id].variable, unknowns[id].positions[0], unknowns[id].len());
            if unknowns.iter().filter(|other| other.variable == variable).count() > 1 {
                let rest = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
                unknowns[id].name = bound.name(variable, first) + &rest;
            }
        }
        let unknowns = unknowns.into_iter().map(Rc::new).collect();
        let mut posterior = Self {
            bound,
            store: &bound.store,
            unknowns,
            factors,
            gone: Vec::new(),
            centred: Vec::new(),
            power: None,
        };
        posterior.refuse_unconstrained()?;
        posterior.refuse_large_matrices()?;
        super::rules::zero_sum::restate(&mut posterior);
        Ok(posterior)
    }

    /// Refuses an element with a flat prior that nothing else holds.
    fn refuse_unconstrained(&self) -> Result<()> {
        for unknown in &self.unknowns {
            for rows in unknown.priors.iter().filter(|rows| rows.is_flat()) {
                let holders = self.holders(unknown);
                let mut is_held = vec![
                    holders.iter().any(|h| h.is_indirect || !h.picked.is_empty());
                    self.store.slots(unknown.region).len()
                ];
                for holder in &holders {
                    for (_, positions) in &holder.fixed {
                        (0..holder.factor.rows).for_each(|row| is_held[positions.position(row)] = true);
                    }
                }
                let positions = self.store.values(rows.position);
                if let Some(row) = positions.find(|position| !is_held[position as usize]) {
                    return Err(Error::Improper {
                        name: self.bound.name(unknown.variable, positions.position(row)),
                    });
                }
            }
        }
        Ok(())
    }

    fn refuse_large_matrices(&self) -> Result<()> {
        for unknown in self
            .unknowns
            .iter()
            .filter(|unknown| matches!(unknown.measure, Measure::Covariance | Measure::Correlation))
        {
            if let Some((size, _)) = self.matrices(unknown).pop().filter(|&(size, _)| size > MOST_MATRIX_SIZE)
            {
                let statement =
                    self.bound.model.definitions(unknown.variable).next().map_or("", |(_, s)| &s.text).into();
                let message = format!(
                    "{} has {size} rows, and the limit for an unknown matrix is {MOST_MATRIX_SIZE}",
                    unknown.name
                );
                return Err(Error::Data { problem: crate::error::Problem::TooLarge, message, statement });
            }
        }
        Ok(())
    }

    /// Whether an unknown is a variable's own elements, and not a change of them.
    pub fn is_as_written(&self, unknown: &Unknown<'g>) -> bool {
        self.bound.layouts[unknown.variable].unknowns == unknown.region
    }

    pub fn element_name(&self, unknown: &Unknown<'g>, position: usize) -> String {
        if self.is_as_written(unknown) {
            self.bound.name(unknown.variable, position)
        } else {
            unknown.name.clone()
        }
    }

    /// The names of the variables that have an improper prior.
    pub fn with_flat_priors(&self) -> Vec<&'a str> {
        let flat = self.unknowns.iter().filter(|unknown| unknown.priors.iter().any(PriorRows::is_flat));
        flat.map(|unknown| self.bound.model.variables[unknown.variable].name.as_str()).collect()
    }

    /// The number of scalar unknowns. A subset counts as one, since its members move on one density.
    pub fn size(&self) -> usize {
        self.unknowns.iter().map(|unknown| if unknown.is_subset() { 1 } else { unknown.len() }).sum()
    }

    pub fn text(&self, factor: &Factor<'g>) -> &'a str {
        &self.bound.pieces[factor.piece].statement.text
    }

    /// For each position of a region, its place in `positions`, or [`OUTSIDE`].
    pub fn places(&self, region: Region, positions: &[usize]) -> Vec<usize> {
        let mut places = vec![OUTSIDE; self.store.slots(region).len()];
        positions.iter().enumerate().for_each(|(place, &position)| places[position] = place);
        places
    }

    /// The factors that read any element of an unknown.
    pub fn holders(&self, unknown: &Unknown<'g>) -> Vec<Holder<'g>> {
        self.holders_among(&self.factors, unknown.region, &unknown.positions)
    }

    /// Whether a factor reads both this unknown and a discrete one of another variable.
    pub fn meets_another_discrete(&self, unknown: &Unknown<'g>) -> bool {
        let is_other = |region: Region| {
            region != unknown.region && self.unknowns.iter().any(|u| u.is_discrete() && u.region == region)
        };
        self.holders(unknown).iter().any(|holder| {
            self.store.reads(&[holder.factor.density]).iter().any(|&(region, _)| is_other(region))
        })
    }

    /// Whether a read is sure to find a value: none that it may land on has been integrated out.
    pub fn can_read(&self, region: Region, read: Expr<'g>) -> bool {
        let upstream = self.store.upstream([region]);
        self.gone.iter().all(|gone| {
            let misses = || {
                let places = self.places(region, &gone.positions);
                !read.arg(0).is_random()
                    && self
                        .store
                        .values(read.arg(0))
                        .iter()
                        .all(|position| places[position as usize] == OUTSIDE)
            };
            !upstream.contains(&gone.region) && (gone.region != region || misses())
        })
    }

    /// The name of a continuous unknown, outside `except`, whose prior reads this one. Integrating
    /// this one out would tie that one's elements together, and leave a funnel that no change of
    /// coordinates removes.
    pub fn continuous_child(&self, unknown: &Unknown<'g>, except: &[Rc<Unknown<'g>>]) -> Option<&str> {
        let children: Vec<usize> =
            self.holders(unknown).iter().filter_map(|holder| holder.factor.prior_of).collect();
        let stays = |other: &Unknown| other.id != unknown.id && except.iter().all(|gone| gone.id != other.id);
        let child = self
            .unknowns
            .iter()
            .find(|other| children.contains(&other.id) && !other.is_discrete() && stays(other))?;
        Some(&child.name)
    }

    /// A few of the observed values, spread over the rows.
    pub fn landmarks(&self) -> Vec<f64> {
        let observed = self.bound.pieces.iter().filter_map(|piece| match piece.statement.role {
            Role::Evidence { observed } => observed,
            _ => None,
        });
        let few =
            |values: Values| values.iter().step_by(values.iter().len().div_ceil(64)).collect::<Vec<_>>();
        observed.flat_map(|observed| few(self.store.values(observed))).collect()
    }

    /// Those of `factors` that read any of some positions of a region.
    pub fn holders_among(
        &self,
        factors: &[Factor<'g>],
        region: Region,
        positions: &[usize],
    ) -> Vec<Holder<'g>> {
        let is_whole = positions.len() == self.store.slots(region).len();
        let places = if is_whole { Vec::new() } else { self.places(region, positions) };
        let holder = |(number, &factor): (usize, &Factor<'g>)| {
            let reads = self.store.reads(&[factor.density]);
            let is_indirect = self.store.upstream(reads.iter().map(|&(source, _)| source)).contains(&region);
            let own = reads.into_iter().filter(|&(source, _)| source == region).map(|(_, read)| read);
            let (picked, fixed): (Vec<_>, Vec<_>) = own.partition(|read| read.arg(0).is_random());
            let fixed = fixed.into_iter().map(|read| (read, self.store.values(read.arg(0))));
            let fixed: Vec<_> = fixed
                .filter(|(_, at)| is_whole || at.find(|p| places[p as usize] != OUTSIDE).is_some())
                .collect();
            (is_indirect || !picked.is_empty() || !fixed.is_empty()).then_some(Holder {
                number,
                factor,
                fixed,
                picked,
                is_indirect,
            })
        };
        factors.iter().enumerate().filter_map(holder).collect()
    }

    /// Takes unknowns out, and puts `new` in place of the factors with these numbers.
    pub fn eliminate(&mut self, unknowns: &[Rc<Unknown<'g>>], old: &[usize], new: Vec<Factor<'g>>) {
        self.unknowns.retain(|kept| unknowns.iter().all(|gone| gone.id != kept.id));
        self.gone.extend_from_slice(unknowns);
        let kept = self
            .factors
            .iter()
            .enumerate()
            .filter(|(number, _)| !old.contains(number))
            .map(|(_, &factor)| factor);
        self.factors = kept.chain(new).filter(|factor| factor.rows > 0 && !factor.density.is(0.0)).collect();
    }

    /// The matrices of an unknown, grouped by size: each size, and where each matrix begins.
    pub fn matrices(&self, unknown: &Unknown<'g>) -> Vec<(usize, Vec<usize>)> {
        let shape = &self.bound.layouts[unknown.variable].shape;
        let (depth, places) = (shape.rank() - 2, self.places(unknown.region, &unknown.positions));
        let mut by_size = std::collections::BTreeMap::<usize, Vec<usize>>::new();
        for rows in (0..shape.count(depth))
            .map(|matrix| shape.children(depth, matrix))
            .filter(|rows| !rows.is_empty())
        {
            let first = shape.children(depth + 1, rows.start);
            if first.clone().last().is_some_and(|corner| places[corner] != OUTSIDE) {
                by_size.entry(rows.len()).or_default().push(first.start);
            }
        }
        by_size.into_iter().collect()
    }

    /// The simplexes of an unknown, grouped by length: for each length, the positions of each part.
    pub fn simplexes(&self, unknown: &Unknown<'g>) -> Vec<Vec<Vec<usize>>> {
        let shape = &self.bound.layouts[unknown.variable].shape;
        let places = self.places(unknown.region, &unknown.positions);
        let mut by_length = std::collections::BTreeMap::new();
        let rows = (0..shape.count(shape.rank() - 1)).map(|row| shape.children(shape.rank() - 1, row));
        for row in rows.filter(|row| !row.is_empty() && places[row.start] != OUTSIDE) {
            let parts = by_length.entry(row.len()).or_insert_with(|| vec![Vec::new(); row.len()]);
            parts.iter_mut().zip(row).for_each(|(part, position): (&mut Vec<usize>, _)| part.push(position));
        }
        by_length.into_values().collect()
    }
}

impl<'g> Holder<'g> {
    /// The rows, split by which of the fixed reads land on an element that has a place.
    pub fn by_pattern(&self, places: &[usize]) -> Vec<(Vec<usize>, Vec<usize>)> {
        let lands = |read: usize, row: usize| places[self.fixed[read].1.position(row)] != OUTSIDE;
        let mut parts = vec![((0..self.factor.rows).collect::<Vec<_>>(), Vec::new())];
        for read in 0..self.fixed.len() {
            parts = parts
                .into_iter()
                .flat_map(|(rows, reads)| {
                    let (hits, misses): (Vec<_>, Vec<_>) = rows.iter().partition(|&&row| lands(read, row));
                    [(hits, [&reads[..], &[read]].concat()), (misses, reads)]
                })
                .filter(|(rows, _)| !rows.is_empty())
                .collect();
        }
        parts
    }
}
