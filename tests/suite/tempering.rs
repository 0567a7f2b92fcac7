//! Tempering and annealing, against known weights, marginal likelihoods and modes.

use crate::support::*;
use mcmc_model::annealing::{Schedule, anneal};
use mcmc_model::prelude::*;
use mcmc_model::rand::RngExt;
use mcmc_model::{Fitted, Sampler, Warning};
use std::f64::consts::TAU;

fn both<M>(sampler: Sampler<'_, M>) -> [Sampler<'_, M>; 2] {
    let sampler = sampler.seed(1).quiet();
    [sampler.clone().parallel_tempering(), sampler.simulated_tempering()]
}

#[track_caller]
fn assert_evidence<M: Fitted>(fit: &Fit<M>, exact: f64) {
    let found = fit.ln_marginal_likelihood().unwrap();
    assert!(
        (found.value - exact).abs() < 4.0 * found.standard_error && found.standard_error < 0.1,
        "{found} is not {exact}, under\n{}",
        fit.plan()
    );
}

fn two_modes(x: f64) -> f64 {
    ln_sum([0.3f64.ln() + ln_normal(x, -10.0, 1.0), 0.7f64.ln() + ln_normal(x, 10.0, 1.0)])
}

#[test]
fn modes_twenty_sds_apart_get_their_weights() {
    model! {
        struct Modes { gap: f64 }
        for k in 0..3 {
            x[k] ~ Normal(0, 15);
        }
        fn square(x: f64) -> f64 { x * x }
        factor log_sum_exp([0.3.ln() - 0.5 * sum(0..3, |k| square(x[k] + gap)), 0.7.ln() - 0.5 * sum(0..3, |k| square(x[k] - gap))]);
    }
    let model = Modes { gap: 10.0 };
    for sampler in both(model.sampler()) {
        let fit = sampler.run().unwrap();
        assert_mean(&fit.x[0].map(|x| f64::from(x > 0.0)), 0.7);
        assert_evidence(&fit, 3.0 * ln_normal(10.0, 0.0, 226f64.sqrt()));
        assert!(fit.warnings().is_empty() && fit.plan().to_string().contains("round trips"), "{fit}");
    }
    let plain = LogDensity::new(1, |x| two_modes(x[0]));
    let far = LogDensity::with_gradient(2, |x, slope| {
        let (z, value) = (x[0] / 100.0 - 50.0, two_modes(x[0] / 100.0 - 50.0));
        slope.copy_from_slice(&[(10.0 * z.signum() - z) / 100.0, 1.0 / x[1] - 1.0]);
        value + x[1].ln() - x[1]
    });
    for (target, middle, scale) in [(plain, 0.0, 1f64), (far.bound(1, 0.0..), 5000.0, 100.0)] {
        for sampler in both(target.sampler()) {
            let fit = sampler.run().unwrap();
            assert_mean(&fit[0].map(|x| f64::from(x > middle)), 0.7);
            assert_evidence(&fit, 0.5 * TAU.ln() + scale.ln());
        }
    }
}

#[test]
fn chains_in_different_modes_name_the_remedy() {
    let target = LogDensity::new(1, |x| two_modes(20.0 * x[0]));
    let fit = target.sampler().update(.., Nuts::default()).chains(8).seed(1).quiet().run().unwrap();
    assert!(
        fit.warnings().contains(&Warning::SeparateModes(vec!["x[0]".into()]))
            && fit.to_string().contains("parallel_tempering"),
        "{fit}"
    );
    assert_refused(fit.ln_marginal_likelihood(), &["parallel_tempering"]);
}

model! {
    struct Sample { y: Vec<f64> }
    v ~ InverseGamma(2, scale = 1);
    mu ~ Normal(0, variance = 100 * v);
    for i in 0..y.len() {
        observe y[i] ~ Normal(mu, variance = v);
    }
}

#[test]
fn the_marginal_likelihood_matches_its_closed_form_under_any_plan() {
    let model = Sample { y: noise(200, 1) };
    for without in
        [&[][..], &[Rule::Collapse], &[Rule::Collapse, Rule::Gibbs, Rule::GaussianBlock], &Rule::ALL]
    {
        for sampler in both(model.sampler().without(without.to_vec())) {
            let fit = sampler.run().unwrap();
            assert_evidence(&fit, ln_normal_evidence(&model.y, 0.0));
            assert_mean(&fit.mu, model.y.iter().sum::<f64>() / 200.01);
        }
    }
}

