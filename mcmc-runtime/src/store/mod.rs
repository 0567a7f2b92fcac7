//! The bound model's memory, seen symbolically: columns of data, and regions of state.
//!
//! A bound expression stands for one value in each of some rows. Its leaves are constants,
//! columns, and reads of a region at a position, which may itself be any expression. A region
//! holds unknowns, or is derived from other regions by [`Batch`]es.

mod evaluate;
mod formulas;
mod mirror;
mod monomial;
mod squares;
mod total;

pub use evaluate::Values;
pub use formulas::Formulas;
pub use monomial::monomials;
pub use total::Term;

use crate::call::{Argument, Function, Site};
use mcmc_core::expr::{Callee, Decomposition, Expr, Graph, Interval, Op, reachable_through};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

/// The number of a region.
pub type Region = u32;

/// For each of some rows, values to put into the state.
#[derive(Clone)]
pub struct Batch<'g> {
    pub rows: usize,
    /// Whether values are added to what is there, which starts at zero.
    pub adds: bool,
    pub writes: Vec<Write<'g>>,
    /// If there is one, the only write stands for it: that reads the first slot of its input, and
    /// names the first of its output.
    pub dense: Option<Dense>,
}

/// A step in the decomposition of a square matrix.
#[derive(Clone, Copy)]
pub struct Dense {
    pub step: Decomposition,
    pub size: usize,
    /// Whether it passes derivatives back instead.
    pub is_backward: bool,
}

#[derive(Clone, Copy)]
pub struct Write<'g> {
    pub region: Region,
    pub position: Expr<'g>,
    pub value: Expr<'g>,
}

impl<'g> Batch<'g> {
    pub fn set(rows: usize, region: Region, position: Expr<'g>, value: Expr<'g>) -> Self {
        Self::several(rows, false, vec![Write { region, position, value }])
    }

    pub fn several(rows: usize, adds: bool, writes: Vec<Write<'g>>) -> Self {
        Self { rows, adds, writes, dense: None }
    }

    pub fn add(rows: usize, region: Region, position: Expr<'g>, value: Expr<'g>) -> Self {
        Self { adds: true, ..Self::set(rows, region, position, value) }
    }

    /// Joins additions that have equally many rows, so that they share their common parts.
    pub fn merged(batches: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut merged: Vec<Self> = Vec::new();
        let mut by_rows = FxHashMap::default();
        for batch in batches {
            let at = *by_rows.entry(batch.rows).or_insert(merged.len());
            match merged.get_mut(at) {
                Some(same) => same.writes.extend(batch.writes),
                None => merged.push(batch),
            }
        }
        merged
    }

    pub fn roots(&self) -> Vec<Expr<'g>> {
        self.writes.iter().flat_map(|write| [write.position, write.value]).collect()
    }
}

struct RegionFacts<'g> {
    slots: Range<usize>,
    bounds: Interval,
    /// What computes it, if it is derived.
    recipe: Option<Vec<Batch<'g>>>,
    adjoint: Option<Region>,
}

pub struct Store<'g> {
    pub graph: &'g Graph,
    columns: RefCell<Vec<Arc<[f64]>>>,
    /// Columns by a fingerprint, so that equal ones are one node.
    fingerprints: RefCell<FxHashMap<u64, Vec<u32>>>,
    evaluated: RefCell<FxHashMap<Expr<'g>, Values>>,
    terms: RefCell<FxHashMap<(usize, Expr<'g>), Vec<Term<'g>>>>,
    regions: RefCell<Vec<RegionFacts<'g>>>,
    sites: RefCell<Vec<Arc<Site>>>,
}

