//! Arrays of any depth, possibly ragged, stored flat.

use super::Array;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::ops::Range;

/// The nesting of an array. The rows at each depth are numbered in order, and so are the elements.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    /// For each depth, where each row's children start, and then where the last one's end.
    starts: Vec<Vec<usize>>,
}

impl Shape {
    pub(crate) fn rank(&self) -> usize {
        self.starts.len()
    }

    /// The number of rows at a depth; at the last, of elements.
    pub(crate) fn count(&self, depth: usize) -> usize {
        depth.checked_sub(1).map_or(1, |above| self.starts[above].last().copied().unwrap_or(0))
    }

    pub(crate) fn elements(&self) -> usize {
        self.count(self.rank())
    }

    pub(crate) fn children(&self, depth: usize, row: usize) -> Range<usize> {
        self.starts[depth][row]..self.starts[depth][row + 1]
    }

    pub(crate) fn starts(&self, depth: usize) -> &[usize] {
        &self.starts[depth]
    }

    /// The length of the longest row at each depth.
    pub(crate) fn extents(&self) -> Vec<usize> {
        let longest =
            |starts: &Vec<usize>| starts.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(0);
        self.starts.iter().map(longest).collect()
    }

    /// Adds a row of this length at a depth.
    pub(crate) fn push_row(&mut self, depth: usize, length: usize) {
        self.deepen(depth + 1);
        let end = self.count(depth + 1) + length;
        self.starts[depth].push(end);
    }

    pub(crate) fn deepen(&mut self, rank: usize) {
        self.starts.resize_with(rank.max(self.rank()), || vec![0]);
    }

    /// The number of the row or element that an index leads to.
    pub(crate) fn find(&self, index: &[f64]) -> Option<usize> {
        index.iter().enumerate().try_fold(0, |row, (depth, &position)| {
            self.children(depth, row).nth(position as usize).filter(|_| position >= 0.0)
        })
    }

    /// The row, at a depth, that has this child.
    pub(crate) fn parent(&self, depth: usize, child: usize) -> usize {
        self.starts[depth].partition_point(|&start| start <= child) - 1
    }

    /// The elements of the innermost row that has this one.
    pub(crate) fn siblings(&self, element: usize) -> Range<usize> {
        self.children(self.rank() - 1, self.parent(self.rank() - 1, element))
    }

    /// The indices that lead to a row at a depth.
    pub(crate) fn index(&self, depth: usize, mut row: usize) -> Vec<usize> {
        let mut index = vec![0; depth];
        for (above, position) in index.iter_mut().enumerate().rev() {
            let parent = self.parent(above, row);
            (*position, row) = (row - self.starts[above][parent], parent);
        }
        index
    }
}

/// `name[i][j]`
pub fn element_name(name: &str, index: &[impl std::fmt::Display]) -> String {
    index.iter().fold(name.to_owned(), |text, position| format!("{text}[{position}]"))
}

/// An array of numbers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Table {
    pub(crate) shape: Shape,
    pub(crate) values: Vec<f64>,
}

/// Bit for bit, so that missing values are equal.
impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        self.shape == other.shape
            && self.values.iter().map(|x| x.to_bits()).eq(other.values.iter().map(|x| x.to_bits()))
    }
}

impl Table {
    /// Whether it has each element of another, at the same index.
    pub(crate) fn begins_with(&self, other: &Self) -> bool {
        let is_shared = |(position, value): (usize, &f64)| {
            let index: Vec<f64> =
                other.shape.index(other.shape.rank(), position).iter().map(|&k| k as f64).collect();
            self.get(&index).map(f64::to_bits) == Some(value.to_bits())
        };
        self == other || other.values.iter().enumerate().all(is_shared)
    }

    /// Its values in the places of another shape, with NaN where it has none.
    pub(crate) fn in_shape(&self, shape: &Shape) -> Cow<'_, [f64]> {
        let value = |position| {
            let index: Vec<f64> = shape.index(shape.rank(), position).iter().map(|&k| k as f64).collect();
            self.get(&index).unwrap_or(f64::NAN)
        };
        if self.shape == *shape { self.values[..].into() } else { (0..shape.elements()).map(value).collect() }
    }

    /// A copy in which each row ends at its last number.
    pub(crate) fn trimmed(&self) -> Self {
        let (mut trimmed, mut rows) = (Self::default(), vec![0]);
        trimmed.shape.deepen(self.shape.rank());
        for depth in 0..self.shape.rank() {
            let has_number = |&child: &usize| {
                let [first, end] = [child, child + 1].map(|row| {
                    (depth + 1..self.shape.rank()).fold(row, |row, inner| self.shape.starts(inner)[row])
                });
                self.values[first..end].iter().any(|value| !value.is_nan())
            };
            let kept = |row: usize| {
                let children = self.shape.children(depth, row);
                let kept = children.start
                    ..children.clone().rfind(has_number).map_or(children.start, |last| last + 1);
                trimmed.shape.push_row(depth, kept.len());
                kept
            };
            rows = rows.into_iter().flat_map(kept).collect();
        }
        Self { values: rows.into_iter().map(|position| self.values[position]).collect(), ..trimmed }
    }

    /// The element at a full index, if there is one.
    pub(crate) fn get(&self, index: &[f64]) -> Option<f64> {
        (index.len() == self.shape.rank()).then(|| self.values.get(self.shape.find(index)?).copied())?
    }

    /// A flat copy of an array.
    pub fn of<A: Array + ?Sized>(array: &A) -> Self {
        let mut table = Self::default();
        table.shape.deepen(A::RANK);
        array.append_to(&mut table, 0);
        table
    }
}
