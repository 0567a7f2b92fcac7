//! Which scalars are recorded, and what they are called.

use crate::bind::Bound;
use crate::data::Shape;
use crate::data::axes::{Axes, Axis, Names};
use mcmc_core::ir::{Kind, Measure, Role};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// By the model's numbers. One that is latent, or a plain `let`, is `None` unless it was asked for.
    pub variables: Vec<Option<Variable>>,
    /// How many scalars there are.
    pub columns: usize,
    /// The numbers of the unknowns that are not recorded.
    pub unrecorded: Vec<usize>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub kind: Kind,
    pub shape: Shape,
    /// For each index, the names of its values, or none.
    pub labels: Vec<Vec<String>>,
    /// For each element that is recorded, its column, and whether a chain should move it.
    pub columns: Vec<Option<(usize, bool)>>,
    /// Whether its length differs between draws. An element that a draw lacks is NaN.
    pub varies: bool,
}

impl Variable {
    /// A variable with no labels and no columns yet.
    pub fn new(name: &str, kind: Kind, shape: &Shape) -> Self {
        let (labels, columns) = (vec![Vec::new(); shape.rank()], vec![None; shape.elements()]);
        Self { name: name.into(), kind, shape: shape.clone(), labels, columns, varies: false }
    }

    /// The name of a value of one of its indices.
    pub fn label(&self, depth: usize, position: usize) -> String {
        self.labels[depth].get(position).cloned().unwrap_or_else(|| position.to_string())
    }
}

impl Layout {
    /// The layout of some of a model's variables, and the slot that fills each column.
    pub fn of(bound: &Bound, is_recorded: &dyn Fn(usize) -> bool, names: &[Names]) -> (Self, Vec<usize>) {
        let (mut this, mut slots) = (Self::default(), Vec::new());
        let axes = if names.is_empty() { Axes::default() } else { Axes::of(&bound.model) };
        for (number, (facts, layout)) in bound.model.variables.iter().zip(&bound.layouts).enumerate() {
            if !is_recorded(number) {
                this.unrecorded.extend(bound.model.is_unknown(number).then_some(number));
                this.variables
                    .push(facts.is_recorded.then(|| Variable::new(&facts.name, facts.kind, &layout.shape)));
                continue;
            }
            let mut variable = Variable {
                varies: layout.shown.is_some(),
                ..Variable::new(&facts.name, facts.kind, &layout.shape)
            };
            for (position, definer) in layout.definers.iter().enumerate() {
                let Some((statement, _)) = *definer else { continue };
                let (region, moves) = match &bound.model.statements[statement as usize].role {
                    // One that sums to zero, or to 1, alone is a constant.
                    Role::Unknown { prior, .. } => {
                        let is_alone = prior.measure == Measure::ZeroSum
                            || (prior.measure == Measure::Simplex
                                && layout.shape.siblings(position).len() == 1);
                        (layout.unknowns, !is_alone)
                    }
                    _ => (layout.lets, false),
                };
                variable.columns[position] = Some((slots.len(), moves));
                slots.push(bound.store.slots(layout.shown.unwrap_or(region)).start + position);
            }
            for (depth, length) in layout.shape.extents().into_iter().enumerate() {
                let labels = axes.labels(Axis::OfVariable(number as u32, depth), length, names);
                variable.labels[depth] = labels.unwrap_or_default();
            }
            this.variables.push(Some(variable));
        }
        (Self { columns: slots.len(), ..this }, slots)
    }

    /// Adds a variable, all of whose elements are recorded.
    pub fn push(&mut self, mut variable: Variable, moves: bool) {
        for column in &mut variable.columns {
            *column = Some((self.columns, moves));
            self.columns += 1;
        }
        self.variables.push(Some(variable));
    }

    /// How many columns a variable has.
    pub fn columns_of(&self, variable: usize) -> usize {
        self.variables[variable].iter().flat_map(|variable| &variable.columns).flatten().count()
    }
}
