//! The conditionals that the macro generates, and the look-alikes that it must refuse.

use crate::support::*;
use mcmc_model::prelude::*;
use mcmc_model::{Conditional, Method};

/// Each case has one unknown `x`, the data below, and a conditional worked out by hand. It is
/// checked as generated, against the joint, and by the mean of its draws.
macro_rules! pairs {
    ($x:ident, $y:ident, $k:ident, $i:ident; $($name:ident: { $($prior:tt)* } { $($child:tt)* } => $conditional:expr;)*) => {$(
        #[test]
        fn $name() {
            model! {
                struct Pair { $y: Vec<f64>, $k: Vec<u64> }
                $x ~ $($prior)*;
                for $i in 0..$y.len().min($k.len()) {
                    $($child)*;
                }
            }
            use Conditional::*;
            let (pair, wanted) = (Pair { $y: vec![1.0, 2.0], $k: vec![1, 3] }, $conditional);
            let found = pair.conditional(Pair::$x, &[], &PairPoint { $x: 0.3 }).expect("it is conjugate");
            assert_eq!(std::mem::discriminant(&found), std::mem::discriminant(&wanted));
            let ((found, _), (wanted, (power, mean))) = (described(found), described(wanted));
            found.into_iter().zip(wanted).for_each(|(found, wanted)| assert_close(found, wanted));

            let (collapsed, gibbs) = (checked_fit(&pair), sampler(&pair).update(Pair::$x, Gibbs).run().unwrap());
            assert_method(&collapsed, "x", Method::Collapsed);
            assert_method(&gibbs, "x", Method::Gibbs);
            [collapsed, gibbs].iter().for_each(|fit| assert_mean(&fit.$x.map(|x| x.powf(power)), mean));
        }
    )*};
}

/// The parameters; and a power of the unknown, with its mean.
fn described(conditional: Conditional) -> ([f64; 2], (f64, f64)) {
    match conditional {
        Conditional::Normal { mean, precision } => ([mean, precision], (2.0, mean * mean + 1.0 / precision)),
        Conditional::Gamma { shape, rate } => ([shape, rate], (1.0, shape / rate)),
        Conditional::InverseGamma { shape, scale } => ([shape, scale], (-1.0, shape / scale)),
        Conditional::PowerOfGamma { power, shape, rate } => ([shape, rate], (power, shape / rate)),
        Conditional::Beta { a, b } => ([a, b], (1.0, a / (a + b))),
        other => panic!("{other:?} is not scalar"),
    }
}

const LN_2: f64 = std::f64::consts::LN_2;

