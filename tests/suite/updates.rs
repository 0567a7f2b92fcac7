//! Each update, forced, against an exact answer.

use crate::support::*;
use mcmc_model::prelude::*;
use mcmc_model::{Choice, Method, Shape, Warning};

/// Those that move elements alone come first, and the fitted proposal last.
pub fn updates() -> [(Choice, Method); 13] {
    let walk = |shape| RandomWalk { shape, ..RandomWalk::joint() }.into();
    [
        (Slice::default().into(), Method::Slice),
        (RandomWalk::default().into(), Method::RandomWalk),
        (RandomWalk { shape: Shape::StudentT(2.0), ..RandomWalk::default() }.into(), Method::RandomWalk),
        (
            RandomWalk { shape: Shape::Ball, scale: Some(2.0), ..RandomWalk::default() }.into(),
            Method::RandomWalk,
        ),
        (RandomWalk::joint().into(), Method::BlockRandomWalk),
        (walk(Shape::StudentT(3.0)), Method::BlockRandomWalk),
        (walk(Shape::Ball), Method::BlockRandomWalk),
        (walk(Shape::Ellipsoid), Method::BlockRandomWalk),
        (Langevin::default().into(), Method::Langevin),
        (MultipleTry::default().into(), Method::MultipleTry),
        (HitAndRun.into(), Method::HitAndRun),
        (Nuts::default().into(), Method::Nuts),
        (Independence.into(), Method::Independence),
    ]
}

#[test]
fn every_support_has_its_jacobian() {
    model! {
        struct Supports {}
        positive ~ Gamma(3, rate = 2);
        unit ~ Beta(2, 5);
        negative ~ Normal(0, 1).truncated(..0);
        inner ~ Uniform(0, unit);
        sorted ~ Uniform(0, 1).ordered(2);
    }
    for (update, method) in updates() {
        let fit = sampler(&Supports {}).update(.., update).run().unwrap();
        assert_method(&fit, "positive", method);
        assert_moments(&fit.positive, (1.5, 0.75f64.sqrt()));
        assert_moments(&fit.unit, (2.0 / 7.0, (10.0f64 / 392.0).sqrt()));
        assert_mean(&fit.negative, -std::f64::consts::FRAC_2_PI.sqrt());
        assert_mean(&fit.inner, 1.0 / 7.0);
        assert_mean(&fit.sorted[0], 1.0 / 3.0);
        assert_mean(&fit.sorted[1], 2.0 / 3.0);
    }
}

#[test]
fn joint_updates_move_a_simplex() {
    model! {
        struct Shares {}
        p ~ Dirichlet([1, 2, 5]);
    }
    for (update, _) in &updates()[4..] {
        let fit = sampler(&Shares {}).update(Shares::p, update.clone()).run().unwrap();
        for (draws, mean) in fit.p.iter().zip([0.125f64, 0.25, 0.625]) {
            assert_moments(draws, (mean, (mean * (1.0 - mean) / 9.0).sqrt()));
        }
    }
}

#[test]
fn each_update_composes_with_gibbs() {
    model! {
        struct Chain { y: f64 }
        m ~ Normal(0, 1);
        x ~ Normal(m, 1);
        observe y ~ Normal(x, 1);
        pub let product = (m - 1) * (x - 2);
    }
    for (update, _) in &updates()[..12] {
        let fit = sampler(&Chain { y: 3.0 })
            .update(Chain::m, Gibbs)
            .update(Chain::x, update.clone())
            .run()
            .unwrap();
        assert_moments(&fit.m, (1.0, (2.0f64 / 3.0).sqrt()));
        assert_moments(&fit.x, (2.0, (2.0f64 / 3.0).sqrt()));
        assert_mean(&fit.product, 1.0 / 3.0);
    }
}

#[test]
fn neighbours_in_a_chain_take_turns() {
    model! {
        struct Walk { end: f64 }
        x[0] ~ Normal(0, 1);
        for t in 1..5 {
            x[t] ~ Normal(x[t - 1], 1);
        }
        observe end ~ Normal(x[4], 1);
    }
    for update in updates().map(|(update, _)| update).into_iter().chain([Gibbs.into()]) {
        let fit = sampler(&Walk { end: 6.0 }).update(Walk::x, update).run().unwrap();
        // A Brownian bridge from 0 to 6 in six steps.
        assert_moments(&fit.x[0], (1.0, (5.0f64 / 6.0).sqrt()));
        assert_moments(&fit.x[2], (3.0, 1.5f64.sqrt()));
    }
}

