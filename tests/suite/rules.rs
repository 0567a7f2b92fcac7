//! Each rule that is not an augmentation, forced: alone, in pairs, and with all of them off.

use crate::proof::{line, on_grid, positive};
use crate::support::*;
use mcmc_model::prelude::*;
use mcmc_model::{Error, Method};

model! {
    struct Line { x: [f64; 3], y: [f64; 3] }
    tau ~ Gamma(3, rate = 2);
    a ~ Normal(0, 1);
    b ~ Normal(a, 1);
    for i in 0..3 {
        observe y[i] ~ Normal(a + b * x[i], precision = tau);
    }
}

macro_rules! lines {
    ($($test:ident: |$s:ident| $settings:expr $(, warmup $warmup:expr)? => $tau:ident, $a:ident, $b:ident;)*) => {$(
        #[test]
        fn $test() {
            prove!(Line { x: [-1.0, 0.5, 2.0], y: [0.2, 0.4, 2.9] }, |$s| $settings $(, warmup $warmup)?;
                tau: positive(1.4) => $tau, a: line(0.6, 0.4) => $a, b: line(0.9, 0.4) => $b);
        }
    )*};
}

lines! {
    gibbs: |s| s.update(Line::tau, Rule::Gibbs).without([Rule::GaussianBlock]) => Gibbs, Gibbs, Gibbs;
    gaussian_block: |s| s.update(Line::a, Rule::GaussianBlock) => Gibbs, Gibbs, Gibbs;
    gaussian_collapse: |s| s.update(Line::a, Rule::Collapse).update(Line::b, Rule::Collapse).update(Line::tau, Slice::default()) => Slice, Collapsed, Collapsed;
    conjugate_collapse: |s| s.update(Line::tau, Rule::Collapse).without(Rule::ALL) => Collapsed, BlockRandomWalk, BlockRandomWalk;
    independence: |s| s.update(Line::tau, Rule::Independence).without([Rule::Collapse]), warmup 32 => Independence, Independence, Independence;
    nuts_beside_a_block: |s| s.update(Line::tau, Rule::Nuts).update(Line::b, Rule::GaussianBlock), warmup 30 => Nuts, Gibbs, Gibbs;
    every_rule_off: |s| s.without(Rule::ALL) => BlockRandomWalk, BlockRandomWalk, BlockRandomWalk;
}

#[test]
fn geweke_fails_a_sampler_of_a_slightly_wrong_posterior() {
    // As if the Jacobian of the log of tau had been dropped.
    model! {
        struct Wrong { x: [f64; 3], y: [f64; 3] }
        tau ~ Gamma(3, rate = 2);
        factor -tau.ln();
        a ~ Normal(0, 1);
        b ~ Normal(a, 1);
        for i in 0..3 {
            observe y[i] ~ Normal(a + b * x[i], precision = tau);
        }
    }
    let step = |&Line { x, y }: &Line, point: &LinePoint, seed| {
        let data = Wrong { x, y };
        let fit = crate::proof::few_sweeps(
            data.sampler().init(Wrong::tau, point.tau).update(Wrong::tau, Gibbs),
            0,
            seed,
        );
        let [tau, a, b] = [&fit.tau, &fit.a, &fit.b].map(|draws| draws.as_slice()[3]);
        LinePoint { tau, a, b }
    };
    assert!(
        crate::proof::geweke(&Line { x: [-1.0, 0.5, 2.0], y: [0.0; 3] }, true, step, |p| vec![
            p.tau, p.a, p.b
        ]) > 8.0
    );
}

model! {
    struct Chain { y: [u64; 3] }
    stay ~ Beta(3, 2);
    rate ~ Gamma(4, rate = 1);
    z[0] ~ Bernoulli(0.5);
    for t in 1..3 {
        z[t] ~ Bernoulli(if z[t - 1] { stay } else { 1 - stay });
    }
    for t in 0..3 {
        observe y[t] ~ Poisson(if z[t] { rate } else { 1.5 });
    }
}

macro_rules! chains {
    ($($test:ident: |$s:ident| $settings:expr => $stay:ident, $rate:ident, $z:ident;)*) => {$(
        #[test]
        fn $test() {
            prove!(Chain { y: [4, 1, 3] }, |$s| $settings;
                stay: between(0.0, 1.0) => $stay, rate: positive(3.5) => $rate,
                z[0]: labels(2) => $z, z[1]: labels(2) => $z, z[2]: labels(2) => $z);
        }
    )*};
}

