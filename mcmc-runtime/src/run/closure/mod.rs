//! Samples a log density that is a plain closure, by the same sweeps as a model.

mod block;
mod density;
mod jumps;
mod options;

pub use block::Block;
pub use density::LogDensity;
pub use jumps::{Jump, ModelChoice, ModelDraws, Models};
pub use options::Coordinates;

use super::Sampled;
use super::runner::{Mode, Runner};
use super::sweep::Job;
use crate::bind::Definition;
use crate::data::Table;
use crate::error::{Result, refuse};
use crate::fit::{Draws, Fitted, Header, Layout, Recording, Results, Variable};
use crate::numeric::Rng;
use crate::plan::power::Power;
use crate::plan::report::Step;
use crate::plan::{Move, Mover, Sweep};
use crate::settings::Settings;
use crate::update::{ASKED, Choice, FEW_TO_WALK, Method, Nuts, RandomWalk, Slice};
use mcmc_core::ir::Kind;
use rand::RngExt;

/// What stands for a closure's statements.
const TEXT: &str = "the log density";
const MOST_WATCHED: usize = 12;
const MOST_GUESSES: usize = 10_000;

/// What the fit of a [`LogDensity`] is a fit of. That dereferences to the draws of each coordinate,
/// as in `fit[0].mean()`.
#[derive(Debug)]
pub enum Closure {}

impl Fitted for Closure {
    type Variables = Vec<Draws>;

    const MODEL: Option<Definition> = None;

    fn variables(recording: &Recording) -> Vec<Draws> {
        recording.columns().map(|column| column.draws).collect()
    }

    fn is_fitted_in(header: &Header) -> bool {
        header.is_of(TEXT)
    }
}

impl Sampled for LogDensity<'_> {
    type Fitted = Closure;

    fn sample(&self, settings: &Settings, mode: Mode) -> Result<Results> {
        settings.begin()?;
        self.validate()?;
        if self.bounds.is_empty() {
            return refuse("a log density needs at least 1 coordinate, unless it is one of several `Models`");
        }
        let (sweep, layout) = ([self.sweep(settings)?], self.layout());
        let mut runner =
            Runner::new(settings, settings.header(TEXT, [self.fingerprint(settings)].into(), layout)?, mode)?;
        let start = |rng: &mut Rng| Ok([self.start(settings, rng)?, vec![1.0]].concat());
        self.job(&sweep, &self.slots(), settings).run(&mut runner, 0, &start)?;
        runner.finish().map(|results| settings.end(results))
    }
}

