//! Distributions with unknown normalising constants, against enumeration.

use crate::support::*;
use mcmc_model::prelude::*;
use mcmc_model::rand::{Rng, RngExt};
use mcmc_model::{ArrayDistribution, Distribution, Method};

model! {
    struct Lattice { spins: Vec<Vec<bool>> }
    coupling ~ Uniform(-1, 1.5);
    observe spins ~ Ising(coupling);
}

fn lattice(bits: u32) -> Vec<Vec<bool>> {
    (0..3).map(|i| (0..4).map(|j| bits >> (4 * i + j) & 1 == 1).collect()).collect()
}

fn agreement(spins: &[Vec<bool>]) -> f64 {
    let product = |a: bool, b: Option<&bool>| b.map_or(0.0, |&b| if a == b { 1.0 } else { -1.0 });
    let sites = (0..3).flat_map(|i| (0..4).map(move |j| (i, j)));
    sites
        .map(|(i, j)| {
            product(spins[i][j], spins[i].get(j + 1))
                + product(spins[i][j], spins.get(i + 1).map(|row| &row[j]))
        })
        .sum()
}

fn agreements() -> Vec<f64> {
    (0..1 << 12).map(|bits| agreement(&lattice(bits))).collect()
}

#[test]
fn ising_draws_are_exact_at_weak_strong_and_negative_couplings() {
    let (model, all) = (Lattice { spins: lattice(0) }, agreements());
    for coupling in [0.2, 0.45, 1.0, -0.5] {
        let drawn: Vec<_> = (0..8000)
            .map(|seed| model.simulate_data(&LatticePoint { coupling }, seed).unwrap().spins)
            .collect();
        let draws =
            |of: &dyn Fn(&Vec<Vec<bool>>) -> f64| Draws::from_chains(drawn.iter().map(of).collect(), 4);
        assert_moments(
            &draws(&|spins| agreement(spins)),
            moments(all.iter().map(|&total| (total, coupling * total))),
        );
        assert_mean(&draws(&|spins| f64::from(spins[1][2])), 0.5);
    }
    let large = Lattice { spins: vec![vec![false; 40]; 40] }
        .simulate_data(&LatticePoint { coupling: 1.4 }, 1)
        .unwrap();
    assert!(large.spins.concat().iter().filter(|&&spin| spin == large.spins[20][20]).count() > 1580);
}

#[test]
fn exchange_and_moller_match_enumeration() {
    let (model, all) = (Lattice { spins: lattice(0b0001_0011_0111) }, agreements());
    let ln_posterior =
        |coupling: f64| coupling * agreement(&model.spins) - ln_sum(all.iter().map(|total| coupling * total));
    let exact = moments(grid(-1.0, 1.5, 200).map(|coupling| (coupling, ln_posterior(coupling))));
    let (exchange, moller) =
        (checked_fit(&model), sampler(&model).update(Lattice::coupling, Moller).run().unwrap());
    for (fit, method) in [(&exchange, Method::Exchange), (&moller, Method::Moller)] {
        assert_method(fit, "coupling", method);
        assert_moments(&fit.coupling, exact);
    }
    assert_same_draws(
        &model.sampler().quiet().extend(&moller, 5).unwrap(),
        &sampler(&model).update(Lattice::coupling, Moller).draws(4005).run().unwrap(),
    );
    assert_refused(exchange.loo(), &["lacks its normalising constant"]);
    assert_refused(sampler(&model).parallel_tempering().run(), &["lacks its normalising constant"]);
    assert_refused(
        sampler(&model).update(Lattice::coupling, Slice::default()).run(),
        &["needs `Exchange` or `Moller`"],
    );
    assert_refused(Lattice { spins: vec![vec![true; 3], vec![true; 2]] }.sampler().run(), &["rectangle"]);
}

/// Four spins on a ring.
struct Ring(f64);

impl ArrayDistribution for Ring {
    type Value = [bool; 4];

    const IS_NORMALISED: bool = false;

    fn ln_density(&self, x: &[bool; 4]) -> f64 {
        (0..4).map(|k| if x[k] == x[(k + 1) % 4] { self.0 } else { -self.0 }).sum()
    }

    fn draw(&self, _: &[bool; 4], rng: &mut impl Rng) -> Option<[bool; 4]> {
        std::iter::repeat_with(|| rng.random::<([bool; 4], f64)>())
            .find(|(x, u)| u.ln() < self.ln_density(x) - 4.0 * self.0)
            .map(|(x, _)| x)
    }
}

/// A normal, as if its constant were not known.
struct Bell<const DRAWS: bool>(f64, f64);

impl<const DRAWS: bool> Distribution for Bell<DRAWS> {
    type Value = f64;

    const SUPPORT: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);
    const IS_NORMALISED: bool = false;

    fn ln_density(&self, x: f64) -> f64 {
        self.1 * x * (self.0 - 0.5 * x)
    }

    fn draw(&self, rng: &mut impl Rng) -> Option<f64> {
        DRAWS.then(|| self.0 + rng.sample::<f64, _>(rand_distr::StandardNormal) / self.1.sqrt())
    }
}

#[test]
fn a_users_family_gets_the_exchange_algorithm() {
    model! {
        struct Own { spins: [bool; 4], y: Vec<f64>, z: f64 }
        t ~ Uniform(0, 1);
        observe spins ~ self::Ring(t);
        mean ~ Normal(0, 1);
        precision ~ Gamma(3, rate = 2);
        for i in 0..y.len() {
            observe y[i] ~ self::Bell::<true>(mean, precision);
        }
        effect ~ self::Bell::<true>(mean, 1);
        observe z ~ Normal(effect, 1);
    }
    let model = Own { spins: [true; 4], y: vec![0.3, 1.9, 1.1], z: -1.0 };
    let fit = sampler(&model).run().unwrap();
    assert_moments(&fit.t, (0.634_300_439_465_6, 0.252_605_475_694_9));
    let [mean, precision] = quadrature_2d((-4.0, 4.0), (0.0, 10.0), |mean, precision| {
        let rows: f64 = model.y.iter().map(|&y| ln_normal(y, mean, precision.powf(-0.5))).sum();
        ln_normal(mean, 0.0, 1.0) + 2.0 * precision.ln() - 2.0 * precision
            + rows
            + ln_normal(-1.0, mean, 2f64.sqrt())
    });
    assert_moments(&fit.mean, mean);
    assert_moments(&fit.precision, precision);

    model! {
        struct Misused { y: f64, weight: f64 }
        mean ~ Normal(0, 1);
        observe y ~ self::Bell::<false>(mean, 1).weighted(weight);
    }
    assert_refused(Misused { y: 0.0, weight: 2.0 }.sampler().run(), &["cannot be weighted"]);
    assert_refused(Misused { y: 0.0, weight: 1.0 }.sampler().run(), &["exact `draw`"]);
}
