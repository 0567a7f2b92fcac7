//! Expressions over scalars, held once each in a [`Graph`].
//!
//! Constructors simplify, so equivalent spellings meet in one node and compare equal. A node's
//! arguments are older than it is, so passes are loops over sorted nodes and do not recurse.

mod derivative;
mod interval;
mod op;
mod operators;
mod simplify;
mod traverse;

pub use interval::Interval;
pub use op::{Binary, Callee, Curve, Decomposition, Fold, Noise, Op, Source, Unary, select};
pub use traverse::{reachable, reachable_through, rewrite};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::{Cell, RefCell};
use std::hash::{Hash, Hasher};

/// The arguments of a node.
pub type Args<'g> = SmallVec<[Expr<'g>; 3]>;
type Ids = SmallVec<[u32; 3]>;

struct Node {
    op: Op,
    args: Ids,
    bounds: Interval,
    is_random: bool,
    varies_by_row: bool,
}

/// The arena that owns expressions.
#[derive(Default)]
pub struct Graph {
    nodes: RefCell<Vec<Node>>,
    known: RefCell<FxHashMap<(Op, Ids), u32>>,
    tags: Cell<u32>,
    simplexes: RefCell<Vec<Source>>,
}

/// A node of a [`Graph`].
#[derive(Clone, Copy)]
pub struct Expr<'g> {
    graph: &'g Graph,
    id: u32,
}

impl Graph {
    /// A number that this graph has not handed out before, for a counter or a draw.
    pub(crate) fn fresh_tag(&self) -> u32 {
        self.tags.replace(self.tags.get() + 1)
    }

    /// Keeps fresh tags clear of one that came from another graph.
    pub(crate) fn reserve_tag(&self, tag: u32) {
        self.tags.set(self.tags.get().max(tag + 1));
    }

    /// Lets the sum over an innermost row of `source` simplify to 1.
    pub fn declare_simplex(&self, source: Source) {
        self.simplexes.borrow_mut().push(source);
    }

    pub fn constant(&self, value: f64) -> Expr<'_> {
        // Adding zero merges −0 with 0.
        self.node(Op::Const((value + 0.0).to_bits()), &[])
    }

    /// A new source of randomness.
    pub fn noise<'g>(&'g self, noise: Noise, args: &[Expr<'g>]) -> Expr<'g> {
        self.node(Op::Noise(noise, self.fresh_tag()), args)
    }

    /// A stand-in for one unknown scalar.
    pub fn target(&self, bounds: Interval) -> Expr<'_> {
        let tag = self.constant(f64::from(self.fresh_tag()));
        self.leaf(Op::Target, &[tag], bounds, true)
    }

    /// A node that reads from outside the graph, whose bounds and randomness the caller knows.
    pub fn leaf<'g>(&'g self, op: Op, args: &[Expr<'g>], bounds: Interval, is_random: bool) -> Expr<'g> {
        self.intern(op, args, || (bounds, is_random))
    }

    /// A node exactly as given, unsimplified.
    fn node<'g>(&'g self, op: Op, args: &[Expr<'g>]) -> Expr<'g> {
        self.intern(op, args, || {
            let bounds: SmallVec<[Interval; 3]> = args.iter().map(|a| a.bounds()).collect();
            (Interval::of(op, &bounds), matches!(op, Op::Noise(..)))
        })
    }

    fn intern<'g>(&'g self, op: Op, args: &[Expr<'g>], facts: impl FnOnce() -> (Interval, bool)) -> Expr<'g> {
        let key = (op, args.iter().map(|a| a.id).collect::<Ids>());
        let id = *self.known.borrow_mut().entry(key).or_insert_with_key(|(_, ids)| {
            let (bounds, is_random) = facts();
            let node = Node {
                op,
                args: ids.clone(),
                bounds,
                is_random: is_random || (op != Op::Extent && args.iter().any(|a| a.is_random())),
                varies_by_row: matches!(op, Op::Column(_) | Op::Noise(..))
                    || args.iter().any(|a| a.varies_by_row()),
            };
            let mut nodes = self.nodes.borrow_mut();
            nodes.push(node);
            nodes.len() as u32 - 1
        });
        Expr { graph: self, id }
    }

    /// `body` combined over `from..to`.
    pub fn fold<'g>(
        &'g self,
        fold: Fold,
        (from, to): (Expr<'g>, Expr<'g>),
        body: impl FnOnce(Expr<'g>) -> Expr<'g>,
    ) -> Expr<'g> {
        let (tag, counter) = self.counter(from, to);
        self.build(Op::Fold(fold, tag), &[from, to, body(counter)])
    }

    /// The array of `body` at each position below `length`.
    pub fn array<'g>(&'g self, length: Expr<'g>, body: impl FnOnce(Expr<'g>) -> Expr<'g>) -> Expr<'g> {
        let (tag, counter) = self.counter(self.constant(0.0), length);
        self.node(Op::Array(tag), &[length, body(counter)])
    }

    /// The square matrix of `entry` at each row and column.
    pub fn matrix<'g>(
        &'g self,
        size: Expr<'g>,
        entry: impl FnOnce(Expr<'g>, Expr<'g>) -> Expr<'g>,
    ) -> Expr<'g> {
        self.array(size, |i| self.array(size, |j| entry(i, j)))
    }

    /// The sum of `term` over `0..end`.
    pub fn sum_below<'g>(&'g self, end: Expr<'g>, term: impl FnOnce(Expr<'g>) -> Expr<'g>) -> Expr<'g> {
        self.fold(Fold::Sum, (self.constant(0.0), end), term)
    }

    /// The least value from `low` to `high` that passes a test which all greater ones pass too.
    pub fn search<'g>(
        &'g self,
        (low, high): (Expr<'g>, Expr<'g>),
        is_discrete: bool,
        test: impl FnOnce(Expr<'g>) -> Expr<'g>,
    ) -> Expr<'g> {
        let tag = self.fresh_tag();
        let body = test(self.leaf(Op::Counter(tag), &[], Interval::REAL, false));
        self.node(Op::Search { tag, is_discrete }, &[low, high, body])
    }

    /// The result of a call, to be read by [`Expr::part`].
    pub fn call<'g>(&'g self, callee: Callee, args: &[Expr<'g>]) -> Expr<'g> {
        self.node(Op::Call(callee), args)
    }

    /// A new counter that runs over `from..to`, and its tag.
    pub fn counter<'g>(&'g self, from: Expr<'g>, to: Expr<'g>) -> (u32, Expr<'g>) {
        let tag = self.fresh_tag();
        let low = from.bounds().low;
        let bounds = Interval::new(low, (to.bounds().high - 1.0).max(low));
        (tag, self.leaf(Op::Counter(tag), &[], bounds, false))
    }
}

