//! Builds a sweep by giving each unknown an update.

use super::colouring::colours;
use super::coordinates::Coordinates;
use super::density::Density;
use super::posterior::{Holder, Posterior, Unknown};
use super::report::Step;
use super::rules::{self, ExactDraw, gaussian, topics};
use super::{Choices, Move, Unknowns};
use crate::error::Result;
use crate::store::{Batch, Region};
use crate::tape::Request;
use crate::update::{Choice, FEW_TO_WALK, Method, Nuts, RandomWalk, Rule, Slice};
use mcmc_core::conjugacy::Space;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

/// A discrete unknown is enumerated if it has few values, or its elements have few between them.
const FEW_VALUES: f64 = 32.0;
const FEW_TRIALS: f64 = 2048.0;
/// The most scales of one unknown that move with their effects, each for a pass over the data.
const FEW_SCALES: usize = 16;

/// The draws of a part of a crossed model, for each pass over the data.
const ALTERNATIONS: usize = 4;

/// A sweep under construction.
#[derive(Default, Clone)]
pub struct Draft<'g> {
    /// If one update moves everything, what gives the unknowns from its coordinates.
    pub constrain: Option<Vec<Batch<'g>>>,
    pub moves: Vec<Move>,
    /// Each with the moves that make it.
    pub steps: Vec<(Step, Range<usize>)>,
    pub audits: Vec<Region>,
    /// The ids of the unknowns that have exact draws, or the user's own updates.
    pub drawn: Vec<usize>,
}

impl Draft<'_> {
    pub fn push(&mut self, step: Step, moves: impl IntoIterator<Item = Move>) {
        let first = self.moves.len();
        self.moves.extend(moves);
        self.steps.push((step, first..self.moves.len()));
    }

    pub fn append(&mut self, other: Self) {
        let first = self.moves.len();
        self.moves.extend(other.moves);
        self.steps.extend(
            other.steps.into_iter().map(|(step, moves)| (step, first + moves.start..first + moves.end)),
        );
        self.audits.extend(other.audits);
        self.drawn.extend(other.drawn);
    }

    pub fn has_nuts(&self) -> bool {
        self.moves.iter().any(|step| {
            matches!(step, Move::Joint(_, Choice::Nuts(_)) | Move::Laplace(_, Choice::Nuts(_), _))
        })
    }

    pub fn work(&self) -> f64 {
        self.moves.iter().map(Move::work).sum()
    }

    /// How many elements of these unknowns are drawn exactly.
    pub fn exact_size(&self, unknowns: &Unknowns) -> usize {
        unknowns.iter().filter(|unknown| self.drawn.contains(&unknown.id)).map(|unknown| unknown.len()).sum()
    }
}

pub struct Drafter<'r, 'a, 'g> {
    pub posterior: &'r Posterior<'a, 'g>,
    pub choices: &'r Choices,
    pub declined: &'r BTreeMap<usize, String>,
}