impl<'g> Store<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        let (columns, fingerprints, evaluated, terms, regions, sites) = Default::default();
        Self { graph, columns, fingerprints, evaluated, terms, regions, sites }
    }

    pub fn constant(&self, value: f64) -> Expr<'g> {
        self.graph.constant(value)
    }

    /// Data with a value for each row, or a constant if they are all the same.
    pub fn column(&self, values: impl IntoIterator<Item = f64>) -> Expr<'g> {
        self.shared_column(values.into_iter().collect())
    }

    pub fn positions(&self, positions: impl IntoIterator<Item = usize>) -> Expr<'g> {
        self.column(positions.into_iter().map(|position| position as f64))
    }

    fn shared_column(&self, values: Arc<[f64]>) -> Expr<'g> {
        let first = values.first().copied().unwrap_or(0.0);
        if values.iter().all(|&value| value == first || value.to_bits() == first.to_bits()) {
            return self.constant(first);
        }
        let bounds = Interval::around(&values);
        self.graph.leaf(Op::Column(self.intern(values)), &[], bounds, false)
    }

    fn intern(&self, values: Arc<[f64]>) -> u32 {
        let mix = |(hash, k): (u64, u64), value: &f64| {
            (hash.wrapping_add(value.to_bits().rotate_left(k as u32)), k + 7)
        };
        let fingerprint = values.iter().fold((values.len() as u64, 0), mix).0;
        let (mut columns, mut fingerprints) = (self.columns.borrow_mut(), self.fingerprints.borrow_mut());
        let similar = fingerprints.entry(fingerprint).or_default();
        similar.iter().copied().find(|&other| columns[other as usize] == values).unwrap_or_else(|| {
            similar.push(columns.len() as u32);
            columns.push(values);
            columns.len() as u32 - 1
        })
    }

    /// The value of a table at a position, which may depend on unknowns.
    pub fn lookup(&self, table: impl IntoIterator<Item = f64>, position: Expr<'g>) -> Expr<'g> {
        let table: Arc<[f64]> = table.into_iter().collect();
        let bounds = Interval::around(&table);
        self.graph.leaf(Op::Lookup(self.intern(table)), &[position], bounds, false)
    }

    pub fn table(&self, number: u32) -> Arc<[f64]> {
        self.columns.borrow()[number as usize].clone()
    }

    /// New slots of state.
    pub fn region(&self, length: usize, bounds: Interval) -> Region {
        let start = self.slot_count();
        let mut regions = self.regions.borrow_mut();
        regions.push(RegionFacts { slots: start..start + length, bounds, recipe: None, adjoint: None });
        regions.len() as Region - 1
    }

    /// Makes a region derived, by these batches and any that it has already.
    pub fn derive(&self, region: Region, batches: impl IntoIterator<Item = Batch<'g>>) {
        let batches: Vec<_> = batches.into_iter().collect();
        self.regions.borrow_mut()[region as usize].recipe.get_or_insert_default().extend(batches);
    }

    /// A value for each row, computed once into a region of its own.
    pub fn stored(&self, rows: usize, value: Expr<'g>) -> Region {
        let region = self.region(rows, value.bounds());
        self.derive(region, [Batch::set(rows, region, self.positions(0..rows), value)]);
        region
    }

    /// A region that holds a decomposition of each matrix in another.
    pub fn decomposed(&self, step: Decomposition, matrices: Region, size: usize) -> Region {
        let region = self.region(self.slots(matrices).len(), Interval::ANYTHING);
        let each = (0..self.slots(region).len()).step_by(size * size).map(|start| {
            let start = self.constant(start as f64);
            Batch {
                dense: Some(Dense { step, size, is_backward: false }),
                ..Batch::set(1, region, start, self.read(matrices, start))
            }
        });
        self.derive(region, each);
        region
    }

    /// The number of the site that calls a function in this way.
    pub fn add_site(&self, callee: Callee, function: Function, arguments: Vec<Argument>) -> u32 {
        let mut sites = self.sites.borrow_mut();
        let known = sites.iter().position(|site| site.callee == callee && site.arguments == arguments);
        known.unwrap_or_else(|| {
            let number = sites.len();
            sites.push(Arc::new(Site { number, callee, function, arguments }));
            number
        }) as u32
    }

    pub fn site(&self, number: u32) -> Arc<Site> {
        self.sites.borrow()[number as usize].clone()
    }

    pub fn recipe(&self, region: Region) -> Option<Vec<Batch<'g>>> {
        self.regions.borrow()[region as usize].recipe.clone()
    }

    /// The region for the derivatives of a log density in another's slots.
    pub fn adjoint(&self, region: Region) -> Region {
        let known = self.regions.borrow()[region as usize].adjoint;
        let adjoint = known.unwrap_or_else(|| self.region(self.slots(region).len(), Interval::ANYTHING));
        *self.regions.borrow_mut()[region as usize].adjoint.insert(adjoint)
    }

    pub fn slots(&self, region: Region) -> Range<usize> {
        self.regions.borrow()[region as usize].slots.clone()
    }

    pub fn slot_count(&self) -> usize {
        self.regions.borrow().last().map_or(0, |last| last.slots.end)
    }

    /// A read of a region. Where the data make the position invalid, the value is NaN.
    pub fn read(&self, region: Region, position: Expr<'g>) -> Expr<'g> {
        let bounds = self.regions.borrow()[region as usize].bounds;
        let leaf = |position| self.graph.leaf(Op::Read(region), &[position], bounds, true);
        if position.is_random() {
            return leaf(position);
        }
        let position = self.settled(position);
        if !position.bounds().may_fail {
            return leaf(position);
        }
        let is_valid = position.equals(position).possible().is_above(0.0);
        is_valid.select(leaf(self.settled(is_valid.select(position, 0.0))), f64::NAN)
    }

    /// The reads under some expressions, with their regions.
    pub fn reads(&self, roots: &[Expr<'g>]) -> Vec<(Region, Expr<'g>)> {
        let read = |node: Expr<'g>| match node.op() {
            Op::Read(region) => Some((region, node)),
            _ => None,
        };
        reachable_through(roots, Expr::is_random).into_iter().filter_map(read).collect()
    }

    /// The regions that these ones are derived from, however indirectly.
    pub fn upstream(&self, regions: impl IntoIterator<Item = Region>) -> Vec<Region> {
        let mut pending: Vec<Region> = regions.into_iter().collect();
        let mut found = Vec::new();
        while let Some(region) = pending.pop() {
            let roots: Vec<_> = self.recipe(region).iter().flatten().flat_map(Batch::roots).collect();
            for (source, _) in self.reads(&roots) {
                if !found.contains(&source) {
                    found.push(source);
                    pending.push(source);
                }
            }
        }
        found
    }

    /// Whether an expression reads any of these regions, however indirectly.
    pub fn depends(&self, expr: Expr<'g>, regions: &[Region]) -> bool {
        let read: Vec<Region> = self.reads(&[expr]).into_iter().map(|(region, _)| region).collect();
        read.iter().chain(&self.upstream(read.iter().copied())).any(|region| regions.contains(region))
    }

    /// The expressions at chosen rows only, in the order given.
    pub fn take(&self, roots: &[Expr<'g>], rows: &[usize]) -> Vec<Expr<'g>> {
        let is_mixed = |node: Expr| node.varies_by_row() && node.is_random();
        Expr::rewrite_through(roots, is_mixed, |node, _| {
            let values = (node.varies_by_row() && !node.is_random()).then(|| self.values(node))?;
            Some(self.column(rows.iter().map(|&row| values.at(row))))
        })
    }

    /// The expressions with some nodes replaced, and reads renewed to suit.
    pub fn substitute(
        &self,
        roots: &[Expr<'g>],
        mut change: impl FnMut(Expr<'g>) -> Option<Expr<'g>>,
    ) -> Vec<Expr<'g>> {
        Expr::rewrite_through(roots, Expr::is_random, |node, args| {
            change(node).or_else(|| match node.op() {
                Op::Read(region) if args[0] != node.arg(0) => Some(self.read(region, args[0])),
                Op::Lookup(_) if node.is_random() && !args[0].is_random() => {
                    Some(self.settled(node.with_args(args)))
                }
                _ => None,
            })
        })
    }
}