impl LogDensity<'_> {
    /// Its bounds, and its value at a few points, by which runs of different closures are told apart.
    fn fingerprint(&self, settings: &Settings) -> Table {
        let start = settings.starts.last().map(|(_, given)| &given.values);
        let point = |shift: f64| {
            let each = self.bounds.iter().enumerate().map(|(k, &ends)| {
                let step = shift * (2.0 + (k as f64).sin());
                start
                    .and_then(|start| start.get(k))
                    .map_or(density::constrained(ends, step).0, |x| x + 0.01 * step)
            });
            each.collect::<Vec<f64>>()
        };
        // The user's own proposals may keep to points, such as permutations, off which the closure is undefined.
        let keeps_to_start = start.is_some()
            && settings
                .choices
                .blocks
                .iter()
                .any(|(_, mover)| matches!(mover, Mover::Conditional(_) | Mover::Update(Choice::Own(_))));
        let others = [0.05, 0.6, -0.4].into_iter().filter(|_| !keeps_to_start).map(point);
        let points: Vec<_> = start.cloned().into_iter().chain(others).collect();
        let values = points
            .iter()
            .filter(|x| x.len() == self.bounds.len() && self.is_inside(x))
            .map(|x| mcmc_core::special::possible(f64::from(self.ln_density(x) as f32)));
        Table::of(&self.bounds.concat().into_iter().chain(values).collect::<Vec<_>>())
    }

    /// Those that are recorded, and those that are watched.
    fn slots(&self) -> [Vec<usize>; 2] {
        [1, self.bounds.len().div_ceil(MOST_WATCHED).max(1)]
            .map(|step| (0..self.bounds.len()).step_by(step).collect())
    }

    /// A state is the point, and then a power.
    fn job<'a>(
        &'a self,
        sweeps: &'a [Sweep],
        [recorded, watched]: &'a [Vec<usize>; 2],
        settings: &'a Settings,
    ) -> Job<'a> {
        let usual = recorded.len();
        Job {
            sweeps,
            slots: usual + 1,
            statements: &[TEXT],
            faults: &[],
            recorded,
            usual,
            watched,
            settings,
            closure: Some(self),
            overflow: None,
        }
    }

    fn layout(&self) -> Layout {
        let mut layout = Layout::default();
        if self.names.is_empty() {
            layout
                .push(Variable::new("x", Kind::Real, &Table::of(&vec![0.0; self.bounds.len()]).shape), true);
        }
        self.names
            .iter()
            .for_each(|name| layout.push(Variable::new(name, Kind::Real, &Default::default()), true));
        layout
    }

    /// The updates that were asked for, and then others for what those leave.
    fn blocks(&self, settings: &Settings) -> Result<Vec<(Vec<usize>, Mover, String)>> {
        let (mut blocks, mut is_left) = (Vec::new(), vec![true; self.bounds.len()]);
        for (coordinates, mover) in &settings.choices.blocks {
            if coordinates.is_empty()
                || coordinates.iter().any(|&k| k >= is_left.len())
                || (1..coordinates.len()).any(|k| coordinates[k - 1] >= coordinates[k])
            {
                return refuse(format!(
                    "an update needs ascending coordinates below {}, but was given {coordinates:?}",
                    is_left.len()
                ));
            }
            coordinates.iter().for_each(|&k| is_left[k] = false);
            let reason = match mover {
                Mover::Update(
                    Choice::Gibbs(_) | Choice::Rule(_) | Choice::Exchange(_) | Choice::Moller(_),
                ) => {
                    return refuse(
                        "a rule or an exchange needs a model; for Gibbs sampling of a log density, supply a conditional to `gibbs`",
                    );
                }
                Mover::Update(Choice::Independence(_))
                    if settings.choices.blocks.len() > 1 || coordinates.len() < is_left.len() =>
                {
                    return refuse(
                        "a fitted proposal moves all the coordinates, so none may have another update",
                    );
                }
                Mover::Update(choice) => choice.reason(),
                Mover::Conditional(_) => ASKED.into(),
            };
            blocks.push((coordinates.clone(), mover.clone(), reason));
        }
        let left: Vec<usize> = (0..is_left.len()).filter(|&k| is_left[k]).collect();
        let (choices, reason): (Vec<Choice>, _) = match left.len() {
            0 => (Vec::new(), ""),
            _ if self.has_gradient() => (vec![Nuts::default().into()], "it has a gradient"),
            1 => (vec![Slice::default().into()], "it is one number, with no gradient"),
            2..=FEW_TO_WALK => {
                (vec![RandomWalk::joint().into(), Slice::default().into()], "they are few, with no gradient")
            }
            _ => (vec![Slice::default().into()], "they are many, with no gradient"),
        };
        blocks.extend(choices.into_iter().map(|choice| (left.clone(), Mover::Update(choice), reason.into())));
        match blocks.iter().find(|block| matches!(block.1, Mover::Update(_)) && !self.is_known()) {
            Some((coordinates, ..)) => {
                refuse(format!("there is no density, so coordinate {} needs a conditional", coordinates[0]))
            }
            None => Ok(blocks),
        }
    }

    fn sweep(&self, settings: &Settings) -> Result<Sweep> {
        let name = |k: usize| if self.names.is_empty() { format!("x[{k}]") } else { self.names[k].clone() };
        let (mut sweep, all) = (
            Sweep { title: "a sweep", is_random_scan: settings.choices.is_random_scan, ..Sweep::default() },
            0..self.bounds.len(),
        );
        for (coordinates, mover, reason) in self.blocks(settings)? {
            let method =
                if let Mover::Update(choice) = &mover { choice.method() } else { Method::SuppliedGibbs };
            let names = match coordinates.len() == all.len() && self.names.is_empty() {
                true => vec!["x".into()],
                false => coordinates.iter().map(|&k| name(k)).collect(),
            };
            sweep.steps.push((Step::new(names, method, reason), sweep.moves.len()..sweep.moves.len() + 1));
            sweep.moves.push(Move::Block(coordinates, mover));
        }
        let (is_alone, is_nuts) = (
            sweep.moves.len() == 1 && settings.choices.heat.is_none(),
            sweep.steps.iter().all(|(step, _)| step.method == Method::Nuts),
        );
        Ok(Sweep {
            is_alone,
            is_nuts_alone: is_alone && is_nuts,
            power: settings.choices.heat.map(|_| Power { slot: all.end, density: None }),
            state: vec![all.clone()],
            kept: vec![all],
            ..sweep
        })
    }

    /// The start that was given, or a random one of positive density, from ever further afield.
    fn start(&self, settings: &Settings, rng: &mut Rng) -> Result<Vec<f64>> {
        let is_valid =
            |x: &[f64]| x.len() == self.bounds.len() && self.is_inside(x) && self.ln_density(x).is_finite();
        if let Some((_, given)) = settings.starts.last() {
            let values = &given.values;
            return if is_valid(values) {
                Ok(values.clone())
            } else {
                refuse(format!(
                    "the start must be {} numbers, inside the bounds, at which the log density is finite",
                    self.bounds.len()
                ))
            };
        }
        let guess = |round: usize| {
            let reach = if round < 10 {
                2.0
            } else {
                rng.random_range(-4.0..f64::min(12.0, round as f64 / 20.0)).exp()
            };
            // A region that the closure walls off is often where all coordinates are positive.
            let low = if round % 2 == 1 { 0.0 } else { -reach };
            self.bounds
                .iter()
                .map(|&ends| density::constrained(ends, rng.random_range(low..reach)).0)
                .collect::<Vec<_>>()
        };
        let found = (0..MOST_GUESSES.min(20 + 100 * MOST_GUESSES / self.bounds.len().max(1)))
            .map(guess)
            .find(|x| is_valid(x));
        found.map_or_else(
            || refuse("found no point at which the log density is finite; give one to `init`"),
            Ok,
        )
    }
}
