//! Finds the logarithms that a batch only sums over its rows. One log of their product is cheaper.
//!
//! ln(eᵃ + eᵇ), and so a softplus, counts too: it is max(a, b) + ln(1 + e^−|a − b|).

use crate::store::{Batch, Write};
use mcmc_core::expr::{Binary, Expr, Op, Unary, reachable_through};

/// With fewer rows, there is too little to share the last logarithm.
const LEAST_ROWS: usize = 24;
/// A logarithm under more sums and products than this is left where it is.
const MOST_DEPTH: usize = 6;

/// A multiple of a logarithm, which is what `write` holds as its value.
pub struct Log<'g> {
    pub scale: Expr<'g>,
    pub write: Write<'g>,
}

impl<'g> Log<'g> {
    /// What its product is computed from.
    pub fn roots(&self) -> impl Iterator<Item = Expr<'g>> {
        self.write.value.args().into_iter().chain([self.scale])
    }
}

/// The batch without those logarithms, and them.
pub fn split<'g>(batch: &Batch<'g>) -> (Batch<'g>, Vec<Log<'g>>) {
    if !batch.adds || batch.rows < LEAST_ROWS {
        return (batch.clone(), Vec::new());
    }
    let (rest, logs) = split_except(batch, &[]);
    let roots: Vec<_> = rest.roots().into_iter().chain(logs.iter().flat_map(Log::roots)).collect();
    // One that is needed for something else costs nothing more to add.
    let mut shared = if logs.is_empty() { Vec::new() } else { reachable_through(&roots, Expr::is_random) };
    shared.retain(|&node| logs.iter().any(|log| log.write.value == node));
    if shared.is_empty() { (rest, logs) } else { split_except(batch, &shared) }
}

fn split_except<'g>(batch: &Batch<'g>, kept: &[Expr<'g>]) -> (Batch<'g>, Vec<Log<'g>>) {
    let (mut rest, mut logs) = (batch.clone(), Vec::new());
    rest.writes.retain_mut(|write| {
        let mut found = Vec::new();
        if !write.position.varies_by_row() && !write.position.is_random() {
            write.value = without_logs(write.value, write.value.constant(1.0), 0, kept, &mut found);
        }
        logs.extend(found.iter().map(|&(scale, value)| Log { scale, write: Write { value, ..*write } }));
        found.is_empty() || !write.value.is(0.0)
    });
    (rest, logs)
}

fn without_logs<'g>(
    expr: Expr<'g>,
    scale: Expr<'g>,
    depth: usize,
    kept: &[Expr<'g>],
    found: &mut Vec<(Expr<'g>, Expr<'g>)>,
) -> Expr<'g> {
    if depth == MOST_DEPTH || !expr.is_random() || !expr.varies_by_row() || kept.contains(&expr) {
        return expr;
    }
    let (args, before) = (expr.args(), found.len());
    let mut take = |rest| {
        found.push((scale, expr));
        rest
    };
    let rest = match (expr.op(), &args[..]) {
        (Op::Unary(Unary::Ln | Unary::Ln1p), _) => take(expr.constant(0.0)),
        (Op::Unary(Unary::Softplus), &[x]) => take(x.at_least(0.0)),
        (Op::LogSumExp, &[a, b]) => take(a.at_least(b)),
        (Op::Sum, terms) => {
            let terms: Vec<_> =
                terms.iter().map(|&term| without_logs(term, scale, depth + 1, kept, found)).collect();
            if found.len() == before { expr } else { expr.graph().sum(&terms) }
        }
        (Op::Binary(Binary::Mul), &[same, other] | &[other, same]) if !same.varies_by_row() => {
            match without_logs(other, scale * same, depth + 1, kept, found) {
                rest if rest.is(0.0) => rest,
                rest => same * rest,
            }
        }
        _ => expr,
    };
    if found.len() == before { expr } else { rest }
}
