//! A chain's memory, and compiled densities as targets for kernels.

use crate::numeric::{BATCH, Rng};
use crate::plan::Contrasts;
use crate::plan::density::Density;
use crate::tape::{Memory, Program};
use crate::update::exchange::Unnormalised;
use crate::update::jump::Configuration;
use crate::update::{Archive, Persist, Sites, Target};
use rand::RngExt;
use std::ops::Range;

/// How many undefined densities a chain looks into, to see which statement caused them.
const MOST_DIAGNOSES: usize = 64;
/// Beyond this, a coordinate drawn from a vague prior is no use as a start, if it is a log.
const FAR: f64 = 6.0;

/// Beyond this, a log or a logit can leave a domain by rounding alone, which is no fault of the model.
const ROUNDED_AWAY: f64 = 20.0;

/// What a chain's updates share.
pub struct Workspace {
    pub memory: Memory,
    pub batch: Memory,
    /// For programs that draw.
    pub rng: Rng,
    /// The counted work so far.
    pub work: f64,
    /// For each statement, whether an argument of it has left its domain.
    pub faults: Vec<bool>,
    /// What the user's own code did wrong, if anything.
    pub failure: Option<String>,
    diagnoses: usize,
}

impl Workspace {
    pub fn new(state: &[f64], slots: usize, width: usize, statements: usize, rng: Rng) -> Self {
        let mut memory = Memory::new(slots, 1);
        memory.state_mut()[..state.len()].copy_from_slice(state);
        Self {
            memory,
            batch: Memory::new(slots, width),
            rng,
            work: 0.0,
            faults: vec![false; statements],
            failure: None,
            diagnoses: 0,
        }
    }

    pub fn run(&mut self, program: &Program) {
        self.work += program.work;
        program.run(&mut self.memory, &mut self.rng);
    }

    /// The value of a density that has no coordinates.
    pub fn ln_density(&mut self, density: &Density) -> f64 {
        self.evaluate(density)[0]
    }

    fn evaluate(&mut self, density: &Density) -> &[f64] {
        self.evaluate_by(density.tiers.at(self.memory.state()).unwrap_or(&density.evaluate), density)
    }

    fn evaluate_by(&mut self, program: &Program, density: &Density) -> &[f64] {
        self.run(program);
        self.clean(density, false);
        self.memory.slots(&density.value)
    }

    /// Replaces NaN and +∞ by −∞, and notes which statements were at fault.
    #[inline]
    fn clean(&mut self, density: &Density, is_batch: bool) {
        let memory = if is_batch { &mut self.batch } else { &mut self.memory };
        if memory.slots(&density.value).iter().fold(true, |all, &value| all & (value < f64::INFINITY)) {
            return;
        }
        if let Some((program, counts)) = density.faults.as_ref().filter(|_| self.diagnoses < MOST_DIAGNOSES) {
            self.diagnoses += 1;
            program.run(memory, &mut self.rng);
            let (width, position) = (memory.width(), memory.slots(&density.position));
            let is_moderate = |lane: usize| {
                density.transformed.iter().all(|k| position[k * width + lane].abs() < ROUNDED_AWAY)
            };
            for (fault, counts) in self.faults.iter_mut().zip(memory.slots(counts).chunks(width)) {
                *fault |= (0..width).any(|lane| counts[lane] > 0.0 && is_moderate(lane));
            }
        }
        for value in memory.slots_mut(&density.value) {
            *value = if *value < f64::INFINITY { *value } else { f64::NEG_INFINITY };
        }
    }
}

impl Persist for Workspace {
    fn persist(&mut self, archive: &mut Archive) {
        archive.all([&mut self.rng, &mut self.faults, &mut self.diagnoses]);
    }
}

/// A density, on a chain's memory.
pub struct Evaluator<'a> {
    pub density: &'a Density,
    pub workspace: &'a mut Workspace,
    /// The sums of the measurements since the coordinates were last tuned, and then their number.
    pub measured: &'a mut Vec<f64>,
}

impl Evaluator<'_> {
    pub fn place(&mut self, x: &[f64]) {
        self.workspace.memory.slots_mut(&self.density.position).copy_from_slice(x);
    }

    /// Sets the unknowns from the coordinates.
    pub fn commit(&mut self, x: &[f64]) {
        self.place(x);
        self.workspace.run(&self.density.constrain);
    }

    /// Sets the coordinates from the unknowns, but for any that rounding has put at infinity.
    pub fn recover(&mut self, x: &mut [f64]) {
        self.workspace.run(&self.density.unconstrain);
        let new = self.workspace.memory.slots(&self.density.position);
        x.iter_mut().zip(new).filter(|(_, new)| new.is_finite()).for_each(|(x, new)| *x = *new);
    }

    /// Notes the unknowns as they are, for the next tuning.
    pub fn measure(&mut self) {
        let Some(tuning) = &self.density.tuning else { return };
        self.workspace.run(&tuning.measure);
        let values = self.workspace.memory.slots(&tuning.measured);
        if values.iter().all(|value| value.is_finite()) {
            self.measured.resize(values.len() + 1, 0.0);
            self.measured.iter_mut().zip(values.iter().chain(&[1.0])).for_each(|(sum, value)| *sum += value);
        }
    }
}

