//! Data that a model cannot have produced get an error that names the place.

use crate::support::*;
use mcmc_model::prelude::*;
use mcmc_model::{Error, Problem};

model! {
    #[derive(Clone)]
    struct Trial { groups: usize, group: Vec<usize>, x: Vec<Vec<f64>>, sd: f64, failures: Vec<i64> }
    for g in 0..groups {
        a[g] ~ Normal(0, sd);
    }
    for k in 0..2 {
        b[k] ~ Normal(0, 1);
    }
    for i in 0..failures.len() {
        observe failures[i] ~ Binomial(10, logit = a[group[i]] + dot(x[i], b));
    }
}

#[track_caller]
pub fn assert_refused<M: Model>(model: &M, wanted: Problem, words: &str) {
    let error = sampler(model).run().unwrap_err();
    assert!(
        matches!(error, Error::Data { problem, .. } if problem == wanted)
            && error.to_string().contains(words),
        "{error:?}"
    );
}

fn spoilt(spoil: impl FnOnce(&mut Trial)) -> Trial {
    let mut trial = Trial {
        groups: 2,
        group: vec![0, 1, 1],
        x: vec![vec![0.5, 1.0]; 3],
        sd: 1.0,
        failures: vec![2, 5, 7],
    };
    spoil(&mut trial);
    trial
}

#[test]
fn values() {
    assert!(sampler(&spoilt(|_| {})).run().is_ok());
    let whole = "failures[2] = 12 is outside the support of Binomial(n = 10), in \"observe failures[i] ~ Binomial(10, logit = a[group[i]] + dot(x[i], b))\"";
    assert_refused(&spoilt(|t| t.failures[2] = 12), Problem::Support, whole);
    assert_refused(&spoilt(|t| t.failures[0] = -1), Problem::Support, "failures[0] = -1");
    assert_refused(&spoilt(|t| t.x[1][0] = f64::NAN), Problem::NotFinite, "x[1][0] = NaN");
    assert_refused(&spoilt(|t| t.x[2][1] = f64::INFINITY), Problem::NotFinite, "x[2][1] = inf");
    assert_refused(&spoilt(|t| t.sd = 0.0), Problem::Domain, "sd = 0 is not above 0");
}

#[test]
fn lengths_and_indices() {
    assert_refused(
        &spoilt(|t| t.group.truncate(2)),
        Problem::Length,
        "group has length 2, but `for i in 0..failures.len()` reaches index 2",
    );
    assert_refused(
        &spoilt(|t| t.group.push(0)),
        Problem::Length,
        "group has length 4, but the loops that index it end at 3",
    );
    assert_refused(&spoilt(|t| t.failures.clear()), Problem::Length, "has length 3");
    assert_refused(&spoilt(|t| t.x[1].push(0.0)), Problem::Length, "x[1].len() is 3, but b.len() is 2");
    assert_refused(
        &spoilt(|t| t.group = vec![1, 2, 2]),
        Problem::Index,
        "group[1] = 2 is outside a, whose length is 2; indices start at 0",
    );
    assert_refused(&spoilt(|t| t.groups = usize::MAX), Problem::TooLarge, "limit");
}

#[test]
fn definitions() {
    model! {
        struct Pieces { split: usize, ahead: usize, y: Vec<f64>, twice: usize }
        for k in 0..3 {
            x[k] ~ Normal(0, 1);
        }
        for k in split..5 {
            x[k] ~ Normal(x[k - 1 + ahead], 1);
        }
        observe y[0] ~ Normal(x[4], 1);
        observe y[1 - twice] ~ Normal(0, 1);
    }
    let pieces = |split, ahead, twice| Pieces { split, ahead, y: vec![0.0; 2], twice };
    assert!(sampler(&pieces(3, 0, 0)).run().is_ok());
    assert_refused(&pieces(2, 0, 0), Problem::Duplicate, "x[2] is defined twice");
    assert_refused(&pieces(4, 0, 0), Problem::Undefined, "x[3] is read but never defined");
    assert_refused(&pieces(3, 1, 0), Problem::Undefined, "depends on its own value, at k = 3");
    assert_refused(&pieces(3, 0, 1), Problem::Duplicate, "y[0] is observed twice");
}

#[test]
fn vectors() {
    model! {
        struct Classes { p: Vec<f64>, y: usize, counts: Vec<u64>, stray: f64 }
        q ~ Beta(1, 1);
        observe y ~ Categorical(p);
        observe counts ~ Multinomial(5, [q, 1 - q + stray]);
    }
    let classes =
        |p: &[f64], y, counts: &[u64], stray| Classes { p: p.to_vec(), y, counts: counts.to_vec(), stray };
    assert!(sampler(&classes(&[0.5, 0.5], 1, &[2, 3], 0.0)).run().is_ok());
    assert_refused(
        &classes(&[0.5, 0.5], 2, &[2, 3], 0.0),
        Problem::Support,
        "y = 2 is outside the support of Categorical",
    );
    assert_refused(&classes(&[0.5, 0.6], 1, &[2, 3], 0.0), Problem::Domain, "the sum of p = 1.1 is not 1");
    assert_refused(&classes(&[1.5, -0.5], 0, &[2, 3], 0.0), Problem::Domain, "p[1] = -0.5");
    assert_refused(&classes(&[0.5, 0.5], 1, &[2, 2], 0.0), Problem::Support, "the sum of counts = 4");
    assert_refused(&classes(&[0.5, 0.5], 1, &[2, 2, 1], 0.0), Problem::Length, "counts.len() is 3");
    assert_refused(&classes(&[0.5, 0.5], 1, &[2, 3], 0.25), Problem::Domain, "is not 1");
}

