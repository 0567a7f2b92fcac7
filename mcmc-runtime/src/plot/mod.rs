//! Plots as SVG, and the page that gathers them.

mod canvas;
mod chains;
mod data;
mod forest;
mod graph;
mod page;
mod shape;

use crate::atomic::write_atomically;
use crate::bind::Definition;
use crate::error::{Result, refuse};
use crate::fit::{Column, Draws, Fit, Fitted, Recording, Results};
use crate::model::Model;
use mcmc_core::expr::Graph;
use std::fmt;
use std::io::Write;
use std::path::Path;

/// How many points a curve is drawn through.
const CURVE_POINTS: usize = 80;

/// A plot. It prints as the text of an SVG file.
#[derive(Clone, Debug)]
pub struct Svg(String);

impl Svg {
    /// Writes it to a file.
    ///
    /// # Errors
    /// If that cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomically(path.as_ref(), |out| out.write_all(self.0.as_bytes()))
    }
}

impl fmt::Display for Svg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The plots of a fit. A scalar is named as in the summary, such as `theta[2]` or `a[Ramsey]`.
///
/// Each method fails if the fit has nothing of that name.
#[derive(Clone, Copy)]
pub struct Plots<'a> {
    results: &'a Results,
    model: Option<Definition>,
    replicates: fn(&Results, usize) -> Result<Recording>,
}

impl<M: Fitted> Fit<M> {
    /// Each plot of the [`report`](Self::report), on its own.
    pub fn plots(&self) -> Plots<'_> {
        Plots { results: &self.results, model: M::MODEL, replicates: M::replicates }
    }

    /// Writes one HTML page that needs no other file: the warnings, the summary, the plan, the model
    /// and its graph, and plots of the posterior, the chains and the predictions.
    ///
    /// # Errors
    /// If it cannot be written.
    pub fn report(&self, path: impl AsRef<Path>) -> Result<()> {
        self.plots().write_page(path.as_ref())
    }
}

impl<M: Model> Fit<M> {
    /// The data of two fields, under the posterior median of a curve and its 50% and 90% bands, as in
    /// `fit.curve("age", "length", |point, age| point.a + point.b * age)`.
    ///
    /// # Errors
    /// If those are not two vectors of one length, or as for [`points`](Self::points).
    pub fn curve(&self, x: &str, y: &str, function: impl Fn(&M::Point, f64) -> f64) -> Result<Svg> {
        let data = self.plots().scatter(x, y)?;
        let (low, high) = canvas::range(data.iter().map(|point| point.0));
        let xs: Vec<f64> =
            (0..CURVE_POINTS).map(|k| low + (high - low) * k as f64 / (CURVE_POINTS - 1) as f64).collect();
        let mut ys = vec![Vec::new(); xs.len()];
        for point in self.points()?.step_by(self.results.recording.len().div_ceil(4000)) {
            ys.iter_mut().zip(&xs).for_each(|(ys, &x)| ys.push(function(&point, x)));
        }
        let ys: Vec<_> = ys.into_iter().map(|ys| Draws::from_chains(ys, 1)).collect();
        Ok(data::curve([x, y], &data, &xs, &ys))
    }
}

