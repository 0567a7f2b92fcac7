//! The reasons not to trust a fit, and how each is found.

use super::diagnostics::{self, mean};
use super::{Column, Draws, Results, Statistics};
use mcmc_core::ir::Kind;
use std::fmt;

pub const MOST_R_HAT: f64 = 1.01;
/// For each chain, the effective draws that the diagnostics themselves need.
const LEAST_ESS: f64 = 100.0;
const LEAST_ROUND_TRIPS: usize = 20;
/// A warning names this many of the worst scalars.
const NAMED: usize = 4;
/// The most rows of a variable among which labels are looked for.
const MOST_LABELS: usize = 12;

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
    /// The elements of these variables trade places, between chains or within them.
    SwitchedLabels(Vec<String>),
    /// Each chain mixes well, but they stay far apart in these scalars.
    SeparateModes(Vec<String>),
    /// Tempering made only this many round trips in some chain.
    FewRoundTrips(usize),
    /// These scalars have a draw that is NaN or infinite.
    NotFinite(Vec<String>),
    /// This many draws came from a NUTS trajectory that diverged. These scalars are the most unusual in them.
    Divergences(usize, Vec<String>),
    /// In these statements, the sampler met an argument outside its domain or an index outside its array.
    InvalidValues(Vec<String>),
    /// The chains are too short to judge.
    TooShort,
}

impl Draws {
    /// Whether most draws have the element. One that they lack has few, however well the chain mixes.
    pub(crate) fn is_common(&self) -> bool {
        2 * self.present().len() >= self.as_slice().len()
    }
}

pub fn find(results: &Results, columns: &[Column], rows: &[(String, Statistics)]) -> Vec<Warning> {
    let recording = &results.recording;
    let judged: Vec<_> = columns.iter().zip(rows).filter(|(column, _)| column.draws.is_common()).collect();
    let named = |test: &dyn Fn(&Column) -> bool| -> Vec<String> {
        judged.iter().filter(|(column, _)| test(column)).map(|(_, row)| row.0.clone()).collect()
    };
    let worst = |measure: &dyn Fn(&Statistics) -> Option<f64>, sign: f64| {
        let mut found: Vec<_> =
            judged.iter().filter_map(|(_, (name, row))| Some((name.clone(), measure(row)?))).collect();
        found.sort_by(|a, b| (sign * a.1).total_cmp(&(sign * b.1)));
        found
    };
    let stuck = named(&|column| {
        // A simplex whose length varies may stay at one part, which is 1.
        let may_stay = |value: f64| value == 1.0 && column.variable.varies;
        let is_still = |chain: &[f64]| {
            chain.len() >= 4 && !may_stay(chain[0]) && chain.iter().all(|&value| value == chain[0])
        };
        is_continuous(column) && column.draws.chains().any(is_still)
    });
    let not_finite = named(&|column| column.draws.present().iter().any(|value| !value.is_finite()));
    let unconverged = worst(&|row| row.r_hat.filter(|&r_hat| r_hat > MOST_R_HAT), -1.0);
    let least = |row: &Statistics| [row.ess_bulk, row.ess_tail].into_iter().flatten().reduce(f64::min);
    let few = worst(&|row| least(row).filter(|&size| size < LEAST_ESS * recording.chains as f64), 1.0);
    let variables = columns.chunk_by(|a, b| std::ptr::eq(a.variable, b.variable));
    let switched: Vec<_> = variables
        .filter(|own| !own[0].variable.varies && has_switched(own))
        .map(|own| own[0].variable.name.clone())
        .collect();
    let is_apart = |&&(column, (_, row)): &&(&Column, &(String, Statistics))| {
        row.r_hat > Some(1.1) && switched.is_empty() && are_apart(&column.draws)
    };
    let apart: Vec<_> = judged.iter().filter(is_apart).map(|(_, row)| row.0.clone()).collect();
    let trips = results.ladders().iter().map(|ladder| ladder.round_trips).min();
    let mut faults: Vec<String> = Vec::new();
    for fault in results.reports().flat_map(|(_, report)| &report.faults) {
        faults.extend((!faults.contains(fault)).then(|| fault.clone()));
    }
    let warnings = [
        (recording.draws < 4).then_some(Warning::TooShort),
        (!stuck.is_empty()).then_some(Warning::Stuck(stuck)),
        (!switched.is_empty()).then_some(Warning::SwitchedLabels(switched)),
        (!apart.is_empty() && trips.is_none()).then_some(Warning::SeparateModes(apart)),
        trips.filter(|&trips| trips < LEAST_ROUND_TRIPS).map(Warning::FewRoundTrips),
        (!unconverged.is_empty()).then_some(Warning::NotConverged(unconverged)),
        (!few.is_empty()).then_some(Warning::FewEffectiveDraws(few)),
        divergences(&recording.divergences(), columns),
        (!not_finite.is_empty()).then_some(Warning::NotFinite(not_finite)),
        (!faults.is_empty()).then_some(Warning::InvalidValues(faults)),
    ];
    warnings.into_iter().flatten().collect()
}

