//! The settings that name a model's own variables.

use super::check::Generated;
use crate::annealing::{Annealed, Schedule};
use crate::bind::Erased;
use crate::data::{Array, Table};
use crate::error::Result;
use crate::fit::Results;
use crate::model::{Handle, Model, rebuilt};
use crate::numeric::Rng;
use crate::plan::Conditional;
use crate::plan::power::Heat;
use crate::run::runner::Mode;
use crate::run::{Sampled, Sampler};
use crate::settings::Settings;
use crate::update::{Choice, Gibbs, Rule};
use std::any::Any;
use std::sync::Arc;

/// Some unknowns of a model: one handle, a tuple of them, or `..` for every continuous unknown that
/// has no other update.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not name unknowns of `{M}`",
    note = "give a handle such as `{M}::x`, a tuple of them, or `..`"
)]
pub trait Unknowns<M> {
    #[doc(hidden)]
    fn numbers(self) -> Option<Vec<usize>>;
}

impl<M, T> Unknowns<M> for Handle<M, T> {
    fn numbers(self) -> Option<Vec<usize>> {
        Some(vec![self.number()])
    }
}

impl<M> Unknowns<M> for std::ops::RangeFull {
    fn numbers(self) -> Option<Vec<usize>> {
        None
    }
}

macro_rules! tuples {
    ($($($type:ident $place:tt)*;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<M, $($type),*> Unknowns<M> for ($(Handle<M, $type>),*) {
            fn numbers(self) -> Option<Vec<usize>> {
                Some(vec![$(self.$place.number()),*])
            }
        }
    )*};
}

tuples!(A 0 B 1; A 0 B 1 C 2; A 0 B 1 C 2 D 3; A 0 B 1 C 2 D 3 E 4; A 0 B 1 C 2 D 3 E 4 F 5;);

impl<M: Model> Sampled for M {
    type Fitted = M;

    fn sample(&self, settings: &Settings, mode: Mode) -> Result<Results> {
        settings.run(&Erased::of(self), mode)
    }
}

impl<M: Model> Sampler<'_, M> {
    /// Starts every chain with an unknown at this value. One that is integrated out needs none.
    pub fn init<T: Array>(mut self, unknown: Handle<M, T>, value: T) -> Self {
        self.settings.starts.push((unknown.number(), Table::of(&value)));
        self
    }

    /// Keeps the draws of a `latent` unknown. The draws of the others stay as they would be.
    pub fn record<T>(mut self, unknown: Handle<M, T>) -> Self {
        self.settings.extras.push(unknown.number());
        self
    }

    /// Keeps no draws of an unknown or a `pub let`. Its [`Draws`](crate::Draws) are then empty.
    pub fn omit<T>(mut self, variable: Handle<M, T>) -> Self {
        self.settings.omitted.push(variable.number());
        self
    }

    /// Moves unknowns by this update or [`Rule`], whatever the planner would have chosen. An update
    /// that moves a block takes them together.
    pub fn update(mut self, unknowns: impl Unknowns<M>, update: impl Into<Choice>) -> Self {
        let (choices, choice) = (&mut self.settings.choices, update.into().canonical());
        match unknowns.numbers() {
            None => choices.for_the_rest = Some(choice),
            Some(numbers) => {
                choices.conditionals.retain(|number, _| !numbers.contains(number));
                choices.updates.extend(numbers.into_iter().map(|number| (number, choice.clone())));
            }
        }
        self
    }

    /// Draws an unknown from a full conditional of your own, which is given the data and every unknown.
    /// Nothing is then integrated out. Nothing checks that the conditional is right, but
    /// [`calibrate`](Self::calibrate) can.
    pub fn gibbs<T: Array>(
        mut self,
        unknown: Handle<M, T>,
        conditional: impl Fn(&M, &M::Point, &mut Rng) -> T + Send + Sync + 'static,
    ) -> Self {
        self = self.update(unknown, Gibbs);
        let draw = move |data: &dyn Any, values: &[Table], rng: &mut Rng| {
            Table::of(&conditional(
                data.downcast_ref().expect("the data are this model's"),
                &M::point(values),
                rng,
            ))
        };
        let typed = |tables: &[Table]| -> Arc<dyn Any + Send + Sync> { Arc::new(rebuilt::<M>(tables)) };
        self.settings
            .choices
            .conditionals
            .insert(unknown.number(), Conditional { draw: Arc::new(draw), typed });
        self
    }

    /// Data augmentation (Tanner and Wong 1987) with your own two steps. `impute` draws latent values
    /// that the model does not name, and `posterior` draws the unknown given those.
    pub fn augment<T: Array, Z>(
        self,
        unknown: Handle<M, T>,
        impute: impl Fn(&M, &M::Point, &mut Rng) -> Z + Send + Sync + 'static,
        posterior: impl Fn(&M, &M::Point, Z, &mut Rng) -> T + Send + Sync + 'static,
    ) -> Self {
        self.gibbs(unknown, move |data, point, rng| posterior(data, point, impute(data, point, rng), rng))
    }

    /// Keeps the planner from using a rule on an unknown.
    pub fn forbid<T>(mut self, unknown: Handle<M, T>, rule: Rule) -> Self {
        self.settings.choices.forbidden.push((Some(unknown.number()), rule));
        self
    }

    /// Keeps the planner from using these rules, but where [`update`](Self::update) asks for one.
    pub fn without(mut self, rules: impl IntoIterator<Item = Rule>) -> Self {
        self.settings.choices.forbidden.extend(rules.into_iter().map(|rule| (None, rule)));
        self
    }

    /// Seeks the posterior mode by simulated annealing, and then climbs to the top. The density is that of
    /// [`log_density`](Model::log_density), in the unknowns' own units. Each chain makes one search, and the best is
    /// returned. A step is a sweep, and above a temperature of 1 only the likelihood is flattened.
    ///
    /// # Errors
    /// If the dimension varies or a normalising constant is unknown, and as for [`run`](Self::run).
    pub fn anneal(mut self, schedule: Schedule) -> Result<Annealed<M::Point>> {
        schedule.validate()?;
        self.settings.choices.heat = Some(Heat::Annealing(schedule));
        let extras =
            (0..mcmc_core::ir::Model::decode(M::DEFINITION.graph, &Default::default()).variables.len())
                .collect();
        let settings = Settings { draws: 1, extras, is_quiet: true, checkpoint: None, ..self.settings };
        let recording = settings.fit(&Erased::of(self.model))?.recording;
        let points = (0..recording.len()).map(|draw| M::point(&recording.point(draw)));
        let found = points.map(|state| Annealed { energy: -self.model.log_density(&state), state });
        Ok(found.min_by(|a, b| a.energy.total_cmp(&b.energy)).expect("there is a chain"))
    }

    /// Checks the fast code against the generated [`log_density`](Model::log_density), on this
    /// model and data, at a few random points. The vectorised density, its gradient and every
    /// conjugate conditional must agree to rounding. Every exact draw, and every density that these
    /// settings integrate unknowns out of, must agree to within six Monte Carlo errors.
    ///
    /// # Errors
    /// [`Error::Check`](crate::Error::Check) if any disagree, and otherwise as for [`run`](Self::run).
    pub fn check(self) -> Result<()> {
        let generated = Generated {
            ln_density: &|values| self.model.log_density(&M::point(values)),
            coefficients: &|values, variable, index| {
                self.model.coefficients(variable, index, &M::point(values))
            },
        };
        generated.check(&Erased::of(self.model), &self.settings)
    }
}
