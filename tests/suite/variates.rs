//! The generators, and Monte Carlo integration.

use crate::support::*;
use mcmc_model::integration::{Estimate, importance, monte_carlo, self_normalised};
use mcmc_model::prelude::*;
use mcmc_model::variates::*;
use mcmc_model::{Error, Generator};
use rand::distr::{Distribution, Open01};
use rand::{RngExt, SeedableRng};
use rand_distr::{Cauchy, Exp, Normal, StandardNormal};
use std::f64::consts::{E, PI, TAU};

const COUNT: usize = 50_000;

fn draws<T>(of: impl Distribution<T>) -> impl Iterator<Item = T> {
    Generator::seed_from_u64(1).sample_iter(of).take(COUNT)
}

/// Kolmogorov and Smirnov's test, at a level of 1 in 1,000.
#[track_caller]
fn assert_follows(draws: impl Iterator<Item = f64>, cdf: impl Fn(f64) -> f64) {
    let mut shares: Vec<f64> = draws.map(cdf).collect();
    shares.sort_by(f64::total_cmp);
    let gap = |(k, share): (usize, &f64)| (share * COUNT as f64 - k as f64 - 0.5).abs() + 0.5;
    let statistic = shares.iter().enumerate().map(gap).fold(0.0, f64::max) / (COUNT as f64).sqrt();
    assert!(statistic < 1.95, "{statistic}");
}

fn gamma_2(x: f64) -> f64 {
    1.0 - (1.0 + x) * (-x).exp()
}

fn cauchy(x: f64) -> f64 {
    0.5 + x.atan() / PI
}

#[test]
fn inversions_and_transformations_follow_their_distributions() {
    assert_follows(draws(InverseCdf::new(|u| (PI * (u - 0.5)).tan())), cauchy);
    assert_follows(draws(Transformation::new(Open01, |[u, v]: [f64; 2]| -(u * v).ln())), gamma_2);
    assert_follows(draws(NumericalInverseCdf::new(gamma_2, 0.0..).unwrap()), gamma_2);
    let far = |x: f64| cauchy((x - 1e6) * 100.0);
    assert_follows(draws(NumericalInverseCdf::new(far, ..).unwrap()), far);
    let exponential = NumericalInverseCdf::new(|x| -(-x).exp_m1(), 0.0..).unwrap();
    [1e-12, 0.3, 0.999].into_iter().for_each(|u: f64| assert_close(exponential.quantile(u), -(-u).ln_1p()));
    // An atom, a gap, and then a uniform part.
    let mixed = NumericalInverseCdf::new(|x: f64| 0.3 + 0.7 * (x - 2.0).clamp(0.0, 1.0), 0.0..=3.0).unwrap();
    assert!(mixed.quantile(0.2) == 0.0 && (mixed.quantile(0.301) - 2.0 - 0.001 / 0.7).abs() < 1e-9);

    assert_refused(NumericalInverseCdf::new(|x| 0.5 * gamma_2(x), 0.0..), &["rises from 0 to 1"]);
    assert_refused(NumericalInverseCdf::new(|_| f64::NAN, ..), &["NaN"]);
}

#[test]
fn discrete_inversions_pass_a_chi_squared_test() {
    let statistic = |draws: &mut dyn Iterator<Item = i64>, probabilities: &[f64]| {
        let mut counts = vec![0.0; probabilities.len()];
        draws.for_each(|k| counts[(k as usize).min(probabilities.len() - 1)] += 1.0);
        let term =
            |(count, p): (f64, &f64)| (count - COUNT as f64 * p).powi(2) / (COUNT as f64 * p).max(1e-9);
        counts.into_iter().zip(probabilities).map(term).sum::<f64>()
    };
    let geometric = DiscreteInverseCdf::new(|k| 1.0 - 0.6f64.powi(k as i32 + 4), -3).unwrap();
    let shares: Vec<f64> = (0..10).map(|k| 0.6f64.powi(k) * if k < 9 { 0.4 } else { 1.0 }).collect();
    // The 99.9% points for 9 and 2 degrees of freedom.
    assert!(statistic(&mut draws(&geometric).map(|k| k + 3), &shares) < 27.88);
    let weighted = DiscreteInverseCdf::from_weights(&[0.0, 2.0, 0.0, 0.01, 1.99, 0.0]).unwrap();
    assert!(statistic(&mut draws(&weighted), &[0.0, 0.5, 0.0, 0.0025, 0.4975, 0.0]) < 13.82);
    assert_eq!([1e-300, 1f64.next_down()].map(|u| weighted.quantile(u)), [1, 4]);
    assert_refused(DiscreteInverseCdf::from_weights(&[1.0, -0.5]), &["none below 0"]);
}

