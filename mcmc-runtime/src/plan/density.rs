//! Compiles the density of some unknowns, given the rest, for an update to use.

use super::coordinates::Coordinates;
use super::posterior::{Factor, Holder, OUTSIDE, Posterior, Unknown};
use super::tiers::Tiers;
use crate::numeric::LANES;
use crate::store::{Batch, Region, Term, monomials};
use crate::tape::{Program, Request};
use mcmc_core::conjugacy::Space;
use mcmc_core::expr::{Interval, Op};
use mcmc_core::ir::Fault;
use std::ops::Range;
use std::rc::Rc;

/// Programs over a set of coordinates, and the slots that they use.
pub struct Density {
    pub position: Range<usize>,
    /// The slot of the unknown that each coordinate stands for.
    pub elements: Vec<usize>,
    /// The coordinates of bounded unknowns that other priors depend on.
    pub scales: Vec<usize>,
    /// The coordinates that are not simply their unknowns' values.
    pub transformed: Vec<usize>,
    /// How many coordinates, at the end, are about standard normal whatever the others are.
    pub scores: usize,
    pub landmarks: Vec<f64>,
    /// One slot, or one for each coordinate if they are independent.
    pub value: Range<usize>,
    /// Takes the totals that only other unknowns change. It must run whenever those have moved.
    pub prepare: Program,
    pub evaluate: Program,
    pub tiers: Tiers,
    pub constrain: Program,
    pub unconstrain: Program,
    /// Whether the coordinates must be found again before each step: because other unknowns move
    /// their map, or because they are drawn.
    pub is_anchored: bool,
    /// Evaluates too, and fills these slots.
    pub gradient: Option<(Program, Range<usize>)>,
    pub tuning: Option<Tuning>,
    /// Fills a slot for each coordinate, with NaN if its element is absent and will be drawn afresh anyway.
    pub presence: Option<(Program, Vec<usize>)>,
    /// Counts, in a slot for each statement, the rows whose arguments are outside their domains.
    pub faults: Option<(Program, Range<usize>)>,
    /// Draws the unknowns from their priors, where that is possible.
    pub scatter: Program,
}

/// The parameters of the coordinates that warm-up sets, and a program that measures them from the unknowns.
pub struct Tuning {
    pub slots: Range<usize>,
    pub measure: Program,
    pub measured: Range<usize>,
}

