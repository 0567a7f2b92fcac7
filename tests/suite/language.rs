//! What statements and expressions mean.

use crate::support::*;
use mcmc_model::prelude::*;

const GROUPS: usize = 3;
const WIDTH: f64 = 2.0;

#[test]
fn expressions_mean_what_they_do_in_rust() {
    model! {
        struct Sums { v: [f64; 3], n: i64 }
        fn twice(x: f64) -> f64 {
            let half = x / 2;
            4 * half
        }
        x ~ Uniform(0, 1);
        let table = array(0..2, |i| array(0..3, |j| 10 * i + j));
        pub let value = [
            1 / 2,
            n.div_euclid(2),
            n % 2,
            twice(v[1]),
            dot(v[1..], [1, -1]),
            sum(1..=3, |k| k * v[k - 1]),
            product(0..GROUPS, |k| k + 2),
            softmax([0, 3.0.ln()])[1],
            log_sum_exp([1, 1]),
            segment(v, 2.5),
            table[1][2] + table[0].len(),
            (n < 0 && !(v[0] > 5) || x > 2) as usize,
            logit(logistic(WIDTH)) + std::f64::consts::PI,
            2.9 as usize,
            sum(0..0, |_| x) + (n + 7).signum(),
        ];
    }
    let fit = sampler(&Sums { v: [1.0, 2.0, 4.0], n: -7 }).draws(1).run().unwrap();
    let wanted = [
        0.5,
        -4.0,
        -1.0,
        4.0,
        -2.0,
        17.0,
        24.0,
        0.75,
        1.0 + 2f64.ln(),
        2.0,
        15.0,
        1.0,
        2.0 + std::f64::consts::PI,
        2.0,
        0.0,
    ];
    assert_eq!(fit.value.len(), wanted.len());
    fit.value.iter().zip(wanted).for_each(|(draws, wanted)| assert_close(draws.mean(), wanted));
}

#[test]
fn every_method_has_the_right_gradient() {
    model! {
        struct Methods {}
        x ~ Uniform(0.1, 0.9);
        y ~ Uniform(1.1, 1.9);
        factor x.sin() + x.cos() * y.tan().atan() + x.asin() - x.acos() * y.sinh() + y.cosh().ln() + x.tanh();
        factor y.asinh() + y.acosh() * x.atanh() + y.cbrt() + x.atan2(y) + x.hypot(y) + x.exp_m1() + y.ln_1p() + y.log10();
        factor x.powf(y) + y.powi(-3) + y.powf(2.5) + y.powf(0.3) + (x - y).abs() + x.max(0.5) + y.min(1.5) + (x - y).powi(3);
        factor ln_gamma(x + y) + softplus(x - y) + normal_cdf(x * y) + log_sum_exp([x, y, 1]) + y % x + x.recip().sqrt();
    }
    Methods {}.sampler().check().unwrap();
}

#[test]
fn empty_groups_and_loops_keep_their_priors() {
    model! {
        struct Sparse { group: Vec<usize>, y: Vec<f64>, none: usize }
        for g in 0..GROUPS {
            a[g] ~ Normal(2, 3);
        }
        for k in 8..none {
            never[k] ~ Normal(0, 1);
        }
        only ~ Dirichlet([4]);
        for i in 0..y.len() {
            observe y[i] ~ Normal(a[group[i]], 3);
        }
    }
    let fit = checked_fit(&Sparse { group: vec![0], y: vec![4.0], none: 7 });
    assert_moments(&fit.a[0], (3.0, 4.5f64.sqrt()));
    assert_moments(&fit.a[2], (2.0, 3.0));
    assert_eq!((fit.never.len(), fit.only[0].mean(), fit.warnings()), (0, 1.0, &[][..]));
    assert_moments(&checked_fit(&Sparse { group: vec![], y: vec![], none: 0 }).a[0], (2.0, 3.0));
}

#[test]
fn a_branch_not_taken_has_no_effect() {
    model! {
        struct Branches { x: Vec<f64>, y: Vec<f64> }
        b ~ Normal(0, 1);
        for i in 0..y.len() {
            let previous = if i > 0 { x[i - 1] } else { 0 };
            let root = if b > 0 { b.sqrt() } else { 0 };
            observe y[i] ~ Normal(previous + root * if x[i] > 0 { x[i].ln() } else { 1 }, 1);
        }
    }
    let fit = checked_fit(&Branches { x: vec![-1.0, 5.0], y: vec![0.5, 1.0] });
    let joint = |b: f64| {
        ln_normal(b, 0.0, 1.0)
            + ln_normal(0.5, b.max(0.0).sqrt(), 1.0)
            + ln_normal(1.0, b.max(0.0).sqrt() * 5f64.ln() - 1.0, 1.0)
    };
    assert_moments(&fit.b, quadrature(-7.0, 7.0, joint));
    assert_eq!(fit.warnings(), []);
}

