//! Each augmentation, forced, alone and beside other rules.

use crate::support::*;
use mcmc_model::Method;
use mcmc_model::prelude::*;

const X: [f64; 5] = [-1.2, -0.3, 0.2, 0.9, 1.6];

/// A regression on `X`, with a third unknown or none.
macro_rules! regressions {
    ($y:ident, $i:ident, $eta:ident; $($test:ident: $type:ty = $values:tt ~ { $($family:tt)* }
        $(with $extra:ident ~ { $($prior:tt)* } $axis:expr => $method:ident)?;)*) => {$(
        #[test]
        fn $test() {
            model! {
                struct Regression { x: [f64; 5], $y: [$type; 5] }
                a ~ Normal(0, 1);
                b ~ Normal(0.3, 1);
                $($extra ~ $($prior)*;)?
                for $i in 0..5 {
                    let $eta = a + b * x[$i];
                    observe $y[$i] ~ $($family)*;
                }
            }
            prove!(Regression { x: X, $y: $values }, |s| s.update(Regression::a, Rule::Augment);
                a: line(0.0, 0.6) => Augmented, b: line(0.5, 0.6) => Augmented $(, $extra: $axis => $method)?);
        }
    )*};
}

regressions! {
    y, i, eta;
    probit: bool = [false, true, false, true, true] ~ { Bernoulli(probit = eta) };
    binomial_probit: u64 = [0, 2, 1, 3, 3] ~ { Binomial(3, normal_cdf(eta)) };
    ordered_probit: usize = [0, 1, 0, 2, 1] ~ { OrderedProbit(eta, [0, cut]) } with cut ~ { Gamma(3, rate = 3) } positive(1.0) => Slice;
    logit: bool = [false, true, false, true, true] ~ { Bernoulli(1 / (1 + (-eta).exp())) };
    binomial_logit: u64 = [1, 4, 2, 7, 6] ~ { Binomial(7, logit = eta) };
    ordered_logit: usize = [0, 1, 0, 2, 1] ~ { OrderedLogistic(eta, [0, cut]) } with cut ~ { Gamma(3, rate = 3) } positive(1.0) => Slice;
    negative_binomial: u64 = [0, 2, 0, 5, 3] ~ { NegativeBinomial(mean = eta.exp(), dispersion = r) } with r ~ { Gamma(3, rate = 1) } positive(2.5) => Slice;
    negative_binomial_by_its_probability: u64 = [0, 2, 0, 5, 3] ~ { NegativeBinomial(successes = r, p = r / (r + eta.exp())) } with r ~ { Gamma(3, rate = 1) } positive(2.5) => Slice;
    logistic_errors: f64 = [-1.0, 0.3, -0.2, 2.5, 1.1] ~ { Logistic(eta, 0.7) };
    student_t_errors: f64 = [-1.0, 0.3, -0.2, 4.5, 1.1] ~ { StudentT(3, eta, tau.powf(-0.5)) } with tau ~ { Gamma(3, rate = 2) } positive(1.2) => Augmented;
    student_t_of_unknown_degrees: f64 = [-1.0, 0.3, -0.2, 4.5, 1.1] ~ { StudentT(nu, eta, 1) } with nu ~ { Gamma(4, rate = 1) } positive(3.0) => Slice;
    laplace_errors: f64 = [-1.0, 0.3, -0.2, 2.5, 1.1] ~ { Laplace(eta, scale) } with scale ~ { InverseGamma(4, scale = 4) } positive(1.0) => Gibbs;
}

#[test]
fn horseshoe() {
    model! {
        struct Horseshoe { y: f64 }
        global ~ HalfCauchy(1);
        local ~ HalfStudentT(3, 1);
        b ~ Normal(0, local * global);
        observe y ~ Normal(b, 0.5);
    }
    prove!(Horseshoe { y: 3.0 }, |s| s.update(Horseshoe::local, Rule::Augment);
        global: positive(2.0) => Augmented, local: positive(1.0) => Augmented, b: line(2.8, 0.4) => Augmented);
}

#[test]
fn a_count_splits_among_the_terms_of_its_rate_or_probability() {
    model! {
        struct Sums { y: [u64; 4], counts: [u64; 2] }
        theta ~ Beta(2, 2);
        observe y ~ Multinomial(20, [0.5 + theta / 4, (1 - theta) / 4, (1 - theta) / 4, theta / 4]);
        signal ~ Gamma(2, rate = 1);
        drift ~ Gamma(2, rate = 2);
        for t in 0..2 {
            observe counts[t] ~ Poisson(signal + t * drift + 2);
        }
    }
    prove!(Sums { y: [13, 2, 2, 3], counts: [3, 8] }, |s| s.update(Sums::theta, Rule::Augment);
        theta: between(0.0, 1.0) => Augmented, signal: positive(2.0) => Augmented, drift: positive(1.0) => Augmented);
}

