//! A normal probability as the integral of a normal density over a latent value: the probit and the
//! ordered probit (Albert and Chib 1993), and censored normal and log-normal values.
//!
//! The latent value is in the units of the data, so a precision stays conjugate.

use super::{Latent, Site};
use mcmc_core::expr::{Binary, Curve, Expr, Interval, Noise, Op, Unary, reachable};
use mcmc_core::family::normal::standard_tails;

/// The counted work of a latent value, and the most of them.
const WORK: f64 = 20.0;
const MOST_VALUES: f64 = 1e7;

/// a and b, if the node is ln(Φ(b) − Φ(a)).
pub fn interval(node: Expr<'_>) -> Option<[Expr<'_>; 2]> {
    let (below, _) = (node.op() == Op::Select).then(|| node.arg(0).parts(Binary::Seam))??;
    let a = below.under(Unary::LnNormalCdf)?;
    let mut ends = reachable(&[node.arg(1)]).into_iter().filter_map(|inner| inner.under(Unary::LnNormalCdf));
    ends.find(|&b| standard_tails(a).ln_mass_up_to(standard_tails(b)) == node).map(|b| [a, b])
}

pub fn normal<'g>(site: Site<'_, 'g>) -> Option<Latent<'g>> {
    let (store, zero) = (site.store, site.store.constant(0.0));
    let is_scale = |factor: Expr<'g>| {
        factor.is_random() && factor.bounds().is_positive() && !store.depends(factor, site.lines)
    };
    let [scale, mean, low, high] = match (site.node.under(Unary::LnNormalCdf), interval(site.node)) {
        (Some(x), _) => {
            let (scale, mean) = x.split_factors(is_scale);
            [scale, mean, zero, zero + f64::INFINITY]
        }
        (_, ends) => {
            let [a, b] = ends?;
            let (scale, [a, b]) = match [a, b].map(|end| end.split_factors(is_scale)) {
                [(scale, a), (other, b)] if scale == other => (scale, [a, b]),
                _ => (zero + 1.0, [a, b]),
            };
            // What the two ends share is minus the mean.
            let (mut low, mut high) = (a.terms(), b.terms());
            let shared: Vec<_> = low
                .extract_if(.., |term| {
                    high.iter().position(|other| other == term).map(|at| high.swap_remove(at)).is_some()
                })
                .collect();
            [scale, -store.graph.sum(&shared), store.graph.sum(&low), store.graph.sum(&high)]
        }
    };
    let count = site.total_count().filter(|&count| {
        count <= MOST_VALUES && count * WORK <= site.most_work && store.depends(mean, site.lines)
    })?;

    // A row that stands for several outcomes has a latent value for each.
    let counts = store.values(site.coefficient);
    let rows: Vec<usize> =
        (0..site.rows).flat_map(|row| std::iter::repeat_n(row, counts.at(row) as usize)).collect();
    let [scale, mean, low, high] = store.take(&[scale, mean, low, high], &rows)[..] else {
        unreachable!("four were taken")
    };
    let draw = store
        .graph
        .noise(Noise::Between(Curve::HalfSquare), &[mean * scale.square(), scale.square(), low, high]);
    let density = |value: Expr<'g>| scale.ln() - 0.5 * scale.square() * (value - mean).square();
    let latent = Latent::single(
        Site { rows: count as usize, ..site },
        "truncated normal values",
        Interval::REAL,
        draw,
        density,
    );
    Some(Latent { held: vec![low, high], ..latent })
}
