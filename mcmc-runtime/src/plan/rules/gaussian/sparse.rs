//! The pattern of a sparse LDLᵀ factorisation, in minimum-degree order.

use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Entries are numbered with the diagonal first, so entry k is the pivot of unknown k.
pub struct Pattern {
    /// For each entry off the diagonal: the unknown eliminated first, then the other.
    pub pairs: Vec<[usize; 2]>,
    /// Each subtracts the product of two entries of one column, over its pivot, from the third.
    pub updates: Vec<[usize; 3]>,
    entries: FxHashMap<[usize; 2], usize>,
}

impl Pattern {
    /// Nothing if the factorisation would take more than `most_updates`.
    pub fn new(size: usize, edges: impl Iterator<Item = [usize; 2]>, most_updates: usize) -> Option<Self> {
        let mut neighbours = vec![FxHashSet::default(); size];
        for [a, b] in edges.filter(|[a, b]| a != b) {
            neighbours[a].insert(b);
            neighbours[b].insert(a);
        }
        let mut queue: BinaryHeap<_> = (0..size).map(|k| Reverse((neighbours[k].len(), k))).collect();
        let (mut pairs, mut columns, mut count) = (Vec::new(), Vec::new(), 0);
        while let Some(Reverse((degree, pivot))) = queue.pop() {
            if degree != neighbours[pivot].len() || degree == 0 {
                continue;
            }
            count += degree * (degree + 1) / 2;
            if count > most_updates {
                return None;
            }
            let mut others: Vec<usize> = neighbours[pivot].drain().collect();
            others.sort_unstable();
            for &other in &others {
                neighbours[other].remove(&pivot);
                neighbours[other].extend(others.iter().filter(|&&third| third != other));
                queue.push(Reverse((neighbours[other].len(), other)));
            }
            columns.push(pairs.len()..pairs.len() + degree);
            pairs.extend(others.into_iter().map(|other| [pivot, other]));
        }
        let entries = pairs.iter().enumerate().map(|(k, &[a, b])| ([a.min(b), a.max(b)], size + k)).collect();
        let mut pattern = Self { pairs, updates: Vec::with_capacity(count), entries };
        for column in columns {
            for a in column.clone() {
                for b in a..column.end {
                    let target = pattern.entry([pattern.pairs[a][1], pattern.pairs[b][1]]);
                    pattern.updates.push([size + a, size + b, target]);
                }
            }
        }
        Some(pattern)
    }

    pub fn entry(&self, [a, b]: [usize; 2]) -> usize {
        if a == b { a } else { self.entries[&[a.min(b), a.max(b)]] }
    }
}