impl Target for Evaluator<'_> {
    fn ln_density(&mut self, x: &[f64]) -> f64 {
        self.place(x);
        self.workspace.evaluate(self.density)[0]
    }

    fn gradient(&mut self, x: &[f64], gradient: &mut [f64]) -> f64 {
        let (program, slots) = self.density.gradient.as_ref().expect("joint densities have gradients");
        self.place(x);
        let ln_density = self.workspace.evaluate_by(program, self.density)[0];
        gradient.copy_from_slice(self.workspace.memory.slots(slots));
        ln_density
    }

    fn ln_densities(&mut self, points: &[[f64; BATCH]], out: &mut [f64; BATCH]) {
        self.workspace.work += self.costs()[1] * BATCH as f64;
        let (width, workspace) = (self.workspace.batch.width(), &mut *self.workspace);
        for first in (0..BATCH).step_by(width) {
            for (slot, row) in
                workspace.batch.slots_mut(&self.density.position).chunks_exact_mut(width).zip(points)
            {
                slot.copy_from_slice(&row[first..first + width]);
            }
            self.density.evaluate.run(&mut workspace.batch, &mut workspace.rng);
            workspace.clean(self.density, true);
            out[first..first + width].copy_from_slice(workspace.batch.slots(&self.density.value));
        }
    }

    fn costs(&self) -> [f64; 2] {
        let (size, scores) =
            ((self.density.position.len() - self.density.scores) as f64, self.density.scores as f64);
        let gradient = self.density.gradient.as_ref().map_or(0.0, |(program, _)| program.work);
        [
            gradient + 4.0 * size + 40.0,
            self.density.evaluate.work_in_batch + 25.0 + size * (3.0 + 0.15 * size) + 3.0 * scores,
        ]
    }

    fn scales(&self) -> &[usize] {
        &self.density.scales
    }

    fn landmarks(&self) -> &[f64] {
        &self.density.landmarks
    }

    fn scatter(&mut self, x: &mut [f64], rng: &mut Rng) {
        x.fill_with(|| rng.random_range(-2.0..2.0));
        self.commit(x);
        self.workspace.run(&self.density.scatter);
        self.recover(x);
        for &k in &self.density.transformed {
            if x[k].abs() > FAR {
                x[k] = rng.random_range(-FAR..FAR);
            }
        }
        for _ in 0..12 {
            if self.ln_density(x) > -1e12 {
                break;
            }
            x.iter_mut().for_each(|x| *x *= 0.3);
        }
    }

    fn observe(&mut self, x: &[f64]) {
        if self.density.tuning.is_some() {
            self.commit(x);
            self.measure();
        }
    }

    fn retune(&mut self, x: &mut [f64]) -> bool {
        let (Some(tuning), Some(count)) = (&self.density.tuning, self.measured.pop()) else { return false };
        self.commit(x);
        let Workspace { memory, batch, .. } = &mut *self.workspace;
        memory
            .slots_mut(&tuning.slots)
            .iter_mut()
            .zip(self.measured.drain(..))
            .for_each(|(slot, sum)| *slot = sum / count);
        batch.broadcast(memory, &tuning.slots);
        self.recover(x);
        true
    }
}

impl Configuration for (&Density, &mut Workspace) {
    fn state(&mut self) -> &mut [f64] {
        self.1.memory.state_mut()
    }

    fn ln_density(&mut self) -> f64 {
        self.1.ln_density(self.0)
    }
}

impl Unnormalised for (Evaluator<'_>, &Contrasts) {
    fn target(&mut self) -> &mut dyn Target {
        &mut self.0
    }

    fn parameters(&mut self, x: &[f64]) -> Vec<f64> {
        self.0.commit(x);
        self.0.workspace.run(&self.1.prepare);
        self.1.inputs.iter().flat_map(|slots| self.0.workspace.memory.slots(slots)).copied().collect()
    }

    fn contrast(&mut self, proposed: &[f64], other: &[f64], rng: &mut Rng) -> f64 {
        let contrast = self.1.draw(proposed, other, rng);
        self.0.workspace.work += self.1.work();
        if contrast.is_nan() {
            self.0.workspace.failure.get_or_insert("a distribution that is not normalised gave no draw, or a NaN density of one; it needs an exact `draw`".into());
        }
        contrast
    }
}

impl Sites for Evaluator<'_> {
    fn ln_densities(&mut self, sites: Range<usize>, x: &[f64]) -> &[f64] {
        self.workspace.memory.slots_mut(&self.density.position)[sites].copy_from_slice(x);
        self.workspace.work += 6.0 * x.len() as f64;
        self.workspace.evaluate(self.density)
    }
}
