//! Sums out a discrete unknown with few values, and draws it back.
//!
//! Its elements must be independent given the rest, or linked in chains or trees. The sum is then
//! the forward algorithm on the log scale, and the draw is backward sampling (Chib 1996).

use super::{ExactDraw, Outcome};
use crate::plan::posterior::{OUTSIDE, Posterior, PriorRows, Unknown};
use crate::store::{Batch, Store, Term, Write};
use crate::update::Method;
use mcmc_core::expr::{Expr, Interval, Noise, Op};
use std::rc::Rc;

/// Up to this many values, each gets an expression of its own. Past it, each gets rows.
const FEW_VALUES: usize = 16;
/// The most values of linked elements; the work grows as its square.
const MOST_LINKED_VALUES: usize = 24;
const MOST_VALUES: f64 = 4096.0;
/// The most rows that trying each of many values may give.
const MOST_EXPANDED_ROWS: usize = 4_000_000;

/// Rows of a factor that read one element each, or two.
struct Part<'g> {
    rows: usize,
    density: Expr<'g>,
    /// Each read, with the place of its element in each row.
    reads: Vec<(Expr<'g>, Vec<usize>)>,
}

pub fn integrate<'g>(posterior: &mut Posterior<'_, 'g>, unknown: &Rc<Unknown<'g>>) -> Outcome<ExactDraw<'g>> {
    let (store, (low, high)) = (posterior.store, unknown.hull());
    if !(0.0..MOST_VALUES).contains(&(high - low)) {
        return Err("it has too many values to sum over".into());
    }
    let values: Vec<f64> = (0..=(high - low) as usize).map(|k| low + k as f64).collect();
    let places = posterior.places(unknown.region, &unknown.positions);
    let holders = posterior.holders(unknown);
    let (mut single, mut linked, mut factors) = (Vec::new(), Vec::new(), Vec::new());
    for holder in &holders {
        if holder.is_indirect || !holder.picked.is_empty() || holder.fixed.len() > 2 {
            return Err(format!(
                "`{}` ties too many of its elements together to sum over them",
                posterior.text(&holder.factor)
            ));
        }
        for (rows, landing) in holder.by_pattern(&places) {
            let reads = landing.iter().map(|&k| {
                (holder.fixed[k].0, rows.iter().map(|&row| places[holder.fixed[k].1.position(row)]).collect())
            });
            let part =
                Part { rows: holder.factor.rows, density: holder.factor.density, reads: reads.collect() }
                    .with_rows(store, &rows);
            match part.reads.len() {
                0 => factors.push(holder.factor.rewritten(part.rows, part.density)),
                1 => single.push(part),
                _ => linked.push(part),
            }
        }
    }
    // The sum runs over the widest range, and a prior's density takes its own fixed ends for granted.
    for PriorRows { rows, position, prior, .. } in &unknown.priors {
        let ([least, most], read, at) =
            (prior.fixed_ends(), store.read(unknown.region, *position), store.values(*position));
        if !(least.is(low) && most.is(high)) {
            let density =
                least.less_or_equal(read).and(read.less_or_equal(most)).select(0.0, f64::NEG_INFINITY);
            single.push(Part {
                rows: *rows,
                density,
                reads: vec![(read, (0..*rows).map(|row| places[at.position(row)]).collect())],
            });
        }
    }
    let rows: usize = single.iter().map(|part| part.rows).sum::<usize>().max(unknown.len());
    if (values.len() > FEW_VALUES && rows * values.len() > MOST_EXPANDED_ROWS)
        || (!linked.is_empty() && values.len() > MOST_LINKED_VALUES)
    {
        return Err("summing over all its values would cost too much".into());
    }
    let parents =
        parents(unknown.len(), &linked).ok_or("its elements are linked in loops, not in a chain")?;
    let sum = Summation { store, unknown, values };
    let weights = sum.own_weights(&single);
    let (roots, total, batches) =
        if linked.is_empty() { sum.independent(&weights) } else { sum.linked(&weights, linked, &parents) };

    let prior = posterior.factors.iter().chain(holders.iter().map(|holder| &holder.factor)).next_back();
    factors.extend(prior.map(|source| source.rewritten(roots, total)));
    let reason = match (roots == unknown.len(), unknown.len()) {
        (true, 1) => format!("it has only {} values", sum.values.len()),
        (true, _) => "its elements are independent given the rest".into(),
        (false, _) => "its elements form a Markov chain, which the forward algorithm sums over".into(),
    };
    let unknowns = vec![unknown.clone()];
    posterior.eliminate(&unknowns, &holders.iter().map(|holder| holder.number).collect::<Vec<_>>(), factors);
    Ok(ExactDraw { unknowns, method: Method::SummedOut, reason, batches, audit: None })
}