#[test]
fn a_flat_prior_with_no_rows_is_improper() {
    model! {
        struct Means { group: Vec<usize>, y: Vec<f64> }
        for g in 0..2 {
            mu[g] ~ Flat;
        }
        for i in 0..y.len() {
            observe y[i] ~ Normal(mu[group[i]], 1);
        }
    }
    let error = sampler(&Means { group: vec![0], y: vec![1.0] }).run().unwrap_err();
    assert!(matches!(&error, Error::Improper { name } if name == "mu[1]"), "{error}");
}

#[test]
fn a_start_is_found_or_the_row_is_named() {
    model! {
        struct Tops { y: Vec<f64>, cap: f64 }
        top ~ Uniform(0, cap);
        for i in 0..y.len() {
            observe y[i] ~ Uniform(0, top);
        }
    }
    assert!(sampler(&Tops { y: vec![1.0, 9990.0], cap: 1e4 }).run().unwrap().top.quantile(0.0) > 9990.0);
    let error = sampler(&Tops { y: vec![1e-9, 20.0], cap: 10.0 }).run().unwrap_err().to_string();
    assert!(error.ends_with("\"observe y[i] ~ Uniform(0, top)\" refused most often, at i = 1"), "{error}");
}

#[test]
fn settings() {
    let trial = spoilt(|_| {});
    for (run, words) in [
        (sampler(&trial).chains(0), "chains"),
        (sampler(&trial).draws(0), "draws"),
        (sampler(&trial).threads(0), "threads"),
        (sampler(&trial).draws(usize::MAX / 2), "memory"),
        (sampler(&trial).init(Trial::b, vec![0.0]), "has 1 values"),
        (sampler(&trial).init(Trial::b, vec![0.0, f64::NAN]), "b[1] = NaN"),
    ] {
        let error = run.run().unwrap_err();
        assert!(matches!(&error, Error::Setting(message) if message.contains(words)), "{error}");
    }
}

#[test]
fn a_scale_that_only_overflow_holds_is_improper() {
    model! {
        struct Two { y: Vec<f64> }
        mu ~ Flat;
        sigma ~ HalfFlat;
        for i in 0..y.len() {
            observe y[i] ~ Normal(mu, sigma);
        }
    }
    assert!(matches!(sampler(&Two { y: vec![1.0, 2.0] }).run(), Err(Error::Improper { .. })));
}

#[test]
fn a_function_of_the_data_must_be_defined() {
    model! {
        struct Dose { x: Vec<f64>, y: Vec<f64>, is_power: bool }
        b ~ Normal(0, 1);
        h ~ HalfNormal(1);
        for i in 0..y.len() {
            observe y[i] ~ Normal(b * if is_power { x[i].powf(h) } else { x[i].ln() }, 1);
        }
    }
    let dose = |is_power| Dose { x: vec![2.0, 0.0], y: vec![1.0, 0.1], is_power };
    checked_fit(&dose(true));
    assert_refused(&dose(false), Problem::NotFinite, "a function of the data is -inf, at i = 1");
}

#[test]
fn corrupt_data_never_panic() {
    use rand::{RngExt, SeedableRng, seq::IndexedRandom};
    let (rng, mut refused) = (&mut rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1), 0);
    for _ in 0..300 {
        let mut trial = spoilt(|_| {});
        for _ in 0..2 {
            let real = *[0.0, -1.0, 1e-320, 1e300, -1e18, f64::NAN, f64::NEG_INFINITY].choose(rng).unwrap();
            let whole = *[0, 1, 3, 10, 1 << 40, usize::MAX].choose(rng).unwrap();
            match rng.random_range(0..7) {
                0 => trial.groups = whole,
                1 => trial.sd = real,
                2 => trial.group.iter_mut().take(1).for_each(|group| *group = whole),
                3 => trial.x.iter_mut().flatten().skip(whole % 5).take(2).for_each(|x| *x = real),
                4 => trial.failures.iter_mut().take(1).for_each(|count| *count = whole as i64),
                5 => trial.x.iter_mut().take(1).for_each(|row| row.resize(whole % 4, 1.0)),
                _ => trial.group.truncate(whole),
            }
        }
        refused += usize::from(sampler(&trial).chains(1).draws(4).warmup(10).run().is_err());
    }
    assert!((100..290).contains(&refused), "{refused} were refused");
}
