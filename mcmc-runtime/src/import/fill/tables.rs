//! Lays out the values of columns in the shape of a field.

use super::{Filler, is_text};
use crate::data::axes::{Axis, Names};
use crate::data::{MISSING, Shape, Table};
use crate::error::{Error, Result, refuse};
use crate::import::Origin;
use crate::import::cell::simplified;
use crate::import::coding::{Coding, Known};
use crate::import::sheet::{Cells, quoted};
use mcmc_core::ir::{Field, Kind};

impl Filler<'_> {
    pub(super) fn table(&mut self, number: usize, origin: &Origin) -> Result<Table> {
        let field = &self.fields[number];
        let table = match origin {
            Origin::Value(table) => table.clone(),
            Origin::Matrix(columns) => self.matrix(number, columns)?,
            Origin::Pivot { column, keys } => self.pivot(number, column, keys.len())?,
            Origin::Column(column) => {
                let (sheet, cells) = self.data.find(column)?;
                self.vector(number, sheet, cells, self.values(number, cells)?)?
            }
            Origin::Dummy { column, level } => {
                let ((sheet, cells), coding) =
                    (self.data.find(column)?, Coding::new(self.data, column, Known::Nothing)?);
                let code = coding.names.iter().position(|name| name == level);
                if code.is_none() && self.fitted.is_none() {
                    let levels = crate::fit::list(coding.names.iter().map(|name| quoted(name)));
                    return Err(Error::in_file(
                        cells.path(),
                        format!("the column {column} never has {}; it has {levels}", quoted(level)),
                    ));
                }
                let values = checked(field, cells, dummy(&coding.codes(cells)?, code.unwrap_or(usize::MAX)))?;
                self.vector(number, sheet, cells, values)?
            }
        };
        if table.shape.rank() != field.rank {
            let advice = "`Data::matrix` and `Data::pivot` fill nested fields";
            return refuse(format!(
                "{} takes {} indices, but what fills it has {}; {advice}",
                field.name,
                field.rank,
                table.shape.rank()
            ));
        }
        Ok(table)
    }

    /// A column as values of a field.
    fn values(&self, number: usize, cells: Cells) -> Result<Vec<f64>> {
        let field = &self.fields[number];
        let values = match self.coding(Axis::Values(number as u32)) {
            Some(coding) => coding.codes(cells)?,
            None if field.kind != Kind::Real && self.data.levels_of(cells.heading()).is_some() => {
                Coding::new(self.data, cells.heading(), Known::Nothing)?.codes(cells)?
            }
            None if is_text(cells) => {
                let advice = format!(
                    "is text, but {} holds numbers; `Data::levels` numbers names, and `Data::dummy` tests for one",
                    field.name
                );
                return Err(
                    cells.complaint(cells.rows().find(|&row| cells.get(row).is_some()).unwrap_or(0), &advice)
                );
            }
            None => cells.numbers()?,
        };
        checked(field, cells, values)
    }

    /// A field from a value for each row of a sheet.
    fn vector(&self, number: usize, sheet: usize, cells: Cells, values: Vec<f64>) -> Result<Table> {
        if self.fields[number].rank > 0 {
            return Ok(Table::of(&self.arranged(number, sheet, cells, values, None)?));
        }
        match shared(
            cells,
            &values,
            &vec![0; values.len()],
            1,
            &format!("{} is one number", self.fields[number].name),
        )?[0]
        {
            Some(value) => Ok(Table::of(&value)),
            None => Err(Error::in_file(
                cells.path(),
                format!("there are no rows to take {} from", self.fields[number].name),
            )),
        }
    }

    /// The values of a sheet's rows, for each group if the field runs over groups, and otherwise
    /// for each row of the main table. `part` is their column, if the field is a matrix.
    fn arranged(
        &self,
        number: usize,
        sheet: usize,
        cells: Cells,
        values: Vec<f64>,
        part: Option<usize>,
    ) -> Result<Vec<f64>> {
        let (field, sheets) = (&self.fields[number], &self.data.sheets);
        let by_group = |coding: &Coding, sheet: usize, values: &[f64]| {
            let places = coding.places(sheets[sheet].require(&coding.column)?)?;
            shared(
                cells,
                values,
                &places,
                coding.names.len(),
                &format!("{} has one value for each {}", field.name, coding.column),
            )
        };
        let lacking = |name: &str| {
            Error::in_file(cells.path(), format!("no row gives {} for {}", cells.heading(), quoted(name)))
        };
        let groups =
            self.axes.around(Axis::OfField(number as u32, 0)).into_iter().find_map(|axis| self.coding(axis));
        let Some(coding) = groups else {
            let Some(key) = sheet.checked_sub(1).map(|k| &self.data.keys[k]) else { return Ok(values) };
            let coding = Coding::new(self.data, key, Known::Nothing)?;
            let (each, places) =
                (by_group(&coding, sheet, &values)?, coding.places(sheets[0].require(key)?)?);
            return places
                .into_iter()
                .map(|place| each[place].ok_or_else(|| lacking(&coding.names[place])))
                .collect();
        };
        let fitted = |group: usize| {
            let index: Vec<f64> = [group].into_iter().chain(part).map(|k| k as f64).collect();
            self.fitted?.data[number].get(&index)
        };
        let value = |(group, value): (usize, Option<f64>)| {
            value
                .or_else(|| fitted(group))
                .or(field.is_optional.then_some(MISSING))
                .ok_or_else(|| lacking(&coding.names[group]))
        };
        by_group(coding, sheet, &values)?.into_iter().enumerate().map(value).collect()
    }

    fn matrix(&mut self, number: usize, columns: &[String]) -> Result<Table> {
        let (field, mut headings, mut parts) = (&self.fields[number], Vec::new(), Vec::<Vec<f64>>::new());
        for column in columns {
            let ((sheet, cells), mut new) = (self.data.find(column)?, Vec::new());
            let earlier = self.earlier(|names| {
                names.axis == Axis::Unlinked && simplified(&names.column) == simplified(column)
            });
            if earlier.is_some() || self.data.levels_of(column).is_some() || is_text(cells) {
                let mut coding = Coding::new(self.data, column, Known::Nothing)?;
                earlier.inspect(|&names| coding.names = names.to_vec());
                let codes = coding.codes(cells)?;
                new.extend(
                    coding
                        .names
                        .iter()
                        .enumerate()
                        .skip(1)
                        .map(|(k, level)| (format!("{column} {level}"), dummy(&codes, k))),
                );
                self.names.push(Names { axis: Axis::Unlinked, column: column.clone(), names: coding.names });
            } else {
                new.push((column.clone(), cells.numbers()?));
            }
            for (heading, values) in new {
                parts.push(self.arranged(
                    number,
                    sheet,
                    cells,
                    checked(field, cells, values)?,
                    Some(parts.len()),
                )?);
                headings.push(heading);
            }
        }
        self.names.push(Names {
            axis: Axis::OfField(number as u32, 1),
            column: String::new(),
            names: headings,
        });
        let rows = parts.first().map_or(self.data.sheets[0].rows(), Vec::len);
        let values = (0..rows).flat_map(|row| parts.iter().map(move |part| part[row])).collect();
        Ok(Table { shape: rectangle(&[rows, parts.len()]), values })
    }

    fn pivot(&self, number: usize, column: &str, keys: usize) -> Result<Table> {
        let (field, (sheet, cells)) = (&self.fields[number], self.data.find(column)?);
        let codings: Vec<_> =
            (0..keys).filter_map(|depth| self.coding(Axis::OfField(number as u32, depth))).collect();
        let extents: Vec<usize> = codings.iter().map(|coding| coding.names.len()).collect();
        if extents.iter().map(|&extent| extent as f64).product::<f64>() > crate::data::MOST_ROWS as f64 {
            return refuse(format!(
                "{} would have {extents:?} elements, and the limit is {}",
                field.name,
                crate::data::MOST_ROWS
            ));
        }
        let (values, mut shape, mut places) =
            (self.values(number, cells)?, rectangle(&extents), vec![0; cells.rows().len()]);
        for coding in &codings {
            let own = coding.places(self.data.sheets[sheet].require(&coding.column)?)?;
            places.iter_mut().zip(own).for_each(|(place, own)| *place = *place * coding.names.len() + own);
        }
        if field.rank == keys + 1 {
            let mut rows = vec![Vec::new(); shape.elements()];
            places.iter().zip(values).for_each(|(&place, value)| rows[place].push(value));
            shape.deepen(field.rank);
            rows.iter().for_each(|row| shape.push_row(keys, row.len()));
            return Ok(Table { shape, values: rows.concat() });
        }
        let mut rows = vec![None; shape.elements()];
        for (row, &place) in places.iter().enumerate() {
            if let Some(first) = rows[place].replace(row) {
                return Err(cells.complaint(row, &format!("has the same keys as line {}", cells.line(first))));
            }
        }
        let value = |(place, row): (usize, Option<usize>)| {
            row.map(|row| values[row]).or(field.is_optional.then_some(MISSING)).ok_or_else(|| {
                let keys = codings
                    .iter()
                    .zip(shape.index(keys, place))
                    .map(|(coding, k)| format!("{} {}", coding.column, quoted(&coding.names[k])));
                Error::in_file(
                    cells.path(),
                    format!(
                        "no row has {}; to allow that, make {} an `Option`",
                        keys.collect::<Vec<_>>().join(" and "),
                        field.name
                    ),
                )
            })
        };
        Ok(Table { values: rows.into_iter().enumerate().map(value).collect::<Result<_>>()?, shape })
    }
}

