//! Makes a table for each field of a model.

use super::cell::simplified;
use super::coding::{Coding, Known, renumber};
use super::sheet::{Cells, quoted};
use super::{Data, Origin};
use crate::data::axes::{Axes, Axis, Names};
use crate::data::{MISSING, Shape, Table};
use crate::error::{Error, Result, refuse};
use crate::fit::Header;
use mcmc_core::expr::{Binary, Expr, Graph, Op, Source, reachable, reachable_through};
use mcmc_core::ir::{Control, Field, Kind, Model, Role};

struct Filler<'a> {
    data: &'a Data,
    fields: &'a [Field],
    axes: Axes,
    /// The fit that these data are new to.
    fitted: Option<&'a Header>,
    /// The groups that each axis runs over, where a column names them.
    groups: Vec<(Axis, Coding)>,
    names: Vec<Names>,
}

/// The tables of the struct's fields, and the names that came with them.
pub fn fill(data: &Data, graph: &[u8], fitted: Option<&Header>) -> Result<(Vec<Table>, Vec<Names>)> {
    let arena = Graph::default();
    let model: Model<Expr> = Model::decode(graph, &arena);
    let fields = &model.fields[..model.fields.iter().filter(|field| !field.is_constant).count()];
    if let Some((name, _)) =
        data.origins.iter().find(|(name, _)| fields.iter().all(|field| field.name != *name))
    {
        let known: Vec<_> = fields.iter().map(|field| &field.name[..]).collect();
        return refuse(format!("the model has no field {name}; it has {}", known.join(", ")));
    }
    let mut filler =
        Filler { data, fields, axes: Axes::of(&model), fitted, groups: Vec::new(), names: Vec::new() };
    let origins: Vec<Option<Origin>> =
        fields.iter().map(|field| filler.origin(field)).collect::<Result<_>>()?;
    let mut tables = vec![None; fields.len()];
    // Counts that are given help to tell indices from names, and those that are not come last.
    for is_scalar in [true, false] {
        if !is_scalar {
            (0..fields.len()).try_for_each(|number| filler.find_groups(&model, number, &origins, &tables))?;
        }
        for (number, origin) in
            origins.iter().enumerate().filter(|(k, _)| (fields[*k].rank == 0) == is_scalar)
        {
            tables[number] = origin.as_ref().map(|origin| filler.table(number, origin)).transpose()?;
        }
    }
    let table = |(number, field): (usize, &Field)| {
        let is_predicted = model.observed_fields().contains(&number);
        tables[number].clone().or_else(|| filler.implied(number, &tables, is_predicted)).ok_or_else(|| {
            let way = ["value", "column", "matrix"].get(field.rank).unwrap_or(&"pivot");
            data.sheets[0].lacks(&field.name, &format!(". `Data::{way}` fills a field in another way"))
        })
    };
    let tables = fields.iter().enumerate().map(table).collect::<Result<_>>()?;
    let labelled = filler.groups.into_iter().filter(|(_, coding)| !coding.is_plain);
    filler.names.extend(labelled.map(|(axis, Coding { column, names, .. })| Names { axis, column, names }));
    Ok((tables, filler.names))
}