#[test]
fn probit_beside_a_missing_predictor_and_a_label() {
    model! {
        struct Mixed { x: [Option<f64>; 3], y: [bool; 3] }
        b ~ Normal(0.5, 1);
        is_shifted ~ Bernoulli(0.4);
        for i in 0..3 {
            observe x[i] ~ Normal(0.5, 1);
            observe y[i] ~ Bernoulli(probit = b * x[i] + is_shifted);
        }
    }
    prove!(Mixed { x: [Some(1.0), None, Some(-0.5)], y: [true, false, false] }, |s| s.update(Mixed::b, Rule::Augment);
        b: line(0.7, 0.6) => Augmented, x[1]: line(0.0, 0.7) => Augmented, is_shifted: labels(2) => DiscreteGibbs);
}

#[test]
fn logit_effects_move_with_their_scale() {
    model! {
        struct Plates { y: [u64; 2] }
        sigma ~ HalfNormal(1);
        for j in 0..2 {
            u[j] ~ Normal(0.2, sigma);
            observe y[j] ~ Binomial(6, logit = u[j]);
        }
    }
    let data = Plates { y: [1, 5] };
    let fit = sampler(&data).update(Plates::u, Rule::Augment).run().unwrap();
    assert!(fit.plan().steps().iter().any(|step| step.method == Method::Rescale));
    let ln_mass = |sigma: f64, y: f64| {
        let each =
            |z: f64| (-0.5 * z * z + y * (0.2 + sigma * z) - 6.0 * (0.2 + sigma * z).exp().ln_1p()).exp();
        grid(-8.0, 8.0, 100).map(each).sum::<f64>().ln()
    };
    assert_moments(
        &fit.sigma,
        quadrature(0.0, 6.0, |sigma| -0.5 * sigma * sigma + ln_mass(sigma, 1.0) + ln_mass(sigma, 5.0)),
    );
    assert!(
        geweke!(Plates = data, |s| s.update(Plates::u, Rule::Augment), warmup 0; sigma, u[0], u[1]) < 4.0
    );
}

model! {
    struct Censored { y: Vec<f64>, above: f64, from: f64, to: f64 }
    mu ~ Normal(0, 1);
    tau ~ Gamma(3, rate = 2);
    for i in 0..y.len() {
        observe y[i] ~ Normal(mu, precision = tau);
    }
    observe above.. ~ Normal(mu, precision = tau);
    observe from..to ~ Normal(mu, precision = tau);
}

#[test]
fn censored_values_are_imputed_even_far_in_a_tail() {
    use crate::proof::*;
    for (above, mu, tau) in [(1.5, 0.5, 1.0), (40.0, 0.1, 0.006)] {
        let data = Censored { y: vec![0.3, -0.4], above, from: 0.5, to: 1.0 };
        let fit = sampler(&data).update(Censored::tau, Rule::Augment).run().unwrap();
        ["mu", "tau"].iter().for_each(|name| assert_method(&fit, name, Method::Augmented));
        let exact = on_grid(&[line(mu, 0.5), positive(tau)], |x| {
            data.log_density(&CensoredPoint { mu: x[0], tau: x[1] })
        });
        assert_moments(&fit.mu.map(f64::atan), exact[0]);
        assert_moments(&fit.tau.map(f64::atan), exact[1]);
    }
}

#[test]
fn censored_values_pass_geweke() {
    // These simulate the interval that each value falls in, and the sampler sees it as censored.
    model! {
        struct Classes { y: [usize; 3] }
        mu ~ Normal(0, 1);
        tau ~ Gamma(3, rate = 2);
        for i in 0..3 {
            observe y[i] ~ OrderedProbit(mu * tau.sqrt(), [0, tau.sqrt()]);
        }
    }
    model! {
        struct Intervals { y: [usize; 3] }
        mu ~ Normal(0, 1);
        tau ~ Gamma(3, rate = 2);
        for i in 0..3 {
            if y[i] == 0 {
                observe ..0.0 ~ Normal(mu, precision = tau);
            } else if y[i] == 1 {
                observe 0.0..1.0 ~ Normal(mu, precision = tau);
            } else {
                observe 1.0.. ~ Normal(mu, precision = tau);
            }
        }
    }
    let step = |data: &Classes, point: &ClassesPoint, seed| {
        let seen = Intervals { y: data.y };
        let start = seen.sampler().init(Intervals::mu, point.mu).init(Intervals::tau, point.tau);
        let fit = crate::proof::few_sweeps(start.update(Intervals::tau, Rule::Augment), 0, seed);
        ClassesPoint { mu: fit.mu.as_slice()[3], tau: fit.tau.as_slice()[3] }
    };
    assert!(
        crate::proof::geweke(&Classes { y: [0; 3] }, true, step, |point| vec![point.mu, point.tau]) < 4.0
    );
}

#[test]
fn warm_up_keeps_an_augmentation_that_is_quicker_than_nuts() {
    model! {
        struct Robust { y: Vec<f64> }
        level[0] ~ Normal(0, 10);
        for t in 1..y.len() {
            level[t] ~ Normal(level[t - 1], 0.1);
        }
        for t in 0..y.len() {
            observe y[t] ~ StudentT(5, level[t], 1);
        }
    }
    let data = Robust { y: noise(300, 1) };
    assert_method(&sampler(&data).draws(100).run().unwrap(), "level", Method::Augmented);
    assert_method(
        &sampler(&data).draws(100).forbid(Robust::level, Rule::Augment).run().unwrap(),
        "level",
        Method::Nuts,
    );
}
