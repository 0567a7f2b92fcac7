//! Log densities in their tails and at their edges, both as generated and as the samplers compute them.

use crate::support::*;
use mcmc_model::prelude::*;

/// A function of a datum `y`, and of an unknown `a` whose prior adds nothing, which gives the
/// generated log density and the vectorised one. Being unknown keeps `a` from being folded away.
macro_rules! ln_densities {
    ($y:ident: $type:ty, $a:ident ~ $prior:ident $(($($ends:tt)*))?; $($statement:tt)*) => {{
        model! {
            struct Case { $y: $type }
            $a ~ $prior $(($($ends)*))?;
            $($statement)*;
        }
        |$y: $type, $a: f64| {
            let (model, point) = (Case { $y }, CasePoint { $a });
            [model.log_density(&point), model.differentiate().unwrap().at(&point).0]
        }
    }};
}

#[track_caller]
fn assert_both(found: [f64; 2], wanted: f64) {
    let is_close = |got: f64| got == wanted || ((got - wanted) / wanted).abs() <= 1e-10;
    assert!(found.into_iter().all(is_close), "{found:?} are not both {wanted}");
}

#[test]
fn normal_tails_keep_their_digits() {
    let below = ln_densities!(y: f64, a ~ Flat; observe ..y ~ Normal(a, 1));
    assert_both(below(-40.0, 0.0), -804.6084420138);
    assert_both(below(7.5, 0.0), -3.190891672911e-14);
    assert_both(ln_densities!(y: f64, a ~ Flat; observe y.. ~ Normal(a, 1))(40.0, 0.0), -804.6084420138);
}

#[test]
fn upper_tails_are_not_one_less_the_lower() {
    assert_both(ln_densities!(y: f64, a ~ HalfFlat; observe y.. ~ Beta(1, a))(0.9, 19.0), -43.74911676689);
    assert_both(ln_densities!(y: u64, a ~ HalfFlat; observe y.. ~ Poisson(a))(15, 0.123), -59.44812156116);
    assert_both(
        ln_densities!(y: f64, a ~ HalfFlat; observe y.. ~ Gamma(2, rate = a))(800.0, 1.0),
        -793.3141390529,
    );
}

#[test]
fn a_negative_binomial_nears_the_poisson_without_a_jump() {
    let at = ln_densities!(y: u64, a ~ HalfFlat; observe y ~ NegativeBinomial(mean = 13, dispersion = a));
    assert_both(at(181, 99_999.0), -312.0506564789);
    assert_both(at(181, 100_001.0), -312.0506592794);
    let at = ln_densities!(y: u64, a ~ HalfFlat; observe y ~ NegativeBinomial(mean = 8, dispersion = a));
    assert_both(at(100, 1e18), -163.7952213876);
    let at = ln_densities!(y: u64, a ~ HalfFlat; observe y ~ NegativeBinomial(mean = 5, dispersion = a));
    assert_both(at(3, 1e-10), -24.12446322098);
}

#[test]
fn a_count_that_is_sure_has_log_probability_zero() {
    // An unknown never equals an end of its own prior, so these reach the ends as 1 − a.
    let never = f64::NEG_INFINITY;
    let binomial = ln_densities!(y: [u64; 2], a ~ Flat; observe y[0] ~ Binomial(y[1], 1 - a));
    for (y, p, wanted) in [
        ([0, 0], 0.0, 0.0),
        ([0, 5], 0.0, 0.0),
        ([5, 5], 1.0, 0.0),
        ([1, 5], 0.0, never),
        ([4, 5], 1.0, never),
    ] {
        assert_both(binomial(y, 1.0 - p), wanted);
    }
    assert_both(ln_densities!(y: u64, a ~ HalfFlat; observe y ~ BetaBinomial(0, a, 3))(0, 2.0), 0.0);
    let poisson = ln_densities!(y: u64, a ~ Flat; observe y ~ Poisson(1 - a));
    let by_log = ln_densities!(y: u64, a ~ Flat; observe y ~ Poisson(((1 - a).ln() + a).exp()));
    let failures = ln_densities!(y: u64, a ~ Flat; observe y ~ NegativeBinomial(successes = 3, p = 1 - a));
    let by_mean = ln_densities!(y: u64, a ~ Flat; observe y ~ NegativeBinomial(mean = 1 - a, dispersion = 3));
    for (y, wanted) in [(0, 0.0), (2, never)] {
        assert_both(poisson(y, 1.0), wanted);
        assert_both(by_log(y, 1.0), wanted);
        assert_both(failures(y, 0.0), wanted);
        assert_both(by_mean(y, 1.0), wanted);
    }
}

