//! Discrete unknowns under the automatic plan.

use crate::support::*;
use mcmc_model::Method;
use mcmc_model::prelude::*;

model! {
    struct Hidden { y: Vec<f64> }
    stay ~ Beta(2, 2);
    shift ~ Normal(1, 1);
    z[0] ~ Bernoulli(0.3);
    for t in 1..y.len() {
        z[t] ~ Bernoulli(if z[t - 1] { stay } else { 1 - stay });
    }
    for t in 0..y.len() {
        observe y[t] ~ Normal(if z[t] { shift } else { 0 }, 0.8);
    }
}

#[test]
fn a_hidden_chain_matches_enumeration() {
    let hidden = Hidden { y: vec![0.1, 1.9, 2.2, -0.3, 1.0] };
    let mut states = Vec::new();
    for (path, stay, shift) in (0..32)
        .flat_map(|p| grid(0.0, 1.0, 40).flat_map(move |a| grid(-4.0, 6.0, 60).map(move |b| (p, a, b))))
    {
        let z = |t: usize| f64::from(path >> t & 1);
        let links: f64 = (1..5).map(|t| if z(t) == z(t - 1) { stay } else { 1.0 - stay }).product();
        let prior = (stay * (1.0 - stay) * links * (0.7 - 0.4 * z(0))).ln() + ln_normal(shift, 1.0, 1.0);
        states.push((
            [stay, shift, z(0), z(4)],
            prior + (0..5).map(|t| ln_normal(hidden.y[t], z(t) * shift, 0.8)).sum::<f64>(),
        ));
    }
    let (summed, by_gibbs) = (checked_fit(&hidden), sampler(&hidden).update(Hidden::z, Gibbs).run().unwrap());
    assert_method(&summed, "z", Method::SummedOut);
    assert_method(&by_gibbs, "z", Method::DiscreteGibbs);
    for fit in [summed, by_gibbs] {
        for (k, draws) in [&fit.stay, &fit.shift, &fit.z[0], &fit.z[4]].into_iter().enumerate() {
            assert_mean(draws, moments(states.iter().map(|(values, weight)| (values[k], *weight))).0);
        }
    }
}

#[test]
fn mixture_labels_are_summed_out_and_drawn_back() {
    model! {
        struct Mixture { y: Vec<f64> }
        weights ~ Dirichlet([2, 3]);
        mu[0] ~ Normal(0, 1);
        let mu[1] = 3;
        for i in 0..y.len() {
            latent z[i] ~ Categorical(weights);
            observe y[i] ~ Normal(mu[z[i]], 1);
        }
    }
    let mixture = Mixture { y: vec![1.4, -0.5, 3.3, 2.8, 0.2, 4.0] };
    let part = |y, w: f64, mu| w * ln_normal(y, mu, 1.0).exp();
    let joint = |w: f64, mu| {
        let likelihood: f64 = mixture.y.iter().map(|&y| (part(y, w, mu) + part(y, 1.0 - w, 3.0)).ln()).sum();
        w.ln() + 2.0 * (1.0 - w).ln() + ln_normal(mu, 0.0, 1.0) + likelihood
    };
    let [weight, mu] = quadrature_2d((0.0, 1.0), (-5.0, 6.0), joint);
    assert!(checked_fit(&mixture).z.is_none());
    let fit = sampler(&mixture).record(Mixture::z).run().unwrap();
    assert_method(&fit, "z", Method::SummedOut);
    assert_method(&fit, "mu", Method::Independence);
    assert_moments(&fit.weights[0], weight);
    assert_moments(&fit.mu[0], mu);
    let points = grid(0.0, 1.0, 200).flat_map(|w| grid(-5.0, 6.0, 200).map(move |mu| (w, mu)));
    let second = |w: f64, mu| part(1.4, 1.0 - w, 3.0) / (part(1.4, w, mu) + part(1.4, 1.0 - w, 3.0));
    assert_mean(&fit.z.as_ref().unwrap()[0], moments(points.map(|(w, mu)| (second(w, mu), joint(w, mu)))).0);
}

