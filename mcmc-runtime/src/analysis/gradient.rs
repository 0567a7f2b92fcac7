//! The log density and its gradient, in the unknowns' own units.

use crate::bind::{Bound, Erased};
use crate::data::Table;
use crate::error::{Result, refuse};
use crate::model::Model;
use crate::numeric::Rng;
use crate::store::Batch;
use crate::tape::{Memory, Program, Request};
use mcmc_core::expr::{Graph, Interval};
use mcmc_core::ir::{Measure, Role};
use rand::SeedableRng;
use std::marker::PhantomData;

/// A model's [`log_density`](Model::log_density), compiled with its gradient.
pub struct Gradient<M> {
    compiled: Compiled,
    model: PhantomData<M>,
}

struct Compiled {
    program: Program,
    memory: Memory,
    value: usize,
    elements: Vec<Element>,
}

struct Element {
    variable: usize,
    index: Vec<f64>,
    ends: [f64; 2],
    /// Where its value goes, and where its derivative is found.
    input: usize,
    slope: Option<usize>,
}

impl<M: Model> Gradient<M> {
    pub(crate) fn new(model: &M) -> Result<Self> {
        Compiled::new(&Erased::of(model)).map(|compiled| Self { compiled, model: PhantomData })
    }

    /// The log density, and a point that holds its derivative in each real unknown, with the others
    /// fixed. A discrete unknown has 0, and so has everything where the density is zero. Through your
    /// own functions and distributions, the derivative is a central difference.
    pub fn at(&mut self, point: &M::Point) -> (f64, M::Point) {
        let mut tables = M::point_tables(point);
        (self.compiled.differentiate(&mut tables), M::point(&tables))
    }
}

impl Compiled {
    fn new(model: &Erased) -> Result<Self> {
        let graph = Graph::default();
        let bound = Bound::new(&graph, model)?;
        if bound.model.varies() {
            return refuse("a model whose dimension varies has no one gradient");
        }
        let store = &bound.store;
        let input = store.region(
            bound.layouts.iter().map(|layout| store.slots(layout.unknowns).len()).sum(),
            Interval::REAL,
        );
        let [inputs, slopes] = [input, store.adjoint(input)].map(|region| store.slots(region).start);
        let (mut definitions, mut elements) = (Vec::new(), Vec::new());
        for piece in &bound.pieces {
            let Role::Unknown { variable, ref prior, .. } = piece.statement.role else { continue };
            let (layout, first, rows) = (&bound.layouts[variable], elements.len(), piece.runs.len());
            definitions.push(Batch::set(
                rows,
                layout.unknowns,
                piece.position,
                store.read(input, store.positions(first..first + rows)),
            ));
            let (positions, ends) =
                (store.values(piece.position), prior.fixed_ends().map(|end| store.values(end)));
            elements.extend((0..rows).map(|row| {
                Element {
                    variable,
                    index: layout
                        .shape
                        .index(layout.shape.rank(), positions.position(row))
                        .iter()
                        .map(|&k| k as f64)
                        .collect(),
                    ends: ends.each_ref().map(|end| end.at(row)),
                    input: inputs + first + row,
                    slope: (prior.measure != Measure::Counting).then_some(slopes + first + row),
                }
            }));
        }
        let value = store.region(1, Interval::ANYTHING);
        let terms = bound
            .pieces
            .iter()
            .flat_map(|piece| store.terms(piece.runs.len(), piece.statement.checked_density()));
        let results = &store.additions(value, terms);
        let program =
            Request { definitions: &definitions, results, gradient: Some(input), ..Request::default() }
                .compile(store);
        Ok(Self {
            program,
            memory: Memory::new(store.slot_count(), 1),
            value: store.slots(value).start,
            elements,
        })
    }

    /// Replaces a point by the gradient there.
    fn differentiate(&mut self, tables: &mut [Table]) -> f64 {
        let mut is_inside = true;
        for Element { variable, index, ends, input, .. } in &self.elements {
            let value = tables[*variable].get(index).unwrap_or(f64::NAN);
            is_inside &= (ends[0]..=ends[1]).contains(&value);
            self.memory.state_mut()[*input] = value;
        }
        tables.iter_mut().for_each(|table| table.values.fill(0.0));
        if is_inside {
            self.program.run(&mut self.memory, &mut Rng::seed_from_u64(0));
        }
        let state = self.memory.state();
        if !(is_inside && state[self.value] > f64::NEG_INFINITY) {
            return f64::NEG_INFINITY;
        }
        for Element { variable, index, slope, .. } in &self.elements {
            if let Some((slope, position)) = slope.zip(tables[*variable].shape.find(index)) {
                tables[*variable].values[position] = state[slope];
            }
        }
        state[self.value]
    }
}
