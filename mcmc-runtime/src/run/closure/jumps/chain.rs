//! One chain over several models: a sweep in the present one, and then a jump that is picked among those that leave it.

use super::Models;
use crate::error::Result;
use crate::fit::Report;
use crate::fit::diagnostics::effective_size;
use crate::numeric::Rng;
use crate::plan::report::Step;
use crate::run::chain::{Beginning, Chain};
use crate::run::sweep::{Candidate, Job, steps_per_draw};
use crate::update::{Archive, Method, Transition, acceptance, accepts};
use rand::RngExt;

/// The steps, with jumps, that follow each model's own warm-up.
const BURN_IN: usize = 2000;

pub struct JumpChain<'a> {
    models: &'a Models<'a>,
    /// Each model's sweep, with the point at which the chain last was in it.
    sweeps: Vec<Candidate<'a>>,
    model: usize,
    steps_per_draw: usize,
    /// The total acceptance of the jumps, and their count.
    tally: (f64, f64),
    draw: Vec<f64>,
}

impl<'a> JumpChain<'a> {
    pub fn new(models: &'a Models<'a>, jobs: &[Job<'a>], beginning: Beginning, rng: &mut Rng) -> Self {
        let mut chain = Self {
            models,
            sweeps: Vec::new(),
            model: 0,
            steps_per_draw: 1,
            tally: (0.0, 0.0),
            draw: Vec::new(),
        };
        match beginning {
            Beginning::Saved(archive) => {
                chain.sweeps = jobs.iter().map(|job| job.candidate(0, &[], rng)).collect();
                chain.save(archive);
            }
            Beginning::Fresh(mut points, pace) => {
                let warm_up = |job: &Job<'a>| {
                    job.choose(
                        points.split_off(..job.usual).expect("each model has a start"),
                        &mut Vec::new(),
                        pace,
                        rng,
                    )
                };
                (chain.sweeps, chain.model) =
                    (jobs.iter().map(warm_up).collect(), rng.random_range(0..jobs.len()));
                let trace: Vec<f64> = (0..BURN_IN).map(|_| (chain.step(rng), chain.model as f64).1).collect();
                let between = effective_size(&trace, 2).map_or(1.0, |size| BURN_IN as f64 / size);
                if !jobs[0].settings.choices.keeps_every_sweep {
                    chain.steps_per_draw = steps_per_draw(
                        chain.sweeps.iter().map(|sweep| sweep.time).fold(between, f64::max),
                        1.0,
                        0.0,
                    );
                }
            }
        }
        chain
    }

    fn point(&self, model: usize) -> &[f64] {
        &self.sweeps[model].workspace.memory.state()[..self.models.densities[model].bounds.len()]
    }

    fn step(&mut self, rng: &mut Rng) -> Transition {
        let (transition, models) = (self.sweeps[self.model].step(None, rng), self.models);
        let choices = models.exits(self.model).count();
        let Some((jump, side)) = models.exits(self.model).nth(rng.random_range(0..choices.max(1))) else {
            return transition;
        };
        let (x, next) = (self.point(self.model), jump.ends[1 - side]);
        let there = &models.densities[next];
        let proposal =
            jump.propose(side, x, there.bounds.len(), rng).filter(|(point, _)| there.is_inside(point));
        let ln_ratio = proposal.as_ref().map_or(f64::NAN, |(point, ln_ratio)| {
            let after = Some(there.ln_density(point)).filter(|after| after.is_finite()).unwrap_or(f64::NAN);
            ln_ratio + after - models.densities[self.model].ln_density(x)
                + (choices as f64 / models.exits(next).count() as f64).ln()
        });
        self.tally = (self.tally.0 + acceptance(ln_ratio), self.tally.1 + 1.0);
        if let Some((point, _)) = proposal.filter(|_| accepts(ln_ratio, rng)) {
            self.sweeps[next].workspace.memory.state_mut()[..point.len()].copy_from_slice(&point);
            self.model = next;
        }
        transition
    }
}

impl Chain for JumpChain<'_> {
    fn width(&self) -> usize {
        1
    }

    fn advance(&mut self, rng: &mut Rng) -> Transition {
        Transition::combined((0..self.steps_per_draw).map(|_| self.step(rng)))
    }

    fn keep(&mut self, _: usize) {
        let mut draw = std::mem::take(&mut self.draw);
        draw.clear();
        draw.push(self.model as f64);
        (0..self.sweeps.len()).for_each(|model| {
            draw.extend(self.point(model).iter().map(|&x| if model == self.model { x } else { f64::NAN }))
        });
        self.draw = draw;
    }

    fn complete(&mut self, _: &mut Rng) -> Result<()> {
        Ok(())
    }

    fn column(&self, number: usize) -> &[f64] {
        &self.draw[number..=number]
    }

    fn save(&mut self, archive: &mut Archive) {
        archive.each(&mut self.sweeps);
        archive.all([&mut self.model, &mut self.steps_per_draw, &mut self.tally]);
    }

    fn report(&mut self) -> Option<Report> {
        let jump = Step::new(vec!["model".into()], Method::ReversibleJump, "its jumps were supplied".into());
        let within = self.sweeps.iter().enumerate().flat_map(|(model, sweep)| {
            sweep.steps().into_iter().map(move |step| Step { unknowns: vec![format!("x[{model}]")], ..step })
        });
        let faults = (0..self.sweeps.len())
            .filter(|&model| self.sweeps[model].workspace.faults[0])
            .map(|model| format!("the log density of model {model}"));
        let steps = [Step { acceptance: self.tally.0 / self.tally.1.max(1.0), ..jump }]
            .into_iter()
            .chain(within)
            .collect();
        Some(Report {
            steps,
            steps_per_draw: self.steps_per_draw,
            faults: faults.collect(),
            ..Report::default()
        })
    }
}
