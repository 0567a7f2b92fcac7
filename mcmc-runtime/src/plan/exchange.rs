//! Finds the densities that lack their normalising constants, and the unknowns that those depend on.

use super::coordinates::Coordinates;
use super::draft::{Draft, Drafter};
use super::posterior::Posterior;
use super::{Choices, Move, UNKNOWN_WORK, Unknowns};
use crate::bind::{Bound, Piece};
use crate::call::{Function, Site};
use crate::error::{Result, refuse};
use crate::numeric::Rng;
use crate::store::Region;
use crate::tape::{Program, Request};
use crate::update::{Choice, Exchange};
use mcmc_core::expr::{Callee, Expr, Op, reachable};
use mcmc_core::family::user::{IS_NORMALISED, METHODS, Method};
use rand::RngExt;
use std::ops::Range;
use std::sync::Arc;

/// What compares two states by auxiliary draws.
pub struct Contrasts {
    pub is_moller: bool,
    /// Fills the slots of the calls' inputs, call by call and input by input.
    pub prepare: Program,
    pub inputs: Vec<Range<usize>>,
    /// Each call of such a density, the function that draws under it, its rows and its number of inputs.
    calls: Vec<(Arc<Site>, Function, usize, usize)>,
}

impl Contrasts {
    pub fn work(&self) -> f64 {
        self.calls.iter().map(|&(_, _, rows, _)| UNKNOWN_WORK * rows as f64).sum()
    }

    /// Draws data under the `proposed` inputs, and returns their log density under `other` less that under those.
    pub fn draw<'a>(&self, mut proposed: &'a [f64], mut other: &'a [f64], rng: &mut Rng) -> f64 {
        let mut total = 0.0;
        for &(ref site, function, rows, inputs) in &self.calls {
            let both = [&mut proposed, &mut other]
                .map(|all| all.split_off(..rows * inputs).expect("each call has its inputs"));
            for row in 0..rows {
                let [a, b]: [Vec<f64>; 2] =
                    both.map(|own| own[row..].iter().step_by(rows).copied().collect());
                total += site.call_with(function, &[&a, &b], Some(rng.random())).at(&[]);
            }
        }
        total
    }
}

impl<'g> Bound<'g> {
    /// The number of the first function of each distribution that is not normalised.
    fn unnormalised_families(&self) -> impl Iterator<Item = u32> {
        self.model
            .distributions
            .iter()
            .copied()
            .filter(|&first| self.functions[first as usize](&[]).at(&[IS_NORMALISED]) == 0.0)
    }

    /// Each use of a distribution that is not normalised: its piece, the node, and the number of its first function.
    pub fn unnormalised(&self) -> Vec<(&Piece<'g>, Expr<'g>, u32)> {
        let firsts: Vec<u32> = self.unnormalised_families().collect();
        let owner = |node: Expr| {
            let Op::External(site) = node.op() else { return None };
            let Callee::User(number) = self.store.site(site).callee else { return None };
            firsts.iter().copied().find(|&first| (first + 1..first + METHODS.len() as u32).contains(&number))
        };
        let pieces = self.pieces.iter().filter(|_| !firsts.is_empty());
        pieces
            .flat_map(|piece| {
                reachable(&[piece.statement.density])
                    .into_iter()
                    .filter_map(move |node| Some((piece, node, owner(node)?)))
            })
            .collect()
    }

    /// Refuses what needs every normalising constant.
    pub fn refuse_unnormalised(&self, what: &str) -> Result<()> {
        let statement = self.unnormalised_families().next().and_then(|first| {
            self.model.statements.iter().find(|s| {
                s.density.any(|node| node.op() == Op::Call(Callee::User(first + Method::Density as u32)))
            })
        });
        statement.map_or(Ok(()), |s| {
            refuse(format!("\"{}\" lacks its normalising constant, so there can be no {what}", s.text))
        })
    }
}

/// The inputs of a call of a density, but for the value.
fn parameters(call: Expr) -> Vec<Expr> {
    call.args()[1..call.args().len() - 1].to_vec()
}

impl Posterior<'_, '_> {
    /// Gives the exchange algorithm to each unknown that such a constant depends on.
    pub fn choose_exchange(&self, choices: &mut Choices) -> Result<()> {
        let is_exchange = |choice: &&Choice| matches!(choice, Choice::Exchange(_) | Choice::Moller(_));
        let choice = choices
            .updates
            .values()
            .chain(&choices.for_the_rest)
            .find(is_exchange)
            .cloned()
            .unwrap_or(Exchange.into());
        for (piece, call, first) in self.bound.unnormalised() {
            let (Op::External(site), text) = (call.op(), &piece.statement.text) else { continue };
            if self.store.site(site).callee != Callee::User(first + Method::Density as u32)
                || !piece.statement.density.terms().contains(&call)
            {
                return refuse(format!(
                    "\"{text}\" lacks its normalising constant, so it cannot be weighted, truncated, censored or chosen by an unknown"
                ));
            }
            for unknown in self.unknowns.iter().filter(|unknown| {
                parameters(call).iter().any(|&input| self.store.depends(input, &[unknown.region]))
            }) {
                if choices.asked(unknown).is_some_and(|asked| !is_exchange(&asked)) {
                    return Err(choices.refusal(unknown, &format!("the normalising constant of \"{text}\" depends on it, so it needs `Exchange` or `Moller`")));
                }
                choices.updates.insert(unknown.variable, choice.clone());
            }
        }
        Ok(())
    }
}

impl<'g> Drafter<'_, '_, 'g> {
    pub fn add_exchange(&self, draft: &mut Draft<'g>, unknowns: &Unknowns<'g>, choice: &Choice) {
        let (posterior, store, mut calls) = (self.posterior, self.posterior.store, Vec::new());
        let (moving, mut regions): (Vec<Region>, Vec<Region>) =
            (unknowns.iter().map(|unknown| unknown.region).collect(), Vec::new());
        let mut reason = choice.reason();
        for (piece, call, first) in posterior.bound.unnormalised() {
            if let Op::External(site) = call.op()
                && parameters(call).iter().any(|&input| store.depends(input, &moving))
            {
                // The value gives only a shape, so an unknown one is not read.
                let value = Some(call.arg(call.args().len() - 1))
                    .filter(|value| !value.is_random())
                    .unwrap_or(store.constant(0.0));
                regions.extend(
                    parameters(call)
                        .into_iter()
                        .chain([value])
                        .map(|input| store.stored(piece.runs.len(), input)),
                );
                calls.push((
                    store.site(site),
                    posterior.bound.functions[first as usize + Method::Contrast as usize],
                    piece.runs.len(),
                    call.args().len() - 1,
                ));
                reason = format!(
                    "the normalising constant of `{}` is unknown, but it has exact draws",
                    piece.statement.text
                );
            }
        }
        let contrasts = Contrasts {
            is_moller: matches!(choice, Choice::Moller(_)),
            prepare: Request { regions: &regions, ..Request::default() }.compile(store),
            inputs: regions.iter().map(|&region| store.slots(region)).collect(),
            calls,
        };
        let density = posterior.joint_density(unknowns, &Coordinates::joint(posterior, unknowns), false);
        draft.push(
            self.step(unknowns, choice.method(), reason),
            [Move::Exchange(Arc::new(density), Arc::new(contrasts))],
        );
    }
}
