//! Ranks models of the same data by how well they predict.

use super::elpd::{Elpd, error_of_sum};
use crate::error::{Result, refuse};
use crate::fit::aligned;
use crate::fit::diagnostics::mean;
use std::fmt;

const MOST_ROUNDS: usize = 2000;

/// Models from best to worst. It prints as a table.
#[derive(Clone, Debug)]
pub struct Comparison(Vec<Standing>);

/// One model of a [`Comparison`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Standing {
    /// What it was called.
    pub name: String,
    /// Its own estimate.
    pub elpd: Elpd,
    /// That less the best model's.
    pub difference: f64,
    /// The standard error of the difference, from the paired observations.
    pub standard_error: f64,
    /// Its weight in the mixture of the models that predicts best (Yao, Vehtari, Simpson and Gelman 2018).
    pub weight: f64,
}

/// Compares named models, as in `compare([("pooled", a.loo()?), ("by county", b.loo()?)])`.
///
/// # Errors
/// If there are none, or they do not observe the same data in the same groups.
pub fn compare<'a>(models: impl IntoIterator<Item = (&'a str, Elpd)>) -> Result<Comparison> {
    Comparison::of(models.into_iter().collect())
}

impl Comparison {
    fn of(mut models: Vec<(&str, Elpd)>) -> Result<Self> {
        models.sort_by(|a, b| b.1.estimate().total_cmp(&a.1.estimate()));
        let Some((leader, best)) = models.first() else { return refuse("there are no models to compare") };
        for (name, elpd) in &models {
            let differs = |(a, b): (&f64, &f64)| (a - b).abs() > 1e-9 * a.abs();
            let reason = match elpd.data.iter().zip(&best.data).position(differs) {
                _ if elpd.groups.len() != best.groups.len() => {
                    format!("they have {} and {} observations", best.groups.len(), elpd.groups.len())
                }
                _ if elpd.groups != best.groups => "they leave out different groups".into(),
                Some(k) => {
                    format!("observation {k} is {} in one and {} in the other", best.data[k], elpd.data[k])
                }
                None => continue,
            };
            return refuse(format!("{leader} and {name} cannot be compared: {reason}"));
        }
        let terms: Vec<Vec<f64>> = models.iter().map(|(_, elpd)| elpd.pointwise()).collect();
        let standing = |(((name, elpd), own), weight): (((&str, Elpd), &Vec<f64>), f64)| {
            let differences: Vec<f64> = own.iter().zip(&terms[0]).map(|(a, b)| a - b).collect();
            let (difference, standard_error) = (differences.iter().sum(), error_of_sum(&differences));
            Standing { name: name.into(), elpd, difference, standard_error, weight }
        };
        Ok(Self(models.into_iter().zip(&terms).zip(stacking_weights(&terms)).map(standing).collect()))
    }

    /// The models, from best to worst.
    pub fn standings(&self) -> &[Standing] {
        &self.0
    }
}

/// The weights of a mixture of known densities, by expectation-maximisation.
fn stacking_weights(terms: &[Vec<f64>]) -> Vec<f64> {
    let tops: Vec<f64> =
        (0..terms[0].len()).map(|i| terms.iter().map(|own| own[i]).fold(f64::MIN, f64::max)).collect();
    let relative =
        |own: &Vec<f64>| own.iter().zip(&tops).map(|(log, top)| (log - top).exp()).collect::<Vec<_>>();
    let (densities, mut weights): (Vec<_>, _) =
        (terms.iter().map(relative).collect(), vec![1.0 / terms.len() as f64; terms.len()]);
    for _ in 0..MOST_ROUNDS {
        let mixed: Vec<f64> = (0..tops.len())
            .map(|i| densities.iter().zip(&weights).map(|(own, w)| w * own[i]).sum())
            .collect();
        let mut change = 0.0;
        for (weight, own) in weights.iter_mut().zip(&densities) {
            let new = *weight * mean(&own.iter().zip(&mixed).map(|(own, all)| own / all).collect::<Vec<_>>());
            change += (new - std::mem::replace(weight, new)).abs();
        }
        if change < 1e-7 {
            break;
        }
    }
    weights
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = vec![
            ["", "elpd", "se", "p", "difference", "se_difference", "weight", "unreliable"].map(String::from),
        ];
        for Standing { name, elpd, difference, standard_error, weight } in &self.0 {
            let [a, b, c, d, e] =
                [elpd.estimate(), elpd.standard_error(), elpd.parameters(), *difference, *standard_error]
                    .map(|x| format!("{x:.1}"));
            table.push([
                name.clone(),
                a,
                b,
                c,
                d,
                e,
                format!("{weight:.2}"),
                elpd.unreliable().len().to_string(),
            ]);
        }
        aligned(f, &table)
    }
}