impl<'a> Plots<'a> {
    fn column(&self, name: &str) -> Result<Column<'a>> {
        let found = self
            .results
            .recording
            .columns()
            .find(|column| name.starts_with(&column.variable.name) && column.name() == name);
        found.map_or_else(
            || refuse(format!("no recorded scalar is called {name}; name one as the summary does")),
            Ok,
        )
    }

    fn program<'g>(&self, graph: &'g Graph) -> Result<mcmc_core::ir::Model<mcmc_core::expr::Expr<'g>>> {
        let decode = |model: Definition| Ok(mcmc_core::ir::Model::decode(model.graph, graph));
        self.model.map_or_else(|| refuse("this plot needs a model"), decode)
    }

    /// Each chain's draws in order, with a mark at each divergence.
    pub fn trace(&self, scalar: &str) -> Result<Svg> {
        Ok(chains::trace(&self.column(scalar)?, &self.results.recording.divergences()))
    }

    /// Each chain's density, or for a discrete scalar, the share of each value.
    pub fn density(&self, scalar: &str) -> Result<Svg> {
        Ok(chains::density(&self.column(scalar)?))
    }

    /// How each chain's draws rank among them all. The lines are level if the chains agree.
    pub fn rank(&self, scalar: &str) -> Result<Svg> {
        Ok(chains::rank(&self.column(scalar)?))
    }

    /// Each chain's autocorrelation, by lag.
    pub fn autocorrelation(&self, scalar: &str) -> Result<Svg> {
        Ok(chains::autocorrelation(&self.column(scalar)?))
    }

    /// The draws of one scalar against another's, with divergences in red.
    pub fn pair(&self, x: &str, y: &str) -> Result<Svg> {
        Ok(chains::pair(&self.column(x)?, &self.column(y)?, &self.results.recording.divergences()))
    }

    /// The median and the 50% and 90% intervals of each element of a variable.
    pub fn forest(&self, variable: &str) -> Result<Svg> {
        let columns: Vec<_> = self
            .results
            .recording
            .columns()
            .filter(|column| column.variable.name == variable && column.is_ever_present())
            .collect();
        if columns.is_empty() {
            refuse(format!("no recorded variable is called {variable}"))
        } else {
            Ok(forest::forest(&columns))
        }
    }

    /// The distribution of an observed field, beside that of data drawn from the posterior.
    pub fn predictive(&self, field: &str) -> Result<Svg> {
        let found = self.predictives()?.into_iter().find(|(name, _)| name == field);
        found.map_or_else(|| refuse(format!("no observed field is called {field}")), |(_, plot)| Ok(plot))
    }

    fn predictives(&self) -> Result<Vec<(String, Svg)>> {
        let (graph, data) = (Graph::default(), &self.results.header.data);
        let program = self.program(&graph)?;
        let size: usize = program.observed_fields().iter().map(|&field| data[field].values.len()).sum();
        let count = (data::MOST_REPLICATED / (size + self.results.recording.layout.columns + 1))
            .clamp(1, data::MOST_REPLICATES);
        let replicates = (self.replicates)(self.results, count.div_ceil(self.results.recording.chains))?;
        let variables = replicates.layout.variables[program.variables.len()..].iter().flatten();
        let plot = |(field, variable): (usize, &crate::fit::Variable)| {
            (variable.name.clone(), data::predictive(variable, &data[field].values, &replicates))
        };
        Ok(program.observed_fields().into_iter().zip(variables).map(plot).collect())
    }

    /// Which variables each depends on. Observed data are shaded.
    pub fn graph(&self) -> Result<Svg> {
        Ok(graph::graph(&self.program(&Graph::default())?, &self.results.header))
    }

    /// As [`Fit::curve`], for a curve that is given by its draws at each value of the field `x`: a
    /// `pub let` for each row, say, or a [prediction](Fit::predict).
    pub fn band(&self, x: &str, y: &str, curve: &[Draws]) -> Result<Svg> {
        let data = self.scatter(x, y)?;
        if curve.len() != data.len() {
            return refuse(format!("{x} has {} values, but the curve has {}", data.len(), curve.len()));
        }
        Ok(data::curve([x, y], &data, &data.iter().map(|point| point.0).collect::<Vec<_>>(), curve))
    }

    fn scatter(&self, x: &str, y: &str) -> Result<Vec<(f64, f64)>> {
        let fields = self.program(&Graph::default())?.fields;
        let values = |name: &str| match fields.iter().position(|field| field.name == name && field.rank == 1)
        {
            Some(field) => Ok(&self.results.header.data[field].values),
            None => refuse(format!("the model has no vector of data called {name}")),
        };
        let (xs, ys) = (values(x)?, values(y)?);
        if xs.len() != ys.len() {
            return refuse(format!("{x} has {} values, but {y} has {}", xs.len(), ys.len()));
        }
        Ok(xs.iter().copied().zip(ys.iter().copied()).collect())
    }
}
