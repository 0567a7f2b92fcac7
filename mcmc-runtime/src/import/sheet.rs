//! One file, as columns of text that know their lines.

use super::cell;
use super::dialect::{Dialect, filled, rows};
use crate::data::MISSING;
use crate::error::{Error, Result};
use std::path::{Path, PathBuf};

/// A message lists at most this many columns, and this many letters of a cell.
const MOST_LISTED: usize = 30;
const MOST_QUOTED: usize = 40;

#[derive(Clone)]
pub struct Sheet {
    pub path: PathBuf,
    columns: Vec<Column>,
    lines: Vec<u64>,
}

#[derive(Clone, Default)]
struct Column {
    heading: String,
    /// The cells, end to end.
    text: String,
    ends: Vec<usize>,
    /// The decimal mark, if the file shows one.
    mark: Option<char>,
}

/// A column of a sheet.
#[derive(Clone, Copy)]
pub struct Cells<'a> {
    sheet: &'a Sheet,
    column: &'a Column,
}

/// A cell as a message shows it.
pub fn quoted(text: &str) -> String {
    let start: String = text.chars().take(MOST_QUOTED).collect();
    format!("{start:?}{}", if start.len() < text.len() { "…" } else { "" })
}

impl Column {
    fn push(&mut self, cell: &str) {
        self.text.push_str(cell);
        self.ends.push(self.text.len());
    }

    fn get(&self, row: usize) -> &str {
        &self.text[row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]]
    }
}

impl Sheet {
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path).map_err(|error| match error.kind() {
            std::io::ErrorKind::InvalidData => {
                Error::in_file(path, "this is not UTF-8 text; save it as \"CSV UTF-8\"")
            }
            _ => Error::reading(path)(error),
        })?;
        let dialect = Dialect::of(&text);
        let mut records = rows(&text, dialect.separator).skip(dialect.above).peekable();
        let header = records.next().ok_or_else(|| Error::in_file(path, "this file is empty"))?;
        let mut columns: Vec<_> =
            header.iter().map(|name| Column { heading: name.trim().into(), ..Column::default() }).collect();
        let has_row_names =
            records.peek().is_some_and(|row| row.len() == header.len() + 1 && !row[header.len()].is_empty());
        columns.splice(..0, has_row_names.then(Column::default));
        let mut sheet = Self { path: path.into(), columns, lines: Vec::new() };
        let (mut line, mut counted, mut names) = (1, 0, std::collections::HashSet::new());
        for record in records.filter(|record| filled(record) > 0 || header.len() == 1) {
            // A record's own position is before any blank lines that precede it.
            let start = record.position().map_or(0, |position| position.byte() as usize);
            let start =
                start + text.as_bytes()[start..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
            let passed = &text[counted..start];
            line += passed.matches('\n').count().max(passed.matches('\r').count()) as u64;
            counted = start;
            let width = sheet.columns.len();
            let is_misread = has_row_names
                && !(record[0].chars().any(char::is_alphabetic) || record[0].parse::<u64>().is_ok())
                || has_row_names && !names.insert(record[0].to_owned());
            if record.len() < width
                || record.iter().skip(width).any(|cell| !cell.trim().is_empty())
                || is_misread
            {
                let message = format!(
                    "this row has {} cells, but the header has {}: {}",
                    record.len(),
                    header.len(),
                    quoted(record.as_slice())
                );
                return Err(Error::File { place: format!("{}, line {line}", path.display()), message });
            }
            sheet.columns.iter_mut().zip(&record).for_each(|(column, cell)| column.push(cell.trim()));
            sheet.lines.push(line);
        }
        let has_open_quote = sheet
            .columns
            .iter()
            .any(|column| sheet.rows() > 0 && column.get(sheet.rows() - 1).contains(['\n', '\r']));
        if has_open_quote && text[counted..].matches('"').count() % 2 == 1 {
            return Err(Error::File {
                place: format!("{}, line {line}", path.display()),
                message: "a quotation mark in this row is never closed".into(),
            });
        }
        sheet.find_marks(dialect.separator);
        sheet.refuse_total().map(|()| sheet)
    }

    /// Gives each column the decimal mark that most of its first cells show, or else most of the file's.
    fn find_marks(&mut self, separator: u8) {
        let rows = self.rows().min(2000);
        let vote = |column: &Column, row| {
            cell::shown_mark(column.get(row)).map_or(0, |mark| if mark == ',' { 1 } else { -1 })
        };
        let leads: Vec<i64> =
            self.columns.iter().map(|column| (0..rows).map(|row| vote(column, row)).sum()).collect();
        // Where commas part the cells, one in another column is more likely a list.
        let all = leads.iter().map(|&lead| if separator == b',' { lead.min(0) } else { lead }).sum();
        for (column, own) in self.columns.iter_mut().zip(leads) {
            let lead = [own, all].into_iter().find(|&lead| lead != 0);
            column.mark = lead.map(|lead| if lead > 0 { ',' } else { '.' });
        }
    }

    fn refuse_total(&self) -> Result<()> {
        let Some(last) = self.rows().checked_sub(1) else { return Ok(()) };
        let is_total = |text: &str| {
            ["total", "totals", "grandtotal", "sum", "average", "mean"].contains(&&cell::simplified(text)[..])
        };
        let total = self
            .columns
            .iter()
            .find(|c| is_total(c.get(last)) && (0..last).all(|row| c.get(row) != c.get(last)));
        total.map_or(Ok(()), |column| {
            Err(Cells { sheet: self, column }
                .complaint(last, "seems to begin a row of totals; remove that row"))
        })
    }

    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    pub fn headings(&self) -> Vec<&str> {
        self.columns.iter().map(|column| &column.heading[..]).filter(|heading| !heading.is_empty()).collect()
    }

    /// The column of this very name, or else of one like it.
    pub fn find(&self, name: &str) -> Result<Option<Cells<'_>>> {
        let simple = cell::simplified(name);
        let mut found: Vec<_> =
            self.columns.iter().filter(|column| cell::simplified(&column.heading) == simple).collect();
        if found.iter().any(|column| column.heading == name) {
            found.retain(|column| column.heading == name);
        }
        match found[..] {
            [first, second, ..] => {
                let [first, second] = [first, second].map(|column| quoted(&column.heading));
                Err(Error::in_file(
                    &self.path,
                    format!("the columns {first} and {second} could both be {name}; rename one"),
                ))
            }
            _ => Ok(found.first().map(|&column| Cells { sheet: self, column })),
        }
    }

    pub fn require(&self, name: &str) -> Result<Cells<'_>> {
        self.find(name)?.ok_or_else(|| self.lacks(name, ""))
    }

    pub fn lacks(&self, name: &str, advice: &str) -> Error {
        let headings = self.headings();
        let listed: Vec<_> = headings.iter().take(MOST_LISTED).map(|heading| quoted(heading)).collect();
        let more = if headings.len() > MOST_LISTED { " and more" } else { "" };
        Error::in_file(
            &self.path,
            format!("there is no column {name}; the header has {}{more}{advice}", listed.join(", ")),
        )
    }

    pub fn derive(&mut self, heading: &str, from: &str, function: &dyn Fn(f64) -> f64) -> Result<()> {
        let (cells, mut new) =
            (self.require(from)?, Column { heading: heading.into(), mark: Some('.'), ..Column::default() });
        for (row, value) in cells.numbers()?.into_iter().enumerate() {
            match (!value.is_nan()).then(|| function(value)) {
                Some(result) if !result.is_finite() => {
                    return Err(cells.complaint(row, &format!("makes {heading} {result}")));
                }
                result => new.push(
                    result
                        .map(|result| zmij::Buffer::new().format(result).to_owned())
                        .as_deref()
                        .unwrap_or(""),
                ),
            }
        }
        self.columns.retain(|column| cell::simplified(&column.heading) != cell::simplified(heading));
        self.columns.push(new);
        Ok(())
    }

    pub fn drop_incomplete(&mut self, names: &[String]) -> Result<()> {
        let needed: Vec<Cells> = names.iter().map(|name| self.require(name)).collect::<Result<_>>()?;
        let kept: Vec<usize> =
            (0..self.rows()).filter(|&row| needed.iter().all(|cells| cells.get(row).is_some())).collect();
        for column in &mut self.columns {
            let old = std::mem::take(column);
            kept.iter().for_each(|&row| column.push(old.get(row)));
            (column.heading, column.mark) = (old.heading, old.mark);
        }
        self.lines = kept.iter().map(|&row| self.lines[row]).collect();
        Ok(())
    }
}

