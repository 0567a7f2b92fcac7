//! Binds reads of arrays: of data, of unknowns, and of `let`s.

use super::expression::{Attempt, Pass, Stop};
use super::layout::Layout;
use crate::data::{Shape, element_name, is_missing};
use crate::error::Problem;
use crate::store::Values;
use mcmc_core::expr::{Binary, Expr, Op, Source};
use mcmc_core::ir::{Check, Control, Fault, Role};

impl<'p, 'g> Pass<'p, 'g> {
    fn shape(&self, source: Source) -> Attempt<(&'p str, &'p Shape)> {
        let model = self.binder.model;
        Ok(match source {
            Source::Field(number) => {
                (&model.fields[number as usize].name, &self.binder.tables[number as usize].shape)
            }
            Source::Variable(number) => {
                (&model.variables[number as usize].name, &self.binder.layout(number as usize)?.shape)
            }
        })
    }

    /// The name that a read of an array has in one row, if `node` is such a read.
    pub fn name_of(&mut self, node: Expr<'g>, row: usize) -> Option<String> {
        let (Op::Element(source) | Op::Length(source)) = node.op() else { return None };
        let mut position =
            |arg| self.bind(arg).ok().filter(|v| !v.is_random()).map(|v| self.binder.store.values(v).at(row));
        let index: Vec<f64> = node.args().into_iter().map(&mut position).collect::<Option<_>>()?;
        let name = element_name(self.shape(source).ok()?.0, &index);
        Some(if matches!(node.op(), Op::Length(_)) { name + ".len()" } else { name })
    }

