//! Writes a fit as an uncompressed Zarr (version 2) store, in the groups that ArviZ expects.

use crate::analysis::exported_log_likelihood;
use crate::atomic::beside;
use crate::bind::Definition;
use crate::data::Shape;
use crate::error::{Error, Result};
use crate::fit::{Results, Variable};
use mcmc_core::expr::Graph;
use mcmc_core::ir::{Kind, Model};
use std::fs;
use std::path::{Path, PathBuf};

/// Marks a folder as an export, which a later one may replace.
const ORIGIN: &str = r#"{"inference_library":"mcmc-model"}"#;

struct Store {
    root: PathBuf,
    /// Each file of metadata, as an entry of the index of them all.
    entries: Vec<String>,
}

/// The name and the length of each axis.
type Axes = Vec<(String, usize)>;

pub fn write(results: &Results, model: Option<Definition>, path: &Path) -> Result<()> {
    let is_export = fs::read_to_string(path.join(".zattrs")).is_ok_and(|text| text == ORIGIN);
    let is_free = !path.exists() || fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none());
    if !(is_export || is_free) {
        return Err(Error::in_file(
            path,
            "something other than an earlier export is here; choose another path",
        ));
    }
    let mut store = Store { root: beside(path), entries: Vec::new() };
    let outcome = fs::create_dir(&store.root)
        .map_err(Error::writing(path))
        .and_then(|()| store.fill(results, model))
        .and_then(|()| {
            let cleared = if path.exists() { fs::remove_dir_all(path) } else { Ok(()) };
            cleared.and_then(|()| fs::rename(&store.root, path)).map_err(Error::writing(path))
        });
    outcome.inspect_err(|_| _ = fs::remove_dir_all(&store.root))
}

