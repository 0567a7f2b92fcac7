//! Joins a model to its data, and checks the data on the way.
//!
//! A statement is never unrolled into a node for each row. It is evaluated once, symbolically, on
//! columns that hold its loop counters. Where rows differ in structure (the branch of an `if`, the
//! length of a sum) they are split, and each part is evaluated on its own.

mod array;
mod call;
mod checks;
mod erased;
mod expression;
mod fold;
mod frame;
mod layout;
mod observations;
mod padding;

pub use erased::{Definition, Erased};
pub use layout::Layout;
pub use observations::Observations;
pub use padding::FIRST_ROOM;

use crate::data::{MOST_ROWS, Table, element_name};
use crate::error::{Error, Problem, Result};
use crate::store::{Batch, Region, Store};
use frame::Frame;
use mcmc_core::expr::{Expr, Graph};
use mcmc_core::ir::{Model, Role, Statement};
use std::cell::{Cell, OnceCell, RefCell};

/// A model with its data.
pub struct Bound<'g> {
    pub model: Model<Expr<'g>>,
    pub tables: std::sync::Arc<[Table]>,
    pub store: Store<'g>,
    pub layouts: Vec<Layout>,
    pub pieces: Vec<Piece<'g>>,
    pub sizes: padding::Sizes,
    pub functions: &'static [crate::call::Function],
    frames: Vec<Option<Frame<'g>>>,
}

/// Rows of a statement that share one structure.
#[derive(Clone)]
pub struct Piece<'g> {
    /// The number of the statement.
    pub number: usize,
    /// Which of its runs these rows are.
    pub runs: Vec<usize>,
    /// The statement on these rows. Only the checks that unknowns can fail remain.
    pub statement: Statement<Expr<'g>>,
    /// The position, in its variable, of the element that each row defines.
    pub position: Expr<'g>,
}

struct Binder<'a, 'g> {
    model: &'a Model<Expr<'g>>,
    tables: &'a [Table],
    functions: &'a [crate::call::Function],
    store: &'a Store<'g>,
    sizes: &'a padding::Sizes,
    blames_data: &'a Cell<bool>,
    free_simplexes: Vec<usize>,
    calls: RefCell<call::Calls<'g>>,
    /// These three are found on demand, since each can depend on the others.
    frames: Vec<Lazy<Frame<'g>>>,
    layouts: Vec<Lazy<Layout>>,
    pieces: Vec<Lazy<Vec<Piece<'g>>>>,
    top: Frame<'g>,
    usage: RefCell<checks::Usage>,
}

/// A value that is computed once, and must not depend on itself.
struct Lazy<T> {
    value: OnceCell<T>,
    has_started: Cell<bool>,
}

impl<T> Lazy<T> {
    fn several(count: usize) -> Vec<Self> {
        (0..count).map(|_| Self { value: OnceCell::new(), has_started: Cell::new(false) }).collect()
    }

    fn get(&self, text: &str, compute: impl FnOnce() -> Result<T>) -> Result<&T> {
        if let Some(value) = self.value.get() {
            return Ok(value);
        }
        if self.has_started.replace(true) {
            return Err(refusal(Problem::Undefined, "an array's size depends on the array itself", text));
        }
        let computed = compute();
        self.has_started.set(false);
        computed.map(|value| self.value.get_or_init(|| value))
    }
}

fn refusal(problem: Problem, message: impl Into<String>, statement: &str) -> Error {
    Error::Data { problem, message: message.into(), statement: statement.into() }
}

impl<'g> Bound<'g> {
    pub fn new(graph: &'g Graph, model: &Erased) -> Result<Self> {
        Self::blaming(graph, model, &Cell::new(false))
    }

    /// It notes if it refuses data that no value of the unknowns could have made valid.
    fn blaming(
        graph: &'g Graph,
        Erased { definition, tables, room }: &Erased,
        blames_data: &Cell<bool>,
    ) -> Result<Self> {
        let (mut model, store) = (Model::decode(definition.graph, graph), Store::new(graph));
        let sizes = padding::Sizes::of(&model, *room);
        let free_simplexes = padding::pad(&mut model);
        let binder = Binder {
            model: &model,
            tables,
            functions: definition.functions,
            calls: RefCell::default(),
            store: &store,
            sizes: &sizes,
            blames_data,
            free_simplexes,
            frames: Lazy::several(model.scopes.len()),
            layouts: Lazy::several(model.variables.len()),
            pieces: Lazy::several(model.statements.len()),
            top: Frame { rows: 1, counters: Vec::new() },
            usage: RefCell::default(),
        };
        for number in 0..model.statements.len() {
            binder.pieces(number)?;
        }
        for variable in 0..model.variables.len() {
            binder.layout(variable)?;
        }
        binder.check_usage()?;
        let Binder { frames, layouts, pieces, .. } = binder;
        let frames = frames.into_iter().map(|lazy| lazy.value.into_inner()).collect();
        let layouts: Vec<Layout> = layouts.into_iter().filter_map(|lazy| lazy.value.into_inner()).collect();
        let pieces: Vec<Piece> =
            pieces.into_iter().filter_map(|lazy| lazy.value.into_inner()).flatten().collect();
        for piece in &pieces {
            if let Role::Let { variable, value, .. } = piece.statement.role {
                let region: Region = layouts[variable].lets;
                store.derive(region, [Batch::set(piece.runs.len(), region, piece.position, value)]);
            }
            if let Some((variable, _)) = piece.statement.role.defines()
                && let Layout { shown: Some(shown), unknowns, lets, .. } = layouts[variable]
            {
                let own = store.read(
                    if matches!(piece.statement.role, Role::Let { .. }) { lets } else { unknowns },
                    piece.position,
                );
                let value = piece
                    .statement
                    .presence
                    .map_or(own, |presence| presence.holds.select(presence.value, f64::NAN));
                store.derive(shown, [Batch::set(piece.runs.len(), shown, piece.position, value)]);
            }
        }
        Ok(Self {
            model,
            tables: tables.clone(),
            store,
            layouts,
            pieces,
            sizes,
            functions: definition.functions,
            frames,
        })
    }

    /// The name of an element of a variable.
    pub fn name(&self, variable: usize, position: usize) -> String {
        let shape = &self.layouts[variable].shape;
        element_name(&self.model.variables[variable].name, &shape.index(shape.rank(), position))
    }

    /// The loop counters of a row of a piece, as ", at i = 3".
    pub fn place(&self, piece: &Piece<'g>, row: usize) -> String {
        let frame = piece.statement.scope.and_then(|scope| self.frames[scope].as_ref());
        frame.map_or_else(String::new, |frame| frame.place(&self.model, &self.store, piece.runs[row]))
    }
}

impl<'g> Binder<'_, 'g> {
    fn pieces(&self, number: usize) -> Result<&Vec<Piece<'g>>> {
        let statement = &self.model.statements[number];
        self.pieces[number].get(&statement.text, || {
            let frame = self.frame(statement.scope)?;
            let defined = statement.role.defines().map(|(variable, _)| self.layout(variable)).transpose()?;
            let parts =
                self.each_part(Some(number), &statement.text, frame, |pass| pass.statement(statement))?;
            let piece = |(runs, statement): (Vec<usize>, _)| {
                let positions = defined.map(|layout| runs.iter().map(|&run| layout.positions[&number][run]));
                Piece {
                    number,
                    position: self.store.positions(positions.into_iter().flatten()),
                    runs,
                    statement,
                }
            };
            Ok(parts.into_iter().map(piece).collect())
        })
    }
}
