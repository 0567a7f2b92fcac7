//! Unknowns that are jointly Gaussian given the rest: drawn together, or integrated out.
//!
//! Their log density is −½ xᵀQx + hᵀx plus a constant. With Q = LDLᵀ, the mean is m = Q⁻¹h and a
//! draw is m + L⁻ᵀD^(−½) z (Rue 2001). The integral over x is the joint density at m times
//! (2π)^(n/2) |D|^(−½), which is a sum of squared residuals and so does not cancel.

mod basis;
mod factor;
pub mod laplace;
mod sparse;

use super::{ExactDraw, Outcome};
use crate::plan::posterior::{Factor, OUTSIDE, Posterior, Unknown};
use crate::store::{Batch, Region, Store, Term};
use crate::update::Method;
use basis::Basis;
use factor::{Entry, Factorised};
use mcmc_core::conjugacy::Space;
use mcmc_core::expr::{Binary, Expr, Interval, Noise, Op, reachable_through, rewrite};
use mcmc_core::special::LN_SQRT_TAU;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The most elements that one row may read. The work of planning grows as its square.
const MOST_PER_ROW: usize = 160;

/// The most work, in updates of a sparse factor, for a block that was asked for.
pub const MOST_UPDATES: usize = 5_000_000;

pub const SINGULAR: &str = "their joint precision is singular, or too nearly so to factorise";
pub const COSTLY: &str = "factorising their joint precision would cost too much";

/// A set of unknowns, numbered together.
pub struct Block<'g> {
    pub unknowns: Vec<Rc<Unknown<'g>>>,
    /// For each region, each position's number in the block.
    numbers: FxHashMap<Region, Vec<usize>>,
    size: usize,
    /// The numbers of the factors that read it.
    holders: Vec<usize>,
}

/// The regions that hold a factorised block.
struct Solution<'g> {
    /// The factors that read the block, in the basis if there is one.
    factors: Vec<Factor<'g>>,
    basis: Option<Basis>,
    precision: Factorised<'g>,
    /// The long sums that were taken out, which must be run first.
    held: Vec<Batch<'g>>,
}

