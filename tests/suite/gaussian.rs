//! Gaussian blocks under the automatic plan.

use crate::support::*;
use mcmc_model::Method;
use mcmc_model::prelude::*;

#[test]
fn a_gaussian_hierarchy_is_integrated_out() {
    model! {
        struct Groups { y: Vec<Vec<f64>> }
        mu ~ Flat;
        tau ~ HalfCauchy(1);
        sigma ~ HalfNormal(2);
        for j in 0..y.len() {
            theta[j] ~ Normal(mu, tau);
            for i in 0..y[j].len() {
                observe y[j][i] ~ Normal(theta[j], sigma);
            }
        }
    }
    // The offset would swamp raw sums of squares.
    let offset = 1e7;
    let y: Vec<Vec<f64>> = noise(8, 1)
        .iter()
        .zip(2..)
        .map(|(centre, seed)| noise(6, seed).iter().map(|z| centre + z).collect())
        .collect();
    let fit = sampler(&Groups { y: y.iter().map(|row| row.iter().map(|y| y + offset).collect()).collect() })
        .run()
        .unwrap();
    assert_method(&fit, "theta", Method::Collapsed);

    let means: Vec<f64> = y.iter().map(|row| row.iter().sum::<f64>() / 6.0).collect();
    let grand = means.iter().sum::<f64>() / 8.0;
    let within: f64 =
        y.iter().zip(&means).flat_map(|(row, mean)| row.iter().map(move |y| (y - mean).powi(2))).sum();
    let between: f64 = means.iter().map(|mean| (mean - grand).powi(2)).sum();
    let marginal = |tau: f64, sigma: f64| {
        let variance = tau * tau + sigma * sigma / 6.0;
        -(1.0 + tau * tau).ln() + ln_normal(sigma, 0.0, 2.0)
            - 40.0 * sigma.ln()
            - 0.5 * within / (sigma * sigma)
            - 3.5 * variance.ln()
            - 0.5 * between / variance
    };
    let [tau, sigma] = quadrature_2d((0.0, 10.0), (0.3, 2.5), marginal);
    assert_moments(&fit.tau, tau);
    assert_moments(&fit.sigma, sigma);
    assert_mean(&fit.mu, grand + offset);
    Groups { y }.sampler().check().unwrap();
}

#[test]
fn a_long_random_walk_is_one_block() {
    model! {
        struct Walk { steps: usize, end: f64 }
        for t in 0..steps {
            x[t] ~ Normal(if t == 0 { 0 } else { x[t - 1] }, 1);
        }
        observe end ~ Normal(x[steps - 1], 1);
    }
    let fit = sampler(&Walk { steps: 999, end: 100.0 }).draws(1000).run().unwrap();
    assert_method(&fit, "x", Method::Collapsed);
    assert_moments(&fit.x[499], (50.0, 250f64.sqrt()));
}

#[test]
fn a_timestamp_is_as_good_a_predictor_as_a_count() {
    model! {
        struct Line { x: Vec<f64>, y: Vec<f64> }
        a ~ Flat;
        b ~ Flat;
        for i in 0..y.len() {
            observe y[i] ~ Normal(a + b * x[i], 1);
        }
        pub let middle = a + b * (x[0] + 14.5);
    }
    let y: Vec<f64> = noise(30, 6).iter().zip(0..).map(|(z, i)| z + f64::from(i)).collect();
    let squares: f64 = (0..30).map(|i| (f64::from(i) - 14.5).powi(2)).sum();
    let slope = y.iter().zip(0..).map(|(y, i)| y * (f64::from(i) - 14.5)).sum::<f64>() / squares;
    for offset in [0.0, 1.7e9, 1.7e12] {
        let fit = sampler(&Line { x: (0..30).map(|i| offset + f64::from(i)).collect(), y: y.clone() })
            .run()
            .unwrap();
        assert_moments(&fit.b, (slope, squares.powf(-0.5)));
        assert_moments(&fit.middle, (y.iter().sum::<f64>() / 30.0, 30f64.powf(-0.5)));
    }
}

#[test]
fn a_block_that_rounding_spoils_is_not_trusted() {
    model! {
        struct Lines { y: Vec<f64> }
        b ~ Flat;
        for g in 0..100 {
            a[g] ~ Flat;
            for t in 0..2 {
                observe y[2 * g + t] ~ Normal(a[g] + b * (3e7 + t), 1);
            }
        }
    }
    Lines { y: noise(200, 7) }.sampler().check().unwrap();
    let fit = sampler(&Lines { y: noise(200, 7) }).draws(20).warmup(20).run().unwrap();
    assert_ne!(fit.plan().step_for("b").unwrap().method, Method::Collapsed);
    assert!(!fit.warnings().is_empty());
}

#[test]
fn large_crossed_factors_are_drawn_a_factor_at_a_time() {
    const LEVELS: usize = 80;
    model! {
        struct Crossed { y: Vec<Vec<f64>> }
        mu ~ Flat;
        sd ~ HalfNormal(2);
        for j in 0..LEVELS {
            a[j] ~ Normal(0, sd);
            b[j] ~ Normal(0, 1);
        }
        for i in 0..LEVELS {
            for j in 0..LEVELS {
                observe y[i][j] ~ Normal(mu + a[i] + b[j], 2);
            }
        }
    }
    let row = |(effect, seed): (&f64, u64)| noise(LEVELS, seed).iter().map(|z| effect + 2.0 * z).collect();
    let crossed = Crossed { y: noise(LEVELS, 1).iter().zip(2..).map(row).collect() };
    let fit = checked_fit(&crossed);
    assert_eq!(
        fit.plan().steps().iter().filter(|step| step.method == Method::Gibbs).count(),
        2,
        "{}",
        fit.plan()
    );
    assert!(fit.plan().to_string().contains("in turn with its scales"), "{}", fit.plan());

    // In a balanced design, the rows' means hold all that the data say of their effects.
    let n = LEVELS as f64;
    let means: Vec<f64> = crossed.y.iter().map(|row| row.iter().sum::<f64>() / n).collect();
    let grand = means.iter().sum::<f64>() / n;
    let between: f64 = means.iter().map(|mean| (mean - grand).powi(2)).sum();
    let variance = |sd: f64| sd * sd + 4.0 / n;
    let marginal =
        |sd| ln_normal(sd, 0.0, 2.0) - 0.5 * (n - 1.0) * variance(sd).ln() - 0.5 * between / variance(sd);
    let (mean, spread) = quadrature(0.0, 3.0, marginal);
    assert_moments(&fit.sd, (mean, spread));
    assert_moments(&fit.mu, (grand, ((mean * mean + spread * spread + 1.0 + 4.0 / n) / n).sqrt()));
}

#[test]
fn a_short_series_of_innovations_is_not_left_in_the_funnel_of_its_states() {
    model! {
        struct Short { y: Vec<f64> }
        ln_sd ~ Normal(0, 2);
        for t in 0..y.len() {
            latent e[t] ~ Normal(0, 1);
            let x[t] = ln_sd.exp() * e[t] + if t > 0 { 0.3 * x[t - 1] } else { 0 };
            observe y[t] ~ Logistic(x[t], 1e3);
        }
    }
    // The data are too vague to move the prior by a Monte Carlo error.
    assert_mean(
        &checked_fit(&Short { y: noise(7, 1) }).ln_sd.map(|ln_sd| f64::from(ln_sd < -1.0)),
        0.308_537_5,
    );
}
