//! Small cases of the kinds that other systems have got wrong. The decimals are mpmath's.

use crate::support::*;
use mcmc_model::prelude::*;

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

#[test]
fn generators_hold_at_extreme_arguments() {
    model! {
        struct Extremes {}
        p ~ Beta(1e-308, 3e-308);
        far ~ Normal(0, 1).truncated(-101..-100);
        wide ~ InverseGaussian(1e8, 2.25);
        wider ~ InverseGaussian(1e20, 1);
        many ~ Poisson(1e15);
        rare ~ Binomial(16_000_000, 3e-10);
    }
    let drawn = Extremes {}.prior_predictive().seed(1).draws(20_000).run().unwrap();
    assert_mean(&drawn.p.map(|p| f64::from(p < 0.5)), 0.75);
    assert_mean(&drawn.far, -100.009998001);
    assert_mean(&drawn.wide.map(|x| f64::from(x <= 1.0)), 0.133614405544);
    assert_mean(&drawn.wider.map(|x| f64::from(x <= 1.0)), 0.3173105078629);
    assert_moments(&drawn.many.map(|n| (n - 1e15) / 1e15f64.sqrt()), (0.0, 1.0));
    assert_mean(&drawn.rare.map(|n| f64::from(n == 0.0)), 0.9952115015894);
}

#[test]
fn a_label_among_300_classes_does_not_wrap() {
    model! {
        struct Classes {}
        z ~ Categorical(array(0..300, |k| k == 299));
    }
    assert_eq!(sampler(&Classes {}).draws(10).run().unwrap().z.probabilities(), [(299.0, 1.0)]);
}

#[test]
fn a_long_chain_of_unknowns_needs_no_deep_stack() {
    model! {
        struct Walk { steps: usize }
        latent x[0] ~ Normal(0, 1);
        for t in 1..steps {
            latent x[t] ~ Normal(x[t - 1], 1);
        }
        pub let fourth = x[3];
    }
    assert_moments(&sampler(&Walk { steps: 100_000 }).chains(2).draws(400).run().unwrap().fourth, (0.0, 2.0));
}
