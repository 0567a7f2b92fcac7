//! The conjugate draw of a covariance or precision matrix.
//!
//! Each statement that holds the matrix says, as a [`Scatter`], what it adds to a log density
//! ½ c ln |P| − ½ trace(AP). If P is the d × d matrix itself, that is Wishart(c + d + 1, A⁻¹); if
//! P is its inverse, the matrix is InverseWishart(c − d − 1, A). With A = LLᵀ and Bartlett's
//! triangle T, a draw is MMᵀ, where M is L⁻ᵀT or LT⁻ᵀ (Smith and Hocking 1972).

use super::{ExactDraw, Outcome};
use crate::call::linear::{self, Entry};
use crate::plan::posterior::{Posterior, Unknown};
use crate::store::{Batch, Term, Write};
use crate::update::Method;
use mcmc_core::expr::{Decomposition, Expr, Op};
use mcmc_core::family::wishart::bartlett;
use mcmc_core::ir::{Role, Scatter};
use std::rc::Rc;

pub fn gibbs<'g>(posterior: &Posterior<'_, 'g>, unknown: &Rc<Unknown<'g>>) -> Outcome<ExactDraw<'g>> {
    let (store, pieces, matrices) = (posterior.store, &posterior.bound.pieces, posterior.matrices(unknown));
    let scatters = pieces.iter().filter_map(|piece| match &piece.statement.role {
        Role::Scatter(scatter) => Some((piece.runs.len(), scatter)),
        _ => None,
    });
    let holders = posterior.holders(unknown);
    let covers = |scatter: &Scatter<_>, holder: &crate::plan::posterior::Holder| {
        scatter.statements.contains(&pieces[holder.factor.piece].number)
    };
    let scatters: Vec<_> = scatters
        .filter(|(_, scatter)| {
            scatter.entry.op() == Op::Read(unknown.region)
                && holders.iter().any(|holder| covers(scatter, holder))
        })
        .collect();
    let is_inverse = scatters.first().is_some_and(|(_, scatter)| scatter.is_inverse);
    let is_sound = |scatter: &Scatter<Expr<'g>>| {
        let given = [scatter.amount, scatter.count, scatter.entry.arg(0)];
        scatter.is_inverse == is_inverse
            && matches!(matrices[..], [(size, _)] if store.settled(scatter.size).is(size as f64))
            && given.iter().all(|&value| !store.depends(value, &[unknown.region]))
            && store.reads(&given).iter().all(|&(region, read)| posterior.can_read(region, read))
    };
    for holder in &holders {
        let mut own = scatters.iter().filter(|(_, scatter)| covers(scatter, holder)).peekable();
        if !(holder.factor.is_original && own.peek().is_some() && own.all(|(_, scatter)| is_sound(scatter))) {
            return Err(format!("`{}` is not conjugate in it", posterior.text(&holder.factor)));
        }
    }

    let (area, zero, (n, starts)) = (store.slots(unknown.region).len(), store.constant(0.0), &matrices[0]);
    let total = |of: fn(&Scatter<Expr<'g>>) -> Expr<'g>| {
        let terms = scatters.iter().map(|&(rows, scatter)| Term {
            rows,
            group: scatter.entry.arg(0),
            value: of(scatter),
        });
        store.stored(area, store.total_by(area, terms))
    };
    let (n, position) = (*n, |k: usize| store.positions(starts.iter().map(|start| start + k)));
    let (amounts, count) =
        (total(|scatter| scatter.amount), store.read(total(|scatter| scatter.count), position(0)));
    let nu = count + if is_inverse { -1.0 } else { 1.0 } * (n + 1) as f64;
    let lower = linear::step(
        Decomposition::Cholesky,
        &(0..n * n).map(|k| store.read(amounts, position(k))).collect::<Vec<_>>(),
        n,
        zero,
    );
    let noise: Vec<_> =
        (0..n * n).map(|k| bartlett(nu, zero + (k / n) as f64, zero + (k % n) as f64)).collect();
    let inverted = |triangle: &[Expr<'g>]| linear::step(Decomposition::Whitener, triangle, n, zero);
    let root = match is_inverse {
        true => times_transpose(&lower, &inverted(&noise), n),
        false => {
            times_transpose(&linear::transposed(&inverted(&lower), n), &linear::transposed(&noise, n), n)
        }
    };
    let draw = times_transpose(&root, &root, n);
    let writes = (0..n * n).map(|k| Write { region: unknown.region, position: position(k), value: draw[k] });
    Ok(ExactDraw {
        unknowns: vec![unknown.clone()],
        method: Method::Gibbs,
        reason: format!("its full conditional is {}Wishart", if is_inverse { "inverse " } else { "" }),
        batches: vec![Batch::several(starts.len(), false, writes.collect())],
        audit: None,
    })
}

/// ABᵀ
fn times_transpose<'g>(a: &[Expr<'g>], b: &[Expr<'g>], n: usize) -> Vec<Expr<'g>> {
    a.chunks(n)
        .flat_map(|row| b.chunks(n).map(move |other| Expr::dot(row[0].constant(0.0), row, other)))
        .collect()
}
