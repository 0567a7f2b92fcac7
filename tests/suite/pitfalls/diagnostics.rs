//! Draws that a diagnostic might pass, or choke on.

use crate::support::*;
use mcmc_model::prelude::*;
use mcmc_model::rand::RngExt;
use mcmc_model::{Closure, Context, Update, Warning};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

fn diagnostics(draws: &Draws) -> [Option<f64>; 4] {
    let found = draws.statistics();
    [found.r_hat, found.ess_bulk, found.ess_tail, found.mcse]
}

/// Holds each chain at its value, or if it has none, draws standard normals.
#[derive(Clone)]
struct Hold {
    values: Vec<Option<f64>>,
    chains_begun: Arc<AtomicUsize>,
    chain: Option<usize>,
}

impl Update for Hold {
    fn step(&mut self, x: &mut [f64], context: &mut Context) -> f64 {
        let chain = *self.chain.get_or_insert_with(|| self.chains_begun.fetch_add(1, Ordering::Relaxed));
        x[0] = self.values[chain].unwrap_or_else(|| context.rng().sample(rand_distr::StandardNormal));
        1.0
    }
}

fn held(values: &[Option<f64>]) -> Fit<Closure> {
    let hold = Hold { values: values.into(), chains_begun: Arc::default(), chain: None };
    let target = LogDensity::new(1, |x| -0.5 * x[0] * x[0]).names(["x"]);
    target
        .sampler()
        .update(.., hold)
        .seed(1)
        .chains(values.len())
        .threads(1)
        .draws(100)
        .quiet()
        .run()
        .unwrap()
}

#[test]
fn a_chain_that_never_moves_is_named_wherever_it_sits() {
    for values in
        [&[Some(3.0); 4][..], &[Some(0.0), Some(1.0)], &[Some(0.0), None, None, None], &[Some(1.0); 4]]
    {
        let fit = held(values);
        assert!(fit.warnings().contains(&Warning::Stuck(vec!["x".into()])), "{values:?}: {fit}");
    }
    assert_eq!(diagnostics(&held(&[Some(3.0); 4])[0]), [None; 4]);
}

#[test]
fn a_scale_stuck_at_one_is_named_and_a_constant_is_not() {
    model! {
        struct Still {}
        only ~ Dirichlet([2]);
        sigma ~ HalfNormal(1);
        pub let three = 3;
    }
    let run =
        sampler(&Still {}).init(Still::sigma, 1.0).update(Still::sigma, Metropolis::symmetric(|_, _| {}));
    assert_eq!(run.draws(100).run().unwrap().warnings(), [Warning::Stuck(vec!["sigma".into()])]);
}

#[test]
fn one_chain_has_an_r_hat_and_three_draws_have_none() {
    let r_hat = Draws::from_chains(noise(100, 1), 1).statistics().r_hat.unwrap();
    assert!((0.98..1.1).contains(&r_hat), "{r_hat}");
    for (chains, draws) in [1, 4].into_iter().flat_map(|chains| (0..4).map(move |draws| (chains, draws))) {
        assert_eq!(diagnostics(&Draws::from_chains(noise(chains * draws, 1), chains)), [None; 4]);
    }
}

#[test]
fn antithetic_draws_are_worth_more_than_their_number() {
    let series = noise(4000, 1).into_iter().scan(0.0, |x, z| {
        *x = z - 0.3 * *x;
        Some(*x)
    });
    let found = Draws::from_chains(series.collect(), 4).statistics();
    // Such an estimate is out by about 7% of itself.
    for size in [(found.sd / found.mcse.unwrap()).powi(2), found.ess_bulk.unwrap()] {
        assert!((size / (4000.0 * 13.0 / 7.0) - 1.0).abs() < 0.25, "{size}");
    }
}

#[test]
fn ties_do_not_look_like_a_trend() {
    // The 90% point of the normal.
    let found = Draws::from_chains(noise(4000, 1), 4).map(|z| f64::from(z > 1.2815515655446)).statistics();
    assert!(
        found.r_hat.unwrap() < 1.01 && (found.ess_bulk.unwrap() / 4000.0 - 1.0).abs() < 0.15,
        "{found:?}"
    );
}

#[test]
fn a_draw_that_is_not_finite_leaves_no_diagnostics_and_a_warning() {
    for (bad, count) in [(f64::NAN, 1), (f64::INFINITY, 1), (f64::NAN, 400)] {
        let mut values = noise(400, 1);
        values[..count].fill(bad);
        assert_eq!(diagnostics(&Draws::from_chains(values, 4)), [None; 4]);
    }
    model! {
        struct Spoilt {}
        x ~ Normal(0, 1);
        pub let some = (x + 2).sqrt();
        pub let endless = (400 * x).exp();
        pub let all = (x - 50).ln();
    }
    let fit = sampler(&Spoilt {}).draws(1000).run().unwrap();
    assert_eq!(fit.warnings(), [Warning::NotFinite(["some", "endless", "all"].map(String::from).into())]);
    assert_mean(&fit.x, 0.0);
}