#[test]
fn an_unknown_chooses_between_distributions() {
    model! {
        struct Inflated { y: Vec<u64> }
        p ~ Beta(1, 1);
        for i in 0..y.len() {
            latent is_zero[i] ~ Bernoulli(p);
            observe y[i] ~ if is_zero[i] { Poisson(0) } else { Poisson(2) };
        }
    }
    let fit = checked_fit(&Inflated { y: vec![0, 0, 3, 0, 1] });
    assert_moments(
        &fit.p,
        quadrature(0.0, 1.0, |p| 3.0 * (p + (1.0 - p) * (-2f64).exp()).ln() + 2.0 * (1.0 - p).ln()),
    );
}

#[test]
fn missing_values_become_unknowns() {
    model! {
        struct Gaps { y: Vec<Option<f64>>, extra: Vec<Option<f64>> }
        m ~ Normal(0, 1);
        for i in 0..y.len() {
            observe y[i] ~ Normal(m, 1);
            if let Some(value) = extra[i] {
                pub let shifted[i] = y[i] + value;
            }
        }
    }
    let fit =
        checked_fit(&Gaps { y: vec![Some(1.0), None, Some(3.0)], extra: vec![None, Some(10.0), Some(1.0)] });
    assert_moments(&fit.m, (4.0 / 3.0, (1.0f64 / 3.0).sqrt()));
    assert_moments(&fit.y[1], (4.0 / 3.0, (4.0f64 / 3.0).sqrt()));
    assert_mean(&fit.shifted[1], 34.0 / 3.0);
    assert_eq!((fit.shifted[0].as_slice(), fit.shifted[2].mean()), (&[][..], 4.0));
}

#[test]
fn long_and_ragged_sums_are_linear() {
    model! {
        struct Running { x: Vec<f64>, y: Vec<f64> }
        let centre = sum(0..x.len(), |i| x[i]) / x.len();
        b ~ Flat;
        for i in 0..y.len() {
            observe y[i] ~ Normal(sum(0..=i, |k| b * (x[k] - centre)), 1);
        }
    }
    let running = Running { x: noise(100, 4), y: noise(100, 5) };
    let centre = running.x.iter().sum::<f64>() / 100.0;
    let totals: Vec<f64> = (1..=100).map(|end| running.x[..end].iter().map(|x| x - centre).sum()).collect();
    let precision: f64 = totals.iter().map(|total| total * total).sum();
    let mean = totals.iter().zip(&running.y).map(|(total, y)| total * y).sum::<f64>() / precision;
    assert_moments(&checked_fit(&running).b, (mean, precision.powf(-0.5)));
}

#[test]
fn a_chain_of_many_steps_needs_no_stack() {
    model! {
        struct Long {}
        latent x[0] ~ Normal(0, 1);
        for t in 1..100_000 {
            latent x[t] ~ Normal(x[t - 1], 1);
        }
        pub let fourth = x[3];
    }
    assert_moments(&sampler(&Long {}).draws(700).run().unwrap().fourth, (0.0, 2.0));
}

#[test]
fn the_log_density_rules_out_what_the_priors_do() {
    model! {
        struct Rate { y: u64 }
        rate ~ Exponential(2);
        observe y ~ Poisson(rate + 5);
    }
    let at = |rate| Rate { y: 1 }.log_density(&RatePoint { rate });
    assert_close(at(1.0), 2f64.ln() - 2.0 + 6f64.ln() - 6.0);
    assert_eq!(at(-1.0), f64::NEG_INFINITY);
}

#[test]
fn a_missing_value_has_no_weight() {
    model! {
        struct Weighted { y: Vec<Option<f64>> }
        tau ~ Gamma(2, rate = 1);
        for i in 0..y.len() {
            observe y[i] ~ Normal(0, precision = tau).weighted(3);
        }
    }
    assert_mean(&checked_fit(&Weighted { y: vec![Some(1.0), None, Some(-2.0), None] }).tau, 5.0 / 8.5);
}

#[test]
fn a_flat_prior_between_two_ends_is_uniform() {
    model! {
        struct Ends {}
        a ~ Exponential(1);
        x ~ Flat.truncated(0..a);
        y ~ HalfFlat.truncated(..2 * a);
    }
    let fit = checked_fit(&Ends {});
    [(&fit.a, 1.0), (&fit.x, 0.5), (&fit.y, 1.0)]
        .into_iter()
        .for_each(|(draws, mean)| assert_mean(draws, mean));
}

#[test]
fn names_do_not_meet_the_generated_ones() {
    model! {
        struct Clash { point: f64, r#type: f64 }
        total ~ Normal(point, 1);
        plan ~ Normal(total, 1);
        results ~ Normal(r#type, 1);
        draws ~ Normal(results, 1);
        N ~ Poisson(2);
        pub let rt = plan + draws + N;
    }
    let fit = checked_fit(&Clash { point: 1.0, r#type: 10.0 });
    [(&fit.plan, 1.0), (&fit.results, 10.0), (&fit.rt, 13.0)]
        .into_iter()
        .for_each(|(draws, mean)| assert_mean(draws, mean));
}
