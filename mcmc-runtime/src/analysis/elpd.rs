//! How well a model would predict new data: the expected log pointwise predictive density, by
//! leaving data out or by WAIC (Vehtari, Gelman and Gabry 2017).

use super::pointwise::{Pointwise, UNGROUPED};
use crate::bind::Definition;
use crate::error::{Result, refuse};
use crate::fit::diagnostics::{effective_size, halves, mean, variance};
use crate::fit::psis::{Tail, exponentiated, most_shape};
use crate::fit::{Draws, Fit, Results, aligned, list};
use crate::model::Model;
use crate::parallel;
use crate::settings::Settings;
use mcmc_core::expr::Graph;
use std::fmt;

/// Above this variance of an observation's log likelihood, WAIC is unreliable.
const MOST_VARIANCE: f64 = 0.4;

/// An estimate of the expected log predictive density of new data. Higher is better. It prints as a table.
#[derive(Clone, Debug)]
pub struct Elpd {
    parts: Vec<Part>,
    is_waic: bool,
    draws: usize,
    /// The model and the seed of its fit, if it is of one.
    origin: Option<(String, u64)>,
    /// The part that each observation is in, and its first datum.
    pub(super) groups: Vec<usize>,
    pub(super) data: Vec<f64>,
}

/// What is left out at one time.
#[derive(Clone, Copy, Debug)]
struct Part {
    /// The log predictive density without its data, and with them.
    without: f64,
    with: f64,
    shape: Option<f64>,
}

fn origin(results: &Results) -> (String, u64) {
    (results.header.text.clone(), results.header.seed)
}

fn ln_mean_exp(logs: &[f64]) -> (f64, Vec<f64>) {
    let (top, values) = exponentiated(logs.iter().copied());
    (if top.is_finite() { top + mean(&values).ln() } else { top }, values)
}

impl Part {
    fn loo(logs: &[f64], chains: usize) -> Self {
        let ((with, likelihoods), count) = (ln_mean_exp(logs), logs.len() as f64);
        let efficiency =
            effective_size(&halves(&likelihoods, chains), 2 * chains).map_or(1.0, |size| size / count);
        let (top, mut weights) = exponentiated(logs.iter().map(|log| -log));
        let tail = Tail::of(&mut weights, efficiency);
        let bulk = &weights[..weights.len() - tail.raw.len()];
        // A weight that is not smoothed cancels its likelihood.
        let ratios =
            tail.smoothed.iter().zip(&tail.raw).map(|(new, old)| if new == old { 1.0 } else { new / old });
        let total = mean(bulk) * bulk.len() as f64 + tail.smoothed.iter().sum::<f64>();
        Self {
            without: ((bulk.len() as f64 + ratios.sum::<f64>()) / total).ln() - top,
            with,
            shape: tail.shape,
        }
    }

    fn waic(logs: &[f64], _: usize) -> Self {
        let with = ln_mean_exp(logs).0;
        Self { without: with - variance(logs), with, shape: None }
    }
}

/// The standard error of the sum of some independent values.
pub fn error_of_sum(values: &[f64]) -> f64 {
    (values.len() as f64 * variance(values)).sqrt()
}

impl Elpd {
    /// PSIS-LOO from the draws of each observation's log likelihood.
    pub fn loo(log_likelihood: &[Draws]) -> Self {
        Self::of_draws(log_likelihood, false)
    }

    /// WAIC from the same.
    pub fn waic(log_likelihood: &[Draws]) -> Self {
        Self::of_draws(log_likelihood, true)
    }

    fn of_draws(columns: &[Draws], is_waic: bool) -> Self {
        let part = if is_waic { Part::waic } else { Part::loo };
        Self {
            parts: columns
                .iter()
                .map(|draws| part(draws.as_slice(), draws.chains().count().max(1)))
                .collect(),
            is_waic,
            origin: None,
            draws: columns.first().map_or(0, |draws| draws.as_slice().len()),
            groups: (0..columns.len()).collect(),
            data: vec![f64::NAN; columns.len()],
        }
    }

    fn of_fit(
        results: &Results,
        definition: Definition,
        by_row: Option<&[usize]>,
        is_waic: bool,
    ) -> Result<Self> {
        let graph = Graph::default();
        let pointwise = Pointwise::new(&graph, results, definition)?;
        let groups = by_row
            .map_or_else(|| Ok((0..pointwise.len()).collect()), |by_row| grouped(&pointwise, by_row))?;
        let (part, mut parts) = (if is_waic { Part::waic } else { Part::loo }, Vec::new());
        let (draws, chains) = (results.recording.len(), results.recording.chains);
        pointwise.each_share(&groups, &mut |_, values| {
            parts.extend(parallel::map(results.threads(), values.chunks(draws).collect(), |logs| {
                part(logs, chains)
            }));
            Ok(())
        })?;
        Ok(Self { parts, is_waic, draws, origin: Some(origin(results)), groups, data: pointwise.data() })
    }

