//! The conjugate pairs that users of other systems expect, each by Gibbs against quadrature.
//! Those of matrices are in `multivariate`.

use crate::proof::*;
use crate::support::*;
use mcmc_model::Method;
use mcmc_model::prelude::*;

macro_rules! pairs {
    ($x:ident; $($test:ident: { $($prior:tt)* } $axis:expr, $type:ty = $value:tt ~ { $($child:tt)* };)*) => {$(
        #[test]
        fn $test() {
            model! {
                struct Pair { y: [$type; 3] }
                $x ~ $($prior)*;
                for i in 0..3 {
                    observe y[i] ~ $($child)*;
                }
            }
            let pair = Pair { y: [$value; 3] };
            pair.sampler().check().unwrap();
            let fit = sampler(&pair).update(Pair::$x, Gibbs).run().unwrap();
            assert_moments(&fit.$x.map(f64::atan), on_grid(&[$axis], |at| pair.log_density(&PairPoint { $x: at[0] }))[0]);
        }
    )*};
}

pairs! {
    x;
    beta_bernoulli: { Beta(2, 3) } between(0.0, 1.0), bool = true ~ { Bernoulli(x) };
    beta_binomial: { Beta(2, 3) } between(0.0, 1.0), u64 = 2 ~ { Binomial(3, x) };
    beta_negative_binomial: { Beta(2, 3) } between(0.0, 1.0), u64 = 2 ~ { NegativeBinomial(successes = 1.5, p = x) };
    beta_stick: { Beta(2, 3) } between(0.0, 1.0), usize = 1 ~ { Categorical([x, 0.3 * (1 - x), 0.7 * (1 - x)]) };
    gamma_poisson: { Gamma(2, rate = 3) } positive(1.0), u64 = 2 ~ { Poisson(2 * x) };
    gamma_normal: { Gamma(2, rate = 3) } positive(1.0), f64 = 0.8 ~ { Normal(0, precision = 2 * x) };
    gamma_log_normal: { Gamma(2, rate = 3) } positive(1.0), f64 = 0.8 ~ { LogNormal(0, precision = 2 * x) };
    gamma_gamma: { Gamma(2, rate = 3) } positive(1.0), f64 = 0.8 ~ { Gamma(2, rate = 2 * x) };
    gamma_inverse_gamma: { Gamma(2, rate = 3) } positive(1.0), f64 = 0.8 ~ { InverseGamma(2, scale = 2 * x) };
    gamma_exponential: { Gamma(2, rate = 3) } positive(1.0), f64 = 0.8 ~ { Exponential(2 * x) };
    gamma_weibull: { Gamma(2, rate = 3) } positive(1.0), f64 = 0.8 ~ { Weibull(1.5, scale = (2 * x).powf(-1 / 1.5)) };
    gamma_laplace: { Gamma(2, rate = 3) } positive(1.0), f64 = 0.8 ~ { Laplace(0, 1 / (2 * x)) };
    gamma_inverse_gaussian: { Gamma(2, rate = 3) } positive(1.0), f64 = 0.8 ~ { InverseGaussian(2, x) };
    inverse_gamma_normal: { InverseGamma(2, scale = 3) } positive(1.0), f64 = 0.8 ~ { Normal(0, variance = 2 * x) };
    inverse_gamma_log_normal: { InverseGamma(2, scale = 3) } positive(1.0), f64 = 0.8 ~ { LogNormal(0, variance = 2 * x) };
    inverse_gamma_gamma: { InverseGamma(2, scale = 3) } positive(1.0), f64 = 0.8 ~ { Gamma(2, scale = 2 * x) };
    inverse_gamma_inverse_gamma: { InverseGamma(2, scale = 3) } positive(1.0), f64 = 0.8 ~ { InverseGamma(2, scale = 1 / (2 * x)) };
    inverse_gamma_exponential: { InverseGamma(2, scale = 3) } positive(1.0), f64 = 0.8 ~ { Exponential(mean = 2 * x) };
    inverse_gamma_laplace: { InverseGamma(2, scale = 3) } positive(1.0), f64 = 0.8 ~ { Laplace(0, 2 * x) };
    normal_normal: { Normal(1, 2) } line(0.0, 0.4), f64 = 0.8 ~ { Normal(2 * x + 1, 1.5) };
    normal_log_normal: { Normal(1, 2) } line(0.0, 0.4), f64 = 0.8 ~ { LogNormal(2 * x + 1, 1.5) };
    flat_normal: { Flat } line(0.0, 0.4), f64 = 0.8 ~ { Normal(2 * x + 1, 1.5) };
    flat_log_normal: { Flat } line(0.0, 0.4), f64 = 0.8 ~ { LogNormal(2 * x + 1, 1.5) };
    half_flat_normal: { HalfFlat } positive(0.5), f64 = 0.8 ~ { Normal(0, 2 * x) };
    half_flat_log_normal: { HalfFlat } positive(0.5), f64 = 2.8 ~ { LogNormal(0, 2 * x) };
    exponential_normal: { Exponential(2) } positive(0.5), f64 = 0.8 ~ { Normal(x, 1) };
    truncated_beta: { Beta(2, 3).truncated(0.6..0.9) } between(0.6, 0.9), u64 = 2 ~ { Binomial(9, x) };
    truncated_gamma: { Gamma(2, rate = 3).truncated(4.0..9.0) } between(4.0, 9.0), u64 = 2 ~ { Poisson(x) };
    normal_forty_sds_out: { Normal(0, 1).truncated(40.0..40.2) } between(40.0, 40.2), f64 = 40.0 ~ { Normal(x, 1) };
    exponential_uniform: { Exponential(1) } above(0.8), f64 = 0.8 ~ { Uniform(0, x) };
    pareto_uniform: { Pareto(2, scale = 1) } above(1.0), f64 = 0.8 ~ { Uniform(0, x) };
}

