//! Runs a model forwards many times: from its prior, or from each draw of a fit.

use super::reuse;
use crate::bind::{Bound, Erased};
use crate::data::{Table, is_missing};
use crate::error::{Error, Problem, Result, refuse};
use crate::fit::{Fit, Layout, Recording, Results, Variable};
use crate::model::{Handle, Model, rebuilt};
use crate::numeric::Rng;
use crate::parallel;
use crate::settings::seed_or_random;
use crate::simulate::Source;
use mcmc_core::expr::Graph;
use rand::{Rng as _, SeedableRng};
use std::sync::Arc;

const PRIOR_DRAWS: usize = 4000;

/// Settings for predictive draws. [`run`](Self::run) makes them.
#[must_use = "a predictor does nothing until it is run"]
pub struct Predictor<'a, M> {
    data: &'a M,
    request: Request<'a>,
}

#[derive(Default)]
struct Request<'a> {
    fit: Option<&'a Results>,
    draws: Option<usize>,
    seed: Option<u64>,
    kept: Vec<usize>,
    redrawn: Vec<usize>,
    given: Vec<String>,
}

/// One run of a model. It gives a table for each variable, and then for each of these fields.
type Simulator<'a> = Box<dyn FnMut(&Source, &[usize]) -> Result<Vec<Table>> + 'a>;

impl<M: Model> Fit<M> {
    /// Begins the settings of predictions for some data: the fitted data for a posterior predictive
    /// check, or new data. Their observed values are drawn afresh, but for those that later statements
    /// read: of those, each `Some` is held, and so are the fitted values that a longer series begins with.
    ///
    /// An element that the fit lacks, such as a new group's effect, is drawn from its prior given the
    /// rest. So is an unknown with an element for each observed row, unless the data begin with the
    /// fitted rows, as for a forecast. A censored observation or a `factor` is passed over.
    pub fn predict<'a>(&'a self, data: &'a M) -> Predictor<'a, M> {
        Predictor::new(data, Some(&self.results))
    }
}

impl<'a, M: Model> Predictor<'a, M> {
    pub(crate) fn new(data: &'a M, fit: Option<&'a Results>) -> Self {
        Self { data, request: Request { fit, ..Request::default() } }
    }

    /// The draws from a prior: 4,000 by default. From a fit, the most to use of each chain: by default, all.
    pub fn draws(mut self, draws: usize) -> Self {
        self.request.draws = Some(draws);
        self
    }

    /// Fixes the draws. By default it follows from the fit's seed, and for a prior it is random.
    pub fn seed(mut self, seed: u64) -> Self {
        self.request.seed = Some(seed);
        self
    }

    /// Takes an unknown from the fit, though it belongs to rows and these data have other rows.
    pub fn keep<T>(mut self, unknown: Handle<M, T>) -> Self {
        self.request.kept.push(unknown.number());
        self
    }

    /// Draws an unknown afresh from its prior, given the rest: as if every group were new.
    pub fn redraw<T>(mut self, unknown: Handle<M, T>) -> Self {
        self.request.redrawn.push(unknown.number());
        self
    }

    /// Holds the values of an observed field as they are, as for a covariate that has a distribution of its own.
    pub fn given(mut self, field: &str) -> Self {
        self.request.given.push(field.into());
        self
    }

    /// Draws each observed field and each recorded variable.
    ///
    /// # Errors
    /// If lengths or indices in the data disagree, or as for [`simulate`](Model::simulate).
    pub fn run(self) -> Result<M::Predictions> {
        self.recording().map(|recording| M::predictions(&recording))
    }

    /// The variables by their numbers, and then the observed fields.
    pub(crate) fn recording(&self) -> Result<Recording> {
        let mut model = Erased::of(self.data);
        model.room = self.request.fit.map_or(model.room, |fit| fit.header.room);
        self.request.run_with_room(model.clone(), &|| {
            let mut copy: M = rebuilt(&model.tables);
            Box::new(move |source, fields| {
                let mut tables = self.data.simulate_into(&mut copy, source)?;
                tables.extend(fields.iter().filter_map(|&field| copy.table(field)));
                Ok(tables)
            })
        })
    }
}

type Simulators<'a, 's> = &'a (dyn Fn() -> Simulator<'s> + Sync);

