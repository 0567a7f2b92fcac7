//! Coordinates in which Gaussian effects under another likelihood are nearly standard normal,
//! whatever their scales are. One proposal can then move the scales and the effects together
//! (Knorr-Held and Rue 2002).
//!
//! The likelihood is approximated by exp(gᵀd − ½dᵀHd) in d = x − m, where warm-up sets m, the slope g
//! and the curvature H to their means over the posterior. With the exact prior, that gives a normal for each value of the scales, and
//! the coordinates are standard scores in it. The density is the true one, so the approximation
//! decides only how often proposals are accepted.

use super::factor::{Entry, Factorised};
use super::{Block, COSTLY};
use crate::plan::coordinates::Coordinates;
use crate::plan::posterior::{Factor, Posterior, Unknown};
use crate::plan::rules::Outcome;
use crate::store::{Batch, Region, Term};
use mcmc_core::expr::{Binary, Expr, Interval, Op, Unary};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The most other unknowns, and the most effects that one row may read.
const MOST_OTHERS: usize = 12;
const MOST_PER_ROW: usize = 48;
/// The scores are stretched by z + cz³, where c is this over the root of their number. That gives
/// the proposal heavier tails than any effect has, at little cost in acceptance.
const STRETCH: f64 = 0.05;

/// An effect whose sd is a smaller share of it than this is lost to rounding, and its density with it.
const FINEST: f64 = 1e-13;

/// Those of `unknowns` that have normal priors and smooth likelihoods, if few others are left.
pub fn effects<'g>(posterior: &Posterior<'_, 'g>, unknowns: &[Rc<Unknown<'g>>]) -> Outcome<Block<'g>> {
    let store = posterior.store;
    let accepts = |block: &Block<'g>, factor: &Factor<'g>| {
        let regions: Vec<Region> = block.numbers.keys().copied().collect();
        let lacks_curvature = |node: Expr<'g>| {
            let is_special = matches!(
                node.op(),
                Op::Unary(Unary::LnGamma | Unary::LnScaledBessel)
                    | Op::Binary(Binary::LnRising)
                    | Op::Incomplete(..)
                    | Op::External(_)
            );
            is_special && store.depends(node, &regions)
        };
        // A product of two sets of effects has curved ridges, which no one normal follows.
        let holds_effect = |node: Expr<'g>| {
            store.reads(&[node]).iter().any(|(region, read)| read.varies_by_row() && regions.contains(region))
        };
        let is_product = |node: Expr<'g>| {
            node.parts(Binary::Mul).is_some_and(|(a, b)| a != b && holds_effect(a) && holds_effect(b))
        };
        let reads =
            store.reads(&[factor.density]).iter().filter(|(region, _)| regions.contains(region)).count();
        block.is_quadratic(posterior, factor.density)
            || (factor.prior_of.is_none()
                && reads <= MOST_PER_ROW
                && !factor.density.any(|node| lacks_curvature(node) || is_product(node)))
    };
    let block = Block::gather(posterior, unknowns, accepts)
        .ok_or("no unknown has a normal prior and enters a smooth likelihood directly")?;
    let others = unknowns.iter().map(|unknown| unknown.len()).sum::<usize>() - block.size;
    if (1..=MOST_OTHERS).contains(&others) {
        Ok(block)
    } else {
        Err(format!("it needs from 1 to {MOST_OTHERS} unknowns besides the normal effects"))
    }
}