impl Store {
    fn fill(&mut self, results: &Results, model: Option<Definition>) -> Result<()> {
        let recording = &results.recording;
        let front = vec![("chain".to_owned(), recording.chains), ("draw".to_owned(), recording.draws)];
        self.group("", &Axes::new())?;
        self.group("posterior/", &front)?;
        for variable in
            recording.layout.variables.iter().flatten().filter(|v| v.columns.iter().any(Option::is_some))
        {
            let (axes, places) = self.axes("posterior/", variable)?;
            let width: usize = axes.iter().map(|axis| axis.1).product();
            let mut values = vec![f64::NAN; recording.len() * width];
            for (column, place) in variable.columns.iter().zip(places) {
                let draws = recording.column(column.map(|(column, _)| column), false);
                values
                    .iter_mut()
                    .skip(place)
                    .step_by(width)
                    .zip(draws.as_slice())
                    .for_each(|(out, value)| *out = *value);
            }
            // These two names are those of the axes.
            let name = &variable.name;
            let suffix = if front.iter().any(|axis| axis.0 == *name) { "_" } else { "" };
            self.numbers(
                &format!("posterior/{name}{suffix}"),
                &[&front[..], &axes].concat(),
                variable.kind,
                &values,
            )?;
        }
        self.group("sample_stats/", &front)?;
        self.numbers("sample_stats/acceptance_rate", &front, Kind::Real, recording.acceptance().as_slice())?;
        self.numbers("sample_stats/diverging", &front, Kind::Bool, recording.divergences().as_slice())?;
        if let Some(definition) = model {
            let name = self.observed(results, definition)?;
            self.log_likelihood(results, definition, &name, &front)?;
        }
        let index = format!(r#"{{"zarr_consolidated_format":1,"metadata":{{{}}}}}"#, self.entries.join(","));
        self.file(".zmetadata", index.as_bytes())
    }

    /// Writes the observed data, and returns the name for their log likelihood.
    fn observed(&mut self, results: &Results, definition: Definition) -> Result<String> {
        let graph = Graph::default();
        let model = Model::decode(definition.graph, &graph);
        self.group("observed_data/", &Axes::new())?;
        for field in model.observed_fields() {
            let (facts, table) = (&model.fields[field], &results.header.data[field]);
            let (axes, places) =
                self.axes("observed_data/", &Variable::new(&facts.name, facts.kind, &table.shape))?;
            let mut values = vec![f64::NAN; axes.iter().map(|axis| axis.1).product()];
            places.into_iter().zip(&table.values).for_each(|(place, value)| values[place] = *value);
            self.numbers(&format!("observed_data/{}", facts.name), &axes, facts.kind, &values)?;
        }
        Ok(if let [only] = model.observed_fields()[..] {
            model.fields[only].name.clone()
        } else {
            "log_lik".into()
        })
    }

    /// A chunk for each share of the observations, so that they need not all be in memory.
    fn log_likelihood(
        &mut self,
        results: &Results,
        definition: Definition,
        name: &str,
        front: &Axes,
    ) -> Result<()> {
        let written = exported_log_likelihood(results, Some(definition), |pointwise| {
            let (count, draws, key) =
                (pointwise.len(), results.recording.len(), format!("log_likelihood/{name}"));
            let (axes, width) =
                ([&front[..], &[("observation".into(), count)]].concat(), pointwise.share().min(count));
            self.group("log_likelihood/", &axes)?;
            self.describe(&key, &axes, &[front[0].1, front[1].1, width], "<f8")?;
            pointwise.each_share(&(0..count).collect::<Vec<_>>(), &mut |first, values| {
                let value = |k: usize| values.get(k % width * draws + k / width).copied().unwrap_or(f64::NAN);
                let bytes: Vec<u8> = (0..draws * width).flat_map(|k| value(k).to_le_bytes()).collect();
                self.file(&format!("{key}/0.0.{}", first / width), &bytes)
            })
        });
        written.map(drop)
    }

    /// Writes the coordinates of a variable's axes. Returns those, and each element's place in a rectangular array.
    fn axes(&mut self, group: &str, variable: &Variable) -> Result<(Axes, Vec<usize>)> {
        let extents = variable.shape.extents();
        let axes: Axes = extents
            .iter()
            .enumerate()
            .map(|(depth, &length)| (format!("{}_dim_{depth}", variable.name), length))
            .collect();
        for (axis, labels) in axes.iter().zip(&variable.labels) {
            let Some(width) = labels.iter().map(|label| label.chars().count().max(1)).max() else {
                self.counter(group, axis)?;
                continue;
            };
            let padded =
                labels.iter().flat_map(|label| label.chars().chain(std::iter::repeat('\0')).take(width));
            let bytes: Vec<u8> = padded.flat_map(|letter| u32::from(letter).to_le_bytes()).collect();
            self.array(
                &format!("{group}{}", axis.0),
                std::slice::from_ref(axis),
                &format!("<U{width}"),
                &bytes,
            )?;
        }
        Ok((axes, places(&variable.shape, &extents)))
    }

    fn group(&mut self, group: &str, axes: &Axes) -> Result<()> {
        self.metadata(&format!("{group}.zgroup"), r#"{"zarr_format":2}"#)?;
        self.metadata(&format!("{group}.zattrs"), ORIGIN)?;
        axes.iter().try_for_each(|axis| self.counter(group, axis))
    }

    fn counter(&mut self, group: &str, axis: &(String, usize)) -> Result<()> {
        let values: Vec<f64> = (0..axis.1).map(|k| k as f64).collect();
        self.numbers(&format!("{group}{}", axis.0), std::slice::from_ref(axis), Kind::Integer, &values)
    }

    fn numbers(&mut self, key: &str, axes: &[(String, usize)], kind: Kind, values: &[f64]) -> Result<()> {
        let (dtype, bytes): (_, Vec<u8>) =
            match if values.iter().all(|x| x.is_finite()) { kind } else { Kind::Real } {
                Kind::Bool => ("|b1", values.iter().map(|&value| value as u8).collect()),
                Kind::Integer => {
                    ("<i8", values.iter().flat_map(|&value| (value as i64).to_le_bytes()).collect())
                }
                Kind::Real => ("<f8", values.iter().flat_map(|value| value.to_le_bytes()).collect()),
            };
        self.array(key, axes, dtype, &bytes)
    }

    /// An array of one chunk.
    fn array(&mut self, key: &str, axes: &[(String, usize)], dtype: &str, bytes: &[u8]) -> Result<()> {
        self.describe(key, axes, &axes.iter().map(|axis| axis.1.max(1)).collect::<Vec<_>>(), dtype)?;
        if bytes.is_empty() {
            Ok(())
        } else {
            self.file(&format!("{key}/{}", vec!["0"; axes.len().max(1)].join(".")), bytes)
        }
    }

    fn describe(&mut self, key: &str, axes: &[(String, usize)], chunks: &[usize], dtype: &str) -> Result<()> {
        // Names are Rust's identifiers, which JSON needs no escapes for.
        let (names, shape): (Vec<_>, Vec<usize>) =
            axes.iter().map(|(name, length)| (format!("\"{name}\""), *length)).unzip();
        let rest = r#""compressor":null,"filters":null,"fill_value":null,"order":"C","zarr_format":2"#;
        self.metadata(
            &format!("{key}/.zarray"),
            &format!(r#"{{"shape":{shape:?},"chunks":{chunks:?},"dtype":"{dtype}",{rest}}}"#),
        )?;
        self.metadata(&format!("{key}/.zattrs"), &format!(r#"{{"_ARRAY_DIMENSIONS":[{}]}}"#, names.join(",")))
    }

    fn metadata(&mut self, key: &str, json: &str) -> Result<()> {
        self.entries.push(format!("\"{key}\":{json}"));
        self.file(key, json.as_bytes())
    }

    fn file(&self, key: &str, bytes: &[u8]) -> Result<()> {
        let path = self.root.join(key);
        fs::create_dir_all(path.parent().unwrap_or(&self.root))
            .and_then(|()| fs::write(&path, bytes))
            .map_err(Error::writing(&path))
    }
}

fn places(shape: &Shape, extents: &[usize]) -> Vec<usize> {
    let place = |element| {
        shape
            .index(shape.rank(), element)
            .iter()
            .zip(extents)
            .fold(0, |place, (k, extent)| place * extent + k)
    };
    (0..shape.elements()).map(place).collect()
}
