//! The built-in functions of whole arrays.

use super::{ArrayArgument, Function, Number, Value, linear};
use mcmc_core::expr::{Callee, Decomposition};
use rustc_hash::FxHashSet;

/// The function that a built-in callee stands for.
pub fn native(callee: Callee) -> Function {
    match callee {
        Callee::Matrix(Decomposition::Cholesky) => |args| decomposed(Decomposition::Cholesky, args[0]),
        Callee::Matrix(Decomposition::Whitener) => |args| decomposed(Decomposition::Whitener, args[0]),
        Callee::Matrix(Decomposition::Inverse) => |args| decomposed(Decomposition::Inverse, args[0]),
        Callee::Components => |args| Value::or_invalid(|| components(args)),
        Callee::Field => |args| Value::or_invalid(|| field(args)),
        Callee::Same => |args| Value::or_invalid(|| Some(args[0].table()?.clone().into())),
        Callee::Sorted => |args| {
            Value::or_invalid(|| {
                let mut table = args[0].table()?.clone();
                table.values.sort_by(f64::total_cmp);
                Some(table.into())
            })
        },
        Callee::User(_) => unreachable!("a model has its own list of those"),
    }
}

fn decomposed(into: Decomposition, matrix: &Value) -> Value {
    Value::or_invalid(|| {
        let mut table = matrix.table()?.clone();
        let n = table.shape.count(1);
        (0..n).all(|row| table.shape.children(1, row).len() == n).then(|| {
            table.values = linear::decomposed(into, std::mem::take(&mut table.values), n, 0.0);
            table.into()
        })
    })
}

/// The number of nodes, and the edges. One that is not a pair of nodes is read as a loop.
fn graph(args: &[&Value]) -> Option<(usize, Vec<[usize; 2]>)> {
    let nodes =
        usize::exactly(args[0].at(&[])).filter(|nodes| (1..=crate::data::MOST_ROWS).contains(nodes))?;
    let edge = |k: usize| {
        let ends =
            [0.0, 1.0].map(|side| usize::exactly(args[1].at(&[k as f64, side])).filter(|&end| end < nodes));
        if let [Some(a), Some(b)] = ends { [a.min(b), a.max(b)] } else { [0, 0] }
    };
    Some((nodes, (0..args[1].length(&[]) as usize).map(edge).collect()))
}

/// For each node, the least that it is connected to.
fn labels(nodes: usize, edges: &[[usize; 2]]) -> Vec<usize> {
    let mut labels: Vec<usize> = (0..nodes).collect();
    for edge in edges {
        let [a, b] = edge.map(|mut node| {
            while labels[node] != node {
                labels[node] = labels[labels[node]];
                node = labels[node];
            }
            node
        });
        labels[a.max(b)] = a.min(b);
    }
    (0..nodes).for_each(|node| labels[node] = labels[labels[node]]);
    labels
}

fn components(args: &[&Value]) -> Option<Value> {
    let ((nodes, edges), mut seen) = (graph(args)?, FxHashSet::default());
    let repeats = edges.iter().map(|&[a, b]| usize::from(a == b || !seen.insert([a, b]))).collect();
    Some(Value::of(&[labels(nodes, &edges), repeats]))
}

/// Ties the first node of each component to zero, draws, and centres each component.
fn field(args: &[&Value]) -> Option<Value> {
    const MOST_NODES: usize = 5000;
    let ((n, edges), mut values): (_, Vec<f64>) =
        (graph(args).filter(|&(n, _)| n <= MOST_NODES)?, ArrayArgument::lend(args[2])?);
    let (labels, mut precision) = (labels(n, &edges), vec![0.0; n * n]);
    (0..n).filter(|&k| labels[k] == k).for_each(|k| precision[k * n + k] = 1.0);
    for [a, b] in edges {
        precision[a * n + a] += 1.0;
        precision[b * n + b] += 1.0;
        precision[b * n + a] -= 1.0;
    }
    let lower = linear::step(Decomposition::Cholesky, &precision, n, 0.0);
    let mut totals = vec![(0.0, 0.0); n];
    for k in (0..n).rev() {
        values[k] /= lower[k * n + k];
        (0..k).for_each(|j| values[j] -= lower[k * n + j] * values[k]);
        totals[labels[k]] = (totals[labels[k]].0 + values[k], totals[labels[k]].1 + 1.0);
    }
    values.iter_mut().zip(labels).for_each(|(value, label)| *value -= totals[label].0 / totals[label].1);
    Some(Value::of(&values))
}
