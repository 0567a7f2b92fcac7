//! Binds a whole statement, and refuses data that the model cannot have produced.

use super::expression::{Attempt, Pass, Stop};
use super::{Binder, refusal};
use crate::data::element_name;
use crate::error::{Problem, Result};
use crate::store::Values;
use mcmc_core::expr::{Binary, Expr, Op, Source, reachable_through};
use mcmc_core::ir::{Check, Fault, Measure, Role, Statement};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// How far the model reaches into each data field, and what it observes.
#[derive(Default)]
pub struct Usage {
    /// For each of the user's loops, by counter: its scope, and its end unless that varies.
    loops: FxHashMap<u32, (usize, Option<f64>)>,
    /// By field and depth.
    reaches: BTreeMap<(u32, usize), Reach>,
    observed: FxHashMap<u32, Vec<bool>>,
}

#[derive(Default)]
struct Reach {
    end: f64,
    /// A loop that indexes the field directly.
    scope: Option<usize>,
}

impl Usage {
    pub fn note_loop(&mut self, counter: u32, scope: usize, end: &Values) {
        self.loops.insert(counter, (scope, if let Values::Same(end) = end { Some(*end) } else { None }));
    }

    pub fn note_read(&mut self, source: Source, depth: usize, counter: Option<u32>, end: f64) {
        let Source::Field(field) = source else { return };
        let reach = self.reaches.entry((field, depth)).or_default();
        reach.end = reach.end.max(end);
        if let Some(&(scope, end)) = counter.and_then(|counter| self.loops.get(&counter)) {
            // Rows may be padded where the loop's end differs between them.
            *reach = Reach { end: reach.end.max(end.unwrap_or(f64::INFINITY)), scope: Some(scope) };
        }
    }
}

impl Binder<'_, '_> {
    /// Refuses a vector that goes on after the loops that index it have ended.
    pub(super) fn check_usage(&self) -> Result<()> {
        let mut usage = self.usage.borrow_mut();
        // A loop that never turns reads nothing, so its reads were not noted.
        for node in mcmc_core::expr::reachable(&self.model.roots()) {
            if let (Op::Element(source), Some(Op::Counter(tag))) =
                (node.op(), node.args().first().map(|first| first.op()))
            {
                usage.note_read(source, 0, Some(tag), 0.0);
            }
        }
        for (&(field, depth), reach) in &usage.reaches {
            let (Some(scope), shape) = (reach.scope, &self.tables[field as usize].shape) else { continue };
            if depth < shape.rank()
                && let Some(row) =
                    (0..shape.count(depth)).find(|&row| shape.children(depth, row).len() as f64 > reach.end)
            {
                let name = element_name(&self.model.fields[field as usize].name, &shape.index(depth, row));
                let message = format!(
                    "{name} has length {}, but the loops that index it end at {}",
                    shape.children(depth, row).len(),
                    reach.end
                );
                return Err(refusal(Problem::Length, message, &self.model.scopes[scope].text));
            }
        }
        Ok(())
    }
}

