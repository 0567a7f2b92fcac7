//! Keeps an update's coordinates and the chain's unknowns in step.

use super::target::{Evaluator, Workspace};
use crate::plan::density::Density;
use crate::plan::{Move, Sweep};
use crate::update::climb::approach;
use crate::update::{Archive, Target};
use rustc_hash::FxHashSet;

const MOST_NEWTON_STEPS: usize = 12;

/// Where a chain is in the coordinates of a density.
pub struct Cursor<'a> {
    density: &'a Density,
    x: Vec<f64>,
    measured: Vec<f64>,
    /// Whether other updates can put `x` out of date.
    goes_stale: bool,
}

impl<'a> Cursor<'a> {
    pub fn new(density: &'a Density, sweep: &Sweep) -> Self {
        let own: FxHashSet<_> = density.elements.iter().collect();
        let mut others =
            sweep.moves.iter().filter_map(Move::density).filter(|&other| !std::ptr::eq(other, density));
        let is_shared = others.any(|other| other.elements.iter().any(|slot| own.contains(slot)));
        let is_shared = is_shared || sweep.moves.iter().any(|other| matches!(other, Move::Refresh(_)));
        let x = vec![0.0; density.position.len()];
        Self {
            density,
            x,
            measured: Vec::new(),
            goes_stale: density.is_anchored || is_shared || sweep.power.is_some(),
        }
    }

    /// One that finds its coordinates afresh before every step.
    pub fn stale(self) -> Self {
        Self { goes_stale: true, ..self }
    }

    /// Takes its place from the unknowns.
    pub fn start<'b>(&'b mut self, workspace: &'b mut Workspace) -> (Evaluator<'b>, &'b mut [f64]) {
        self.x.copy_from_slice(workspace.memory.slots(&self.density.position));
        workspace.run(&self.density.prepare);
        let (mut target, x) = self.on(workspace);
        target.recover(x);
        (target, x)
    }

    /// Climbs to where a Laplace approximation can first be made. `plain` is the same density in
    /// centred coordinates.
    pub fn start_at_mode<'b>(
        &'b mut self,
        plain: &Density,
        workspace: &'b mut Workspace,
    ) -> (Evaluator<'b>, &'b mut [f64]) {
        let mut climber = Cursor::new(plain, &Sweep::default());
        let (mut target, x) = climber.start(workspace);
        let zeros = vec![0.0; x.len()];
        if target.ln_density(&zeros) > target.ln_density(x) {
            x.copy_from_slice(&zeros);
        }
        approach(&mut target, x);
        target.commit(x);
        let (mut target, x) = self.start(workspace);
        target.measure();
        target.retune(x);
        // Newton's method, with a climb in place of each full step. Scores of 0 are the new mode.
        let scores = x.len() - target.density.scores..;
        for _ in 0..MOST_NEWTON_STEPS {
            x[scores.clone()].fill(0.0);
            approach(&mut target, x);
            target.observe(x);
            target.retune(x);
            if x[scores.clone()].iter().all(|score| score.abs() < 0.5) {
                break;
            }
        }
        x[scores].fill(0.0);
        (target, x)
    }

    pub fn persist(&mut self, workspace: &mut Workspace, archive: &mut Archive) {
        archive.each(&mut self.x);
        workspace.run(&self.density.prepare);
        if let Some(tuning) = &self.density.tuning {
            archive.each(workspace.memory.slots_mut(&tuning.slots));
            workspace.batch.broadcast(&workspace.memory, &tuning.slots);
        }
    }

    /// For a swap of states, since an unknown that has underflowed no longer tells its coordinate.
    pub fn trade(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.x, &mut other.x);
    }

    pub fn catch_up(&mut self, workspace: &mut Workspace) {
        workspace.run(&self.density.prepare);
        if self.goes_stale {
            let (mut target, x) = self.on(workspace);
            target.recover(x);
        }
    }

    #[inline]
    pub fn on<'b>(&'b mut self, workspace: &'b mut Workspace) -> (Evaluator<'b>, &'b mut [f64]) {
        (Evaluator { density: self.density, workspace, measured: &mut self.measured }, &mut self.x)
    }
}

/// Moves the unknowns of a density uphill.
pub fn climb(density: &Density, workspace: &mut Workspace) {
    let mut climber = Cursor::new(density, &Sweep::default());
    let (mut target, x) = climber.start(workspace);
    approach(&mut target, x);
    target.commit(x);
}