#[test]
fn dirichlet_with_categorical_and_multinomial() {
    model! {
        struct Shares { class: usize, counts: [u64; 3] }
        p ~ Dirichlet([1, 2, 3]);
        observe class ~ Categorical(p);
        observe counts ~ Multinomial(5, p);
    }
    let fit = sampler(&Shares { class: 0, counts: [4, 0, 1] }).update(Shares::p, Gibbs).run().unwrap();
    fit.p.iter().zip([6.0, 2.0, 4.0]).for_each(|(p, count)| assert_mean(p, count / 12.0));
}

#[test]
fn a_broken_stick_is_conjugate_however_it_is_spelt() {
    macro_rules! stick {
        ($v:ident, $p:ident; $($weights:tt)*) => {{
            model! {
                struct Stick { seen: [usize; 4], y: f64 }
                for k in 0..3 {
                    $v[k] ~ Beta(1, 2);
                }
                $($weights)*
                for i in 0..4 {
                    observe seen[i] ~ Categorical($p);
                }
                z ~ Categorical($p);
                // This leaves only z = 2.
                observe y ~ Normal(z, 0.1);
            }
            let data = Stick { seen: [0, 3, 1, 0], y: 2.0 };
            data.sampler().check().unwrap();
            let fit = sampler(&data).update(Stick::$v, Gibbs).run().unwrap();
            assert_method(&fit, "v", Method::Gibbs);
            fit.$v.iter().zip([3.0 / 8.0, 2.0 / 6.0, 2.0 / 5.0]).for_each(|(v, mean)| assert_mean(v, mean));
        }};
    }
    stick!(v, p; let rest[0] = 1; for k in 0..3 { let p[k] = v[k] * rest[k]; let rest[k + 1] = rest[k] * (1 - v[k]); } let p[3] = rest[3];);
    stick!(v, p; for k in 0..4 { let p[k] = (if k < 3 { v[k] } else { 1 }) * product(0..k, |j| 1 - v[j]); });
    stick!(v, p; let p = array(0..4, |k| (if k < 3 { v[k] } else { 1 }) * product(0..k, |j| 1 - v[j])););
}
