//! Turns one batch of expressions into a tape.

use super::logs::{self, Log};
use super::registers::allocate;
use super::work::{place_work, work};
use super::{Factor, Instruction, Operation, Output, Place, Product, Register, Run, Stage};
use crate::numeric::math::Function;
use crate::numeric::{BATCH, LANES, Lanes};
use crate::store::{Batch, Region, Store, Values};
use mcmc_core::expr::{Binary, Expr, Noise, Op, Unary, reachable_through};
use rustc_hash::{FxHashMap, FxHashSet};

const ONE: Factor = Factor::Constant(1.0);

fn call(function: Unary, input: Register) -> Operation {
    Operation::Call(Function::Unary(function), input, input)
}

/// A compiled stage and its costs.
pub struct Compiled {
    pub stage: Stage,
    /// One more than its highest register.
    pub registers: usize,
    /// The work for one vector, in the prelude and in the body.
    pub work: [f64; 2],
}

/// Compiles a batch. `order` is the row at each position, padded to whole vectors. Reads of the
/// `changing` regions are repeated at every step. Registers are numbered from `first_register`.
pub fn compile<'g>(
    store: &Store<'g>,
    batch: &Batch<'g>,
    order: &[usize],
    changing: &[Region],
    first_register: usize,
) -> Compiled {
    let (batch, logs) = if changing.is_empty() { logs::split(batch) } else { (batch.clone(), Vec::new()) };
    let roots: Vec<_> = batch.roots().into_iter().chain(logs.iter().flat_map(Log::roots)).collect();
    let nodes = reachable_through(&roots, Expr::is_random);
    let (mut uses, mut varying) = (FxHashMap::default(), FxHashSet::default());
    for &node in &nodes {
        let args = if node.is_random() { node.args() } else { Default::default() };
        args.iter().for_each(|&arg| *uses.entry(arg).or_insert(0) += 1);
        let is_changing = matches!(node.op(), Op::Read(region) if changing.contains(&region));
        if node.varies_by_row() || is_changing || args.iter().any(|arg| varying.contains(arg)) {
            varying.insert(node);
        }
    }
    roots.iter().for_each(|&root| *uses.entry(root).or_insert(0) += 1);

    let stage = Stage { adds: batch.adds, ..Stage::default() };
    let (registers, columns, tapes, inlined) = Default::default();
    let mut builder = Builder {
        store,
        order,
        rows: batch.rows,
        uses,
        varying,
        stage,
        registers,
        columns,
        tapes,
        inlined,
        tails: logs
            .iter()
            .map(|log| log.write.value)
            .filter(|log| log.op() == Op::Unary(Unary::Softplus))
            .map(|log| (log.arg(0), None))
            .collect(),
        count: 0,
    };
    // Deciding from the roots down, and emitting from the leaves up, needs no recursion.
    batch.writes.iter().for_each(|write| builder.inline_product(write.value, None));
    nodes
        .iter()
        .rev()
        .filter(|node| node.op() == Op::Sum && node.is_random())
        .for_each(|&sum| builder.inline_terms(sum));
    for &node in &nodes {
        if node.is_random() && !builder.inlined.contains(&node) {
            builder.register(node);
        }
    }
    for write in &batch.writes {
        let output = Output {
            place: builder.place(write.region, write.position),
            value: builder.product(write.value),
        };
        builder.stage.outputs.push(output);
    }
    logs.iter().for_each(|log| builder.add_product(log));
    let work = [0, 1].map(|part| builder.tapes[part].iter().map(|i| work(&i.operation)).sum::<f64>());
    let [prelude, body] = builder.tapes;
    let mut stage =
        Stage { prelude: prelude.len(), tape: prelude.into_iter().chain(body).collect(), ..builder.stage };
    stage.has_scalar_form =
        stage.tape[stage.prelude..].iter().all(|instruction| instruction.operation.has_scalar_form())
            && logs.is_empty()
            && stage.outputs.iter().all(|output| !matches!(output.place, Place::Computed(..)));
    let registers = allocate(&mut stage, builder.count as usize, first_register);
    let outputs: f64 = stage.outputs.iter().map(|output| 0.5 + place_work(&output.place)).sum();
    Compiled { stage, registers, work: [work[0], work[1] + outputs + 0.6 * logs.len() as f64] }
}

struct Builder<'a, 'g> {
    store: &'a Store<'g>,
    order: &'a [usize],
    rows: usize,
    uses: FxHashMap<Expr<'g>, usize>,
    varying: FxHashSet<Expr<'g>>,
    /// Sums and products that become part of their one user.
    inlined: FxHashSet<Expr<'g>>,
    stage: Stage,
    registers: FxHashMap<Expr<'g>, Register>,
    columns: FxHashMap<Expr<'g>, usize>,
    /// For each x whose softplus joins a product, e^−|x| once it is computed.
    tails: FxHashMap<Expr<'g>, Option<Register>>,
    /// The prelude and the body.
    tapes: [Vec<Instruction>; 2],
    count: Register,
}

