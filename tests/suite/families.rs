//! Each family's density, tails, gradient and draws. The expected values are SciPy's or mpmath's.

use crate::support::*;
use mcmc_model::prelude::*;

/// For each family, at a = 0.7 and b = 1.6: a value, its log density, and its log CDF.
macro_rules! families {
    ($a:ident, $b:ident; $($name:ident: $type:ty = $x:literal ~ { $($family:tt)* } => $ln_density:literal, $ln_cdf:literal;)*) => {$(
        #[test]
        fn $name() {
            model! {
                struct Seen { x: $type, form: usize }
                $a ~ Uniform(0, 1);
                $b ~ Uniform(1, 2);
                if form == 0 {
                    observe x ~ $($family)*;
                } else if form == 1 {
                    observe ..=x ~ $($family)*;
                } else {
                    observe x.. ~ $($family)*;
                }
            }
            let at = |x, form| Seen { x, form }.log_density(&SeenPoint { $a: 0.7, $b: 1.6 });
            assert_close(at($x, 0), $ln_density);
            assert_close(at($x, 1), $ln_cdf);
            // For a count, `x..` includes x.
            let next = if stringify!($type) == "f64" { $x } else { $x + 1 as $type };
            assert_close(at(next, 2), (-f64::exp($ln_cdf)).ln_1p());
            (0..3).for_each(|form| Seen { x: $x, form }.sampler().check().unwrap());

            model! {
                struct Drawn {}
                let $a = 0.7;
                let $b = 1.6;
                x ~ $($family)*;
            }
            let fit = sampler(&Drawn {}).run().unwrap();
            assert_mean(&fit.x.map(|x| f64::from(x <= $x as f64)), f64::exp($ln_cdf));
        }
    )*};
}