impl<'g> Expr<'g> {
    fn read<T>(self, part: impl FnOnce(&Node) -> T) -> T {
        part(&self.graph.nodes.borrow()[self.id as usize])
    }

    pub fn graph(self) -> &'g Graph {
        self.graph
    }

    pub fn op(self) -> Op {
        self.read(|node| node.op)
    }

    pub fn args(self) -> Args<'g> {
        self.read(|node| node.args.iter().map(|&id| Expr { id, ..self }).collect())
    }

    pub fn arg(self, position: usize) -> Self {
        Expr { id: self.read(|node| node.args[position]), ..self }
    }

    pub fn bounds(self) -> Interval {
        self.read(|node| node.bounds)
    }

    /// Whether the value depends on an unknown or on a draw.
    pub fn is_random(self) -> bool {
        self.read(|node| node.is_random)
    }

    /// Whether the value differs between the rows of a bound statement.
    pub fn varies_by_row(self) -> bool {
        self.read(|node| node.varies_by_row)
    }

    pub fn as_constant(self) -> Option<f64> {
        match self.op() {
            Op::Const(bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    /// Whether this is that constant.
    pub fn is(self, value: f64) -> bool {
        self.as_constant() == Some(value)
    }

    /// A constant of the same graph.
    pub fn constant(self, value: f64) -> Self {
        self.graph.constant(value)
    }

    pub fn is_array(self) -> bool {
        matches!(self.op(), Op::Array(_))
    }

    /// The length of an array.
    pub fn length(self) -> Self {
        self.arg(0)
    }

    /// An element of an array, at a position that is known to be in it.
    pub fn at(self, position: Self) -> Self {
        let Op::Array(tag) = self.op() else { unreachable!("only arrays are indexed") };
        self.arg(1).with_counter(tag, position)
    }

    /// An entry of a matrix.
    pub fn entry(self, row: Self, column: Self) -> Self {
        self.at(row).at(column)
    }

    /// An element of a call's result.
    pub fn part(self, index: &[Self]) -> Self {
        self.graph.node(Op::Part, &[&[self], index].concat())
    }

    /// A decomposition of this matrix, to be read by [`part`](Self::part).
    pub fn decomposed(self, into: Decomposition) -> Self {
        self.graph.call(Callee::Matrix(into), &[self])
    }

    /// This value computed once, to be read by [`part`](Self::part).
    pub fn shared(self) -> Self {
        self.graph.call(Callee::Same, &[self])
    }

    /// The array of `function` at each element of this one.
    pub fn map(self, function: impl FnOnce(Self) -> Self) -> Self {
        self.graph.array(self.length(), |k| function(self.at(k)))
    }

    /// The elements of an array, combined.
    pub fn fold(self, fold: Fold) -> Self {
        self.graph.fold(fold, (self.constant(0.0), self.length()), |k| self.at(k))
    }
}

impl PartialEq for Expr<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Expr<'_> {}

impl Ord for Expr<'_> {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.id.cmp(&other.id)
    }
}

impl PartialOrd for Expr<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Expr<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl std::fmt::Debug for Expr<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.as_constant(), self.args()) {
            (Some(value), _) => write!(f, "{value}"),
            (_, args) if args.is_empty() => write!(f, "{:?}", self.op()),
            (_, args) => write!(f, "{:?}{args:?}", self.op()),
        }
    }
}