#[test]
fn its_stated_error_is_its_real_one() {
    let model = Sample { y: noise(20, 1) };
    for sampler in both(model.sampler().without([Rule::Collapse]).chains(1).draws(500)) {
        let error = |seed| {
            let found = sampler.clone().seed(seed).run().unwrap().ln_marginal_likelihood().unwrap();
            (found.value - ln_normal_evidence(&model.y, 0.0)) / found.standard_error
        };
        let (bias, spread) = moments((0..60).map(|seed| (error(seed), 0.0)));
        assert!(bias.abs() < 0.5 && (0.65..1.4).contains(&spread), "{bias} {spread}");
    }
}

#[test]
fn a_likelihood_that_is_zero_in_part_and_discrete_unknowns_are_tempered() {
    model! {
        struct Walls { y: f64, hits: u64, count: u64, shares: [u64; 2] }
        top ~ Exponential(1);
        observe y ~ Uniform(0, top);
        n ~ Poisson(3);
        observe hits ~ Binomial(n, 0.5);
        is_on ~ Bernoulli(0.3);
        r ~ Gamma(2, rate = 1);
        observe count ~ Poisson(is_on * r);
        p ~ Dirichlet([1, 1]);
        observe shares ~ Multinomial(5, p);
    }
    let model = Walls { y: 1.0, hits: 4, count: 4, shares: [2, 3] };
    let exact =
        ln_sum(grid(1.0, 31.0, 30_000).map(|top| -top - top.ln())) + 0.001f64.ln() + 4.0 * 1.5f64.ln()
            - 1.5
            - 24f64.ln()
            + f64::ln(0.3 * 5.0 / 64.0 / 6.0);
    for without in [&[][..], &Rule::ALL] {
        for sampler in both(model.sampler().without(without.to_vec())) {
            let fit = sampler.run().unwrap();
            assert_evidence(&fit, exact);
            assert_mean(&fit.r, 3.0);
            assert_mean(&fit.n, 5.5);
        }
    }
}

#[test]
fn an_improper_prior_is_tempered_but_has_no_marginal_likelihood() {
    model! {
        struct Vague { y: Vec<f64> }
        mu ~ Flat;
        sd ~ Jeffreys;
        for i in 0..y.len() {
            observe y[i] ~ Normal(mu, sd);
        }
    }
    let model = Vague { y: noise(12, 1) };
    let (centre, spread) = moments(model.y.iter().map(|&y| (y, 0.0)));
    for sampler in both(model.sampler()) {
        let fit = sampler.run().unwrap();
        assert_mean(&fit.mu, centre);
        assert_mean(&fit.sd.map(|sd| sd * sd), 12.0 * spread * spread / 9.0);
        assert_refused(fit.ln_marginal_likelihood(), &["prior of mu is improper"]);
    }
}

#[test]
fn a_tempered_run_is_extended_and_saved_whole() {
    let (model, folder) = (Sample { y: noise(20, 1) }, tempfile::tempdir().unwrap());
    for sampler in both(model.sampler().chains(2).without(Rule::ALL)) {
        let (short, long) =
            (sampler.clone().draws(64).run().unwrap(), sampler.clone().draws(128).run().unwrap());
        let extended = sampler.extend(&short, 64).unwrap();
        assert_same_draws(&extended, &long);
        extended.save(folder.path().join("fit")).unwrap();
        let loaded = Fit::<Sample>::load(folder.path().join("fit")).unwrap();
        assert_eq!(loaded.ln_bayes_factor(&long).unwrap().value, 0.0);
    }
    assert_refused(
        model.sampler().gibbs(Sample::mu, |_, _, _| 0.0).parallel_tempering().run(),
        &["supplied conditional"],
    );
}

