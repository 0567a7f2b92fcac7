//! A model that knows the names of its groups.

use super::Data;
use super::fill::fill;
use crate::data::axes::Names;
use crate::error::{Error, Result};
use crate::fit::{Fit, Header};
use crate::model::Model;
use crate::run::Sampler;
use std::ops::{Deref, DerefMut};

/// A model that was filled from a table. It dereferences to the model, and its sampler labels the
/// summary and the plots with the table's names.
#[derive(Clone, Debug)]
pub struct Labelled<M> {
    model: M,
    names: Vec<Names>,
}

impl<M: Model> Labelled<M> {
    pub(crate) fn new(data: &Data, fitted: Option<&Header>) -> Result<Self> {
        let (tables, names) = fill(data, M::DEFINITION.graph, fitted)?;
        Ok(Self {
            model: M::from_tables(&tables).map_err(|field| misfit(M::DEFINITION.graph, field))?,
            names,
        })
    }

    /// As [`Model::sampler`], with the names.
    pub fn sampler(&self) -> Sampler<'_, M> {
        let mut sampler = self.model.sampler();
        sampler.settings.names.clone_from(&self.names);
        sampler
    }

    /// The names in a column of groups, in the order of their indices.
    pub fn names(&self, column: &str) -> Option<&[String]> {
        let is_it =
            |names: &&Names| super::cell::simplified(&names.column) == super::cell::simplified(column);
        self.names.iter().find(is_it).map(|names| &names.names[..])
    }

    /// The model without the names.
    pub fn into_inner(self) -> M {
        self.model
    }
}

fn misfit(graph: &[u8], field: usize) -> Error {
    let name = mcmc_core::ir::Model::decode(graph, &Default::default()).fields[field].name.clone();
    Error::Setting(format!(
        "the type of {name} cannot hold its values: one is too large, negative or not whole, or an array has another length"
    ))
}

impl<M: Model> Fit<M> {
    /// Fills the model with new data to [`predict`](Self::predict). Groups and dummies keep their
    /// fitted numbers, and new groups come after. What is observed needs no column, nor does what the
    /// fit knows of its groups.
    ///
    /// # Errors
    /// As for [`from_data`](Model::from_data).
    pub fn new_data(&self, data: &Data) -> Result<Labelled<M>> {
        Labelled::new(data, Some(&self.results.header))
    }
}

impl<M> Deref for Labelled<M> {
    type Target = M;

    fn deref(&self) -> &M {
        &self.model
    }
}

impl<M> DerefMut for Labelled<M> {
    fn deref_mut(&mut self) -> &mut M {
        &mut self.model
    }
}
