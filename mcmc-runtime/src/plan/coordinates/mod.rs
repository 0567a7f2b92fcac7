//! Unconstrained coordinates for a set of unknowns.
//!
//! A half-line takes a log, an interval a logit, and a simplex its log ratios to the last part,
//! and a matrix its Cholesky factor.

mod matrix;
mod non_centred;

use super::posterior::{OUTSIDE, Posterior, Unknown};
use crate::store::{Batch, Formulas, Region, Store, Term, Write};
use mcmc_core::expr::{Expr, Interval, Noise, Op, Unary};
use mcmc_core::ir::Measure;
use std::rc::Rc;

/// What a positive unknown holds where it would underflow to 0.
pub const TINY: f64 = 2.0 * f64::MIN_POSITIVE;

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
    /// What warm-up sets, and the batches that measure it into another region.
    pub tuning: Option<(Region, Region, Vec<Batch<'g>>)>,
    /// How many coordinates, at the end, are about standard normal whatever the others are.
    pub scores: usize,
    /// The ids of the unknowns that are partly non-centred.
    pub non_centred: Vec<usize>,
    /// Formulas that may stand in for reads.
    formulas: Formulas<'g>,
}

/// A value from a coordinate, the log of its derivative, and the coordinate from the stored value.
struct Map<'g> {
    value: Expr<'g>,
    ln_slope: Expr<'g>,
    inverse: Expr<'g>,
}

impl<'g> Coordinates<'g> {
    fn new(store: &Store<'g>, size: usize) -> Self {
        let (transformed, elements, constrain, unconstrain, jacobian, formulas, non_centred) =
            Default::default();
        Self {
            region: store.region(size, Interval::REAL),
            transformed,
            elements,
            constrain,
            unconstrain,
            jacobian,
            tuning: None,
            scores: 0,
            formulas,
            non_centred,
        }
    }

    /// For an update that moves these unknowns together.
    pub fn joint(posterior: &Posterior<'_, 'g>, unknowns: &[Rc<Unknown<'g>>]) -> Self {
        Self::with_room(posterior, unknowns, 0)
    }

    /// The same, with room for more coordinates, which the caller defines.
    pub fn with_room(posterior: &Posterior<'_, 'g>, unknowns: &[Rc<Unknown<'g>>], more: usize) -> Self {
        let store = posterior.store;
        let size = |unknown: &Rc<Unknown<'g>>| match unknown.measure {
            Measure::Simplex => {
                unknown.len() - posterior.simplexes(unknown).iter().map(|parts| parts[0].len()).sum::<usize>()
            }
            Measure::Covariance | Measure::Correlation => {
                let diagonal = usize::from(unknown.measure == Measure::Covariance);
                posterior
                    .matrices(unknown)
                    .iter()
                    .map(|(n, starts)| starts.len() * (n * (n - 1) / 2 + n * diagonal))
                    .sum()
            }
            _ => unknown.len(),
        };
        let mut coordinates = Self::new(store, unknowns.iter().map(size).sum::<usize>() + more);
        for unknown in unknowns {
            if unknown.measure == Measure::Simplex {
                posterior
                    .simplexes(unknown)
                    .iter()
                    .for_each(|parts| coordinates.add_simplexes(store, unknown.region, parts));
                continue;
            }
            if !unknown.measure.is_separable() {
                posterior
                    .matrices(unknown)
                    .iter()
                    .for_each(|(size, starts)| coordinates.add_matrices(store, unknown, *size, starts));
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

    /// The unknowns themselves, with walls at their bounds and between integers.
    pub fn natural(posterior: &Posterior<'_, 'g>, unknowns: &[Rc<Unknown<'g>>]) -> Self {
        let store = posterior.store;
        let mut coordinates = Self::new(store, unknowns.iter().map(|unknown| unknown.len()).sum());
        for (unknown, rows) in
            unknowns.iter().flat_map(|unknown| unknown.priors.iter().map(move |rows| (unknown, rows)))
        {
            let ([low, high], u) = (rows.prior.fixed_ends(), coordinates.next(store, rows.rows));
            let x = store.read(unknown.region, rows.position);
            // Beyond a wall, some valid value keeps the rest of the density from failing.
            let (is_inside, valid) = match unknown.is_discrete() {
                true => (
                    low.less_or_equal(u).and(u.less_or_equal(high)).and(u.equals(u.floor())),
                    u.constant(0.0).at_least(low).at_most(high),
                ),
                false => (low.less(u).and(u.less(high)), between(low, high, u.constant(0.0), x).value),
            };
            let map = Map {
                value: is_inside.select(u, valid),
                ln_slope: is_inside.select(0.0, f64::NEG_INFINITY),
                inverse: x,
            };
            coordinates.add(store, unknown.region, rows.rows, rows.position, u, &map);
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
            } else if rows.prior.is_periodic {
                // Three turns of the circle, of which one is drawn each time, so that no step meets an end.
                let (turn, lap) = (high - low, (3.0 * store.graph.noise(Noise::Uniform, &[])).floor() - 1.0);
                let is_inside = (low - turn).less(u).and(u.less(high + turn));
                Map {
                    value: u - turn * ((u - low) / turn).floor(),
                    ln_slope: is_inside.select(0.0, f64::NEG_INFINITY),
                    inverse: x + turn * lap,
                }
            } else {
                between(low, high, u, x)
            };
            coordinates.add(store, unknown.region, chosen.len(), position, u, &map);
        }
        coordinates
    }

    /// A read of the next coordinates, one for each row.
    pub fn next(&self, store: &Store<'g>, rows: usize) -> Expr<'g> {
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
        // A value that has underflowed no longer tells its coordinate, which then stays as it is.
        let (value, inverse) = match map.value.under(Unary::Exp) {
            Some(_) => (
                map.value.at_least(TINY),
                store.read(region, position).is_above(TINY).select(map.inverse, f64::NEG_INFINITY),
            ),
            None => (map.value, map.inverse),
        };
        self.constrain.push(Batch::set(rows, region, position, value));
        self.unconstrain.push(Batch::set(rows, self.region, u.arg(0), inverse));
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
            self.formulas.add(store, &Batch::set(rows, region, position, value));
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
        self.constrain.push(Batch::several(rows, false, writes));
        self.jacobian.push(Term { rows, group: store.constant(0.0), value: store.graph.sum(&logs) });
    }

    /// A term with formulas in place of reads, where that costs little. Then ln(eᵘ) is u, which is
    /// quicker, and stays exact where eᵘ would underflow.
    pub fn inlined(&self, store: &Store<'g>, term: Term<'g>) -> Term<'g> {
        let is_cheap = |value: Expr, is_repeated: bool| !is_repeated || matches!(value.op(), Op::Read(_));
        let formula = |node| self.formulas.of(store, node, is_cheap);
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
