//! Sums a likelihood over the segments that a subset cuts its rows into, in a time free of the rows.
//!
//! Where a row's log density is Σ data × a function of its segment's unknowns, a segment's total of
//! each kind of data is the difference of two running totals. The factor then has a row for each
//! segment, which reads that segment's unknowns directly. So those are conjugate wherever they would
//! be with the cuts known, and can be integrated out (as in Fearnhead 2006).

mod separate;

use crate::plan::posterior::{Factor, Posterior, Unknown};
use crate::store::{Batch, Region, Store, Values};
use mcmc_core::expr::{Binary, Expr, Interval, Op, reachable_through};
use separate::Separator;
use std::rc::Rc;

/// The widest range of cuts for which the rows before each value are tabulated.
const MOST_VALUES: f64 = 2e7;

/// How many cuts are at or before a time.
struct Count<'g> {
    node: Expr<'g>,
    time: Expr<'g>,
    /// How many cuts there can be. With a row for each: the cut, and whether it is present.
    most: usize,
    cut: Expr<'g>,
    is_present: Expr<'g>,
    ends: [f64; 2],
}

/// Restates each factor that it can, and returns the regions that the new ones read.
pub fn restate(posterior: &mut Posterior) -> Vec<Region> {
    let mut regions = Vec::new();
    for number in 0..posterior.factors.len() {
        let factor = posterior.factors[number];
        let nodes = reachable_through(&[factor.density], Expr::is_random).into_iter().rev();
        let Some(count) =
            nodes.filter(|_| factor.prior_of.is_none()).find_map(|node| Count::of(posterior, node))
        else {
            continue;
        };
        let Some((new, centres)) = count.summed(posterior.store, &factor) else { continue };
        let read: Vec<_> =
            posterior.store.reads(&[new.density, count.node]).into_iter().map(|(region, _)| region).collect();
        regions.extend(read);
        posterior.factors[number] = new;
        for unknown in &mut posterior.unknowns {
            if let Some(&(_, centre)) = centres.iter().find(|(region, _)| *region == unknown.region) {
                *unknown = Rc::new(Unknown { centre, ..(**unknown).clone() });
            }
        }
    }
    regions
}

impl<'g> Count<'g> {
    fn of(posterior: &Posterior<'_, 'g>, node: Expr<'g>) -> Option<Self> {
        let terms = if node.op() == Op::Sum { node.args().to_vec() } else { vec![node] };
        let parts = terms.into_iter().map(|term| {
            let is_masked = term.op() == Op::Select && term.arg(2).is(0.0);
            let (is_present, test) =
                if is_masked { (term.arg(0), term.arg(1)) } else { (term.constant(1.0), term) };
            let (cut, time) = test.parts(Binary::LessOrEqual)?;
            Some(((cut, is_present), time))
        });
        let (cuts, times): (Vec<_>, Vec<_>) = parts.collect::<Option<_>>()?;
        let (time, read) = (times[0], cuts[0].0.op());
        let subset = posterior
            .unknowns
            .iter()
            .find(|unknown| unknown.is_subset() && read == Op::Read(unknown.region))?;
        let [low, high] =
            subset.priors[0].prior.sorted_between?.map(|end| posterior.store.settled(end).as_constant());
        // They must be one whole subset, in order, of which those that are present come first.
        let is_whole = cuts.len() == subset.len()
            && posterior.bound.layouts[subset.variable].shape.rank() == 1
            && cuts.iter().zip(0..).all(|((cut, _), k)| cut.op() == read && cut.arg(0).is(f64::from(k)));
        let masks: Option<Vec<_>> = cuts
            .iter()
            .skip_while(|(_, is)| is.is(1.0))
            .map(|(_, is)| is.parts(Binary::Less).and_then(|(turn, end)| Some((turn.as_constant()?, end))))
            .collect();
        let (masks, store) = (masks?, posterior.store);
        let is_nested = masks.windows(2).all(|pair| pair[0].0 < pair[1].0 && pair[0].1 == pair[1].1)
            && cuts.iter().all(|(_, is)| !is.varies_by_row());
        let turns =
            std::iter::repeat_n(f64::MIN, cuts.len() - masks.len()).chain(masks.iter().map(|mask| mask.0));
        let is_present = store.column(turns).less(masks.first().map_or(store.constant(0.0), |mask| mask.1));
        let (most, cut) = (cuts.len(), store.read(subset.region, store.positions(0..subset.len())));
        let is_on_rows =
            time.varies_by_row() && !time.is_random() && times.iter().all(|&other| other == time);
        (is_whole && is_nested && is_on_rows && high? - low? < MOST_VALUES).then_some(Self {
            node,
            time,
            most,
            cut,
            is_present,
            ends: [low?, high?],
        })
    }

    /// A region that holds the first row of each segment, and then the number of rows.
    fn borders(&self, store: &Store<'g>, times: &Values, order: &[usize]) -> Region {
        let ([low, high], region) =
            (self.ends, store.region(self.most + 2, Interval::new(0.0, order.len() as f64)));
        let (mut before, rows) = (0, order.len() as f64);
        let table = (low as i64..=high as i64).map(|value| {
            before += order[before..].iter().take_while(|&&row| times.at(row) < value as f64).count();
            before as f64
        });
        let inner = self.is_present.select(store.lookup(table, self.cut - low), rows);
        let outer = Batch::set(2, region, store.positions([0, self.most + 1]), store.column([0.0, rows]));
        store.derive(region, [Batch::set(self.most, region, store.positions(1..=self.most), inner), outer]);
        region
    }

    /// The factor with a row for each segment, and a value near which each location is.
    fn summed(&self, store: &Store<'g>, factor: &Factor<'g>) -> Option<(Factor<'g>, Vec<(Region, f64)>)> {
        let (segments, times) = (self.most + 1, store.values(self.time));
        let stand_in = store.graph.target(Interval::new(0.0, self.most as f64));
        let mut order: Vec<usize> = (0..factor.rows).collect();
        order.sort_by(|&a, &b| times.at(a).total_cmp(&times.at(b)));
        let mut separator = Separator::new(store, &order);
        let products = separator.separate(
            store.substitute(&[factor.density], |node| (node == self.node).then_some(stand_in))[0],
        )?;
        let borders = self.borders(store, &times, &order);
        let [first, end] = [0, 1].map(|side| store.read(borders, store.positions(side..side + segments)));
        let term = |(data, function): (Expr<'g>, Expr<'g>)| {
            let (data, each) = (store.settled(data), store.positions(0..segments));
            let values = store.values(data);
            let running = order.iter().scan(0.0, |total, &row| {
                *total += values.at(row);
                Some(*total)
            });
            let total = if data.varies_by_row() {
                let last = store.lookup([0.0].into_iter().chain(running), end);
                last - last.with_args(&[first])
            } else {
                data * (end - first).at_least(0.0)
            };
            data.bounds().is_finite().then(|| {
                total.weigh(store.substitute(&[function], |node| (node == stand_in).then_some(each))[0])
            })
        };
        let terms: Vec<_> = products.into_iter().map(term).collect::<Option<_>>()?;
        Some((factor.rewritten(segments, store.graph.sum(&terms)), separator.centres))
    }
}
