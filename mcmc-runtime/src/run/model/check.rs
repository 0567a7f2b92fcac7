//! Checks the fast code against the generated log density, which defines the posterior.

use super::start::Starter;
use crate::bind::Bound;
use crate::data::Table;
use crate::error::{Error, Result};
use crate::model::Erased;
use crate::plan::coordinates::Coordinates;
use crate::plan::posterior::{Posterior, Unknown};
use crate::plan::rules::conjugate;
use crate::plan::{Choices, Reduced};
use crate::run::sweep::{Evaluator, Workspace};
use crate::tape::{BATCH, Request, Rng};
use crate::update::Target;
use mcmc_core::conjugacy::{Kernel, Statistic};
use mcmc_core::expr::Graph;
use rand::{RngExt, SeedableRng};

const POINTS: usize = 3;
/// How many elements of an unknown, or coordinates of a gradient, are tried at each point.
const ELEMENTS: usize = 24;
const TOLERANCE: f64 = 1e-8;

/// Given a variable and an index, its generated conditional.
type Coefficients<'a> = &'a dyn Fn(&[Table], usize, &[usize]) -> Option<(Kernel, [f64; 2])>;

/// The generated code, on a table for each variable.
pub struct Reference<'a> {
    pub ln_density: &'a dyn Fn(&[Table]) -> f64,
    pub coefficients: Coefficients<'a>,
}

fn agree(what: impl Fn() -> String, got: f64, wanted: f64, allowance: f64) -> Result<()> {
    if (got - wanted).abs() <= allowance {
        Ok(())
    } else {
        Err(Error::Check(format!("{} is {got}, but should be {wanted}", what())))
    }
}

impl Reference<'_> {
    pub fn check(&self, model: &Erased, seed: u64) -> Result<()> {
        let (graph, choices, rng) = (Graph::default(), Choices::default(), &mut Rng::seed_from_u64(seed));
        let bound = Bound::new(&graph, model)?;
        let posterior = Posterior::new(&bound)?;
        // Absent elements add to the compiled density, but not to the generated one.
        let reference = Some(self).filter(|_| !bound.model.varies());
        for state in check_density(&posterior, reference, rng)?.into_iter().filter(|_| reference.is_some()) {
            posterior
                .unknowns
                .iter()
                .filter(|unknown| posterior.is_as_written(unknown))
                .try_for_each(|unknown| self.check_conditionals(&posterior, unknown, &state, rng))?;
        }
        check_density(&Reduced::new(posterior, &choices)?.core, None, rng).map(drop)
    }

    /// Between two values of an element, a conditional and the joint change by the same amount.
    fn check_conditionals<'g>(
        &self,
        posterior: &Posterior<'_, 'g>,
        unknown: &Unknown<'g>,
        state: &[f64],
        rng: &mut Rng,
    ) -> Result<()> {
        let (bound, store) = (posterior.bound, posterior.store);
        let (shape, mut values) = (&bound.layouts[unknown.variable].shape, tables(bound, state));
        let mut claims = Vec::new();
        for &position in unknown.positions.iter().step_by(unknown.len().div_ceil(ELEMENTS)) {
            let generated =
                (self.coefficients)(&values, unknown.variable, &shape.index(shape.rank(), position));
            claims.extend(generated.map(|claim| ("generated", position, claim, false)));
        }
        for set in conjugate::conditionals(posterior, unknown).unwrap_or_default() {
            let regions =
                set.coefficients().map(|coefficient| store.stored(set.positions.len(), coefficient));
            let program = Request { regions: &regions, ..Request::default() }.compile(store);
            let mut workspace = Workspace::new(state, store.slot_count(), BATCH, 0, Rng::from_rng(rng));
            workspace.run(&program);
            for (row, &position) in
                set.positions.iter().enumerate().step_by(set.positions.len().div_ceil(ELEMENTS))
            {
                claims.push((
                    "vectorised",
                    position,
                    (set.kernel, regions.map(|region| workspace.memory.slots(&store.slots(region))[row])),
                    set.ends.is_some(),
                ));
            }
        }

        let before = (self.ln_density)(&values);
        for (source, position, (kernel, coefficients), is_truncated) in claims {
            let old = values[unknown.variable].values[position];
            let new = old * rng.random_range(0.5..0.9);
            let change = |statistic| match statistic {
                Statistic::Power(power) => new.powf(power) - old.powf(power),
                Statistic::Ln => (new / old).ln(),
                Statistic::LnComplement => (-new).ln_1p() - (-old).ln_1p(),
            };
            let claimed: f64 =
                kernel.statistics().into_iter().zip(coefficients).map(|(s, c)| c * change(s)).sum();
            values[unknown.variable].values[position] = new;
            let after = (self.ln_density)(&values);
            values[unknown.variable].values[position] = old;
            if is_truncated && after == f64::NEG_INFINITY {
                continue;
            }
            let what = || {
                format!(
                    "a change in the {source} {kernel} conditional of {}",
                    bound.name(unknown.variable, position)
                )
            };
            agree(what, claimed, after - before, TOLERANCE * (1.0 + before.abs().max(after.abs())))?;
        }
        Ok(())
    }
}

