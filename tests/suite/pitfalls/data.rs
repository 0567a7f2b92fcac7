//! Gaps, nothing at all, and values that an exact update never evaluates.

use crate::support::*;
use mcmc_model::prelude::*;

#[test]
fn a_gap_is_no_observation_and_leaves_its_neighbour_alone() {
    model! {
        struct Gaps { y: [Option<f64>; 3] }
        m ~ Normal(0, 1);
        for i in 0..3 {
            observe y[i] ~ Normal(m, 1);
        }
    }
    let fit = sampler(&Gaps { y: [Some(1.0), None, Some(3.0)] }).draws(100).run().unwrap();
    assert_eq!(fit.loo().unwrap().pointwise().len(), 2);
    model! {
        struct Pair { y: [Option<f64>; 2] }
        observe y ~ MultivariateNormal([0, 0], covariance = [[1, 0.5], [0.5, 1]]);
        pub let read = [y[0], y[1]];
    }
    for (y, seen) in [([None, Some(2.0)], 1), ([Some(2.0), None], 0)] {
        let fit = checked_fit(&Pair { y });
        assert_eq!(fit.read[seen].probabilities(), [(2.0, 1.0)]);
        assert_moments(&fit.read[1 - seen], (1.0, 0.75f64.sqrt()));
    }
}

#[test]
fn no_observations_have_no_predictions() {
    model! {
        struct Empty { y: Vec<f64> }
        m ~ Normal(2, 3);
        for i in 0..y.len() {
            b[i] ~ Normal(0, 1);
            observe y[i] ~ Normal(m + b[i], 1);
        }
    }
    let model = Empty { y: vec![] };
    let fit = checked_fit(&model);
    for drawn in [fit.predict(&model), model.prior_predictive().seed(1)] {
        let drawn = drawn.run().unwrap();
        assert_eq!((drawn.y.len(), drawn.b.len()), (0, 0));
        assert_moments(&drawn.m, (2.0, 3.0));
    }
    assert_eq!(model.simulate(1).unwrap().1.y, []);
    assert_refused(fit.loo(), &["nothing is observed"]);
}

#[test]
fn counts_beyond_their_trials_are_refused_before_an_exact_update() {
    model! {
        struct Counts { hits: [u64; 2], counts: [u64; 2] }
        p ~ Beta(1, 1);
        for i in 0..2 {
            observe hits[i] ~ Binomial(10, p);
        }
        shares ~ Dirichlet([1, 1]);
        observe counts ~ Multinomial(5, shares);
    }
    for (model, words) in [
        (Counts { hits: [2, 11], counts: [2, 3] }, "hits[1] = 11"),
        (Counts { hits: [2, 10], counts: [2, 2] }, "the sum of counts = 4"),
    ] {
        assert_refused(sampler(&model).run(), &[words]);
        assert_refused(sampler(&model).update(.., Gibbs).run(), &[words]);
    }
}