chains! {
    sum_out: |s| s.update(Chain::z, Rule::SumOut).without(Rule::ALL) => BlockRandomWalk, BlockRandomWalk, SummedOut;
    discrete_gibbs_beside_gibbs: |s| s.update(Chain::z, Gibbs) => Gibbs, Gibbs, DiscreteGibbs;
    discrete_gibbs_beside_collapse: |s| s.update(Chain::z, Gibbs).update(Chain::rate, Rule::Collapse) => Gibbs, Collapsed, DiscreteGibbs;
    labels_with_every_rule_off: |s| s.without(Rule::ALL) => BlockRandomWalk, BlockRandomWalk, Slice;
}

#[test]
fn sum_out_beside_collapse_and_a_draw_from_the_prior() {
    model! {
        struct Three { y: f64, count: u64 }
        z ~ Bernoulli(0.3);
        observe y ~ Normal(2 * z, 1);
        rate ~ Gamma(2, rate = 1);
        observe count ~ Poisson(rate);
        ahead ~ Normal(rate + z, 2);
    }
    prove!(Three { y: 1.2, count: 3 }, |s| s.update(Three::z, Rule::SumOut).update(Three::rate, Rule::Collapse).update(Three::ahead, Rule::Prior);
        z: labels(2) => SummedOut, rate: positive(2.5) => Collapsed, ahead: line(1.0, 1.0) => Prior);
}

#[test]
fn non_centred_effects() {
    model! {
        struct Counts { y: u64 }
        sigma ~ LogNormal(0, 0.4);
        u ~ Normal(0.5, sigma);
        observe y ~ Poisson(u.exp());
    }
    prove!(Counts { y: 4 }, |s| s.update(Counts::u, Rule::NonCentre), warmup 40; sigma: positive(1.0) => Nuts, u: line(1.0, 0.5) => Nuts);
}

#[test]
fn standard_scores_are_planned_as_their_effects() {
    model! {
        struct Counts { y: [u64; 2] }
        sigma ~ LogNormal(0, 0.4);
        for j in 0..2 {
            z[j] ~ Normal(0.5, 1);
            observe y[j] ~ Poisson((sigma * z[j]).exp());
        }
    }
    let counts = Counts { y: [9, 0] };
    let fit = checked_fit(&counts);
    assert_method(&fit, "z", Method::LaplaceProposal);
    let exact = on_grid(&[positive(1.0), line(1.8, 0.5), line(-0.5, 0.5)], |at| {
        counts.log_density(&CountsPoint { sigma: at[0], z: at[1..].to_vec() })
    });
    for (draws, moments) in [&fit.sigma, &fit.z[0], &fit.z[1]].into_iter().zip(exact) {
        assert_moments(&draws.map(f64::atan), moments);
    }
}

#[test]
fn effects_proposed_given_their_scale() {
    model! {
        struct Counts { y: [u64; 2] }
        sigma ~ LogNormal(0, 0.4);
        level ~ Normal(1, 0.5);
        u ~ Normal(0, sigma);
        observe y[0] ~ Poisson(level.exp());
        observe y[1] ~ Binomial(9, logit = u - level);
    }
    prove!(Counts { y: [4, 0] }, |s| s.update(Counts::u, Rule::LaplaceProposal), warmup 32;
        sigma: positive(1.0) => LaplaceProposal, level: line(1.2, 0.3) => LaplaceProposal, u: line(-1.0, 0.5) => LaplaceProposal);
}

#[test]
fn a_random_walk_written_by_its_innovations() {
    model! {
        struct Walk { y: [f64; 3] }
        step ~ LogNormal(0, 0.4);
        let x[0] = 0.5;
        for t in 0..2 {
            e[t] ~ Normal(0, 1);
            let x[t + 1] = 0.8 * x[t] + step * e[t];
        }
        for t in 0..3 {
            observe y[t] ~ Normal(x[t], 0.7);
        }
    }
    prove!(Walk { y: [0.0, 1.9, 0.3] }, |s| s.update(Walk::e, Rule::GaussianBlock);
        step: positive(1.0) => Slice, e[0]: line(0.7, 0.5) => Gibbs, e[1]: line(-0.3, 0.5) => Gibbs);
}