fn dummy(codes: &[f64], level: usize) -> Vec<f64> {
    codes.iter().map(|&code| if code.is_nan() { code } else { f64::from(code as usize == level) }).collect()
}

fn rectangle(extents: &[usize]) -> Shape {
    let mut shape = Shape::default();
    shape.deepen(extents.len());
    for (depth, &extent) in extents.iter().enumerate() {
        (0..shape.count(depth)).for_each(|_| shape.push_row(depth, extent));
    }
    shape
}

/// The values, if the field's type can hold them.
fn checked(field: &Field, cells: Cells, values: Vec<f64>) -> Result<Vec<f64>> {
    let complaint = |value: f64| match field.kind {
        _ if value.is_nan() => (!field.is_optional).then_some(
            "is missing, but {} cannot be; make it an `Option`, or drop such rows by `Data::complete`",
        ),
        Kind::Bool if value != 0.0 && value != 1.0 => Some("is neither true nor false, as {} must be"),
        Kind::Integer if value.fract() != 0.0 || value.abs() > 9e15 => {
            Some("is not a whole number below 9e15, as {} must be")
        }
        _ => (value < field.bounds.low).then_some("is negative, but {} has no sign"),
    };
    match values.iter().enumerate().find_map(|(row, &value)| Some((row, complaint(value)?))) {
        Some((row, complaint)) => Err(cells.complaint(row, &complaint.replace("{}", &field.name))),
        None => Ok(values),
    }
}

/// The one value that the rows of each group have, if it has rows.
fn shared(
    cells: Cells,
    values: &[f64],
    groups: &[usize],
    count: usize,
    rule: &str,
) -> Result<Vec<Option<f64>>> {
    let mut firsts = vec![None; count];
    for (row, &group) in groups.iter().enumerate() {
        let first = *firsts[group].get_or_insert(row);
        if values[first].to_bits() != values[row].to_bits() {
            return Err(cells.complaint(row, &format!("differs from line {}, but {rule}", cells.line(first))));
        }
    }
    Ok(firsts.into_iter().map(|first| Some(values[first?])).collect())
}
