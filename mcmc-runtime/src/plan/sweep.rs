//! Gives each unknown that was not integrated out an update.

use super::colouring::colours;
use super::coordinates::Coordinates;
use super::density::Density;
use super::posterior::Unknown;
use super::report::{Method, Step};
use super::rules::{ExactDraw, conjugate, gaussian};
use super::{FEW_CONTINUOUS, Reduced};
use crate::error::{Error, Result};
use crate::store::Region;
use crate::tape::{Program, Request};
use crate::update::{Choice, Independence, Nuts, RandomWalk, Slice};
use mcmc_core::ir::Measure;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

/// A discrete unknown is enumerated if it has few values, or its elements have few between them.
const FEW_VALUES: f64 = 32.0;
const FEW_TRIALS: f64 = 2048.0;
/// The most unknowns that a random walk can move together to much effect.
const FEW_TO_WALK: usize = 12;

/// Updates that together move every unknown that remains.
pub struct Sweep {
    pub moves: Vec<Move>,
    pub steps: Vec<Step>,
    /// Whether one joint update moves everything, and if so, whether it is NUTS.
    pub is_alone: bool,
    pub is_nuts_alone: bool,
    /// The slots that make up a draw, and the program that computes from them all that is recorded.
    pub kept: Vec<Range<usize>>,
    pub completion: Program,
    /// Slots that the completion also reads, which only warm-up changes.
    pub tuned: Range<usize>,
    /// Fills these slots with ones, unless rounding has spoilt an exact draw.
    pub audit: (Program, Vec<Range<usize>>),
}

#[derive(Clone)]
pub enum Move {
    Exact(Arc<Program>),
    /// Moves all the coordinates at once.
    Joint(Arc<Density>, Choice),
    /// Moves each coordinate alone.
    Separate(Arc<Density>, Choice),
    /// Tries each value of each coordinate, from the least up to this many.
    Enumerate(Arc<Density>, f64, usize),
}

impl Move {
    pub fn density(&self) -> Option<&Density> {
        match self {
            Self::Exact(_) => None,
            Self::Joint(density, _) | Self::Separate(density, _) | Self::Enumerate(density, ..) => {
                Some(density)
            }
        }
    }
}

type Unknowns<'g> = [Rc<Unknown<'g>>];

/// A sweep under construction.
#[derive(Default, Clone)]
struct Draft {
    moves: Vec<Move>,
    steps: Vec<Step>,
    audits: Vec<Region>,
}

