//! Assembles a program: what its results need, the results, and their gradient if that is asked for.

use super::dense::Routine;
use super::schedule::{Group, schedule};
use super::split::Split;
use super::{Program, Stage, Step, stage};
use crate::numeric::{BATCH, LANES};
use crate::store::{Batch, Dense, Region, Store, Write};
use mcmc_core::expr::{Expr, Op};

/// The work of starting an instruction, against that of [`stage::Compiled::work`].
const DISPATCH_WORK: f64 = 3.0;

/// A step with no more rows than this is quicker without vectors.
const FEW_ROWS: usize = 2;

/// What a program is to do.
#[derive(Default)]
pub struct Request<'a, 'g> {
    /// Recipes for this program only, each of one region. They run only if needed.
    pub definitions: &'a [Batch<'g>],
    /// Regions to bring up to date.
    pub regions: &'a [Region],
    /// Regions that are up to date already.
    pub known: &'a [Region],
    /// Batches to run last, in order. What they add to starts at zero.
    pub results: &'a [Batch<'g>],
    /// Put the gradient of the sum of the results' values into this region's adjoint.
    pub gradient: Option<Region>,
}

impl<'g> Request<'_, 'g> {
    pub fn compile(&self, store: &Store<'g>) -> Program {
        let roots: Vec<_> = self.results.iter().flat_map(Batch::roots).collect();
        let wanted =
            store.reads(&roots).into_iter().map(|(region, _)| region).chain(self.regions.iter().copied());
        let groups = schedule(store, self.definitions, self.known, wanted.collect());
        let mut assembler = Assembler { store, program: Program::default(), cleared: Vec::new() };
        groups.iter().for_each(|group| assembler.group(group));
        assembler.program.regions = groups.iter().flat_map(|group| group.regions.clone()).collect();

        let active = self.gradient.map_or_else(Vec::new, |input| active_regions(store, input, &groups));
        assembler.cleared.extend(active.iter().map(|&region| store.adjoint(region)));
        for batch in self.results {
            // Here the seed is known, so the values and their derivatives share one pass.
            let mut both = batch.clone();
            both.writes.extend(backwards(store, batch, &active, |_| store.constant(1.0)).writes);
            assembler.whole(&both);
        }
        for group in
            groups.iter().rev().filter(|group| group.regions.iter().any(|region| active.contains(region)))
        {
            let seed = |write: &Write<'g>| store.read(store.adjoint(write.region), write.position);
            let reversed = |steps: &Vec<_>| steps.iter().rev().cloned().collect();
            assembler.group(&Group {
                batches: group.batches.iter().map(|batch| backwards(store, batch, &active, seed)).collect(),
                regions: group.regions.iter().map(|&region| store.adjoint(region)).collect(),
                steps: group.steps.as_ref().map(reversed),
            });
        }
        assembler.finish()
    }
}

/// `input`, and the derived regions that change with it.
fn active_regions<'g>(store: &Store<'g>, input: Region, groups: &[Group<'g>]) -> Vec<Region> {
    let mut active = vec![input];
    for group in groups {
        for batch in &group.batches {
            if store.reads(&batch.roots()).iter().any(|(region, _)| active.contains(region)) {
                active.extend(if group.steps.is_some() {
                    &group.regions
                } else {
                    std::slice::from_ref(&batch.writes[0].region)
                });
            }
        }
    }
    active
}

/// The batch that passes the derivatives in what `batch` writes back to what it reads.
fn backwards<'g>(
    store: &Store<'g>,
    batch: &Batch<'g>,
    active: &[Region],
    seed: impl Fn(&Write<'g>) -> Expr<'g>,
) -> Batch<'g> {
    let region_of = |node: Expr| match node.op() {
        Op::Read(region) if active.contains(&region) => Some(region),
        _ => None,
    };
    if let Some(dense) = batch.dense.filter(|_| region_of(batch.writes[0].value).is_some()) {
        return Batch { dense: Some(Dense { is_backward: true, ..dense }), ..batch.clone() };
    }
    let outputs: Vec<_> =
        batch.writes.iter().filter(|_| !active.is_empty()).map(|write| (write.value, seed(write))).collect();
    let writes =
        Expr::gradient(&outputs, |node| region_of(node).is_some()).into_iter().filter_map(|(read, value)| {
            Some(Write { region: store.adjoint(region_of(read)?), position: read.arg(0), value })
        });
    Batch::several(batch.rows, true, writes.collect())
}

struct Assembler<'a, 'g> {
    store: &'a Store<'g>,
    program: Program,
    cleared: Vec<Region>,
}