impl<'g> Builder<'_, 'g> {
    fn can_inline(&self, node: Expr<'g>, user: Option<Expr<'g>>) -> bool {
        let is_hoisted =
            !self.varying.contains(&node) && user.is_some_and(|user| self.varying.contains(&user));
        node.is_random() && self.uses[&node] == 1 && !is_hoisted
    }

    fn inline_product(&mut self, node: Expr<'g>, user: Option<Expr<'g>>) {
        if node.op() == Op::Binary(Binary::Mul) && self.can_inline(node, user) {
            self.inlined.insert(node);
        }
    }

    fn inline_terms(&mut self, sum: Expr<'g>) {
        for term in sum.args() {
            self.inline_product(term, Some(sum));
            if term.op() == Op::Sum && self.can_inline(term, Some(sum)) {
                self.inlined.insert(term);
            }
        }
    }

    fn emit(&mut self, varies: bool, operation: Operation) -> Register {
        self.tapes[usize::from(varies)].push(Instruction { out: self.count, operation });
        self.count += 1;
        self.count - 1
    }

    fn register(&mut self, node: Expr<'g>) -> Register {
        if let Some(&known) = self.registers.get(&node) {
            return known;
        }
        let operation = self.operation(node);
        let register = self.emit(self.varying.contains(&node), operation);
        self.registers.insert(node, register);
        register
    }

    fn tail(&mut self, x: Expr<'g>) -> Register {
        let register = self.tails[&x].unwrap_or_else(|| {
            let operation = Operation::Call(Function::Tail, self.register(x), self.register(x.constant(0.0)));
            self.emit(true, operation)
        });
        self.tails.insert(x, Some(register));
        register
    }

    fn add_product(&mut self, Log { scale, write }: &Log<'g>) {
        let (log, first) = (write.value.op(), write.value.arg(0));
        let factor = match log {
            Op::Unary(Unary::Softplus) => self.tail(first),
            Op::LogSumExp => {
                let operation =
                    Operation::Call(Function::Tail, self.register(first), self.register(write.value.arg(1)));
                self.emit(true, operation)
            }
            _ => self.register(first),
        };
        let slot = self.store.slots(write.region).start + self.store.values(write.position).position(0);
        let mut product = Product {
            slot,
            scale: self.register(*scale),
            factor,
            running: 0,
            is_less_one: log != Op::Unary(Unary::Ln),
        };
        product.running = self.emit(false, Operation::Constant(product.empty()));
        self.stage.products.push(product);
    }

    /// The exponentials of some log weights, over the largest; and that largest.
    fn weights(&mut self, logs: Vec<Register>, varies: bool) -> (Vec<Register>, Register) {
        let largest = self.emit(varies, Operation::Largest(logs.clone()));
        let weight = |log| {
            let gap = self.emit(varies, Operation::Dot(vec![(ONE, log), (Factor::Constant(-1.0), largest)]));
            self.emit(varies, call(Unary::Exp, gap))
        };
        (logs.into_iter().map(weight).collect(), largest)
    }

    /// A constant power. Small whole and half ones need no logarithm.
    fn power(&mut self, base: Register, exponent: Expr<'g>, value: f64, varies: bool) -> Operation {
        if value.abs() > 8.0 || (2.0 * value).fract() != 0.0 {
            return Operation::Call(Function::Binary(Binary::Pow), base, self.register(exponent));
        }
        let lower = |this: &mut Self, value: f64| match value {
            1.0 => base,
            _ => {
                let operation = this.power(base, exponent, value, varies);
                this.emit(varies, operation)
            }
        };
        match value {
            ..0.0 => Operation::Recip(lower(self, -value)),
            0.5 => Operation::Sqrt(base),
            _ => Operation::Dot(vec![(Factor::Register(base), lower(self, value - 1.0))]),
        }
    }

    fn operation(&mut self, node: Expr<'g>) -> Operation {
        if !node.is_random() {
            return match self.factor(node) {
                Factor::Column(column) => Operation::Column(column),
                _ => Operation::Constant(self.store.values(node).at(0)),
            };
        }
        let (args, varies) = (node.args(), self.varying.contains(&node));
        let all = |this: &mut Self| args.iter().map(|&arg| this.register(arg)).collect::<Vec<_>>();
        match node.op() {
            Op::Read(region) => Operation::Load(self.place(region, args[0])),
            Op::Lookup(table) => {
                self.stage.tables.push(self.store.table(table));
                Operation::Lookup(self.stage.tables.len() - 1, self.register(args[0]))
            }
            Op::Unary(Unary::Logistic) if self.tails.contains_key(&args[0]) => {
                Operation::Call(Function::LogisticByTail, self.register(args[0]), self.tail(args[0]))
            }
            Op::Unary(function) => call(function, self.register(args[0])),
            Op::Binary(Binary::Mul) => Operation::Dot(vec![self.pair(args[0], args[1])]),
            Op::Binary(function) => match (self.register(args[0]), node.as_power()) {
                (base, Some((_, exponent))) => self.power(base, args[1], exponent, varies),
                (a, None)
                    if matches!(function, Binary::Pow | Binary::Rem | Binary::Atan2 | Binary::LnRising) =>
                {
                    Operation::Call(Function::Binary(function), a, self.register(args[1]))
                }
                (a, None) => Operation::Binary(function, a, self.register(args[1])),
            },
            Op::Select => Operation::Select([0, 1, 2].map(|k| self.register(args[k]))),
            Op::Sum => {
                let (mut pending, mut products): (Vec<_>, _) =
                    (args.iter().rev().copied().collect(), Vec::new());
                while let Some(term) = pending.pop() {
                    if term.op() == Op::Sum && self.inlined.contains(&term) {
                        pending.extend(term.args().iter().rev());
                    } else {
                        products.push(self.product(term));
                    }
                }
                Operation::Dot(products)
            }
            Op::LogSumExp if args.len() == 2 => {
                Operation::Call(Function::LnAddExp, self.register(args[0]), self.register(args[1]))
            }
            Op::LogSumExp => {
                let logs = all(self);
                let (weights, largest) = self.weights(logs, varies);
                let total = self
                    .emit(varies, Operation::Dot(weights.into_iter().map(|weight| (ONE, weight)).collect()));
                Operation::Dot(vec![(ONE, largest), (ONE, self.emit(varies, call(Unary::Ln, total)))])
            }
            Op::Incomplete(function, partial) => Operation::Incomplete(function, partial, all(self)),
            Op::Noise(Noise::Choice, _) => {
                let logs = all(self);
                Operation::Choice(self.weights(logs, varies).0)
            }
            Op::Noise(kind, _) => Operation::Noise(kind, all(self)),
            Op::External(site) => Operation::External(self.store.site(site), all(self)),
            op => unreachable!("{op:?} does not survive binding"),
        }
    }

    /// A term of a sum, or an output, as a product.
    fn product(&mut self, node: Expr<'g>) -> (Factor, Register) {
        if self.inlined.contains(&node) {
            self.pair(node.arg(0), node.arg(1))
        } else {
            self.pair(node.constant(1.0), node)
        }
    }

    fn pair(&mut self, a: Expr<'g>, b: Expr<'g>) -> (Factor, Register) {
        let (a, b) = if b.is_random() { (a, b) } else { (b, a) };
        (self.factor(a), self.register(b))
    }

    fn factor(&mut self, node: Expr<'g>) -> Factor {
        if node.is_random() {
            return Factor::Register(self.register(node));
        }
        if let Some(&known) = self.columns.get(&node) {
            return Factor::Column(known);
        }
        match self.store.values(node) {
            Values::Same(value) => Factor::Constant(value),
            Values::Each(values) => {
                let start = *self.columns.entry(node).or_insert(self.stage.columns.len());
                let vectors =
                    self.order.as_chunks::<LANES>().0.iter().map(|rows| Lanes(rows.map(|row| values[row])));
                // A block of rows may reach past the last, and should meet harmless values there.
                let padding =
                    std::iter::repeat_n(Lanes([values[self.order[0]]; LANES]), self.padding() / LANES);
                self.stage.columns.extend(vectors.chain(padding));
                Factor::Column(start)
            }
        }
    }

    fn padding(&self) -> usize {
        if self.order.len() > 2 * LANES { BATCH - LANES } else { 0 }
    }

    fn place(&mut self, region: Region, position: Expr<'g>) -> Place {
        let slots = self.store.slots(region);
        if position.is_random() {
            return Place::Computed(slots, self.register(position));
        }
        match self.store.values(position) {
            Values::Same(position) => Place::Fixed(slots.start + position as usize),
            values => {
                let mut listed: Vec<u32> =
                    self.order.iter().map(|&row| (slots.start + values.position(row)) as u32).collect();
                let is_one_run = self.order.len() < self.rows + LANES && self.order.is_sorted();
                let is_consecutive =
                    is_one_run && listed[..self.rows].iter().zip(listed[0]..).all(|(&slot, k)| slot == k);
                listed.resize(listed.len() + self.padding(), listed[0]);
                if is_consecutive {
                    Place::Consecutive(listed[0] as usize)
                } else {
                    let runs = listed.as_chunks().0.iter().map(Run::of).collect();
                    Place::Listed(listed, runs)
                }
            }
        }
    }
}
