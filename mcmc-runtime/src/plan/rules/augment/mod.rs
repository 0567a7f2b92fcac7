//! Data augmentation (Tanner and Wong 1987): latent variables, given which a density is conjugate.
//!
//! Each kind is an integral identity for one function, such as ln Φ or the softplus. It applies
//! wherever a log density is linear in that function, whatever family or spelling led there.

mod mixtures;
mod split;
mod truncated;

use super::{Outcome, conjugate};
use crate::plan::posterior::{Factor, Posterior, Unknown};
use crate::store::{Batch, Region, Store};
use mcmc_core::conjugacy::{Series, Space, Statistic};
use mcmc_core::expr::{Expr, Interval, Op, Unary, reachable_through, rewrite};
use std::collections::BTreeSet;
use std::rc::Rc;

/// A posterior with latent variables added.
#[derive(Clone)]
pub struct Augmented<'a, 'g> {
    /// It is right as a function of every unknown that is not `held`.
    pub posterior: Posterior<'a, 'g>,
    /// The draws of the latent variables, in order.
    pub imputations: Vec<Batch<'g>>,
    /// The unknowns that shape the latent variables' own density.
    pub held: Vec<Region>,
    /// The numbers that the replaced factors had.
    pub changed: Vec<usize>,
    pub kinds: BTreeSet<&'static str>,
    /// The counted work of the draws, beyond one variate a row.
    pub extra_work: f64,
}

/// A term of a log density, `coefficient` × `node`, in each of some rows.
#[derive(Clone, Copy)]
struct Site<'a, 'g> {
    store: &'a Store<'g>,
    rows: usize,
    coefficient: Expr<'g>,
    node: Expr<'g>,
    /// The unknowns on the whole line, and the others, that may gain.
    lines: &'a [Region],
    others: &'a [Region],
    most_work: f64,
}

/// What takes a term's place.
struct Latent<'g> {
    kind: &'static str,
    rows: usize,
    draws: Vec<Batch<'g>>,
    density: Expr<'g>,
    /// What must not move while it is conditioned on, besides the coefficient.
    held: Vec<Expr<'g>>,
    extra_work: f64,
}

type Identity = for<'a, 'g> fn(Site<'a, 'g>) -> Option<Latent<'g>>;

const FOR_ANY: [Identity; 5] =
    [truncated::normal, mixtures::polya_gamma, mixtures::student_t, mixtures::laplace, split::count];
/// For the prior of a scale. Which of these helps depends on how its children hold it.
const FOR_A_SCALE: [Identity; 2] = [mixtures::reciprocal_gamma, mixtures::gamma];

