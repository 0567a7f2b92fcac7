//! A chain's own copy of each move of a sweep, with what it has learnt.

use super::cursor::Cursor;
use super::target::Workspace;
use crate::numeric::Rng;
use crate::plan::density::Density;
use crate::plan::{Contrasts, Move, Supplied, Sweep, UNKNOWN_WORK};
use crate::run::LogDensity;
use crate::run::closure::Block;
use crate::tape::Program;
use crate::update::enumerate::Enumerate;
use crate::update::exchange::ExchangeKernel;
use crate::update::jump::{Jumps, LEAST_ATTEMPTS};
use crate::update::topics::TopicKernel;
use crate::update::{Archive, Choice, Kernel, Progress, RandomWalk, SiteKernel, Transition};

/// The sweeps of warm-up for updates that have little to tune.
const BURN_IN: usize = 200;

pub enum Update<'a> {
    Exact(&'a Program),
    Joint(Cursor<'a>, Box<dyn Kernel>),
    /// With the coordinates that move, if not all do.
    Separate(Cursor<'a>, Box<dyn SiteKernel>, Option<&'a [usize]>),
    Topics(&'a Program, TopicKernel<'a>, f64),
    /// With the attempts of a step, which warm-up sets, and scratch space.
    Jump(&'a Density, &'a Jumps, f64, Vec<f64>),
    Exchange(Cursor<'a>, &'a Contrasts, Box<ExchangeKernel>),
    Supplied(&'a Supplied),
    Block(Block<'a>),
}

impl<'a> Update<'a> {
    pub fn new(planned: &'a Move, sweep: &Sweep, closure: Option<&'a LogDensity<'a>>) -> Self {
        match planned {
            Move::Supplied(supplied) => Self::Supplied(supplied),
            Move::Jump(density, jumps) => Self::Jump(density, jumps, 4.0 * LEAST_ATTEMPTS, Vec::new()),
            Move::Exchange(density, contrasts) => Self::Exchange(
                Cursor::new(density, sweep),
                contrasts,
                Box::new(ExchangeKernel::new(density.position.len(), contrasts.is_moller)),
            ),
            Move::Block(coordinates, mover) => Self::Block(Block::new(
                closure.expect("blocks are of a closure"),
                coordinates,
                mover,
                sweep.power.is_some(),
            )),
            Move::Exact(program) | Move::Refresh(program) | Move::Impute(program) => Self::Exact(program),
            Move::Topics(both) => Self::Topics(&both.0, TopicKernel::new(&both.1), both.1.work()),
            Move::Rescale(density) => {
                let kernel = Choice::from(RandomWalk::default()).separate(density.position.len());
                let cursor = Cursor::new(density, sweep).stale();
                Self::Separate(cursor, kernel, Some(&density.scales))
            }
            Move::Joint(density, choice) | Move::Laplace(density, choice, _) => {
                Self::Joint(Cursor::new(density, sweep), choice.joint(density.position.len(), density.scores))
            }
            Move::Separate(density, choice) => {
                Self::Separate(Cursor::new(density, sweep), choice.separate(density.position.len()), None)
            }
            Move::Enumerate(density, low, count) => Self::Separate(
                Cursor::new(density, sweep),
                Box::new(Enumerate::new(density.value.len(), *low, *count)),
                None,
            ),
        }
    }

    pub fn start(&mut self, planned: &Move, workspace: &mut Workspace, rng: &mut Rng) {
        match (self, planned) {
            // The updates after it start from what it draws.
            (_, Move::Impute(program)) => workspace.run(program),
            (Self::Joint(cursor, kernel), _) => {
                let (mut target, x) = match planned {
                    Move::Laplace(_, _, plain) => cursor.start_at_mode(plain, workspace),
                    _ => cursor.start(workspace),
                };
                kernel.start(&mut target, x, rng);
                target.commit(x);
            }
            (Self::Separate(cursor, ..) | Self::Exchange(cursor, ..), _) => _ = cursor.start(workspace),
            (Self::Block(block), _) => block.start(workspace, rng),
            _ => {}
        }
    }

    pub fn persist(&mut self, workspace: &mut Workspace, archive: &mut Archive) {
        match self {
            Self::Joint(cursor, kernel) => {
                cursor.persist(workspace, archive);
                kernel.persist(archive);
            }
            Self::Separate(cursor, kernel, _) => {
                cursor.persist(workspace, archive);
                kernel.persist(archive);
            }
            Self::Exchange(cursor, _, kernel) => {
                cursor.persist(workspace, archive);
                kernel.persist(archive);
            }
            Self::Block(block) => block.persist(archive),
            Self::Jump(_, _, attempts, _) => archive.all([attempts]),
            Self::Exact(_) | Self::Topics(..) | Self::Supplied(_) => {}
        }
    }

    pub fn cursor(&mut self) -> Option<&mut Cursor<'a>> {
        match self {
            Self::Joint(cursor, _) | Self::Separate(cursor, ..) | Self::Exchange(cursor, ..) => Some(cursor),
            _ => None,
        }
    }

    fn kernel(&self) -> Option<&dyn Kernel> {
        match self {
            Self::Joint(_, kernel) => Some(&**kernel),
            Self::Block(block) => block.kernel(),
            _ => None,
        }
    }

    pub fn warmup(&self) -> usize {
        match self {
            Self::Exchange(.., kernel) => kernel.warmup(),
            Self::Jump(..) => 2 * BURN_IN,
            _ => self.kernel().map_or(BURN_IN, Kernel::warmup),
        }
    }

    pub fn autocorrelation_time(&self) -> Option<f64> {
        self.kernel()?.autocorrelation_time()
    }

    /// An update that `is_alone` in its sweep keeps only its coordinates up to date.
    #[inline]
    pub fn step(
        &mut self,
        workspace: &mut Workspace,
        is_alone: bool,
        tuning: Option<Progress>,
        rng: &mut Rng,
    ) -> Transition {
        match self {
            Self::Exact(program) => {
                workspace.run(program);
                1.0.into()
            }
            Self::Joint(cursor, kernel) => {
                if !is_alone {
                    cursor.catch_up(workspace);
                }
                let (mut target, x) = cursor.on(workspace);
                let transition = kernel.advance(&mut target, x, !is_alone, tuning, rng);
                if is_alone {
                    target.place(x)
                } else {
                    target.commit(x)
                }
                transition
            }
            Self::Jump(density, jumps, attempts, saved) => {
                *attempts += tuning.map_or(0.0, |progress| {
                    progress.rate() * (jumps.attempts(workspace.memory.state()) - *attempts)
                });
                jumps.step(&mut (*density, workspace), *attempts as usize, saved, rng).into()
            }
            Self::Exchange(cursor, contrasts, kernel) => {
                cursor.catch_up(workspace);
                let (target, x) = cursor.on(workspace);
                let mut density = (target, *contrasts);
                let acceptance = kernel.step(&mut density, x, tuning, rng);
                density.0.commit(x);
                acceptance.into()
            }
            Self::Block(block) => block.step(workspace, is_alone, tuning, rng),
            Self::Supplied(supplied) => {
                workspace.run(&supplied.prepare);
                workspace.work += UNKNOWN_WORK;
                if let Err(failure) = supplied.draw(workspace.memory.state_mut(), rng) {
                    workspace.failure.get_or_insert(failure);
                }
                1.0.into()
            }
            Self::Topics(program, kernel, work) => {
                workspace.run(program);
                workspace.work += *work;
                kernel.step(workspace.memory.state_mut(), rng);
                1.0.into()
            }
            Self::Separate(cursor, kernel, chosen) => {
                cursor.catch_up(workspace);
                let (mut target, x) = cursor.on(workspace);
                let together = target.density.value.len();
                let (mut acceptance, mut taken) = (0.0, 0.0);
                target.place(x);
                let (count, presence) =
                    (chosen.map_or(x.len() / together, <[usize]>::len), &target.density.presence);
                presence.iter().for_each(|(program, _)| target.workspace.run(program));
                for first in (0..count).map(|k| chosen.map_or(k * together, |chosen| chosen[k])) {
                    if presence
                        .as_ref()
                        .is_some_and(|(_, slots)| target.workspace.memory.state()[slots[first]].is_nan())
                    {
                        continue;
                    }
                    let sites = first..first + together;
                    taken += 1.0;
                    acceptance += kernel.step(&mut target, sites.clone(), &mut x[sites.clone()], tuning, rng);
                    target.workspace.memory.slots_mut(&target.density.position)[sites.clone()]
                        .copy_from_slice(&x[sites]);
                }
                target.commit(x);
                if taken > 0.0 { acceptance / taken } else { 1.0 }.into()
            }
        }
    }

    /// Brings the unknowns up to date after steps taken alone.
    pub fn settle(&mut self, workspace: &mut Workspace) {
        if let Self::Joint(cursor, _) = self {
            let (mut target, x) = cursor.on(workspace);
            target.commit(x);
        }
    }
}
