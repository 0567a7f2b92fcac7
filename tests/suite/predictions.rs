//! Predictive draws, calibration and gradients.

use crate::support::*;
use mcmc_model::prelude::*;

model! {
    struct Groups { groups: usize, group: Vec<usize>, y: Vec<Option<f64>> }
    mu ~ Normal(0, 2);
    for j in 0..groups {
        a[j] ~ Normal(mu, 1);
    }
    for i in 0..y.len() {
        pub let mean[i] = a[group[i]];
        observe y[i] ~ Normal(mean[i], 0.5);
    }
}

#[test]
fn new_rows_and_new_groups_have_their_closed_forms() {
    let model = Groups { groups: 1, group: vec![0, 0], y: vec![Some(3.0), None] };
    let prior = model.prior_predictive().seed(1).run().unwrap();
    assert_moments(&prior.mu, (0.0, 2.0));
    prior.y.iter().for_each(|y| assert_moments(y, (0.0, 5.25f64.sqrt())));

    // The posterior of each of mu and a, by its covariance with the one datum.
    let given = |variance: f64, noise: f64| {
        (3.0 * variance / 5.25, f64::sqrt(variance - variance * variance / 5.25 + noise))
    };
    let fit = sampler(&model).run().unwrap();
    fit.predict(&model).run().unwrap().y.iter().for_each(|y| assert_moments(y, given(5.0, 0.25)));
    let new = Groups { groups: 2, group: vec![1, 0, 1], y: vec![Some(99.0); 3] };
    let predicted = fit.predict(&new).run().unwrap();
    assert!(predicted.a[0].as_slice() == fit.a[0].as_slice());
    assert_moments(&predicted.y[0], given(4.0, 1.25));
    assert_moments(&predicted.mean[1], given(5.0, 0.0));
    assert_moments(&Draws::combine([&predicted.y[0], &predicted.y[2]], |[a, b]| a - b), (0.0, 0.5f64.sqrt()));
    assert_moments(&fit.predict(&model).redraw(Groups::a).run().unwrap().y[0], given(4.0, 1.25));

    let again = sampler(&model).threads(1).run().unwrap().predict(&new).run().unwrap();
    assert!(again.y[0].as_slice() == predicted.y[0].as_slice());
    assert!(predicted.y[0].chains().skip(1).all(|chain| chain[0] != predicted.y[0].as_slice()[0]));
    assert_refused(fit.predict(&Groups { groups: 1, ..new }).run(), &["group[0] = 1 is outside a"]);
}

#[test]
fn a_row_keeps_its_own_unknown_only_while_it_is_the_same_row() {
    model! {
        struct Walk { y: Vec<f64> }
        for t in 0..y.len() {
            latent step[t] ~ Normal(0, 1);
            let x[t] = step[t] + if t > 0 { x[t - 1] } else { 0 };
            observe y[t] ~ Normal(x[t], 1);
        }
    }
    let fit = sampler(&Walk { y: vec![4.0] }).run().unwrap();
    assert_moments(&fit.predict(&Walk { y: vec![4.0, 0.0] }).run().unwrap().y[1], (2.0, 2.5f64.sqrt()));
    let other = Walk { y: vec![0.0, 0.0] };
    assert_moments(&fit.predict(&other).run().unwrap().y[1], (0.0, 3f64.sqrt()));
    assert_moments(&fit.predict(&other).keep(Walk::step).run().unwrap().y[1], (2.0, 2.5f64.sqrt()));
}

#[test]
fn a_posterior_predicts_past_censoring_and_placeholders() {
    model! {
        struct Times { t: Vec<f64>, died: Vec<bool> }
        rate ~ Gamma(6, rate = 1);
        for i in 0..t.len() {
            if died[i] { observe t[i] ~ Gamma(1, rate = rate); } else { observe t[i].. ~ Exponential(rate); }
        }
    }
    let model = Times { t: vec![1.0, 2.0], died: vec![true, false] };
    let fit = sampler(&model).run().unwrap();
    // The rate is Gamma(7, 4).
    assert_mean(&fit.predict(&model).run().unwrap().t[0], 4.0 / 6.0);
    assert_mean(&fit.predict(&Times { t: vec![-1.0], died: vec![true] }).run().unwrap().t[0], 4.0 / 6.0);
    assert_refused(model.prior_predictive().run(), &["censored"]);
}

/// Its draws are twice as wide as its density says.
struct Liar(f64);

impl mcmc_model::Distribution for Liar {
    type Value = f64;
    const SUPPORT: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);

    fn ln_density(&self, x: f64) -> f64 {
        ln_normal(x, self.0, 0.5)
    }

    fn draw(&self, rng: &mut impl rand::Rng) -> Option<f64> {
        Some(self.0 + rand::RngExt::sample::<f64, _>(rng, rand_distr::StandardNormal))
    }
}

#[test]
fn calibration_passes_a_right_model_and_fails_a_wrong_one() {
    let model = Groups { groups: 2, group: vec![0, 1, 1], y: vec![Some(0.0), Some(0.0), None] };
    let calibration = sampler(&model).chains(1).draws(200).calibrate(300).unwrap();
    let names: Vec<_> = calibration.ranks().iter().map(|(name, _)| &name[..]).collect();
    assert_eq!(names, ["mu", "a[0]", "a[1]", "y[2]", "log density"]);
    assert!(calibration.failures().is_empty(), "{calibration}");

    model! {
        struct Wrong { y: f64 }
        mu ~ Normal(0, 1);
        observe y ~ self::Liar(mu);
    }
    let calibration = sampler(&Wrong { y: 0.0 }).chains(1).draws(200).calibrate(100).unwrap();
    assert_eq!(calibration.failures(), ["mu", "log density"]);
}

