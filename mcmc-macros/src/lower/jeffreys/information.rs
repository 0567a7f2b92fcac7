//! The Fisher information that some likelihoods hold on a variable, as expressions.
//!
//! Each gives Σ weight × direction², over its rows. Factors that are free of the variable are
//! dropped where they are common to all, which leaves a closed form for most models.

use super::factors::Factors;
use crate::lower::law::Distribution;
use mcmc_core::expr::{Decomposition, Expr, Fold, Graph, Op, Source, reachable, rewrite};
use mcmc_core::family::End;
use mcmc_core::ir::{Control, Model, Statement, variables_in};

/// The most conditions on data that one term is split on.
const MOST_SPLITS: usize = 8;

type Outcome<T> = Result<T, String>;

pub struct Information<'a, 'g> {
    pub model: &'a Model<Expr<'g>>,
    pub graph: &'g Graph,
    pub variable: usize,
    pub likelihoods: &'a [(&'a Statement<Expr<'g>>, Distribution<'g>)],
}

/// One term, in each run of some blocks.
#[derive(Clone)]
struct Term<'g> {
    blocks: Vec<Control<Expr<'g>>>,
    weight: Expr<'g>,
    direction: Expr<'g>,
}

impl<'g> Term<'g> {
    /// Whether an expression has one value in each run, which it has not if a fold runs its counter.
    fn has_in_scope(&self, expr: Expr<'g>) -> bool {
        expr.free_counters().iter().all(|&tag| self.counts(tag))
    }

    fn counts(&self, tag: u32) -> bool {
        self.blocks.iter().any(|block| matches!(*block, Control::Loop { counter, .. } if counter == tag))
    }

    fn varies(&self, factors: &Factors<'g>) -> bool {
        factors.0.iter().any(|factor| factor.0.free_counters().into_iter().any(|tag| self.counts(tag)))
    }

    /// The total of a value over the runs. Their counters are renamed, since the prior may be in the same loops.
    fn total(&self, value: Expr<'g>) -> Expr<'g> {
        self.blocks.iter().rev().fold(value, |value, block| match *block {
            Control::Loop { counter, from, to } => {
                value.graph().fold(Fold::Sum, (from, to), |k| value.with_counter(counter, k))
            }
            Control::When(condition) => condition.select(value, 0.0),
        })
    }

    /// Terms with no `if` on data left between branches that read unknowns.
    fn split(self, depth: usize, into: &mut Vec<Self>) {
        let is_choice = |node: &Expr<'g>| {
            node.op() == Op::Select
                && node.is_random()
                && !node.arg(0).is_random()
                && self.has_in_scope(node.arg(0))
        };
        let found = reachable(&[self.weight, self.direction]).into_iter().find(is_choice);
        let Some(condition) = found.map(|node| node.arg(0)).filter(|_| depth < MOST_SPLITS) else {
            return into.extend((!self.direction.is(0.0)).then_some(self));
        };
        for (branch, holds) in [(1, condition), (2, !condition)] {
            let taken = rewrite(&[self.weight, self.direction], |node, args| {
                (node.op() == Op::Select && node.arg(0) == condition).then(|| args[branch])
            });
            let blocks = [&self.blocks[..], &[Control::When(holds)]].concat();
            Self { blocks, weight: taken[0], direction: taken[1] }.split(depth + 1, into);
        }
    }
}