#[test]
fn annealing_finds_the_highest_of_many_modes_in_the_unknowns_own_units() {
    model! {
        struct Wave { y: Vec<f64>, count: u64 }
        frequency ~ Uniform(0, 3);
        for t in 0..y.len() {
            observe y[t] ~ Normal((frequency * t).sin(), 0.3);
        }
        rate ~ Gamma(2, rate = 1);
        observe count ~ Poisson(rate);
        latent n ~ Poisson(6.5);
        p ~ Dirichlet([3, 2]);
    }
    let model = Wave { y: (0..40).map(|t| (2.2 * f64::from(t)).sin()).collect(), count: 4 };
    for schedule in
        [Schedule::default(), Schedule::linear(200.0, 0.1, 2000), Schedule::logarithmic(500.0, 2.0, 3000)]
    {
        let best = model.sampler().seed(1).anneal(schedule).unwrap();
        let errors = [
            best.state.frequency - 2.2,
            best.state.rate - 2.5,
            best.state.n as f64 - 6.0,
            best.state.p[0] - 2.0 / 3.0,
        ];
        assert!(errors.iter().all(|error| error.abs() < 1e-3), "{errors:?}");
        assert_eq!(best.energy, -model.log_density(&best.state));
    }
    assert_refused(model.sampler().anneal(Schedule::geometric(1.0, 0.0, 10)), &["above 0"]);
}

#[test]
fn annealing_finds_the_shortest_tour_of_a_circle() {
    let length = |tour: &Vec<u32>| {
        (0..30).map(|k| 2.0 * (TAU / 60.0 * f64::from(tour[k].abs_diff(tour[(k + 1) % 30]))).sin()).sum()
    };
    let reversal = |tour: &Vec<u32>, rng: &mut mcmc_model::Generator| {
        let (mut next, (a, b)) = (tour.clone(), (rng.random_range(0..30), rng.random_range(0..30)));
        next[a.min(b)..=a.max(b)].reverse();
        next
    };
    let best = anneal(
        (0..30).map(|k| k * 7 % 30).collect(),
        length,
        reversal,
        Schedule::geometric(2.0, 0.01, 20_000),
        1,
    )
    .unwrap();
    assert_close(best.energy, 60.0 * (TAU / 60.0).sin());
    assert_refused(anneal(0, |_| f64::NAN, |&x, _| x, Schedule::default(), 1), &["infinite energy"]);
}

#[test]
fn a_prior_that_is_mostly_below_the_least_number_is_tempered() {
    model! {
        struct Vague { y: Vec<f64> }
        a ~ Gamma(0.001, rate = 0.001);
        m ~ Normal(0, 10);
        for i in 0..y.len() {
            observe y[i] ~ Normal(m, precision = a);
        }
    }
    let model = Vague { y: vec![0.0, 0.1, 0.5, 3.0, 4.0, 0.5, 1.0] };
    let given = |m: f64| {
        ln_normal(m, 0.0, 10.0)
            - 3.501 * (0.001 + 0.5 * model.y.iter().map(|y| (y - m).powi(2)).sum::<f64>()).ln()
    };
    let exact =
        ln_sum(grid(-50.0, 50.0, 10_000).map(given)) + 0.01f64.ln() + 0.001 * 0.001f64.ln() + ln_gamma(3.501)
            - ln_gamma(0.001)
            - 4.0 * TAU.ln();
    let tempered = || model.sampler().seed(1).quiet().parallel_tempering();
    for sampler in [tempered(), tempered().update(.., Gibbs)] {
        assert_evidence(&sampler.run().unwrap(), exact);
    }

    model! {
        struct Extreme { y: u64 }
        p ~ Beta(0.01, 0.01);
        observe y ~ Binomial(10, p);
    }
    let ln_beta = |a, b| ln_gamma(a) + ln_gamma(b) - ln_gamma(a + b);
    let tempered = || Extreme { y: 3 }.sampler().seed(1).quiet().parallel_tempering();
    for sampler in [tempered(), tempered().update(.., Gibbs), tempered().update(.., Slice::default())] {
        assert_evidence(&sampler.run().unwrap(), 120f64.ln() + ln_beta(3.01, 7.01) - ln_beta(0.01, 0.01));
    }

    model! {
        struct Ratio { y: u64 }
        a ~ Gamma(0.003, rate = 1);
        b ~ Gamma(0.003, rate = 1);
        observe y ~ Binomial(10, a / (a + b));
    }
    let fit = Ratio { y: 3 }.sampler().seed(1).quiet().parallel_tempering().run().unwrap();
    assert_evidence(&fit, 120f64.ln() + ln_beta(3.003, 7.003) - ln_beta(0.003, 0.003));
}