#[test]
fn rejections_follow_their_densities_and_report_their_rates() {
    let ln_gamma_2 = |x: f64| if x > 0.0 { x.ln() - x } else { f64::NEG_INFINITY };
    let under = |height: f64| {
        AcceptReject::new(
            move |&x: &f64| ln_gamma_2(x),
            Exp::new(0.5).unwrap(),
            move |x| height.ln() - 0.5 * x,
        )
    };
    let tight = under(2.0 / E);
    assert_follows(draws(&tight).map(Result::unwrap), gamma_2);
    assert!((tight.acceptance_rate() - E / 4.0).abs() < 0.007);
    assert!(matches!(draws(under(0.7)).find(Result::is_err), Some(Err(Error::Envelope(_)))));
    assert_refused(draws(under(1e300)).next().unwrap(), &["none of"]);

    let searched = RatioOfUniforms::new(|x| ln_gamma_2(x) - 2000.0, 1.0).unwrap();
    assert_follows(draws(&searched).map(Result::unwrap), gamma_2);
    let heavy = RatioOfUniforms::new(|x| -(x * x).ln_1p(), 0.0).unwrap();
    assert_follows(draws(&heavy).map(Result::unwrap), cauchy);
    assert!((heavy.acceptance_rate() - PI / 4.0).abs() < 0.007);
    let small = RatioOfUniforms::with_box(|x| -0.5 * x * x, 0.0, 1.0, [-0.8, 0.86]).unwrap();
    assert_refused(draws(small).find(Result::is_err).unwrap(), &["too low"]);
    assert_refused(RatioOfUniforms::new(|x| -0.7 * (x * x).ln_1p(), 0.0), &["1/x²"]);
    assert_refused(RatioOfUniforms::new(|x| -0.5 * x.abs().ln() - x * x, 0.0), &["bounded"]);
}

#[test]
fn nominal_intervals_cover_at_their_rate() {
    let (wide, ln_weight) =
        (Normal::new(1.0, 2.0).unwrap(), |x: &f64| ln_normal(*x, 0.0, 1.0) - ln_normal(*x, 1.0, 2.0));
    let target = LogDensity::new(1, |x| -0.5 * x[0] * x[0]);
    let walk = target
        .sampler()
        .chains(1)
        .threads(1)
        .draws(3000)
        .every_sweep()
        .quiet()
        .update(0, RandomWalk::default());
    let methods: [&dyn Fn(u64) -> Estimate; 4] = [
        &|seed| monte_carlo(StandardNormal, f64::cos, 1000, seed).unwrap(),
        &|seed| importance(wide, ln_weight, f64::cos, 1000, seed).unwrap(),
        &|seed| self_normalised(wide, |x| ln_weight(x) + 5000.0, f64::cos, 1000, seed).unwrap(),
        &|seed| walk.clone().seed(seed).run().unwrap()[0].map(f64::cos).estimate(),
    ];
    for method in methods {
        let covers = |&seed: &u64| {
            let (low, high) = method(seed).interval(0.95);
            (low..high).contains(&(-0.5f64).exp())
        };
        // Three standard errors either side of 950.
        let count = (0..1000).filter(covers).count();
        assert!((929..=971).contains(&count), "{count}");
    }
}

#[test]
fn weights_are_judged_by_their_spread_and_their_tail() {
    let from = |sd: f64| {
        self_normalised(
            Normal::new(0.0, sd).unwrap(),
            move |x| ln_normal(*x, 0.0, 1.0) - ln_normal(*x, 0.0, sd),
            |x| x,
            COUNT,
            1,
        )
        .unwrap()
    };
    let (wide, narrow) = (from(2.0), from(0.2));
    assert!((wide.effective_size / COUNT as f64 - 7f64.sqrt() / 4.0).abs() < 0.01 && wide.is_reliable());
    assert!(!narrow.is_reliable() && narrow.to_string().contains("Pareto"), "{narrow:?}");
    assert!(!monte_carlo(Cauchy::new(0.0, 1.0).unwrap(), |x| x, COUNT, 1).unwrap().is_reliable());
    assert!(monte_carlo(Open01, |u: f64| f64::from(u < 0.002), COUNT, 1).unwrap().is_reliable());

    let tail = importance(
        Exp::new(6.0).unwrap(),
        |x: &f64| 6.0 * x - 0.5 * (x + 6.0).powi(2) - (6.0 * TAU.sqrt()).ln(),
        |_| 1.0,
        COUNT,
        1,
    )
    .unwrap();
    assert!(
        (tail.value - 9.865876450377e-10).abs() < 4.0 * tail.standard_error && tail.standard_error < 1e-12
    );
    assert_refused(monte_carlo(StandardNormal, f64::ln, 100, 1), &["the function is NaN"]);
    assert_refused(importance(Open01, |_| f64::NEG_INFINITY, |u: f64| u, 100, 1), &["weight 0"]);
}

#[test]
fn a_distribution_function_that_ends_just_short_of_one_has_a_last_value() {
    let short =
        mcmc_model::variates::DiscreteInverseCdf::new(|k| 0.999_999_9 * (k + 1).min(4) as f64 / 4.0, 0)
            .unwrap();
    assert_eq!([short.quantile(0.3), short.quantile(0.999_999_99)], [1, 3]);
}

#[test]
fn an_importance_sample_that_one_draw_drowns_is_unreliable() {
    let ln_weight = |x: &f64| -0.5 * ((x - 5.0) / 0.2).powi(2) + 0.5 * x * x + 5f64.ln();
    for seed in 0..5 {
        assert!(
            !importance(rand_distr::StandardNormal, ln_weight, |x: f64| x, 10_000, seed)
                .unwrap()
                .is_reliable()
        );
        assert!(
            !self_normalised(rand_distr::StandardNormal, ln_weight, |x: f64| x, 10_000, seed)
                .unwrap()
                .is_reliable()
        );
    }
}