impl<'g> Part<'g> {
    /// The part with only these rows of its expressions. The places are the caller's to match.
    fn with_rows(mut self, store: &Store<'g>, rows: &[usize]) -> Self {
        if rows.len() != self.rows {
            let roots: Vec<_> = self.reads.iter().map(|(read, _)| *read).chain([self.density]).collect();
            let taken = store.take(&roots, rows);
            self.reads.iter_mut().zip(&taken).for_each(|((read, _), &new)| *read = new);
            (self.rows, self.density) = (rows.len(), taken[roots.len() - 1]);
        }
        self
    }
}

/// For each element, the one that its sum is passed to, if the links form a forest that can be
/// summed from the first element to the last, or from the last to the first.
fn parents(count: usize, linked: &[Part]) -> Option<Vec<usize>> {
    let links = || linked.iter().flat_map(|part| part.reads[0].1.iter().zip(&part.reads[1].1));
    [true, false].into_iter().find_map(|is_forwards| {
        let mut parents = vec![OUTSIDE; count];
        for (&a, &b) in links() {
            let (child, parent) = if (a < b) == is_forwards { (a, b) } else { (b, a) };
            if a == b || ![OUTSIDE, parent].contains(&std::mem::replace(&mut parents[child], parent)) {
                return None;
            }
        }
        Some(parents)
    })
}

struct Summation<'a, 'g> {
    store: &'a Store<'g>,
    unknown: &'a Unknown<'g>,
    values: Vec<f64>,
}

/// The rows and the density of the new factor, and the draws.
type Summed<'g> = (usize, Expr<'g>, Vec<Batch<'g>>);