impl<'g> Reduced<'_, 'g> {
    /// The density of all the continuous unknowns, and the candidate sweeps.
    pub fn sweeps(&self, recorded: &[Region]) -> Result<(Arc<Density>, Vec<Sweep>)> {
        let (discrete, continuous): (Vec<_>, Vec<_>) =
            self.core.unknowns.iter().cloned().partition(|u| u.is_discrete());
        let coordinates = Coordinates::joint(&self.core, &continuous);
        let whole = Arc::new(self.core.joint_density(&continuous, &coordinates, true));
        let (size, jump) = (whole.position.len(), self.core.discontinuity(&continuous));
        let together = |mut draft: Draft, choice: Choice, reason: String| {
            draft.push(self.step(&continuous, choice.method(), reason), [Move::Joint(whole.clone(), choice)]);
            draft
        };

        let mut base = Draft::default();
        discrete.iter().try_for_each(|unknown| self.add_discrete(&mut base, unknown))?;
        let mut drafts = Vec::new();
        let is_forced = continuous.iter().any(|unknown| self.choices.updates.contains_key(&unknown.variable));
        let wants_fit = |unknown: &Rc<Unknown>| {
            matches!(self.choices.updates.get(&unknown.variable), Some(Choice::Independence(_)))
        };
        if self.core.unknowns.iter().any(wants_fit) {
            if !continuous.iter().all(|u| wants_fit(u) || !self.choices.updates.contains_key(&u.variable))
                || !discrete.is_empty()
            {
                return Err(Error::Setting("a fitted proposal moves all the unknowns that remain, so none may be discrete or have another update".into()));
            }
            drafts.push(together(base, Independence.into(), ASKED.into()));
        } else if is_forced || size == 0 {
            drafts.push(self.one_by_one(base, &continuous)?.0);
        } else if discrete.is_empty() && size <= FEW_CONTINUOUS && whole.tuning.is_none() {
            // Random effects are left to NUTS: a sample does not show how thin a proposal is in their funnel.
            let reason = format!(
                "only {size} continuous {} left, and warm-up found a proposal that fits",
                if size == 1 { "unknown is" } else { "unknowns are" }
            );
            drafts.push(together(base.clone(), Independence.into(), reason));
            drafts.push(match jump {
                None => together(
                    base,
                    Nuts::default().into(),
                    "the density is smooth, and no fitted proposal was good enough".into(),
                ),
                Some(_) => self.one_by_one(base, &continuous)?.0,
            });
        } else {
            let (draft, exact) = self.one_by_one(base.clone(), &continuous)?;
            let gradient_helps = jump.is_none() && exact > 0;
            if !gradient_helps || 2 * exact >= size || !discrete.is_empty() {
                drafts.push(draft);
            }
            if gradient_helps {
                let why = if drafts.is_empty() {
                    "most of them have no conjugate form"
                } else {
                    "Gibbs sampling mixed too slowly in warm-up"
                };
                drafts.push(together(
                    base,
                    Nuts::default().into(),
                    format!("{size} continuous unknowns have a smooth density, and {why}"),
                ));
            }
        }
        let sweeps =
            drafts.into_iter().map(|draft| self.finish(draft, &whole, &coordinates, recorded)).collect();
        Ok((whole, sweeps))
    }

    fn finish(
        &self,
        Draft { moves, mut steps, mut audits }: Draft,
        whole: &Arc<Density>,
        coordinates: &Coordinates<'g>,
        recorded: &[Region],
    ) -> Sweep {
        let store = self.core.store;
        let mut definitions: Vec<_> = self.draws.iter().flat_map(|draw| draw.batches.clone()).collect();
        // One update of everything can leave even the map from its coordinates to the batches.
        let is_alone = matches!(&moves[..], [Move::Joint(density, _)] if Arc::ptr_eq(density, whole));
        if is_alone {
            definitions.extend(coordinates.constrain.clone());
        }
        let completion =
            Request { definitions: &definitions, regions: recorded, ..Request::default() }.compile(store);
        let mut regions: Vec<Region> = self.core.unknowns.iter().map(|unknown| unknown.region).collect();
        regions.retain(|region| completion.regions.contains(region));
        let kept = if is_alone {
            vec![whole.position.clone()]
        } else {
            regions.into_iter().map(|region| store.slots(region)).collect()
        };
        steps.extend(self.draws.iter().rev().map(exact_step));
        let is_nuts_alone = matches!(&moves[..], [Move::Joint(_, Choice::Nuts(_))]);
        let tuned = whole.tuning.as_ref().map_or(0..0, |tuning| tuning.slots.clone());
        audits.extend(self.draws.iter().filter_map(|draw| draw.audit));
        let audit = (
            Request { regions: &audits, ..Request::default() }.compile(store),
            audits.iter().map(|&region| store.slots(region)).collect(),
        );
        Sweep { moves, steps, is_alone, is_nuts_alone, kept, completion, tuned, audit }
    }

    /// Exact draws wherever there are any, and other updates for the rest. Also returns how many
    /// elements are drawn exactly.
    fn one_by_one(&self, mut draft: Draft, unknowns: &Unknowns<'g>) -> Result<(Draft, usize)> {
        let choice = |unknown: &Rc<Unknown<'g>>| self.choices.updates.get(&unknown.variable).copied();
        let mut open: Vec<_> = unknowns.iter().filter(|unknown| choice(unknown).is_none()).cloned().collect();
        let mut exact = BTreeMap::new();
        let mut add_exact = |draft: &mut Draft, draws: Vec<ExactDraw<'g>>| {
            draft.audits.extend(draws[0].audit);
            exact.extend(draws[0].unknowns.iter().map(|unknown| (unknown.id, unknown.len())));
            let program = |draw: &ExactDraw<'g>| {
                Request { results: &draw.batches, ..Request::default() }.compile(self.core.store)
            };
            draft.push(exact_step(&draws[0]), draws.iter().map(|draw| Move::Exact(Arc::new(program(draw)))));
        };
        while let Some(block) = gaussian::Block::largest(&self.core, &open)
            .filter(|block| block.size() > 1 && self.choices.allows_gaussian)
        {
            let draws = block.gibbs_in_parts(&self.core);
            if draws.is_empty() {
                break;
            }
            for draw in draws {
                open.retain(|unknown| draw.unknowns.iter().all(|drawn| drawn.id != unknown.id));
                add_exact(&mut draft, vec![draw]);
            }
        }

        let mut rest = Vec::new();
        let wants_gibbs = |unknown: &&Rc<Unknown<'g>>| matches!(choice(unknown), Some(Choice::Gibbs(_)));
        for unknown in open.iter().chain(unknowns.iter().filter(wants_gibbs)) {
            match conjugate::conditionals(&self.core, unknown) {
                Ok(sets) => {
                    if let Some(position) = sets.iter().find_map(|set| set.improper_element(self.core.store))
                    {
                        return Err(Error::Improper {
                            name: self.core.bound.name(unknown.variable, position),
                        });
                    }
                    add_exact(
                        &mut draft,
                        sets.iter().map(|set| conjugate::gibbs(&self.core, unknown, set)).collect(),
                    );
                }
                Err(reason) if wants_gibbs(&unknown) => return Err(cannot(unknown, Method::Gibbs, &reason)),
                Err(_) => rest.push(unknown.clone()),
            }
        }
        self.add_general(&mut draft, &rest)?;

        let mut asked: Vec<_> = unknowns
            .iter()
            .filter(|u| !wants_gibbs(u))
            .filter_map(|u| Some((choice(u)?, u.clone())))
            .collect();
        while let Some(&(choice, _)) = asked.first() {
            let alike: Vec<_> =
                asked.extract_if(.., |(other, _)| *other == choice).map(|(_, unknown)| unknown).collect();
            match choice.method() {
                Method::Nuts | Method::BlockRandomWalk => {
                    self.add_joint(&mut draft, &alike, choice, ASKED.into())
                }
                _ => alike
                    .iter()
                    .try_for_each(|unknown| self.add_separate(&mut draft, unknown, choice, ASKED.into()))?,
            }
        }
        Ok((draft, exact.values().sum()))
    }

    /// Updates for continuous unknowns that have no exact draw.
    fn add_general(&self, draft: &mut Draft, unknowns: &Unknowns<'g>) -> Result<()> {
        let size: usize = unknowns.iter().map(|unknown| unknown.len()).sum();
        let (simplexes, scalars): (Vec<_>, Vec<_>) =
            unknowns.iter().cloned().partition(|u| u.measure == Measure::Simplex);
        match (size, self.core.discontinuity(unknowns)) {
            (0, _) => {}
            (1, _) if simplexes.is_empty() => {
                self.add_separate(draft, &unknowns[0], Slice::default().into(), "it is one number".into())?
            }
            (_, None) => {
                self.add_joint(draft, unknowns, Nuts::default().into(), "their density is smooth".into())
            }
            (_, Some(statement)) => {
                let reason = format!("the density jumps in `{statement}`, so gradients would mislead");
                let walkers = if size <= FEW_TO_WALK { unknowns } else { &simplexes };
                if !walkers.is_empty() {
                    self.add_joint(draft, walkers, RandomWalk::joint().into(), reason.clone());
                }
                for unknown in &scalars {
                    // Many slices in step must wait for the slowest, while walks take one trial each.
                    let choice = if unknown.len() > FEW_TO_WALK {
                        RandomWalk::default().into()
                    } else {
                        Slice::default().into()
                    };
                    self.add_separate(draft, unknown, choice, reason.clone())?;
                }
            }
        }
        Ok(())
    }

    fn add_discrete(&self, draft: &mut Draft, unknown: &Rc<Unknown<'g>>) -> Result<()> {
        let (low, high) = unknown.hull();
        let count = high - low + 1.0;
        let can_enumerate = count <= FEW_VALUES || count * unknown.len() as f64 <= FEW_TRIALS;
        match self.choices.updates.get(&unknown.variable).copied() {
            None | Some(Choice::Gibbs(_)) if can_enumerate => {
                let moves =
                    self.separately(unknown).map(|density| Move::Enumerate(density, low, count as usize));
                draft.push(
                    self.step(
                        std::slice::from_ref(unknown),
                        Method::DiscreteGibbs,
                        format!("it has {count} values"),
                    ),
                    moves,
                );
                Ok(())
            }
            None => self.add_separate(
                draft,
                unknown,
                Slice::default().into(),
                "it is an integer with too many values to try each".into(),
            ),
            Some(choice) if matches!(choice.method(), Method::Slice | Method::RandomWalk) => {
                self.add_separate(draft, unknown, choice, ASKED.into())
            }
            Some(Choice::Gibbs(_)) => Err(cannot(unknown, Method::DiscreteGibbs, "it has too many values")),
            Some(choice) => Err(cannot(unknown, choice.method(), "it is discrete")),
        }
    }

    fn add_joint(&self, draft: &mut Draft, unknowns: &Unknowns<'g>, choice: Choice, reason: String) {
        let density = self.core.joint_density(unknowns, &Coordinates::joint(&self.core, unknowns), false);
        let moves = (!density.position.is_empty()).then(|| Move::Joint(Arc::new(density), choice));
        draft.push(self.step(unknowns, choice.method(), reason), moves);
    }

    fn add_separate(
        &self,
        draft: &mut Draft,
        unknown: &Rc<Unknown<'g>>,
        choice: Choice,
        reason: String,
    ) -> Result<()> {
        if unknown.measure == Measure::Simplex {
            return Err(cannot(unknown, choice.method(), "the parts of a simplex cannot move alone"));
        }
        let moves = self.separately(unknown).map(|density| Move::Separate(density, choice));
        draft.push(self.step(std::slice::from_ref(unknown), choice.method(), reason), moves);
        Ok(())
    }

    /// A density for each set of independent elements, or failing that, one for them all.
    fn separately(&self, unknown: &Unknown<'g>) -> impl Iterator<Item = Arc<Density>> {
        let holders = self.core.holders(unknown);
        let is_direct = holders.iter().all(|holder| !holder.is_indirect && holder.picked.is_empty());
        let sets = if is_direct { colours(&self.core, unknown, &holders, 32) } else { None };
        let are_independent = sets.is_some();
        let sets = sets.unwrap_or_else(|| vec![unknown.positions.clone()]);
        let densities: Vec<_> = sets
            .iter()
            .map(|set| Arc::new(self.core.separate_density(unknown, set, are_independent)))
            .collect();
        densities.into_iter()
    }

    fn step(&self, unknowns: &Unknowns<'g>, method: Method, reason: String) -> Step {
        let why_not = |unknown: &Rc<Unknown<'g>>| {
            let reason = self.declined.get(&unknown.id)?;
            Some(format!(
                "{} is not {}: {reason}",
                unknown.name,
                if unknown.is_discrete() { "summed out" } else { "drawn exactly" }
            ))
        };
        let declined = unknowns.iter().filter_map(why_not).collect();
        Step {
            unknowns: unknowns.iter().map(|unknown| unknown.name.clone()).collect(),
            method,
            reason,
            declined,
            chains: Vec::new(),
        }
    }
}

const ASKED: &str = "it was asked for";

impl Draft {
    fn push(&mut self, step: Step, moves: impl IntoIterator<Item = Move>) {
        self.steps.push(step);
        self.moves.extend(moves);
    }
}

fn exact_step(draw: &ExactDraw<'_>) -> Step {
    let unknowns = draw.unknowns.iter().map(|unknown| unknown.name.clone()).collect();
    Step {
        unknowns,
        method: draw.method,
        reason: draw.reason.clone(),
        declined: Vec::new(),
        chains: Vec::new(),
    }
}

fn cannot(unknown: &Unknown<'_>, method: Method, reason: &str) -> Error {
    Error::Setting(format!("{} cannot be moved by {method}: {reason}", unknown.name))
}
