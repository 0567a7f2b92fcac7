//! Makes a table for each field of a model.

mod groups;
mod tables;

use super::coding::Coding;
use super::sheet::Cells;
use super::{Data, Origin};
use crate::data::axes::{Axes, Axis, Names};
use crate::data::{MISSING, Table};
use crate::error::{Result, refuse};
use crate::fit::Header;
use mcmc_core::expr::{Expr, Graph};
use mcmc_core::ir::{Field, Kind, Model};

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

    fn coding(&self, axis: Axis) -> Option<&Coding> {
        self.groups.iter().find(|(known, _)| *known == axis).map(|(_, coding)| coding)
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

/// Whether a column is of names, and not of numbers with a slip among them.
fn is_text(cells: Cells) -> bool {
    let is_name = |text: &str| text.contains(char::is_alphabetic) && text.parse::<f64>().is_err();
    cells.rows().filter_map(|row| cells.get(row)).all(is_name) && cells.numbers().is_err()
}