    /// The number of the row or element that an index leads to.
    pub fn locate(&mut self, source: Source, node: Expr<'g>, index: &[Expr<'g>]) -> Attempt<Expr<'g>> {
        let (store, (name, shape)) = (self.binder.store, self.shape(source)?);
        if index.len() > shape.rank() || (index.len() < shape.rank()) != matches!(node.op(), Op::Length(_)) {
            return self
                .fail(Problem::Index, format!("{name} takes {} indices, not {}", shape.rank(), index.len()));
        }
        let mut row = store.constant(0.0);
        for (depth, &position) in index.iter().enumerate() {
            if position.is_random() || row.is_random() {
                let (start, length) = self.extent(shape, depth, row);
                row = start + self.checked_index(position, length, name);
                self.binder.usage.borrow_mut().note_read(source, depth, None, f64::INFINITY);
                continue;
            }
            let position = store.settled(position);
            let (rows, positions) = (store.values(row), store.values(position));
            let count = if row.varies_by_row() || position.varies_by_row() { self.frame.rows } else { 1 };
            let starts = shape.starts(depth);
            let child = |k: usize| {
                let (parent, position) = (rows.position(k), positions.at(k));
                let child = starts[parent] + positions.position(k);
                if positions.position(k) as f64 == position && child < starts[parent + 1] {
                    child as f64
                } else {
                    -1.0
                }
            };
            let children = store.column((0..count).map(child));
            if children.bounds().low < 0.0 {
                let k = store.values(children).find(|child| child < 0.0).unwrap_or(0);
                let array = element_name(name, &shape.index(depth, rows.position(k)));
                return self.out_of_range(
                    node.arg(depth),
                    position,
                    k,
                    &array,
                    shape.children(depth, rows.position(k)).len(),
                );
            }
            let written = node.arg(depth).parts(Binary::Within).map_or(node.arg(depth), |(inner, _)| inner);
            let counter = if let Op::Counter(tag) = written.op() { Some(tag) } else { None };
            self.binder.usage.borrow_mut().note_read(source, depth, counter, position.bounds().high + 1.0);
            row = children;
        }
        Ok(row)
    }

    fn out_of_range<T>(
        &mut self,
        written: Expr<'g>,
        position: Expr<'g>,
        row: usize,
        array: &str,
        length: usize,
    ) -> Attempt<T> {
        let (value, bounds) = (self.binder.store.values(position).at(row), position.bounds());
        let mut scopes = self.binder.model.scopes.iter();
        if let Some(scope) = scopes.find(|scope| matches!(scope.control, Control::Loop { counter, .. } if written.op() == Op::Counter(counter))) {
            let reacher = if scope.is_users_loop() { format!("`{}`", scope.text) } else { "the distribution".into() };
            return self.fail(Problem::Length, format!("{array} has length {length}, but {reacher} reaches index {value}"));
        }
        let is_counter = matches!(written.op(), Op::Counter(_));
        let what = self
            .name_of(written, row)
            .map_or_else(|| format!("the index {value}"), |name| format!("{name} = {value}"));
        let hint = if bounds.low == 1.0 && bounds.high == length as f64 {
            "; indices start at 0, and these seem to start at 1"
        } else {
            ""
        };
        let problem = if is_counter { Problem::Length } else { Problem::Index };
        self.fail(problem, format!("{what} is outside {array}, whose length is {length}{hint}"))
    }

    /// Where a row's children start, and how many they are.
    fn extent(&self, shape: &Shape, depth: usize, row: Expr<'g>) -> (Expr<'g>, Expr<'g>) {
        let (store, starts) = (self.binder.store, shape.starts(depth));
        let look_up = |table: Expr<'g>| match store.values(table) {
            Values::Same(value) => store.constant(value),
            Values::Each(table) => store.settled(store.lookup(table.iter().copied(), row)),
        };
        if let Some(row) = row.as_constant().map(|row| shape.children(depth, row as usize)) {
            return (store.constant(row.start as f64), store.constant(row.len() as f64));
        }
        let length = look_up(store.positions(starts.windows(2).map(|pair| pair[1] - pair[0])));
        let is_rectangular = starts.windows(2).all(|pair| pair[1] - pair[0] == starts[1]);
        (if is_rectangular { row * length } else { look_up(store.positions(starts.iter().copied())) }, length)
    }

    /// An index that depends on an unknown. It is NaN where it is out of range.
    fn checked_index(&mut self, position: Expr<'g>, length: Expr<'g>, array: &str) -> Expr<'g> {
        let checked = position.within(length);
        if checked != position {
            let is_inside = position.is_at_least(0.0).and(position.less(length));
            self.index_checks.push(Check {
                holds: self.path.iter().rev().fold(is_inside, |holds, reached| reached.select(holds, 1.0)),
                fault: Fault::Invalid,
                subject: ("an index".into(), position),
                complaint: format!("is outside {array}"),
                arguments: Vec::new(),
            });
        }
        checked
    }

    pub fn within(&mut self, node: Expr<'g>, position: Expr<'g>, length: Expr<'g>) -> Attempt<Expr<'g>> {
        if position.is_random() || length.is_random() {
            return Ok(self.checked_index(position, length, "its array"));
        }
        let store = self.binder.store;
        let Some(row) = store.values(position.binary(Binary::Within, length)).find(f64::is_nan) else {
            return Ok(position);
        };
        let array =
            self.name_of(node.arg(1), row).map_or("its array".into(), |name| name.replace(".len()", ""));
        self.out_of_range(
            node.arg(0),
            store.settled(position),
            row,
            &array,
            store.values(length).position(row),
        )
    }

    pub fn agree(&mut self, node: Expr<'g>, a: Expr<'g>, b: Expr<'g>) -> Attempt<Expr<'g>> {
        let store = self.binder.store;
        if a.is_random() || b.is_random() {
            return if a == b {
                Ok(a)
            } else {
                self.fail(Problem::Length, "two arrays must be equally long, but an unknown sets the length of one; slice the other, as in `x[..k]`".into())
            };
        }
        let Some(row) = store.values(a.agree(b)).find(f64::is_nan) else { return Ok(a) };
        let [first, second] = [(0, a), (1, b)].map(|(k, length)| {
            let name = self.name_of(node.arg(k), row).unwrap_or("the length of an array".into());
            format!("{name} is {}", store.values(length).at(row))
        });
        self.fail(Problem::Length, format!("{first}, but {second}"))
    }

    pub fn length(&mut self, source: Source, node: Expr<'g>, index: &[Expr<'g>]) -> Attempt<Expr<'g>> {
        if index
            .iter()
            .any(|position| position.is_random() || position.as_constant().is_some_and(f64::is_nan))
        {
            let (name, shape) = self.shape(source)?;
            let starts = shape.starts(index.len().min(shape.rank() - 1));
            let lengths = self.binder.store.positions(starts.windows(2).map(|pair| pair[1] - pair[0]));
            if lengths.varies_by_row() {
                return self.fail(
                    Problem::Length,
                    format!("an unknown picks a row of {name}, so its rows must be equally long"),
                );
            }
            return Ok(lengths);
        }
        let row = self.locate(source, node, index)?;
        Ok(self.extent(self.shape(source)?.1, index.len(), row).1)
    }

    pub fn missing(&mut self, field: u32, node: Expr<'g>, index: &[Expr<'g>]) -> Attempt<Expr<'g>> {
        let position = self.locate(Source::Field(field), node, index)?;
        let values = &self.binder.tables[field as usize].values;
        Ok(self.gather(position, values.len(), |k| f64::from(is_missing(values[k]))))
    }

    /// The entry of a table of data at each row's position.
    fn gather(&self, position: Expr<'g>, length: usize, entry: impl Fn(usize) -> f64) -> Expr<'g> {
        let store = self.binder.store;
        if position.is_random() {
            return store.lookup((0..length).map(entry), position);
        }
        let positions = store.values(position);
        store.column(
            (0..if position.varies_by_row() { self.frame.rows } else { 1 })
                .map(|row| entry(positions.position(row))),
        )
    }

    pub fn element(&mut self, source: Source, node: Expr<'g>, index: &[Expr<'g>]) -> Attempt<Expr<'g>> {
        let position = self.locate(source, node, index)?;
        let field = match source {
            Source::Field(field) => field as usize,
            Source::Variable(variable) => return self.variable(variable as usize, position),
        };
        let (table, facts) = (&self.binder.tables[field], &self.binder.model.fields[field]);
        let value = self.gather(position, table.values.len(), |k| table.values[k]);
        // Only Rust's own constants, such as `f64::INFINITY`, may be infinite.
        if value.bounds().is_finite() || (facts.is_constant && !value.bounds().may_fail) {
            return Ok(value);
        }
        let bad = if position.is_random() {
            table.values.iter().position(|&x| !x.is_finite() && !is_missing(x))
        } else {
            let store = self.binder.store;
            store.values(value).find(|x| !x.is_finite()).map(|row| store.values(position).position(row))
        };
        let Some(bad) = bad else { return Ok(value) };
        let name = element_name(&facts.name, &table.shape.index(table.shape.rank(), bad));
        let hint =
            if table.values[bad].is_nan() { "; a value that may be missing is an `Option`" } else { "" };
        self.fail(Problem::NotFinite, format!("{name} = {} is not a finite number{hint}", table.values[bad]))
    }

    fn variable(&mut self, variable: usize, position: Expr<'g>) -> Attempt<Expr<'g>> {
        let (binder, layout) = (self.binder, self.binder.layout(variable)?);
        if position.is_random() {
            return self.chosen_element(variable, layout, position);
        }
        let positions = binder.store.values(position);
        let mut definers = Vec::with_capacity(self.frame.rows);
        let is_shared = !position.varies_by_row();
        // Runs are in order, so if the first may read an element, all may.
        for row in 0..if is_shared { 1 } else { self.frame.rows } {
            match layout.definers[positions.position(row)] {
                Some((statement, run)) => definers.push((statement as usize, run as usize)),
                None => {
                    return self.undefined(variable, positions.position(row), "is read but never defined");
                }
            }
        }
        for &statement in layout.positions.keys() {
            let Some(reader) = self.number.filter(|_| !binder.free_simplexes.contains(&variable)) else {
                break;
            };
            let precedes = binder.precedence(statement, reader)?;
            // A prior reads the element that it defines.
            let is_own =
                |run, row: usize| statement == reader && run == self.runs[row] && !binder.is_let(reader);
            let is_late = |(row, &(s, run)): (usize, &(usize, usize))| {
                s == statement && !precedes(run, self.runs[row]) && !is_own(run, row)
            };
            if let Some(row) = definers.iter().enumerate().position(is_late) {
                return self.undefined(variable, positions.position(row), "is read before it is defined");
            }
        }

        let inlines = self.inlines(variable);
        let key = |&(statement, _): &(usize, usize)| match binder.is_let(statement) {
            true if inlines => statement as f64,
            is_let => -1.0 - f64::from(is_let),
        };
        self.uniform(binder.store.column(definers.iter().map(key)))?;
        let statement = definers[0].0;
        if !(binder.is_let(statement) && inlines) {
            return Ok(binder
                .store
                .read(if binder.is_let(statement) { layout.lets } else { layout.unknowns }, position));
        }
        let pieces = binder.pieces(statement)?;
        let find = |run: usize| {
            pieces.iter().enumerate().find_map(|(k, piece)| Some((k, piece.runs.binary_search(&run).ok()?)))
        };
        let (owners, rows): (Vec<usize>, Vec<usize>) =
            definers.iter().filter_map(|&(_, run)| find(run)).unzip();
        let piece = &pieces[self.uniform(binder.store.positions(owners))? as usize];
        let Role::Let { value, .. } = piece.statement.role else { unreachable!("the definer is a `let`") };
        Ok(binder.store.take(&[value], &rows)[0])
    }

    /// Whether to put the formulas of an array of `let`s in place of reads of it. That lets the
    /// planner see through it, but cannot be done to a recurrence, and would square nested sums.
    pub fn inlines(&self, variable: usize) -> bool {
        let model = self.binder.model;
        let is_fold = |node: Expr| matches!(node.op(), Op::Fold(..)) && node.is_random();
        let is_defined_from = |number: usize, node: Expr| match node.op() {
            Op::Element(Source::Variable(other)) => {
                model.definitions(other as usize).any(|(n, _)| n >= number && self.binder.is_let(n))
            }
            _ => false,
        };
        model.definitions(variable).all(|(number, statement)| match statement.role {
            Role::Let { value, .. } => {
                self.number.is_none_or(|reader| number < reader)
                    && !value.any(|node| is_defined_from(number, node) || (self.is_in_fold && is_fold(node)))
            }
            _ => true,
        })
    }

    /// The element of a variable that an unknown index picks.
    fn chosen_element(&mut self, variable: usize, layout: &Layout, position: Expr<'g>) -> Attempt<Expr<'g>> {
        let (binder, store) = (self.binder, self.binder.store);
        let is_later =
            |&statement: &usize| binder.is_let(statement) && self.number.is_some_and(|n| statement >= n);
        // The steps of a recurrence are put in order before any unknown has a value.
        let recurs = self.number.is_some_and(|reader| match binder.model.statements[reader].role {
            Role::Let { variable: defined, .. } => {
                binder.model.lets_that_depend_on(defined).contains(&variable)
            }
            _ => false,
        });
        if recurs || layout.positions.keys().any(is_later) {
            let name = &binder.model.variables[variable].name;
            return self.fail(
                Problem::Undefined,
                format!("{name} is indexed by an unknown before all of it is defined"),
            );
        }
        let is_let = |k: usize| {
            layout.definers[k].map_or(f64::NAN, |(statement, _)| f64::from(binder.is_let(statement as usize)))
        };
        let count = layout.definers.len();
        let choice = store.column((0..count).map(is_let));
        let choice = if choice.varies_by_row() { self.gather(position, count, is_let) } else { choice };
        Ok(choice.select(store.read(layout.lets, position), store.read(layout.unknowns, position)))
    }

    fn undefined<T>(&self, variable: usize, position: usize, complaint: &str) -> Result<T, Stop> {
        let (name, shape) = self.shape(Source::Variable(variable as u32))?;
        self.fail(
            Problem::Undefined,
            format!("{} {complaint}", element_name(name, &shape.index(shape.rank(), position))),
        )
    }
}