impl<'g> Drafter<'_, '_, 'g> {
    /// Exact draws wherever there are any, and other updates for the rest.
    pub fn one_by_one(&self, mut draft: Draft<'g>, unknowns: &Unknowns<'g>) -> Result<Draft<'g>> {
        let choices = self.choices;
        self.add_gaussian(&mut draft, unknowns)?;
        let (mut rest, mut asked) = (Vec::new(), Vec::new());
        for unknown in unknowns {
            if draft.drawn.contains(&unknown.id) {
                continue;
            }
            let outcome = if choices.allows(unknown, Rule::Gibbs) {
                Some(rules::gibbs(self.posterior, unknown)?)
            } else {
                None
            };
            match (outcome, choices.asked(unknown)) {
                (Some(Ok(draws)), _) => self.add_exact(&mut draft, &draws),
                (_, None) if unknown.is_angle() => self.add_separate(
                    &mut draft,
                    unknown,
                    Slice::default().into(),
                    "it goes round a circle".into(),
                )?,
                (_, None) => rest.push(unknown.clone()),
                (Some(Err(reason)), _) => return Err(choices.refusal(unknown, &reason)),
                (_, Some(Choice::Rule(_))) => {
                    return Err(choices.refusal(unknown, "it is not a discrete label"));
                }
                (_, Some(choice)) => asked.push((choice, unknown.clone())),
            }
        }
        let is_lone =
            |unknown: &Rc<Unknown<'g>>| !draft.drawn.is_empty() && self.is_lone_scale(unknown, &rest);
        let (lone, rest): (Vec<_>, Vec<_>) = rest.iter().cloned().partition(is_lone);
        for unknown in &lone {
            self.add_separate(
                &mut draft,
                unknown,
                Slice::default().into(),
                "given what is drawn exactly, it depends on nothing else".into(),
            )?;
        }
        self.add_general(&mut draft, &rest)?;
        while let Some(&(choice, _)) = asked.first() {
            let alike: Vec<_> =
                asked.extract_if(.., |(other, _)| *other == choice).map(|(_, unknown)| unknown).collect();
            self.add_asked(&mut draft, &alike, choice)?;
        }
        Ok(draft)
    }

    /// Gives unknowns the kernel that was asked for.
    pub fn add_asked(&self, draft: &mut Draft<'g>, unknowns: &Unknowns<'g>, choice: &Choice) -> Result<()> {
        if choice.is_separate() {
            return unknowns
                .iter()
                .try_for_each(|unknown| self.add_separate(draft, unknown, choice.clone(), choice.reason()));
        }
        let refuse = |test: fn(&Unknown) -> bool, reason| match unknowns.iter().find(|unknown| test(unknown))
        {
            Some(unknown) => Err(self.choices.refusal(unknown, reason)),
            None => Ok(()),
        };
        match choice {
            Choice::Own(_) if choice.is_natural() => refuse(
                |unknown| !unknown.measure.is_separable(),
                "a simplex or a matrix moves only in unconstrained coordinates",
            ),
            _ => refuse(|unknown| unknown.is_discrete(), "it is discrete"),
        }?;
        match choice {
            Choice::Exchange(_) | Choice::Moller(_) => self.add_exchange(draft, unknowns, choice),
            _ => self.add_joint(draft, unknowns, choice.clone(), choice.reason()),
        }
        Ok(())
    }

    /// Whether an unknown is a few bounded numbers that share no row with each other or with the others.
    fn is_lone_scale(&self, unknown: &Unknown<'g>, others: &Unknowns<'g>) -> bool {
        let others: Vec<Region> =
            others.iter().filter(|other| other.id != unknown.id).map(|other| other.region).collect();
        let is_alone = |holder: &Holder<'g>| {
            holder.fixed.len() <= 1 && !self.posterior.store.depends(holder.factor.density, &others)
        };
        let is_few =
            unknown.measure.is_separable() && unknown.space != Ok(Space::Line) && unknown.len() <= FEW_SCALES;
        is_few && self.posterior.holders(unknown).iter().all(is_alone)
    }

    fn add_exact(&self, draft: &mut Draft, draws: &[ExactDraw<'g>]) {
        draft.audits.extend(draws[0].audit);
        draft.drawn.extend(draws[0].unknowns.iter().map(|unknown| unknown.id));
        let program = |draw: &ExactDraw<'g>| {
            Request { results: &draw.batches, ..Request::default() }.compile(self.posterior.store)
        };
        draft.push(exact_step(&draws[0]), draws.iter().map(|draw| Move::Exact(Arc::new(program(draw)))));
    }

    fn add_gaussian(&self, draft: &mut Draft<'g>, unknowns: &Unknowns<'g>) -> Result<()> {
        let choices = self.choices;
        let is_wanted = |unknown: &Rc<Unknown<'g>>| choices.wants(unknown, Rule::GaussianBlock);
        let mut open: Vec<_> =
            unknowns.iter().filter(|unknown| choices.allows(unknown, Rule::GaussianBlock)).cloned().collect();
        let mut reason = if choices.distrusts_gaussian {
            gaussian::SINGULAR
        } else {
            "its full conditional is not normal, or not plainly so"
        };
        while let Some(block) =
            gaussian::Block::largest(self.posterior, &open).filter(|_| !choices.distrusts_gaussian)
        {
            let is_asked = block.unknowns.iter().any(is_wanted);
            let draws = if block.size() > 1 || is_asked {
                block.gibbs_in_parts(self.posterior, is_asked)
            } else {
                Vec::new()
            };
            reason = if draws.is_empty() && is_asked { gaussian::COSTLY } else { reason };
            let moved: Vec<_> = if draws.is_empty() {
                block.unknowns
            } else {
                draws.iter().flat_map(|draw| draw.unknowns.clone()).collect()
            };
            open.retain(|unknown| moved.iter().all(|other| other.id != unknown.id));
            for draw in &draws {
                if draws.len() == 1
                    || choices.is_random_scan
                    || !self.add_alternating(draft, draw, unknowns)?
                {
                    self.add_exact(draft, std::slice::from_ref(draw));
                }
            }
        }
        let missed = unknowns.iter().find(|unknown| is_wanted(unknown) && !draft.drawn.contains(&unknown.id));
        missed.map_or(Ok(()), |unknown| Err(choices.refusal(unknown, reason)))
    }

    /// Draws one part of a crossed model and its scales in turn, several times for one pass over
    /// the data. Returns whether that is cheap enough to have been done.
    fn add_alternating(
        &self,
        draft: &mut Draft<'g>,
        part: &ExactDraw<'g>,
        unknowns: &Unknowns<'g>,
    ) -> Result<bool> {
        let posterior = self.posterior;
        let is_member = |id: usize| part.unknowns.iter().any(|member| member.id == id);
        let is_scale = |unknown: &&Rc<Unknown<'g>>| {
            let owners: Vec<_> =
                posterior.holders(unknown).iter().map(|holder| holder.factor.prior_of).collect();
            unknown.len() <= FEW_SCALES
                && !self.choices.is_supplied(unknown)
                && unknown.space != Ok(Space::Line)
                && owners.iter().all(Option::is_some)
                && owners.into_iter().flatten().any(is_member)
        };
        let scales: Vec<_> = unknowns.iter().filter(is_scale).cloned().collect();
        let moving: Vec<Region> = scales.iter().map(|scale| scale.region).collect();
        let block = gaussian::Block::largest(posterior, &part.unknowns).filter(|_| !scales.is_empty());
        let Some(Ok((sums, draw))) = block.map(|block| block.gibbs_given_sums(posterior, &moving)) else {
            return Ok(false);
        };
        let mut once = Draft::default();
        self.add_exact(&mut once, &[draw]);
        let sums = Request { results: &sums, ..Request::default() }.compile(posterior.store);
        if sums.work < once.work() {
            return Ok(false);
        }
        draft.moves.push(Move::Exact(Arc::new(sums)));
        for _ in 1..ALTERNATIONS {
            draft.moves.extend(once.moves.iter().cloned());
            for scale in scales.chunks(1) {
                draft.moves.extend(self.one_by_one(Draft::default(), scale)?.moves);
            }
        }
        once.steps[0].0.reason +=
            &format!("; it is drawn {ALTERNATIONS} times in a sweep, in turn with its scales");
        draft.append(once);
        Ok(true)
    }

    /// Updates for continuous unknowns that have no exact draw.
    fn add_general(&self, draft: &mut Draft<'g>, unknowns: &Unknowns<'g>) -> Result<()> {
        let size = |unknowns: &Unknowns| unknowns.iter().map(|unknown| unknown.len()).sum::<usize>();
        let obstacle = |unknowns: &Unknowns<'g>| {
            let is_forbidden = unknowns.iter().any(|unknown| !self.choices.allows(unknown, Rule::Nuts));
            if is_forbidden {
                Some("NUTS is forbidden".to_owned())
            } else {
                self.posterior.roughness(unknowns)
            }
        };
        if size(unknowns) == 1 && unknowns[0].measure.is_separable() {
            return self.add_separate(
                draft,
                &unknowns[0],
                Slice::default().into(),
                "it is one number".into(),
            );
        }
        let Some(reason) = obstacle(unknowns) else {
            self.add_joint(draft, unknowns, Nuts::default().into(), "their density is smooth".into());
            return Ok(());
        };
        let is_smooth = |unknown: &Rc<Unknown<'g>>| {
            size(unknowns) > FEW_TO_WALK && obstacle(std::slice::from_ref(unknown)).is_none()
        };
        let (smooth, rough): (Vec<_>, Vec<_>) = unknowns.iter().cloned().partition(is_smooth);
        self.add_general(draft, &smooth)?;
        let (scalars, tied): (Vec<_>, Vec<_>) =
            rough.iter().cloned().partition(|unknown| unknown.measure.is_separable());
        self.add_joint(
            draft,
            if size(&rough) <= FEW_TO_WALK && !rough.iter().any(|unknown| self.posterior.varies(unknown)) {
                &rough
            } else {
                &tied
            },
            RandomWalk::joint().into(),
            reason.clone(),
        );
        scalars.iter().try_for_each(|unknown| {
            // Many slices in step must wait for the slowest, while walks take one trial each.
            let choice = if unknown.len() > FEW_TO_WALK && !self.posterior.varies(unknown) {
                RandomWalk::default().into()
            } else {
                Slice::default().into()
            };
            self.add_separate(draft, unknown, choice, reason.clone())
        })
    }

    /// Moves each scale with its effects' standard scores held. Beside updates that hold the effects
    /// themselves, that mixes whether the data are weak or strong (Yu and Meng 2011).
    pub fn add_rescale(&self, draft: &mut Draft, unknowns: &Unknowns<'g>) {
        let is_free = |unknown: &&Rc<Unknown<'g>>| {
            self.choices.asked(unknown).is_none_or(|choice| matches!(choice, Choice::Rule(_)))
        };
        let (effects, scales): (Vec<_>, Vec<_>) =
            unknowns.iter().filter(is_free).cloned().partition(|unknown| unknown.space == Ok(Space::Line));
        let is_parent = |scale: &Unknown<'g>, effect: &Unknown<'g>| {
            self.posterior.holders(scale).iter().any(|holder| holder.factor.prior_of == Some(effect.id))
        };
        let is_scale = |scale: &Rc<Unknown<'g>>| {
            scale.measure.is_separable()
                && scale.len() <= FEW_SCALES
                && effects.iter().any(|effect| is_parent(scale, effect))
        };
        let scales: Vec<_> = scales.into_iter().filter(is_scale).collect();
        let effects = effects.iter().filter(|effect| scales.iter().any(|scale| is_parent(scale, effect)));
        let block: Vec<_> = scales.iter().chain(effects).cloned().collect();
        let coordinates = Coordinates::joint(self.posterior, &block);
        if coordinates.tuning.is_some() {
            let density = Arc::new(self.posterior.joint_density(&block, &coordinates, false));
            let step = self.step(
                &scales,
                Method::Rescale,
                "a scale barely moves while weakly known effects are held".into(),
            );
            draft.push(Step { declined: Vec::new(), ..step }, [Move::Rescale(density)]);
        }
    }

    pub fn add_discrete(&self, draft: &mut Draft, unknown: &Rc<Unknown<'g>>) -> Result<()> {
        let (choices, (low, high)) = (self.choices, unknown.hull());
        if choices.allows(unknown, Rule::CollapsedGibbs) {
            let is_open = |found: &topics::Found<'g>| {
                found.draws.iter().all(|draw| {
                    choices.allows(&draw.unknowns[0], Rule::Gibbs)
                        || choices.wants(unknown, Rule::CollapsedGibbs)
                            && choices.asked(&draw.unknowns[0]).is_none()
                })
            };
            let found = topics::find(self.posterior, unknown).and_then(|found| {
                if is_open(&found) { Ok(found) } else { Err("its probabilities have another update".into()) }
            });
            match found {
                Ok(found) => {
                    let reason =
                        "it only picks among Dirichlet probabilities, which counts can stand for".into();
                    let program = Request { regions: &found.concentrations, ..Request::default() }
                        .compile(self.posterior.store);
                    let step = self.step(std::slice::from_ref(unknown), Method::CollapsedGibbs, reason);
                    draft.push(step, [Move::Topics(Arc::new((program, found.topics)))]);
                    found.draws.chunks(1).for_each(|draw| self.add_exact(draft, draw));
                    return Ok(());
                }
                Err(reason) if choices.wants(unknown, Rule::CollapsedGibbs) => {
                    return Err(choices.refusal(unknown, &reason));
                }
                Err(_) => {}
            }
        }
        let count = high - low + 1.0;
        let can_enumerate = count <= FEW_VALUES || count * unknown.len() as f64 <= FEW_TRIALS;
        match choices.asked(unknown) {
            _ if can_enumerate
                && choices.allows(unknown, Rule::Gibbs)
                && !choices.wants(unknown, Rule::Augment) =>
            {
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
            None => {
                let reason = if can_enumerate {
                    "Gibbs sampling is forbidden"
                } else {
                    "it is an integer with too many values to try each"
                };
                self.add_separate(draft, unknown, Slice::default().into(), reason.into())
            }
            Some(choice) if choice.is_separate() => {
                self.add_separate(draft, unknown, choice.clone(), choice.reason())
            }
            Some(Choice::Gibbs(_)) => Err(choices.refusal(unknown, "it has too many values")),
            Some(_) => Err(choices.refusal(unknown, "it is discrete")),
        }
    }

    fn add_joint(&self, draft: &mut Draft<'g>, unknowns: &Unknowns<'g>, choice: Choice, reason: String) {
        if unknowns.is_empty() {
            return;
        }
        let is_natural = choice.is_natural() && unknowns.iter().all(|unknown| unknown.measure.is_separable());
        let coordinates =
            if is_natural { Coordinates::natural } else { Coordinates::joint }(self.posterior, unknowns);
        let density = self.posterior.joint_density(unknowns, &coordinates, false);
        if unknowns.len() == self.posterior.unknowns.len() {
            draft.constrain = Some(coordinates.constrain);
        }
        let step = self.step(unknowns, choice.method(), reason);
        draft.push(step, (!density.position.is_empty()).then(|| Move::Joint(Arc::new(density), choice)));
    }

    fn add_separate(
        &self,
        draft: &mut Draft,
        unknown: &Rc<Unknown<'g>>,
        choice: Choice,
        reason: String,
    ) -> Result<()> {
        if !unknown.measure.is_separable() {
            return Err(self
                .choices
                .refusal(unknown, "the parts of a simplex or a matrix cannot move alone"));
        }
        let moves = self.separately(unknown).map(|density| Move::Separate(density, choice.clone()));
        draft.push(self.step(std::slice::from_ref(unknown), choice.method(), reason), moves);
        Ok(())
    }

    /// A density for each set of independent elements, or failing that, one for them all.
    fn separately(&self, unknown: &Unknown<'g>) -> impl Iterator<Item = Arc<Density>> {
        let holders = self.posterior.holders(unknown);
        let is_direct = holders.iter().all(|holder| !holder.is_indirect && holder.picked.is_empty());
        let sets = if is_direct { colours(self.posterior, unknown, &holders, 32) } else { None };
        let are_independent = sets.is_some();
        let sets = sets.unwrap_or_else(|| vec![unknown.positions.clone()]);
        let densities: Vec<_> = sets
            .iter()
            .map(|set| Arc::new(self.posterior.separate_density(unknown, set, are_independent)))
            .collect();
        densities.into_iter()
    }

    pub fn step(&self, unknowns: &Unknowns<'g>, method: Method, reason: String) -> Step {
        let why_not = |unknown: &Rc<Unknown<'g>>| {
            let reason = self.declined.get(&unknown.id)?;
            Some(format!(
                "{} is not {}: {reason}",
                unknown.name,
                if unknown.is_discrete() { "summed out" } else { "drawn exactly" }
            ))
        };
        let declined = unknowns.iter().filter_map(why_not).collect();
        let names = unknowns.iter().map(|unknown| unknown.name.clone()).collect();
        Step { declined, ..Step::new(names, method, reason) }
    }
}

pub fn exact_step(draw: &ExactDraw<'_>) -> Step {
    Step::new(
        draw.unknowns.iter().map(|unknown| unknown.name.clone()).collect(),
        draw.method,
        draw.reason.clone(),
    )
}