#[test]
fn a_change_point_matches_enumeration() {
    model! {
        struct Change { y: Vec<u64> }
        at ~ DiscreteUniform(1..y.len());
        for k in 0..2 {
            rate[k] ~ Exponential(0.5);
        }
        for t in 0..y.len() {
            observe y[t] ~ Poisson(rate[(t >= at) as usize]);
        }
    }
    let change = Change { y: (0..30).map(|t| (t * 7 % 4) + u64::from(t > 17) * 2).collect() };
    let ln_evidence = |part: &[u64]| {
        let total = part.iter().sum::<u64>();
        (1..=total).map(|k| (k as f64).ln()).sum::<f64>()
            - (total + 1) as f64 * (part.len() as f64 + 0.5).ln()
    };
    let fit = checked_fit(&change);
    assert_method(&fit, "at", Method::SummedOut);
    assert_moments(
        &fit.at,
        moments((1..30).map(|at| (at as f64, ln_evidence(&change.y[..at]) + ln_evidence(&change.y[at..])))),
    );
}

#[test]
fn indicators_that_share_rows_get_discrete_gibbs() {
    model! {
        struct Select { x: Vec<f64>, y: f64 }
        for k in 0..x.len() {
            on[k] ~ Bernoulli(0.4);
        }
        observe y ~ Normal(dot(on, x), 1);
    }
    let select = Select { x: vec![1.0, 2.0, -1.5, 0.5], y: 2.0 };
    let fit = checked_fit(&select);
    assert_method(&fit, "on", Method::DiscreteGibbs);
    let weigh = |set: u32| {
        let mean = (0..4).map(|k| f64::from(set >> k & 1) * select.x[k]).sum();
        (
            f64::from(set >> 1 & 1),
            f64::from(set.count_ones()) * (0.4f64 / 0.6).ln() + ln_normal(2.0, mean, 1.0),
        )
    };
    assert_mean(&fit.on[1], moments((0..16).map(weigh)).0);
}

#[test]
fn the_plan_gives_its_reasons() {
    let plan = checked_fit(&Hidden { y: vec![0.1, 1.9] }).plan().to_string();
    assert!(
        plan.contains(
            "z: summed out, then drawn by discrete Gibbs\n      because its elements form a Markov chain"
        ),
        "{plan}"
    );
    assert!(plan.contains("stay is not drawn exactly: "), "{plan}");
}

#[test]
fn each_label_keeps_its_own_range() {
    model! {
        struct Ranges { tops: Vec<usize>, y: Vec<f64> }
        k[0] ~ DiscreteUniform(0..2);
        for i in 1..y.len() {
            k[i] ~ DiscreteUniform(1..=tops[i - 1]);
        }
        for i in 0..y.len() {
            observe y[i] ~ Normal(k[i], 2);
        }
    }
    for tops in [[3, 6], [3, 30]] {
        let ranges = Ranges { tops: tops.to_vec(), y: vec![4.0; 3] };
        for fit in [checked_fit(&ranges), sampler(&ranges).update(Ranges::k, Gibbs).run().unwrap()] {
            for (draws, range) in fit.k.iter().zip([0..=1, 1..=tops[0], 1..=tops[1]]) {
                assert_mean(draws, moments(range.map(|k| (k as f64, ln_normal(4.0, k as f64, 2.0)))).0);
            }
        }
    }
}

#[test]
fn one_array_may_hold_a_label_and_a_real() {
    model! {
        struct Both { y: f64 }
        x[0] ~ DiscreteUniform(1..4);
        x[1] ~ Uniform(0, x[0]);
        observe y ~ Normal(x[1], 1);
    }
    let tops = |x: f64| [1.0, 2.0, 3.0].iter().filter(|&&top| x < top).map(|top| 1.0 / top).sum::<f64>();
    assert_moments(
        &checked_fit(&Both { y: 2.0 }).x[1],
        quadrature(0.0, 3.0, |x| tops(x).ln() + ln_normal(2.0, x, 1.0)),
    );
}