impl<'g> Posterior<'_, 'g> {
    /// The joint density of some unknowns. If `is_complete`, it keeps the terms that are free of them.
    pub fn joint_density(
        &self,
        unknowns: &[Rc<Unknown<'g>>],
        coordinates: &Coordinates<'g>,
        is_complete: bool,
    ) -> Density {
        let mut terms: Vec<Factor> =
            self.factors.iter().flat_map(|factor| factor.reduced(self.store)).collect();
        if !is_complete {
            let holders = unknowns
                .iter()
                .flat_map(|unknown| self.holders_among(&terms, unknown.region, &unknown.positions));
            let mut numbers: Vec<usize> = holders.map(|holder| holder.number).collect();
            numbers.sort_unstable();
            numbers.dedup();
            terms = numbers.into_iter().map(|number| terms[number]).collect();
        }
        let zero = self.store.constant(0.0);
        let terms = terms.iter().map(|factor| Term { rows: factor.rows, group: zero, value: factor.density });
        let jacobian = coordinates.jacobian.iter().flat_map(|term| self.store.terms(term.rows, term.value));
        let mut density = self.compile(coordinates, terms.chain(jacobian).collect(), 1, true, !is_complete);

        let is_scale = |unknown: &&Rc<Unknown<'g>>| {
            let is_child = |holder: &Holder| holder.factor.prior_of.is_some_and(|id| id != unknown.id);
            unknown.space != Ok(Space::Line) && self.holders(unknown).iter().any(is_child)
        };
        let scales: Vec<Region> = unknowns.iter().filter(is_scale).map(|unknown| unknown.region).collect();
        density.scales = (0..coordinates.elements.len())
            .filter(|&k| coordinates.scores == 0 && scales.contains(&coordinates.elements[k].0))
            .collect();

        let draws = unknowns.iter().flat_map(|unknown| {
            unknown.priors.iter().filter_map(|rows| {
                Some(Batch::set(rows.rows, unknown.region, rows.position, rows.prior.draw?))
            })
        });
        if is_complete {
            density.landmarks = self.landmarks();
            let regions: Vec<Region> = unknowns.iter().map(|unknown| unknown.region).collect();
            density.scatter =
                Request { definitions: &draws.collect::<Vec<_>>(), regions: &regions, ..Request::default() }
                    .compile(self.store);
        }
        density
    }

    /// The factors that read some unknowns, as a density with no coordinates. It is found from the state as that is.
    pub fn density_of(&self, unknowns: &[Rc<Unknown<'g>>]) -> Density {
        let elements = unknowns.iter().flat_map(|unknown| self.store.slots(unknown.region)).collect();
        Density {
            elements,
            ..self.density_in(&unknowns.iter().map(|unknown| unknown.region).collect::<Vec<_>>())
        }
    }

    /// The same for the factors that read some regions.
    pub fn density_in(&self, regions: &[Region]) -> Density {
        let reads_them = |factor: &Factor<'g>| self.store.depends(factor.density, regions);
        let factors = self
            .factors
            .iter()
            .copied()
            .filter(reads_them)
            .flat_map(|factor| factor.reduced(self.store))
            .filter(reads_them);
        let terms = factors.map(|factor| Term {
            rows: factor.rows,
            group: self.store.constant(0.0),
            value: factor.density,
        });
        self.compile(&Coordinates::joint(self, &[]), terms.collect(), 1, false, false)
    }

    /// The density of each of some elements, from the rows that read it. If they are not
    /// independent, it is their one joint density.
    pub fn separate_density(
        &self,
        unknown: &Unknown<'g>,
        positions: &[usize],
        are_independent: bool,
    ) -> Density {
        let (store, zero) = (self.store, self.store.constant(0.0));
        let coordinates = Coordinates::separate(self, unknown, positions);
        let order: Vec<usize> = coordinates.elements.iter().map(|&(_, position)| position).collect();
        let places = self.places(unknown.region, &order);
        let mut terms = coordinates.jacobian.clone();
        for holder in self.holders_among(&self.factors, unknown.region, positions) {
            let Factor { rows, density, .. } = holder.factor;
            if holder.is_indirect || !holder.picked.is_empty() {
                terms.push(Term { rows, group: zero, value: density });
                continue;
            }
            let owner = |row: usize| {
                holder.fixed.iter().map(|(_, at)| places[at.position(row)]).find(|&place| place != OUTSIDE)
            };
            let (rows, owners): (Vec<usize>, Vec<usize>) =
                (0..rows).filter_map(|row| Some((row, owner(row)?))).unzip();
            terms.push(Term {
                rows: rows.len(),
                group: store.positions(owners),
                value: store.take(&[density], &rows)[0],
            });
        }
        let terms =
            terms.into_iter().map(|term| if are_independent { term } else { Term { group: zero, ..term } });
        let holds_any = |term: &Term<'g>| store.depends(term.value, &[unknown.region, coordinates.region]);
        let terms = terms.flat_map(|term| store.grouped_terms(term)).filter(holds_any).collect();
        let shown = self.bound.layouts[unknown.variable]
            .shown
            .filter(|_| !are_independent && self.refreshment().is_some());
        let presence = shown.map(|region| {
            (
                Request { regions: &[region], ..Request::default() }.compile(store),
                order.iter().map(|position| store.slots(region).start + position).collect(),
            )
        });
        Density {
            presence,
            ..self.compile(
                &coordinates,
                terms,
                if are_independent { positions.len() } else { 1 },
                false,
                true,
            )
        }
    }

    fn compile(
        &self,
        coordinates: &Coordinates<'g>,
        terms: Vec<Term<'g>>,
        outputs: usize,
        has_gradient: bool,
        hoists: bool,
    ) -> Density {
        let store = self.store;
        let value = store.region(outputs, Interval::ANYTHING);
        let (terms, totals) = if hoists { self.hoisted(coordinates, terms) } else { (terms, Vec::new()) };
        let mut results =
            store.additions(value, terms.into_iter().map(|term| coordinates.inlined(store, term)));
        if results.is_empty() {
            results.push(Batch::add(1, value, store.constant(0.0), store.constant(0.0)));
        }
        let definitions = &coordinates.constrain;
        let regions: Vec<Region> = definitions.iter().map(|batch| batch.writes[0].region).collect();
        let program = |results: &[Batch<'g>], gradient| {
            Request { definitions, results, gradient, ..Request::default() }.compile(store)
        };
        let roots: Vec<_> = definitions.iter().flat_map(Batch::roots).collect();
        let tuning = coordinates.tuning.as_ref();
        let is_own = |region: Region| {
            region == coordinates.region || tuning.is_some_and(|(tuning, ..)| *tuning == region)
        };
        let evaluate = program(&results, None);
        Density {
            position: store.slots(coordinates.region),
            elements: coordinates
                .elements
                .iter()
                .map(|&(region, position)| store.slots(region).start + position)
                .collect(),
            scales: Vec::new(),
            transformed: coordinates.transformed.clone(),
            scores: coordinates.scores,
            landmarks: Vec::new(),
            prepare: Request { results: &totals, ..Request::default() }.compile(store),
            value: store.slots(value),
            tiers: Tiers::new(self, (&results, &evaluate), &regions, |results| program(results, None)),
            evaluate,
            constrain: Request { definitions, regions: &regions, ..Request::default() }.compile(store),
            unconstrain: Request { results: &coordinates.unconstrain, ..Request::default() }.compile(store),
            is_anchored: store.reads(&roots).iter().any(|&(region, _)| !is_own(region))
                || coordinates
                    .unconstrain
                    .iter()
                    .any(|batch| batch.writes[0].value.any(|node| matches!(node.op(), Op::Noise(..)))),
            gradient: has_gradient.then(|| {
                (program(&results, Some(coordinates.region)), store.slots(store.adjoint(coordinates.region)))
            }),
            tuning: tuning.map(|(slots, measured, batches)| Tuning {
                slots: store.slots(*slots),
                measure: Request { results: batches, ..Request::default() }.compile(store),
                measured: store.slots(*measured),
            }),
            faults: self
                .fault_counts()
                .map(|(region, batches)| (program(&batches, None), store.slots(region))),
            presence: None,
            scatter: Program::default(),
        }
    }

    /// Takes sums that are free of the coordinates out of the terms, such as the squared residuals
    /// under a scale. Returns the new terms, and the batches that compute those sums.
    fn hoisted(
        &self,
        coordinates: &Coordinates<'g>,
        terms: Vec<Term<'g>>,
    ) -> (Vec<Term<'g>>, Vec<Batch<'g>>) {
        let store = self.store;
        let moving: Vec<Region> = coordinates
            .constrain
            .iter()
            .map(|batch| batch.writes[0].region)
            .chain([coordinates.region])
            .collect();
        let (mut kept, mut totals) = (Vec::new(), Vec::new());
        for term in terms {
            match monomials(term.value, false)[..] {
                [part]
                    if term.rows > LANES
                        && !term.group.varies_by_row()
                        && !store.depends(part.atom, &moving) =>
                {
                    let (region, zero) = (store.region(1, Interval::ANYTHING), store.constant(0.0));
                    totals.push(Batch::add(term.rows, region, zero, part.weight.weigh(part.atom)));
                    kept.push(Term { rows: 1, value: store.read(region, zero).weigh(part.scale), ..term });
                }
                _ => kept.push(term),
            }
        }
        (kept, Batch::merged(totals))
    }

    /// Batches that count failed checks on arguments, if any can fail on the unknowns that remain.
    fn fault_counts(&self) -> Option<(Region, Vec<Batch<'g>>)> {
        let store = self.store;
        let mut terms = Vec::new();
        for piece in &self.bound.pieces {
            for check in piece
                .statement
                .checks
                .iter()
                .filter(|check| matches!(check.fault, Fault::Domain | Fault::Invalid))
            {
                if store.reads(&[check.holds]).iter().all(|&(region, read)| self.can_read(region, read)) {
                    let fails = check.holds.possible().less(1.0);
                    terms.push(Term {
                        rows: piece.runs.len(),
                        group: store.constant(piece.number as f64),
                        value: fails,
                    });
                }
            }
        }
        let region = (!terms.is_empty())
            .then(|| store.region(self.bound.model.statements.len(), Interval::NON_NEGATIVE))?;
        Some((region, store.additions(region, terms)))
    }
}