impl Request<'_> {
    fn run_with_room(&self, mut model: Erased, simulator: Simulators) -> Result<Recording> {
        let seed = seed_or_random(self.seed.or(self.fit.map(|fit| fit.header.seed)))?;
        loop {
            match self.run(&model, seed, simulator) {
                Err(error @ Error::Data { problem: Problem::TooLarge, .. }) => {
                    model = model.with_more_room().ok_or(error)?
                }
                outcome => return outcome,
            }
        }
    }

    fn run(&self, model: &Erased, seed: u64, simulator: Simulators) -> Result<Recording> {
        let graph = Graph::default();
        let program = mcmc_core::ir::Model::decode(model.definition.graph, &graph);
        let (fields, count) = (program.observed_fields(), program.variables.len());
        let (mut posterior, mut is_redrawn, mut held) =
            (None, Vec::new(), vec![Table::default(); program.fields.len()]);
        if let Some(fit) = self.fit {
            reuse::refuse_summaries(&program, [&fit.header.data, &model.tables])?;
            held = reuse::held(&program, [&fit.header.data, &model.tables]);
            is_redrawn =
                reuse::redrawn(&program, [&fit.header.data, &model.tables], &self.kept, &self.redrawn);
            let is_enough = fit.recording.layout.unrecorded.iter().all(|&variable| is_redrawn[variable]);
            posterior = Some(if is_enough { &fit.recording } else { fit.complete(model.definition)? });
        }
        for name in &self.given {
            let Some(&field) = fields.iter().find(|&&field| program.fields[field].name == *name) else {
                return refuse(format!("the model observes no field {name}"));
            };
            held[field] = model.tables[field].clone();
        }
        let (chains, most) =
            posterior.map_or((1, usize::MAX), |posterior| (posterior.chains, posterior.draws));
        let draws = self.draws.unwrap_or(if posterior.is_some() { most } else { PRIOR_DRAWS }).min(most);
        if draws == 0 {
            return refuse("draws must be at least 1");
        }
        let mut stream = Rng::seed_from_u64(seed);
        let simulate = |simulator: &mut Simulator, chain: usize, draw: usize, rng: &mut Rng| {
            let mut given =
                posterior.map_or_else(Vec::new, |from| from.tables(chain * most + draw * most / draws));
            given
                .iter_mut()
                .zip(&is_redrawn)
                .filter(|(_, is)| **is)
                .for_each(|(table, _)| *table = Table::default());
            let mut source = Source::new(rng.next_u64(), &given, posterior.is_some());
            source.held = &held;
            simulator(&source, &fields)
        };

        let mut layout = layout(model, &|| {
            let mut tables = model.tables.to_vec();
            let drawn = simulate(&mut simulator(), 0, 0, &mut stream.clone())?.into_iter().skip(count);
            fields.iter().zip(drawn).for_each(|(&field, table)| tables[field] = table);
            Ok(Erased { tables: tables.into(), ..*model })
        })?;
        // Where a datum is missing, the unknown of its name stands for it.
        let mut stand_ins = vec![None; count];
        for &field in &fields {
            let facts = &program.fields[field];
            layout.push(Variable::new(&facts.name, facts.kind, &model.tables[field].shape), false);
            stand_ins.push(program.variables.iter().position(|variable| variable.name == facts.name));
        }
        let layout = Arc::new(layout);
        let mut recording = Recording::new(layout.clone(), chains, draws)?;
        let streams = std::iter::repeat_with(|| {
            stream.long_jump();
            stream.clone()
        });
        let jobs = recording.columns_by_chain().into_iter().enumerate().zip(streams).collect();
        let outcomes =
            parallel::map(self.fit.map_or(1, Results::threads), jobs, |((chain, mut columns), mut rng)| {
                let mut simulator = simulator();
                (0..draws).try_for_each(|draw| {
                    let tables = simulate(&mut simulator, chain, draw, &mut rng)?;
                    for ((variable, table), stand_in) in layout.variables.iter().zip(&tables).zip(&stand_ins)
                    {
                        let Some(variable @ Variable { shape, columns: places, .. }) = variable else {
                            continue;
                        };
                        let values = table.in_shape(shape);
                        if variable.varies && numbers(&values) < numbers(&table.values) {
                            return Err(lack_of_room(variable, model));
                        }
                        let imputed = stand_in.map(|other| tables[other].in_shape(shape)).unwrap_or_default();
                        for (position, (place, &value)) in places.iter().zip(&*values).enumerate() {
                            let value = imputed.get(position).filter(|_| is_missing(value)).unwrap_or(&value);
                            place.inspect(|&(column, _)| columns[column][draw] = *value);
                        }
                    }
                    Ok(())
                })
            });
        outcomes.into_iter().collect::<Result<()>>().map(|()| recording)
    }
}

fn numbers(values: &[f64]) -> usize {
    values.iter().filter(|value| !value.is_nan()).count()
}

fn lack_of_room(variable: &Variable, model: &Erased) -> Error {
    // The run's own copy of the model cannot be shared with its threads.
    let graph = Graph::default();
    let program = mcmc_core::ir::Model::decode(model.definition.graph, &graph);
    let number = program.variables.iter().position(|facts| facts.name == variable.name);
    let statement = number.and_then(|number| Some(program.definitions(number).next()?.1.text.clone()));
    let message = format!(
        "a draw of {} is longer than the limit of {}; give its size an upper end",
        variable.name, model.room
    );
    Error::Data { problem: Problem::TooLarge, message, statement: statement.unwrap_or_default() }
}

/// The layout of the recorded variables. Binding finds it, and checks the data too. The observed
/// values may be placeholders that the model cannot produce, and then `simulated` ones serve.
fn layout(model: &Erased, simulated: &dyn Fn() -> Result<Erased>) -> Result<Layout> {
    let of = |model: &Erased| {
        let graph = Graph::default();
        Bound::new(&graph, model)
            .map(|bound| Layout::of(&bound, &|v| bound.model.variables[v].is_recorded, &[]).0)
    };
    match of(model) {
        Err(Error::Data { problem: Problem::Support | Problem::NotFinite | Problem::Domain, .. }) => {
            of(&simulated()?)
        }
        outcome => outcome,
    }
}
