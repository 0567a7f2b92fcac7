//! Fills a model from CSV files.

mod cell;
mod coding;
mod dialect;
mod fill;
mod labelled;
mod sheet;

pub use labelled::Labelled;

use crate::data::{Array, Table};
use crate::error::Result;
use sheet::Sheet;
use std::path::Path;

/// A table, and anything more that a model needs, for [`from_data`](crate::Model::from_data).
///
/// - A field takes the column of its name, whatever its letter case and punctuation: `solar_r` reads `Solar.R`.
/// - `NA` and empty cells are missing, which only an `Option` accepts.
/// - A field that indexes an array may hold names. They are numbered in sorted order, and label that array.
/// - A field with a value for each of those groups may repeat it on every row of the group.
/// - A count of groups, rows or columns at which a loop ends is filled in.
#[derive(Clone)]
pub struct Data {
    /// The main table, and then those of groups.
    sheets: Vec<Sheet>,
    /// The column that each further table shares with the first.
    keys: Vec<String>,
    origins: Vec<(String, Origin)>,
    levels: Vec<(String, Vec<String>)>,
}

/// What fills a field.
#[derive(Clone)]
enum Origin {
    Column(String),
    Value(Table),
    Matrix(Vec<String>),
    Dummy { column: String, level: String },
    Pivot { column: String, keys: Vec<String> },
}

fn strings(items: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    items.into_iter().map(|item| item.as_ref().into()).collect()
}

impl Data {
    /// Reads a UTF-8 file whose cells are parted by commas, semicolons, tabs, bars or spaces. Titles
    /// above the header, blank rows, R's row names and decimal commas are understood.
    ///
    /// # Errors
    /// If it cannot be read, has no header, or has a row of another length.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let (keys, origins, levels) = Default::default();
        Ok(Self { sheets: vec![Sheet::read(path.as_ref())?], keys, origins, levels })
    }

    fn with(mut self, field: &str, origin: Origin) -> Self {
        self.origins.insert(0, (field.into(), origin));
        self
    }

    /// Fills a field from a column of another name.
    #[must_use]
    pub fn column(self, field: &str, column: &str) -> Self {
        self.with(field, Origin::Column(column.into()))
    }

    /// Fills a field with a number, or with `Vec`s or arrays of them.
    #[must_use]
    pub fn value(self, field: &str, value: impl Array) -> Self {
        self.with(field, Origin::Value(Table::of(&value)))
    }

    /// Fills a matrix with a row for each row of the table. A column of text, or one with
    /// [`levels`](Self::levels), becomes a dummy for each level but its first. The columns' names
    /// label the coefficients.
    #[must_use]
    pub fn matrix(self, field: &str, columns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.with(field, Origin::Matrix(strings(columns)))
    }

    /// Fills a field with 1 where a column has this level, and 0 elsewhere.
    #[must_use]
    pub fn dummy(self, field: &str, column: &str, level: &str) -> Self {
        self.with(field, Origin::Dummy { column: column.into(), level: level.into() })
    }

    /// Fills a nested field from a column of a long table, with an index for each key, as
    /// `weight[rat][day]`. If the field has one more index, that counts the rows that share the keys.
    #[must_use]
    pub fn pivot(self, field: &str, column: &str, keys: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.with(field, Origin::Pivot { column: column.into(), keys: strings(keys) })
    }

    /// Numbers the names in a column in this order, from 0, and refuses any other.
    #[must_use]
    pub fn levels(mut self, column: &str, levels: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.levels.insert(0, (column.into(), strings(levels)));
        self
    }

    /// Adds a second table, with a row for each value of a column that both have. Its groups count
    /// even if the first table has no rows of them.
    ///
    /// # Errors
    /// As for [`read`](Self::read), or if either table lacks the column.
    pub fn groups(mut self, column: &str, path: impl AsRef<Path>) -> Result<Self> {
        let sheet = Sheet::read(path.as_ref())?;
        [&self.sheets[0], &sheet].iter().try_for_each(|sheet| sheet.require(column).map(drop))?;
        self.sheets.push(sheet);
        self.keys.push(column.into());
        Ok(self)
    }

    /// Adds a column that is a function of another. A missing value stays missing.
    ///
    /// # Errors
    /// If there is no such column, a cell is no number, or a result is not finite.
    pub fn derive(mut self, new: &str, column: &str, function: impl Fn(f64) -> f64) -> Result<Self> {
        let sheet = self.find(column)?.0;
        self.sheets[sheet].derive(new, column, &function)?;
        Ok(self)
    }

    /// Drops the rows in which any of these columns is missing.
    ///
    /// # Errors
    /// If there is no such column.
    pub fn complete(mut self, columns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        self.sheets[0].drop_incomplete(&strings(columns))?;
        Ok(self)
    }

    /// The numbers in a column, with `None` where one is missing.
    ///
    /// # Errors
    /// If there is no such column, or a cell is no number.
    pub fn numbers(&self, column: &str) -> Result<Vec<Option<f64>>> {
        let values = self.find(column)?.1.numbers()?;
        Ok(values.into_iter().map(|value| Some(value).filter(|value| !value.is_nan())).collect())
    }

    /// The first table that has a column, and that column.
    fn find(&self, column: &str) -> Result<(usize, sheet::Cells<'_>)> {
        for (number, sheet) in self.sheets.iter().enumerate() {
            if let Some(cells) = sheet.find(column)? {
                return Ok((number, cells));
            }
        }
        self.sheets[0].require(column).map(|cells| (0, cells))
    }
}

impl std::fmt::Debug for Data {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list()
            .entries(self.sheets.iter().map(|sheet| (&sheet.path, sheet.rows(), sheet.headings())))
            .finish()
    }
}