families! {
    a, b;
    normal_sd: f64 = 2.3 ~ { Normal(a, b) } => -1.88894216245, -0.1727537790234;
    normal_variance: f64 = -1.1 ~ { Normal(a, variance = b) } => -2.166440347828, -2.55922775444;
    normal_precision: f64 = -1.1 ~ { Normal(mean = a, precision = b) } => -3.275936718582, -4.474326722518;
    log_normal: f64 = 2.3 ~ { LogNormal(a, b) } => -2.225301448464, -0.6290437318922;
    half_normal: f64 = 2.3 ~ { HalfNormal(b) } => -1.72899810689, -0.1631967742707;
    student_t: f64 = -2.3 ~ { StudentT(3 * b, a, b) } => -3.03427527941, -2.796384320063;
    half_student_t: f64 = 2.3 ~ { HalfStudentT(3 * b, a) } => -3.338181114649, -0.02344340068932;
    cauchy: f64 = 2.3 ~ { Cauchy(a, b) } => -2.307880695655, -0.2876820724518;
    half_cauchy: f64 = 2.3 ~ { HalfCauchy(b) } => -2.042092607838, -0.4892904596342;
    laplace: f64 = 2.3 ~ { Laplace(a, b) } => -2.163150809806, -0.2032670549152;
    logistic: f64 = 2.3 ~ { Logistic(a, b) } => -2.096527004282, -0.3132616875182;
    gumbel: f64 = 2.3 ~ { Gumbel(a, b) } => -1.837883070417, -0.3678794411714;
    exponential_rate: f64 = 1.3 ~ { Exponential(b) } => -1.609996370754, -0.1334516383176;
    exponential_mean: f64 = 2.3 ~ { Exponential(mean = b) } => -1.907503629246, -0.2711800746051;
    gamma_rate: f64 = 1.3 ~ { Gamma(a, rate = b) } => -2.0905739854, -0.07233396961729;
    gamma_scale: f64 = 0.4 ~ { Gamma(b, scale = a) } => -0.4379313345543, -1.593524234868;
    chi_squared: f64 = 2.3 ~ { ChiSquared(b) } => -2.023159247435, -0.2718395578603;
    inverse_gamma: f64 = 2.3 ~ { InverseGamma(b, scale = a) } => -2.927999690323, -0.09072301442574;
    weibull: f64 = 0.9 ~ { Weibull(b, scale = a) } => -0.5174982034648, -0.2539331694706;
    pareto: f64 = 2.3 ~ { Pareto(b, scale = a) } => -2.266240000688, -0.1614262469442;
    beta: f64 = 0.35 ~ { Beta(a, b) } => 0.06239086181885, -0.4675097551608;
    beta_by_mean: f64 = 0.85 ~ { Beta(mean = a, concentration = b) } => 0.2998264744543, -0.5576497613849;
    inverse_gaussian: f64 = 1.3 ~ { InverseGaussian(a, b) } => -1.529602424545, -0.1021003318822;
    skew_normal_thin_side: f64 = 0.4 ~ { SkewNormal(a, b, 3 * b) } => -2.405865913452, -4.136434761991;
    skew_normal_left: f64 = -0.4 ~ { SkewNormal(a, b, -b) } => -1.077919188208, -0.7546976425381;
    skew_normal_right: f64 = 2.3 ~ { SkewNormal(a, b, b) } => -1.252152966194, -0.3737276041232;
    beta_binomial: u64 = 3 ~ { BetaBinomial(9, a, b) } => -2.219627877434, -0.4184351761534;
    uniform: f64 = 0.9 ~ { Uniform(-a, 1 + b) } => -1.193922468472, -0.7239188392267;
    binomial: i64 = 7 ~ { Binomial(12, a) } => -1.842027237386, -1.286106892938;
    binomial_logit: i64 = 9 ~ { Binomial(12, logit = b) } => -1.613181344308, -1.117032244583;
    binomial_probit: i64 = 8 ~ { Binomial(12, probit = a) } => -1.687504821774, -1.119385205068;
    poisson: i64 = 3 ~ { Poisson(3 * b) } => -1.885911715487, -1.223393788369;
    geometric: i64 = 2 ~ { Geometric(a / 2) } => -1.911387956684, -0.3210665164714;
    negative_binomial: i64 = 4 ~ { NegativeBinomial(mean = 5 * a, dispersion = b) } => -2.306237948833, -0.3460216124472;
    negative_binomial_by_p: i64 = 3 ~ { NegativeBinomial(successes = 3 * b, p = a) } => -1.872321165463, -0.1980771319099;
    discrete_uniform: i64 = 4 ~ { DiscreteUniform(2..9) } => -1.945910149055, -0.8472978603872;
}

/// The log density of a model with no unknowns.
macro_rules! ln_density {
    ({ $($field:ident: $type:ty = $value:expr),* } $($statement:tt)*) => {{
        model! {
            struct Fixed { $($field: $type),* }
            $($statement)*;
        }
        Fixed { $($field: $value),* }.log_density(&FixedPoint {})
    }};
}

#[test]
fn families_without_tails() {
    assert_close(ln_density!({ y: u64 = 5 } observe y ~ BetaBinomial(12, 0.7, 1.6)), -2.6140057321282986);
    assert_close(
        ln_density!({ y: [f64; 3] = [0.2, 0.7, 0.1] } observe y ~ Dirichlet([2, 3, 0.5])),
        1.5208065903195285,
    );
    assert_close(
        ln_density!({ y: usize = 1 } observe y ~ OrderedLogistic(0.3, [-0.4, 1.1])),
        -1.0267691737586895,
    );
    assert_close(
        ln_density!({ y: usize = 2 } observe y ~ OrderedProbit(0.3, [-0.4, 1.1])),
        -1.5518513191877765,
    );
    assert_close(ln_density!({ y: usize = 2 } observe y ~ Categorical(weights = [1, 2, 5])), 0.625f64.ln());
    assert_close(ln_density!({ y: usize = 0 } observe y ~ Categorical(logits = [0, 3.0.ln()])), 0.25f64.ln());
    assert_close(ln_density!({ y: bool = false } observe y ~ Bernoulli(0.3)), 0.7f64.ln());
    assert_close(
        ln_density!({ y: [u64; 3] = [2, 0, 1] } observe y ~ Multinomial(3, [0.7, 0, 0.3])),
        -0.8187104035353,
    );
    assert_close(
        ln_density!({ y: [f64; 3] = [0.0, 0.4, 0.6] } observe y ~ Dirichlet([1, 2, 3])),
        2.156402582816,
    );
}

