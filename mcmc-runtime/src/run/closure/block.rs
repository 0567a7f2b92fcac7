//! One chain's update of some coordinates of a log density.

use super::density::{LogDensity, constrained, is_between, unconstrained};
use crate::numeric::Rng;
use crate::plan::power::REFERENCE_SCALE;
use crate::plan::{Mover, UNKNOWN_WORK};
use crate::run::sweep::Workspace;
use crate::update::{Archive, Kernel, Progress, SiteKernel, Sites, Target, Transition};
use mcmc_core::expr::Binary;
use rand::RngExt;
use std::ops::Range;

pub struct Block<'a> {
    view: View<'a>,
    kernel: Moving<'a>,
    /// Where the chain is, as the kernel sees it.
    x: Vec<f64>,
}

enum Moving<'a> {
    Joint(Box<dyn Kernel>),
    Separate(Box<dyn SiteKernel>),
    Conditional(&'a (dyn Fn(&mut [f64], &mut Rng) + Send + Sync)),
}

/// How a kernel's coordinates stand for the point's.
struct View<'a> {
    density: &'a LogDensity<'a>,
    coordinates: &'a [usize],
    /// Whether bounded coordinates are seen by their logs or logits.
    is_mapped: bool,
    /// Whether they are simply the whole point, with no bounds.
    is_plain: bool,
    /// Whether the slot after the point holds a power.
    is_tempered: bool,
    gradient: Vec<f64>,
}

/// The density of a block, given the rest of a chain's point.
struct Given<'v, 'a> {
    view: &'v mut View<'a>,
    workspace: &'v mut Workspace,
    /// For a site: the last value that was tried with the closure's result there, and the same for where it is.
    tried: (f64, f64),
    here: Option<(f64, f64)>,
    result: [f64; 1],
}

impl<'a> Block<'a> {
    pub fn new(
        density: &'a LogDensity<'a>,
        coordinates: &'a [usize],
        mover: &'a Mover,
        is_tempered: bool,
    ) -> Self {
        let (kernel, is_natural) = match mover {
            Mover::Conditional(conditional) => (Moving::Conditional(&**conditional), true),
            Mover::Update(choice) if choice.is_separate() => {
                (Moving::Separate(choice.separate(coordinates.len())), false)
            }
            Mover::Update(choice) => (Moving::Joint(choice.joint(coordinates.len(), 0)), choice.is_natural()),
        };
        let is_bounded = coordinates.iter().any(|&k| density.bounds[k].iter().any(|end| end.is_finite()));
        let (is_mapped, is_plain) =
            (is_bounded && !is_natural, !is_bounded && coordinates.len() == density.bounds.len());
        let view = View {
            density,
            coordinates,
            is_mapped,
            is_plain,
            is_tempered,
            gradient: vec![0.0; density.bounds.len()],
        };
        Self { view, kernel, x: vec![0.0; coordinates.len()] }
    }

    pub fn kernel(&self) -> Option<&dyn Kernel> {
        if let Moving::Joint(kernel) = &self.kernel { Some(&**kernel) } else { None }
    }

    pub fn start(&mut self, workspace: &mut Workspace, rng: &mut Rng) {
        let mut target = Given::new(&mut self.view, workspace);
        target.recover(&mut self.x);
        if let Moving::Joint(kernel) = &mut self.kernel {
            kernel.start(&mut target, &mut self.x, rng);
            target.commit(&self.x);
        }
    }

    #[inline]
    pub fn step(
        &mut self,
        workspace: &mut Workspace,
        is_alone: bool,
        tuning: Option<Progress>,
        rng: &mut Rng,
    ) -> Transition {
        let (mut target, x) = (Given::new(&mut self.view, workspace), &mut self.x);
        if !(is_alone || matches!(self.kernel, Moving::Conditional(_))) {
            target.recover(x);
        }
        match &mut self.kernel {
            Moving::Joint(kernel) => {
                let transition = kernel.advance(&mut target, x, !is_alone, tuning, rng);
                target.commit(x);
                transition
            }
            Moving::Separate(kernel) => {
                let mut total = 0.0;
                for site in 0..x.len() {
                    total += kernel.step(&mut target, site..site + 1, &mut x[site..=site], tuning, rng);
                    target.put(site, x[site]);
                    // The next site starts from a value that is known.
                    let known = [Some(target.tried), target.here]
                        .into_iter()
                        .flatten()
                        .find(|known| known.0 == x[site]);
                    target.here = known.zip(x.get(site + 1)).map(|(known, &next)| (next, known.1));
                }
                (total / x.len() as f64).into()
            }
            Moving::Conditional(conditional) => {
                let Given { view: View { density, coordinates, .. }, workspace, .. } = target;
                let point = workspace.memory.slots_mut(&(0..density.bounds.len()));
                conditional(point, rng);
                if let Some(&k) = coordinates.iter().find(|&&k| !is_between(density.bounds[k], point[k])) {
                    let failure = format!(
                        "a conditional gave coordinate {k} the value {}, which is outside its bounds",
                        point[k]
                    );
                    point[k] = constrained(density.bounds[k], 0.0).0;
                    workspace.failure.get_or_insert(failure);
                }
                workspace.work += 0.2 * UNKNOWN_WORK;
                1.0.into()
            }
        }
    }

    pub fn persist(&mut self, archive: &mut Archive) {
        archive.each(&mut self.x);
        match &mut self.kernel {
            Moving::Joint(kernel) => kernel.persist(archive),
            Moving::Separate(kernel) => kernel.persist(archive),
            Moving::Conditional(_) => {}
        }
    }
}

