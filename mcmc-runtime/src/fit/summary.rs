//! The table of a fit.

use super::diagnostics::Ranker;
use super::{Column, Results, Statistics, Warning, warning};
use crate::parallel;
use std::fmt;

/// Fewer scalars than this are not worth a thread.
const LEAST_SHARE: usize = 16;

/// Statistics for each recorded scalar that any draw has, and warnings.
#[derive(Clone, Debug)]
pub struct Summary {
    rows: Vec<(String, Statistics)>,
    warnings: Vec<Warning>,
}

impl Summary {
    pub(super) fn of(results: &Results) -> Self {
        let columns: Vec<_> = results.recording.columns().filter(Column::is_ever_present).collect();
        let summary = Self::of_columns(&columns, results.threads());
        Self { warnings: warning::find(results, &columns, &summary.rows), ..summary }
    }

    /// Their statistics, with no warnings.
    pub(crate) fn of_columns(columns: &[Column], threads: usize) -> Self {
        let shares = columns.chunks(columns.len().div_ceil(threads).max(LEAST_SHARE)).collect();
        let rows = parallel::map(threads, shares, |share| {
            let mut ranker = Ranker::new();
            share
                .iter()
                .map(|column| (column.name(), column.draws.statistics_with(&mut ranker)))
                .collect::<Vec<_>>()
        });
        Self { rows: rows.concat(), warnings: Vec::new() }
    }

    /// The name and the statistics of each recorded scalar.
    pub fn rows(&self) -> &[(String, Statistics)] {
        &self.rows
    }

    /// Every reason found not to trust the fit.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The headings, and then a row for each scalar.
    pub(crate) fn cells(&self) -> Vec<[String; 10]> {
        let mut table = vec![
            ["", "mean", "sd", "5%", "50%", "95%", "mcse", "ess_bulk", "ess_tail", "r_hat"].map(String::from),
        ];
        for (name, row) in &self.rows {
            // Heavy tails inflate the sd, so the spread of the quantiles may set the precision.
            let spread = row.quantiles[2] - row.quantiles[0];
            let unit = if spread > 0.0 { row.sd.min(spread) } else { row.sd };
            let [mean, sd, low, median, high] =
                [row.mean, row.sd, row.quantiles[0], row.quantiles[1], row.quantiles[2]]
                    .map(|v| rounded(v, unit, 3));
            let defined = |text: Option<String>| text.unwrap_or("-".into());
            let [bulk, tail] =
                [row.ess_bulk, row.ess_tail].map(|size| defined(size.map(|size| format!("{size:.0}"))));
            let r_hat = row.r_hat.map(|r| format!("{r:.3}")).or((row.sd == 0.0).then(|| "constant".into()));
            let (mcse, r_hat) = (defined(row.mcse.map(|e| rounded(e, e, 2))), defined(r_hat));
            table.push([name.clone(), mean, sd, low, median, high, mcse, bulk, tail, r_hat]);
        }
        table
    }
}

/// A value, to the decimal place at which `unit` has this many digits.
pub fn rounded(value: f64, unit: f64, digits: i32) -> String {
    let unit = [unit, value.abs(), 1.0].into_iter().find(|unit| unit.is_normal()).unwrap_or(1.0);
    let places = digits - 1 - unit.log10().floor() as i32;
    if places > 7 || value.abs() >= 1e12 {
        let more =
            if value.is_normal() { (value.abs().log10().floor() as i32 + places).clamp(0, 15) } else { 0 };
        format!("{value:.*e}", more as usize)
    } else {
        format!("{value:.*}", places.max(0) as usize)
    }
}

/// Writes a table, with its first column to the left and the rest to the right.
pub fn aligned<const N: usize>(f: &mut fmt::Formatter<'_>, table: &[[String; N]]) -> fmt::Result {
    let widths: [usize; N] =
        std::array::from_fn(|k| table.iter().map(|row| row[k].chars().count()).max().unwrap_or(0).min(200));
    for (number, row) in table.iter().enumerate() {
        f.write_str(if number > 0 { "\n" } else { "" })?;
        write!(f, "{:1$}", row[0], widths[0])?;
        row.iter().zip(widths).skip(1).try_for_each(|(cell, width)| write!(f, "  {cell:>width$}"))?;
    }
    Ok(())
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        aligned(f, &self.cells())?;
        self.warnings.iter().try_for_each(|warning| write!(f, "\n\nWarning: {warning}"))
    }
}
