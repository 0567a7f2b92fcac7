//! Splits an expression into products whose data and unknowns can be summed apart.

use mcmc_core::expr::{Binary, Expr, Op};
use rustc_hash::FxHashMap;

/// Multiplying out stops where it would give more terms than this from two sums.
const MOST_PRODUCTS: usize = 8;
/// Nodes deeper than this are left whole, which bounds the work on expressions that share parts.
const MOST_DEPTH: usize = 12;

/// scale × weight × atom
#[derive(Clone, Copy)]
pub struct Monomial<'g> {
    /// The same in every row.
    pub scale: Expr<'g>,
    /// Data alone. Where it is 0, so is the product, whatever the other factors are.
    pub weight: Expr<'g>,
    /// What mixes data with unknowns, or 1.
    pub atom: Expr<'g>,
}

impl Monomial<'_> {
    fn times(self, other: Self) -> Self {
        Self {
            scale: self.scale * other.scale,
            weight: self.weight.weigh(other.weight),
            atom: self.atom * other.atom,
        }
    }
}

/// Monomials that add up to `expr`, with like ones joined.
/// If `opens_scales`, sums that are the same in every row are multiplied out too.
pub fn monomials(expr: Expr<'_>, opens_scales: bool) -> Vec<Monomial<'_>> {
    let mut like: Vec<(Monomial, Vec<Expr>)> = Vec::new();
    let mut seen = FxHashMap::default();
    for term in expand(expr, 0, opens_scales) {
        let (factor, scale) =
            term.scale.as_constant().map_or(term.scale.scaled(), |c| (c, expr.constant(1.0)));
        let at = *seen.entry((scale, term.atom)).or_insert(like.len());
        if at == like.len() {
            like.push((Monomial { scale, ..term }, Vec::new()));
        }
        like[at].1.push(factor * term.weight);
    }
    like.into_iter().map(|(term, weights)| Monomial { weight: expr.graph().sum(&weights), ..term }).collect()
}

fn expand<'g>(expr: Expr<'g>, depth: usize, opens_scales: bool) -> Vec<Monomial<'g>> {
    let one = expr.constant(1.0);
    let unit = Monomial { scale: one, weight: one, atom: one };
    if !expr.is_random() {
        return vec![Monomial { weight: expr, ..unit }];
    }
    let opens = opens_scales && matches!(expr.op(), Op::Sum | Op::Binary(Binary::Mul));
    if !expr.varies_by_row() && !opens {
        return vec![Monomial { scale: expr, ..unit }];
    }
    let inner = |arg| expand(arg, depth + 1, opens_scales);
    let split = match expr.op() {
        _ if depth == MOST_DEPTH => None,
        Op::Sum => {
            // A chain of `+` is one long sum, not a deep one.
            let (mut pending, mut terms) = (expr.args().to_vec(), Vec::new());
            while let Some(term) = pending.pop() {
                let is_chain =
                    term.op() == Op::Sum && term.is_random() && term.varies_by_row() && terms.len() < 4096;
                if is_chain { pending.extend(term.args()) } else { terms.extend(inner(term)) }
            }
            Some(terms)
        }
        Op::Binary(Binary::Mul) => product(&inner(expr.arg(0)), &inner(expr.arg(1))),
        Op::Binary(Binary::Weigh) if !expr.arg(0).is_random() => {
            product(&inner(expr.arg(0)), &inner(expr.arg(1)))
        }
        Op::Binary(Binary::Div) => product(&inner(expr.arg(0)), &inner(expr.arg(1).recip())),
        Op::Select if !expr.arg(0).is_random() => {
            let branch = |is_taken: Expr<'g>, k| {
                inner(expr.arg(k))
                    .into_iter()
                    .map(move |term| Monomial { weight: is_taken, ..unit }.times(term))
            };
            Some(branch(expr.arg(0).select(1.0, 0.0), 1).chain(branch(!expr.arg(0), 2)).collect())
        }
        _ => None,
    };
    split.unwrap_or_else(|| vec![Monomial { atom: expr, ..unit }])
}

fn product<'g>(left: &[Monomial<'g>], right: &[Monomial<'g>]) -> Option<Vec<Monomial<'g>>> {
    let is_separable = |terms: &[Monomial]| terms.iter().all(|term| term.atom.is(1.0));
    let is_factor = |terms: &[Monomial]| terms.len() == 1 && is_separable(terms);
    let count = left.len() * right.len();
    let is_worthwhile = count == 1
        || is_factor(left)
        || is_factor(right)
        || (count <= MOST_PRODUCTS && (is_separable(left) || is_separable(right)));
    is_worthwhile.then(|| left.iter().flat_map(|a| right.iter().map(|b| a.times(*b))).collect())
}