#[test]
fn an_exposure_of_zero_on_the_log_scale_allows_no_events() {
    model! {
        struct Exposed { exposure: [f64; 2], y: [u64; 2] }
        b ~ Normal(0, 1);
        for i in 0..2 {
            observe y[i] ~ Poisson((b + exposure[i].ln()).exp());
        }
    }
    let model = |y| Exposed { exposure: [0.0, 1.0], y };
    let point = ExposedPoint { b: 0.0 };
    assert_close(model([0, 1]).log_density(&point), -1.0 - 0.5 * std::f64::consts::TAU.ln());
    assert_eq!(model([1, 1]).log_density(&point), f64::NEG_INFINITY);
    assert_moments(&checked_fit(&model([0, 1])).b, quadrature(-8.0, 8.0, |b| -0.5 * b * b + b - b.exp()));
}

#[test]
fn no_trials_allow_no_successes() {
    model! {
        struct Untried { y: [u64; 2], n: u64 }
        observe y[0] ~ Binomial(n, 0);
        observe y[1] ~ BetaBinomial(n, 2, 3);
    }
    let at = |y| Untried { y, n: 0 }.log_density(&UntriedPoint {});
    assert_eq!([[0, 0], [1, 0], [0, 1]].map(at), [0.0, f64::NEG_INFINITY, f64::NEG_INFINITY]);
}

#[test]
fn a_part_that_is_zero_adds_nothing() {
    let at = ln_densities!(y: [f64; 3], a ~ HalfFlat; observe y ~ Dirichlet([1, a, 3]));
    assert_both(at([0.0, 0.4, 0.6], 2.0), 2.156402582816);
    let at = ln_densities!(y: [u64; 3], a ~ Uniform(0, 1); observe y ~ Multinomial(3, [a, 0, 1 - a]));
    assert_both(at([2, 0, 1], 0.7), -0.8187104035353);
    let at = ln_densities!(y: [u64; 2], a ~ Uniform(0, 1); observe y ~ Multinomial(0, [a, 1 - a]));
    assert_both(at([0, 0], 0.5), 0.0);
}

#[test]
fn a_far_logit_keeps_its_digits_however_it_is_spelt() {
    let named = ln_densities!(y: u64, a ~ Flat; observe y ~ Binomial(1, logit = a));
    let spelt = ln_densities!(y: u64, a ~ Flat; observe y ~ Binomial(1, logistic(a)));
    for (y, logit, wanted) in [(1, 1200.0, 0.0), (0, 1200.0, -1200.0), (1, 25.0, -1.388794386487e-11)] {
        assert_both(named(y, logit), wanted);
        assert_both(spelt(y, logit), wanted);
    }
    let at = ln_densities!(y: usize, a ~ Flat; observe y ~ OrderedLogistic(a, [40, 41]));
    assert_both(at(1, 0.0), -40.45867514539);
    model! {
        struct Sure { y: bool }
        eta ~ Flat;
        observe y ~ Bernoulli(logit = eta);
    }
    let (value, gradient) = Sure { y: true }.differentiate().unwrap().at(&SurePoint { eta: 25.0 });
    assert_close(value, -1.388794386487e-11);
    assert_close(gradient.eta, 1.388794386477e-11);
}

#[test]
fn extreme_shapes_do_not_cancel() {
    assert_both(
        ln_densities!(y: f64, a ~ HalfFlat; observe y ~ Gamma(a, rate = 1e-5))(8e6, 80.0),
        -14.62391897675,
    );
    assert_both(
        ln_densities!(y: f64, a ~ HalfFlat; observe y ~ Gamma(a, rate = a))(1e-300, 0.001),
        683.1706657297,
    );
    assert_both(
        ln_densities!(y: f64, a ~ HalfFlat; observe y ~ StudentT(a, 0, 1))(1.0, 1e15),
        -1.418938533205,
    );
}

#[test]
fn a_truncation_counts_its_end_and_reaches_far_out() {
    assert_both(
        ln_densities!(y: u64, a ~ HalfFlat; observe y ~ Poisson(a).truncated(1..))(1, 2.0),
        -1.161439361571,
    );
    let at = ln_densities!(y: f64, a ~ Flat; observe y ~ Normal(a, 1).truncated(40..41));
    assert_both(at(40.5, 0.0), -16.43549651945);
}

#[test]
fn gradients_and_pointwise_terms_keep_their_tails_and_constants() {
    model! {
        struct Cases { sure: bool, y: f64 }
        eta ~ Flat;
        observe sure ~ Bernoulli(logistic(eta));
        m ~ Normal(0, 1e-13);
        observe y ~ Normal(m, 1).truncated(0..);
    }
    let model = Cases { sure: true, y: 0.5 };
    assert_close(
        model.differentiate().unwrap().at(&CasesPoint { eta: 25.0, m: 0.0 }).1.eta,
        1.388794386477e-11,
    );
    model! {
        struct Cut { y: f64 }
        m ~ Normal(0, 1e-13);
        observe y ~ Normal(m, 1).truncated(0..);
    }
    assert_close(
        sampler(&Cut { y: 0.5 }).draws(4).run().unwrap().log_likelihood().unwrap()[0].as_slice()[0],
        -0.3507913526447,
    );
}
