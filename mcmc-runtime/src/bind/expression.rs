//! Evaluates the model's expressions on a frame, leaving only what depends on unknowns.

use super::frame::Frame;
use super::{Binder, refusal};
use crate::error::{Error, Problem, Result};
use crate::store::Values;
use mcmc_core::expr::{Args, Binary, Callee, Expr, Op};
use mcmc_core::ir::Check;
use rustc_hash::FxHashMap;

/// After this many splits, an `if` on data is masked instead, so that parts do not multiply.
const MOST_SPLITS: usize = 3;

/// Why a pass ended early.
pub enum Stop {
    /// Rows that differ in this value must be bound apart.
    Split(Values),
    Fail(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Fail(error)
    }
}

pub type Attempt<T> = std::result::Result<T, Stop>;

/// One attempt to bind expressions on rows that are hoped to share a structure.
pub struct Pass<'p, 'g> {
    pub binder: &'p Binder<'p, 'g>,
    /// The statement, if it is one that is being bound rather than an index or a block's head.
    pub number: Option<usize>,
    pub text: &'p str,
    pub frame: Frame<'g>,
    /// The statement's run for each row.
    pub runs: Vec<usize>,
    /// Checks that indices which depend on unknowns are in range.
    pub index_checks: Vec<Check<Expr<'g>>>,
    /// The conditions under which the current expression is reached.
    pub path: Vec<Expr<'g>>,
    pub is_in_fold: bool,
    splits: usize,
    pub known: FxHashMap<Expr<'g>, Expr<'g>>,
}

impl<'g> Binder<'_, 'g> {
    /// Runs `bind` on a frame, splitting it as often as `bind` asks. Returns each part's rows.
    pub(super) fn each_part<T>(
        &self,
        number: Option<usize>,
        text: &str,
        frame: &Frame<'g>,
        bind: impl Fn(&mut Pass<'_, 'g>) -> Attempt<T>,
    ) -> Result<Vec<(Vec<usize>, T)>> {
        let (index_checks, path, known) = Default::default();
        let (frame, runs) = (frame.clone(), (0..frame.rows).collect());
        Pass {
            binder: self,
            number,
            text,
            frame,
            runs,
            index_checks,
            path,
            is_in_fold: false,
            splits: 0,
            known,
        }
        .each_part(bind)
    }
}

impl<'p, 'g> Pass<'p, 'g> {
    /// A new pass like this one on a frame whose rows come from these rows.
    pub fn over(&self, frame: Frame<'g>, rows: &[usize], splits: usize) -> Self {
        let ((index_checks, known), path) = (Default::default(), self.binder.store.take(&self.path, rows));
        Self {
            frame,
            runs: rows.iter().map(|&row| self.runs[row]).collect(),
            index_checks,
            path,
            splits,
            known,
            ..*self
        }
    }

    pub fn each_part<T>(
        self,
        bind: impl Fn(&mut Pass<'_, 'g>) -> Attempt<T>,
    ) -> Result<Vec<(Vec<usize>, T)>> {
        let mut parts = Vec::new();
        let mut pending = vec![((0..self.frame.rows).collect::<Vec<_>>(), self)];
        while let Some((rows, mut pass)) = pending.pop().filter(|(rows, _)| !rows.is_empty()) {
            match bind(&mut pass) {
                Ok(result) => parts.push((rows, result)),
                Err(Stop::Fail(error)) => return Err(error),
                Err(Stop::Split(key)) => {
                    let mut order: Vec<usize> = (0..rows.len()).collect();
                    order.sort_by(|&a, &b| key.at(b).total_cmp(&key.at(a)));
                    for part in order.chunk_by(|&a, &b| key.at(a).total_cmp(&key.at(b)).is_eq()) {
                        let inner =
                            pass.over(pass.frame.take(pass.binder.store, part), part, pass.splits + 1);
                        pending.push((part.iter().map(|&row| rows[row]).collect(), inner));
                    }
                }
            }
        }
        Ok(parts)
    }

    pub fn fail<T>(&self, problem: Problem, message: String) -> Attempt<T> {
        Err(refusal(problem, message, self.text).into())
    }

    pub fn place(&self, row: usize) -> String {
        self.frame.place(self.binder.model, self.binder.store, row)
    }

