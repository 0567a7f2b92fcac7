//! Numbers the names in a column.

use super::Data;
use super::cell::simplified;
use super::sheet::{Cells, quoted};
use crate::data::MISSING;
use crate::error::Result;
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

#[derive(Clone)]
pub struct Coding {
    pub column: String,
    pub names: Vec<String>,
    /// Whether the cells are indices already, so that the names say nothing.
    pub is_plain: bool,
    /// Whether the cells are all numbers, so that 5 and 5.0 are one.
    pub is_numeric: bool,
}

/// What is known of a column's names before it is read.
pub enum Known<'a> {
    /// How many there should be, if that is known.
    Count(Option<usize>),
    /// Those that a fit had, which come first.
    Names(&'a [String]),
    /// A fit had this many, as plain indices.
    Plain(usize),
    /// Nothing, and even numbers from 0 are names.
    Nothing,
}

fn name(cells: Cells<'_>, row: usize, is_numeric: bool) -> Option<Cow<'_, str>> {
    let text = cells.get(row)?;
    // Long identifiers would lose digits as numbers.
    let is_canonical =
        text.bytes().all(|byte| byte.is_ascii_digit()) && (text.len() == 1 || !text.starts_with('0'));
    Some(match (is_numeric && !is_canonical).then(|| cells.plain_number(row)).flatten() {
        Some(number) => number.to_string().into(),
        None => text.into(),
    })
}

/// The earlier names, and then those of the others that are new.
fn after(earlier: &[String], others: impl IntoIterator<Item = String>) -> Vec<String> {
    let known: BTreeSet<_> = earlier.iter().collect();
    earlier.iter().cloned().chain(others.into_iter().filter(|name| !known.contains(name))).collect()
}

/// Whether some names are not the numbers that they get.
pub fn renumber(names: &[String]) -> bool {
    names.iter().enumerate().any(|(code, name)| name.parse() != Ok(code))
}

impl Coding {
    pub fn new(data: &Data, column: &str, known: Known) -> Result<Self> {
        Self::shared(data, column, &[], known)
    }

    /// The names of a column, numbered together with those of others that name the same things.
    pub fn shared(data: &Data, column: &str, others: &[&str], known: Known) -> Result<Self> {
        let (mut all, columns) = (Vec::new(), [&[column], others].concat());
        for (sheet, column) in
            data.sheets.iter().flat_map(|sheet| columns.iter().map(move |column| (sheet, column)))
        {
            all.extend(sheet.find(column)?);
        }
        let cells = || all.iter().flat_map(|&cells| cells.rows().map(move |row| (cells, row)));
        let earlier = if let Known::Names(earlier) = known { earlier } else { &[] };
        let is_numeric = earlier.iter().all(|name| name.parse::<f64>().is_ok())
            && cells().all(|(cells, row)| cells.get(row).is_none() || cells.plain_number(row).is_some());
        let mut this = Self { column: column.into(), names: Vec::new(), is_plain: false, is_numeric };
        let mut given = columns.iter().filter_map(|column| Some((column, data.levels_of(column)?)));
        if let Some((first, levels)) = given.next() {
            if let Some((other, _)) = given.find(|(_, other)| *other != levels) {
                return crate::error::refuse(format!(
                    "{first} and {other} name the same things, so their levels must be the same; give them once"
                ));
            }
            let canonical = |level: &String| {
                level.parse::<f64>().ok().filter(|_| is_numeric).map_or(level.clone(), |x| x.to_string())
            };
            return Ok(Self { names: after(earlier, levels.iter().map(canonical)), ..this });
        }
        let mut firsts = FxHashMap::default();
        for (cells, row) in cells() {
            let Some(name) = name(cells, row, is_numeric) else { continue };
            let (first, at) = *firsts.entry(name).or_insert((cells, row));
            // As names, 1.1 and 1.10 may well differ, but 5 and 5.0 do not.
            let is_plainly_whole = |cells: Cells, row| {
                cells.plain_number(row).is_some_and(|x| x.fract() == 0.0)
                    && cells.get(row).is_some_and(|text| !text.contains(['e', 'E']))
            };
            if first.get(at) != cells.get(row)
                && !(is_plainly_whole(first, at) && is_plainly_whole(cells, row))
            {
                return Err(cells.complaint(row, &format!("is the same number as on line {}, but spelt otherwise; spell them alike, or put a letter before each name", first.line(at))));
            }
        }
        this.names = firsts.keys().map(|name| name.to_string()).collect();
        this.names.sort_by_cached_key(|name| (name.to_lowercase(), name.clone()));
        if let Some([a, b]) = this
            .names
            .windows(2)
            .find(|pair| pair[0].len() > 2 && pair[0].to_lowercase() == pair[1].to_lowercase())
        {
            let (cells, row) = firsts[&b[..]];
            return Err(cells.complaint(
                row,
                &format!(
                    "differs from {} only in letter case; spell them alike, or list both in `levels`",
                    quoted(a)
                ),
            ));
        }
        if is_numeric {
            this.names.sort_by(|a, b| a.parse().unwrap_or(0.0f64).total_cmp(&b.parse().unwrap_or(0.0)));
        }
        let indices: Option<Vec<usize>> = this.names.iter().map(|name| name.parse().ok()).collect();
        let ends = indices
            .and_then(|all| Some((*all.first()?, all.last()?.checked_add(1)?)))
            .filter(|ends| ends.1 <= crate::data::MOST_ROWS / 100);
        let plain = match (known, ends) {
            (Known::Names(earlier), _) => {
                let lowered: HashMap<_, _> = earlier.iter().map(|name| (name.to_lowercase(), name)).collect();
                this.names = after(earlier, this.names);
                if let Some((new, old)) = this.names[earlier.len()..]
                    .iter()
                    .find_map(|new| Some((new, lowered.get(&new.to_lowercase())?)))
                {
                    let (cells, row) = firsts[&new[..]];
                    return Err(cells.complaint(
                        row,
                        &format!(
                            "differs from the fitted {} only in letter case; spell them alike",
                            quoted(old)
                        ),
                    ));
                }
                None
            }
            (Known::Plain(count), _) => Some(ends.map_or(count, |(_, end)| count.max(end))),
            (Known::Count(Some(count)), Some((_, end))) if end <= count || count != this.names.len() => {
                Some(count.max(end))
            }
            (Known::Count(None), Some((0, end))) if end < 2 * this.names.len() + 16 => Some(end),
            _ => None,
        };
        Ok(match plain {
            Some(count) => {
                Self { names: (0..count).map(|k| k.to_string()).collect(), is_plain: true, ..this }
            }
            None => this,
        })
    }

    /// The number of each cell's name, or [`MISSING`].
    pub fn codes(&self, cells: Cells) -> Result<Vec<f64>> {
        let numbers: HashMap<&str, f64> =
            self.names.iter().zip(0u32..).map(|(name, k)| (&name[..], k.into())).collect();
        let code = |row| match name(cells, row, self.is_numeric) {
            None => Ok(MISSING),
            Some(name) => numbers.get(&name[..]).copied().ok_or_else(|| {
                cells.complaint(
                    row,
                    &format!(
                        "is not one of {}",
                        crate::fit::list(self.names.iter().map(|name| quoted(name)))
                    ),
                )
            }),
        };
        cells.rows().map(code).collect()
    }

    /// The same, where none may be missing.
    pub fn places(&self, cells: Cells) -> Result<Vec<usize>> {
        let place = |(row, code): (usize, f64)| {
            if code.is_nan() { Err(cells.complaint(row, "names no group")) } else { Ok(code as usize) }
        };
        self.codes(cells)?.into_iter().enumerate().map(place).collect()
    }
}

impl Data {
    pub(super) fn levels_of(&self, column: &str) -> Option<&[String]> {
        self.levels
            .iter()
            .find(|(known, _)| simplified(known) == simplified(column))
            .map(|(_, levels)| &levels[..])
    }
}
