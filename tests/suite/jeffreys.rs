//! Jeffreys' prior, against informations worked out by hand.

use crate::proof::{between, line, on_grid, positive};
use crate::support::*;
use mcmc_model::prelude::*;
use mcmc_model::{Conditional, Method};

fn logistic(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

#[test]
fn conjugate_forms_are_drawn_exactly_however_they_are_spelt() {
    model! {
        struct Many { t: Vec<f64>, group: Vec<usize>, counts: Vec<u64>, heads: u64, y: Vec<f64>, z: Vec<f64>, classes: Vec<u64> }
        for j in 0..2 {
            rate[j] ~ Jeffreys;
        }
        p ~ Jeffreys;
        mu ~ Jeffreys;
        variance ~ Jeffreys;
        tau ~ Jeffreys;
        shares ~ Jeffreys(3);
        observe heads ~ Binomial(10, p);
        for i in 0..t.len() {
            let mean[i] = t[i] * rate[group[i]];
            observe counts[i] ~ Poisson(mean[i]);
            observe y[i] ~ Normal(mu, variance = variance);
            observe z[i] ~ Normal(0, 1 / tau.sqrt());
            observe classes[i] ~ Categorical(shares);
        }
    }
    let (y, t) = (noise(12, 1), (1..=12).map(f64::from).collect());
    let model = Many {
        t,
        group: [0, 1].repeat(6),
        counts: vec![2; 12],
        heads: 3,
        y: y.clone(),
        z: vec![2.0; 12],
        classes: [0, 0, 2].repeat(4),
    };
    let fit = checked_fit(&model);
    assert_moments(&fit.rate[1], (12.5 / 42.0, 12.5f64.sqrt() / 42.0));
    assert_mean(&fit.p, 3.5 / 11.0);
    assert_mean(&fit.tau, 0.25);
    assert_mean(&fit.shares[1], 0.5 / 13.5);
    let (centre, spread) = moments(y.iter().map(|&y| (y, 0.0)));
    assert_mean(&fit.mu, centre);
    assert_mean(&fit.variance, 12.0 * spread * spread / 9.0);
    for name in ["rate", "p", "tau", "shares"] {
        assert!(
            matches!(fit.plan().step_for(name).unwrap().method, Method::Gibbs | Method::Collapsed),
            "{}",
            fit.plan()
        );
    }
    let point = fit.points().unwrap().next().unwrap();
    assert_eq!(model.conditional(Many::p, &[], &point), Some(Conditional::Beta { a: 3.5, b: 7.5 }));
    assert!(fit.warnings().is_empty(), "{fit}");
    assert_refused(model.simulate(1), &["Jeffreys' prior has no draws"]);
}

#[test]
fn the_prior_is_the_same_through_any_link() {
    model! {
        struct Links { y: [u64; 4] }
        a ~ Jeffreys;
        b ~ Jeffreys;
        c ~ Jeffreys;
        d ~ Jeffreys;
        observe y[0] ~ Binomial(10, logit = a);
        observe y[1] ~ Binomial(10, probit = 2 * b);
        observe y[2] ~ Binomial(10, 1 - c / 4);
        observe y[3] ~ Poisson(d.exp());
        pub let chances = [logistic(a), normal_cdf(2 * b), 1 - c / 4];
    }
    let fit = checked_fit(&Links { y: [3; 4] });
    fit.chances.iter().for_each(|p| assert_moments(p, (3.5 / 11.0, f64::sqrt(3.5 * 7.5 / 12.0) / 11.0)));
    assert_mean(&fit.d.map(f64::exp), 3.5);
    assert!(fit.warnings().is_empty(), "{fit}");
}

#[test]
fn rows_that_differ_add_their_information() {
    model! {
        struct Rows { x: Vec<f64>, y: Vec<u64>, cells: [u64; 3], wide: Vec<bool>, z: Vec<f64> }
        slope ~ Jeffreys;
        t ~ Jeffreys;
        narrow ~ Jeffreys;
        other ~ HalfNormal(1);
        for i in 0..x.len() {
            observe y[i] ~ Poisson((slope * x[i]).exp());
            observe z[i] ~ Laplace(0, if wide[i] { other } else { narrow });
        }
        observe cells ~ Multinomial(9, [(2 + t) / 4, (1 - t) / 2, t / 4]);
    }
    let model = Rows {
        x: vec![-1.0, 0.5, 2.0],
        y: vec![0, 1, 4],
        cells: [5, 3, 1],
        wide: vec![false, true, false],
        z: vec![1.0, 0.5, -2.0],
    };
    let (fit, rows) = (checked_fit(&model), || model.x.iter().zip(&model.y));
    let slope = |b: f64| {
        let information: f64 = rows().map(|(x, _)| x * x * (b * x).exp()).sum();
        0.5 * information.ln() + rows().map(|(x, &y)| y as f64 * b * x - (b * x).exp()).sum::<f64>()
    };
    assert_moments(&fit.slope, quadrature(-4.0, 3.0, slope));
    let t = |t: f64| {
        0.5 * (1.0 / (2.0 + t) + 2.0 / (1.0 - t) + 1.0 / t).ln()
            + 5.0 * (2.0 + t).ln()
            + 3.0 * (1.0 - t).ln()
            + t.ln()
    };
    assert_moments(&fit.t, quadrature(0.0, 1.0, t));
    assert_mean(&fit.narrow.map(f64::recip), 2.0 / 3.0);
}

#[track_caller]
fn assert_on_grid(draws: &[Draws], exact: Vec<(f64, f64)>) {
    draws.iter().zip(exact).for_each(|(draws, exact)| assert_moments(&draws.map(f64::atan), exact));
}

#[test]
fn a_vector_takes_the_determinant() {
    model! {
        struct Separated { x: Vec<[f64; 2]>, y: Vec<bool> }
        b ~ Jeffreys(2);
        for i in 0..y.len() {
            observe y[i] ~ Bernoulli(logit = dot(x[i], b));
        }
    }
    let x = [-2.0, -1.0, 0.0, 0.5, 1.5, 3.0];
    let fit = checked_fit(&Separated {
        x: x.map(|x| [1.0, x]).into(),
        y: x.map(|x| x != -1.0 && x > -2.0 && x != 0.5).into(),
    });
    let ln_density = |b: &[f64]| {
        let moment = |power| {
            x.iter()
                .map(|x| x.powi(power) * logistic(b[0] + b[1] * x) * logistic(-b[0] - b[1] * x))
                .sum::<f64>()
        };
        let sign = |x: f64| if x != -1.0 && x > -2.0 && x != 0.5 { 1.0 } else { -1.0 };
        0.5 * (moment(0) * moment(2) - moment(1).powi(2)).max(0.0).ln()
            + x.iter().map(|&x| logistic(sign(x) * (b[0] + b[1] * x)).ln()).sum::<f64>()
    };
    assert_on_grid(&fit.b, on_grid(&[line(0.0, 0.7), line(1.0, 0.7)], ln_density));

    model! {
        struct Both { y: Vec<f64>, hits: [u64; 2] }
        theta ~ Jeffreys(2);
        p ~ Jeffreys(2);
        for i in 0..y.len() {
            observe y[i] ~ Normal(theta[0], theta[1]);
        }
        for k in 0..2 {
            observe hits[k] ~ Binomial(4, p[k]);
        }
    }
    let y = noise(6, 1);
    let fit = checked_fit(&Both { y: y.clone(), hits: [1, 4] });
    let joint = |at: &[f64]| y.iter().map(|&y| ln_normal(y, at[0], at[1])).sum::<f64>() - 2.0 * at[1].ln();
    assert_on_grid(&fit.theta, on_grid(&[line(0.0, 0.3), positive(1.0)], joint));
    assert_on_grid(&fit.p, on_grid(&[between(0.0, 1.0)], |p| 0.5 * p[0].ln() + 2.5 * (1.0 - p[0]).ln()));
    assert_mean(&fit.p[1], 0.9);
}