pairs! {
    x, y, k, i;
    beta_binomial: { Beta(2, 3) } { observe k[i] ~ Binomial(5, x) } => Beta { a: 6.0, b: 9.0 };
    beta_complement: { Beta(2, 3) } { observe k[i] ~ Binomial(5, 1 - x) } => Beta { a: 8.0, b: 7.0 };
    beta_geometric: { Beta(2, 3) } { observe k[i] ~ Geometric(x) } => Beta { a: 4.0, b: 7.0 };
    beta_negative_binomial: { Beta(2, 3) } { observe k[i] ~ NegativeBinomial(successes = 4, p = x) } => Beta { a: 10.0, b: 7.0 };
    beta_categorical: { Beta(2, 3) } { observe k[i] ~ Categorical([0, x, 0, 1 - x]) } => Beta { a: 3.0, b: 4.0 };
    uniform_as_beta: { Uniform(0, 1) } { observe k[i] ~ Binomial(3, x) } => Beta { a: 5.0, b: 3.0 };
    gamma_poisson: { Gamma(2, scale = 4) } { observe k[i] ~ Poisson(y[i] * x) } => Gamma { shape: 6.0, rate: 3.25 };
    exponential_as_gamma: { Exponential(2) } { observe y[i] ~ Exponential(3 * x) } => Gamma { shape: 3.0, rate: 11.0 };
    chi_squared_as_gamma: { ChiSquared(4) } { observe y[i] ~ Gamma(3, rate = x) } => Gamma { shape: 8.0, rate: 3.5 };
    gamma_precision: { Gamma(2, rate = 1) } { observe y[i] ~ Normal(0, precision = x) } => Gamma { shape: 3.0, rate: 3.5 };
    gamma_through_sd: { Gamma(2, rate = 1) } { observe y[i] ~ Normal(0, 1 / x.sqrt()) } => Gamma { shape: 3.0, rate: 3.5 };
    gamma_through_variance: { Gamma(2, rate = 1) } { let v = 2 / x; observe y[i] ~ Normal(0, variance = v) } => Gamma { shape: 3.0, rate: 2.25 };
    gamma_log_normal: { Gamma(2, rate = 1) } { observe y[i] ~ LogNormal(0, precision = x) } => Gamma { shape: 3.0, rate: 1.0 + LN_2 * LN_2 / 2.0 };
    gamma_inverse_gamma: { Gamma(2, rate = 1) } { observe y[i] ~ InverseGamma(3, scale = x) } => Gamma { shape: 8.0, rate: 2.5 };
    gamma_laplace: { Gamma(2, rate = 1) } { observe y[i] ~ Laplace(0, 1 / x) } => Gamma { shape: 4.0, rate: 4.0 };
    gamma_weibull: { Gamma(2, rate = 1) } { observe y[i] ~ Weibull(2, scale = x.powf(-0.5)) } => Gamma { shape: 4.0, rate: 6.0 };
    gamma_pareto: { Gamma(2, rate = 1) } { observe y[i] ~ Pareto(x, scale = 0.5) } => Gamma { shape: 4.0, rate: 1.0 + 3.0 * LN_2 };
    gamma_censored_exponential: { Gamma(2, rate = 1) } { observe y[i].. ~ Exponential(x) } => Gamma { shape: 2.0, rate: 4.0 };
    gamma_weighted: { Gamma(2, rate = 1) } { observe k[i] ~ Poisson(x).weighted(y[i]) } => Gamma { shape: 9.0, rate: 4.0 };
    inverse_gamma_variance: { InverseGamma(3, scale = 2) } { observe y[i] ~ Normal(0, variance = x) } => InverseGamma { shape: 4.0, scale: 4.5 };
    inverse_gamma_through_sd: { InverseGamma(3, scale = 2) } { observe y[i] ~ Normal(0, (x / y[i]).sqrt()) } => InverseGamma { shape: 4.0, scale: 6.5 };
    inverse_gamma_exponential: { InverseGamma(3, scale = 2) } { observe y[i] ~ Exponential(mean = x) } => InverseGamma { shape: 5.0, scale: 5.0 };
    inverse_gamma_gamma: { InverseGamma(3, scale = 2) } { observe y[i] ~ Gamma(2, scale = x) } => InverseGamma { shape: 7.0, scale: 5.0 };
    inverse_gamma_laplace: { InverseGamma(3, scale = 2) } { observe y[i] ~ Laplace(0, x) } => InverseGamma { shape: 5.0, scale: 5.0 };
    half_flat_sd: { HalfFlat } { observe y[i] ~ Normal(0, x) } => PowerOfGamma { power: -2.0, shape: 0.5, rate: 2.5 };
    normal_affine: { Normal(1, 0.5) } { observe y[i] ~ Normal((k[i] * x - 1) / 2, 1) } => Normal { mean: 8.5 / 6.5, precision: 6.5 };
    normal_by_two_paths: { Normal(0, 1) } { let twice = 2 * x; observe y[i] ~ Normal(x + twice, 1) } => Normal { mean: 9.0 / 19.0, precision: 19.0 };
    normal_through_an_array: { Normal(0, 1) } { let m[i] = x * k[i]; observe y[i] ~ Normal(m[i], 1) } => Normal { mean: 7.0 / 11.0, precision: 11.0 };
    flat_log_normal: { Flat } { observe y[i] ~ LogNormal(x, 0.5) } => Normal { mean: LN_2 / 2.0, precision: 8.0 };
}

/// Each case has one unknown, one observation, and the mean and the sd from quadrature.
macro_rules! look_alikes {
    ($x:ident, $y:ident; $($name:ident: { $($prior:tt)* } $value:literal ~ { $($child:tt)* } => $moments:expr;)*) => {$(
        #[test]
        fn $name() {
            model! {
                struct Pair { $y: f64 }
                $x ~ $($prior)*;
                observe $y ~ $($child)*;
            }
            let pair = Pair { $y: $value };
            assert_eq!(pair.conditional(Pair::$x, &[], &PairPoint { $x: 0.3 }), None);
            let fit = checked_fit(&pair);
            assert_moments(&fit.$x, $moments);
            assert!(!fit.plan().step_for("x").unwrap().declined.is_empty());
            assert!(sampler(&pair).update(Pair::$x, Gibbs).run().is_err());
        }
    )*};
}