impl<'g> Assembler<'_, 'g> {
    fn group(&mut self, group: &Group<'g>) {
        let Some(steps) = &group.steps else {
            return group.batches.iter().for_each(|batch| self.whole(batch));
        };
        let mut orders = vec![Vec::new(); group.batches.len()];
        let mut ranges = Vec::with_capacity(steps.len());
        for (batch, rows) in steps.iter().filter(|(batch, _)| !group.batches[*batch].writes.is_empty()) {
            let start = orders[*batch].len();
            orders[*batch].extend(padded(rows.iter().copied()));
            ranges.push((*batch, start..start + rows.len()));
        }
        // Steps interleave, so each stage keeps its prelude in registers of its own.
        let mut first_register = 0;
        let mut stages = Vec::new();
        for (batch, order) in group.batches.iter().zip(&orders) {
            stages.push(
                (!order.is_empty()).then(|| self.stage(batch, order, &group.regions, &mut first_register)),
            );
        }
        for (batch, rows) in ranges {
            self.step(stages[batch].expect("a batch with steps has a stage"), rows);
        }
    }

    fn whole(&mut self, batch: &Batch<'g>) {
        if batch.rows > 0 && !batch.writes.is_empty() {
            let stage = self.stage(batch, &padded(in_runs(self.store, batch).into_iter()), &[], &mut 0);
            self.program.splits.extend(Split::of(self.store, batch, self.program.steps.len(), stage.1[1]));
            self.step(stage, 0..batch.rows);
        }
    }

    /// Returns the stage's number and its work.
    fn stage(
        &mut self,
        batch: &Batch<'g>,
        order: &[usize],
        changing: &[Region],
        first_register: &mut usize,
    ) -> (usize, [f64; 2]) {
        if let Some(dense) = batch.dense {
            let routine = Routine::new(self.store, dense, &batch.writes[0]);
            self.program.work += routine.work();
            self.program.work_in_batch += routine.work();
            self.program.footprint += dense.size.pow(2);
            self.program.stages.push(Stage { dense: Some(routine), ..Stage::default() });
            return (self.program.stages.len() - 1, [0.0; 2]);
        }
        let compiled = stage::compile(self.store, batch, order, changing, *first_register);
        *first_register = compiled.registers;
        self.program.registers = self.program.registers.max(compiled.registers);
        self.program.stages.push(compiled.stage);
        if batch.adds {
            self.cleared.extend(batch.writes.iter().map(|write| write.region));
        } else {
            self.program.footprint += batch.rows * batch.writes.len();
        }
        (self.program.stages.len() - 1, compiled.work)
    }

    fn step(&mut self, (number, [prelude, body]): (usize, [f64; 2]), rows: std::ops::Range<usize>) {
        let (program, is_first, vectors) = (&mut self.program, rows.start == 0, rows.len().div_ceil(LANES));
        let stage = &program.stages[number];
        let instructions = (stage.tape.len() - stage.prelude + stage.outputs.len()) as f64;
        let (prelude, hoisted) = if is_first { (prelude, stage.prelude as f64) } else { (0.0, 0.0) };
        let dispatches = |blocks: usize| DISPATCH_WORK * (hoisted + instructions * blocks as f64);
        let is_scalar = stage.has_scalar_form && !is_first && rows.len() <= FEW_ROWS;
        program.work += match is_scalar {
            true => (0.3 * body + 2.0 * instructions) * rows.len() as f64,
            false => 2.0 * prelude + body * vectors as f64 + dispatches(rows.len().div_ceil(BATCH)),
        };
        program.work_in_batch +=
            (prelude + body * rows.len() as f64) / LANES as f64 + dispatches(rows.len()) / BATCH as f64;
        program.stages[number].is_wide |= vectors > 2;
        program.steps.push(Step { stage: number, rows, is_first, is_scalar });
    }

    fn finish(mut self) -> Program {
        self.cleared.sort_unstable();
        self.cleared.dedup();
        for slots in self.cleared.iter().map(|&region| self.store.slots(region)) {
            self.program.footprint += slots.len();
            match self.program.cleared.last_mut() {
                Some(last) if last.end == slots.start => last.end = slots.end,
                _ => self.program.cleared.push(slots),
            }
        }
        self.program
    }
}

/// The rows of a batch. Those of a sum may come in any order, and if they share the slots that they
/// touch, they are sorted by them: a run of one slot, or of neighbours, is read and added to at once.
fn in_runs<'g>(store: &Store<'g>, batch: &Batch<'g>) -> Vec<usize> {
    let mut order: Vec<usize> = (0..batch.rows).collect();
    if !batch.adds || batch.rows < 2 * BATCH {
        return order;
    }
    let reads = store.reads(&batch.roots()).into_iter().map(|(region, read)| (true, region, read.arg(0)));
    let places = batch.writes.iter().map(|write| (false, write.region, write.position)).chain(reads);
    let mut keys: Vec<_> = places
        .filter(|(.., position)| position.varies_by_row() && !position.is_random())
        .map(|(is_read, region, position)| (is_read, store.slots(region).len(), position))
        .collect();
    keys.sort_unstable();
    if keys.is_empty() || keys.iter().any(|&(_, slots, _)| 2 * slots > batch.rows) {
        return order;
    }
    let first = keys[0].2;
    let second = keys.iter().map(|key| key.2).find(|&other| other != first).unwrap_or(first);
    let [first, second] = [first, second].map(|position| store.values(position));
    order.sort_by_cached_key(|&row| (first.position(row) as u64) << 32 | second.position(row) as u64);
    order
}

/// The rows, with the last repeated to fill its vector.
fn padded(rows: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut order: Vec<usize> = rows.collect();
    order.resize(order.len().next_multiple_of(LANES), order.last().copied().unwrap_or(0));
    order
}