impl<'g> Block<'g> {
    /// As many of the candidates as are Gaussian together, preferring the large ones.
    pub fn largest(posterior: &Posterior<'_, 'g>, candidates: &[Rc<Unknown<'g>>]) -> Option<Self> {
        Self::gather(posterior, candidates, |block, factor| block.is_quadratic(posterior, factor.density))
    }

    /// As many as leave every factor that holds them acceptable.
    fn gather(
        posterior: &Posterior<'_, 'g>,
        candidates: &[Rc<Unknown<'g>>],
        accepts: impl Fn(&Self, &Factor<'g>) -> bool,
    ) -> Option<Self> {
        let mut candidates: Vec<_> =
            candidates.iter().filter(|unknown| unknown.space == Ok(Space::Line)).collect();
        candidates.sort_by_key(|unknown| std::cmp::Reverse(unknown.len()));
        let mut block =
            Self { unknowns: Vec::new(), numbers: FxHashMap::default(), size: 0, holders: Vec::new() };
        for unknown in candidates {
            let holders = posterior.holders(unknown);
            let mut numbers = posterior.places(unknown.region, &unknown.positions);
            numbers.iter_mut().filter(|number| **number != OUTSIDE).for_each(|number| *number += block.size);
            let is_direct = holders.iter().all(|holder| {
                let is_wholly_inside = |(_, at): &(_, crate::store::Values)| {
                    at.find(|p| numbers[p as usize] == OUTSIDE).is_none()
                };
                !holder.is_indirect && holder.picked.is_empty() && holder.fixed.iter().all(is_wholly_inside)
            });
            block.numbers.insert(unknown.region, numbers);
            if is_direct && holders.iter().all(|holder| accepts(&block, &holder.factor)) {
                block.size += unknown.len();
                block.unknowns.push(unknown.clone());
                block.holders.extend(holders.iter().map(|holder| holder.number));
            } else {
                block.numbers.remove(&unknown.region);
            }
        }
        block.unknowns.sort_by_key(|unknown| unknown.id);
        block.holders.sort_unstable();
        block.holders.dedup();
        (block.size > 0).then_some(block)
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// The number in the block of what a node reads in each row, if it reads the block.
    fn number(&self, posterior: &Posterior<'_, 'g>, node: Expr<'g>) -> Option<Expr<'g>> {
        let (numbers, positions) = (self.numbers_of(posterior, node)?, posterior.store.values(node.arg(0)));
        Some(posterior.store.positions(positions.iter().map(|position| numbers[position as usize])))
    }

    fn numbers_of(&self, posterior: &Posterior<'_, 'g>, node: Expr<'g>) -> Option<&[usize]> {
        let Op::Read(region) = node.op() else { return None };
        let numbers = self.numbers.get(&region)?;
        (numbers[posterior.store.values(node.arg(0)).position(0)] != OUTSIDE).then_some(numbers)
    }

    fn is_quadratic(&self, posterior: &Posterior<'_, 'g>, density: Expr<'g>) -> bool {
        let (mut degrees, mut reads) = (FxHashMap::<Expr, u32>::default(), 0);
        for node in reachable_through(&[density], Expr::is_random) {
            let args: Vec<u32> =
                node.args().iter().map(|arg| degrees.get(arg).copied().unwrap_or(0)).collect();
            let degree = match (node.op(), &args[..]) {
                _ if self.numbers_of(posterior, node).is_some() => {
                    reads += 1;
                    1
                }
                _ if args.iter().all(|&degree| degree == 0) => continue,
                (Op::Sum, _) | (Op::Select, [0, ..]) => args.iter().copied().max().unwrap_or(0),
                (Op::Binary(Binary::Mul | Binary::Weigh), [a, b]) | (Op::Binary(Binary::Div), [a, b @ 0]) => {
                    a + b
                }
                (Op::Binary(Binary::Pow), [a, 0]) if node.arg(1).is(2.0) => 2 * a,
                _ => return false,
            };
            if degree > 2 || reads > MOST_PER_ROW {
                return false;
            }
            degrees.insert(node, degree);
        }
        true
    }

    /// Adds a factor's share of h and of Q. If it is not quadratic, they are its slope and
    /// its curvature in the present state.
    fn expand(
        &self,
        posterior: &Posterior<'_, 'g>,
        factor: &Factor<'g>,
        shifts: &mut Vec<Term<'g>>,
        entries: &mut Vec<Entry<'g>>,
    ) {
        let (store, rows, one) = (posterior.store, factor.rows, posterior.store.constant(1.0));
        let is_member = |node| self.numbers_of(posterior, node).is_some();
        // Plain products can be multiplied out; the guard against 0 × NaN is not needed here.
        let gradient = |value: Expr<'g>| {
            let (reads, slopes): (Vec<_>, Vec<_>) =
                Expr::gradient(&[(value, one)], is_member).into_iter().unzip();
            let is_guard =
                |node: Expr| node.op() == Op::Binary(Binary::Weigh) && !node.arg(1).bounds().may_fail;
            (reads, rewrite(&slopes, |node, args| is_guard(node).then(|| args[0] * args[1])))
        };
        let (reads, slopes) = gradient(factor.density);
        let numbers: FxHashMap<_, _> =
            reads.iter().filter_map(|&read| Some((read, self.number(posterior, read)?))).collect();
        let is_quadratic = self.is_quadratic(posterior, factor.density);
        let at_zero = is_quadratic
            .then(|| store.substitute(&slopes, |node| is_member(node).then(|| store.constant(0.0))));
        for (k, (&read, &slope)) in reads.iter().zip(&slopes).enumerate() {
            let (others, curvatures) = gradient(slope);
            let value = at_zero.as_ref().map_or(slope, |at_zero| at_zero[k]);
            shifts.push(Term { rows, group: numbers[&read], value });
            for (other, curvature) in others.into_iter().zip(curvatures).filter(|&(other, _)| other <= read) {
                let (a, b) = (numbers[&read], numbers[&other]);
                // Two reads that land on one element put both cross terms on the diagonal.
                let times = if other == read { one } else { store.settled(1.0 + a.equals(b)) };
                entries.push(Entry {
                    rows,
                    place: [a, b].map(|number| store.values(number)),
                    value: -times * curvature,
                });
            }
        }
    }

    fn terms(&self, posterior: &Posterior<'_, 'g>) -> Vec<Factor<'g>> {
        self.holders.iter().flat_map(|&number| posterior.factors[number].reduced(posterior.store)).collect()
    }

    /// If some regions are `moving`, the long sums that are free of them are held apart.
    fn factorise(
        &self,
        posterior: &Posterior<'_, 'g>,
        most_updates: usize,
        moving: &[Region],
    ) -> Outcome<Solution<'g>> {
        let mut factors = self.terms(posterior);
        let basis = Basis::find(self, posterior, &factors);
        if let Some(basis) = &basis {
            factors
                .iter_mut()
                .for_each(|factor| factor.density = basis.restate(self, posterior, factor.density));
        }
        // No other update copes with a block that needs a new basis, so it is worth more work.
        let most_updates = most_updates + if basis.is_some() { 100_000 } else { 0 };
        let (mut shifts, mut entries) = (Vec::new(), Vec::new());
        factors.iter().for_each(|factor| self.expand(posterior, factor, &mut shifts, &mut entries));
        let (store, mut held) = (posterior.store, Vec::new());
        if !moving.is_empty() {
            let (still, region) = (
                shifts.extract_if(.., |term| !store.depends(term.value, moving)),
                store.region(self.size, Interval::REAL),
            );
            held = store.additions(region, still.flat_map(|term| store.grouped_terms(term)));
            let each = store.positions(0..self.size);
            shifts.push(Term { rows: self.size, group: each, value: store.read(region, each) });
        }
        let precision = Factorised::new(store, self.size, &entries, shifts, most_updates).ok_or(COSTLY)?;
        Ok(Solution { factors, basis, precision, held })
    }

    /// The sums that only the data and other effects change, and then a draw given them. It can be
    /// repeated without them for as long as just the block and the `moving` regions move.
    pub fn gibbs_given_sums(
        &self,
        posterior: &Posterior<'_, 'g>,
        moving: &[Region],
    ) -> Outcome<(Vec<Batch<'g>>, ExactDraw<'g>)> {
        let solution = self.factorise(posterior, 5000 + 12 * self.size, moving)?;
        let draw = self.draw(posterior, &solution);
        Ok((solution.held, draw))
    }

    /// Where an unknown's elements are in its region, and their numbers in the block.
    fn places(&self, store: &Store<'g>, unknown: &Unknown<'g>) -> [Expr<'g>; 2] {
        let numbers = unknown.positions.iter().map(|&position| self.numbers[&unknown.region][position]);
        [store.positions(unknown.positions.iter().copied()), store.positions(numbers)]
    }

    /// A joint draw of the block given the rest, or if that fills in, draws of overlapping parts.
    ///
    /// Each large variable is then drawn with all the others that add little work, such as the
    /// intercept and the factors that it is nested in. For crossed factors that is collapsed Gibbs
    /// (Papaspiliopoulos, Roberts and Zanella 2020), whose cost is linear in the rows.
    pub fn gibbs_in_parts(&self, posterior: &Posterior<'_, 'g>, is_asked: bool) -> Vec<ExactDraw<'g>> {
        let attempt = |block: &Self, each: usize| {
            let solution = block.factorise(posterior, 5000 + each * block.size, &[]).ok()?;
            Some(block.draw(posterior, &solution))
        };
        if let Some(draw) = attempt(self, 30) {
            return vec![draw];
        }
        let mut by_size = self.unknowns.clone();
        by_size.sort_by_key(|unknown| unknown.len());
        let mut draws: Vec<ExactDraw> = Vec::new();
        for largest in by_size.iter().rev() {
            if draws.iter().flat_map(|draw| &draw.unknowns).any(|drawn| drawn.id == largest.id) {
                continue;
            }
            let mut best: Option<ExactDraw> = None;
            for other in [largest].into_iter().chain(by_size.iter().filter(|other| other.id != largest.id)) {
                let members =
                    [best.as_ref().map_or(&[][..], |draw| &draw.unknowns), std::slice::from_ref(other)]
                        .concat();
                if best.is_some() || other.id == largest.id {
                    best = Self::largest(posterior, &members).and_then(|block| attempt(&block, 12)).or(best);
                }
            }
            let alone = || Self::largest(posterior, std::slice::from_ref(largest)).filter(|_| is_asked);
            draws.extend(
                best.or_else(|| alone().and_then(|block| attempt(&block, MOST_UPDATES / block.size))),
            );
        }
        draws
    }

    fn draw(&self, posterior: &Posterior<'_, 'g>, solution: &Solution<'g>) -> ExactDraw<'g> {
        let store = posterior.store;
        let draws = solution.precision.solve(store, store.graph.noise(Noise::Normal, &[]));
        let batches = self.unknowns.iter().map(|unknown| {
            let [position, number] = self.places(store, unknown);
            let (own, other) = (store.read(draws, number), |number: usize, _, _| {
                store.read(draws, store.constant(number as f64))
            });
            let value =
                solution.basis.as_ref().map_or(own, |basis| basis.outward(posterior, number, own, other));
            Batch::set(unknown.len(), unknown.region, position, value)
        });
        let reason = match self.size {
            1 => "its full conditional is normal".into(),
            size => format!("the full conditional of these {size} values is jointly normal"),
        };
        ExactDraw {
            unknowns: self.unknowns.clone(),
            method: Method::Gibbs,
            reason,
            batches: batches.collect(),
            audit: Some(solution.precision.audit),
        }
    }

    pub fn integrate(
        &self,
        posterior: &mut Posterior<'_, 'g>,
        most_updates: usize,
    ) -> Outcome<ExactDraw<'g>> {
        let (store, solution) = (posterior.store, self.factorise(posterior, most_updates, &[])?);
        let mean = solution.precision.solve(store, store.constant(0.0));
        let mut factors = solution.factors.clone();
        for factor in &mut factors {
            factor.density = store
                .substitute(&[factor.density], |node| Some(store.read(mean, self.number(posterior, node)?)))
                [0];
        }
        let pivots = solution.precision.pivots;
        factors.extend(factors.last().map(|last| last.rewritten(self.size, LN_SQRT_TAU - 0.5 * pivots.ln())));
        let draw = ExactDraw { method: Method::Collapsed, ..self.draw(posterior, &solution) };
        posterior.eliminate(&self.unknowns, &self.holders, factors);
        Ok(draw)
    }
}
