//! Where the recorded draws are kept: a column for each scalar, chain after chain.

use super::{Draws, Layout, Variable};
use crate::data::{Nested, Table, element_name};
use crate::error::{Error, Result, refuse};
use mcmc_core::ir::Kind;
use std::sync::Arc;

/// The draws of every recorded variable. Two more columns hold the acceptance and the divergences.
#[derive(Clone)]
pub struct Recording {
    pub(crate) layout: Arc<Layout>,
    pub(crate) chains: usize,
    pub(crate) draws: usize,
    pub(crate) values: Arc<Vec<f64>>,
}

/// One recorded scalar.
#[derive(Clone)]
pub struct Column<'a> {
    pub variable: &'a Variable,
    pub index: Vec<usize>,
    pub is_unknown: bool,
    pub draws: Draws,
}

impl Column<'_> {
    pub fn is_ever_present(&self) -> bool {
        !self.variable.varies || self.draws.as_slice().iter().any(|value| !value.is_nan())
    }

    pub fn name(&self) -> String {
        let labels =
            self.index.iter().enumerate().map(|(depth, &position)| self.variable.label(depth, position));
        element_name(&self.variable.name, &labels.collect::<Vec<_>>())
    }
}

impl Recording {
    /// Room for the draws.
    pub(crate) fn new(layout: Arc<Layout>, chains: usize, draws: usize) -> Result<Self> {
        let count = (layout.columns + 2).checked_mul(chains).and_then(|count| count.checked_mul(draws));
        let Some(count) = count.filter(|&count| Vec::<f64>::new().try_reserve_exact(count).is_ok()) else {
            let gigabytes = 8e-9 * (layout.columns + 2) as f64 * chains as f64 * draws as f64;
            let advice = "ask for fewer, `omit` large variables, or `stream` to a file";
            return refuse(format!(
                "the draws would need {gigabytes:.0} GB, which is more memory than there is; {advice}"
            ));
        };
        Ok(Self { layout, chains, draws, values: Arc::new(vec![0.0; count]) })
    }

    /// The draws of all chains together.
    pub(crate) fn len(&self) -> usize {
        self.chains * self.draws
    }

    pub(crate) fn values_mut(&mut self) -> &mut [f64] {
        &mut Arc::make_mut(&mut self.values)[..]
    }

    /// Starts each chain with the draws of a shorter recording.
    pub(crate) fn copy_from(&mut self, earlier: &Self) {
        let (draws, parts) = (self.draws, earlier.values.chunks(earlier.draws));
        self.values_mut()
            .chunks_mut(draws)
            .zip(parts)
            .for_each(|(new, old)| new[..old.len()].copy_from_slice(old));
    }

    /// For each chain, its part of each column.
    pub(crate) fn columns_by_chain(&mut self) -> Vec<Vec<&mut [f64]>> {
        let mut parts: Vec<Vec<&mut [f64]>> = (0..self.chains).map(|_| Vec::new()).collect();
        let (chains, draws) = (self.chains, self.draws);
        for (k, part) in self.values_mut().chunks_mut(draws).enumerate() {
            parts[k % chains].push(part);
        }
        parts
    }

    /// An exact draw is NaN only if its conditional has no finite mass. And under a flat prior,
    /// draws reach absurd sizes only if nothing but overflow holds them.
    pub(crate) fn refuse_improper_draws(&self, with_flat_priors: &[&str]) -> Result<()> {
        let is_improper = |column: &Column| {
            let draws = column.draws.as_slice();
            let absurd = || {
                draws.iter().filter(|draw| **draw != 0.0 && !(1e-100..1e100).contains(&draw.abs())).count()
            };
            let has_run_away =
                with_flat_priors.contains(&column.variable.name.as_str()) && absurd() > draws.len() / 20;
            column.is_unknown
                && (has_run_away
                    || (!column.variable.varies && draws.last().is_some_and(|last| last.is_nan())))
        };
        self.columns().find(is_improper).map_or(Ok(()), |column| Err(Error::Improper { name: column.name() }))
    }

    /// Refuses a count that points could not hold.
    pub(crate) fn refuse_huge_integers(&self) -> Result<()> {
        let integers =
            self.columns().filter(|column| column.is_unknown && column.variable.kind == Kind::Integer);
        let last = integers.filter_map(|column| Some((*column.draws.as_slice().last()?, column)));
        last.into_iter().find(|(value, _)| value.abs() >= i64::MAX as f64).map_or(
            Ok(()),
            |(value, column)| {
                refuse(format!(
                    "the draw {} = {value:e} does not fit an integer; look at its prior",
                    column.name()
                ))
            },
        )
    }

    pub(crate) fn column(&self, column: Option<usize>, has_gaps: bool) -> Draws {
        let range = column.map_or(0..0, |k| k * self.len()..(k + 1) * self.len());
        Draws { all: self.values.clone(), range, chains: self.chains, has_gaps }
    }

    pub(crate) fn acceptance(&self) -> Draws {
        self.column(Some(self.layout.columns), false)
    }

    pub(crate) fn divergences(&self) -> Draws {
        self.column(Some(self.layout.columns + 1), false)
    }

    pub(crate) fn columns(&self) -> impl Iterator<Item = Column<'_>> {
        self.layout.variables.iter().flatten().flat_map(|variable| self.columns_of(variable))
    }

    pub(crate) fn columns_of<'a>(&'a self, variable: &'a Variable) -> impl Iterator<Item = Column<'a>> {
        variable.columns.iter().enumerate().filter_map(move |(position, column)| {
            let (column, is_unknown) = (*column)?;
            let index = variable.shape.index(variable.shape.rank(), position);
            Some(Column { variable, index, is_unknown, draws: self.column(Some(column), variable.varies) })
        })
    }

    /// A table for each variable, at one draw. Whatever is not recorded is NaN, or has no table.
    pub(crate) fn tables(&self, draw: usize) -> Vec<Table> {
        let value = |column: &Option<(usize, bool)>| {
            column.map_or(f64::NAN, |(k, _)| self.values[k * self.len() + draw])
        };
        let table = |variable: &Variable| Table {
            shape: variable.shape.clone(),
            values: variable.columns.iter().map(value).collect(),
        };
        self.layout
            .variables
            .iter()
            .map(|variable| variable.as_ref().map_or_else(Table::default, table))
            .collect()
    }

    /// The draws of a variable that may not have been recorded.
    pub fn latent<T: Nested<Draws>>(&self, number: usize) -> Option<T> {
        let variable = self.layout.variables[number].as_ref()?;
        Some(T::build(&variable.shape, 0, 0, &|position| {
            self.column(variable.columns[position].map(|(column, _)| column), variable.varies)
        }))
    }

    /// The draws of a variable that is recorded by default.
    pub fn variable<T: Nested<Draws>>(&self, number: usize) -> T {
        self.latent(number).expect("it has a place even if it is omitted")
    }
}

impl Nested<Draws> for Draws {
    fn build(_: &crate::data::Shape, _: usize, row: usize, element: &dyn Fn(usize) -> Draws) -> Self {
        element(row)
    }
}