#[test]
fn the_hypergeometric_draws_without_replacement() {
    assert_close(
        ln_density!({ y: u64 = 4 } observe y ~ Hypergeometric(population = 20, successes = 7, draws = 12)),
        -1.028381793261,
    );
    assert_close(
        ln_density!({ y: u64 = 4 } observe ..=y ~ Hypergeometric(population = 20, successes = 7, draws = 12)),
        -0.4969898919133,
    );
    model! {
        struct Recapture { marked: u64 }
        size ~ DiscreteUniform(10..=60);
        observe marked ~ Hypergeometric(population = size, successes = 7, draws = 12);
    }
    let ln_choose = |n: i32, k: i32| (0..k).map(|j| (f64::from(n - j) / f64::from(j + 1)).ln()).sum::<f64>();
    let weights = (15..=60).map(|n| (f64::from(n), ln_choose(n - 7, 8) - ln_choose(n, 12)));
    assert_moments(&checked_fit(&Recapture { marked: 4 }).size, moments(weights));
}

#[test]
fn the_von_mises_goes_round_the_circle() {
    assert_close(ln_density!({ y: f64 = 5.0 } observe y ~ VonMises(0.7, 1.6)), -3.038760466605196);
    assert_close(ln_density!({ y: f64 = 0.5 } observe y ~ VonMises(0.7, 64)), -0.11720464808409581);
    model! {
        struct Angles { y: f64 }
        kappa ~ Gamma(2, rate = 1);
        observe y ~ VonMises(6, kappa);
        drawn ~ VonMises(3, 1.6);
    }
    let fit = checked_fit(&Angles { y: 0.4 });
    let bessel = |k: f64| grid(0.0, std::f64::consts::PI, 60).map(|t| (k * t.cos()).exp()).sum::<f64>();
    assert_moments(&fit.kappa, quadrature(0.0, 30.0, |k| k.ln() - k + k * 5.6f64.cos() - bessel(k).ln()));
    assert_mean(&fit.drawn.map(|x| (x - 3.0).cos()), 0.6198986494454758);
}

#[test]
fn an_unknown_angle_crosses_its_seam() {
    model! {
        struct Heading { y: f64 }
        angle ~ VonMises(0, 1);
        observe y ~ VonMises(angle, 150);
    }
    let fit = checked_fit(&Heading { y: 3.08 });
    let circle = grid(-std::f64::consts::PI, std::f64::consts::PI, 20_000);
    let below = moments(circle.map(|x| (f64::from(x < 0.0), x.cos() + 150.0 * (3.08 - x).cos())));
    assert_mean(&fit.angle.map(|x| f64::from(x < 0.0)), below.0);
}

#[test]
fn a_truncated_density_does_not_cancel_into_a_false_mode() {
    model! {
        struct Below { y: f64 }
        a ~ Flat;
        b ~ HalfFlat;
        observe y ~ Normal(a, precision = b).truncated(..2.0);
    }
    for (a, b) in (10..60).flat_map(|k| [1.0, 1e20].map(|b| (1.7 * 10f64.powi(k), b))) {
        assert!(Below { y: 1.0 }.log_density(&BelowPoint { a, b }) < -1e9, "{a} {b}");
    }
}