#[test]
fn nuts_crosses_a_funnel() {
    model! {
        struct Schools { y: Vec<f64> }
        tau ~ HalfNormal(2);
        for j in 0..y.len() {
            theta[j] ~ Normal(0, tau);
            observe y[j] ~ Normal(theta[j], 1);
        }
    }
    let schools = Schools { y: noise(20, 3).iter().map(|z| 1.1 * z).collect() };
    let fit = sampler(&schools)
        .update(Schools::tau, Nuts::default())
        .update(Schools::theta, Nuts::default())
        .run()
        .unwrap();
    let marginal = |tau: f64| {
        ln_normal(tau, 0.0, 2.0) + schools.y.iter().map(|&y| ln_normal(y, 0.0, tau.hypot(1.0))).sum::<f64>()
    };
    assert_moments(&fit.tau, quadrature(0.0, 6.0, marginal));
}

#[test]
fn integers_move_by_each_discrete_update() {
    model! {
        struct Pick { means: Vec<f64>, y: f64 }
        k ~ DiscreteUniform(0..=1);
        observe y ~ Normal(means[k], 1);
    }
    let hop =
        Metropolis::symmetric(|k, rng| k[0] += [-1.0, 0.5, 1.0][rand::RngExt::random_range(rng, 0..3usize)]);
    let others = [(Gibbs.into(), Method::DiscreteGibbs), (hop.into(), Method::Supplied)];
    for (update, method) in updates().into_iter().take(4).chain(others) {
        let fit = sampler(&Pick { means: vec![1.0, 2.0], y: 2.0 }).update(Pick::k, update).run().unwrap();
        assert_method(&fit, "k", method);
        assert_mean(&fit.k, 0.6224593312019);
        // A step off the range is refused before it is used as an index.
        assert_eq!(fit.warnings(), []);
    }
}

#[test]
fn an_unbounded_integer_is_sliced() {
    model! {
        struct Trials { y: u64 }
        n ~ Poisson(10);
        observe y ~ Binomial(n, 0.3);
    }
    let fit = checked_fit(&Trials { y: 4 });
    assert_method(&fit, "n", Method::Slice);
    assert_moments(&fit.n, (11.0, 7f64.sqrt()));
}

#[test]
fn undefined_values_are_rejected_and_reported() {
    model! {
        struct Root { y: f64 }
        x ~ Normal(1, 1);
        observe y ~ Normal(x.sqrt(), 1);
    }
    for (update, _) in updates() {
        let fit = sampler(&Root { y: 1.0 }).update(Root::x, update).run().unwrap();
        assert_mean(&fit.x, 1.265644969765);
        assert!(
            fit.warnings().contains(&Warning::InvalidValues(vec!["observe y ~ Normal(x.sqrt(), 1)".into()])),
            "{fit}"
        );
    }
}

#[test]
fn an_improper_posterior_ends_and_does_not_pass() {
    model! {
        struct Improper { y: bool }
        x ~ Flat;
        observe y ~ Bernoulli(logit = x);
    }
    let model = Improper { y: true };
    for run in [sampler(&model), sampler(&model).update(Improper::x, Slice::default())] {
        assert!(run.draws(500).run().map_or(true, |fit| !fit.warnings().is_empty()));
    }
}

#[test]
fn an_update_that_cannot_apply_says_why() {
    model! {
        struct Mixed {}
        k ~ Poisson(3);
        p ~ Dirichlet([1, 1]);
    }
    let refusal = |sampler: mcmc_model::Sampler<Mixed>| sampler.run().unwrap_err().to_string();
    assert_eq!(
        refusal(sampler(&Mixed {}).update(Mixed::k, Nuts::default())),
        "k cannot be moved by NUTS: it is discrete"
    );
    assert!(refusal(sampler(&Mixed {}).update(Mixed::p, Slice::default())).contains("simplex"));
    assert!(refusal(sampler(&Mixed {}).update(Mixed::k, Slice { width: 0.0 })).contains("width"));
}
