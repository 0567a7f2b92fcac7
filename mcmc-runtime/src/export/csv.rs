//! Writes draws as text: in CmdStan's format, or as one table for R's `posterior`.
//!
//! Columns are named by position, counting from 1, so no text of the user's reaches a spreadsheet.

use crate::analysis::exported_log_likelihood;
use crate::atomic::write_atomically;
use crate::bind::Definition;
use crate::error::{Error, Result};
use crate::fit::{Column, Draws, Recording, Results};
use mcmc_core::ir::Kind;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

/// Draws are turned from columns into rows this many at a time, to stay in the cache.
const ROWS_AT_ONCE: usize = 64;

struct Printed {
    heading: String,
    draws: Draws,
    is_whole: bool,
}

/// The sampler's statistics and then the scalars, with the first index changing fastest.
fn printed(recording: &Recording, heading: impl Fn(&str, &[String]) -> String) -> Vec<Printed> {
    let mut columns: Vec<Column> = recording.columns().collect();
    for variable in columns.chunk_by_mut(|a, b| std::ptr::eq(a.variable, b.variable)) {
        variable.sort_by(|a, b| a.index.iter().rev().cmp(b.index.iter().rev()));
    }
    let statistics = [
        Printed { heading: "accept_stat__".into(), draws: recording.acceptance(), is_whole: false },
        Printed { heading: "divergent__".into(), draws: recording.divergences(), is_whole: true },
    ];
    let scalars = columns.into_iter().map(|Column { variable, index, draws, .. }| {
        let index: Vec<_> = index.iter().map(|position| (position + 1).to_string()).collect();
        Printed { heading: heading(&variable.name, &index), draws, is_whole: variable.kind != Kind::Real }
    });
    statistics.into_iter().chain(scalars).collect()
}

fn write_table(out: &mut impl Write, columns: &[Printed], rows: Range<usize>) -> io::Result<()> {
    writeln!(out, "{}", columns.iter().map(|column| &column.heading[..]).collect::<Vec<_>>().join(","))?;
    let (mut block, mut digits) = (Vec::new(), zmij::Buffer::new());
    for first in rows.clone().step_by(ROWS_AT_ONCE) {
        let count = ROWS_AT_ONCE.min(rows.end - first);
        block.clear();
        columns.iter().for_each(|column| block.extend_from_slice(&column.draws.as_slice()[first..][..count]));
        for row in 0..count {
            for (k, column) in columns.iter().enumerate() {
                // The shortest digits that read back as the same number.
                let text = digits.format(block[k * count + row]);
                out.write_all(
                    text.strip_suffix(".0").filter(|_| column.is_whole).unwrap_or(text).as_bytes(),
                )?;
                out.write_all(if k + 1 < columns.len() { b"," } else { b"\n" })?;
            }
        }
    }
    Ok(())
}

pub fn write_stan(results: &Results, folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(Error::writing(folder))?;
    let columns = printed(&results.recording, |name, index| [&[name.into()], index].concat().join("."));
    let (draws, seed) = (results.recording.draws, results.header.seed);
    results.records.iter().enumerate().try_for_each(|(chain, record)| {
        write_atomically(&folder.join(format!("chain-{}.csv", record.number)), |out| {
            let id = record.number;
            writeln!(out, "# method = sample\n# num_samples = {draws}\n# save_warmup = 0\n# thin = 1\n# id = {id}\n# seed = {seed}")?;
            write_table(out, &columns, chain * draws..(chain + 1) * draws)
        })
    })
}

pub fn write_draws(results: &Results, model: Option<Definition>, path: &Path) -> Result<()> {
    let recording = &results.recording;
    let counter = |heading: &str, count: &dyn Fn(usize) -> usize| {
        let values = (0..recording.len()).map(|row| count(row) as f64 + 1.0).collect();
        Printed { heading: heading.into(), draws: Draws::from_chains(values, 1), is_whole: true }
    };
    let mut columns = vec![
        counter(".chain", &|row| row / recording.draws),
        counter(".iteration", &|row| row % recording.draws),
    ];
    columns.extend(printed(recording, |name, index| match index {
        [] => name.into(),
        _ => format!("\"{name}[{}]\"", index.join(",")),
    }));
    // A variable of the model keeps its own name.
    let has_own = recording.layout.variables.iter().flatten().any(|variable| variable.name == "log_lik");
    let name = if has_own { "log_lik__" } else { "log_lik" };
    for (k, draws) in exported_log_likelihood(results, model, |pointwise| pointwise.all())?
        .into_iter()
        .flatten()
        .enumerate()
    {
        columns.push(Printed { heading: format!("{name}[{}]", k + 1), draws, is_whole: false });
    }
    write_atomically(path, |out| write_table(out, &columns, 0..recording.len()))
}
