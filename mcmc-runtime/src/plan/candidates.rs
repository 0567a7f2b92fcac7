//! Lists the sweeps that are worth a trial, the likeliest first.

use super::coordinates::Coordinates;
use super::density::Density;
use super::draft::{Draft, Drafter, exact_step};
use super::posterior::{Posterior, Unknown};
use super::power::Power;
use super::report::Step;
use super::rules::{self, Outcome, augment, gaussian};
use super::{FEW_CONTINUOUS, Move, Reduced, Sweep, Unknowns};
use crate::error::{Error, Result};
use crate::store::Region;
use crate::tape::Request;
use crate::update::{ASKED, Choice, Independence, Method, Nuts, Rule};
use mcmc_core::conjugacy::Space;
use std::rc::Rc;
use std::sync::Arc;

/// Up to this many unknowns a fitted proposal nearly always works, for less than imputing costs.
const SURELY_FITTED: usize = 10;
/// The gradients that NUTS may need for an effective draw, beside which imputing must be cheap.
const MANY_GRADIENTS: f64 = 100.0;

/// A factorisation for each proposal may take this many updates for each unit of a gradient's work.
const UPDATES_PER_GRADIENT: f64 = 10.0;

/// The more effects there are, the less often a proposal for all of them is accepted.
const MOST_PROPOSED: usize = 1000;