look_alikes! {
    x, y;
    mean_in_the_sd: { Normal(0, 1) } 2.0 ~ { Normal(x, (x / 2).exp()) } => (0.8317641879196, 0.5767429769989);
    product_with_itself: { Normal(0.5, 1) } 2.0 ~ { Normal(x * x, 1) } => (0.5798716154228, 1.001668230927);
    truncated_child: { Normal(0, 1) } 0.5 ~ { Normal(x, 1).truncated(0.0..) } => (-0.2752274461543, 0.8659736246175);
    gamma_on_an_sd: { Gamma(3, rate = 2) } 1.0 ~ { Normal(0, x) } => quadrature(0.0, 20.0, |x| 2.0 * x.ln() - 2.0 * x + ln_normal(1.0, 0.0, x));
    rate_with_an_offset: { Gamma(3, rate = 2) } 1.0 ~ { Exponential(x + 1) } => quadrature(0.0, 20.0, |x| 2.0 * x.ln() - 3.0 * x + (x + 1.0).ln());
    support_that_moves: { Exponential(1) } 1.0 ~ { Uniform(0, 2 * x) } => quadrature(0.5, 30.0, |x| -x - x.ln());
    step_in_the_mean: { Normal(0, 1) } 1.0 ~ { Normal(if x > 0 { x } else { 0 }, 1) } => quadrature(-8.0, 8.0, |x| ln_normal(x, 0.0, 1.0) + ln_normal(1.0, x.max(0.0), 1.0));
}

#[test]
fn selection_by_a_discrete_unknown() {
    model! {
        struct Rates { y: Vec<u64> }
        weights ~ Dirichlet([1, 2, 3]);
        for k in 0..3 {
            rate[k] ~ Gamma(2, rate = 1);
        }
        for i in 0..y.len() {
            z[i] ~ Categorical(weights);
            observe y[i] ~ Poisson(rate[z[i]]);
        }
    }
    let rates = Rates { y: vec![3, 5, 10] };
    let point = RatesPoint { weights: vec![0.2, 0.3, 0.5], rate: vec![1.0; 3], z: vec![0, 0, 1] };
    for (k, (shape, rate, concentration)) in
        [(10.0, 3.0, 3.0), (12.0, 2.0, 3.0), (2.0, 1.0, 3.0)].into_iter().enumerate()
    {
        assert_eq!(rates.conditional(Rates::rate, &[k], &point), Some(Conditional::Gamma { shape, rate }));
        assert_eq!(
            rates.conditional(Rates::weights, &[k], &point),
            Some(Conditional::Dirichlet { concentration })
        );
    }
    rates.sampler().check().unwrap();
}

#[test]
fn dirichlet_with_counts_and_bernoulli_with_beta() {
    model! {
        struct Counts { counts: Vec<u64>, flips: Vec<bool> }
        shares ~ Dirichlet([1; 4]);
        p ~ Beta(1, 1);
        observe counts ~ Multinomial(4, weights = shares);
        for i in 0..flips.len() {
            observe flips[i] ~ Bernoulli(p);
        }
    }
    let counts = Counts { counts: vec![3, 1, 0, 0], flips: vec![true, false, false] };
    let point = CountsPoint { shares: vec![0.25; 4], p: 0.5 };
    assert_eq!(
        counts.conditional(Counts::shares, &[0], &point),
        Some(Conditional::Dirichlet { concentration: 4.0 })
    );
    assert_eq!(counts.conditional(Counts::p, &[], &point), Some(Conditional::Beta { a: 2.0, b: 3.0 }));
    let fit = checked_fit(&counts);
    assert_method(&fit, "shares", Method::Collapsed);
    fit.shares.iter().zip([0.5, 0.25, 0.125, 0.125]).for_each(|(share, mean)| assert_mean(share, mean));
}

#[test]
fn the_data_decide_whether_a_product_is_affine() {
    model! {
        struct Product { first: usize, y: f64 }
        for j in 0..2 {
            u[j] ~ Normal(0.5, 1);
        }
        observe y ~ Normal(u[first] * u[1], 1);
    }
    let same = Product { first: 1, y: 2.0 };
    assert_moments(&checked_fit(&same).u[1], (0.5798716154228, 1.001668230927));
    assert!(sampler(&same).update(Product::u, Gibbs).run().is_err());

    let fit = sampler(&Product { first: 0, y: 2.0 }).update(Product::u, Gibbs).run().unwrap();
    let joint = |a, b| ln_normal(a, 0.5, 1.0) + ln_normal(b, 0.5, 1.0) + ln_normal(2.0, a * b, 1.0);
    assert_moments(&fit.u[0], quadrature_2d((-7.0, 7.0), (-7.0, 7.0), joint)[0]);
}
