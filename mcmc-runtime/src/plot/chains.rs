//! Plots of the draws of one scalar, chain by chain, and of two together.

use super::Svg;
use super::canvas::{Axis, BLUE, COLOURS, Canvas, Point, RED, padded, range, shortened};
use super::shape::{self, bulk, finite, heights};
use crate::fit::diagnostics::mean;
use crate::fit::{Column, Draws};
use crate::numeric::vectors::dot;
use mcmc_core::ir::Kind;

const SIZE: Point = (290.0, 170.0);
const MOST_CHAINS: usize = 12;
/// A trace is drawn as the least and the greatest draw in this many stretches.
const STRETCHES: usize = 130;
const RANK_BINS: usize = 20;
const MOST_LAGS: usize = 40;
const MOST_DOTS: usize = 1000;

fn chains(draws: &Draws) -> impl Iterator<Item = (&[f64], &'static str)> {
    draws.chains().zip(COLOURS.into_iter().cycle()).take(MOST_CHAINS)
}

fn axis<'a>(column: &Column, range: (f64, f64), title: &'a str) -> Axis<'a> {
    Axis { is_whole: column.variable.kind != Kind::Real, ..Axis::new(range, title) }
}

fn titled(column: &Column, kind: &str, x: Axis, y: Axis) -> Canvas {
    Canvas::new(&format!("{}: {kind}", shortened(&column.name())), SIZE, x, y)
}

pub fn trace(column: &Column, divergences: &Draws) -> Svg {
    let (length, ys) = (
        column.draws.chains().next().map_or(1, <[f64]>::len),
        padded(range(column.draws.as_slice().iter().copied())),
    );
    let mut canvas = titled(
        column,
        "trace",
        Axis { is_whole: true, ..Axis::new((0.0, length as f64), "") },
        axis(column, ys, ""),
    );
    let step = length.div_ceil(STRETCHES);
    for (chain, colour) in chains(&column.draws) {
        let ends = chain.chunks(step).enumerate().flat_map(|(k, stretch)| {
            [(0.0, f64::min as fn(f64, f64) -> f64), (0.5, f64::max)].map(|(shift, end)| {
                ((k as f64 + shift) * step as f64, stretch.iter().copied().fold(f64::NAN, end))
            })
        });
        canvas.line(ends, colour, 0.7, 0.6);
    }
    let divergent =
        divergences.as_slice().iter().enumerate().filter(|(_, flag)| **flag == 1.0).take(MOST_DOTS);
    canvas.segments(
        divergent.map(|(k, _)| [0.0, 0.06].map(|up| ((k % length) as f64, ys.0 + up * (ys.1 - ys.0)))),
        RED,
        1.2,
    );
    canvas.finish()
}

pub fn density(column: &Column) -> Svg {
    let all = finite(column.draws.as_slice());
    let xs = bulk(&all);
    if column.variable.kind != Kind::Real && shape::suits_bars(xs) {
        let shares = shape::shares(&all, xs);
        let mut canvas = titled(
            column,
            "probability",
            axis(column, (xs.0 - 0.6, xs.1 + 0.6), ""),
            Axis::new(heights(&shares), ""),
        );
        shares.into_iter().for_each(|share| canvas.bar(share, BLUE, 0.7));
        return canvas.finish();
    }
    let curves: Vec<_> =
        chains(&column.draws).map(|(chain, colour)| (shape::density(&finite(chain), xs), colour)).collect();
    let mut canvas = titled(
        column,
        "density",
        axis(column, padded(xs), ""),
        Axis::bare(heights(curves.iter().flat_map(|curve| &curve.0))),
    );
    curves.into_iter().for_each(|(curve, colour)| canvas.line(curve, colour, 1.4, 0.9));
    canvas.finish()
}

pub fn rank(column: &Column) -> Svg {
    let all = finite(column.draws.as_slice());
    let histogram = |(chain, colour): (&[f64], _)| {
        let (own, mut bins) = (finite(chain), [0.0; RANK_BINS]);
        // Equal draws are spread over the ranks that they share.
        for ties in own.chunk_by(|a, b| a == b) {
            let (first, end) =
                (all.partition_point(|&x| x < ties[0]), all.partition_point(|&x| x <= ties[0]));
            for k in 0..ties.len() {
                bins[(first + (end - first) * k / ties.len()) * RANK_BINS / all.len()] +=
                    RANK_BINS as f64 / own.len() as f64;
            }
        }
        let steps = (0..2 * RANK_BINS).map(|k| (k.div_ceil(2) as f64 / RANK_BINS as f64, bins[k / 2]));
        (steps.collect::<Vec<Point>>(), colour)
    };
    let lines: Vec<_> = chains(&column.draws).map(histogram).collect();
    let ys = heights(lines.iter().flat_map(|line| &line.0).chain([&(0.0, 2.0)]));
    let mut canvas = titled(column, "ranks", Axis::new((0.0, 1.0), ""), Axis::new(ys, ""));
    lines.into_iter().for_each(|(line, colour)| canvas.line(line, colour, 1.2, 0.9));
    canvas.finish()
}

pub fn autocorrelation(column: &Column) -> Svg {
    let correlations = |(chain, colour): (&[f64], _)| {
        let present: Vec<f64> = chain.iter().copied().filter(|value| value.is_finite()).collect();
        let centre = mean(&present);
        let centred: Vec<f64> = present.iter().map(|value| value - centre).collect();
        let at = |lag: usize| {
            (lag as f64, dot(&centred[lag..], &centred[..centred.len() - lag]) / dot(&centred, &centred))
        };
        ((0..centred.len().min(MOST_LAGS + 1)).map(at).collect::<Vec<Point>>(), colour)
    };
    let lines: Vec<_> = chains(&column.draws).map(correlations).collect();
    let ys = padded(range(lines.iter().flat_map(|line| &line.0).map(|point| point.1).chain([-0.1, 1.0])));
    let mut canvas =
        titled(column, "autocorrelation", Axis::new((0.0, MOST_LAGS as f64), ""), Axis::new(ys, ""));
    lines.into_iter().for_each(|(line, colour)| canvas.line(line, colour, 1.2, 0.9));
    canvas.finish()
}

pub fn pair(x: &Column, y: &Column, divergences: &Draws) -> Svg {
    let (names, [xs, ys]) =
        ([x, y].map(|column| shortened(&column.name())), [x, y].map(|column| column.draws.as_slice()));
    let [across, up] = [xs, ys].map(|values| padded(bulk(&finite(values))));
    let mut canvas = Canvas::new("", (SIZE.0, 230.0), axis(x, across, &names[0]), axis(y, up, &names[1]));
    let points = || xs.iter().copied().zip(ys.iter().copied());
    canvas.dots(points().step_by(xs.len().div_ceil(MOST_DOTS)), BLUE, 3.0, 0.3);
    let divergent = points().zip(divergences.as_slice()).filter(|(_, flag)| **flag == 1.0);
    canvas.dots(divergent.map(|(point, _)| point).take(MOST_DOTS), RED, 4.0, 0.9);
    canvas.finish()
}