impl<'a, 'g> Reduced<'a, 'g> {
    fn drafter(&self) -> Drafter<'_, 'a, 'g> {
        Drafter { posterior: &self.core, choices: self.choices, declined: &self.declined }
    }

    /// The density of all the continuous unknowns, and the candidate sweeps. The second of the
    /// lists of regions to record has no say in how the first is drawn.
    pub fn sweeps(&self, recorded: &[Vec<Region>; 2]) -> Result<(Arc<Density>, Vec<Sweep>)> {
        let (discrete, continuous): (Vec<_>, Vec<_>) =
            self.core.unknowns.iter().cloned().partition(|u| u.is_discrete());
        let coordinates = Coordinates::joint(&self.core, &continuous);
        let whole = Arc::new(self.core.joint_density(&continuous, &coordinates, true));
        let mut base = Draft::default();
        self.drafter().add_supplied(&mut base)?;
        let jumping = self.drafter().add_jumps(&mut base)?;
        for unknown in &discrete {
            if !base.drawn.contains(&unknown.id) && !jumping.contains(&unknown.id) {
                self.drafter().add_discrete(&mut base, unknown)?;
            }
        }
        if let Some(unknown) =
            self.wanting(Rule::NonCentre).iter().find(|u| !coordinates.non_centred.contains(&u.id))
        {
            return Err(self.choices.refusal(
                unknown,
                "its prior has no location and unknown scale that its children allow it to follow",
            ));
        }
        let drafts = self.drafts(base, &continuous, &whole)?;
        let sweeps =
            drafts.into_iter().map(|draft| self.finish(draft, &whole, &coordinates, recorded)).collect();
        Ok((whole, sweeps))
    }

    /// `base` moves the discrete unknowns.
    fn drafts(
        &self,
        base: Draft<'g>,
        continuous: &Unknowns<'g>,
        whole: &Arc<Density>,
    ) -> Result<Vec<Draft<'g>>> {
        let (drafter, choices, size) = (self.drafter(), self.choices, whole.position.len());
        let together = |choice: Choice, reason: String| {
            let mut draft = base.clone();
            draft.push(
                drafter.step(continuous, choice.method(), reason),
                [Move::Joint(whole.clone(), choice)],
            );
            draft
        };
        let all_allow = |rule| continuous.iter().all(|unknown| choices.allows(unknown, rule));
        let wanted = |rule| continuous.iter().find(|unknown| choices.wants(unknown, rule));
        let one_by_one = || drafter.one_by_one(base.clone(), continuous);

        if !self.wanting(Rule::Independence).is_empty() {
            if !all_allow(Rule::Independence) || self.is_mixed() {
                let reason = "a fitted proposal moves all the unknowns that remain, so none may be discrete or have another update";
                return Err(Error::Setting(reason.into()));
            }
            return Ok(vec![together(Independence.into(), ASKED.into())]);
        }
        if let Some(unknown) = wanted(Rule::NonCentre) {
            let reason = self
                .core
                .roughness(continuous)
                .or((!all_allow(Rule::Nuts)).then(|| "NUTS must move all the continuous unknowns".into()));
            return reason.map_or_else(
                || Ok(vec![together(Nuts::default().into(), ASKED.into())]),
                |reason| Err(choices.refusal(unknown, &reason)),
            );
        }
        if let Some(unknown) = wanted(Rule::LaplaceProposal) {
            return self
                .laplace(continuous, gaussian::MOST_UPDATES, true)
                .map_err(|reason| choices.refusal(unknown, &reason));
        }
        if let Some(unknown) = wanted(Rule::Augment) {
            return Ok(vec![
                self.augmented(base.clone(), continuous, f64::INFINITY)?
                    .map_err(|reason| choices.refusal(unknown, &reason))?,
            ]);
        }
        if size == 0
            || continuous.iter().any(|unknown| choices.asked(unknown).is_some() || unknown.is_angle())
            || !base.drawn.is_empty()
        {
            return Ok(vec![one_by_one()?]);
        }

        let is_smooth = all_allow(Rule::Nuts) && self.core.roughness(continuous).is_none();
        // Random effects are left to NUTS: a sample does not show how thin a proposal is in their funnel.
        let fits = !self.is_mixed()
            && size <= FEW_CONTINUOUS
            && whole.tuning.is_none()
            && continuous.iter().all(|unknown| !self.states.contains(&unknown.region))
            && all_allow(Rule::Independence);
        let mut drafts = Vec::new();
        if fits && is_smooth {
            drafts.push(together(
                Nuts::default().into(),
                "the density is smooth, and no fitted proposal was good enough".into(),
            ));
        } else {
            let draft = one_by_one()?;
            let exact = draft.exact_size(continuous);
            let gradient_helps = is_smooth && exact > 0;
            if !gradient_helps || 2 * exact >= size || self.is_mixed() {
                drafts.push(draft);
            }
            if gradient_helps {
                let why = if drafts.is_empty() {
                    "most of them have no conjugate form"
                } else {
                    "Gibbs sampling mixed too slowly in warm-up"
                };
                drafts.push(together(
                    Nuts::default().into(),
                    format!("{size} continuous unknowns have a smooth density, and {why}"),
                ));
            }
        }
        let gradient = whole.gradient.as_ref().map_or(0.0, |(program, _)| program.work);
        let most_updates = (UPDATES_PER_GRADIENT * gradient) as usize;
        let laplace =
            if fits { Vec::new() } else { self.laplace(continuous, most_updates, false).unwrap_or_default() };
        let (followers, proposals): (Vec<_>, Vec<_>) = laplace.into_iter().partition(Draft::has_nuts);
        drafts.splice(..0, followers);
        if !(fits && size <= SURELY_FITTED)
            && let Ok(draft) = self.augmented(base.clone(), continuous, MANY_GRADIENTS * gradient)?
        {
            // One that holds a NUTS of its own is slow to try.
            let before = drafts
                .iter()
                .position(|other| !draft.has_nuts() && (other.drawn.is_empty() || other.has_nuts()));
            drafts.insert(before.unwrap_or(drafts.len()), draft);
        }
        drafts.splice(..0, proposals);
        if fits {
            let are = if size == 1 { "unknown is" } else { "unknowns are" };
            drafts.insert(
                0,
                together(
                    Independence.into(),
                    format!("only {size} continuous {are} left, and warm-up found a proposal that fits"),
                ),
            );
        }
        Ok(drafts)
    }

    /// The Laplace proposal, and NUTS in its coordinates where plain ones would suit that badly.
    fn laplace(
        &self,
        continuous: &Unknowns<'g>,
        most_updates: usize,
        is_asked: bool,
    ) -> Outcome<Vec<Draft<'g>>> {
        if self.is_mixed()
            || !continuous.iter().all(|unknown| self.choices.allows(unknown, Rule::LaplaceProposal))
        {
            return Err(
                "it moves all the unknowns that remain, so none may be discrete or have another update"
                    .into(),
            );
        }
        self.core.roughness(continuous).map_or(Ok(()), Err)?;
        let block = gaussian::laplace::effects(&self.core, continuous)?;
        let (coordinates, is_linked) =
            gaussian::laplace::coordinates(&self.core, continuous, &block, most_updates)?;
        let proposes = is_asked || block.size() <= MOST_PROPOSED;
        let follows = !is_asked
            && is_linked
            && continuous.iter().all(|unknown| self.choices.allows(unknown, Rule::Nuts));
        let density = (proposes || follows)
            .then(|| Arc::new(self.core.joint_density(continuous, &coordinates, true)))
            .ok_or("there are too many effects")?;
        let centred = Posterior {
            centred: continuous.iter().map(|unknown| unknown.variable).collect(),
            ..self.core.clone()
        };
        let plain =
            Arc::new(centred.joint_density(continuous, &Coordinates::joint(&centred, continuous), true));
        let names = block.unknowns.iter().map(|unknown| unknown.name.as_str()).collect::<Vec<_>>().join(", ");
        let draft = |choice: Choice, method, reason| {
            let mut draft = Draft { constrain: Some(coordinates.constrain.clone()), ..Draft::default() };
            draft.push(
                self.drafter().step(continuous, method, reason),
                [Move::Laplace(density.clone(), choice, plain.clone())],
            );
            draft
        };
        let drafts = [
            proposes.then(|| {
                draft(
                    Independence.into(),
                    Method::LaplaceProposal,
                    format!("given the rest, the posterior of {names} is nearly normal"),
                )
            }),
            follows.then(|| {
                draft(
                    Nuts::default().into(),
                    Method::Nuts,
                    format!(
                        "the density is smooth, and a normal approximation makes {names} nearly independent"
                    ),
                )
            }),
        ];
        Ok(drafts.into_iter().flatten().collect())
    }

    /// A sweep that first moves what gains nothing from an augmentation, then imputes, and then
    /// moves the rest. The latent variables are drawn afresh before anything conditions on them, so
    /// the first moves may ignore them (van Dyk and Park 2008).
    fn augmented(
        &self,
        mut draft: Draft<'g>,
        continuous: &Unknowns<'g>,
        most_work: f64,
    ) -> Result<Outcome<Draft<'g>>> {
        let is_open = |unknown: &&Rc<Unknown<'g>>| {
            self.choices.allows(unknown, Rule::Augment) && !draft.drawn.contains(&unknown.id)
        };
        let open: Vec<_> = continuous.iter().filter(is_open).cloned().collect();
        let augmented = match augment::augment(&self.core, &open, most_work) {
            Ok(augmented) => augmented,
            Err(reason) => return Ok(Err(reason)),
        };
        let is_conjugate =
            |unknown: &Rc<Unknown<'g>>| rules::gibbs(&self.core, unknown).is_ok_and(|draws| draws.is_ok());
        let (later, first): (Vec<_>, Vec<_>) = continuous.iter().cloned().partition(|unknown| {
            open.iter().any(|other| other.id == unknown.id)
                && !augmented.held.contains(&unknown.region)
                && (unknown.space == Ok(Space::Line)
                    || self.choices.wants(unknown, Rule::Augment)
                    || !is_conjugate(unknown))
        });
        let drafter = Drafter { posterior: &augmented.posterior, ..self.drafter() };
        let mut rest = drafter.one_by_one(Draft::default(), &later)?;
        let is_drawn = |unknown: &&Rc<Unknown<'g>>| rest.drawn.contains(&unknown.id);
        if let Some(unknown) =
            continuous.iter().find(|unknown| self.choices.wants(unknown, Rule::Augment) && !is_drawn(unknown))
        {
            return Err(self
                .choices
                .refusal(unknown, "it shapes the latent variables, so it has no exact draw given them"));
        }
        if later.iter().filter(is_drawn).all(|unknown| {
            !self.core.holders(unknown).iter().any(|holder| augmented.changed.contains(&holder.number))
        }) {
            return Ok(Err("no augmentation gives it an exact draw".into()));
        }

        draft = self.drafter().one_by_one(draft, &first)?;
        let mut program =
            Request { results: &augmented.imputations, ..Request::default() }.compile(self.core.store);
        program.work += augmented.extra_work;
        let kinds = augmented.kinds.iter().map(|&kind| kind.into()).collect();
        let step = Step::new(kinds, Method::Imputation, "given them, the next draws are exact".into());
        draft.push(step, [Move::Impute(Arc::new(program))]);
        rest.steps
            .iter_mut()
            .filter(|(step, _)| step.method == Method::Gibbs)
            .for_each(|(step, _)| step.method = Method::Augmented);
        draft.append(rest);
        self.drafter().add_rescale(&mut draft, continuous);
        Ok(Ok(draft))
    }

    fn finish(
        &self,
        draft: Draft<'g>,
        whole: &Arc<Density>,
        coordinates: &Coordinates<'g>,
        recorded: &[Vec<Region>; 2],
    ) -> Sweep {
        let (store, promise) = (self.core.store, 2.0 * draft.work());
        let Draft { moves, mut steps, mut audits, constrain, .. } = draft;
        let draws = || self.reductions.iter().map(|reduction| &reduction.draw);
        let mut definitions: Vec<_> = draws().flat_map(|draw| draw.batches.clone()).collect();
        // One update of everything can leave even the map from its coordinates to the batches.
        let alone = match &moves[..] {
            _ if self.core.power.is_some() => None,
            [Move::Joint(density, _)] if Arc::ptr_eq(density, whole) || constrain.is_some() => Some(density),
            [Move::Laplace(density, ..)] => Some(density),
            _ => None,
        };
        definitions.extend(
            alone
                .into_iter()
                .flat_map(|_| constrain.clone().unwrap_or_else(|| coordinates.constrain.clone())),
        );
        let (is_alone, leader) = (alone.is_some(), alone.unwrap_or(whole));
        let complete = |regions, known| {
            Request { definitions: &definitions, regions, known, ..Request::default() }.compile(store)
        };
        let completion = complete(&recorded[0], &[]);
        let extras = complete(&recorded[1], &completion.regions);
        let mut regions: Vec<Region> = self.core.unknowns.iter().map(|unknown| unknown.region).collect();
        let state = regions.iter().map(|&region| store.slots(region)).collect();
        regions.retain(|region| completion.regions.contains(region) || extras.regions.contains(region));
        let kept = if is_alone {
            vec![leader.position.clone()]
        } else {
            regions.into_iter().chain(self.core.power).map(|region| store.slots(region)).collect()
        };
        let drawn_back = draws().rev().filter(|draw| !draw.unknowns.is_empty());
        steps.extend(drawn_back.map(|draw| (exact_step(draw), 0..0)));
        let is_nuts_alone = self.core.power.is_none()
            && matches!(&moves[..], [Move::Joint(_, Choice::Nuts(_)) | Move::Laplace(_, Choice::Nuts(_), _)]);
        let tuned = leader.tuning.as_ref().map_or(0..0, |tuning| tuning.slots.clone());
        audits.extend(draws().filter_map(|draw| draw.audit));
        let audit = (
            Request { regions: &audits, ..Request::default() }.compile(store),
            audits.iter().map(|&region| store.slots(region)).collect(),
        );
        let is_augmented = moves.iter().any(|step| matches!(step, Move::Impute(_)));
        let title = match moves.last() {
            _ if is_augmented => "data augmentation",
            Some(Move::Laplace(_, Choice::Nuts(_), _)) => "NUTS on standard scores",
            Some(Move::Joint(_, Choice::Independence(_)) | Move::Laplace(..)) => "a fitted proposal",
            Some(Move::Joint(density, Choice::Nuts(_))) if density.position.len() == whole.position.len() => {
                "NUTS"
            }
            _ => "a Gibbs sweep",
        };
        Sweep {
            title,
            is_augmented,
            promise,
            moves,
            steps,
            is_alone,
            is_nuts_alone,
            is_random_scan: self.choices.is_random_scan,
            power: self.core.power.map(|region| {
                let density = if self.choices.is_annealed() {
                    whole.clone()
                } else {
                    Arc::new(self.core.density_in(&[region]))
                };
                Power { slot: store.slots(region).start, density: Some(density) }
            }),
            state,
            kept,
            completion,
            extras,
            tuned,
            audit,
        }
    }
}
