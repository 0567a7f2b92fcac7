//! Gives unknowns the updates and the conditionals that the user wrote.

use super::Move;
use super::choices::{Conditional, Typed};
use super::draft::{Draft, Drafter};
use super::posterior::Unknown;
use crate::data::{Shape, Table, element_name};
use crate::error::Result;
use crate::numeric::Rng;
use crate::tape::{Program, Request};
use crate::update::{ASKED, Choice, Method};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

/// A user's conditional, and where what it reads and writes lies.
pub struct Supplied {
    conditional: Conditional,
    data: Typed,
    /// Brings up to date the unknowns that are derived from others.
    pub prepare: Program,
    variables: Vec<(Shape, Range<usize>)>,
    variable: usize,
    name: String,
    /// Each element that it draws, and the ends of its support.
    elements: Vec<(usize, [f64; 2])>,
}

impl Supplied {
    pub fn draw(&self, state: &mut [f64], rng: &mut Rng) -> std::result::Result<(), String> {
        let table = |(shape, slots): &(Shape, Range<usize>)| Table {
            shape: shape.clone(),
            values: state[slots.clone()].to_vec(),
        };
        let drawn =
            (self.conditional.draw)(&*self.data, &self.variables.iter().map(table).collect::<Vec<_>>(), rng);
        let ((shape, slots), name) = (&self.variables[self.variable], &self.name);
        if drawn.shape != *shape {
            return Err(format!(
                "the conditional of {name} gave {} values, or another shape, but {name} has {}",
                drawn.values.len(),
                slots.len()
            ));
        }
        for &(position, [low, high]) in &self.elements {
            let value = drawn.values[position];
            if !(value.is_finite() && (low..=high).contains(&value)) {
                let element = element_name(name, &shape.index(shape.rank(), position));
                return Err(format!(
                    "the conditional of {name} gave {element} = {value}, which is outside its support"
                ));
            }
            state[slots.start + position] = value;
        }
        Ok(())
    }
}

impl<'g> Drafter<'_, '_, 'g> {
    pub fn add_supplied(&self, draft: &mut Draft<'g>) -> Result<()> {
        let (choices, mut open) = (self.choices, self.posterior.unknowns.clone());
        while let Some(first) = open.first().cloned() {
            let (conditional, asked) = (choices.conditionals.get(&first.variable), choices.asked(&first));
            let is_own = conditional.is_none() && matches!(asked, Some(Choice::Own(_)));
            let is_alike = |other: &mut Rc<Unknown>| {
                other.variable == first.variable || (is_own && choices.asked(other) == asked)
            };
            let alike: Vec<_> = open.extract_if(.., is_alike).collect();
            match (conditional, asked) {
                (Some(_), _) if self.posterior.bound.model.varies() => {
                    return Err(choices.refusal(&first, "the dimension varies, and a conditional of your own would miss the elements that births bring in"));
                }
                (Some(_), _) | (_, Some(Choice::Own(_)))
                    if !alike.iter().all(|unknown| self.posterior.is_as_written(unknown)) =>
                {
                    return Err(choices.refusal(&first, "its elements sum to zero"));
                }
                (Some(conditional), _) => {
                    let step = self.step(&alike, Method::SuppliedGibbs, ASKED.into());
                    draft.push(step, [Move::Supplied(Arc::new(self.supplied(conditional, &alike)))]);
                }
                (_, Some(choice)) if is_own => self.add_asked(draft, &alike, choice)?,
                _ => continue,
            }
            draft.drawn.extend(alike.iter().map(|unknown| unknown.id));
        }
        Ok(())
    }

    fn supplied(&self, conditional: &Conditional, unknowns: &[Rc<Unknown<'g>>]) -> Supplied {
        let (bound, store, variable) = (self.posterior.bound, self.posterior.store, unknowns[0].variable);
        let mut elements = Vec::new();
        for rows in unknowns.iter().flat_map(|unknown| &unknown.priors) {
            let (positions, ends) =
                (store.values(rows.position), rows.prior.fixed_ends().map(|end| store.values(end)));
            elements.extend(
                (0..rows.rows).map(|row| (positions.position(row), ends.each_ref().map(|end| end.at(row)))),
            );
        }
        let regions: Vec<_> = bound.layouts.iter().map(|layout| layout.unknowns).collect();
        Supplied {
            conditional: conditional.clone(),
            data: (conditional.typed)(&bound.tables),
            prepare: Request { regions: &regions, ..Request::default() }.compile(store),
            variables: bound
                .layouts
                .iter()
                .map(|layout| (layout.shape.clone(), store.slots(layout.unknowns)))
                .collect(),
            variable,
            name: bound.model.variables[variable].name.clone(),
            elements,
        }
    }
}
