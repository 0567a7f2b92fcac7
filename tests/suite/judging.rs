//! Intervals, the pointwise log likelihood, cross-validation and warnings.

use crate::support::*;
use mcmc_model::prelude::*;
use mcmc_model::{Elpd, Warning, compare};
use std::f64::consts::TAU;

#[track_caller]
fn assert_near(got: &[f64], wanted: &[f64], tolerance: f64) {
    assert!(
        got.len() == wanted.len() && got.iter().zip(wanted).all(|(a, b)| (a - b).abs() < tolerance),
        "{got:?} is not {wanted:?}"
    );
}

/// An autoregression on Park and Miller's generator, which R can repeat exactly.
fn reference_draws() -> Draws {
    let (mut seed, mut x) = (12345u64, 0.0);
    let mut next = || {
        let uniforms = (0..12).map(|_| {
            seed = seed * 16807 % 2_147_483_647;
            seed as f64 / 2_147_483_647.0
        });
        x = 0.5 * x + (uniforms.sum::<f64>() - 6.0) * 0.4;
        x
    };
    Draws::from_chains((0..4000).map(|_| next()).collect(), 4)
}

/// The values are from R's loo 2.9, with `r_eff = relative_eff(exp(x))`, and from ArviZ 1.3.
#[test]
fn the_estimates_are_those_of_r_and_arviz() {
    let draws = reference_draws();
    let logs = |sd: f64| [-0.3, 0.1, 0.8, 1.5, 6.0].map(|y| draws.map(|mean| ln_normal(y, mean, sd)));
    let figures = |elpd: &Elpd| [elpd.estimate(), elpd.parameters(), elpd.standard_error()];
    let (narrow, wide) = (Elpd::loo(&logs(1.0)), Elpd::loo(&logs(2.0)));
    assert_near(&figures(&narrow), &[-24.267245492133, 7.782491419887, 21.383665014166], 1e-8);
    assert_near(&figures(&wide), &[-8.7402686027298, 0.5078151737975, 4.6551481578774], 1e-8);
    let shapes: Vec<f64> = narrow.pareto_k().into_iter().flatten().collect();
    assert_near(
        &shapes,
        &[0.2915689580321, 0.1719610675544, 0.2240527691966, 0.3019623204461, 0.8959409745571],
        1e-8,
    );
    assert_eq!(narrow.unreliable(), [4]);
    assert_near(
        &figures(&Elpd::waic(&logs(1.0))),
        &[-24.615638245579, 8.130884173332, 21.752307897013],
        1e-8,
    );

    let comparison = compare([("narrow", narrow), ("wide", wide)]).unwrap();
    let worse = &comparison.standings()[1];
    assert_eq!(worse.name, "narrow");
    assert_near(
        &[worse.difference, worse.standard_error, worse.weight],
        &[-15.5269768894, 16.72852574197, 0.194748993],
        1e-6,
    );
    assert_near(&<[f64; 2]>::from(draws.hdi(0.9)), &[-0.755699339209015, 0.718120555163956], 1e-12);
}

#[test]
fn tied_weights_need_no_smoothing() {
    let halves = Draws::from_chains((0..4000).map(|k| -1000.0 - f64::from(k % 2)).collect(), 4);
    let loo = Elpd::loo(&[halves.map(|_| -2.0), halves]);
    assert_near(&loo.pointwise(), &[-2.0, -1000.620114507], 1e-8);
    assert_near(&[loo.estimate(), loo.standard_error()], &[-1002.620114507, 998.620114507], 1e-8);
    assert_eq!((loo.pareto_k(), loo.unreliable()), (vec![None, None], vec![]));
}

#[test]
fn each_observation_has_its_whole_log_likelihood_in_order() {
    model! {
        struct Mixed { t: Vec<f64>, died: Vec<bool>, y: Vec<Option<f64>>, v: Vec<[f64; 2]> }
        m ~ Normal(0, 1);
        for i in 0..t.len() {
            if died[i] { observe t[i] ~ Exponential(m.exp()); } else { observe t[i].. ~ Exponential(m.exp()); }
        }
        for i in 0..y.len() {
            latent z[i] ~ Bernoulli(0.5);
            observe y[i] ~ Normal(m + z[i], 1).truncated(0..);
        }
        for i in 0..v.len() {
            observe v[i] ~ MultivariateNormal([m, 0], covariance = [[1, 0.5], [0.5, 1]]);
        }
        factor -m * m;
    }
    let model = Mixed {
        t: vec![1.0, 2.0, 3.0],
        died: vec![false, true, false],
        y: vec![None, Some(0.5)],
        v: vec![[1.0, 2.0]],
    };
    let fit = sampler(&model).draws(70).run().unwrap();
    let logs = fit.log_likelihood().unwrap();
    for (draw, point) in fit.points().unwrap().enumerate() {
        let (m, mean) = (point.m, point.m + f64::from(point.z[1]));
        assert_eq!(m, fit.m.as_slice()[draw]);
        let mass: f64 = grid(0.0, 12.0, 4000).map(|x| ln_normal(x, mean, 1.0).exp() * 0.003).sum();
        let pair = ln_normal(1.0, m, 1.0) + ln_normal(2.0, 0.5 * (1.0 - m), 0.75f64.sqrt()) - TAU.ln();
        let wanted = [
            -m.exp(),
            m - 2.0 * m.exp(),
            -3.0 * m.exp(),
            ln_normal(0.5, mean, 1.0) - mass.ln(),
            pair,
            -m * m,
        ];
        assert_near(&logs.iter().map(|log| log.as_slice()[draw]).collect::<Vec<_>>(), &wanted, 1e-5);
    }
}

