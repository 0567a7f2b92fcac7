//! Users' own functions and distributions.

use crate::support::*;
use mcmc_model::prelude::*;
use mcmc_model::{Cumulative, Distribution, Method};
use rand::RngExt;
use std::sync::atomic::{AtomicU32, Ordering};

fn interpolate(x: f64, table: &[f64]) -> f64 {
    assert!((0.0..=2.0).contains(&x), "a branch that is not taken must not be called");
    let k = (x as usize).min(1);
    table[k] + (x - k as f64) * (table[k + 1] - table[k])
}

fn decay(rate: f64, times: &[f64]) -> Vec<f64> {
    times.iter().map(|time| (-rate * time).exp()).collect()
}

#[test]
fn a_function_is_called_only_where_it_is_reached() {
    model! {
        struct Lookup { table: Vec<f64>, y: f64 }
        x ~ Normal(1, 1);
        observe y ~ Normal(if x > 0 && x < 2 { self::interpolate(x, table) } else { 0 }, 1);
    }
    let table = vec![0.0, 3.0, 0.0];
    let mean = |x: f64| if x > 0.0 && x < 2.0 { interpolate(x, &table) } else { 0.0 };
    let exact = quadrature(-6.0, 8.0, |x| ln_normal(x, 1.0, 1.0) + ln_normal(2.0, mean(x), 1.0));
    assert_moments(&checked_fit(&Lookup { table: table.clone(), y: 2.0 }).x, exact);
}

model! {
    struct Decay { times: Vec<Vec<f64>>, y: Vec<Vec<f64>> }
    for s in 0..y.len() {
        rate[s] ~ LogNormal(0, 1);
        let path: Vec<f64> = self::decay(rate[s], times[s]);
        for t in 0..path.len() {
            observe y[s][t] ~ Normal(path[t], 0.2);
        }
        pub let curve[s] = path;
    }
}

#[test]
fn a_function_returns_an_array_for_each_subject() {
    let (times, y) = (vec![vec![0.5, 1.0, 2.0], vec![0.3]], vec![vec![0.7, 0.3, 0.2], vec![0.4]]);
    let data = Decay { times, y };
    for fit in [checked_fit(&data), sampler(&data).without([Rule::Independence]).run().unwrap()] {
        for s in 0..2 {
            let misfit = |rate: f64| {
                decay(rate, &data.times[s])
                    .iter()
                    .zip(&data.y[s])
                    .map(|(mean, y)| ln_normal(*y, *mean, 0.2))
                    .sum::<f64>()
            };
            let exact = quadrature(-8.0, 8.0, |log| ln_normal(log, 0.0, 1.0) + misfit(log.exp()));
            assert_moments(&fit.rate[s].map(f64::ln), exact);
        }
        assert_close(fit.curve[0][2].as_slice()[5], (-2.0 * fit.rate[0].as_slice()[5]).exp());
        assert!(fit.plan().steps().iter().all(|step| step.method != Method::Nuts));
    }
    let short = Decay { y: vec![vec![0.7, 0.3], vec![0.4]], ..data };
    assert!(sampler(&short).run().unwrap_err().to_string().contains("y[0] has length 2"));
}

#[allow(clippy::ptr_arg)]
fn mixed(k: usize, is_doubled: bool, rows: &[Vec<i64>], pair: [f64; 2], all: &Vec<f64>) -> [[f64; 2]; 1] {
    [[rows[k][0] as f64 * if is_doubled { 2.0 } else { 1.0 }, pair[0] + pair[1] + all[0]]]
}

#[test]
fn arguments_take_the_types_that_the_function_asks_for() {
    model! {
        struct Types { rows: Vec<Vec<i64>>, y: [f64; 2] }
        k ~ DiscreteUniform(0..2);
        m[0] ~ Normal(0, 1);
        let out: [[f64; 2]; 1] = self::mixed(k, true, rows, [m[0], 1], m);
        for j in 0..2 {
            observe y[j] ~ Normal(out[0][j], f64::sqrt(1.0));
        }
    }
    let fit = checked_fit(&Types { rows: vec![vec![-1], vec![0, 7]], y: [-0.5, 2.0] });
    assert_mean(&fit.k, 1.0 / (1.0 + (-1f64).exp()));
    assert_moments(&fit.m[0], (0.4, 0.2f64.sqrt()));
}

fn root(x: f64) -> f64 {
    assert!(x >= 0.0, "called at {x}");
    x.sqrt()
}

#[test]
fn neither_a_long_sum_nor_the_search_for_modes_calls_outside_the_model() {
    model! {
        struct Guarded { y: f64 }
        a ~ Normal(0, 1);
        b ~ Uniform(1, 2);
        let total = if a > 0 { sum(0..2500, |j| self::root(a * (1 + j % 2))) / 2500 } else { 0 };
        observe y ~ Normal(total + self::root(b - 1), 1);
    }
    let mean = |a: f64, b: f64| a.max(0.0).sqrt() * (1.0 + 2f64.sqrt()) / 2.0 + (b - 1.0).sqrt();
    let [a, _] = quadrature_2d((-6.0, 6.0), (1.0, 2.0), |a, b| {
        ln_normal(a, 0.0, 1.0) + ln_normal(-1.0, mean(a, b), 1.0)
    });
    assert_mean(&sampler(&Guarded { y: -1.0 }).draws(500).run().unwrap().a, a.0);
}