fn tables(bound: &Bound, state: &[f64]) -> Vec<Table> {
    let table = |layout: &crate::bind::Layout| Table {
        shape: layout.shape.clone(),
        values: state[bound.store.slots(layout.unknowns)].to_vec(),
    };
    bound.layouts.iter().map(table).collect()
}

/// Checks a posterior's compiled density at some random states, and returns them.
fn check_density(
    posterior: &Posterior,
    reference: Option<&Reference>,
    rng: &mut Rng,
) -> Result<Vec<Vec<f64>>> {
    let (bound, store) = (posterior.bound, posterior.store);
    let continuous: Vec<_> =
        posterior.unknowns.iter().filter(|unknown| !unknown.is_discrete()).cloned().collect();
    let coordinates = Coordinates::joint(posterior, &continuous);
    let density = posterior.joint_density(&continuous, &coordinates, true);
    // Elements that sum to zero are derived from the unknowns.
    let regions: Vec<_> = bound.layouts.iter().map(|layout| layout.unknowns).collect();
    let completion = Request { regions: &regions, ..Request::default() }.compile(store);
    let start = |_| {
        let state = Starter::new(posterior, &density, &[]).find(rng)?;
        let mut workspace = Workspace::new(&state, state.len(), BATCH, 0, Rng::from_rng(rng));
        workspace.run(&completion);
        Ok(workspace.memory.state()[..state.len()].to_vec())
    };
    let states: Vec<_> = (0..POINTS).map(start).collect::<Result<_>>()?;
    for state in &states {
        let mut workspace = Workspace::new(state, state.len(), BATCH, 0, Rng::from_rng(rng));
        workspace.batch.broadcast(&workspace.memory, &(0..state.len()));
        let mut target =
            Evaluator { density: &density, workspace: &mut workspace, measured: &mut Vec::new() };
        let mut x = state[density.position.clone()].to_vec();
        let (mut gradient, mut batch) = (x.clone(), [0.0; BATCH]);
        let value = target.ln_density(&x);
        let allowance = TOLERANCE * (1.0 + value.abs());

        if let Some(reference) = reference {
            let jacobian =
                coordinates.jacobian.iter().map(|term| (term.rows, store.values_at(term.value, state)));
            let jacobian: f64 =
                jacobian.map(|(rows, values)| (0..rows).map(|row| values.at(row)).sum::<f64>()).sum();
            agree(
                || "the vectorised log density".into(),
                value - jacobian,
                (reference.ln_density)(&tables(bound, state)),
                allowance,
            )?;
        }
        target.ln_densities(&x.iter().map(|&x| [x; BATCH]).collect::<Vec<_>>(), &mut batch);
        batch
            .iter()
            .try_for_each(|&lane| agree(|| "the log density of a batch".into(), lane, value, allowance))?;
        agree(
            || "the log density beside its gradient".into(),
            target.gradient(&x, &mut gradient),
            value,
            allowance,
        )?;

        for k in (0..x.len()).step_by(x.len().div_ceil(ELEMENTS).max(1)) {
            // Which step is best depends on the scale, and a step may cross a jump.
            let (centre, mut nearest) = (x[k], (f64::INFINITY, 0.0, 0.0));
            for step in [1e-2, 1e-3, 1e-4, 1e-5, 1e-7] {
                let [above, below] = [step, -step].map(|step| {
                    x[k] = centre + step;
                    target.ln_density(&x)
                });
                let slope = (above - below) / (2.0 * step);
                let allowance = 1e-5 * (1.0 + slope.abs()) + 1e-14 * value.abs() / step;
                if (slope - gradient[k]).abs() / allowance < nearest.0 {
                    nearest = ((slope - gradient[k]).abs() / allowance, slope, allowance);
                }
            }
            x[k] = centre;
            let (region, position) = coordinates.elements[k];
            let unknown = continuous
                .iter()
                .find(|unknown| unknown.region == region)
                .expect("an unknown owns the region");
            agree(
                || format!("the derivative in {}", posterior.element_name(unknown, position)),
                gradient[k],
                nearest.1,
                nearest.2,
            )?;
        }
    }
    Ok(states)
}