impl<'g> Summation<'_, 'g> {
    fn with_values(&self, density: Expr<'g>, settings: &[(Expr<'g>, Expr<'g>)]) -> Expr<'g> {
        self.store.substitute(&[density], |node| {
            settings.iter().find(|(read, _)| *read == node).map(|&(_, value)| value)
        })[0]
    }

    /// For each value, its log weight in each element, from the rows that read that element alone.
    fn own_weights(&self, parts: &[Part<'g>]) -> Vec<Expr<'g>> {
        let (store, count, k) = (self.store, self.unknown.len(), self.values.len());
        if k <= FEW_VALUES {
            let groups: Vec<_> =
                parts.iter().map(|part| store.positions(part.reads[0].1.iter().copied())).collect();
            let weight = |&value: &f64| {
                let term = |(part, &group): (&Part<'g>, _)| Term {
                    rows: part.rows,
                    group,
                    value: self.with_values(part.density, &[(part.reads[0].0, store.constant(value))]),
                };
                store.total_by(count, parts.iter().zip(&groups).map(term)).possible()
            };
            return self.values.iter().map(weight).collect();
        }
        let terms = parts.iter().map(|part| {
            let (read, places) = &part.reads[0];
            let rows: Vec<usize> = (0..k).flat_map(|_| 0..part.rows).collect();
            let taken = store.take(&[*read, part.density], &rows);
            let values =
                store.column(self.values.iter().flat_map(|&value| std::iter::repeat_n(value, part.rows)));
            let group =
                store.positions((0..k).flat_map(|j| places.iter().map(move |place| j * count + place)));
            Term { rows: rows.len(), group, value: self.with_values(taken[1], &[(taken[0], values)]) }
        });
        let weights = store.stored(k * count, store.total_by(k * count, terms).possible());
        (0..k).map(|j| store.read(weights, store.positions(j * count..(j + 1) * count))).collect()
    }

    fn choice(&self, places: &[usize], weights: &[Expr<'g>]) -> Batch<'g> {
        let position = self.store.positions(places.iter().map(|&place| self.unknown.positions[place]));
        Batch::set(
            places.len(),
            self.unknown.region,
            position,
            self.values[0] + self.store.graph.noise(Noise::Choice, weights),
        )
    }

    fn independent(&self, weights: &[Expr<'g>]) -> Summed<'g> {
        let all: Vec<usize> = (0..self.unknown.len()).collect();
        (all.len(), self.store.graph.build(Op::LogSumExp, weights), vec![self.choice(&all, weights)])
    }

    fn linked(&self, weights: &[Expr<'g>], parts: Vec<Part<'g>>, parents: &[usize]) -> Summed<'g> {
        let (store, count, k) = (self.store, self.unknown.len(), self.values.len());
        let (roots, children): (Vec<usize>, Vec<usize>) =
            (0..count).partition(|&place| parents[place] == OUTSIDE);
        // Each part, turned so that its first read is the child.
        let mut oriented = Vec::new();
        for part in &parts {
            for (child, parent) in [(0, 1), (1, 0)] {
                let (places, others) = (&part.reads[child].1, &part.reads[parent].1);
                let rows: Vec<usize> =
                    (0..part.rows).filter(|&row| parents[places[row]] == others[row]).collect();
                if !rows.is_empty() {
                    let reads = vec![(part.reads[child].0, Vec::new()), (part.reads[parent].0, Vec::new())];
                    let link = store.positions(
                        rows.iter().map(|&row| children.partition_point(|&other| other < places[row])),
                    );
                    oriented.push((Part { reads, ..*part }.with_rows(store, &rows), link));
                }
            }
        }
        let link_weight = |child: f64, parent: f64| {
            let terms = oriented.iter().map(|(part, link)| {
                let settings =
                    [(part.reads[0].0, store.constant(child)), (part.reads[1].0, store.constant(parent))];
                Term { rows: part.rows, group: *link, value: self.with_values(part.density, &settings) }
            });
            store.total_by(children.len(), terms).possible()
        };

        // The log weight of each value of each element, given everything on the side of its children.
        let forward = store.region(k * count, Interval::REAL);
        let at = |places: &[usize], j: usize| store.positions(places.iter().map(|place| place * k + j));
        let above: Vec<usize> = children.iter().map(|&child| parents[child]).collect();
        let given: Vec<Vec<Expr>> = (self.values.iter())
            .map(|&parent| {
                (0..k)
                    .map(|j| store.read(forward, at(&children, j)) + link_weight(self.values[j], parent))
                    .collect()
            })
            .collect();
        let add = |places: &[usize], values: Vec<Expr<'g>>| {
            let writes = values.into_iter().enumerate().map(|(j, value)| Write {
                region: forward,
                position: at(places, j),
                value,
            });
            Batch::several(places.len(), true, writes.collect())
        };
        let messages = given.iter().map(|weights| store.graph.build(Op::LogSumExp, weights)).collect();
        store
            .derive(forward, [add(&(0..count).collect::<Vec<_>>(), weights.to_vec()), add(&above, messages)]);

        let at_roots: Vec<_> = (0..k).map(|j| store.read(forward, at(&roots, j))).collect();
        let parent = store.read(
            self.unknown.region,
            store.positions(above.iter().map(|&place| self.unknown.positions[place])),
        );
        let for_parent = |j: usize| {
            (1..k).fold(given[0][j], |other, p| parent.equals(self.values[p]).select(given[p][j], other))
        };
        let draws = vec![
            self.choice(&roots, &at_roots),
            self.choice(&children, &(0..k).map(for_parent).collect::<Vec<_>>()),
        ];
        (roots.len(), store.graph.build(Op::LogSumExp, &at_roots), draws)
    }
}
