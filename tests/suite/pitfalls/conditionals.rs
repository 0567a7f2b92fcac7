//! Conditionals that are easily taken for conjugate, or derived wrongly.

use crate::support::*;
use mcmc_model::prelude::*;
use mcmc_model::{Conditional, Method};

#[test]
fn look_alikes_of_conjugate_pairs() {
    model! {
        struct Cases { y: [f64; 2], times: [f64; 2], pair: [f64; 2], field: [Option<f64>; 2] }
        m ~ Normal(0, 1);
        observe 1.. ~ Normal(m, 1);
        r ~ Gamma(2, rate = 1);
        observe 3.. ~ Exponential(r);
        sd ~ InverseGamma(3, scale = 2);
        for i in 0..2 {
            observe y[i] ~ Normal(0, sd);
            observe times[i] ~ Exponential(r);
        }
        w ~ Wishart(3, scale = [[2, 0], [0, 0.5]]);
        observe pair ~ MultivariateNormal([0, 0], precision = 4 * w);
        observe field ~ MultivariateNormal([1, 3], precision = [[2, -1], [-1, 2]]);
    }
    let fit =
        checked_fit(&Cases { y: [1.0, -2.0], times: [1.0, 2.0], pair: [1.0, 0.5], field: [None, Some(4.0)] });
    assert_moments(&fit.m, (0.9163528206493, 0.786431127571));
    assert_moments(&fit.r, (4.0 / 7.0, 2.0 / 7.0));
    assert_mean(&fit.sd, 1.477941234278);
    fit.w
        .concat()
        .iter()
        .zip([24.0, -16.0, -16.0, 36.0])
        .for_each(|(entry, mean)| assert_mean(entry, mean / 19.0));
    assert_moments(&fit.field[0], (1.5, 0.5f64.sqrt()));
}

#[test]
fn terms_that_only_look_constant() {
    model! {
        struct Cases { hits: u64, y: f64 }
        n ~ Poisson(10);
        observe hits ~ Binomial(n, 0.3);
        t ~ Exponential(1);
        observe y ~ Uniform(0, t);
    }
    let fit = checked_fit(&Cases { hits: 4, y: 1.0 });
    assert_moments(&fit.n, (11.0, 7f64.sqrt()));
    assert_mean(&fit.t, 1.676875028179);
}

#[test]
fn each_child_counts_once_and_in_its_own_units() {
    model! {
        struct Cases { sum: f64, y: [f64; 2], count: u64, times: [f64; 2] }
        m ~ Normal(0, 1);
        let a = m;
        let b = 2 * m;
        observe sum ~ Normal(a + b, 1);
        v ~ InverseGamma(3, scale = 2);
        r ~ Gamma(2, scale = 4);
        observe count ~ Poisson(2 * r);
        hazard ~ Gamma(2, rate = 1);
        observe 3.. ~ Exponential(hazard);
        for i in 0..2 {
            observe y[i] ~ Normal(0, variance = v);
            observe times[i] ~ Exponential(hazard);
        }
    }
    let model = Cases { sum: 3.0, y: [1.0, -2.0], count: 3, times: [1.0, 2.0] };
    let point = CasesPoint { m: 0.3, v: 0.3, r: 0.3, hazard: 0.3 };
    assert_eq!(
        [Cases::m, Cases::v, Cases::r, Cases::hazard].map(|x| model.conditional(x, &[], &point).unwrap()),
        [
            Conditional::Normal { mean: 0.9, precision: 10.0 },
            Conditional::InverseGamma { shape: 4.0, scale: 4.5 },
            Conditional::Gamma { shape: 5.0, rate: 2.25 },
            Conditional::Gamma { shape: 4.0, rate: 7.0 },
        ]
    );
    for fit in [checked_fit(&model), sampler(&model).update(.., Gibbs).run().unwrap()] {
        assert_moments(&fit.m, (0.9, 0.1f64.sqrt()));
        assert_mean(&fit.v, 1.5);
        assert_mean(&fit.r, 20.0 / 9.0);
        assert_mean(&fit.hazard, 4.0 / 7.0);
    }
}

#[test]
fn a_name_does_not_hide_a_second_use() {
    model! {
        struct Named { y: [f64; 2] }
        m ~ Normal(0, 1);
        let sd = (m / 2).exp();
        observe y[0] ~ Normal(m, sd);
        n ~ Normal(0, 1);
        pub let sds[0] = (n / 2).exp();
        observe y[1] ~ Normal(n, sds[0]);
    }
    let model = Named { y: [2.0; 2] };
    let fit = checked_fit(&model);
    for (unknown, draws) in [(Named::m, &fit.m), (Named::n, &fit.n)] {
        assert_eq!(model.conditional(unknown, &[], &NamedPoint { m: 0.3, n: 0.3 }), None);
        assert!(sampler(&model).update(unknown, Gibbs).run().is_err());
        assert_moments(draws, (0.8317641879196, 0.5767429769989));
    }
}

#[test]
fn a_conditional_follows_the_labels_as_they_move() {
    model! {
        struct Rates { y: [u64; 3] }
        for k in 0..3 {
            r[k] ~ Gamma(2, rate = 1);
        }
        for i in 0..3 {
            z[i] ~ DiscreteUniform(0..3);
            observe y[i] ~ Poisson(r[z[i]]);
        }
    }
    let model = Rates { y: [3, 5, 10] };
    let point = RatesPoint { r: vec![1.0; 3], z: vec![2, 0, 1] };
    for (k, shape) in [7.0, 12.0, 5.0].into_iter().enumerate() {
        assert_eq!(model.conditional(Rates::r, &[k], &point), Some(Conditional::Gamma { shape, rate: 2.0 }));
    }
    // The mean of the first row's rate, over the 27 labellings.
    let weighted = (0..27).map(|code| {
        let z = [code % 3, code / 3 % 3, code / 9];
        let gamma =
            |k| (0..3).filter(|&i| z[i] == k).fold((2.0, 1.0), |(a, b), i| (a + model.y[i] as f64, b + 1.0));
        let ln_weight = (0..3).map(gamma).map(|(a, b): (f64, f64)| ln_gamma(a) - a * b.ln()).sum();
        (gamma(z[0]).0 / gamma(z[0]).1, ln_weight)
    });
    let fit = sampler(&model).update(.., Gibbs).run().unwrap();
    assert_mean(&fit.map(|point| point.r[point.z[0] as usize]).unwrap(), moments(weighted).0);
}

#[test]
fn a_site_of_a_field_is_drawn_about_its_own_mean() {
    model! {
        struct Field { x: [Option<f64>; 2] }
        observe x ~ MultivariateNormal([1, 3], precision = [[2, -1], [-1, 2]]);
    }
    let fit = sampler(&Field { x: [None, Some(4.0)] }).update(Field::x, Gibbs).run().unwrap();
    assert_method(&fit, "x", Method::Gibbs);
    assert_moments(&fit.x[0], (1.5, 0.5f64.sqrt()));
}