impl<'v, 'a> Given<'v, 'a> {
    fn new(view: &'v mut View<'a>, workspace: &'v mut Workspace) -> Self {
        Self { view, workspace, tried: (f64::NAN, 0.0), here: None, result: [0.0] }
    }

    fn recover(&self, x: &mut [f64]) {
        for (x, &k) in x.iter_mut().zip(self.view.coordinates) {
            let value = self.workspace.memory.state()[k];
            *x = if self.view.is_mapped { unconstrained(self.view.density.bounds[k], value) } else { value };
        }
    }

    /// Sets one coordinate of the point, and returns the derivative of that, or 0 if it is out of bounds.
    #[inline]
    fn put(&mut self, site: usize, x: f64) -> f64 {
        let k = self.view.coordinates[site];
        let ends = self.view.density.bounds[k];
        let (value, slope, _) = if self.view.is_mapped { constrained(ends, x) } else { (x, 1.0, 0.0) };
        self.workspace.memory.state_mut()[k] = value;
        if is_between(ends, value) { slope } else { 0.0 }
    }

    /// Sets the point, and returns the log Jacobian.
    #[inline]
    fn commit(&mut self, x: &[f64]) -> f64 {
        if self.view.is_plain {
            self.workspace.memory.state_mut()[..x.len()].copy_from_slice(x);
            return 0.0;
        }
        (0..x.len()).map(|site| ln_size(self.put(site, x[site]))).sum()
    }

    /// The closure at a point, or at the chain's own. Its gradient goes to the view, unless another place is given.
    #[inline]
    fn call(&mut self, x: Option<&[f64]>, into: Option<&mut [f64]>) -> f64 {
        let (View { density, gradient, is_tempered, .. }, state) =
            (&mut *self.view, self.workspace.memory.state());
        let (x, gradient) = (x.unwrap_or(&state[..gradient.len()]), into.unwrap_or(gradient));
        let mut value = density.evaluate(x, gradient);
        if *is_tempered {
            let power = state[x.len()];
            value = Binary::Weigh.apply(power, value) + (1.0 - power) * density.ln_reference(x);
            for (slope, x) in gradient.iter_mut().zip(x) {
                *slope = Binary::Weigh.apply(power, *slope)
                    - (1.0 - power) * 2.0 * x / (REFERENCE_SCALE.powi(2) + x * x);
            }
        }
        self.workspace.work += UNKNOWN_WORK;
        if value < f64::INFINITY {
            return value;
        }
        // Overflow far from anywhere is no fault of the closure's.
        self.workspace.faults[0] |= x.iter().all(|x| x.abs() < 1e8);
        f64::NEG_INFINITY
    }
}

#[inline]
fn ln_size(slope: f64) -> f64 {
    if slope == 1.0 { 0.0 } else { slope.abs().ln() }
}

impl Target for Given<'_, '_> {
    fn ln_density(&mut self, x: &[f64]) -> f64 {
        if self.view.is_plain {
            return self.call(Some(x), None);
        }
        let ln_jacobian = self.commit(x);
        if ln_jacobian.is_finite() { ln_jacobian + self.call(None, None) } else { f64::NEG_INFINITY }
    }

    fn gradient(&mut self, x: &[f64], gradient: &mut [f64]) -> f64 {
        if self.view.is_plain && self.view.density.has_gradient() {
            return self.call(Some(x), Some(gradient));
        }
        let value = self.ln_density(x);
        let View { density, coordinates, is_mapped, gradient: whole, .. } = &*self.view;
        if !density.has_gradient() {
            let mut moved = x.to_vec();
            for (site, slope) in gradient.iter_mut().enumerate() {
                let step = 1e-6 * x[site].abs().max(1.0);
                let [above, below] = [step, -step].map(|step| {
                    moved[site] = x[site] + step;
                    Target::ln_density(self, &moved)
                });
                // Any force that depends on the point alone leaves the draws right.
                (moved[site], *slope) = (
                    x[site],
                    Some((above - below) / (2.0 * step)).filter(|slope| slope.is_finite()).unwrap_or(0.0),
                );
            }
        } else {
            for ((slope, &x), &k) in gradient.iter_mut().zip(x).zip(*coordinates) {
                let (_, stretch, bend) =
                    if *is_mapped { constrained(density.bounds[k], x) } else { (x, 1.0, 0.0) };
                *slope = whole[k] * stretch + bend;
            }
        }
        value
    }

    fn costs(&self) -> [f64; 2] {
        let calls = if self.view.density.has_gradient() { 1 } else { 2 * self.view.coordinates.len() + 1 };
        [calls as f64 * UNKNOWN_WORK, UNKNOWN_WORK]
    }

    fn scatter(&mut self, x: &mut [f64], rng: &mut Rng) {
        let reach = rng.random_range(0.5..4.0f64).exp();
        x.fill_with(|| rng.random_range(-reach..reach));
    }
}

impl Sites for Given<'_, '_> {
    fn ln_densities(&mut self, sites: Range<usize>, x: &[f64]) -> &[f64] {
        let ln_jacobian = ln_size(self.put(sites.start, x[0]));
        self.tried = match self.here {
            Some(here) if here.0 == x[0] => here,
            _ => (x[0], if ln_jacobian.is_finite() { self.call(None, None) } else { f64::NEG_INFINITY }),
        };
        // A kernel asks first for where it is.
        self.here.get_or_insert(self.tried);
        self.result = [if ln_jacobian.is_finite() { ln_jacobian + self.tried.1 } else { f64::NEG_INFINITY }];
        &self.result
    }
}
