//! Binds calls: of the user's functions, and of matrix decompositions.
//!
//! A small decomposition is unrolled into the algebra, and a large one is left to plain code.
//! Anything else is made row by row through a [`Site`](crate::call::Site).

use super::expression::{Attempt, Pass};
use super::frame::Frame;
use crate::call::{Argument, Memo, Value, linear, native};
use crate::data::{Shape, Table};
use crate::error::Problem;
use crate::store::{Batch, Region, Values, Write};
use mcmc_core::expr::{Callee, Decomposition, Expr, Interval, Op, Source};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The largest matrix whose formulas stand in every row that reads them.
const TINY: usize = 3;
/// The largest that has formulas at all, and the largest if an unknown picks it in each row.
const SMALL: usize = 12;
const SMALL_IF_PICKED: usize = 32;
/// The most rows of a matrix, and the most unknown elements in one argument.
const MOST_SIZE: usize = 4096;
const MOST_INPUTS: usize = 100_000;

/// What has been bound, by the call, the values of its counters, and the condition that reaches it.
#[derive(Default)]
pub struct Calls<'g> {
    bound: FxHashMap<Vec<Expr<'g>>, Rc<Call<'g>>>,
    /// The regions of a large matrix and of its decompositions, by what fills the first.
    matrices: FxHashMap<Vec<Expr<'g>>, Vec<Region>>,
}