model! {
    struct Mean { y: Vec<f64> }
    mu ~ Normal(0, 10);
    for i in 0..y.len() {
        observe y[i] ~ Normal(mu, 1);
    }
}

/// The log density of the values that are held out, given the others.
fn held_out(y: &[f64], is_out: impl Fn(usize) -> bool) -> f64 {
    let (mut precision, mut sum, mut total) = (0.01, 0.0, 0.0);
    for out in [false, true] {
        for (_, &y) in y.iter().enumerate().filter(|&(i, _)| is_out(i) == out) {
            total += f64::from(out)
                * (ln_normal(y, sum / precision, f64::sqrt(1.0 + 1.0 / precision)) - 0.5 * TAU.ln());
            (precision, sum) = (precision + 1.0, sum + y);
        }
    }
    total
}

#[test]
fn leaving_out_rows_or_groups_matches_the_closed_form() {
    let model = Mean { y: noise(24, 1) };
    let (fit, groups) = (sampler(&model).run().unwrap(), (0..24).map(|i| 10 * (i % 8)).collect::<Vec<_>>());
    let by_row: Vec<_> = (0..24).map(|out| held_out(&model.y, |i| i == out)).collect();
    assert_near(&fit.loo().unwrap().pointwise(), &by_row, 0.02);
    assert_near(&fit.waic().unwrap().pointwise(), &by_row, 0.03);
    let by_group: Vec<_> = (0..8).map(|out| held_out(&model.y, |i| i % 8 == out)).collect();
    assert_near(&fit.loo_by(&groups).unwrap().pointwise(), &by_group, 0.04);

    assert_refused(fit.loo_by(&groups[..20]), &["20 rows", "i = 20"]);
    assert_refused(
        compare([("a", fit.loo().unwrap()), ("b", fit.loo_by(&groups).unwrap())]),
        &["different groups"],
    );
    let other = sampler(&Mean { y: noise(24, 2) }).run().unwrap();
    assert_refused(compare([("a", fit.loo().unwrap()), ("b", other.loo().unwrap())]), &["observation 0"]);
}

#[test]
fn a_refit_mends_what_weights_cannot() {
    model! {
        struct Own { y: Vec<f64> }
        for i in 0..y.len() {
            latent theta[i] ~ Normal(0, 5);
            observe y[i] ~ Normal(theta[i], 1);
        }
    }
    let model = Own { y: vec![0.5, -4.0, 8.0] };
    let fit = sampler(&model).draws(20_000).run().unwrap();
    let (rough, exact): (_, Vec<_>) = (
        fit.loo().unwrap(),
        model.y.iter().map(|&y| ln_normal(y, 0.0, 26f64.sqrt()) - 0.5 * TAU.ln()).collect(),
    );
    assert!(rough.to_string().contains("`refit`") && rough.unreliable().len() > 1);
    let mended = fit.refit(rough.clone()).unwrap();
    for k in rough.unreliable() {
        assert!(
            (mended.pointwise()[k] - exact[k]).abs() < 0.05 && (rough.pointwise()[k] - exact[k]).abs() > 0.1
        );
    }
    assert!(mended.unreliable().is_empty());
}

#[test]
fn switched_labels_are_named_and_like_effects_are_not() {
    model! {
        struct Mixture { y: Vec<f64> }
        for k in 0..2 {
            mu[k] ~ Normal(0, 5);
            idle[k] ~ Normal(0, 1);
        }
        for i in 0..y.len() {
            latent z[i] ~ Categorical([0.5, 0.5]);
            observe y[i] ~ Normal(mu[z[i]], 1);
        }
    }
    let y = noise(40, 1).iter().enumerate().map(|(i, e)| e + 6.0 * (i % 2) as f64).collect();
    let fit = sampler(&Mixture { y }).run().unwrap();
    assert_eq!(fit.warnings()[0], Warning::SwitchedLabels(vec!["mu".into()]));
    assert!(fit.to_string().contains("`ordered`"));
}

#[test]
fn divergences_name_the_neck_of_a_funnel() {
    model! {
        struct Funnel { y: f64 }
        idle ~ Normal(y, 1);
        neck ~ Normal(0, 3);
        for k in 0..5 {
            x[k] ~ Normal(0, (0.5 * neck).exp());
        }
    }
    let nuts = Nuts::default();
    let sampler = sampler(&Funnel { y: 0.0 }).without([Rule::NonCentre]).update(Funnel::idle, nuts);
    let fit = sampler.update(Funnel::neck, nuts).update(Funnel::x, nuts).run().unwrap();
    let count = fit.divergences().as_slice().iter().sum::<f64>() as usize;
    let is_named = |warning: &Warning| matches!(warning, Warning::Divergences(n, names) if *n == count && names[0] == "neck");
    assert!(fit.warnings().iter().any(is_named), "{fit}");
}

#[test]
fn a_refit_leaves_out_what_a_supplied_conditional_would_read() {
    let model = Mean { y: vec![0.0, 0.1, 7.0] };
    let conditional = |_: &Mean, _: &MeanPoint, rng: &mut mcmc_model::Generator| {
        7.1 / 4.0 + 0.5 * rand::RngExt::sample::<f64, _>(rng, rand_distr::StandardNormal)
    };
    let fit = sampler(&model).gibbs(Mean::mu, conditional).draws(100).run().unwrap();
    let loo = fit.loo().unwrap();
    assert!(loo.unreliable().contains(&2));
    assert!(fit.refit(loo).unwrap().pointwise()[2] < held_out(&model.y, |i| i == 2) + 2.0);
}