#[test]
fn the_gradient_is_in_the_unknowns_own_units() {
    model! {
        struct Line { y: Vec<f64> }
        k ~ Poisson(2);
        sd ~ Exponential(1);
        let b[0] = 1;
        b[1] ~ Normal(k, 1);
        for i in 0..y.len() {
            observe y[i] ~ Normal(b[0] + b[1] * i, sd);
        }
    }
    let (model, point) = (Line { y: vec![2.0, 5.0] }, LinePoint { k: 3, sd: 2.0, b: vec![0.0, 1.0] });
    let mut gradient = model.differentiate().unwrap();
    let (value, slopes) = gradient.at(&point);
    assert_close(value, model.log_density(&point));
    assert_close(slopes.sd, -1.0 - 2.0 / 2.0 + 10.0 / 8.0);
    assert_close(slopes.b[1], 2.0 + 3.0 / 4.0);
    assert_eq!((slopes.k, slopes.b[0]), (0, 0.0));
    for bad in [LinePoint { sd: -2.0, ..point.clone() }, LinePoint { b: vec![], ..point }] {
        assert_eq!(gradient.at(&bad).0, f64::NEG_INFINITY);
    }
}

#[test]
fn data_that_later_statements_read_are_held() {
    model! {
        struct Lagged { x: Vec<f64>, y: Vec<Option<f64>> }
        b ~ Normal(2, 1e-9);
        for t in 0..y.len() {
            observe x[t] ~ Normal(0, 1);
            observe y[t] ~ Normal(b * x[t] + if t > 0 { y[t - 1] } else { 0 }, 1);
        }
    }
    let model = Lagged { x: vec![1.0], y: vec![Some(5.0)] };
    let fit = sampler(&model).run().unwrap();
    assert_moments(&fit.predict(&model).run().unwrap().y[0], (0.0, 5f64.sqrt()));
    let new = Lagged { x: vec![1.0, 3.0], y: vec![Some(10.0), None] };
    assert_moments(&fit.predict(&new).run().unwrap().y[1], (10.0, 5f64.sqrt()));
    assert_moments(&fit.predict(&new).given("x").run().unwrap().y[1], (16.0, 1.0));
    assert_refused(fit.predict(&new).given("z").run(), &["no field z"]);
}

#[test]
fn nested_rows_keep_their_groups_and_a_sum_over_new_rows_is_refused() {
    model! {
        struct Rats { t: Vec<f64>, y: Vec<Vec<f64>> }
        for i in 0..y.len() {
            a[i] ~ Normal(0, 1);
            for j in 0..t.len() {
                observe y[i][j] ~ Normal(a[i] + t[j], 1);
            }
        }
    }
    let fit = sampler(&Rats { t: vec![0.0], y: vec![vec![6.0]] }).run().unwrap();
    assert_mean(&fit.predict(&Rats { t: vec![2.0], y: vec![vec![0.0]] }).run().unwrap().y[0][0], 5.0);
    assert_mean(&fit.predict(&Rats { t: vec![0.0, 2.0], y: vec![vec![0.0; 2]] }).run().unwrap().y[0][1], 5.0);

    // With nothing new but the outcomes, these are other rats.
    assert_mean(&fit.predict(&Rats { t: vec![0.0], y: vec![vec![0.0]] }).run().unwrap().y[0][0], 0.0);

    model! {
        struct Columns { x: Vec<Vec<f64>>, y: Vec<f64> }
        b ~ Normal(0, 1);
        for i in 0..y.len() {
            let logs[i] = x[i][0].ln();
        }
        for i in 0..y.len() {
            observe y[i] ~ Normal(b * sum(0..2, |k| logs[i] - k * sum(0..y.len(), |n| logs[n] * k)), 1);
        }
    }
    let fit = sampler(&Columns { x: vec![vec![1.0], vec![2.0]], y: vec![0.0, 1.0] }).run().unwrap();
    assert_refused(fit.predict(&Columns { x: vec![vec![3.0]], y: vec![0.0] }).run(), &["sums over all of x"]);

    model! {
        struct Centred { x: Vec<f64>, y: Vec<f64> }
        b ~ Normal(0, 1);
        for i in 0..y.len() {
            observe y[i] ~ Normal(b * (x[i] - sum(0..x.len(), |k| x[k]) / x.len()), 1);
        }
    }
    let fit = sampler(&Centred { x: vec![0.0, 1.0], y: vec![0.0, 1.0] }).run().unwrap();
    assert_refused(fit.predict(&Centred { x: vec![3.0], y: vec![0.0] }).run(), &["sums over all of x"]);
}

#[test]
fn one_recorded_latent_does_not_hide_another() {
    model! {
        struct Two { y: f64 }
        latent z ~ Bernoulli(0.5);
        latent w ~ Bernoulli(0.5);
        m ~ Normal(0, 1);
        observe y ~ Normal(m + z + w, 1);
    }
    let pairs = [0.0, 1.0, 1.0, 2.0].map(|sum| (sum, ln_normal(2.0, sum, 2f64.sqrt())));
    for fit in [sampler(&Two { y: 2.0 }).record(Two::z).run(), sampler(&Two { y: 2.0 }).record(Two::w).run()]
    {
        assert_moments(
            &fit.unwrap().map(|point| f64::from(point.z) + f64::from(point.w)).unwrap(),
            moments(pairs),
        );
    }
}
