//! An effect with a normal prior N(μ, 1/τ), whose μ or τ moves with it, is partly non-centred:
//! x = m + u/√(τ + I), where m = (τμ + J)/(τ + I). Warm-up sets I and J so that the likelihood is
//! about exp(Jx − ½Ix²). With I = 0 this is the usual non-centring, and with large I it is the
//! centred form; in between it removes the funnel of both (Papaspiliopoulos, Roberts and Sköld 2007).

use super::{Coordinates, Map};
use crate::plan::posterior::{OUTSIDE, Posterior, PriorRows, Unknown};
use crate::store::{Batch, Region};
use mcmc_core::conjugacy::{Kernel, Series, Space};
use mcmc_core::expr::{Expr, Interval};
use std::rc::Rc;

/// The most reads of the effect that one row of a child may have.
const MOST_READS: usize = 24;

impl<'g> Coordinates<'g> {
    /// The partly non-centred map, if the prior is normal in the value or in its log. Another family
    /// with a location and a scale is treated as the normal that has them.
    pub(super) fn non_centred(
        &mut self,
        posterior: &Posterior<'_, 'g>,
        block: &[Rc<Unknown<'g>>],
        unknown: &Unknown<'g>,
        rows: &PriorRows<'g>,
        u: Expr<'g>,
    ) -> Option<Map<'g>> {
        let (store, x) = (posterior.store, posterior.store.read(unknown.region, rows.position));
        let is_log = match unknown.space {
            _ if posterior.centred.contains(&unknown.variable) => return None,
            Ok(Space::Line) => false,
            Ok(Space::HalfLine) if rows.prior.location_scale.is_none() => true,
            _ => return None,
        };
        let outward = |y: Expr<'g>| if is_log { y.exp() } else { y };
        let inward = |x: Expr<'g>| if is_log { x.ln() } else { x };
        let [shift, curvature] = match rows.prior.location_scale {
            Some([location, scale]) => [location * scale.pow(-2.0), -0.5 * scale.pow(-2.0)],
            None => {
                // With no draw, the density may be only a part of the prior.
                rows.prior.draw?;
                let y = store.graph.target(Interval::REAL);
                let series = Series::of(rows.density.replace(x, outward(y)) + f64::from(is_log) * y, y)?;
                Kernel::fitting(Space::Line, &series.statistics().collect::<Vec<_>>())?;
                Kernel::Normal.coefficients(&series, store.constant(0.0))
            }
        };
        let others: Vec<Region> =
            block.iter().map(|other| other.region).filter(|&region| region != unknown.region).collect();
        let scale_moves = store.depends(curvature, &others);
        let is_readable = |&(region, read): &(Region, Expr<'g>)| {
            !read.arg(0).is_random() && posterior.can_read(region, read)
        };
        if !scale_moves || !store.reads(&[shift, curvature]).iter().all(is_readable) {
            return None;
        }
        let holders = posterior.holders(unknown);
        let children = || holders.iter().filter(|holder| holder.factor.prior_of != Some(unknown.id));
        if children()
            .any(|holder| holder.is_indirect || !holder.picked.is_empty() || holder.fixed.len() > MOST_READS)
        {
            return None;
        }

        // Differences of the children's density, in steps that are small beside the prior's width.
        let positions = store.values(rows.position);
        let places = posterior
            .places(unknown.region, &(0..rows.rows).map(|row| positions.position(row)).collect::<Vec<_>>());
        let step = 0.01 * (-2.0 * curvature).pow(-0.5).at_most(1.0);
        let mut sums = [Vec::new(), Vec::new()];
        for holder in children() {
            for (read, at) in &holder.fixed {
                let chosen: Vec<usize> =
                    (0..holder.factor.rows).filter(|&row| places[at.position(row)] != OUTSIDE).collect();
                let owners: Vec<usize> = chosen.iter().map(|&row| places[at.position(row)]).collect();
                let (taken, step) =
                    (store.take(&[*read, holder.factor.density], &chosen), store.take(&[step], &owners)[0]);
                let [below, above] =
                    [-step, step].map(|step| taken[1].replace(taken[0], outward(inward(taken[0]) + step)));
                for (sum, value) in sums.iter_mut().zip([2.0 * taken[1] - above - below, above - below]) {
                    sum.push(Batch::add(chosen.len(), 0, store.positions(owners.iter().copied()), value));
                }
            }
        }
        let [bend, rise] = sums.map(|mut batches| {
            let region = store.region(rows.rows, Interval::ANYTHING);
            batches.iter_mut().for_each(|batch| batch.writes[0].region = region);
            store.derive(region, batches);
            store.read(region, store.positions(0..rows.rows))
        });
        let size = store.slots(self.region).len();
        let (tuning, measured, batches) = self.tuning.get_or_insert_with(|| {
            (store.region(2 * size, Interval::REAL), store.region(2 * size, Interval::REAL), Vec::new())
        });
        let (first, second, information) =
            (u.arg(0), u.arg(0) + size as f64, (bend / step.square()).at_least(0.0));
        batches.push(Batch::set(rows.rows, *measured, first, information));
        // Far from the posterior the slope says little, so it may move the centre only a few widths.
        let (pull, reach) =
            (-2.0 * curvature * inward(x) - shift, 3.0 * (information - 2.0 * curvature).sqrt());
        let slope = (rise / (2.0 * step)).at_least(pull - reach).at_most(pull + reach);
        batches.push(Batch::set(rows.rows, *measured, second, information * inward(x) + slope));

        self.non_centred.push(unknown.id);
        let precision = store.read(*tuning, first) - 2.0 * curvature;
        let (mean, sd) = ((shift + store.read(*tuning, second)) / precision, precision.pow(-0.5));
        let y = mean + sd * u;
        Some(Map {
            value: outward(y),
            ln_slope: -0.5 * precision.ln() + f64::from(is_log) * y,
            inverse: (inward(x) - mean) / sd,
        })
    }
}
