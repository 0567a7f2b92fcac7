//! Trades elements that sum to zero for free coordinates in an orthonormal basis of their plane.
//!
//! The basis is Haar's: the elements are halved again and again, and each vector contrasts two
//! halves. An element is then a sum of only log n coordinates, so a Gaussian block stays sparse.
//! Neighbours in a spatial prior are kept together, which makes the coordinates nearly independent.

use crate::plan::posterior::{Factor, Posterior, PriorRows, Unknown};
use crate::store::{Batch, Formulas};
use mcmc_core::conjugacy::Space;
use mcmc_core::expr::Interval;
use mcmc_core::ir::{Measure, Prior};
use std::collections::BTreeMap;
use std::rc::Rc;

pub fn restate(posterior: &mut Posterior) {
    for k in (0..posterior.unknowns.len()).rev() {
        if posterior.unknowns[k].measure == Measure::ZeroSum {
            let free = restated(posterior, &posterior.unknowns[k].clone());
            posterior.unknowns.splice(k..=k, (free.len() > 0).then(|| Rc::new(free)));
        }
    }
}

struct Basis {
    neighbours: Vec<Vec<usize>>,
    /// For each depth, each element's vector there and its entry in that vector.
    levels: Vec<Vec<(usize, f64)>>,
    /// For each vector, its prior sd given the others, in units of the prior's own.
    widths: Vec<f64>,
}

impl Basis {
    fn halve(&mut self, members: &mut [usize], depth: usize) {
        if members.len() < 2 {
            return;
        }
        // The second search starts from the far end of the first.
        for _ in 0..2 {
            members.reverse();
            self.sort_by_distance(members);
        }
        let (vector, total) = (self.widths.len(), members.len() as f64);
        self.levels.resize_with(self.levels.len().max(depth + 1), || vec![(0, 0.0); self.neighbours.len()]);
        let (left, right) = members.split_at_mut(members.len() / 2);
        for (half, other, sign) in [(&*left, right.len(), 1.0), (&*right, left.len(), -1.0)] {
            let entry = sign * (other as f64 / (half.len() as f64 * total)).sqrt();
            for &member in half {
                self.levels[depth][member] = (vector, entry);
            }
        }
        let entry = |member: usize| {
            Some(self.levels[depth][member]).filter(|&(own, _)| own == vector).map_or(0.0, |(_, entry)| entry)
        };
        let pull =
            |&a: &usize| self.neighbours[a].iter().map(|&b| entry(a) * (entry(a) - entry(b))).sum::<f64>();
        let precision: f64 = left.iter().chain(&*right).map(pull).sum();
        self.widths.push(if precision > 0.0 { precision.powf(-0.5) } else { 1.0 });
        self.halve(left, depth + 1);
        self.halve(right, depth + 1);
    }

    /// Breadth first from the first member, through members alone.
    fn sort_by_distance(&self, members: &mut [usize]) {
        let mut unseen: rustc_hash::FxHashSet<usize> = members.iter().copied().collect();
        let (mut order, mut next) = (Vec::with_capacity(members.len()), 0);
        for &start in &*members {
            order.extend(unseen.take(&start));
            while let Some(&member) = order.get(next) {
                order.extend(self.neighbours[member].iter().filter_map(|other| unseen.take(other)));
                next += 1;
            }
        }
        members.copy_from_slice(&order);
    }
}

fn restated<'g>(posterior: &mut Posterior<'_, 'g>, unknown: &Unknown<'g>) -> Unknown<'g> {
    let (store, shape) = (posterior.store, &posterior.bound.layouts[unknown.variable].shape);
    let mut basis =
        Basis { neighbours: vec![Vec::new(); shape.elements()], levels: Vec::new(), widths: Vec::new() };
    for holder in
        posterior.holders(unknown).iter().filter(|holder| holder.factor.prior_of == Some(unknown.id))
    {
        for row in 0..holder.factor.rows {
            if let [(_, a), (_, b)] = &holder.fixed[..] {
                basis.neighbours[a.position(row)].push(b.position(row));
                basis.neighbours[b.position(row)].push(a.position(row));
            }
        }
    }
    // For each set that sums to zero: the prior and the row of its first element, and its elements.
    let mut sets = BTreeMap::new();
    for (number, rows) in unknown.priors.iter().enumerate() {
        let [positions, labels] = [rows.position, rows.prior.component.expect("the measure has one")]
            .map(|expr| store.values(expr));
        for row in 0..rows.rows {
            let key = (shape.parent(shape.rank() - 1, positions.position(row)), labels.position(row));
            sets.entry(key).or_insert((number, row, Vec::new())).2.push(positions.position(row));
        }
    }
    let mut sources = vec![(Vec::new(), Vec::new()); unknown.priors.len()];
    for (number, row, mut members) in sets.into_values() {
        let first = basis.widths.len();
        basis.halve(&mut members, 0);
        sources[number].extend((first..basis.widths.len()).map(|vector| (row, vector)));
    }

    let (region, zero) = (store.region(basis.widths.len(), Interval::REAL), store.constant(0.0));
    // An element that a level does not reach should not be linked to any other vector by it.
    for depth in 1..basis.levels.len() {
        for position in 0..shape.elements() {
            if basis.levels[depth][position].1 == 0.0 {
                basis.levels[depth][position].0 = basis.levels[depth - 1][position].0;
            }
        }
    }
    let terms = basis.levels.iter().map(|level| {
        let (vectors, entries): (Vec<_>, Vec<_>) =
            unknown.positions.iter().map(|&position| level[position]).unzip();
        store.column(entries) * store.read(region, store.positions(vectors))
    });
    let value = store.graph.sum(&terms.collect::<Vec<_>>());
    let (recipe, mut formulas) = (
        Batch::set(unknown.len(), unknown.region, store.positions(unknown.positions.iter().copied()), value),
        Formulas::default(),
    );
    formulas.add(store, &recipe);
    store.derive(unknown.region, [recipe]);
    let inlined = |factor: &Factor<'g>| {
        let parts = formulas
            .inline(store, factor.rows, vec![factor.density, factor.domain], usize::MAX)
            .expect("nothing recurs");
        let (factor, is_original) = (*factor, factor.is_original && parts.len() == 1);
        parts.into_iter().map(move |(rows, both)| Factor {
            rows,
            density: both[0],
            domain: both[1],
            is_original,
            ..factor
        })
    };
    posterior.factors = posterior.factors.iter().flat_map(inlined).collect();

    let used = unknown.priors.iter().zip(&sources).filter(|(_, (rows, _))| !rows.is_empty());
    let priors = used.map(|(old, (rows, vectors))| {
        let width = store.column(vectors.iter().map(|&vector| basis.widths[vector]));
        let location_scale =
            old.prior.location_scale.map(|[_, scale]| [zero, width * store.take(&[scale], rows)[0]]);
        let prior =
            Prior { measure: Measure::Continuous, draw: None, component: None, location_scale, ..old.prior };
        PriorRows {
            rows: rows.len(),
            position: store.positions(vectors.iter().copied()),
            prior,
            density: zero,
        }
    });
    let positions = sources.iter().flat_map(|(_, vectors)| vectors.clone()).collect();
    Unknown {
        region,
        measure: Measure::Continuous,
        space: Ok(Space::Line),
        priors: priors.collect(),
        positions,
        ..unknown.clone()
    }
}
