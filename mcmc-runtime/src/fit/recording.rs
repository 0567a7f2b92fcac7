//! Where the recorded draws are kept: a column for each scalar, chain after chain.

use super::Draws;
use crate::bind::Bound;
use crate::data::{Nested, Shape, element_name};
use crate::error::{Error, Result};
use mcmc_core::ir::{Kind, Measure, Role};
use std::sync::Arc;

/// The draws of every recorded variable.
pub struct Recording {
    pub(super) variables: Vec<Option<Variable>>,
    pub(super) chains: usize,
    pub(super) draws: usize,
    values: Arc<Vec<f64>>,
}

pub(super) struct Variable {
    pub name: String,
    pub kind: Kind,
    shape: Shape,
    /// For each element that is defined, its column, and whether it has a prior.
    columns: Vec<Option<(usize, bool)>>,
}

/// One recorded scalar.
pub(super) struct Column<'a> {
    pub variable: &'a Variable,
    pub index: Vec<usize>,
    pub is_unknown: bool,
    pub draws: Draws,
}

impl Column<'_> {
    pub fn name(&self) -> String {
        element_name(&self.variable.name, &self.index)
    }
}

impl Recording {
    /// Room for the draws, and the slot that fills each column.
    pub(crate) fn new(
        bound: &Bound,
        is_recorded: &dyn Fn(usize) -> bool,
        chains: usize,
        draws: usize,
    ) -> Result<(Self, Vec<usize>)> {
        let (mut variables, mut slots) = (Vec::new(), Vec::new());
        for (number, (facts, layout)) in bound.model.variables.iter().zip(&bound.layouts).enumerate() {
            let column = |(position, definer): (usize, &Option<(u32, u32)>)| {
                let role = &bound.model.statements[definer.as_ref()?.0 as usize].role;
                let is_unknown = matches!(role, Role::Unknown { .. });
                slots.push(
                    bound.store.slots(if is_unknown { layout.unknowns } else { layout.lets }).start
                        + position,
                );
                // One that sums to zero alone is a constant.
                let is_tied =
                    matches!(role, Role::Unknown { prior, .. } if prior.measure == Measure::ZeroSum);
                Some((slots.len() - 1, is_unknown && !is_tied))
            };
            let columns =
                is_recorded(number).then(|| layout.definers.iter().enumerate().map(column).collect());
            variables.push(columns.map(|columns| Variable {
                name: facts.name.clone(),
                kind: facts.kind,
                shape: layout.shape.clone(),
                columns,
            }));
        }
        // Two more for what is kept of each transition.
        let count = (slots.len() + 2).checked_mul(chains).and_then(|count| count.checked_mul(draws));
        if count.is_none_or(|count| Vec::<f64>::new().try_reserve_exact(count).is_err()) {
            let gigabytes = 8e-9 * (slots.len() + 2) as f64 * chains as f64 * draws as f64;
            let advice = "ask for fewer, or mark large unknowns `latent`";
            return Err(Error::Setting(format!(
                "the draws would need {gigabytes:.0} GB, which is more memory than there is; {advice}"
            )));
        }
        Ok((
            Self { variables, chains, draws, values: Arc::new(vec![0.0; slots.len() * chains * draws]) },
            slots,
        ))
    }

    /// For each chain, its part of each column.
    pub(crate) fn columns_by_chain(&mut self) -> Vec<Vec<&mut [f64]>> {
        let mut parts: Vec<Vec<&mut [f64]>> = (0..self.chains).map(|_| Vec::new()).collect();
        for (k, part) in Arc::make_mut(&mut self.values).chunks_mut(self.draws).enumerate() {
            parts[k % self.chains].push(part);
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
            column.is_unknown && (has_run_away || draws.last().is_some_and(|last| last.is_nan()))
        };
        self.columns().find(is_improper).map_or(Ok(()), |column| Err(Error::Improper { name: column.name() }))
    }

    fn draws(&self, column: Option<usize>) -> Draws {
        let length = self.chains * self.draws;
        Draws {
            all: self.values.clone(),
            range: column.map_or(0..0, |k| k * length..(k + 1) * length),
            chains: self.chains,
        }
    }

    pub(super) fn columns(&self) -> impl Iterator<Item = Column<'_>> {
        self.variables.iter().flatten().flat_map(move |variable| {
            variable.columns.iter().enumerate().filter_map(move |(position, column)| {
                let (column, is_unknown) = (*column)?;
                Some(Column {
                    variable,
                    index: variable.shape.index(variable.shape.rank(), position),
                    is_unknown,
                    draws: self.draws(Some(column)),
                })
            })
        })
    }

    /// The draws of a variable that may not have been recorded.
    pub fn latent<T: Nested<Draws>>(&self, number: usize) -> Option<T> {
        let variable = self.variables[number].as_ref()?;
        Some(T::build(&variable.shape, 0, 0, &|position| {
            self.draws(variable.columns[position].map(|(column, _)| column))
        }))
    }

    /// The draws of a variable that is always recorded.
    pub fn variable<T: Nested<Draws>>(&self, number: usize) -> T {
        self.latent(number).expect("it is always recorded")
    }
}