impl<'a> Cells<'a> {
    pub fn heading(self) -> &'a str {
        &self.column.heading
    }

    pub fn rows(self) -> std::ops::Range<usize> {
        0..self.sheet.rows()
    }

    /// The text of a cell, unless it is missing.
    pub fn get(self, row: usize) -> Option<&'a str> {
        Some(self.column.get(row)).filter(|text| !cell::is_missing(text))
    }

    /// The number in a cell that has one.
    pub fn plain_number(self, row: usize) -> Option<f64> {
        cell::number(self.column.get(row), self.column.mark).ok()
    }

    /// Each cell's number, with 1 and 0 for truth values, and [`MISSING`].
    pub fn numbers(self) -> Result<Vec<f64>> {
        // A column of F and M holds no truth values.
        let is_logical = self
            .rows()
            .filter_map(|row| self.get(row))
            .all(|text| cell::truth(text).is_some() || text == "0" || text == "1");
        let number = |row| match self.get(row) {
            None => Ok(MISSING),
            Some(text) => cell::number(text, self.column.mark).or_else(|why| {
                cell::truth(text).filter(|_| is_logical).ok_or_else(|| self.complaint(row, why))
            }),
        };
        self.rows().map(number).collect()
    }

    /// An error that begins with the cell's place and text.
    pub fn complaint(self, row: usize, rest: &str) -> Error {
        let text = self.column.get(row);
        Error::File {
            place: format!(
                "{}, line {}, column {}",
                self.sheet.path.display(),
                self.sheet.lines[row],
                quoted(self.heading())
            ),
            message: format!(
                "{} {rest}",
                if text.is_empty() { "the empty cell".into() } else { quoted(text) }
            ),
        }
    }

    pub fn line(self, row: usize) -> u64 {
        self.sheet.lines[row]
    }

    pub fn path(self) -> &'a Path {
        &self.sheet.path
    }
}
