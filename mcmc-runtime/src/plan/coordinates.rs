//! Unconstrained coordinates for a set of unknowns.
//!
//! A half-line takes a log, an interval a logit, and a simplex its log ratios to the last part.
//!
//! An effect with a normal prior N(μ, 1/τ), whose μ or τ moves with it, is partly non-centred:
//! x = m + u/√(τ + I), where m = (τμ + J)/(τ + I). Warm-up sets I and J so that the likelihood is
//! about exp(Jx − ½Ix²). With I = 0 this is the usual non-centring, and with large I it is the
//! centred form; in between it removes the funnel of both (Papaspiliopoulos, Roberts and Sköld 2007).

use super::posterior::{OUTSIDE, Posterior, PriorRows, Unknown};
use crate::store::{Batch, Region, Store, Term, Write};
use mcmc_core::conjugacy::{Kernel, Series, Space};
use mcmc_core::expr::{Expr, Interval, Op, Unary};
use mcmc_core::ir::Measure;
use rustc_hash::FxHashMap;
use std::rc::Rc;

pub struct Coordinates<'g> {
    pub region: Region,
    /// The unknown's region and position that each coordinate stands for.
    pub elements: Vec<(Region, usize)>,
    /// The coordinates that are logs or logits.
    pub transformed: Vec<usize>,
    /// The unknowns from the coordinates, and the reverse.
    pub constrain: Vec<Batch<'g>>,
    pub unconstrain: Vec<Batch<'g>>,
    /// The log Jacobian, grouped by coordinate.
    pub jacobian: Vec<Term<'g>>,
    /// I and then J, for each coordinate, and the batches that measure them into another region.
    pub tuning: Option<(Region, Region, Vec<Batch<'g>>)>,
    /// Formulas that may stand in for reads, and for each region, each position's formula and row.
    formulas: Vec<(usize, Expr<'g>)>,
    sources: FxHashMap<Region, Vec<(usize, usize)>>,
}

/// A value from a coordinate, the log of its derivative, and the coordinate from the stored value.
struct Map<'g> {
    value: Expr<'g>,
    ln_slope: Expr<'g>,
    inverse: Expr<'g>,
}

impl<'g> Coordinates<'g> {
    fn new(store: &Store<'g>, size: usize) -> Self {
        let (transformed, elements, constrain, unconstrain, jacobian, formulas, sources) = Default::default();
        Self {
            region: store.region(size, Interval::REAL),
            transformed,
            elements,
            constrain,
            unconstrain,
            jacobian,
            tuning: None,
            formulas,
            sources,
        }
    }