/// Coordinates for all of `unknowns`, with those of the block last. Also whether its prior links
/// its elements to one another, as in a series or a map.
pub fn coordinates<'g>(
    posterior: &Posterior<'_, 'g>,
    unknowns: &[Rc<Unknown<'g>>],
    block: &Block<'g>,
    most_updates: usize,
) -> Outcome<(Coordinates<'g>, bool)> {
    let (store, n) = (posterior.store, block.size);
    let others: Vec<_> = unknowns
        .iter()
        .filter(|unknown| block.unknowns.iter().all(|member| member.id != unknown.id))
        .cloned()
        .collect();
    let [(mut shifts, mut entries), (mut loose_shifts, mut loose)] =
        [(); 2].map(|()| (Vec::new(), Vec::new()));
    for term in block.terms(posterior) {
        match block.is_quadratic(posterior, term.density) {
            true => block.expand(posterior, &term, &mut shifts, &mut entries),
            false => block.expand(posterior, &term, &mut loose_shifts, &mut loose),
        }
    }
    if loose.is_empty() {
        return Err("the effects are exactly normal, given the rest".into());
    }
    let is_link = |entry: &Entry| {
        entry.place.iter().all(|numbers| numbers.iter().len() > 8) && entry.places().any(|[a, b]| a != b)
    };
    let is_linked = entries.iter().any(is_link);
    // What warm-up sets is g, m, and then each entry of H that can be other than 0.
    let (mut pairs, mut slots) = (Vec::new(), FxHashMap::default());
    let mut slot = |[a, b]: [usize; 2]| {
        *slots.entry([a.max(b), a.min(b)]).or_insert_with(|| {
            pairs.push([a, b]);
            2 * n + pairs.len() - 1
        })
    };
    loose_shifts.extend(loose.iter().map(|entry| Term {
        rows: entry.rows,
        group: store.positions(entry.places().map(&mut slot)),
        value: entry.value,
    }));
    loose_shifts.extend(block.unknowns.iter().map(|unknown| {
        let [position, number] = block.places(store, unknown);
        Term { rows: unknown.len(), group: number + n as f64, value: store.read(unknown.region, position) }
    }));
    let [tuned, measured] = [(); 2].map(|()| store.region(2 * n + pairs.len(), Interval::REAL));
    let (rows, each, [a, b]) = (
        pairs.len(),
        store.positions(0..n),
        [0, 1].map(|k| store.positions(pairs.iter().map(|pair| pair[k]))),
    );
    let (curvature, centre) = (store.read(tuned, store.positions(2 * n..2 * n + rows)), |of: Expr<'g>| {
        store.read(tuned, of + n as f64)
    });
    shifts.extend([
        Term { rows: n, group: each, value: store.read(tuned, each) },
        Term { rows, group: a, value: curvature * centre(b) },
        Term { rows, group: b, value: !a.equals(b) * curvature * centre(a) },
    ]);
    entries.push(Entry { rows, place: [a, b].map(|numbers| store.values(numbers)), value: curvature });
    let precision = Factorised::new(store, n, &entries, shifts, most_updates).ok_or(COSTLY)?;

    let mut coordinates = Coordinates::with_room(posterior, &others, n);
    if coordinates.tuning.is_some() {
        return Err("the other unknowns have a hierarchy of their own".into());
    }
    let (score, stretch) = (coordinates.next(store, n), STRETCH / (n as f64).sqrt());
    let solved = precision.solve(store, score * (1.0 - 3.0 * stretch + stretch * score.square()));
    let mut elements = vec![(0, 0); n];
    for unknown in &block.unknowns {
        let [position, number] = block.places(store, unknown);
        coordinates.constrain.push(Batch::set(
            unknown.len(),
            unknown.region,
            position,
            store.read(solved, number),
        ));
        unknown.positions.iter().for_each(|&position| {
            elements[block.numbers[&unknown.region][position]] = (unknown.region, position)
        });
    }
    let slope = 1.0 - 3.0 * stretch + 3.0 * stretch * score.square();
    coordinates.jacobian.push(Term {
        rows: n,
        group: store.constant(0.0),
        value: -0.5 * (precision.pivots / slope.square()).ln(),
    });
    let is_resolved = (precision.pivots * store.read(solved, each).square()).seam(FINEST.powi(-2));
    coordinates.jacobian.push(Term {
        rows: n,
        group: store.constant(0.0),
        value: is_resolved.select(0.0, f64::NEG_INFINITY),
    });
    coordinates.elements.extend(elements);
    coordinates.scores = n;
    coordinates.tuning = Some((tuned, measured, store.additions(measured, loose_shifts)));
    Ok((coordinates, is_linked))
}
