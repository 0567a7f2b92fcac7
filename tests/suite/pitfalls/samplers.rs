//! Faults of Markov chains that leave their draws looking sound.

use crate::support::*;
use crate::updates::updates;
use mcmc_model::prelude::*;
use mcmc_model::rand::{RngExt, SeedableRng};
use mcmc_model::{Choice, Context, Generator, Jump, Method, Models, Update, Warning};
use rand_distr::StandardNormal;
use std::sync::{Arc, Mutex};

/// A log-normal step, which is not symmetric.
fn multiplicative() -> Metropolis {
    Metropolis::hastings(
        |x, rng| x[0] *= rng.sample::<f64, _>(StandardNormal).exp(),
        |to, from| ln_normal(to[0].ln(), from[0].ln(), 1.0) - to[0].ln(),
    )
}

#[test]
fn a_multiplicative_proposal_is_corrected_once() {
    model! {
        struct Positive {}
        x ~ Gamma(3, rate = 2);
    }
    assert_moments(
        &sampler(&Positive {}).update(.., multiplicative()).run().unwrap().x,
        (1.5, 0.75f64.sqrt()),
    );
}

const WARMUP: usize = 500;
const PERIOD: usize = 50;

/// After warm-up, it puts the point and the generator into each of a few states in turn. What
/// the next update makes of one can then change only if that update's tuning does.
#[derive(Clone, Default)]
struct Rewind {
    lessons: usize,
    turn: usize,
}

impl Update for Rewind {
    fn step(&mut self, x: &mut [f64], chain: &mut Context) -> f64 {
        if self.lessons == WARMUP {
            self.turn = (self.turn + 1) % PERIOD;
            *chain.rng() = Generator::seed_from_u64(self.turn as u64);
            x.fill(0.5);
        }
        1.0
    }

    fn adapt(&mut self, _: &[f64], _: f64, _: f64) {
        self.lessons += 1;
    }
}

#[test]
fn tuning_ends_with_warm_up_and_each_chain_has_its_own() {
    let target = LogDensity::new(3, |x| {
        ln_normal(x[0], 0.0, 1.0) + ln_normal(x[1], x[0], 1.0) + ln_normal(x[2], x[1], 1.0)
    });
    // A fixed step is never tuned, and the fitted proposal holds draws over from one step to the next.
    let is_tuned = |(update, method): &(Choice, Method)| {
        !matches!(update, Choice::RandomWalk(RandomWalk { scale: Some(_), .. }))
            && *method != Method::Independence
    };
    for (update, method) in updates().into_iter().filter(is_tuned) {
        let sweep = target.sampler().update(0..3, Rewind::default()).update(0..2, update);
        let sweep = sweep.gibbs(2, |x, rng| x[2] = x[1] + rng.sample::<f64, _>(StandardNormal));
        let sweep = sweep.seed(1).quiet().every_sweep().threads(1).warmup(WARMUP).draws(500);
        let fit = sweep.clone().run().unwrap();
        let chains: Vec<_> = fit[0].chains().collect();
        for chain in &chains {
            assert!(chain[PERIOD..] == chain[..500 - PERIOD], "{method} went on tuning");
        }
        assert!(chains.windows(2).all(|pair| pair[0] != pair[1]), "{method} has one tuning for all");
        assert!(
            sweep.chain_numbers([4]).run().unwrap()[0].as_slice() == chains[3],
            "{method} inherits its tuning"
        );
    }
}

#[test]
fn a_slice_ends_though_it_starts_at_a_spike() {
    model! {
        struct Spike { y: u64 }
        p ~ Beta(0.001, 0.001);
        observe y ~ Binomial(10, p);
    }
    let run = |start| sampler(&Spike { y: 0 }).update(Spike::p, Slice::default()).init(Spike::p, start).run();
    assert_refused(run(0.0), &["p = 0"]);
    let fit = run(1e-300).unwrap();
    assert!(fit.p.as_slice().iter().all(|p| (0.0..=1.0).contains(p)));
    assert_mean(&fit.p.map(|p| f64::from(p < 1e-100)), 0.7965780164209);
}

#[test]
fn a_chain_that_runs_off_ends_and_names_its_unknown() {
    model! {
        struct Improper { y: bool }
        offset ~ Flat;
        observe y ~ Bernoulli(logistic(offset));
    }
    for update in [Choice::from(Slice::default()), Nuts::default().into()] {
        let message = match sampler(&Improper { y: true }).update(.., update).draws(500).run() {
            Ok(fit) => fit.warnings().iter().map(Warning::to_string).collect(),
            Err(error) => error.to_string(),
        };
        assert!(message.contains("offset"), "{message:?}");
    }
}

#[test]
fn a_nan_from_a_closure_is_a_rejection_in_tuning_too() {
    let target = LogDensity::new(1, |x| ln_normal(x[0], 1.0, 1.0) + ln_normal(1.0, x[0].sqrt(), 1.0));
    for (update, method) in updates() {
        let fit = target.sampler().update(.., update).seed(1).draws(4000).quiet().run().unwrap();
        assert_mean(&fit[0], 1.265644969765);
        assert!(fit.acceptance().as_slice().iter().all(|chance| (0.0..=1.0).contains(chance)), "{method}");
    }
}