#[test]
fn a_long_trend_written_by_its_innovations_is_the_centred_one() {
    model! {
        struct Innovations { y: Vec<f64> }
        step ~ HalfNormal(0.2);
        for t in 0..y.len() {
            latent e[t] ~ Normal(0, 1);
            latent f[t] ~ Normal(0, 1);
        }
        let slope[0] = f[0];
        pub let level[0] = 3 * e[0];
        for t in 1..y.len() {
            let slope[t] = slope[t - 1] + 0.05 * f[t];
            pub let level[t] = level[t - 1] + slope[t - 1] + step * e[t];
        }
        for t in 0..y.len() {
            observe y[t] ~ Normal(level[t], 1);
        }
    }
    model! {
        struct Centred { y: Vec<f64> }
        step ~ HalfNormal(0.2);
        latent slope[0] ~ Normal(0, 1);
        level[0] ~ Normal(0, 3);
        for t in 1..y.len() {
            latent slope[t] ~ Normal(slope[t - 1], 0.05);
            level[t] ~ Normal(level[t - 1] + slope[t - 1], step);
        }
        for t in 0..y.len() {
            observe y[t] ~ Normal(level[t], 1);
        }
    }
    let y = noise(200, 1);
    let (fit, centred) =
        (checked_fit(&Innovations { y: y.clone() }), sampler(&Centred { y }).draws(20_000).run().unwrap());
    assert_method(&fit, "e", Method::Collapsed);
    assert_mean(&fit.step, centred.step.mean());
    assert_mean(&fit.level[120], centred.level[120].mean());
}

#[test]
fn a_running_sum_is_a_recurrence() {
    model! {
        struct Sums { y: [Vec<f64>; 2] }
        for s in 0..2 {
            for t in 0..y[s].len() {
                latent e[s][t] ~ Normal(0, 1);
                pub let x[s][t] = sum(0..=t, |k| 0.5 * e[s][k]);
                observe y[s][t] ~ Normal(x[s][t], 1);
            }
        }
    }
    let data = Sums { y: [noise(300, 1), noise(200, 2)] };
    let fit = checked_fit(&data);
    assert_method(&fit, "e", Method::Collapsed);
    for (x, y) in fit.x.iter().zip(&data.y) {
        let filter = |(mean, variance): (f64, f64), y: &f64| {
            let gain = (variance + 0.25) / (variance + 1.25);
            (mean + gain * (y - mean), gain)
        };
        let (mean, variance) = y.iter().fold((0.0, 0.0), filter);
        assert_moments(&x[y.len() - 1], (mean, variance.sqrt()));
    }
}

#[test]
fn a_long_series_of_counts_gets_nuts_on_standard_scores() {
    model! {
        struct Counts { y: Vec<u64> }
        step ~ LogNormal(-2, 0.3);
        let x[0] = 1;
        for t in 0..y.len() {
            latent e[t] ~ Normal(0, 1);
            let x[t + 1] = 0.1 + 0.9 * x[t] + step * e[t];
            observe y[t] ~ Poisson(x[t + 1].exp());
        }
    }
    let (_, data) = Counts { y: vec![0; 1001] }.simulate(1).unwrap();
    let run = |sampler: mcmc_model::Sampler<Counts>| sampler.chains(2).draws(700).run().unwrap();
    let (scores, proposed) =
        (run(sampler(&data)), run(sampler(&data).update(Counts::e, Rule::LaplaceProposal)));
    assert!(scores.plan().steps()[0].reason.contains("normal approximation"), "{}", scores.plan());
    let [a, b] = [scores, proposed].map(|fit| fit.step.statistics());
    assert!((a.mean - b.mean).abs() < 4.0 * a.mcse.unwrap().hypot(b.mcse.unwrap()), "{a:?} {b:?}");
}

#[test]
fn the_states_of_an_unstable_recurrence_keep_their_digits() {
    model! {
        struct Unstable { y: Vec<f64> }
        for t in 0..y.len() {
            latent e[t] ~ Normal(0, 1);
            pub let x[t] = e[t] + if t == 0 { 0 } else { 1.2 * x[t - 1] };
            observe y[t] ~ Normal(x[t], 1);
        }
    }
    // The Kalman filter's variance at the last step.
    let variance = (0..300).fold(0.0f64, |last, _| 1.0 / (1.0 + 1.0 / (1.44 * last + 1.0)));
    assert_moments(&checked_fit(&Unstable { y: vec![0.0; 300] }).x[299], (0.0, variance.sqrt()));
}

