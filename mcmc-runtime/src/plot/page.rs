//! The report: one page with no scripts, which refers to nothing outside itself.

use super::canvas::escaped;
use super::{Plots, Svg, chains, forest};
use crate::atomic::write_atomically;
use crate::error::Result;
use crate::fit::{Column, Statistics};
use std::io::Write;
use std::path::Path;

/// The most scalars whose chains are drawn, that are drawn in pairs, and that the table lists.
const MOST_TRACED: usize = 12;
const MOST_PAIRED: usize = 4;
const MOST_LISTED: usize = 5000;
const MOST_FORESTS: usize = 24;

impl Plots<'_> {
    pub(super) fn write_page(&self, path: &Path) -> Result<()> {
        let (results, recording) = (self.results, &self.results.recording);
        let columns: Vec<Column> = recording.columns().filter(Column::is_ever_present).collect();
        let chosen = self.chosen(&columns);
        let sections = [
            ("Warnings", self.warnings()),
            ("Summary", self.table()),
            ("Intervals", forests(&columns)),
            ("Predictions", self.predictions()),
            ("Chains", self.chains(&chosen, columns.len())),
            ("Pairs", self.pairs(&chosen)),
            (
                "Model",
                self.graph().map_or(String::new(), |graph| {
                    format!("{}<pre>{}</pre>", gallery([graph]), escaped(&results.header.text))
                }),
            ),
            (
                "Plan",
                format!("<pre>{}</pre>", escaped(results.plan.to_string().trim_start_matches("Plan\n"))),
            ),
        ];
        let (mut links, mut body) = (String::new(), String::new());
        for (title, content) in sections.iter().filter(|(_, content)| !content.is_empty()) {
            links += &format!(r##"<a href="#{title}">{title}</a> "##);
            body += &format!("<h2 id=\"{title}\">{title}</h2>\n{content}\n");
        }
        let title = escaped(&path.file_stem().unwrap_or_default().to_string_lossy());
        let (chains, draws, seed, style) =
            (recording.chains, recording.draws, results.header.seed, include_str!("page.css"));
        write_atomically(path, |out| {
            writeln!(
                out,
                "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">\n<title>{title}</title><style>{style}</style>\n<h1>{title}</h1><p>Chains: {chains}. Draws in each: {draws}. Seed: {seed}.</p><nav>{links}</nav>\n{body}</html>"
            )
        })
    }

    fn warnings(&self) -> String {
        match self.results.summary().warnings() {
            [] => r#"<p class="good">The diagnostics found no reason to distrust this fit.</p>"#.into(),
            all => all
                .iter()
                .map(|warning| format!(r#"<p class="bad">{}</p>"#, escaped(&warning.to_string())))
                .collect(),
        }
    }

    fn table(&self) -> String {
        let summary = self.results.summary();
        let row = |cells: &[String; 10], tag: &str, class: &str| {
            format!(
                "<tr{class}>{}\n",
                cells.iter().map(|cell| format!("<{tag}>{}", escaped(cell))).collect::<String>()
            )
        };
        let (cells, is_flagged) =
            (summary.cells(), |row: &Statistics| row.r_hat > Some(crate::fit::MOST_R_HAT));
        // Each variable has its share of the rows, so that a long one does not crowd out the rest.
        let share = MOST_LISTED
            / self
                .results
                .recording
                .layout
                .variables
                .iter()
                .flatten()
                .filter(|v| v.columns.len() > 100)
                .count()
                .max(1);
        let (mut rows, mut first, mut left_out) = (row(&cells[0], "th", ""), 0, 0);
        let recording = &self.results.recording;
        for variable in &recording.layout.variables {
            let count = variable
                .iter()
                .flat_map(|variable| recording.columns_of(variable))
                .filter(Column::is_ever_present)
                .count();
            for k in first..first + count.min(share.max(100)) {
                rows += &row(
                    &cells[k + 1],
                    "td",
                    if is_flagged(&summary.rows()[k].1) { r#" class="bad""# } else { "" },
                );
            }
            (first, left_out) = (first + count, left_out + count.saturating_sub(share.max(100)));
        }
        let note = if left_out > 0 {
            format!("<p>The last {left_out} elements of long variables are not listed.</p>")
        } else {
            String::new()
        };
        format!(r#"<div class="scroll" tabindex="0"><table>{rows}</table></div>{note}"#)
    }

    /// The scalar of each variable that mixes worst, and then the next worst, in the summary's order.
    fn chosen<'c, 'a>(&self, columns: &'c [Column<'a>]) -> Vec<&'c Column<'a>> {
        let rows = self.results.summary().rows();
        let size =
            |k: usize| rows[k].1.ess_bulk.unwrap_or(if columns[k].is_unknown { 0.0 } else { f64::INFINITY });
        let mut places: Vec<usize> = (0..columns.len()).filter(|&k| columns[k].draws.is_common()).collect();
        let mut turns = vec![0; columns.len()];
        for own in places.chunk_by_mut(|&a, &b| std::ptr::eq(columns[a].variable, columns[b].variable)) {
            own.sort_by(|&a, &b| size(a).total_cmp(&size(b)));
            own.iter().enumerate().for_each(|(turn, &k)| turns[k] = turn);
        }
        places.sort_by(|&a, &b| turns[a].cmp(&turns[b]).then(size(a).total_cmp(&size(b))));
        places.truncate(MOST_TRACED);
        places.sort_unstable();
        places.into_iter().map(|k| &columns[k]).collect()
    }

    fn chains(&self, chosen: &[&Column], count: usize) -> String {
        let divergences = self.results.recording.divergences();
        let rows = chosen.iter().flat_map(|column| {
            [
                chains::density(column),
                chains::trace(column, &divergences),
                chains::rank(column),
                chains::autocorrelation(column),
            ]
        });
        let which = if chosen.len() < count {
            format!(
                " These are {} of the {count} scalars: those of each variable that mix worst.",
                chosen.len()
            )
        } else {
            String::new()
        };
        format!(
            "<p>Each chain has a colour. If they have converged, their densities agree and their ranks are level.{which}</p>{}",
            gallery(rows)
        )
    }

    fn pairs(&self, chosen: &[&Column]) -> String {
        let mut few: Vec<_> = chosen.iter().filter(|column| column.is_unknown).collect();
        few.sort_by_key(|column| column.variable.columns.len());
        few.truncate(MOST_PAIRED);
        let (few, divergences) = (&few, &self.results.recording.divergences());
        gallery(
            (0..few.len())
                .flat_map(|i| (i + 1..few.len()).map(move |j| chains::pair(few[i], few[j], divergences))),
        )
    }

    fn predictions(&self) -> String {
        match self.predictives() {
            Ok(plots) => gallery(plots.into_iter().map(|(_, plot)| plot)),
            Err(_) if self.model.is_none() => String::new(),
            Err(error) => format!("<p>There are none: {}.</p>", escaped(&error.to_string())),
        }
    }
}

fn forests(columns: &[Column]) -> String {
    let variables = columns.chunk_by(|a, b| std::ptr::eq(a.variable, b.variable));
    gallery(variables.filter(|own| own.len() > 1).take(MOST_FORESTS).map(forest::forest))
}

fn gallery(plots: impl IntoIterator<Item = Svg>) -> String {
    let plots: String = plots.into_iter().map(|plot| plot.0 + "\n").collect();
    if plots.is_empty() { plots } else { format!(r#"<div class="plots">{plots}</div>"#) }
}