fn best_row(rows: &[Vec<f64>]) -> usize {
    usize::from(rows[1][1] > rows[0][1])
}

fn before(y: &[f64], t: usize) -> f64 {
    t.checked_sub(1).map_or(0.0, |last| y[last])
}

#[test]
fn a_call_sees_its_whole_argument_as_it_is_now() {
    model! {
        struct Picked { y: Vec<f64> }
        let m = array(0..2, |i| array(0..2, |j| 5 - 4 * i + 9 * i * j));
        let row: usize = self::best_row(m);
        for t in 0..y.len() {
            observe y[t] ~ Normal(self::before(y, t) + m[row][0], 1e-9);
        }
        sorted ~ self::Kumaraswamy(2, 3).ordered(2);
    }
    let (point, data) = Picked { y: vec![0.0; 3] }.simulate(1).unwrap();
    assert_eq!(data.y.iter().map(|y| y.round()).collect::<Vec<_>>(), [1.0, 2.0, 3.0]);
    assert!(point.sorted[0] < point.sorted[1]);
}

struct Kumaraswamy(f64, f64);

impl Distribution for Kumaraswamy {
    type Value = f64;
    const SUPPORT: (f64, f64) = (0.0, 1.0);

    fn ln_density(&self, x: f64) -> f64 {
        (self.0 * self.1).ln() + (self.0 - 1.0) * x.ln() + (self.1 - 1.0) * (-x.powf(self.0)).ln_1p()
    }

    fn draw(&self, rng: &mut impl rand::Rng) -> Option<f64> {
        Some((1.0 - rng.random::<f64>().powf(1.0 / self.1)).powf(1.0 / self.0))
    }
}

/// Failures before a success.
struct Waiting {
    p: f64,
}

impl Distribution for Waiting {
    type Value = u64;
    const SUPPORT: (f64, f64) = (0.0, f64::INFINITY);

    fn ln_density(&self, x: u64) -> f64 {
        self.p.ln() + x as f64 * (-self.p).ln_1p()
    }
}

impl Cumulative for Waiting {
    fn ln_cdf(&self, x: u64) -> f64 {
        (-(1.0 - self.p).powi(x as i32 + 1)).ln_1p()
    }
}

#[test]
fn a_distribution_serves_as_prior_and_as_likelihood() {
    model! {
        struct Own { y: u64 }
        p ~ self::Kumaraswamy(2, 3);
        observe y ~ self::Waiting { p: p }.truncated(1..5);
    }
    prove!(Own { y: 3 }, |s| s.without([Rule::Independence]); p: between(0.0, 1.0) => Slice);
    let ln_posterior = |p: f64| 2.0 * (p * (1.0 - p * p) * (1.0 - p)).ln() - (1.0 - (1.0 - p).powi(4)).ln();
    assert_moments(&checked_fit(&Own { y: 3 }).p, quadrature(0.0, 1.0, ln_posterior));
    assert!(sampler(&Own { y: 5 }).run().unwrap_err().to_string().contains("y = 5 is outside the support"));
}

#[test]
fn an_unknown_of_a_discrete_distribution_is_an_integer() {
    model! {
        struct Hidden { y: f64 }
        k ~ self::Waiting { p: 0.3 };
        observe y ~ Normal(k, 1);
    }
    let exact = moments((0..30).map(f64::from).map(|k| (k, k * 0.7f64.ln() + ln_normal(0.6, k, 1.0))));
    assert_moments(&checked_fit(&Hidden { y: 0.6 }).k, exact);
}

fn drifting(x: f64) -> f64 {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    x + f64::from(CALLS.fetch_add(1, Ordering::Relaxed))
}

#[test]
fn a_check_fails_where_the_two_densities_differ() {
    model! {
        struct Drifting { y: f64 }
        x ~ Normal(0, 1);
        observe y ~ Normal(self::drifting(x), 1);
    }
    assert_refused(Drifting { y: 0.0 }.sampler().check(), &["the vectorised log density is"]);
}

fn needle(x: f64) -> f64 {
    f64::from((x - 123.456).abs() < 0.02)
}

#[test]
fn a_check_takes_the_start_that_a_model_needs_and_allows_for_overflow() {
    model! {
        struct Needle { is_found: bool }
        x ~ Normal(0, 100);
        observe is_found ~ Bernoulli(0.5 * self::needle(x));
        tau ~ Gamma(0.001, rate = 0.001);
        mu ~ Normal(0, precision = tau);
    }
    for seed in 0..8 {
        Needle { is_found: true }.sampler().seed(seed).init(Needle::x, 123.456).check().unwrap();
    }
}
