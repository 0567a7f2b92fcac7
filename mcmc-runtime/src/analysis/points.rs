//! Each draw as a value of every unknown, latent ones too.
//!
//! Those that were not recorded are found by repeating the run, which gives the same draws of the rest.

use crate::bind::{Definition, Erased};
use crate::data::Table;
use crate::error::{Result, refuse};
use crate::fit::{Draws, Fit, Recording, Results};
use crate::model::{Model, rebuilt};
use crate::settings::Settings;

impl Results {
    pub fn model(&self, definition: Definition) -> Erased {
        Erased { definition, tables: self.header.data.clone(), room: self.header.room }
    }

    /// The settings that repeat this run quietly, and record every unknown.
    pub fn repetition(&self) -> Settings {
        let settings = self.settings.clone().unwrap_or_default().following(self);
        let extras = [&settings.extras[..], &self.recording.layout.unrecorded].concat();
        Settings {
            extras,
            is_quiet: true,
            checkpoint: None,
            stops: self.records[0].stops.clone(),
            ..settings
        }
    }

    /// The same draws, with every unknown.
    pub fn complete(&self, definition: Definition) -> Result<&Recording> {
        if self.recording.layout.unrecorded.is_empty() {
            return Ok(&self.recording);
        }
        if let Some(complete) = self.completed.get() {
            return Ok(complete);
        }
        let again = self.repetition().fit(&self.model(definition))?.recording;
        // Extras share a stream, so more of them change its draws, which are as good as the old.
        let pairs = self.recording.layout.variables.iter().zip(&again.layout.variables).enumerate();
        let pairs = pairs.filter(|(number, _)| !self.header.extras.contains(number)).map(|(_, pair)| pair);
        let is_same = pairs.filter_map(|(old, new)| old.as_ref().zip(new.as_ref())).all(|(old, new)| {
            let bits =
                |draws: Draws| draws.as_slice().iter().map(|value| value.to_bits()).collect::<Vec<_>>();
            self.recording
                .columns_of(old)
                .zip(again.columns_of(new))
                .all(|(a, b)| bits(a.draws) == bits(b.draws))
        });
        if !is_same {
            let lacking = again.layout.variables[self.recording.layout.unrecorded[0]].as_ref();
            return refuse(format!(
                "this needs the draws of {}, which were not recorded, and the run that was loaded cannot be repeated here, or was thinned; fit it again, and `record` them",
                lacking.map_or("", |variable| &variable.name)
            ));
        }
        Ok(self.completed.get_or_init(|| again))
    }
}

impl Recording {
    /// As [`tables`](Self::tables), but an array whose length varies ends where it does in this draw.
    pub(crate) fn point(&self, draw: usize) -> Vec<Table> {
        let tables = self.tables(draw).into_iter().zip(&self.layout.variables);
        tables
            .map(|(table, variable)| {
                if variable.as_ref().is_some_and(|variable| variable.varies) {
                    table.trimmed()
                } else {
                    table
                }
            })
            .collect()
    }
}

impl<M: Model> Fit<M> {
    /// A copy of the model and the data that were fitted.
    pub fn model(&self) -> M {
        rebuilt(&self.results.header.data)
    }

    /// Each draw as a point, chain after chain. If an unknown was not recorded, the run is repeated
    /// once to find its draws.
    ///
    /// # Errors
    /// If that is needed, and the fit was loaded from a run that cannot be repeated here.
    pub fn points(&self) -> Result<impl ExactSizeIterator<Item = M::Point>> {
        let recording = self.results.complete(M::DEFINITION)?;
        Ok((0..recording.len()).map(|draw| M::point(&recording.point(draw))))
    }

    /// The draws of any function of the unknowns.
    ///
    /// # Errors
    /// As for [`points`](Self::points).
    pub fn map(&self, mut function: impl FnMut(&M::Point) -> f64) -> Result<Draws> {
        Ok(Draws::from_chains(
            self.points()?.map(|point| function(&point)).collect(),
            self.results.recording.chains,
        ))
    }
}
