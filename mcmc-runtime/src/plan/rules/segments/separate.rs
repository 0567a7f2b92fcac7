//! Multiplies an expression out into products of data and of what is the same in every row.

use crate::store::{Region, Store};
use mcmc_core::expr::{Binary, Expr, Op, Unary, reachable_through};
use rustc_hash::FxHashMap;

const MOST_PRODUCTS: usize = 64;
/// The rounding of a running total of squares may be this share of the noise's variance.
const TOLERANCE: f64 = 1e-3;

/// Data, and a function of unknowns. No two have the same function.
type Products<'g> = Vec<(Expr<'g>, Expr<'g>)>;

pub struct Separator<'a, 'g> {
    store: &'a Store<'g>,
    /// The rows, in the order of time.
    order: &'a [usize],
    /// The regions that are subtracted from data, with the means of those data.
    pub centres: Vec<(Region, f64)>,
}

fn collected<'g>(products: impl IntoIterator<Item = (Expr<'g>, Expr<'g>)>) -> Option<Products<'g>> {
    let mut all = Products::new();
    for (data, function) in products {
        let (factor, function) =
            function.as_constant().map_or(function.scaled(), |value| (value, function.constant(1.0)));
        match all.iter_mut().find(|known| known.1 == function) {
            Some(known) => known.0 = known.0 + factor * data,
            None => all.push((factor * data, function)),
        }
    }
    Some(all).filter(|all| all.len() <= MOST_PRODUCTS)
}

fn times<'g>(left: &Products<'g>, function: Binary, right: &Products<'g>) -> Option<Products<'g>> {
    collected(
        left.iter()
            .flat_map(|a| right.iter().map(move |b| (a.0.binary(function, b.0), a.1.binary(function, b.1)))),
    )
}

impl<'a, 'g> Separator<'a, 'g> {
    pub fn new(store: &'a Store<'g>, order: &'a [usize]) -> Self {
        Self { store, order, centres: Vec::new() }
    }

    pub fn separate(&mut self, root: Expr<'g>) -> Option<Products<'g>> {
        let (mut known, one) = (FxHashMap::<Expr, Products>::default(), root.constant(1.0));
        for node in reachable_through(&[root], |node| node.is_random() && node.varies_by_row()) {
            let arg = |k: usize| &known[&node.arg(k)];
            let only = |k: usize| if let [only] = arg(k)[..] { Some(only) } else { None };
            let products = match node.op() {
                _ if !node.is_random() => vec![(node, one)],
                _ if !node.varies_by_row() => vec![(one, node)],
                Op::Sum => collected(node.args().iter().flat_map(|term| known[term].clone()))?,
                Op::Binary(function @ (Binary::Mul | Binary::Weigh)) => times(arg(0), function, arg(1))?,
                Op::Binary(Binary::Div) => {
                    times(arg(0), Binary::Mul, &vec![(only(1)?.0.recip(), only(1)?.1.recip())])?
                }
                Op::Binary(Binary::Pow) if node.arg(1).is(2.0) => {
                    let centred = self.centred(arg(0))?;
                    times(&centred, Binary::Mul, &centred)?
                }
                Op::Select if !node.arg(0).is_random() || !node.arg(0).varies_by_row() => {
                    let sides = [(node.arg(0), 1), (!node.arg(0), 2)].map(|(is_taken, k)| {
                        let is_taken = if is_taken.is_random() { (one, is_taken) } else { (is_taken, one) };
                        times(&vec![is_taken], Binary::Weigh, arg(k))
                    });
                    collected(sides.into_iter().collect::<Option<Vec<_>>>()?.concat())?
                }
                Op::Unary(Unary::Exp)
                    if arg(0)
                        .iter()
                        .all(|(data, function)| !(data.varies_by_row() && function.is_random())) =>
                {
                    let (functions, data): (Vec<_>, Vec<_>) = arg(0)
                        .iter()
                        .map(|&(data, function)| data * function)
                        .partition(|term| term.is_random());
                    vec![(root.graph().sum(&data).exp(), root.graph().sum(&functions).exp())]
                }
                _ => return None,
            };
            known.insert(node, products);
        }
        known.remove(&root)
    }

    /// A residual, with the mean of its data moved to the unknowns' side, so that its square cancels
    /// less. Nothing if it would still cancel too much.
    fn centred(&mut self, residual: &Products<'g>) -> Option<Products<'g>> {
        let Some(&(data, one)) =
            residual.iter().find(|(data, function)| data.varies_by_row() && !function.is_random())
        else {
            return Some(residual.clone());
        };
        let values = self.store.values(data);
        let mean = values.iter().sum::<f64>() / self.order.len() as f64;
        let mut steps: Vec<f64> = self
            .order
            .windows(2)
            .map(|pair| (values.at(pair[1]) - values.at(pair[0])).powi(2))
            .filter(|&square| square > 0.0)
            .collect();
        steps.sort_by(f64::total_cmp);
        // The quietest part of the series sets the precision that is needed.
        if f64::EPSILON * values.iter().map(|value| (value - mean).powi(2)).sum::<f64>()
            > TOLERANCE * steps.get(steps.len() / 4)?
        {
            return None;
        }
        let (shared, others): (Products, Products) =
            residual.iter().filter(|product| product.1 != one).partition(|(data, _)| !data.varies_by_row());
        let level =
            one.graph().sum(&shared.iter().map(|&(data, function)| data * function).collect::<Vec<_>>());
        let (factor, read) = level.scaled();
        if let Op::Read(region) = read.op() {
            self.centres.push((region, -mean / factor));
        }
        Some([(data - mean, one), (one, level + mean)].into_iter().chain(others).collect())
    }
}