impl Filler<'_> {
    fn origin(&self, field: &Field) -> Result<Option<Origin>> {
        if let Some((_, origin)) = self.data.origins.iter().find(|(name, _)| *name == field.name) {
            return Ok(Some(origin.clone()));
        }
        let found: Vec<_> =
            self.data.sheets.iter().map(|sheet| sheet.find(&field.name)).collect::<Result<_>>()?;
        Ok(found.iter().any(Option::is_some).then(|| Origin::Column(field.name.clone())))
    }

    fn earlier(&self, test: impl Fn(&Names) -> bool) -> Option<&[String]> {
        self.fitted?.names.iter().find(|names| test(names)).map(|names| &names.names[..])
    }

    /// The length that the tables so far give an axis.
    fn length(&self, axis: Axis, tables: &[Option<Table>]) -> Option<usize> {
        self.axes.around(axis).into_iter().find_map(|other| match other {
            Axis::Literal(_, length) => Some(length),
            Axis::Count(field) => Some(tables.get(field as usize)?.as_ref()?.values[0] as usize),
            Axis::OfField(field, depth) => {
                tables.get(field as usize)?.as_ref()?.shape.extents().get(depth).copied()
            }
            _ => Some(self.groups.iter().find(|(known, _)| *known == other)?.1.names.len()),
        })
    }

    fn find_groups(
        &mut self,
        model: &Model<Expr>,
        number: usize,
        origins: &[Option<Origin>],
        tables: &[Option<Table>],
    ) -> Result<()> {
        let (field, axis) = (&self.fields[number], Axis::Values(number as u32));
        match &origins[number] {
            Some(Origin::Column(column)) if field.rank == 1 && field.kind == Kind::Integer => {
                let around = self.axes.around(axis);
                // An index of rows is no group.
                if around.len() > 1 && !around.contains(&Axis::OfField(number as u32, 0)) {
                    // Ordered classes index their cutpoints, which are one fewer.
                    let count = |tables| {
                        self.length(axis, tables).map(|length| length + usize::from(field.is_ordinal))
                    };
                    let fitted: Vec<_> =
                        self.fitted.iter().flat_map(|fitted| fitted.data.iter().cloned().map(Some)).collect();
                    let known = match (self.earlier(|names| names.axis == axis), self.fitted) {
                        (Some(names), _) => Known::Names(names),
                        (None, Some(_)) => Known::Plain(count(&fitted).unwrap_or(0)),
                        (None, None) => Known::Count(count(tables)),
                    };
                    let column_of = |other: &Axis| match *other {
                        Axis::Values(other) => match origins.get(other as usize)? {
                            Some(Origin::Column(name)) => Some(&name[..]),
                            _ => None,
                        },
                        _ => None,
                    };
                    let (cells, others): (_, Vec<_>) =
                        (self.data.find(column)?.1, around[1..].iter().filter_map(column_of).collect());
                    if field.is_ordinal
                        && self.fitted.is_none()
                        && self.data.levels_of(column).is_none()
                        && is_text(cells)
                    {
                        return Err(Error::in_file(
                            cells.path(),
                            format!(
                                "the classes of {column} are names, whose order is not known; give it by `Data::levels`"
                            ),
                        ));
                    }
                    let coding = Coding::shared(self.data, column, &others, known)?;
                    let is_accepted = self.data.levels_of(column).is_some()
                        || self.earlier(|names| names.axis == axis).is_some_and(renumber);
                    if coding.is_numeric
                        && renumber(&coding.names)
                        && !is_accepted
                        && is_a_quantity(model, number, &around)
                    {
                        let name = &field.name;
                        return Err(Error::in_file(
                            cells.path(),
                            format!(
                                "the values of {column} are numbered from 0 to serve as indices, but the model also computes with {name}; read the column into a second field for that, by `Data::column`"
                            ),
                        ));
                    }
                    self.groups.push((axis, coding));
                }
            }
            Some(Origin::Pivot { keys, .. }) => {
                for (depth, key) in keys.iter().enumerate() {
                    let axis = Axis::OfField(number as u32, depth);
                    let coding = Coding::new(
                        self.data,
                        key,
                        self.earlier(|names| names.axis == axis).map_or(Known::Nothing, Known::Names),
                    )?;
                    self.groups.push((axis, coding));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn coding(&self, axis: Axis) -> Option<&Coding> {
        self.groups.iter().find(|(known, _)| *known == axis).map(|(_, coding)| coding)
    }

    fn table(&mut self, number: usize, origin: &Origin) -> Result<Table> {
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

    /// A field that nothing fills: a count, or for a prediction, a placeholder or what the fit had.
    fn implied(&self, number: usize, tables: &[Option<Table>], is_observed: bool) -> Option<Table> {
        let (field, mut own) =
            (&self.fields[number], self.axes.around(Axis::OfField(number as u32, 0)).into_iter());
        let fitted = self.fitted.map(|fitted| fitted.data[number].clone());
        match field.rank {
            0 if field.kind == Kind::Integer => {
                self.length(Axis::Count(number as u32), tables).map(|length| Table::of(&length)).or(fitted)
            }
            0 => fitted,
            _ if own.any(|axis| self.coding(axis).is_some()) && !is_observed => fitted,
            1 => fitted.filter(|_| is_observed).map(|_| {
                Table::of(&vec![if field.is_optional { MISSING } else { 0.0 }; self.data.sheets[0].rows()])
            }),
            _ => None,
        }
    }
}

/// Whether a field that is not observed is read other than in an index, or beside another of its `kin`.
fn is_a_quantity(model: &Model<Expr>, field: usize, kin: &[Axis]) -> bool {
    let is_kin = |node: &Expr| match node.op() {
        Op::Counter(tag) => kin.contains(&Axis::Counter(tag)),
        Op::Element(Source::Field(other)) => kin.contains(&Axis::Values(other)),
        _ => false,
    };
    let computes = |node: Expr| match node.op() {
        Op::Element(_) | Op::Length(_) | Op::Missing(_) | Op::Binary(Binary::Within) => false,
        Op::Binary(function) => !(function.is_comparison() && node.args().iter().all(is_kin)),
        _ => true,
    };
    let controls = model.scopes.iter().flat_map(|scope| match scope.control {
        Control::Loop { from, to, .. } => [from, to],
        Control::When(condition) => [condition; 2],
    });
    let mut values: Vec<_> = model
        .statements
        .iter()
        .map(|s| if let Role::Let { value, .. } = s.role { value } else { s.density })
        .chain(controls)
        .collect();
    // An index may add and multiply positions; anything else in one is about the values.
    let is_on_values = |node: &Expr| matches!(node.op(), Op::Binary(function) if function != Binary::Mul);
    values.extend(reachable(&values).into_iter().filter(is_on_values));
    !model.observed_fields().contains(&field)
        && reachable_through(&values, computes)
            .iter()
            .any(|node| node.op() == Op::Element(Source::Field(field as u32)))
}

/// Whether a column is of names, and not of numbers with a slip among them.
fn is_text(cells: Cells) -> bool {
    let is_name = |text: &str| text.contains(char::is_alphabetic) && text.parse::<f64>().is_err();
    cells.rows().filter_map(|row| cells.get(row)).all(is_name) && cells.numbers().is_err()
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
