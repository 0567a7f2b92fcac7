//! The table of a fit, and its warnings.

use super::diagnostics::Ranker;
use super::{Results, Statistics};
use crate::parallel;
use mcmc_core::ir::Kind;
use std::fmt;

const MOST_R_HAT: f64 = 1.01;
/// For each chain, the effective draws that the diagnostics themselves need.
const LEAST_ESS: f64 = 100.0;
/// A warning names this many of the worst scalars.
const NAMED: usize = 4;
/// Fewer scalars than this are not worth a thread.
const LEAST_SHARE: usize = 16;

/// Statistics for each recorded scalar, and warnings.
#[derive(Clone, Debug)]
pub struct Summary {
    rows: Vec<(String, Statistics)>,
    warnings: Vec<Warning>,
}

/// A reason not to trust a fit. It prints as plain words, with a next step.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Warning {
    /// R-hat is above 1.01 for these scalars. The worst is first.
    NotConverged(Vec<(String, f64)>),
    /// These scalars have under 100 effective draws for each chain. The worst is first.
    FewEffectiveDraws(Vec<(String, f64)>),
    /// In some chain, these continuous unknowns never moved.
    Stuck(Vec<String>),
    /// These scalars have a draw that is NaN or infinite.
    NotFinite(Vec<String>),
    /// This many draws came from a NUTS trajectory that diverged.
    Divergences(usize),
    /// In these statements, the sampler met an argument outside its domain or an index outside its array.
    InvalidValues(Vec<String>),
    /// The chains are too short to judge.
    TooShort,
}

impl Summary {
    pub(super) fn of(results: &Results) -> Self {
        let (recording, columns) = (&results.recording, results.recording.columns().collect::<Vec<_>>());
        let shares = columns.chunks(columns.len().div_ceil(results.threads).max(LEAST_SHARE)).collect();
        let statistics = parallel::map(results.threads, shares, |share| {
            let mut ranker = Ranker::new();
            share.iter().map(|column| column.draws.statistics_with(&mut ranker)).collect::<Vec<_>>()
        });
        let (mut rows, mut stuck, mut not_finite) = (Vec::new(), Vec::new(), Vec::new());
        for (column, statistics) in columns.iter().zip(statistics.into_iter().flatten()) {
            let is_continuous = column.is_unknown && column.variable.kind == Kind::Real;
            // The only part of a simplex is 1.
            let is_still = |chain: &[f64]| {
                chain.len() >= 4 && chain[0] != 1.0 && chain.iter().all(|&value| value == chain[0])
            };
            if is_continuous && column.draws.chains().any(is_still) {
                stuck.push(column.name());
            }
            if column.draws.as_slice().iter().any(|value| !value.is_finite()) {
                not_finite.push(column.name());
            }
            rows.push((column.name(), statistics));
        }
        let worst = |measure: &dyn Fn(&Statistics) -> Option<f64>, sign: f64| {
            let mut found: Vec<_> =
                rows.iter().filter_map(|(name, row)| Some((name.clone(), measure(row)?))).collect();
            found.sort_by(|a, b| (sign * a.1).total_cmp(&(sign * b.1)));
            found
        };
        let unconverged = worst(&|row| row.r_hat.filter(|&r_hat| r_hat > MOST_R_HAT), -1.0);
        let least = |row: &Statistics| [row.ess_bulk, row.ess_tail].into_iter().flatten().reduce(f64::min);
        let few = worst(&|row| least(row).filter(|&size| size < LEAST_ESS * recording.chains as f64), 1.0);
        let divergences =
            results.transitions.iter().flatten().filter(|transition| transition.has_diverged).count();
        let warnings = [
            (recording.draws < 4).then_some(Warning::TooShort),
            (!stuck.is_empty()).then_some(Warning::Stuck(stuck)),
            (!unconverged.is_empty()).then_some(Warning::NotConverged(unconverged)),
            (!few.is_empty()).then_some(Warning::FewEffectiveDraws(few)),
            (divergences > 0).then_some(Warning::Divergences(divergences)),
            (!not_finite.is_empty()).then_some(Warning::NotFinite(not_finite)),
            (!results.faults.is_empty()).then(|| Warning::InvalidValues(results.faults.clone())),
        ];
        Self { rows, warnings: warnings.into_iter().flatten().collect() }
    }

    /// The name and the statistics of each recorded scalar.
    pub fn rows(&self) -> &[(String, Statistics)] {
        &self.rows
    }

    /// Every reason found not to trust the fit.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

/// A value, to the decimal place at which `unit` has this many digits.
fn rounded(value: f64, unit: f64, digits: i32) -> String {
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

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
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
            let (mcse, r_hat) =
                (defined(row.mcse.map(|e| rounded(e, e, 2))), defined(row.r_hat.map(|r| format!("{r:.3}"))));
            table.push([name.clone(), mean, sd, low, median, high, mcse, bulk, tail, r_hat]);
        }
        let widths: [usize; 10] =
            std::array::from_fn(|k| table.iter().map(|row| row[k].chars().count()).max().unwrap_or(0));
        for (number, row) in table.iter().enumerate() {
            f.write_str(if number > 0 { "\n" } else { "" })?;
            write!(f, "{:1$}", row[0], widths[0])?;
            row.iter().zip(widths).skip(1).try_for_each(|(cell, width)| write!(f, "  {cell:>width$}"))?;
        }
        self.warnings.iter().try_for_each(|warning| write!(f, "\n\nWarning: {warning}"))
    }
}

fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().saturating_sub(NAMED);
    let named = items.take(NAMED).collect::<Vec<_>>().join(", ");
    if more > 0 { format!("{named} and {more} more") } else { named }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let with_values = |items: &[(String, f64)], places: usize| {
            list(items.iter().map(|(name, value)| format!("{name} ({value:.places$})")))
        };
        let names = |items: &[String]| list(items.iter().cloned());
        match self {
            Self::NotConverged(items) => write!(
                f,
                "the chains have not converged: R-hat is above {MOST_R_HAT} for {}. Do not rely on this fit. Try more draws; if R-hat stays high, the posterior may have several modes, or be improper.",
                with_values(items, 3)
            ),
            Self::FewEffectiveDraws(items) => {
                write!(
                    f,
                    "there are too few effective draws for {}, so their estimates are rough. Ask for more draws.",
                    with_values(items, 0)
                )
            }
            Self::Stuck(items) => write!(
                f,
                "a chain never moved {}, so it has not converged. Try other starting values, or firmer priors.",
                names(items)
            ),
            Self::NotFinite(items) => {
                write!(f, "some draws of {} are NaN or infinite, so they have no diagnostics.", names(items))
            }
            Self::Divergences(count) => write!(
                f,
                "NUTS diverged in {count} draws, so it may have missed a narrow part of the posterior. Try firmer priors on scales, or a higher `target_acceptance`."
            ),
            Self::InvalidValues(statements) => write!(
                f,
                "an argument left its domain, or an index its array, in {}. Those values were given zero density; if that is not meant, tighten the priors.",
                list(statements.iter().map(|statement| format!("\"{statement}\"")))
            ),
            Self::TooShort => write!(f, "chains of under 4 draws are too short to judge convergence."),
        }
    }
}
