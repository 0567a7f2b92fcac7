//! Simulation-based calibration (Talts, Betancourt, Simpson, Vehtari and Gelman 2018).
//!
//! If unknowns are drawn from the prior, and data given them, then a right sampler ranks the true
//! values uniformly among its draws. The joint log density is ranked too, since that shows a sampler
//! which ignores the data (Modrák et al. 2023).

use crate::bind::Erased;
use crate::data::Table;
use crate::error::{Error, Result, refuse};
use crate::fit::aligned;
use crate::model::{Model, rebuilt};
use crate::numeric::Rng;
use crate::parallel;
use crate::run::Sampler;
use crate::settings::{Settings, seed_or_random};
use crate::simulate::Source;
use rand::{Rng as _, RngExt, SeedableRng};
use std::collections::HashMap;
use std::fmt;

/// Each fit is thinned to this many draws, so that they are about independent.
const RANKED: usize = 99;
const LEAST_REPLICATES: usize = 20;
/// The chance that a right sampler fails.
const FALSE_ALARMS: f64 = 0.01;

/// Where the true value of each scalar fell among the draws, in many simulated data sets. It prints as a table.
#[derive(Clone, Debug)]
pub struct Calibration(Vec<(String, Vec<f64>)>);

/// The true values, the data, and the log density given those.
type Replicate = (Vec<Table>, Erased, Box<dyn Fn(&[Table]) -> f64>);

impl<M: Model> Sampler<'_, M> {
    /// Simulates this many data sets from the prior, fits each with these settings, and ranks the
    /// true values among the draws. A few hundred show most faults, in a model or in its sampler.
    ///
    /// # Errors
    /// If there are under 20, the model cannot be [simulated](Model::simulate), or a fit fails.
    pub fn calibrate(self, replicates: usize) -> Result<Calibration> {
        let original = Erased::of(self.model);
        Calibration::of(&self.settings, replicates, &|seed| {
            let mut data: M = rebuilt(&original.tables);
            let truth = self.model.simulate_into(&mut data, &Source::new(seed, &[], false))?;
            Ok((truth, Erased::of(&data), Box::new(move |tables| data.log_density(&M::point(tables)))))
        })
    }
}

impl Calibration {
    fn of(
        settings: &Settings,
        replicates: usize,
        simulate: &(dyn Fn(u64) -> Result<Replicate> + Sync),
    ) -> Result<Self> {
        if !(LEAST_REPLICATES..=1_000_000).contains(&replicates) {
            return refuse(format!("calibration takes from {LEAST_REPLICATES} to 1,000,000 replicates"));
        }
        let mut stream = Rng::seed_from_u64(seed_or_random(settings.seed)?);
        let seeds = (0..replicates).map(|_| stream.next_u64()).collect();
        let outcomes = parallel::map(settings.threads(), seeds, |seed| {
            ranks(settings, simulate(seed)?, &mut Rng::seed_from_u64(!seed)).map_err(|error| {
                Error::Setting(format!("the data of `simulate({seed})` could not be fitted: {error}"))
            })
        });
        let (mut all, mut places) = (Vec::new(), HashMap::new());
        for (name, rank) in outcomes.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            let at = *places.entry(name.clone()).or_insert(all.len());
            all.extend((at == all.len()).then(|| (name, Vec::new())));
            all[at].1.push(rank);
        }
        Ok(Self(all))
    }

    /// For each scalar, and for the log density, its rank in each replicate as a share from 0 to 1.
    pub fn ranks(&self) -> &[(String, Vec<f64>)] {
        &self.0
    }

    /// For each of those, the p-value of Neyman's smooth test that its ranks are uniform.
    pub fn p_values(&self) -> Vec<f64> {
        self.0.iter().map(|(_, ranks)| uniformity(ranks)).collect()
    }

    /// The names of those whose ranks are not uniform. A right sampler has one about 1 time in 100.
    pub fn failures(&self) -> Vec<&str> {
        let judged =
            self.0.iter().zip(self.p_values()).filter(|((_, ranks), _)| ranks.len() >= LEAST_REPLICATES);
        judged
            .filter(|(_, p)| p * (self.0.len() as f64) < FALSE_ALARMS)
            .map(|((name, _), _)| &name[..])
            .collect()
    }
}

