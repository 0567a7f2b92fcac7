//! Samples several log densities as one target, with the user's own jumps between them.

mod chain;
mod jump;

pub use jump::Jump;

use super::LogDensity;
use crate::bind::Definition;
use crate::data::Table;
use crate::error::{Result, refuse};
use crate::fit::{Draws, Fitted, Header, Layout, Recording, Results, Variable};
use crate::numeric::Rng;
use crate::plan::Sweep;
use crate::run::runner::{Mode, Runner};
use crate::run::{Sampled, Sampler};
use crate::settings::Settings;
use chain::JumpChain;
use mcmc_core::ir::Kind;
use rand::Rng as _;

const TEXT: &str = "the models";

/// Log densities on different coordinates, and [`Jump`]s between them. Each must hold the log of its model's
/// prior probability, and every constant that differs between the models. They are numbered from 0.
///
/// Within a model, a chain moves as it would on that density alone.
#[derive(Default)]
pub struct Models<'a> {
    densities: Vec<LogDensity<'a>>,
    jumps: Vec<Jump<'a>>,
}

/// What the fit of some [`Models`] is a fit of. That dereferences to [`ModelDraws`].
#[derive(Debug)]
pub enum ModelChoice {}

/// The draws of a choice among [`Models`].
#[derive(Debug)]
#[non_exhaustive]
pub struct ModelDraws {
    /// The number of the model.
    pub model: Draws,
    /// Each coordinate of each model, which is NaN in the draws of the others.
    pub x: Vec<Vec<Draws>>,
}

impl<'a> Models<'a> {
    /// These densities, with no jumps yet.
    pub fn new(densities: impl IntoIterator<Item = LogDensity<'a>>) -> Self {
        Self { densities: densities.into_iter().collect(), jumps: Vec::new() }
    }

    /// Adds a jump, with its way back.
    #[must_use]
    pub fn jump(mut self, jump: Jump<'a>) -> Self {
        self.jumps.push(jump);
        self
    }

    /// Begins the settings of a run.
    pub fn sampler(&self) -> Sampler<'_, Self> {
        Sampler::new(self)
    }

    /// Each jump that leaves a model, with the side of it that the model is on.
    fn exits(&self, model: usize) -> impl Iterator<Item = (&Jump<'a>, usize)> {
        self.jumps
            .iter()
            .flat_map(|jump| [(jump, 0), (jump, 1)])
            .filter(move |(jump, side)| jump.ends[*side] == model)
    }

    fn validate(&self, settings: &Settings) -> Result<()> {
        self.densities.iter().try_for_each(LogDensity::validate)?;
        if let Some(end) =
            self.jumps.iter().flat_map(|jump| jump.ends).chain([0]).find(|&end| end >= self.densities.len())
        {
            return refuse(format!("there is no model {end}; they count from 0"));
        }
        let mut reached = vec![0];
        while let Some(new) = reached
            .iter()
            .flat_map(|&model| self.exits(model))
            .map(|(jump, side)| jump.ends[1 - side])
            .find(|end| !reached.contains(end))
        {
            reached.push(new);
        }
        match (0..self.densities.len()).find(|model| !reached.contains(model)) {
            Some(model) => refuse(format!("no jumps lead from model 0 to model {model}")),
            None if settings.choices.heat.is_some() => refuse("jumps of your own cannot be tempered"),
            None => Ok(()),
        }
    }

    /// A state of each model, one after another, at which the jumps have been checked.
    fn start(&self, settings: &Settings, rng: &mut Rng) -> Result<Vec<f64>> {
        let points: Vec<_> =
            self.densities.iter().map(|density| density.start(settings, rng)).collect::<Result<_>>()?;
        for jump in &self.jumps {
            let [from, to] = jump.ends.map(|end| &points[end]);
            jump.check(from, rng.next_u64())?;
            if jump.size(0, from, rng) != jump.size(1, to, rng) {
                return refuse(format!(
                    "the jump from model {} to model {} must have as many numbers in a point with its auxiliary variables on one side as on the other",
                    jump.ends[0], jump.ends[1]
                ));
            }
        }
        Ok(points.concat())
    }
}

impl Fitted for ModelChoice {
    type Variables = ModelDraws;

    const MODEL: Option<Definition> = None;

    fn variables(recording: &Recording) -> ModelDraws {
        ModelDraws { model: recording.variable(0), x: recording.variable(1) }
    }

    fn is_fitted_in(header: &Header) -> bool {
        header.is_of(TEXT)
    }
}

impl Sampled for Models<'_> {
    type Fitted = ModelChoice;

    fn sample(&self, settings: &Settings, mode: Mode) -> Result<Results> {
        settings.begin()?;
        self.validate(settings)?;
        let (points, mut layout): (Vec<_>, _) = (
            self.densities.iter().map(|density| vec![0.0; density.bounds.len()]).collect(),
            Layout::default(),
        );
        layout.push(Variable::new("model", Kind::Integer, &Default::default()), true);
        layout.push(
            Variable { varies: true, ..Variable::new("x", Kind::Real, &Table::of(&points).shape) },
            true,
        );
        let plan = |density: &LogDensity| {
            Ok((
                [Sweep { is_alone: false, is_nuts_alone: false, ..density.sweep(settings)? }],
                density.slots(),
            ))
        };
        let plans: Vec<_> = self.densities.iter().map(plan).collect::<Result<_>>()?;
        let jobs: Vec<_> = self
            .densities
            .iter()
            .zip(&plans)
            .map(|(density, (sweep, slots))| density.job(sweep, slots, settings))
            .collect();
        let data = self.densities.iter().map(|density| density.fingerprint(settings)).collect();
        let mut runner = Runner::new(settings, settings.header(TEXT, data, layout)?, mode)?;
        runner.drive(0, TEXT, &|rng| self.start(settings, rng), &|beginning, rng| {
            Box::new(JumpChain::new(self, &jobs, beginning, rng))
        })?;
        runner.finish().map(|results| settings.end(results))
    }
}