#[test]
fn far_tails_keep_their_digits() {
    assert_close(ln_density!({ x: f64 = 40.0 } observe x.. ~ SkewNormal(0, 1, 2)), -803.9152948331938);
    assert_close(ln_density!({ x: f64 = 40.0 } observe x.. ~ SkewNormal(0, 1, -2)), -4010.825479943398);
    assert_close(ln_density!({ x: f64 = -40.0 } observe ..x ~ Normal(0, 1)), -804.6084420138);
    assert_close(ln_density!({ x: f64 = 7.5 } observe ..x ~ Normal(0, 1)), -3.190891672911e-14);
    assert_close(ln_density!({ x: f64 = 0.9 } observe x.. ~ Beta(1, 19)), -43.74911676689);
    assert_close(ln_density!({ x: u64 = 15 } observe x.. ~ Poisson(0.123)), -59.44812156116);
    assert_close(ln_density!({ x: f64 = 800.0 } observe x.. ~ Gamma(2, rate = 1)), -793.3141390529);
    assert_close(ln_density!({ x: f64 = 40.5 } observe x ~ Normal(0, 1).truncated(40..41)), -16.43549651945);
    assert_close(ln_density!({ x: u64 = 1 } observe x ~ Poisson(2).truncated(1..)), -1.161439361571);
    assert_close(ln_density!({ y: usize = 1 } observe y ~ OrderedLogistic(0, [40, 41])), -40.45867514539);
    assert_close(
        ln_density!({ y: bool = true, e: f64 = 25.0 } observe y ~ Bernoulli(logistic(e))),
        -1.388794386487e-11,
    );
    assert_close(
        ln_density!({ y: bool = false, e: f64 = 1200.0 } observe y ~ Bernoulli(1 / (1 + (-e).exp()))),
        -1200.0,
    );
}

#[test]
fn extreme_arguments_do_not_cancel() {
    let negative_binomial = |count, mean, phi| ln_density!({ y: u64 = count, m: f64 = mean, d: f64 = phi } observe y ~ NegativeBinomial(mean = m, dispersion = d));
    assert_close(negative_binomial(100, 8.0, 1e18), -163.7952213876);
    assert_close(negative_binomial(181, 13.0, 99_999.0), -312.0506564789);
    assert_close(negative_binomial(3, 5.0, 1e-10), -24.12446322098);
    assert_close(ln_density!({ x: f64 = 8e6 } observe x ~ Gamma(80, rate = 1e-5)), -14.62391897675);
    assert_close(ln_density!({ x: f64 = 1e-300 } observe x ~ Gamma(0.001, rate = 0.001)), 683.1706657297);
    assert_close(ln_density!({ x: f64 = 1.0 } observe x ~ StudentT(1e15, 0, 1)), -1.418938533205);
}

#[test]
fn sure_events_have_probability_one() {
    let binomial =
        |count, chance| ln_density!({ y: u64 = count, p: f64 = chance } observe y ~ Binomial(5, p));
    let poisson = |count| ln_density!({ y: u64 = count, rate: f64 = 0.0 } observe y ~ Poisson(rate));
    assert_eq!([binomial(0, 0.0), binomial(5, 1.0), poisson(0)], [0.0; 3]);
    assert_eq!([binomial(1, 0.0), binomial(4, 1.0), binomial(6, 0.5), poisson(1)], [f64::NEG_INFINITY; 4]);
}

#[test]
fn tiny_shapes_draw_without_underflow() {
    model! {
        struct Tiny {}
        shares ~ Dirichlet([1e-5, 2e-5, 5e-5]);
        p ~ Beta(0.001, 0.003);
        g ~ Gamma(0.001, rate = 0.001);
    }
    let fit = sampler(&Tiny {}).run().unwrap();
    fit.shares.iter().zip([0.125, 0.25, 0.625]).for_each(|(share, mean)| assert_mean(share, mean));
    assert_mean(&fit.p.map(|p| f64::from(p < 0.5)), 0.7500012274169);
    assert_mean(&fit.g.map(|g| f64::from(g < 1e-300)), 0.4980240601457);
    assert!(fit.g.as_slice().iter().all(|&g| g > 0.0));
}