    fn counter(&self, tag: u32) -> Expr<'g> {
        self.frame.counters.iter().rfind(|(known, _)| *known == tag).expect("counters are in scope").1
    }

    pub fn counters(&self, tags: impl IntoIterator<Item = u32>) -> Vec<Expr<'g>> {
        tags.into_iter().map(|tag| self.counter(tag)).collect()
    }

    /// The one value that an expression of data has in these rows, after splitting them if need be.
    pub fn uniform(&self, value: Expr<'g>) -> Attempt<f64> {
        let value = self.binder.store.settled(value);
        value.as_constant().ok_or_else(|| Stop::Split(self.binder.store.values(value)))
    }

    /// The values of an expression that must be known from the data.
    pub fn data(&mut self, node: Expr<'g>) -> Attempt<Values> {
        let value = self.bind(node)?;
        if value.is_random() {
            return self.fail(
                Problem::Undefined,
                "a size, a condition or a defining index cannot come from a recurrence or an unbounded unknown".into(),
            );
        }
        Ok(self.binder.store.values(value))
    }

    /// The same, where they must be whole numbers.
    pub fn integers(&mut self, node: Expr<'g>) -> Attempt<Values> {
        let values = self.data(node)?;
        match values.find(|x| x != x as i64 as f64 && x.fract() != 0.0) {
            Some(row) => self.fail(
                Problem::NotFinite,
                format!("{} is not a whole number{}", values.at(row), self.place(row)),
            ),
            None => Ok(values),
        }
    }

    pub fn bind(&mut self, root: Expr<'g>) -> Attempt<Expr<'g>> {
        if let Some(&known) = self.known.get(&root) {
            return Ok(known);
        }
        let nodes = root.prerequisites(|node| self.known.contains_key(&node));
        nodes.into_iter().try_fold(root, |_, node| self.bind_node(node))
    }

    fn bind_node(&mut self, node: Expr<'g>) -> Attempt<Expr<'g>> {
        let bound = match node.op() {
            Op::Const(_) => node,
            Op::Counter(tag) => self.counter(tag),
            Op::Select => self.select(node)?,
            Op::Part => self.part(node)?,
            Op::Extent => self.result_length(node)?,
            Op::Fold(fold, tag) => self.fold(node, fold, tag)?,
            op => {
                let args: Args = node.args().into_iter().map(|arg| self.bind(arg)).collect::<Attempt<_>>()?;
                match op {
                    Op::Element(source) => self.element(source, node, &args)?,
                    Op::Length(source) => self.length(source, node, &args)?,
                    Op::Missing(field) => self.missing(field, node, &args)?,
                    Op::Binary(Binary::Within) => self.within(node, args[0], args[1])?,
                    Op::Binary(Binary::Agree) => self.agree(node, args[0], args[1])?,
                    op => node.graph().build(op, &args),
                }
            }
        };
        self.known.insert(node, bound);
        Ok(bound)
    }

    fn select(&mut self, node: Expr<'g>) -> Attempt<Expr<'g>> {
        let condition = self.bind(node.arg(0))?;
        let condition = self.binder.store.settled(condition);
        if let Some(value) = condition.as_constant() {
            return if value.is_nan() {
                Ok(condition)
            } else {
                self.bind(node.arg(if value == 0.0 { 2 } else { 1 }))
            };
        }
        let is_data = !condition.is_random();
        if is_data && node.is_random() && self.splits < MOST_SPLITS {
            return Err(Stop::Split(self.binder.store.values(condition)));
        }
        let mut branch = |k: usize| {
            self.path.push(if k == 1 { condition } else { !condition });
            let bound = self.bind(node.arg(k));
            self.path.pop();
            // A call in a branch is made only when that branch is taken.
            if !self.binder.functions.is_empty() {
                self.known
                    .retain(|node, _| !node.any(|inner| matches!(inner.op(), Op::Call(Callee::User(_)))));
            }
            bound
        };
        match branch(1).and_then(|then| Ok(condition.select(then, branch(2)?))) {
            // The rows at fault may be ones that do not take that branch.
            Err(Stop::Fail(_)) if is_data => Err(Stop::Split(self.binder.store.values(condition))),
            result => result,
        }
    }
}