    fn refitted(mut self, results: &Results, definition: Definition) -> Result<Self> {
        let graph = Graph::default();
        let mut pointwise = Pointwise::new(&graph, results, definition)?;
        let bits = |data: &[f64]| data.iter().map(|datum| datum.to_bits()).collect::<Vec<_>>();
        let is_own = self.origin == Some(origin(results))
            && self.draws == results.recording.len()
            && bits(&self.data) == bits(&pointwise.data());
        if self.is_waic || !is_own {
            return refuse("only the leave-one-out estimate of this same fit can be refitted");
        }
        for part in self.unreliable() {
            let left_out = (0..self.groups.len()).filter(|&k| self.groups[k] == part).collect();
            let mut settings = Settings { left_out, stops: Vec::new(), ..results.repetition() };
            // A supplied conditional would still read the data that are left out.
            let supplied = std::mem::take(&mut settings.choices.conditionals);
            settings.choices.updates.retain(|variable, _| !supplied.contains_key(variable));
            pointwise.recording = settings.fit(&results.model(definition))?.recording;
            let only: Vec<usize> =
                self.groups.iter().map(|&group| if group == part { 0 } else { UNGROUPED }).collect();
            pointwise.each_share(&only, &mut |_, logs| {
                let logs: Vec<f64> = logs.iter().map(|&log| mcmc_core::special::possible(log)).collect();
                self.parts[part] = Part { without: ln_mean_exp(&logs).0, shape: None, ..self.parts[part] };
                Ok(())
            })?;
        }
        Ok(self)
    }

    /// The sum over all the data.
    pub fn estimate(&self) -> f64 {
        self.pointwise().iter().sum()
    }

    /// Its standard error, from how the observations differ.
    pub fn standard_error(&self) -> f64 {
        error_of_sum(&self.pointwise())
    }

    /// The effective number of parameters: how much better the model does on data that it has seen.
    pub fn parameters(&self) -> f64 {
        self.parts.iter().map(|part| part.with - part.without).sum()
    }

    /// The share of each observation, or of each group that has data, in ascending order.
    pub fn pointwise(&self) -> Vec<f64> {
        self.parts.iter().map(|part| part.without).collect()
    }

    /// The Pareto shape k of each of those. It is `None` where none is needed: after a refit, under WAIC,
    /// and where the largest weights are all equal.
    pub fn pareto_k(&self) -> Vec<Option<f64>> {
        self.parts.iter().map(|part| part.shape).collect()
    }

    /// The places of those that cannot be trusted: where k is above 0.7, or less for under 2,200 draws;
    /// or under WAIC, where the log likelihood's variance is above 0.4.
    pub fn unreliable(&self) -> Vec<usize> {
        let is_unreliable = |part: &Part| match self.is_waic {
            true => part.with - part.without > MOST_VARIANCE,
            false => part.shape.is_some_and(|shape| shape > most_shape(self.draws)),
        };
        (0..self.parts.len()).filter(|&k| is_unreliable(&self.parts[k])).collect()
    }
}

/// Each observation's group, given each row's. Groups with no data are passed over.
fn grouped(pointwise: &Pointwise, by_row: &[usize]) -> Result<Vec<usize>> {
    let group = |(observation, row): (usize, Option<usize>)| match row.and_then(|row| by_row.get(row)) {
        Some(&group) => Ok(group),
        None => refuse(format!(
            "there are groups for {} rows, and none for {}",
            by_row.len(),
            pointwise.name(observation)
        )),
    };
    let groups: Vec<usize> = pointwise.rows().into_iter().enumerate().map(group).collect::<Result<_>>()?;
    let mut distinct = groups.clone();
    distinct.sort_unstable();
    distinct.dedup();
    Ok(groups.iter().map(|group| distinct.partition_point(|other| other < group)).collect())
}

impl fmt::Display for Elpd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, unreliable) = (if self.is_waic { "waic" } else { "loo" }, self.unreliable());
        let figures = [self.estimate(), self.standard_error(), self.parameters()].map(|x| format!("{x:.1}"));
        aligned(f, &[[format!("elpd_{name}"), "se".into(), format!("p_{name}")], figures])?;
        if unreliable.is_empty() {
            return Ok(());
        }
        let advice = if self.is_waic {
            "Use `loo`."
        } else {
            "Their Pareto k is high; `refit` computes them exactly."
        };
        let places = list(unreliable.iter().map(usize::to_string));
        write!(
            f,
            "\n\nWarning: {} of {} terms are unreliable: those at {places}. {advice}",
            unreliable.len(),
            self.parts.len()
        )
    }
}

impl<M: Model> Fit<M> {
    /// Leave-one-out cross-validation, by Pareto-smoothed importance sampling of each
    /// [observation](Self::log_likelihood).
    ///
    /// # Errors
    /// As for [`log_likelihood`](Self::log_likelihood).
    pub fn loo(&self) -> Result<Elpd> {
        Elpd::of_fit(&self.results, M::DEFINITION, None, false)
    }

    /// The same, leaving out a group at a time. `groups` has the group of each row: each value of
    /// the counter of the outermost loop around an `observe`.
    ///
    /// # Errors
    /// As for [`loo`](Self::loo), or if an observation has no group.
    pub fn loo_by(&self, groups: &[usize]) -> Result<Elpd> {
        Elpd::of_fit(&self.results, M::DEFINITION, Some(groups), false)
    }

    /// The widely applicable information criterion, on the same scale as [`loo`](Self::loo).
    ///
    /// # Errors
    /// As for `loo`.
    pub fn waic(&self) -> Result<Elpd> {
        Elpd::of_fit(&self.results, M::DEFINITION, None, true)
    }

    /// Replaces each [unreliable](Elpd::unreliable) term by fitting the model again without its data.
    ///
    /// # Errors
    /// If the estimate is not this fit's `loo`, or a run fails.
    pub fn refit(&self, loo: Elpd) -> Result<Elpd> {
        loo.refitted(&self.results, M::DEFINITION)
    }
}