impl<'g> Pass<'_, 'g> {
    pub fn statement(&mut self, statement: &Statement<Expr<'g>>) -> Attempt<Statement<Expr<'g>>> {
        // The checks come first: theirs is the clearer message where a bad value is also an index.
        let mut checks = Vec::new();
        for check in &statement.checks {
            checks.extend(self.check(check)?);
        }
        let mut stop = None;
        let mut bound = Statement { checks: Vec::new(), ..statement.clone() }.map(&mut |node| {
            let value = if stop.is_none() { self.bind(node).map_err(|e| stop = Some(e)).ok() } else { None };
            value.unwrap_or(node)
        });
        stop.map_or(Ok(()), Err)?;

        let store = self.binder.store;
        match (&statement.role, &mut bound.role) {
            (_, Role::Unknown { variable, prior, .. }) => {
                prior.high =
                    self.binder.sizes.cap(*variable).map_or(prior.high, |cap| prior.high.at_most(cap));
                [prior.low, prior.high] = [prior.low, prior.high].map(|end| store.settled(end));
                for end in [prior.low, prior.high].into_iter().filter(|end| !end.is_random()) {
                    self.uniform(end.abs().less(f64::INFINITY))?;
                }
                if prior.is_discrete.map(|is_discrete| self.uniform(is_discrete)).transpose()? == Some(1.0) {
                    prior.measure = Measure::Counting;
                }
                self.refuse_self_reference(statement, *variable)?;
                checks.extend(self.walls(statement, *variable)?);
            }
            (Role::Evidence { observed: Some(node) }, _) => self.note_observed(*node)?,
            _ => {}
        }
        if !bound.density.is_random()
            && let Some(row) = store.values(bound.density).find(|density| !density.is_finite())
        {
            return self.fail(
                Problem::Support,
                format!("the data have zero or undefined density{}", self.place(row)),
            );
        }
        self.refuse_undefined_data(bound.density)?;
        self.keep_bad_indices_invalid(&mut bound);
        checks.append(&mut self.index_checks);
        Ok(Statement { checks, ..bound })
    }

    /// The macro leaves ends that the data fix to the updates. But one that a recurrence gives is computed
    /// with the unknowns, so the density must hold it.
    fn walls(&mut self, statement: &Statement<Expr<'g>>, variable: usize) -> Attempt<Vec<Check<Expr<'g>>>> {
        let Role::Unknown { index, prior, .. } = &statement.role else { return Ok(Vec::new()) };
        let (own, mut walls) = (self.binder.model.element(variable, index, prior.low), Vec::new());
        for (end, is_low) in [(prior.low, true), (prior.high, false)] {
            if !end.is_random() && self.bind(end)?.is_random() {
                let (x, end) = (self.bind(own)?, self.bind(end)?);
                walls.push(Check {
                    holds: if is_low { end.less_or_equal(x) } else { x.less_or_equal(end) },
                    fault: Fault::Support,
                    subject: (self.binder.model.variables[variable].name.clone(), x),
                    complaint: "is outside its support".into(),
                    arguments: Vec::new(),
                });
            }
        }
        Ok(walls)
    }

    /// An index out of range spoils a value by its NaN, unless a test that the bounds decide has dropped the read.
    fn keep_bad_indices_invalid(&self, statement: &mut Statement<Expr<'g>>) {
        let value = match &mut statement.role {
            Role::Let { value, .. } => value,
            Role::Unknown { .. } | Role::Evidence { .. } => &mut statement.density,
            _ => return,
        };
        let nodes = if self.index_checks.is_empty() {
            Vec::new()
        } else {
            reachable_through(&[*value], Expr::is_random)
        };
        let kept: FxHashSet<_> =
            nodes.iter().filter_map(|node| Some(node.parts(Binary::Within)?.0)).collect();
        for check in self.index_checks.iter().filter(|check| !kept.contains(&check.subject.1)) {
            *value = *value + check.holds.select(0.0, f64::NAN);
        }
    }

    /// Refuses a function of the data, such as the log of 0, that would leave a row's density
    /// undefined whatever the unknowns are.
    fn refuse_undefined_data(&self, density: Expr<'g>) -> Attempt<()> {
        let is_always_used =
            |node: Expr| node.is_random() && !matches!(node.op(), Op::Select | Op::Binary(Binary::Weigh));
        for node in
            reachable_through(&[density], is_always_used).into_iter().filter(|&node| is_always_used(node))
        {
            // An infinity of known sign may still come right, as in a power of 0.
            let has_either_sign =
                |arg: &Expr| arg.is_random() && arg.bounds().low < 0.0 && arg.bounds().high > 0.0;
            let is_signless = node.op() == Op::Binary(Binary::Mul) && node.args().iter().any(has_either_sign);
            let is_bad = |value: f64| value.is_nan() || (value.is_infinite() && is_signless);
            for data in node.args().into_iter().filter(|arg| !arg.is_random() && !arg.bounds().is_finite()) {
                let values = self.binder.store.values(data);
                if let Some(row) = values.find(is_bad) {
                    return self.fail(
                        Problem::NotFinite,
                        format!("a function of the data is {}{}", values.at(row), self.place(row)),
                    );
                }
            }
        }
        Ok(())
    }

    /// A prior may read the element that it defines, but its arguments may not.
    fn refuse_self_reference(&mut self, statement: &Statement<Expr<'g>>, variable: usize) -> Attempt<()> {
        let Role::Unknown { index, prior, .. } = &statement.role else { return Ok(()) };
        let source = Source::Variable(variable as u32);
        let arguments: Vec<_> = [prior.low, prior.high].into_iter().chain(prior.draw).collect();
        if !arguments.iter().any(|argument| argument.any(|node| node.op() == Op::Element(source))) {
            return Ok(());
        }
        let store = self.binder.store;
        let own = self.bind(self.binder.model.element(variable, index, prior.low))?;
        let arguments: Vec<_> =
            arguments.into_iter().map(|argument| self.bind(argument)).collect::<Attempt<_>>()?;
        for (_, read) in
            store.reads(&arguments).into_iter().filter(|(_, r)| r.op() == own.op() && !r.arg(0).is_random())
        {
            if let Some(row) = store.values(read.arg(0).equals(own.arg(0))).find(|is_same| is_same == 1.0) {
                return self.fail(
                    Problem::Undefined,
                    format!("the prior depends on its own value{}", self.place(row)),
                );
            }
        }
        Ok(())
    }

    fn note_observed(&mut self, node: Expr<'g>) -> Attempt<()> {
        let Op::Element(Source::Field(field)) = node.op() else { return Ok(()) };
        let index: Vec<_> = node.args().into_iter().map(|arg| self.bind(arg)).collect::<Attempt<_>>()?;
        let position = self.locate(Source::Field(field), node, &index)?;
        let (positions, table) = (self.binder.store.values(position), &self.binder.tables[field as usize]);
        let mut usage = self.binder.usage.borrow_mut();
        let seen = usage.observed.entry(field).or_insert_with(|| vec![false; table.values.len()]);
        let Some(row) =
            (0..self.frame.rows).find(|&row| std::mem::replace(&mut seen[positions.position(row)], true))
        else {
            return Ok(());
        };
        let index = table.shape.index(table.shape.rank(), positions.position(row));
        self.fail(
            Problem::Duplicate,
            format!(
                "{} is observed twice",
                element_name(&self.binder.model.fields[field as usize].name, &index)
            ),
        )
    }

    /// Tests a check if the data decide it, and otherwise binds it for later.
    fn check(&mut self, check: &Check<Expr<'g>>) -> Attempt<Option<Check<Expr<'g>>>> {
        let (holds, store) = (self.bind(check.holds)?, self.binder.store);
        let subject = self
            .bind(check.subject.1)
            .or_else(|stop| if let Stop::Split(_) = stop { Err(stop) } else { Ok(holds) })?;
        if holds.is_random() {
            return Ok(Some(Check {
                holds,
                subject: (check.subject.0.clone(), subject),
                arguments: Vec::new(),
                ..check.clone()
            }));
        }
        let Some(row) = store.values(holds).find(|holds| holds != 1.0) else { return Ok(None) };
        self.binder.blames_data.set(!check.holds.is_random());
        let value_of =
            |value: Expr<'g>| (!value.is_random()).then(|| format!(" = {}", store.values(value).at(row)));
        let known =
            |(name, node): &(String, Expr<'g>)| Some(format!("{name}{}", value_of(self.bind(*node).ok()?)?));
        let arguments: Vec<String> = check.arguments.iter().filter_map(known).collect();
        let arguments =
            if arguments.is_empty() { String::new() } else { format!("({})", arguments.join(", ")) };
        let (name, place) = match self.name_of(check.subject.1, row) {
            Some(name) => (name, String::new()),
            None => (check.subject.0.clone(), self.place(row)),
        };
        let last = check
            .arguments
            .iter()
            .find(|(name, _)| name == "last class")
            .and_then(|&(_, last)| self.bind(last).ok());
        let seems_shifted = last.is_some_and(|last| {
            let values = store.settled(subject).bounds();
            values.low == 1.0 && !last.is_random() && values.high == store.values(last).at(row) + 1.0
        });
        let arguments =
            arguments + if seems_shifted { "; classes start at 0, and these seem to start at 1" } else { "" };
        let problem = match check.fault {
            Fault::Support => Problem::Support,
            Fault::Invalid => Problem::NotFinite,
            Fault::Domain | Fault::Rounding | Fault::Identity => Problem::Domain,
        };
        self.fail(
            problem,
            format!(
                "{name}{} {}{arguments}{place}",
                value_of(subject).filter(|_| !check.subject.1.is(Check::NO_VALUE)).unwrap_or_default(),
                check.complaint
            ),
        )
    }
}
