//! Data and definitions at the edges: labels out of range, nothing at all, and overlaps.

use crate::data_errors::assert_refused;
use crate::support::*;
use mcmc_model::Problem;
use mcmc_model::prelude::*;

#[test]
fn labels_neither_wrap_nor_clamp() {
    model! {
        struct Labels { class: Vec<i64>, group: Vec<i64>, y: Vec<f64> }
        p ~ Dirichlet([1; 3]);
        for g in 0..3 {
            a[g] ~ Normal(0, 1);
        }
        for i in 0..y.len() {
            observe class[i] ~ Categorical(p);
            observe y[i] ~ Normal(a[group[i]], 1);
        }
    }
    let labels = |class: [i64; 3], group: [i64; 3]| Labels {
        class: class.into(),
        group: group.into(),
        y: vec![0.0; 3],
    };
    assert_refused(
        &labels([1, 2, 3], [0; 3]),
        Problem::Support,
        "class[2] = 3 is outside the support of Categorical(last class = 2); classes start at 0",
    );
    assert_refused(&labels([0, -1, 0], [0; 3]), Problem::Support, "class[1] = -1 is outside");
    assert_refused(
        &labels([0; 3], [1, 2, 3]),
        Problem::Index,
        "group[2] = 3 is outside a, whose length is 3; indices start at 0",
    );
    assert_refused(&labels([0; 3], [0, -1, 0]), Problem::Index, "group[1] = -1 is outside a");
    model! {
        struct Many {}
        z ~ Categorical(array(0..300, |k| k == 299));
    }
    assert!(checked_fit(&Many {}).z.as_slice().iter().all(|&z| z == 299.0));
}

#[test]
fn a_value_that_is_not_finite_is_not_missing() {
    model! {
        struct Gaps { y: Vec<Option<f64>> }
        m ~ Normal(0, 1);
        for i in 0..y.len() {
            observe y[i] ~ Normal(m, 1);
        }
    }
    assert_refused(&Gaps { y: vec![Some(1.0), None, Some(f64::NAN)] }, Problem::NotFinite, "y[2] = NaN");
}

#[test]
fn nothing_is_not_an_error() {
    model! {
        struct Empty { counts: [u64; 4], x: Vec<f64>, y: Vec<f64>, classes: usize }
        p ~ Dirichlet([1; 4]);
        observe counts ~ Multinomial(4, p);
        m ~ Normal(2, 3);
        for k in 0..x.len() {
            b[k] ~ Normal(0, 1);
        }
        pub let total = dot(x, b);
        observe y ~ MultivariateNormal([m; y.len()], covariance = array(0..y.len(), |i| array(0..y.len(), |j| i == j)));
        contrasts ~ Normal(0, 1).sum_to_zero(x.len());
        only ~ Dirichlet([1; classes]);
    }
    let empty = |classes| Empty { counts: [3, 1, 0, 0], x: vec![], y: vec![], classes };
    let fit = checked_fit(&empty(1));
    fit.p.iter().zip([4.0, 2.0, 1.0, 1.0]).for_each(|(p, count)| assert_mean(p, count / 8.0));
    assert_moments(&fit.m, (2.0, 3.0));
    assert_eq!((fit.b.len(), fit.contrasts.len(), fit.total.mean(), fit.only[0].mean()), (0, 0, 0.0, 1.0));
    assert_refused(&empty(0), Problem::Domain, "leaves no classes");
}

#[test]
fn a_declared_size_must_be_the_length() {
    model! {
        struct Sized { n: usize, x: Vec<f64>, y: Vec<f64> }
        b ~ Normal(0, 1);
        for i in 0..n {
            observe y[i] ~ Normal(b * x[i], 1);
        }
    }
    let sized = |n, x, y| Sized { n, x: vec![1.0; x], y: vec![1.0; y] };
    assert_refused(
        &sized(3, 3, 4),
        Problem::Length,
        "y has length 4, but the loops that index it end at 3, in \"for i in 0..n\"",
    );
    assert_refused(&sized(4, 4, 3), Problem::Length, "y has length 3, but `for i in 0..n` reaches index 3");
    assert_refused(&sized(4, 3, 4), Problem::Length, "x has length 3, but `for i in 0..n` reaches index 3");
}

#[test]
fn supports_are_checked_though_no_density_is_evaluated() {
    model! {
        struct Conjugate { count: i64, flip: u64, waiting: f64 }
        rate ~ Gamma(1, rate = 1);
        p ~ Beta(1, 1);
        observe count ~ Poisson(rate);
        observe flip ~ Bernoulli(p);
        observe waiting ~ Gamma(2, rate = rate);
    }
    assert_refused(&Conjugate { count: -1, flip: 0, waiting: 1.0 }, Problem::Support, "count = -1");
    assert_refused(&Conjugate { count: 0, flip: 2, waiting: 1.0 }, Problem::Support, "flip = 2");
    assert_refused(&Conjugate { count: 0, flip: 0, waiting: -1.0 }, Problem::Support, "waiting = -1");
}