    /// For an update that moves these unknowns together.
    pub fn joint(posterior: &Posterior<'_, 'g>, unknowns: &[Rc<Unknown<'g>>]) -> Self {
        let store = posterior.store;
        let size = |unknown: &Rc<Unknown<'g>>| match unknown.measure {
            Measure::Simplex => {
                unknown.len() - posterior.simplexes(unknown).iter().map(|parts| parts[0].len()).sum::<usize>()
            }
            _ => unknown.len(),
        };
        let mut coordinates = Self::new(store, unknowns.iter().map(size).sum());
        for unknown in unknowns {
            if unknown.measure == Measure::Simplex {
                posterior
                    .simplexes(unknown)
                    .iter()
                    .for_each(|parts| coordinates.add_simplexes(store, unknown.region, parts));
                continue;
            }
            for rows in &unknown.priors {
                let (u, x) = (coordinates.next(store, rows.rows), store.read(unknown.region, rows.position));
                // An end can follow other unknowns only if they are still there to be read.
                let end = |end: Expr<'g>, hull: f64| {
                    let can_follow = store
                        .reads(&[end])
                        .iter()
                        .all(|&(region, read)| !read.arg(0).is_random() && posterior.can_read(region, read));
                    if can_follow { end } else { store.constant(hull) }
                };
                let (low, high) = (
                    end(rows.prior.low, rows.prior.low.bounds().low),
                    end(rows.prior.high, rows.prior.high.bounds().high),
                );
                let map = coordinates
                    .non_centred(posterior, unknowns, unknown, rows, u)
                    .unwrap_or_else(|| between(low, high, u, x));
                coordinates.add(store, unknown.region, rows.rows, rows.position, u, &map);
            }
        }
        coordinates
    }

    /// For an update that moves each of these elements alone. An integer is the floor of its coordinate.
    pub fn separate(posterior: &Posterior<'_, 'g>, unknown: &Unknown<'g>, positions: &[usize]) -> Self {
        let store = posterior.store;
        let mut coordinates = Self::new(store, positions.len());
        let places = posterior.places(unknown.region, positions);
        for rows in &unknown.priors {
            let all = store.values(rows.position);
            let chosen: Vec<usize> =
                (0..rows.rows).filter(|&row| places[all.position(row)] != OUTSIDE).collect();
            if chosen.is_empty() {
                continue;
            }
            // Ends that move are left to the density, which is zero beyond them.
            let [low, high] = rows.prior.fixed_ends();
            let [position, low, high] =
                [rows.position, low, high].map(|expr| store.take(&[expr], &chosen)[0]);
            let (u, x) = (coordinates.next(store, chosen.len()), store.read(unknown.region, position));
            let map = if unknown.is_discrete() {
                let is_inside = low.less_or_equal(u).and(u.less(high + 1.0));
                Map {
                    value: u.floor().at_least(low).at_most(high),
                    ln_slope: is_inside.select(0.0, f64::NEG_INFINITY),
                    inverse: x + 0.5,
                }
            } else {
                between(low, high, u, x)
            };
            coordinates.add(store, unknown.region, chosen.len(), position, u, &map);
        }
        coordinates
    }

    /// A read of the next coordinates, one for each row.
    fn next(&self, store: &Store<'g>, rows: usize) -> Expr<'g> {
        store.read(self.region, store.positions(self.elements.len()..self.elements.len() + rows))
    }

    fn add(
        &mut self,
        store: &Store<'g>,
        region: Region,
        rows: usize,
        position: Expr<'g>,
        u: Expr<'g>,
        map: &Map<'g>,
    ) {
        let positions = store.values(position);
        if map.value.any(|node| matches!(node.op(), Op::Unary(Unary::Exp | Unary::Logistic))) {
            self.transformed.extend(self.elements.len()..self.elements.len() + rows);
        }
        self.elements.extend((0..rows).map(|row| (region, positions.position(row))));
        self.constrain.push(Batch::set(rows, region, position, map.value));
        self.unconstrain.push(Batch::set(rows, self.region, u.arg(0), map.inverse));
        self.jacobian.push(Term { rows, group: u.arg(0), value: map.ln_slope });
        self.note_formula(store, region, rows, position, map.value);
    }

    fn note_formula(
        &mut self,
        store: &Store<'g>,
        region: Region,
        rows: usize,
        position: Expr<'g>,
        value: Expr<'g>,
    ) {
        if store.reads(&[value]).iter().all(|&(source, _)| source == self.region) {
            let sources =
                self.sources.entry(region).or_insert_with(|| vec![(OUTSIDE, 0); store.slots(region).len()]);
            let positions = store.values(position);
            (0..rows).for_each(|row| sources[positions.position(row)] = (self.formulas.len(), row));
            self.formulas.push((rows, value));
        }
    }

    fn add_simplexes(&mut self, store: &Store<'g>, region: Region, parts: &[Vec<usize>]) {
        let rows = parts[0].len();
        let positions: Vec<_> = parts.iter().map(|part| store.positions(part.iter().copied())).collect();
        let ln_last = store.read(region, positions[parts.len() - 1]).ln();
        let mut logits = Vec::new();
        for (part, &position) in parts[..parts.len() - 1].iter().zip(&positions) {
            let u = self.next(store, rows);
            self.transformed.extend(self.elements.len()..self.elements.len() + rows);
            self.elements.extend(part.iter().map(|&position| (region, position)));
            self.unconstrain.push(Batch::set(
                rows,
                self.region,
                u.arg(0),
                store.read(region, position).ln() - ln_last,
            ));
            logits.push(u);
        }
        logits.push(store.constant(0.0));
        let total = store.graph.build(Op::LogSumExp, &logits);
        let logs: Vec<_> = logits.iter().map(|&logit| logit - total).collect();
        let writes: Vec<_> = logs
            .iter()
            .zip(positions)
            .map(|(log, position)| Write { region, position, value: log.exp() })
            .collect();
        // A long simplex is computed once and stored, since each part needs all the others.
        for write in writes.iter().filter(|_| parts.len() <= 16) {
            self.note_formula(store, region, rows, write.position, write.value);
        }
        self.constrain.push(Batch { rows, adds: false, writes });
        self.jacobian.push(Term { rows, group: store.constant(0.0), value: store.graph.sum(&logs) });
    }

    /// The partly non-centred map, if the prior is normal in the value or in its log. Another family
    /// with a location and a scale is treated as the normal that has them.
    fn non_centred(
        &mut self,
        posterior: &Posterior<'_, 'g>,
        block: &[Rc<Unknown<'g>>],
        unknown: &Unknown<'g>,
        rows: &PriorRows<'g>,
        u: Expr<'g>,
    ) -> Option<Map<'g>> {
        let (store, x) = (posterior.store, posterior.store.read(unknown.region, rows.position));
        let is_log = match unknown.space {
            Ok(Space::Line) => false,
            Ok(Space::HalfLine) if rows.prior.location_scale.is_none() => true,
            _ => return None,
        };
        let outward = |y: Expr<'g>| if is_log { y.exp() } else { y };
        let inward = |x: Expr<'g>| if is_log { x.ln() } else { x };
        let [shift, curvature] = match rows.prior.location_scale {
            Some([location, scale]) => [location * scale.pow(-2.0), -0.5 * scale.pow(-2.0)],
            None => {
                let y = store.graph.target(Interval::REAL);
                let series = Series::of(rows.density.replace(x, outward(y)) + f64::from(is_log) * y, y)?;
                Kernel::fitting(Space::Line, &series.statistics().collect::<Vec<_>>())?;
                Kernel::Normal.coefficients(&series, store.constant(0.0))
            }
        };
        let is_in = |unknowns: &[Rc<Unknown<'g>>], region: Region| {
            unknowns.iter().any(|other| other.region == region)
        };
        let scale_moves = store
            .reads(&[curvature])
            .iter()
            .any(|&(region, _)| region != unknown.region && is_in(block, region));
        let is_readable = |&(region, read): &(Region, Expr<'g>)| {
            is_in(&posterior.unknowns, region) && !read.arg(0).is_random() && posterior.can_read(region, read)
        };
        if !scale_moves || !store.reads(&[shift, curvature]).iter().all(is_readable) {
            return None;
        }
        let holders = posterior.holders(unknown);
        let children = || holders.iter().filter(|holder| holder.factor.prior_of != Some(unknown.id));
        if children().any(|holder| holder.is_indirect || !holder.picked.is_empty() || holder.fixed.len() > 8)
        {
            return None;
        }

        // Differences of the children's density, in steps that are small beside the prior's width.
        let positions = store.values(rows.position);
        let places = posterior
            .places(unknown.region, &(0..rows.rows).map(|row| positions.position(row)).collect::<Vec<_>>());
        let step = 0.01 * (-2.0 * curvature).pow(-0.5).at_most(1.0);
        let mut sums = [Vec::new(), Vec::new()];
        for holder in children() {
            for (read, at) in &holder.fixed {
                let chosen: Vec<usize> =
                    (0..holder.factor.rows).filter(|&row| places[at.position(row)] != OUTSIDE).collect();
                let owners: Vec<usize> = chosen.iter().map(|&row| places[at.position(row)]).collect();
                let (taken, step) =
                    (store.take(&[*read, holder.factor.density], &chosen), store.take(&[step], &owners)[0]);
                let [below, above] =
                    [-step, step].map(|step| taken[1].replace(taken[0], outward(inward(taken[0]) + step)));
                for (sum, value) in sums.iter_mut().zip([2.0 * taken[1] - above - below, above - below]) {
                    sum.push(Batch::add(chosen.len(), 0, store.positions(owners.iter().copied()), value));
                }
            }
        }
        let [bend, rise] = sums.map(|mut batches| {
            let region = store.region(rows.rows, Interval::ANYTHING);
            batches.iter_mut().for_each(|batch| batch.writes[0].region = region);
            store.derive(region, batches);
            store.read(region, store.positions(0..rows.rows))
        });
        let size = store.slots(self.region).len();
        let (tuning, measured, batches) = self.tuning.get_or_insert_with(|| {
            (store.region(2 * size, Interval::REAL), store.region(2 * size, Interval::REAL), Vec::new())
        });
        let (first, second, information) =
            (u.arg(0), u.arg(0) + size as f64, (bend / step.square()).at_least(0.0));
        batches.push(Batch::set(rows.rows, *measured, first, information));
        // Far from the posterior the slope says little, so it may move the centre only a few widths.
        let (pull, reach) =
            (-2.0 * curvature * inward(x) - shift, 3.0 * (information - 2.0 * curvature).sqrt());
        let slope = (rise / (2.0 * step)).at_least(pull - reach).at_most(pull + reach);
        batches.push(Batch::set(rows.rows, *measured, second, information * inward(x) + slope));

        let precision = store.read(*tuning, first) - 2.0 * curvature;
        let (mean, sd) = ((shift + store.read(*tuning, second)) / precision, precision.pow(-0.5));
        let y = mean + sd * u;
        Some(Map {
            value: outward(y),
            ln_slope: -0.5 * precision.ln() + f64::from(is_log) * y,
            inverse: (inward(x) - mean) / sd,
        })
    }

    /// A term with formulas in place of reads, where that costs little. Then ln(eᵘ) is u, which is
    /// quicker, and stays exact where eᵘ would underflow.
    pub fn inlined(&self, store: &Store<'g>, term: Term<'g>) -> Term<'g> {
        let formula = |node: Expr<'g>| {
            let Op::Read(region) = node.op() else { return None };
            let sources = self.sources.get(&region).filter(|_| !node.arg(0).is_random())?;
            let (numbers, rows): (Vec<usize>, Vec<usize>) =
                store.values(node.arg(0)).iter().map(|p| sources[p as usize]).unzip();
            let &(count, value) = self.formulas.get(numbers[0])?;
            let is_cheap = rows.len() <= count || matches!(value.op(), Op::Read(_));
            (is_cheap && numbers.iter().all(|&number| number == numbers[0]))
                .then(|| store.take(&[value], &rows)[0])
        };
        Term { value: store.substitute(&[term.value], formula)[0], ..term }
    }
}

fn between<'g>(low: Expr<'g>, high: Expr<'g>, u: Expr<'g>, x: Expr<'g>) -> Map<'g> {
    match (low.is(f64::NEG_INFINITY), high.is(f64::INFINITY)) {
        (true, true) => Map { value: u, ln_slope: u.constant(0.0), inverse: x },
        (false, true) => Map { value: low + u.exp(), ln_slope: u, inverse: (x - low).ln() },
        (true, false) => Map { value: high - u.exp(), ln_slope: u, inverse: (high - x).ln() },
        (false, false) => Map {
            value: low + (high - low) * u.logistic(),
            ln_slope: (high - low).ln() - u.softplus() - (-u).softplus(),
            inverse: (x - low).ln() - (high - x).ln(),
        },
    }
}