fn ranks(
    settings: &Settings,
    (truth, model, ln_density): Replicate,
    rng: &mut Rng,
) -> Result<Vec<(String, f64)>> {
    let (seed, extras) = (Some(rng.next_u64()), (0..truth.len()).collect());
    let settings =
        Settings { seed, extras, threads: Some(1), is_quiet: true, checkpoint: None, ..settings.clone() };
    let recording = settings.fit(&model)?.recording;
    let count = RANKED.min(recording.len());
    let chosen = || (0..count).map(|k| (2 * k + 1) * recording.len() / (2 * count));
    // Ties, and the gaps between ranks, are broken at random.
    let mut rank = |truth: f64, draws: Vec<f64>| {
        let count = |test: &dyn Fn(f64) -> bool| draws.iter().filter(|&&draw| test(draw)).count() as f64;
        (count(&|x| x < truth) + rng.random::<f64>() * (1.0 + count(&|x| x == truth)))
            / (1.0 + count(&|x| !x.is_nan()))
    };
    let mut ranks = Vec::new();
    for (variable, table) in recording.layout.variables.iter().zip(&truth) {
        for column in variable
            .iter()
            .flat_map(|variable| recording.columns_of(variable))
            .filter(|column| column.is_unknown)
        {
            let value = table.get(&column.index.iter().map(|&k| k as f64).collect::<Vec<_>>());
            ranks.extend(value.map(|value| {
                (column.name(), rank(value, chosen().map(|k| column.draws.as_slice()[k]).collect()))
            }));
        }
    }
    ranks.push((
        "log density".into(),
        rank(ln_density(&truth), chosen().map(|k| ln_density(&recording.point(k))).collect()),
    ));
    Ok(ranks)
}

/// Under uniformity, the sums of the first four Legendre polynomials are independent normals.
fn uniformity(ranks: &[f64]) -> f64 {
    let mut sums = [0.0; 4];
    for x in ranks.iter().map(|rank| 2.0 * rank - 1.0) {
        let (mut before, mut value) = (1.0, x);
        for (sum, n) in sums.iter_mut().zip([1.0f64, 2.0, 3.0, 4.0]) {
            *sum += (2.0 * n + 1.0).sqrt() * value;
            (before, value) = (value, ((2.0 * n + 1.0) * x * value - n * before) / (n + 1.0));
        }
    }
    let half = 0.5 * sums.iter().map(|sum| sum * sum).sum::<f64>() / ranks.len() as f64;
    (-half).exp() * (1.0 + half)
}

impl fmt::Display for Calibration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = vec![["", "in 50% interval", "in 90% interval", "p-value"].map(String::from)];
        for ((name, ranks), p) in self.0.iter().zip(self.p_values()) {
            let [half, most] = [0.25, 0.45].map(|reach| {
                let inside = ranks.iter().filter(|&rank| (rank - 0.5).abs() < reach).count();
                format!("{:.0}%", 100.0 * inside as f64 / ranks.len() as f64)
            });
            table.push([name.clone(), half, most, format!("{p:.3}")]);
        }
        aligned(f, &table)?;
        match self.failures() {
            failures if failures.is_empty() => {
                write!(f, "\n\nThe ranks are consistent with a right sampler.")
            }
            failures => write!(
                f,
                "\n\nWarning: the ranks of {} are not uniform, so the fits are wrong or have not converged. Fit one simulated data set, and read its warnings.",
                crate::fit::list(failures.into_iter().map(String::from))
            ),
        }
    }
}
