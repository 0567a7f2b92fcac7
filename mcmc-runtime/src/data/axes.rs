//! Finds which arrays of a model run over the same things, from the way that they are indexed.
//!
//! In `a[county[i]]`, the values of `county` and the first axis of `a` are both counties. So is the
//! counter of the loop that defines `a[j]`, and so on. That lets names and counts follow the data.

use mcmc_core::expr::{Binary, Expr, Op, Source, reachable};
use mcmc_core::ir::{Control, Model};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// Something that runs over a set of things, or counts them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Axis {
    /// The values of a field of indices.
    Values(u32),
    /// One index of a field.
    OfField(u32, usize),
    OfVariable(u32, usize),
    Counter(u32),
    /// A field that is one number, at which a loop ends.
    Count(u32),
    /// A literal number, at which the loop of this counter ends.
    Literal(u32, usize),
    /// Nothing of the model's: the levels of a column of dummies.
    Unlinked,
}

/// The names of the things that an axis runs over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Names {
    pub axis: Axis,
    /// The column that they came from.
    pub column: String,
    pub names: Vec<String>,
}

#[derive(Default)]
pub struct Axes(FxHashMap<Axis, Vec<Axis>>);

impl Axes {
    pub fn of(model: &Model<Expr>) -> Self {
        let mut axes = Self::default();
        for scope in &model.scopes {
            if let Control::Loop { counter, to, .. } = scope.control {
                axes.note_end(counter, to);
            }
        }
        for (variable, index) in model.statements.iter().filter_map(|statement| statement.role.defines()) {
            axes.note_index(Source::Variable(variable as u32), index);
        }
        for node in reachable(&model.roots()) {
            match node.op() {
                Op::Element(source) => axes.note_index(source, &node.args()),
                Op::Fold(_, tag) => axes.note_end(tag, node.arg(1)),
                _ => {}
            }
        }
        axes
    }

    fn link(&mut self, a: Axis, b: Axis) {
        for (from, to) in [(a, b), (b, a)] {
            let known = self.0.entry(from).or_default();
            known.extend(Some(to).filter(|to| !known.contains(to)));
        }
    }

    fn note_index(&mut self, source: Source, index: &[Expr]) {
        for (depth, &position) in index.iter().enumerate() {
            match position.parts(Binary::Within).map_or(position, |(inner, _)| inner).op() {
                Op::Counter(tag) => self.link(Axis::of(source, depth), Axis::Counter(tag)),
                Op::Element(Source::Field(field)) if !position.args().is_empty() => {
                    self.link(Axis::of(source, depth), Axis::Values(field));
                }
                _ => {}
            }
        }
    }

    fn note_end(&mut self, tag: u32, end: Expr) {
        let other = match end.op() {
            Op::Element(Source::Field(field)) if end.args().is_empty() => Axis::Count(field),
            Op::Length(source) => Axis::of(source, end.args().len()),
            Op::Const(bits) => Axis::Literal(tag, f64::from_bits(bits) as usize),
            Op::Binary(Binary::Agree) => {
                return end.args().into_iter().for_each(|end| self.note_end(tag, end));
            }
            _ => return,
        };
        self.link(Axis::Counter(tag), other);
    }

    /// An axis and all that are linked to it, nearest first.
    pub fn around(&self, axis: Axis) -> Vec<Axis> {
        let (mut found, mut next) = (vec![axis], 0);
        while let Some(current) = found.get(next) {
            let new: Vec<Axis> = self
                .0
                .get(current)
                .into_iter()
                .flatten()
                .copied()
                .filter(|axis| !found.contains(axis))
                .collect();
            found.extend(new);
            next += 1;
        }
        found
    }

    /// The nearest names that an axis of this length can take. A number has its column before it, so
    /// that it is not taken for an index.
    pub fn labels(&self, axis: Axis, length: usize, known: &[Names]) -> Option<Vec<String>> {
        let fitting = |axis| known.iter().find(|known| known.axis == axis && known.names.len() == length);
        let Names { column, names, .. } = self.around(axis).into_iter().find_map(fitting)?;
        let label = |name: &String| {
            if name.parse::<f64>().is_ok() { format!("{column} {name}").trim().into() } else { name.clone() }
        };
        Some(names.iter().map(label).collect())
    }
}

impl Axis {
    pub fn of(source: Source, depth: usize) -> Self {
        match source {
            Source::Field(field) => Self::OfField(field, depth),
            Source::Variable(variable) => Self::OfVariable(variable, depth),
        }
    }
}
