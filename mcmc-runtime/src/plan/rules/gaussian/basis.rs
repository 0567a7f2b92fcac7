//! A change of variables for a Gaussian block whose columns are nearly parallel, as an intercept's
//! is to that of a timestamp.
//!
//! Forming a precision matrix squares the condition number, and would lose such a block to
//! rounding. So the columns are first made orthogonal, at typical weights: x = Tv, where T is
//! triangular with ones on its diagonal and so has no Jacobian.

use super::Block;
use crate::numeric::vectors::{add_scaled, dot};
use crate::plan::posterior::{Factor, Posterior};
use crate::store::{Region, monomials};
use mcmc_core::expr::{Expr, Op, reachable_through, rewrite};
use std::collections::BTreeMap;

/// The most elements that are mixed. In a larger block, only those that every row reads are.
const MOST_MIXED: usize = 64;
/// A column that keeps less of its square than this, beside the earlier ones, calls for the change.
const NEARLY_PARALLEL: f64 = 1e-6;
/// What is left of one that keeps less than this is only rounding.
const PARALLEL: f64 = 1e-29;

pub struct Basis {
    /// By number in the block.
    elements: BTreeMap<usize, Element>,
}

struct Element {
    region: Region,
    position: usize,
    /// Its row of T, less the diagonal.
    row: Vec<f64>,
}

/// The weighted residuals under one square.
struct Residuals<'g> {
    rows: usize,
    /// Each read of the block, and its coefficient times the root of the weight.
    slopes: Vec<(Expr<'g>, Expr<'g>)>,
}

impl Basis {
    /// Nothing if the block is well conditioned as it is.
    pub fn find<'g>(
        block: &Block<'g>,
        posterior: &Posterior<'_, 'g>,
        factors: &[Factor<'g>],
    ) -> Option<Self> {
        let store = posterior.store;
        let residuals: Vec<_> =
            factors.iter().flat_map(|factor| residuals(block, posterior, factor)).collect();
        let mut elements = BTreeMap::new();
        for Residuals { slopes, .. } in residuals.iter().filter(|residuals| residuals.slopes.len() > 1) {
            for &(read, _) in
                slopes.iter().filter(|(read, _)| block.size <= MOST_MIXED || !read.varies_by_row())
            {
                let Op::Read(region) = read.op() else { continue };
                for position in store.values(read.arg(0)).iter().map(|position| position as usize) {
                    elements.insert(
                        block.numbers[&region][position],
                        Element { region, position, row: Vec::new() },
                    );
                }
            }
        }
        let (numbers, height) =
            (elements.keys().copied().collect::<Vec<_>>(), residuals.iter().map(|r| r.rows).sum());
        if !(2..=MOST_MIXED).contains(&numbers.len()) {
            return None;
        }

        let (mut columns, mut first) = (vec![vec![0.0; height]; numbers.len()], 0);
        for Residuals { rows, slopes } in &residuals {
            for &(read, slope) in slopes {
                let (owners, slopes) = (store.values(block.number(posterior, read)?), store.values(slope));
                for row in (0..*rows).filter(|&row| slopes.at(row).is_finite()) {
                    if let Ok(column) = numbers.binary_search(&owners.position(row)) {
                        columns[column][first + row] += slopes.at(row);
                    }
                }
            }
            first += rows;
        }
        let change = orthogonalise(columns)?;
        for (j, Element { row, .. }) in elements.values_mut().enumerate() {
            *row = change.iter().enumerate().map(|(k, column)| if k > j { column[j] } else { 0.0 }).collect();
        }
        Some(Self { elements })
    }

    /// x at some numbers of the block, given v there, and a way to read v at any one element.
    pub fn outward<'g>(
        &self,
        posterior: &Posterior<'_, 'g>,
        numbers: Expr<'g>,
        own: Expr<'g>,
        read: impl Fn(usize, Region, usize) -> Expr<'g>,
    ) -> Expr<'g> {
        let (store, numbers) = (posterior.store, posterior.store.values(numbers));
        let share = |(k, (&number, &Element { region, position, .. })): (usize, (&usize, &Element))| {
            let entries = numbers
                .iter()
                .map(|own| self.elements.get(&(own as usize)).map_or(0.0, |element| element.row[k]));
            store.column(entries) * read(number, region, position)
        };
        store.graph.sum(&self.elements.iter().enumerate().map(share).chain([own]).collect::<Vec<_>>())
    }

    /// A density of x as one of v, which takes x's slots. Each residual is multiplied out, so that
    /// the columns cancel once, here.
    pub fn restate<'g>(
        &self,
        block: &Block<'g>,
        posterior: &Posterior<'_, 'g>,
        density: Expr<'g>,
    ) -> Expr<'g> {
        let store = posterior.store;
        let read = |_, region, position: usize| store.read(region, store.constant(position as f64));
        let changed = store.substitute(&[density], |node| {
            Some(self.outward(posterior, block.number(posterior, node)?, node, read))
        });
        rewrite(&changed, |node, args| {
            let terms = matches!(node.as_power(), Some((_, 2.0))).then(|| monomials(args[0], true))?;
            let terms: Vec<_> =
                terms.iter().map(|term| store.settled(term.weight).weigh(term.scale * term.atom)).collect();
            Some(store.graph.sum(&terms).square())
        })[0]
    }
}

/// The squares in a factor, with every other unknown taken as 1.
fn residuals<'g>(
    block: &Block<'g>,
    posterior: &Posterior<'_, 'g>,
    factor: &Factor<'g>,
) -> Vec<Residuals<'g>> {
    let (store, one) = (posterior.store, posterior.store.constant(1.0));
    let is_member = |node| block.numbers_of(posterior, node).is_some();
    let typical = |expr| store.substitute(&[expr], |node| matches!(node.op(), Op::Read(_)).then_some(one))[0];
    let square = |node: Expr<'g>| {
        let (base, 2.0) = node.as_power()? else { return None };
        let slopes = Expr::gradient(&[(base, one)], is_member);
        let (_, weight) = *Expr::gradient(&[(factor.density, one)], |other| other == node).first()?;
        let root = store.settled(typical(weight).abs().sqrt());
        Some(Residuals {
            rows: factor.rows,
            slopes: slopes.into_iter().map(|(read, slope)| (read, root * typical(slope))).collect(),
        })
    };
    reachable_through(&[factor.density], Expr::is_random)
        .into_iter()
        .filter(|node| node.is_random())
        .filter_map(square)
        .collect()
}

/// The columns of T, by modified Gram-Schmidt, if any column is nearly parallel to others.
fn orthogonalise(mut columns: Vec<Vec<f64>>) -> Option<Vec<Vec<f64>>> {
    let (count, mut is_needed) = (columns.len(), false);
    let squares: Vec<f64> = columns.iter().map(|column| dot(column, column)).collect();
    let mut change: Vec<Vec<f64>> =
        (0..count).map(|k| (0..count).map(|j| f64::from(j == k)).collect()).collect();
    for j in 0..count {
        let ((done, later), (changed, to_change)) = (columns.split_at_mut(j + 1), change.split_at_mut(j + 1));
        let square = dot(&done[j], &done[j]);
        is_needed |= square < NEARLY_PARALLEL * squares[j];
        for (column, entries) in later.iter_mut().zip(to_change).filter(|_| square > PARALLEL * squares[j]) {
            let share = dot(&done[j], column) / square;
            add_scaled(column, -share, &done[j]);
            add_scaled(entries, -share, &changed[j]);
        }
    }
    is_needed.then_some(change)
}
