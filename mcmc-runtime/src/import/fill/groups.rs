//! Finds the columns that name groups, and how their names are numbered.

use super::{Filler, is_text};
use crate::data::Table;
use crate::data::axes::Axis;
use crate::error::{Error, Result};
use crate::import::Origin;
use crate::import::coding::{Coding, Known, renumber};
use mcmc_core::expr::{Binary, Expr, Op, Source, reachable, reachable_through};
use mcmc_core::ir::{Control, Kind, Model, Statement};

impl Filler<'_> {
    pub(super) fn find_groups(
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
    let mut values: Vec<_> = model.statements.iter().map(Statement::computed).chain(controls).collect();
    // An index may add and multiply positions; anything else in one is about the values.
    let is_on_values = |node: &Expr| matches!(node.op(), Op::Binary(function) if function != Binary::Mul);
    values.extend(reachable(&values).into_iter().filter(is_on_values));
    !model.observed_fields().contains(&field)
        && reachable_through(&values, computes)
            .iter()
            .any(|node| node.op() == Op::Element(Source::Field(field as u32)))
}
