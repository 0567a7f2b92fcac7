//! Walking and rebuilding expressions.

use super::{Args, Expr, Op};
use rustc_hash::FxHashSet;

/// The nodes under `roots`, each after its arguments.
pub fn reachable<'g>(roots: &[Expr<'g>]) -> Vec<Expr<'g>> {
    reachable_through(roots, |_| true)
}

/// As [`reachable`], but without looking inside a node unless `enter` accepts it.
pub fn reachable_through<'g>(roots: &[Expr<'g>], mut enter: impl FnMut(Expr<'g>) -> bool) -> Vec<Expr<'g>> {
    let mut seen = FxHashSet::with_capacity_and_hasher(32, Default::default());
    let mut found = Vec::with_capacity(32);
    let mut pending = roots.to_vec();
    while let Some(node) = pending.pop() {
        if seen.insert(node) {
            found.push(node);
            if enter(node) {
                pending.extend(node.args());
            }
        }
    }
    found.sort_unstable();
    found
}

/// Rebuilds `roots` from the leaves up. `change` sees each old node with its new arguments, and
/// may return a replacement.
pub fn rewrite<'g>(
    roots: &[Expr<'g>],
    change: impl FnMut(Expr<'g>, &[Expr<'g>]) -> Option<Expr<'g>>,
) -> Vec<Expr<'g>> {
    Expr::rewrite_through(roots, |_| true, change)
}

impl<'g> Expr<'g> {
    /// As [`rewrite`], but a node that `enter` refuses keeps its arguments.
    pub fn rewrite_through(
        roots: &[Self],
        enter: impl Fn(Self) -> bool,
        mut change: impl FnMut(Self, &[Self]) -> Option<Self>,
    ) -> Vec<Self> {
        let old = reachable_through(roots, &enter);
        let mut new: Vec<Self> = Vec::with_capacity(old.len());
        let renewed = |new: &[Self], node: Self| old.binary_search(&node).map_or(node, |at| new[at]);
        for &node in &old {
            let before = node.args();
            let args: Args =
                if enter(node) { before.iter().map(|&a| renewed(&new, a)).collect() } else { before.clone() };
            new.push(
                change(node, &args)
                    .unwrap_or_else(|| if args == before { node } else { node.with_args(&args) }),
            );
        }
        roots.iter().map(|&root| renewed(&new, root)).collect()
    }

    /// The same operation on other arguments.
    pub fn with_args(self, args: &[Self]) -> Self {
        match self.op() {
            op @ (Op::Element(_) | Op::Read(_) | Op::Lookup(_)) => {
                let is_random = matches!(op, Op::Read(_))
                    || (matches!(op, Op::Element(super::Source::Variable(_))) && self.is_random());
                self.graph.leaf(op, args, self.bounds(), is_random)
            }
            op => self.graph.build(op, args),
        }
    }

    /// This expression with `new` wherever `old` was.
    pub fn replace(self, old: Self, new: Self) -> Self {
        // Nothing older than `old` can hold it.
        Self::rewrite_through(&[self], |node| node > old, |node, _| (node == old).then_some(new))[0]
    }

    /// The nodes that this one needs whichever way its conditions go, each after its arguments and
    /// itself last. Those that `is_known` accepts are left out. Evaluating these in turn recurses
    /// only into branches, folds and calls.
    pub fn prerequisites(self, is_known: impl Fn(Self) -> bool) -> Vec<Self> {
        let mut nodes = reachable_through(&[self], |node| {
            !is_known(node)
                && !matches!(node.op(), Op::Select | Op::Fold(..) | Op::Search { .. } | Op::Part | Op::Extent)
        });
        nodes.retain(|&node| !is_known(node));
        nodes
    }

    /// The counter that this node runs over its last argument.
    fn own_counter(self) -> Option<u32> {
        if let Op::Fold(_, tag) | Op::Search { tag, .. } | Op::Array(tag) = self.op() {
            Some(tag)
        } else {
            None
        }
    }

    /// This expression with a value for a counter, but for inner nodes that run that counter themselves.
    pub fn with_counter(self, tag: u32, value: Self) -> Self {
        rewrite(&[self], |node, args| match args.split_last() {
            Some((_, ends)) if node.own_counter() == Some(tag) => {
                Some(node.with_args(&[ends, &[node.arg(ends.len())]].concat()))
            }
            _ => (node.op() == Op::Counter(tag)).then_some(value),
        })[0]
    }

    /// The tags of the counters that this expression reads but does not run itself.
    pub fn free_counters(self) -> Vec<u32> {
        let nodes = reachable(&[self]);
        let mut free: Vec<Vec<u32>> = Vec::with_capacity(nodes.len());
        for node in &nodes {
            let mut tags = Vec::new();
            for (position, arg) in node.args().iter().enumerate() {
                let own = node.own_counter().filter(|_| position + 1 == node.args().len());
                tags.extend(
                    free[nodes.partition_point(|other| other < arg)].iter().filter(|&&tag| Some(tag) != own),
                );
            }
            if let Op::Counter(tag) = node.op() {
                tags.push(tag);
            }
            tags.sort_unstable();
            tags.dedup();
            free.push(tags);
        }
        free.pop().unwrap_or_default()
    }

    /// Whether `test` accepts this node or any under it.
    pub fn any(self, test: impl FnMut(Self) -> bool) -> bool {
        reachable(&[self]).into_iter().any(test)
    }
}