#[test]
fn predictions_have_a_stream_for_each_chain_and_seed() {
    model! {
        struct One { y: f64 }
        m ~ Normal(0, 1);
        observe y ~ Normal(m, 1);
    }
    let model = One { y: 1.0 };
    let draws = |seed, threads| {
        let fit = sampler(&model).seed(seed).threads(threads).draws(100).run().unwrap();
        // The noise alone, since unlike means would hide a shared stream.
        let noise = Draws::combine([&fit.predict(&model).run().unwrap().y, &fit.m], |[y, m]| y - m);
        let scores = fit.m.map(|m| (m - 0.5) / 0.5f64.sqrt());
        [scores.as_slice(), noise.as_slice()].concat()
    };
    let mut all = [draws(1, 1), draws(2, 1)].concat();
    assert!(all == [draws(1, 4), draws(2, 4)].concat());
    // Streams that were one, even at a lag, would have values in common.
    all.sort_by(f64::total_cmp);
    assert!(all.windows(2).all(|pair| pair[1] - pair[0] > 1e-12));
}

#[test]
fn births_and_deaths_allow_for_the_ends_of_the_range() {
    let normal = |x: f64, sd| ln_normal(x, 0.0, sd) - 0.5 * std::f64::consts::TAU.ln();
    let weights = [3.0f64, 6.0, 6.0, 4.0];
    let density = |k: usize| {
        LogDensity::new(k, move |x| weights[k].ln() + x.iter().map(|&x| normal(x, 1.0)).sum::<f64>())
    };
    let birth = |k| {
        Jump::new((k, k + 1), <[f64]>::to_vec, <[f64]>::to_vec, |_| 0.0).auxiliary(
            |_, rng| vec![2.0 * rng.sample::<f64, _>(StandardNormal)],
            move |_, u| normal(u[0], 2.0),
        )
    };
    let models = (0..3).map(birth).fold(Models::new((0..4).map(density)), Models::jump);
    let by_hand = models.sampler().seed(1).draws(4000).quiet().run().unwrap();
    model! {
        struct Grows {}
        k ~ Poisson(2).truncated(0..=3);
        for j in 0..k {
            b[j] ~ Normal(0, 1);
        }
    }
    let planned = sampler(&Grows {}).without(Rule::ALL).run().unwrap();
    assert_method(&planned, "k", Method::ReversibleJump);
    for (size, coefficients) in [(&by_hand.model, &by_hand.x[3][..]), (&planned.k, &planned.b[..])] {
        for (k, weight) in (0..).map(f64::from).zip(weights) {
            assert_mean(&size.map(|size| f64::from(size == k)), weight / 19.0);
        }
        coefficients.iter().for_each(|draws| assert_moments(draws, (0.0, 1.0)));
    }
}

/// A multiplicative step that notes the power of its rung, and where it went.
#[derive(Clone)]
struct Witness(Arc<Mutex<Vec<(f64, f64)>>>);

impl Update for Witness {
    fn step(&mut self, x: &mut [f64], chain: &mut Context) -> f64 {
        // From 1 to 2, the log prior rises by ln 2 − 1 and the log likelihood by 4 ln 2 − 1.
        let (rise, ln_2) = (chain.ln_density(&[2.0]) - chain.ln_density(&[1.0]), std::f64::consts::LN_2);
        let ln_factor = chain.rng().random_range(-1.5..1.5f64);
        let acceptance = chain.metropolis(x, &[x[0] * ln_factor.exp()], ln_factor);
        self.0.lock().unwrap().push(((rise - ln_2 + 1.0) / (4.0 * ln_2 - 1.0), x[0]));
        acceptance
    }
}

#[test]
fn each_rung_tempers_the_likelihood_alone() {
    model! {
        struct Count { y: u64 }
        r ~ Gamma(2, rate = 1);
        observe y ~ Poisson(r);
    }
    let seen = Arc::new(Mutex::new(Vec::new()));
    let run = sampler(&Count { y: 4 }).update(Count::r, Witness(seen.clone()));
    let fit = run.parallel_tempering().chains(1).draws(10_000).run().unwrap();
    assert_mean(&fit.r, 3.0);
    let (seen, powers) = (seen.lock().unwrap(), &fit.tempering()[0].powers);
    assert!(matches!(powers[..], [1.0, _, .., 0.0]), "{powers:?}");
    for power in powers {
        let on_rung = seen.iter().filter(|step| (step.0 - power).abs() < 1e-9).map(|step| step.1);
        assert_mean(&Draws::from_chains(on_rung.collect(), 1), (2.0 + 4.0 * power) / (1.0 + power));
    }
}

#[test]
fn a_likelihood_of_zero_is_tempered_without_a_nan() {
    model! {
        struct Wall { y: f64 }
        t ~ Exponential(1);
        observe y ~ Uniform(0, t);
    }
    let run = sampler(&Wall { y: 1.0 }).update(Wall::t, multiplicative());
    for run in [run.clone().parallel_tempering(), run.simulated_tempering()] {
        assert_mean(&run.run().unwrap().t, 1.676875028179);
    }
}