impl<'g> Latent<'g> {
    /// One latent variable in each row, and the density given it.
    fn single(
        site: Site<'_, 'g>,
        kind: &'static str,
        bounds: Interval,
        draw: Expr<'g>,
        density: impl FnOnce(Expr<'g>) -> Expr<'g>,
    ) -> Self {
        let (region, each) = (site.store.region(site.rows, bounds), site.store.positions(0..site.rows));
        let (draws, density) =
            (vec![Batch::set(site.rows, region, each, draw)], density(site.store.read(region, each)));
        Self { kind, rows: site.rows, draws, density, held: Vec::new(), extra_work: 0.0 }
    }
}

/// Augments for the sake of some unknowns, by draws that take no more than `most_work` each.
pub fn augment<'a, 'g>(
    posterior: &Posterior<'a, 'g>,
    unknowns: &[Rc<Unknown<'g>>],
    most_work: f64,
) -> Outcome<Augmented<'a, 'g>> {
    let regions = |is_line: bool| -> Vec<Region> {
        unknowns
            .iter()
            .filter(|unknown| (unknown.space == Ok(Space::Line)) == is_line)
            .map(|unknown| unknown.region)
            .collect()
    };
    let (store, lines, others, zero) =
        (posterior.store, regions(true), regions(false), posterior.store.constant(0.0));
    let site =
        Site { store, rows: 0, coefficient: zero, node: zero, lines: &lines, others: &others, most_work };
    let (imputations, held, changed, kinds) = Default::default();
    let mut augmented =
        Augmented { posterior: posterior.clone(), imputations, held, changed, kinds, extra_work: 0.0 };
    augmented.apply(posterior, site, &FOR_ANY, |_| true);
    for scale in unknowns.iter().filter(|unknown| unknown.hull().0 >= 0.0) {
        let helps = |identity: &Identity| {
            let mut trial = augmented.clone();
            trial.apply(posterior, site, &[*identity], |factor| factor.prior_of == Some(scale.id));
            (trial.changed.len() > augmented.changed.len()
                && conjugate::conditionals(&trial.posterior, scale).is_ok())
            .then_some(trial)
        };
        augmented = FOR_A_SCALE.iter().find_map(helps).unwrap_or(augmented);
    }
    if augmented.changed.is_empty() {
        Err("no statement has a form that latent variables simplify".into())
    } else {
        Ok(augmented)
    }
}

impl<'g> Augmented<'_, 'g> {
    /// The factors keep their numbers: one that is replaced becomes 0, and its terms go at the end.
    fn apply(
        &mut self,
        original: &Posterior<'_, 'g>,
        site: Site<'_, 'g>,
        identities: &[Identity],
        is_wanted: impl Fn(&Factor) -> bool,
    ) {
        for (number, factor) in original.factors.iter().enumerate() {
            if !is_wanted(factor) || self.changed.contains(&number) || candidates(factor.density).is_empty() {
                continue;
            }
            // softplus(−x) = softplus(x) − x, so successes and failures share one latent variable.
            let density = rewrite(&[factor.density], |node, args| {
                (node.op() == Op::Unary(Unary::Softplus) && args[0].scaled().0 < 0.0)
                    .then(|| (-args[0]).softplus() + args[0])
            });
            let before = self.imputations.len();
            let terms = factor.rewritten(factor.rows, density[0]).reduced(site.store);
            let terms: Vec<_> = terms.flat_map(|term| self.replace(term, site, identities)).collect();
            if self.imputations.len() > before {
                self.changed.push(number);
                self.posterior.factors[number] = factor.rewritten(factor.rows, site.store.constant(0.0));
                self.posterior.factors.extend(terms);
            }
        }
    }

    fn replace(
        &mut self,
        mut term: Factor<'g>,
        site: Site<'_, 'g>,
        identities: &[Identity],
    ) -> Vec<Factor<'g>> {
        let (store, x, mut factors) = (site.store, site.store.graph.target(Interval::REAL), Vec::new());
        for node in candidates(term.density) {
            let Some(series) = Series::of(term.density.replace(node, x), x) else { continue };
            let (Some(coefficient), 1) =
                (series.coefficient(Statistic::Power(1.0)), series.statistics().count())
            else {
                continue;
            };
            let site = Site { rows: term.rows, coefficient: store.settled(coefficient), node, ..site };
            let Some(latent) = identities.iter().find_map(|identity| identity(site)) else { continue };
            let held: Vec<Region> = store
                .reads(&[&latent.held[..], &[coefficient]].concat())
                .into_iter()
                .map(|(region, _)| region)
                .collect();
            self.held.extend(store.upstream(held.clone()).into_iter().chain(held));
            self.imputations.extend(latent.draws);
            self.kinds.insert(latent.kind);
            self.extra_work += latent.extra_work;
            factors.push(term.rewritten(latent.rows, latent.density));
            term.density = series.coefficient(Statistic::ONE).unwrap_or(store.constant(0.0));
        }
        factors.push(term);
        factors
    }
}

/// The nodes that some identity may be about, outermost first.
fn candidates(density: Expr<'_>) -> Vec<Expr<'_>> {
    let mut nodes = reachable_through(&[density], Expr::is_random);
    nodes.retain(|node| {
        node.is_random()
            && match node.op() {
                Op::Unary(Unary::Ln) => node.arg(0).op() == Op::Sum,
                Op::Unary(function) => {
                    matches!(function, Unary::Softplus | Unary::LnNormalCdf | Unary::Ln1p | Unary::Abs)
                }
                _ => truncated::interval(*node).is_some(),
            }
    });
    nodes.reverse();
    nodes
}

impl Site<'_, '_> {
    /// The bounds of a latent weight, which is 0 only where the coefficient is.
    fn weight_bounds(self) -> Interval {
        if self.coefficient.bounds().high < 0.0 { Interval::POSITIVE } else { Interval::NON_NEGATIVE }
    }

    /// The total of the coefficient, if it is a count from the data in every row.
    fn total_count(self) -> Option<f64> {
        let counts = (!self.coefficient.is_random()).then(|| self.store.values(self.coefficient))?;
        (0..self.rows)
            .map(|row| Some(counts.at(row)).filter(|count| *count >= 0.0 && count.fract() == 0.0))
            .sum()
    }
}
