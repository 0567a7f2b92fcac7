//! Plots of the data beside what the model says of them.

use super::Svg;
use super::canvas::{Axis, BLUE, Canvas, INK, Point, padded, range};
use super::shape::{self, bulk, finite, heights, intervals};
use crate::fit::{Draws, Recording, Variable};
use mcmc_core::ir::Kind;

/// The most replicates of the data that are drawn, and about the most values in them all.
pub const MOST_REPLICATES: usize = 100;
pub const MOST_REPLICATED: usize = 4_000_000;
const MOST_CURVES: usize = 40;
const MOST_DOTS: usize = 5000;
const MOST_KNOTS: usize = 600;

pub fn predictive(variable: &Variable, data: &[f64], replicates: &Recording) -> Svg {
    let columns: Vec<_> =
        replicates.columns_of(variable).zip(data).filter(|(_, datum)| !datum.is_nan()).collect();
    let replicate =
        |k: usize| finite(&columns.iter().map(|(column, _)| column.draws.as_slice()[k]).collect::<Vec<_>>());
    let (observed, drawn): (_, Vec<_>) = (finite(data), (0..replicates.len()).map(replicate).collect());
    let plot = |what: &str, x: Axis, y: Axis| {
        Canvas::new(&format!("{}: {what}", variable.name), (590.0, 260.0), x, y)
    };
    if let [datum] = observed[..] {
        let all = finite(&drawn.concat());
        let xs = range([bulk(&all).0, bulk(&all).1, datum].into_iter());
        let curve = shape::density(&all, xs);
        let ys = heights(&curve);
        let mut canvas =
            plot("the datum (black), and its predicted density", Axis::new(padded(xs), ""), Axis::bare(ys));
        canvas.line(curve, BLUE, 1.6, 1.0);
        canvas.segments([[(datum, 0.0), (datum, ys.1)]], INK, 2.0);
        return canvas.finish();
    }
    let (own, theirs) = (bulk(&observed), bulk(&finite(&drawn[..drawn.len().min(8)].concat())));
    let xs = range(
        [own.0, own.1, theirs.0.max(2.0 * own.0 - own.1), theirs.1.min(2.0 * own.1 - own.0)].into_iter(),
    );
    if variable.kind != Kind::Real && shape::suits_bars(xs) {
        let (shares, each): (_, Vec<_>) =
            (shape::shares(&observed, xs), drawn.iter().map(|values| shape::shares(values, xs)).collect());
        let spans: Vec<_> = (0..shares.len())
            .map(|k| (shares[k].0, intervals(&each.iter().map(|own| own[k].1).collect::<Vec<_>>())))
            .collect();
        let ys =
            heights(&spans.iter().map(|&(x, span)| (x, span[4])).chain(shares.clone()).collect::<Vec<_>>());
        let across = Axis { is_whole: true, ..Axis::new((xs.0 - 0.6, xs.1 + 0.6), "") };
        let mut canvas =
            plot("shares in the data (bars), and predicted with 90% intervals", across, Axis::new(ys, ""));
        shares.into_iter().for_each(|share| canvas.bar(share, INK, 0.2));
        canvas.segments(spans.iter().map(|&(x, span)| [(x, span[0]), (x, span[4])]), BLUE, 1.6);
        canvas.dots(spans.iter().map(|&(x, span)| (x, span[2])), BLUE, 6.0, 1.0);
        return canvas.finish();
    }
    let curves: Vec<_> = drawn
        .iter()
        .step_by(drawn.len().div_ceil(MOST_CURVES))
        .map(|values| shape::density(values, xs))
        .collect();
    let curve = shape::density(&observed, xs);
    let ys = (0.0, heights(curves.iter().flatten().chain(&curve)).1.min(3.0 * heights(&curve).1));
    let mut canvas = plot(
        "density of the data (black), and of data drawn from the posterior",
        Axis::new(padded(xs), ""),
        Axis::bare(ys),
    );
    curves.into_iter().for_each(|curve| canvas.line(curve, BLUE, 1.0, 0.25));
    canvas.line(curve, INK, 2.0, 1.0);
    canvas.finish()
}

/// The data, under a curve that has these draws at these places.
pub fn curve([x, y]: [&str; 2], data: &[Point], xs: &[f64], ys: &[Draws]) -> Svg {
    let mut knots: Vec<_> = xs.iter().zip(ys).filter(|(x, _)| x.is_finite()).collect();
    knots.sort_by(|a, b| a.0.total_cmp(b.0));
    let step = knots.len().div_ceil(MOST_KNOTS).max(1);
    let knots: Vec<_> = knots
        .iter()
        .step_by(step)
        .chain(knots.last())
        .map(|(x, draws)| (**x, intervals(draws.as_slice())))
        .collect();
    let across = padded(range(data.iter().map(|point| point.0)));
    let up = padded(range(data.iter().map(|point| point.1).chain(knots.iter().flat_map(|knot| knot.1))));
    let mut canvas = Canvas::new("", (590.0, 400.0), Axis::new(across, x), Axis::new(up, y));
    let line = |part: usize| knots.iter().map(move |&(x, span)| (x, span[part]));
    let (width, opacity) = if data.len() > 500 { (3.0, 0.3) } else { (5.0, 0.6) };
    canvas.dots(data.iter().copied().step_by(data.len().div_ceil(MOST_DOTS).max(1)), INK, width, opacity);
    canvas.area(line(0).chain(line(4).rev()), BLUE, 0.2);
    canvas.area(line(1).chain(line(3).rev()), BLUE, 0.3);
    canvas.line(line(2), BLUE, 2.0, 1.0);
    canvas.finish()
}