fn is_continuous(column: &Column) -> bool {
    column.is_unknown && column.variable.kind == Kind::Real
}

/// Whether two chains that each mix well hardly overlap.
fn are_apart(draws: &Draws) -> bool {
    let mixes = |chain: &&[f64]| diagnostics::effective_size(chain, 2).is_some_and(|size| size >= 30.0);
    let moments: Vec<_> = draws
        .chains()
        .filter(mixes)
        .map(|chain| (mean(chain), diagnostics::variance(chain).sqrt()))
        .collect();
    let (lowest, highest) =
        (moments.iter().map(|(mean, sd)| mean + 2.0 * sd), moments.iter().map(|(mean, sd)| mean - 2.0 * sd));
    lowest.reduce(f64::min) < highest.reduce(f64::max)
}

/// Names the unknowns whose divergent draws lie furthest to one side, by their mean rank.
fn divergences(flags: &Draws, columns: &[Column]) -> Option<Warning> {
    let divergent: Vec<usize> = (0..flags.as_slice().len()).filter(|&k| flags.as_slice()[k] == 1.0).collect();
    let shift = |column: &Column| {
        let values = column.draws.as_slice();
        let sample = diagnostics::sorted(
            &values.iter().copied().step_by(values.len().div_ceil(200)).collect::<Vec<_>>(),
        );
        let ranks: Vec<f64> =
            divergent.iter().map(|&k| sample.partition_point(|&x| x < values[k]) as f64).collect();
        // Among many elements, some are far out by chance.
        (mean(&ranks) / sample.len() as f64 - 0.5).abs()
            / (2.0 + column.variable.columns.len() as f64).ln().sqrt()
    };
    let unknowns = columns.iter().filter(|column| !divergent.is_empty() && is_continuous(column));
    let mut shifts: Vec<_> = unknowns.map(|column| (shift(column), column)).collect();
    shifts.sort_by(|a, b| b.0.total_cmp(&a.0));
    let names = shifts.iter().take(2).map(|(_, column)| column.name()).collect();
    (!divergent.is_empty()).then_some(Warning::Divergences(divergent.len(), names))
}

/// Whether two rows of a variable are always far apart, and by as much in one order as in the other.
fn has_switched(columns: &[Column]) -> bool {
    let firsts: Vec<_> =
        columns.iter().filter(|c| is_continuous(c) && c.index.iter().skip(1).all(|&k| k == 0)).collect();
    let trade_places = |a: &Column, b: &Column| {
        let gaps = Draws::combine([&a.draws, &b.draws], |[a, b]| a - b);
        let (above, below): (Vec<f64>, Vec<f64>) = gaps.present().iter().partition(|&&gap| gap > 0.0);
        let (count, [up, down]) = (above.len() + below.len(), [mean(&above), -mean(&below)]);
        let near = above.iter().chain(&below).filter(|gap| gap.abs() < 0.2 * up.min(down)).count();
        count >= 200
            && 20 * above.len().min(below.len()) > count
            && 50 * near < count
            && up.max(down) < 3.0 * up.min(down)
    };
    firsts.len() <= MOST_LABELS
        && (1..firsts.len()).any(|k| firsts[..k].iter().any(|other| trade_places(other, firsts[k])))
}

/// The first few items, and how many more there are.
pub fn list(items: impl ExactSizeIterator<Item = String>) -> String {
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
            Self::SwitchedLabels(items) => write!(
                f,
                "the labels of {} switch, so the summary of each element mixes several. Give one of them an `ordered` prior, or report only what does not depend on the labels.",
                names(items)
            ),
            Self::Divergences(count, items) => write!(
                f,
                "NUTS diverged in {count} draws, most of all at unusual values of {}, so it may have missed a narrow part of the posterior. Try firmer priors on scales, or a higher `target_acceptance`.",
                names(items)
            ),
            Self::InvalidValues(statements) => write!(
                f,
                "an argument left its domain, or an index its array, in {}. Those values were given zero density; if that is not meant, tighten the priors.",
                list(statements.iter().map(|statement| format!("\"{statement}\"")))
            ),
            Self::SeparateModes(items) => write!(
                f,
                "the chains have settled in different modes of {}, so the weight of each is unknown. Run with `parallel_tempering` or `simulated_tempering`.",
                names(items)
            ),
            Self::FewRoundTrips(count) => write!(
                f,
                "tempering made only {count} round trips in a chain, so the weights of modes and the marginal likelihood are rough. Ask for more draws."
            ),
            Self::TooShort => write!(f, "chains of under 4 draws are too short to judge convergence."),
        }
    }
}