enum Call<'g> {
    Site(u32, Vec<Expr<'g>>),
    /// A size, and the entries.
    Unrolled(usize, Vec<Expr<'g>>),
    /// A size, and where each row's matrix starts in a region.
    Stored(usize, Region, Expr<'g>),
}

impl<'g> Pass<'_, 'g> {
    fn all(&mut self, nodes: &[Expr<'g>]) -> Attempt<Vec<Expr<'g>>> {
        nodes.iter().map(|&node| self.bind(node)).collect()
    }

    pub fn part(&mut self, node: Expr<'g>) -> Attempt<Expr<'g>> {
        let (call, index, store) = (self.call(node.arg(0))?, self.all(&node.args()[1..])?, self.binder.store);
        Ok(match *call {
            Call::Site(site, ref inputs) => {
                store.settled(store.graph.build(Op::External(site), &[&inputs[..], &index].concat()))
            }
            Call::Unrolled(size, ref entries) => {
                entries[self.uniform(index[0] * size as f64 + index[1])? as usize]
            }
            Call::Stored(size, region, start) => {
                store.read(region, start + index[0] * size as f64 + index[1])
            }
        })
    }

    /// The length of what a function returns, by calling it with a plain value of each unknown.
    pub fn result_length(&mut self, node: Expr<'g>) -> Attempt<Expr<'g>> {
        let (call, index, store) = (self.call(node.arg(0))?, self.all(&node.args()[1..])?, self.binder.store);
        let Call::Site(site, ref inputs) = *call else { unreachable!("a matrix's size is known") };
        let plain = |node: Expr<'g>| {
            let Interval { low, high, .. } = node.bounds();
            let whole = 1f64.min(high.floor()).max(low.ceil());
            matches!(node.op(), Op::Read(_))
                .then(|| node.constant(if whole <= high { whole } else { 0.5 * (low + high) }))
        };
        let guard = if inputs[0].is_random() { node.constant(1.0) } else { inputs[0] };
        let inputs = store.substitute(&[&[guard], &inputs[1..], &index].concat(), plain);
        let (site, memo) = (store.site(site), &mut Memo::default());
        let length = store
            .by_rows(&inputs, |inputs| if inputs[0] == 1.0 { site.read(inputs, memo, true) } else { 0.0 });
        match length.find(f64::is_nan) {
            None => Ok(store.column(length.iter())),
            Some(row) => {
                let cause =
                    "an argument does not fit the type that a function takes, or its result has no such row";
                self.fail(Problem::Domain, format!("{cause}{}", self.place(row)))
            }
        }
    }

    fn call(&mut self, node: Expr<'g>) -> Attempt<Rc<Call<'g>>> {
        let (Op::Call(callee), store) = (node.op(), self.binder.store) else {
            unreachable!("only a call has parts")
        };
        let (function, guard) = match callee {
            Callee::User(number) => (
                self.binder.functions[number as usize],
                self.path
                    .iter()
                    .filter(|holds| node.is_random() || !holds.is_random())
                    .fold(node.constant(1.0), |all, &holds| all.and(holds)),
            ),
            _ => (native(callee), node.constant(1.0)),
        };
        let key = [self.counters(node.free_counters()), vec![node, guard]].concat();
        if let Some(known) = self.binder.calls.borrow().bound.get(&key) {
            return Ok(known.clone());
        }
        let call = match callee {
            Callee::Matrix(into) if node.is_random() || self.reads_recurrence(node) => {
                self.decomposition(into, node.arg(0))?
            }
            _ => {
                let mut inputs = vec![guard];
                let arguments = node
                    .args()
                    .into_iter()
                    .map(|arg| self.argument(arg, &mut inputs))
                    .collect::<Attempt<_>>()?;
                Call::Site(store.add_site(callee, function, arguments), inputs)
            }
        };
        Ok(self.binder.calls.borrow_mut().bound.entry(key).or_insert(Rc::new(call)).clone())
    }

    /// Whether an expression reads `let`s that are computed with the unknowns, even if from data alone.
    fn reads_recurrence(&self, node: Expr<'g>) -> bool {
        node.any(|inner| matches!(inner.op(), Op::Element(Source::Variable(variable)) if !self.inlines(variable as usize)))
    }

    fn argument(&mut self, node: Expr<'g>, inputs: &mut Vec<Expr<'g>>) -> Attempt<Argument> {
        if !node.is_array() {
            inputs.push(self.bind(node)?);
            return Ok(Argument::Number);
        }
        let mut shape = Shape::default();
        shape.deepen(
            std::iter::successors(Some(node), |outer| Some(outer.arg(1)).filter(|inner| inner.is_array()))
                .count(),
        );
        if node.is_random() || self.reads_recurrence(node) {
            return self.unroll(node, 0, &mut shape, inputs).map(|()| Argument::Unrolled(shape));
        }
        let (owners, firsts) = self.distinct(node);
        inputs.push(owners);
        let table = |&row: &usize| {
            let (mut frame, mut node, mut shape) =
                (self.frame.take(self.binder.store, &[row]), node, shape.clone());
            for depth in 0..shape.rank() {
                let lengths = self.binder.integers(self.text, &frame, node.length())?;
                (0..frame.rows).for_each(|row| shape.push_row(depth, lengths.at(row) as usize));
                (frame, node) = (self.inside(&frame, node, lengths)?, node.arg(1));
            }
            let mut values = vec![0.0; frame.rows];
            for (rows, value) in self.on(frame, row).each_part(|pass| pass.data(node))? {
                rows.iter().enumerate().for_each(|(k, &row)| values[row] = value.at(k));
            }
            Ok(Value::from(Table { shape, values }))
        };
        firsts.iter().map(table).collect::<Attempt<_>>().map(Argument::Data)
    }

    /// For each row, the number of the value that `node` has there; and the first row of each value.
    fn distinct(&self, node: Expr<'g>) -> (Expr<'g>, Vec<usize>) {
        let store = self.binder.store;
        let classes =
            store.classes(&self.counters(node.free_counters()), &(0..self.frame.rows).collect::<Vec<_>>());
        (store.column(classes.of.into_iter().map(f64::from)), classes.first)
    }

    /// A row for each of the first elements of an array, in each row of a frame.
    fn inside(&self, frame: &Frame<'g>, array: Expr<'g>, lengths: Values) -> Attempt<Frame<'g>> {
        let Op::Array(tag) = array.op() else { unreachable!("only an array has elements") };
        Ok(frame.expand(self.binder.store, tag, &[Values::Same(0.0), lengths], self.text)?.0)
    }

    /// A pass on a frame that lies within one row.
    fn on(&self, frame: Frame<'g>, row: usize) -> Self {
        let rows = vec![row; frame.rows];
        let mut pass = self.over(frame, &rows, 0);
        // What it binds is kept for other branches too.
        pass.path.clear();
        pass
    }

    fn size(&mut self, array: Expr<'g>, most: usize) -> Attempt<usize> {
        let length = self.bind(array.length())?;
        if length.is_random() {
            return self.fail(Problem::Length, "the size of a matrix must come from the data".into());
        }
        match self.uniform(length)? as usize {
            size if size > most => self.fail(
                Problem::TooLarge,
                format!("an array of unknowns has length {size}, and the limit here is {most}"),
            ),
            size => Ok(size),
        }
    }

    fn unroll(
        &mut self,
        node: Expr<'g>,
        depth: usize,
        shape: &mut Shape,
        inputs: &mut Vec<Expr<'g>>,
    ) -> Attempt<()> {
        if !node.is_array() {
            return self.bind(node).map(|value| inputs.push(value));
        }
        let size = self.size(node, MOST_INPUTS.saturating_sub(inputs.len()))?;
        shape.push_row(depth, size);
        (0..size).try_for_each(|k| self.unroll(node.at(node.constant(k as f64)), depth + 1, shape, inputs))
    }

    fn decomposition(&mut self, into: Decomposition, matrix: Expr<'g>) -> Attempt<Call<'g>> {
        let (size, store, zero) = (self.size(matrix, MOST_SIZE)?, self.binder.store, matrix.constant(0.0));
        let is_picked = matrix.any(|node| {
            matches!(node.op(), Op::Element(_)) && node.args().iter().any(|index| index.is_random())
        });
        let ((owners, firsts), area) = (self.distinct(matrix), size * size);
        if size <= if is_picked { SMALL_IF_PICKED } else { SMALL } {
            let mut entries = vec![zero; size * size];
            for (i, j) in (0..size).flat_map(|i| (0..=i).map(move |j| (i, j))) {
                entries[i * size + j] = self.bind(matrix.entry(zero + i as f64, zero + j as f64))?;
            }
            let entries = linear::decomposed(into, entries, size, zero);
            if size <= TINY || is_picked {
                return Ok(Call::Unrolled(size, entries));
            }
            let (rows, each) = (firsts.len(), store.positions(0..firsts.len()) * area as f64);
            let values = store.take(&entries, &firsts);
            let region = self.binder.calls.borrow_mut().matrices.entry(values.clone()).or_insert_with(|| {
                let region = store.region(rows * area, Interval::ANYTHING);
                let write = |(k, value): (usize, Expr<'g>)| Write {
                    region,
                    position: store.settled(each + k as f64),
                    value,
                };
                store.derive(
                    region,
                    [Batch::several(rows, false, values.into_iter().enumerate().map(write).collect())],
                );
                vec![region]
            })[0];
            return Ok(Call::Stored(size, region, owners * area as f64));
        }

        let mut fills = Vec::new();
        for (number, &row) in firsts.iter().enumerate() {
            let rows = self.inside(&self.frame.take(store, &[row]), matrix, Values::Same(size as f64))?;
            let triangle = self.inside(&rows, matrix.arg(1), store.values(store.positions(1..=size)))?;
            let [.., (_, i), (_, j)] = triangle.counters[..] else { unreachable!("two were added") };
            let positions = i * size as f64 + j + (number * area) as f64;
            for (rows, value) in self.on(triangle, row).each_part(|pass| pass.bind(matrix.arg(1).arg(1)))? {
                fills.push((rows.len(), store.take(&[positions], &rows)[0], value));
            }
        }
        let mut calls = self.binder.calls.borrow_mut();
        let key = fills.iter().flat_map(|&(_, position, value)| [position, value]).collect();
        let regions = calls.matrices.entry(key).or_insert_with(|| {
            let region = store.region(firsts.len() * area, Interval::ANYTHING);
            store.derive(
                region,
                fills.into_iter().map(|(rows, position, value)| Batch::set(rows, region, position, value)),
            );
            vec![region]
        });
        for &step in into.steps().iter().skip(regions.len() - 1) {
            regions.push(store.decomposed(step, regions[regions.len() - 1], size));
        }
        Ok(Call::Stored(size, regions[into.steps().len()], owners * area as f64))
    }
}