#[test]
fn an_empty_range_is_refused() {
    model! {
        struct Ranges { n: usize, high: f64 }
        k ~ DiscreteUniform(0..n);
        x ~ Normal(0, 1).truncated(1.0..high);
    }
    assert_refused(&Ranges { n: 0, high: 2.0 }, Problem::Domain, "the range is empty");
    assert_refused(&Ranges { n: 2, high: 0.5 }, Problem::Domain, "the range is empty");
}

#[test]
fn a_counter_shadows_as_in_rust() {
    model! {
        struct Shadow {}
        k ~ Normal(100, 1);
        for k in 0..2 {
            x[k] ~ Normal(k, 1);
        }
        pub let after = k;
    }
    let fit = checked_fit(&Shadow {});
    [(&fit.x[1], 1.0), (&fit.after, 100.0)].into_iter().for_each(|(draws, mean)| assert_mean(draws, mean));
}

const WEIGHTS: [f64; 2] = [0.25, 0.75];
static COVARIANCE: [[f64; 2]; 2] = [[4.0, 1.0], [1.0, 1.0]];

#[test]
fn constants_pass_whole() {
    model! {
        struct Constants {}
        z ~ Categorical(WEIGHTS);
        x ~ MultivariateNormal([0; WEIGHTS.len()], covariance = COVARIANCE);
    }
    let fit = checked_fit(&Constants {});
    assert_mean(&fit.z, 0.75);
    assert_moments(&fit.x[0], (0.0, 2.0));
}

fn scaled(factor: f64, values: &[f64]) -> Vec<f64> {
    values.iter().map(|value| factor * value).collect()
}

#[test]
fn corrupt_data_of_every_kind_never_panic() {
    use rand::{RngExt, SeedableRng, seq::IndexedRandom};
    model! {
        struct All { sizes: [usize; 4], reals: [f64; 5], edges: Vec<Vec<usize>>, s: Vec<Vec<f64>>, y: Vec<Vec<Option<f64>>>, counts: Vec<u64> }
        sigma ~ InverseWishart(reals[0], scale = s);
        sd ~ HalfCauchy(reals[1]);
        field ~ Icar(sizes[0], edges, sd = sd);
        p ~ Dirichlet([reals[2]; sizes[1]]);
        cuts ~ Subset(0..5, sizes[2]);
        let mean: Vec<f64> = self::scaled(sd, s[0]);
        for i in 0..y.len() {
            z[i] ~ Categorical(p);
            observe y[i] ~ MultivariateNormal(mean, covariance = sigma);
            observe counts[i] ~ Binomial(sizes[3], logit = field[i] + z[i] + segment(cuts, i));
        }
        observe reals[3]..reals[4] ~ StudentT(3, field[0], sd).truncated(-9.0..);
    }
    let (rng, mut refused) = (&mut rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1), 0);
    for round in 0..400 {
        let mut all = All {
            sizes: [3, 2, 2, 6],
            reals: [4.0, 1.0, 1.0, 0.0, 1.0],
            edges: vec![vec![0, 1], vec![1, 2]],
            s: vec![vec![2.0, 0.5], vec![0.5, 1.0]],
            y: vec![vec![Some(1.0), None], vec![Some(0.0); 2], vec![None, Some(2.0)]],
            counts: vec![1, 5, 3],
        };
        for _ in 0..round.min(1 + round % 2) {
            let real =
                *[0.0, -1.0, 1e-320, 1e300, -1e18, 0.5, 7.0, f64::NAN, f64::INFINITY].choose(rng).unwrap();
            let (whole, k) =
                (*[0, 1, 2, 3, 10, 1 << 40, usize::MAX].choose(rng).unwrap(), rng.random_range(0..20));
            match rng.random_range(0..10) {
                0 => all.sizes[k % 4] = whole,
                1 => all.reals[k % 5] = real,
                2 => all.edges.iter_mut().flatten().skip(k % 4).take(1).for_each(|end| *end = whole),
                3 => all.s.iter_mut().flatten().skip(k % 4).take(1).for_each(|entry| *entry = real),
                4 => all.y.iter_mut().flatten().skip(k % 6).take(1).for_each(|y| *y = Some(real)),
                5 => all.counts[k % 3] = whole as u64,
                6 => all.edges.iter_mut().take(1).for_each(|edge| edge.resize(k % 4, 0)),
                7 => all.s.resize(k % 4, vec![1.0; k % 3]),
                8 => all.y.iter_mut().take(1).for_each(|row| row.resize(k % 4, None)),
                _ => all.y.truncate(k % 3),
            }
        }
        let is_refused = sampler(&all).chains(1).draws(4).warmup(10).run().is_err();
        assert!(round > 0 || !is_refused);
        refused += usize::from(is_refused);
    }
    assert!((150..380).contains(&refused), "{refused} were refused");
}