impl<'g> Information<'_, 'g> {
    fn is_read(&self, node: Expr<'g>) -> bool {
        node.op() == Op::Element(Source::Variable(self.variable as u32))
    }

    fn element(&self, index: &[Expr<'g>]) -> Expr<'g> {
        self.graph.leaf(
            Op::Element(Source::Variable(self.variable as u32)),
            index,
            self.model.variables[self.variable].bounds,
            true,
        )
    }

    /// New counters for an index.
    fn stand_ins(&self, count: usize) -> (Vec<u32>, Vec<Expr<'g>>) {
        (0..count)
            .map(|_| self.graph.counter(self.graph.constant(0.0), self.graph.constant(f64::INFINITY)))
            .unzip()
    }

    /// The one element that each row of a likelihood reads, if it reads only one.
    fn only_read(&self, statement: &Statement<Expr<'g>>, d: &Distribution<'g>) -> Option<Expr<'g>> {
        let [read] =
            reachable(&d.args).into_iter().filter(|&node| self.is_read(node)).collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let is_counted = |tag: &u32| {
            let mut scopes = self.model.path(statement.scope).into_iter();
            scopes.any(|scope| matches!(self.model.scopes[scope].control, Control::Loop { counter, .. } if counter == *tag))
        };
        read.free_counters().iter().all(is_counted).then_some(read)
    }

    /// The terms of the information on the element at an index. If it `is_alone`, they may be in it alone.
    fn terms(&self, index: &[Expr<'g>], is_alone: bool) -> Outcome<Vec<Term<'g>>> {
        let (zero, own, mut terms) = (self.graph.constant(0.0), self.element(index), Vec::new());
        let is_it = |read: Expr<'g>| {
            read.args().iter().zip(index).fold(zero + 1.0, |all, (&a, &b)| all.and(a.equals(b)))
        };
        for (statement, d) in self.likelihoods {
            let mut blocks: Vec<_> = self
                .model
                .path(statement.scope)
                .into_iter()
                .map(|scope| self.model.scopes[scope].control.clone())
                .collect();
            let (law, only) = (&d.family.law, self.only_read(statement, d).filter(|_| is_alone));
            let args: Vec<_> =
                d.args.iter().map(|&arg| only.map_or(arg, |read| arg.replace(read, own))).collect();
            blocks.extend(only.map(|read| Control::When(is_it(read))));
            let slope = |expr: Expr<'g>| expr.tangent(|node| self.is_read(node).then(|| is_it(node)));
            let parts = if let End::Length(..) = law.high {
                // Few values: the mean square of the score.
                let to = law.high.of(self.graph, &args) + 1.0;
                let (counter, y) = self.graph.counter(zero, to);
                blocks.push(Control::Loop { counter, from: zero, to });
                let ln_density = (law.ln_density)(y, &args);
                slope(ln_density).map(|score| vec![(ln_density.exp(), score)])
            } else {
                args.iter()
                    .map(|&arg| slope(arg))
                    .collect::<Option<Vec<_>>>()
                    .and_then(|slopes| (law.information)(&args, &slopes))
            };
            let parts = parts.filter(|_| !d.weight.is_some_and(Expr::is_random));
            for (weight, direction) in parts.ok_or_else(|| {
                format!("the Fisher information of `{}` on it has no closed form", statement.text)
            })? {
                Term {
                    blocks: blocks.clone(),
                    weight: d.weight.map_or(weight, |times| times * weight),
                    direction,
                }
                .split(0, &mut terms);
            }
        }
        terms.retain(|term| {
            !term.blocks.iter().any(|block| matches!(block, Control::When(condition) if condition.is(0.0)))
        });
        let is_observed = |node: Expr| {
            self.model
                .observed_fields()
                .iter()
                .any(|&field| node.op() == Op::Element(Source::Field(field as u32)))
        };
        let is_picked =
            |block: &Control<Expr>| matches!(block, Control::When(condition) if condition.is_random());
        match terms.iter().find(|term| (term.weight * term.direction).any(is_observed) || term.blocks.iter().any(is_picked)) {
            Some(_) => Err("its information depends on observed values or on an unknown index, and their mean has no closed form".into()),
            None => Ok(terms),
        }
    }

    /// Refuses what reads any unknown but those that `is_own` accepts.
    fn refuse_others(&self, factors: &Factors<'g>, is_own: impl Fn(Expr<'g>) -> bool) -> Outcome<()> {
        let nodes = reachable(&factors.0.iter().map(|factor| factor.0).collect::<Vec<_>>());
        let is_other = |node: &Expr<'g>| {
            matches!(node.op(), Op::Element(Source::Variable(_))) && node.is_random() && !is_own(*node)
        };
        match nodes.into_iter().find(is_other).map(|node| variables_in(node).pop().expect("it is a variable"))
        {
            Some(other) if other == self.variable => {
                Err("its information depends on its other elements; `Jeffreys(k)` takes a vector whole"
                    .into())
            }
            Some(other) => Err(format!(
                "its information depends on `{}`, and not just by a factor",
                self.model.variables[other].name
            )),
            None => Ok(()),
        }
    }

    /// What is left of each term's factors, once the other unknowns that they all share have been dropped.
    fn without_others(
        &self,
        terms: &[Term<'g>],
        factors: Vec<Factors<'g>>,
        is_own: impl Fn(Expr<'g>) -> bool,
    ) -> Outcome<Vec<Factors<'g>>> {
        let parts: Vec<_> = factors
            .iter()
            .map(|all| all.split(|factor| factor.is_random() && !factor.any(&is_own)))
            .collect();
        let is_common =
            terms.iter().zip(&parts).all(|(term, (others, _))| *others == parts[0].0 && !term.varies(others));
        let left = if is_common { parts.into_iter().map(|part| part.1).collect() } else { factors };
        left.iter().try_for_each(|factors| self.refuse_others(factors, &is_own)).map(|()| left)
    }

    /// The log of the prior of one element.
    pub fn of_scalar(&self, index: &[Expr<'g>]) -> Outcome<Expr<'g>> {
        let (tags, stand_ins) = self.stand_ins(index.len());
        let general: Vec<_> = index
            .iter()
            .zip(stand_ins)
            .map(|(&k, stand_in)| if k.as_constant().is_some() { k } else { stand_in })
            .collect();
        let (terms, own, zero) =
            (self.terms(&general, true)?, self.element(&general), self.graph.constant(0.0));
        // A read whose index is not plainly another's may be this element.
        let may_be_own = |node: Expr<'g>| {
            self.is_read(node) && node.args().iter().zip(&general).all(|(&a, &b)| !a.equals(b).is(0.0))
        };
        let factors: Vec<_> =
            terms.iter().map(|term| Factors::of([(term.weight, 1.0), (term.direction, 2.0)])).collect();
        let owns: Vec<_> = factors.iter().map(|all| all.split(|factor| factor.any(may_be_own)).0).collect();
        let Some(first) = owns.first() else { return Err("no data depend on it smoothly".into()) };
        let ln_information = if terms.iter().zip(&owns).all(|(term, own)| own == first && !term.varies(own)) {
            self.refuse_others(first, |node| node == own)?;
            first.ln(zero)
        } else {
            let left = self.without_others(&terms, factors, |node| node == own)?;
            self.graph
                .sum(
                    &terms
                        .iter()
                        .zip(left)
                        .map(|(term, factors)| term.total(factors.ln(zero).exp()))
                        .collect::<Vec<_>>(),
                )
                .ln()
        };
        Ok(tags
            .into_iter()
            .zip(index)
            .fold(0.5 * ln_information, |density, (tag, &k)| density.with_counter(tag, k)))
    }

    /// The log of the prior of a vector.
    pub fn of_vector(&self, outer: &[Expr<'g>], size: Expr<'g>) -> Outcome<Expr<'g>> {
        let ((tags, index), zero) = (self.stand_ins(outer.len() + 1), self.graph.constant(0.0));
        let at = |expr: Expr<'g>, k: Expr<'g>| expr.with_counter(tags[outer.len()], k);
        let density = if self.likelihoods.iter().all(|(statement, d)| self.only_read(statement, d).is_some())
        {
            let each = self.of_scalar(&index)?;
            self.graph.sum_below(size, |k| at(each, k))
        } else {
            let terms = self.terms(&index, false)?;
            if !terms.iter().any(|term| {
                [term.weight, term.direction].iter().any(|part| part.any(|node| self.is_read(node)))
            }) {
                return Ok(zero);
            }
            terms.iter().try_for_each(|term| {
                self.refuse_others(&Factors(vec![(term.direction, 1.0)]), |node| self.is_read(node))
            })?;
            // The weight takes the factors that the directions of all elements share, so that tails cancel.
            let directions = terms.iter().map(|term| {
                term.direction.split_factors(|factor| factor.free_counters().contains(&tags[outer.len()]))
            });
            let (directions, shared): (Vec<_>, Vec<_>) = directions.unzip();
            let weights = terms
                .iter()
                .zip(shared)
                .map(|(term, shared)| Factors::of([(term.weight, 1.0), (shared, 2.0)]))
                .collect();
            let weights = self.without_others(&terms, weights, |node| self.is_read(node))?;
            let entry = |a, b| {
                let each = terms.iter().zip(&weights).zip(&directions);
                self.graph.sum(
                    &each
                        .map(|((term, weight), &d)| {
                            term.total((at(d, a) * at(d, b)).weigh(weight.ln(zero).exp()))
                        })
                        .collect::<Vec<_>>(),
                )
            };
            let root = self.graph.matrix(size, entry).decomposed(Decomposition::Cholesky);
            self.graph.sum_below(size, |k| root.part(&[k, k]).ln())
        };
        Ok(tags.into_iter().zip(outer).fold(density, |density, (tag, &k)| density.with_counter(tag, k)))
    }

    /// On a simplex it is Dirichlet(½), if the likelihood takes it as its probabilities and in no other way.
    pub fn check_simplex(&self) -> Outcome<()> {
        let is_direct = |d: &Distribution<'g>| {
            let last = d.args.last().map(|&last| if last.is_array() { last.arg(1) } else { last });
            d.family.takes(mcmc_core::family::Domain::Simplex)
                && last.is_some_and(|last| self.is_read(last) && !last.args().iter().any(|k| k.is_random()))
        };
        match self.likelihoods.iter().find(|(_, d)| !is_direct(d)) {
            Some((statement, _)) => Err(format!(
                "it is a vector of probabilities, but `{}` does not take it as it is",
                statement.text
            )),
            None => Ok(()),
        }
    }
}
