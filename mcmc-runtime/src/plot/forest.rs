//! The intervals of each element of a variable.

use super::Svg;
use super::canvas::{Axis, BLUE, Canvas, INK, padded, range, shortened};
use super::shape::intervals;
use crate::fit::Column;

const WIDTH: f64 = 590.0;
/// Up to this many elements each have a row with a name. More stand side by side.
const MOST_ROWS: usize = 40;
const MOST_SHOWN: usize = 500;
/// Of those that stand side by side in order of size, about this many are named.
const NAMED: usize = 20;

pub fn forest(columns: &[Column]) -> Svg {
    let variable = columns[0].variable;
    let mut rows: Vec<_> = columns
        .iter()
        .step_by(columns.len().div_ceil(10 * MOST_SHOWN))
        .map(|c| (c, intervals(c.draws.as_slice())))
        .collect();
    rows.retain(|row| row.1[2].is_finite());
    let (is_long, is_named) =
        (rows.len() > MOST_ROWS, variable.labels.iter().any(|labels| !labels.is_empty()));
    let mut title = format!("{}: medians, 50% and 90% intervals", variable.name);
    if is_long && is_named {
        rows.sort_by(|a, b| b.1[2].total_cmp(&a.1[2]));
        title += ", by size";
    }
    let evenly = |count: usize, most: usize| {
        (0..count.min(most)).map(move |k| k * (count - 1) / (count.min(most) - 1).max(1))
    };
    let rows: Vec<_> = evenly(rows.len(), MOST_SHOWN).map(|k| rows[k]).collect();
    if rows.len() < columns.len() {
        title += &format!(" ({} of {})", rows.len(), columns.len());
    }
    let (count, values) =
        (rows.len() as f64, Axis::new(padded(range(rows.iter().flat_map(|row| row.1))), ""));
    // A long series keeps its order along the horizontal, as time does.
    let is_series = is_long && !is_named;
    let labels = evenly(
        rows.len(),
        if is_series {
            5
        } else if is_long {
            NAMED
        } else {
            MOST_ROWS
        },
    );
    let labels = Some(
        labels
            .map(|k| (if is_series { k as f64 } else { -(k as f64) }, shortened(&rows[k].0.name())))
            .collect(),
    );
    let mut canvas = match is_series {
        true => Canvas::new(
            &title,
            (WIDTH, 260.0),
            Axis { labels, ..Axis::new((-0.04 * count, 1.04 * count), "") },
            values,
        ),
        false => {
            let height = 56.0 + if is_long { 20.0 * NAMED as f64 } else { 17.0 * count };
            Canvas::new(
                &title,
                (WIDTH, height),
                values,
                Axis { labels, ..Axis::new(padded((0.5 - count.max(1.0), 0.5)), "") },
            )
        }
    };
    let at = |k: usize, part: usize| {
        if is_series { (k as f64, rows[k].1[part]) } else { (rows[k].1[part], -(k as f64)) }
    };
    let thickness = if is_long { (300.0 / count).clamp(0.9, 3.0) } else { 4.0 };
    canvas.segments(
        (0..rows.len()).map(|k| [at(k, 0), at(k, 4)]),
        if is_long { "#9cc7e2" } else { BLUE },
        thickness.min(1.2),
    );
    canvas.segments((0..rows.len()).map(|k| [at(k, 1), at(k, 3)]), BLUE, thickness);
    canvas.dots((0..rows.len()).map(|k| at(k, 2)), INK, 1.6 * thickness, 1.0);
    canvas.finish()
}