#[test]
fn truncated_conditionals_and_walls() {
    model! {
        struct Bounded { y: [f64; 2], below: [f64; 2] }
        mu ~ Normal(0, 1).truncated(0.5..2.0);
        sigma ~ Uniform(0.2, 3);
        top ~ Pareto(3, scale = 1);
        for i in 0..2 {
            observe y[i] ~ Normal(mu, sigma);
            observe below[i] ~ Uniform(0, top);
        }
    }
    // Quadrature cannot have a jump, so the axis of `top` begins at the greater datum.
    prove!(Bounded { y: [0.1, 1.4], below: [1.5, 0.3] }, |s| s.update(Bounded::top, Gibbs);
        mu: between(0.5, 2.0) => Gibbs, sigma: between(0.2, 3.0) => Gibbs,
        top: above(1.5) => Gibbs);
}

#[test]
fn ordered_means_are_drawn_between_their_neighbours() {
    model! {
        struct Sorted { y: [f64; 3] }
        mu ~ Normal(0, 1).ordered(3);
        for k in 0..3 {
            observe y[k] ~ Normal(mu[k], 1);
        }
    }
    let data = Sorted { y: [0.0; 3] };
    let fit = sampler(&data).update(Sorted::mu, Gibbs).run().unwrap();
    // The greatest of three normals of variance ½.
    assert_mean(&fit.mu[2], 1.5 / std::f64::consts::TAU.sqrt());
    assert!(geweke!(Sorted = data, |s| s.update(Sorted::mu, Gibbs), warmup 0; mu[0], mu[1], mu[2]) < 4.0);
}

model! {
    struct Topics { document: [usize; 5], word: [usize; 5] }
    for k in 0..2 {
        phi[k] ~ Dirichlet([0.5 + k, 1, 0.7]);
        theta[k] ~ Dirichlet([0.8, 1.3]);
    }
    for n in 0..5 {
        z[n] ~ Categorical(theta[document[n]]);
        observe word[n] ~ Categorical(phi[z[n]][0..]);
    }
}

#[test]
fn collapsed_gibbs_for_topics() {
    let data = Topics { document: [0, 0, 0, 1, 1], word: [0, 0, 2, 1, 0] };
    let fit = sampler(&data).update(Topics::z, Rule::CollapsedGibbs).run().unwrap();
    assert_method(&fit, "z", Method::CollapsedGibbs);
    // Each assignment of labels, weighed by Pólya's urn.
    let assignments: Vec<_> = (0..32usize)
        .map(|bits| {
            let (mut phi, mut theta, mut ln_weight) =
                ([[0.5, 1.0, 0.7], [1.5, 1.0, 0.7]], [[0.8, 1.3]; 2], 0.0);
            for n in 0..5 {
                let z = bits >> n & 1;
                for (urn, ball) in [(&mut phi[z][..], data.word[n]), (&mut theta[data.document[n]][..], z)] {
                    ln_weight += f64::ln(urn[ball] / urn.iter().sum::<f64>());
                    urn[ball] += 1.0;
                }
            }
            ([(bits & 1) as f64, (bits >> 3 & 1) as f64, phi[1][0] / phi[1].iter().sum::<f64>()], ln_weight)
        })
        .collect();
    for (k, draws) in [&fit.z[0], &fit.z[3], &fit.phi[1][0]].into_iter().enumerate() {
        assert_mean(draws, moments(assignments.iter().map(|(values, ln_weight)| (values[k], *ln_weight))).0);
    }
    let z = geweke!(Topics = data, |s| s.update(Topics::z, Rule::CollapsedGibbs), warmup 0; z[0], z[1], phi[0][0], z[4], theta[1][0]);
    assert!(z < 4.0, "{z}");
}

#[test]
fn a_rule_that_cannot_apply_says_why() {
    let (line, chain) = (Line { x: [0.0; 3], y: [0.0; 3] }, Chain { y: [1; 3] });
    let message = |result: Result<(), Error>| result.unwrap_err().to_string();
    let on_line = |rule| message(sampler(&line).update(Line::tau, rule).run().map(drop));
    let on_chain = |rule| message(sampler(&chain).update(Chain::z, rule).run().map(drop));
    assert_eq!(on_line(Rule::Prior), "tau cannot be moved by `Rule::Prior`: other statements depend on it");
    for (message, reason) in [
        (on_line(Rule::SumOut), "it is continuous"),
        (on_line(Rule::GaussianBlock), "is not normal"),
        (on_line(Rule::Augment), "no statement has a form"),
        (on_line(Rule::CollapsedGibbs), "not a discrete label"),
        (on_line(Rule::NonCentre), "no location and unknown scale"),
        (on_chain(Rule::Collapse), "it is discrete"),
        (on_chain(Rule::Augment), "it is discrete"),
        (on_chain(Rule::CollapsedGibbs), "does more than pick"),
    ] {
        assert!(message.contains(reason), "{message}");
    }
}
