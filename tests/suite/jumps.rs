//! Models whose dimension varies, against enumeration, closed forms and their own priors.

use crate::support::*;
use mcmc_model::prelude::*;
use mcmc_model::rand::RngExt;
use mcmc_model::{Jump, Method, Models};
use std::f64::consts::TAU;

/// That a size has these log weights, from 0 up: in its moments, and in the chance of each end.
#[track_caller]
fn assert_sizes(draws: &Draws, ln_weights: impl IntoIterator<Item = f64>) {
    let weighted: Vec<(f64, f64)> = (0..).map(f64::from).zip(ln_weights).collect();
    assert_moments(draws, moments(weighted.clone()));
    for end in [0.0, weighted.len() as f64 - 1.0] {
        let chance = moments(weighted.iter().map(|&(k, ln_weight)| (f64::from(k == end), ln_weight))).0;
        if chance > 0.01 {
            assert_mean(&draws.map(|k| f64::from(k == end)), chance);
        }
    }
}

fn poisson(rate: f64, most: u32) -> impl Iterator<Item = f64> {
    (0..=most).map(f64::from).map(move |k| k * rate.ln() - ln_gamma(k + 1.0))
}

/// Each subset of `low..high`, with the log of its chance given its size.
fn subsets(low: usize, high: usize) -> impl Iterator<Item = (Vec<usize>, f64)> {
    (0..1u32 << (high - low)).map(move |bits| {
        let (n, k) = ((high - low) as f64, f64::from(bits.count_ones()));
        (
            (low..high).filter(|t| bits >> (t - low) & 1 == 1).collect(),
            ln_gamma(k + 1.0) + ln_gamma(n - k + 1.0) - ln_gamma(n + 1.0),
        )
    })
}

/// For each set of at most `most` cuts, its log posterior under a Poisson(2) count.
fn cuttings<T>(y: &[T], most: usize, segment: impl Fn(&[T]) -> f64) -> Vec<(Vec<usize>, f64)> {
    let weigh = |(cuts, ln_chance): (Vec<usize>, f64)| {
        let borders = [&[0], &cuts[..], &[y.len()]].concat();
        let evidence: f64 = borders.windows(2).map(|pair| segment(&y[pair[0]..pair[1]])).sum();
        (cuts.clone(), ln_chance + poisson(2.0, cuts.len() as u32).last().unwrap() + evidence)
    };
    subsets(1, y.len()).filter(|(cuts, _)| cuts.len() <= most).map(weigh).collect()
}

fn by_size(sets: &[(Vec<usize>, f64)], most: usize) -> Vec<f64> {
    (0..=most).map(|k| ln_sum(sets.iter().filter(|set| set.0.len() == k).map(|set| set.1))).collect()
}

model! {
    struct Changes { y: Vec<f64>, centre: f64, most: usize }

    k ~ Poisson(2).truncated(0..=most);
    cuts ~ Subset(1..y.len(), k);
    for j in 0..=k {
        v[j] ~ InverseGamma(2, scale = 1);
        mu[j] ~ Normal(centre, variance = 100 * v[j]);
    }
    for t in 0..y.len() {
        let j = segment(cuts, t);
        observe y[t] ~ Normal(mu[j], variance = v[j]);
    }
}

fn changes(centre: f64) -> Changes {
    Changes {
        y: noise(13, 2).iter().zip(0..).map(|(e, t)| centre + 0.7 * e + [0.0, 2.5, 0.5][t / 5]).collect(),
        centre,
        most: 4,
    }
}

#[test]
fn change_points_match_enumeration_integrated_out_or_proposed() {
    for (centre, without) in [(0.0, None), (1e8, None), (0.0, Some(Rule::Collapse))] {
        let model = changes(centre);
        changes(0.0).sampler().without(without).check().unwrap();
        let fit = sampler(&model).without(without).run().unwrap();
        assert_method(&fit, "k", Method::ReversibleJump);
        for name in ["mu", "v"] {
            assert_method(&fit, name, if without.is_none() { Method::Collapsed } else { Method::Gibbs });
        }
        let sets = cuttings(&model.y, 4, |y| ln_normal_evidence(y, centre));
        assert_sizes(&fit.k, by_size(&sets, 4));
        for (at, share) in Draws::inclusion(&fit.cuts) {
            let exact = moments(
                sets.iter().map(|(cuts, weight)| (f64::from(cuts.contains(&(at as usize))), *weight)),
            )
            .0;
            assert!((share - exact).abs() < 0.025, "{share} at {at} is not {exact}");
        }
        let last_mean =
            |cut: usize| model.y[cut..].iter().map(|y| y - centre).sum::<f64>() / ((13 - cut) as f64 + 0.01);
        let given_two = moments(
            sets.iter().filter(|set| set.0.len() == 2).map(|(cuts, weight)| (last_mean(cuts[1]), *weight)),
        );
        assert_mean(&fit.mu[2].given(&fit.k, 2).map(|mu| mu - centre), given_two.0);
    }
}

#[test]
fn a_draw_has_just_the_elements_of_its_size() {
    let model = Changes { most: 20, ..changes(0.0) };
    let fit = model.sampler().seed(1).draws(200).quiet().run().unwrap();
    for (draw, point) in fit.points().unwrap().enumerate() {
        let k = point.k as usize;
        assert_eq!((point.cuts.len(), point.mu.len(), point.v.len()), (k, k + 1, k + 1));
        assert!(point.cuts.is_sorted_by(|a, b| a < b) && model.log_density(&point).is_finite());
        assert!((0..5).all(|j| fit.mu[j].as_slice()[draw].is_nan() == (j > k)));
    }
    let point = fit.points().unwrap().next().unwrap();
    let j = point.cuts.iter().filter(|&&cut| cut <= 7).count();
    assert_close(
        fit.log_likelihood().unwrap()[7].as_slice()[0],
        ln_normal(model.y[7], point.mu[j], point.v[j].sqrt()) - 0.5 * TAU.ln(),
    );
    assert!(fit.predict(&model).run().unwrap().y[0].mean().abs() < 1.0);
    assert_same_draws(
        &model.sampler().quiet().extend(&fit, 56).unwrap(),
        &model.sampler().quiet().extend(&fit, 56).unwrap(),
    );
    let folder = tempfile::tempdir().unwrap();
    fit.report(folder.path().join("page.html")).unwrap();
    let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert!(fit.summary().rows().iter().all(|(name, _)| page.contains(name)));
    assert_refused(model.differentiate(), &["dimension varies"]);
}

#[test]
fn elements_that_are_not_conjugate_are_proposed() {
    model! {
        struct Rates { y: Vec<u64> }
        k ~ Poisson(2);
        cuts ~ Subset(1..y.len(), k);
        for j in 0..k + 1 {
            level[j] ~ StudentT(4, 1, 1);
        }
        for t in 0..y.len() {
            observe y[t] ~ Poisson(level[segment(cuts, t)].exp());
        }
    }
    let model = Rates { y: vec![1, 0, 2, 9, 6, 11, 3, 2] };
    let segment = |y: &[u64]| {
        let joint = |x: f64| {
            (0.375f64 * 0.02).ln() - 2.5 * ((x - 1.0).powi(2) / 4.0).ln_1p()
                + y.iter().map(|&y| y as f64 * x - x.exp()).sum::<f64>()
        };
        ln_sum(grid(-35.0, 5.0, 2000).map(joint))
    };
    let fit = checked_fit(&model);
    assert_sizes(&fit.k, by_size(&cuttings(&model.y, 7, segment), 7));
    assert!(fit.warnings().is_empty(), "{fit}");
}

/// The log marginal likelihood of a regression with standard normal slopes and noise, by one row at a time.
fn regression_evidence(x: &[Vec<f64>], y: &[f64], columns: &[usize]) -> f64 {
    let mut covariance: Vec<Vec<f64>> = (0..y.len())
        .map(|a| {
            (0..y.len())
                .map(|b| f64::from(a == b) + columns.iter().map(|&c| x[a][c] * x[b][c]).sum::<f64>())
                .collect()
        })
        .collect();
    let (mut residuals, mut total) = (y.to_vec(), 0.0);
    for i in 0..y.len() {
        let row = covariance[i].clone();
        total += ln_normal(residuals[i], 0.0, row[i].sqrt());
        for a in i + 1..y.len() {
            residuals[a] -= row[a] / row[i] * residuals[i];
            (0..y.len()).for_each(|b| covariance[a][b] -= row[a] * row[b] / row[i]);
        }
    }
    total
}

fn design() -> (Vec<Vec<f64>>, Vec<f64>) {
    let x: Vec<Vec<f64>> = noise(15 * 5, 3).chunks(5).map(<[f64]>::to_vec).collect();
    let y = x.iter().zip(noise(15, 4)).map(|(x, e)| 0.8 * x[0] + 0.6 * x[2] + e).collect();
    (x, y)
}

#[test]
fn the_order_of_a_regression_matches_its_closed_form() {
    model! {
        struct Order { x: Vec<Vec<f64>>, y: Vec<f64>, most: usize }
        k ~ DiscreteUniform(0..=most);
        for j in 0..k {
            b[j] ~ Normal(0, 1);
        }
        for i in 0..y.len() {
            observe y[i] ~ Normal(dot(b, x[i][..k]), 1);
        }
    }
    let (x, y) = design();
    let exact: Vec<_> = (0..=5).map(|k| regression_evidence(&x, &y, &(0..k).collect::<Vec<_>>())).collect();
    let model = Order { x, y, most: 5 };
    let fit = checked_fit(&model);
    assert_method(&fit, "b", Method::Collapsed);
    assert_sizes(&fit.k, exact.clone());
    assert_sizes(&sampler(&model).without(Rule::ALL).run().unwrap().k, exact.clone());
    assert_sizes(&sampler(&model).update(Order::k, Gibbs).run().unwrap().k, exact);
}

#[test]
fn variables_are_selected_as_enumeration_says() {
    model! {
        struct Select { x: Vec<Vec<f64>>, y: Vec<f64> }
        k ~ DiscreteUniform(0..=5);
        chosen ~ Subset(0..5, k);
        for j in 0..k {
            b[j] ~ Normal(0, 1);
        }
        for i in 0..y.len() {
            observe y[i] ~ Normal(sum(0..k, |j| b[j] * x[i][chosen[j]]), 1);
        }
    }
    let (x, y) = design();
    let sets: Vec<_> = subsets(0, 5)
        .map(|(set, ln_chance)| (set.clone(), ln_chance + regression_evidence(&x, &y, &set)))
        .collect();
    let model = Select { x, y };
    for without in [None, Some(Rule::Collapse)] {
        let fit = sampler(&model).without(without).run().unwrap();
        assert_sizes(&fit.k, by_size(&sets, 5));
        let has_second = fit.map(|point| f64::from(point.chosen.contains(&2))).unwrap();
        assert_mean(
            &has_second,
            moments(sets.iter().map(|(set, weight)| (f64::from(set.contains(&2)), *weight))).0,
        );
    }
}

#[test]
fn the_size_of_a_mixture_matches_a_sum_over_labels() {
    model! {
        struct Mixture { y: Vec<f64> }
        k ~ DiscreteUniform(1..=4);
        w ~ Dirichlet([2; k]);
        mu ~ Normal(0, 3).ordered(k);
        for i in 0..y.len() {
            latent z[i] ~ Categorical(w);
            observe y[i] ~ Normal(mu[z[i]], 1);
        }
    }
    let model = Mixture { y: vec![-2.5, -1.5, 0.2, 2.0, 3.1] };
    let evidence = |k: usize| {
        let labelled = |code: usize| {
            let component = |c: usize| {
                let own: Vec<f64> =
                    (0..5).filter(|&i| code / k.pow(i as u32) % k == c).map(|i| model.y[i]).collect();
                ln_gamma(2.0 + own.len() as f64)
                    + regression_evidence(&vec![vec![3.0]; own.len()], &own, &[0])
            };
            (0..k).map(component).sum::<f64>() + ln_gamma(2.0 * k as f64) - ln_gamma(2.0 * k as f64 + 5.0)
        };
        ln_sum((0..k.pow(5)).map(labelled))
    };
    let fit = checked_fit(&model);
    assert_sizes(&fit.k.map(|k| k - 1.0), (1..=4).map(evidence));
    assert!(fit.points().unwrap().all(|point| (point.w.iter().sum::<f64>() - 1.0).abs() < 1e-9
        && point.mu.is_sorted()
        && model.log_density(&point).is_finite()));
}

#[test]
fn with_no_data_each_kind_of_jump_returns_the_prior() {
    model! {
        struct Priors { n: usize }
        spread ~ LogNormal(0, 0.5);
        free ~ Poisson(2).truncated(0..=3);
        for j in 0..free {
            a[j] ~ Normal(0, spread * (free + j));
            b[j] ~ Uniform(j, j + 1);
            p[j] ~ Dirichlet([spread, 2]);
        }
        sorted ~ Poisson(2).truncated(0..=3);
        c ~ Gamma(2, rate = spread).ordered(sorted);
        members ~ Poisson(2).truncated(0..=n);
        d ~ Subset(0..n, members);
        parts ~ Poisson(2).truncated(0..=3);
        for i in 0..=parts {
            e[i] ~ Dirichlet([3; parts + 1]);
        }
        for g in 0..2 {
            each[g] ~ Poisson(2).truncated(0..=3);
            for j in 0..each[g] {
                f[g][j] ~ Normal(if j == 0 { 0 } else { f[g][j - 1] }, spread);
            }
        }
    }
    for without in [&Rule::ALL[..], &[Rule::Prior]] {
        let fit = sampler(&Priors { n: 3 }).without(without.to_vec()).run().unwrap();
        for size in [&fit.free, &fit.sorted, &fit.members, &fit.parts, &fit.each[0], &fit.each[1]] {
            assert_sizes(size, poisson(2.0, 3));
        }
        assert_moments(&fit.spread.map(f64::ln), (0.0, 0.5));
        assert_mean(&fit.b[1], 1.5);
        assert_mean(&fit.d[0].given(&fit.members, 2), 1.0 / 3.0);
        assert_moments(&fit.e[1][0].given(&fit.parts, 1), (0.5, f64::sqrt(1.0 / 28.0)));
        assert_mean(
            &Draws::combine([&fit.c[0], &fit.spread], |[c, rate]| c * rate).given(&fit.sorted, 2),
            1.25,
        );
    }
}

#[test]
fn reading_an_absent_element_has_zero_density() {
    model! {
        struct Second { y: f64 }
        k ~ DiscreteUniform(0..=4);
        for j in 0..k {
            b[j] ~ Normal(0, 1);
        }
        observe y ~ Normal(b[1], 1);
    }
    let fit = sampler(&Second { y: 1.0 }).run().unwrap();
    assert_sizes(&fit.k.map(|k| k - 2.0), [0.0; 3]);
    assert_moments(&fit.b[1], (0.5, 0.5f64.sqrt()));
    assert!(fit.to_string().contains("an index its array"), "{fit}");
}

#[test]
fn a_size_with_no_upper_end_is_never_cut_short() {
    model! {
        struct Many { total: f64 }
        k ~ Poisson(3);
        for j in 0..k {
            b[j] ~ Normal(1, 0.1);
        }
        observe total ~ Normal(sum(0..k, |j| b[j]), 1);
    }
    let exact = poisson(3.0, 80)
        .zip(0..)
        .map(|(prior, k)| prior + ln_normal(45.0, f64::from(k), (1.0 + 0.01 * f64::from(k)).sqrt()));
    assert_sizes(&sampler(&Many { total: 45.0 }).draws(1000).run().unwrap().k, exact);
    let folder = tempfile::tempdir().unwrap();
    assert_refused(
        sampler(&Many { total: 45.0 }).checkpoint(folder.path().join("fit")).run(),
        &["k reached 16", "upper end"],
    );
}

#[test]
fn hyperpriors_over_segments_calibrate() {
    model! {
        struct Shared { y: Vec<f64>, time: Vec<f64> }
        rate ~ Gamma(4, rate = 2);
        level ~ Normal(0, 1);
        sd ~ LogNormal(-1, 0.3);
        k ~ Binomial(4, rate / (2 + rate));
        cuts ~ Subset(0..10, k);
        for j in 0..=k {
            mu[j] ~ Normal(level, rate);
        }
        for t in 0..y.len() {
            observe y[t] ~ Normal(mu[segment(cuts, time[t])], sd);
        }
    }
    let model = Shared { y: vec![0.0; 12], time: (0..12).map(|t| f64::from(t * 7 % 12) * 0.8).collect() };
    let calibration = model.sampler().seed(1).chains(1).warmup(100).draws(100).calibrate(200).unwrap();
    assert!(calibration.failures().is_empty(), "{calibration}");
}

/// Models of weights 1, 3 and 1: the second splits the first's number in two, and the third takes its exponential.
fn split(ln_jacobian: f64, sign: f64) -> Models<'static> {
    let normal = |x: f64, mean, sd| ln_normal(x, mean, sd) - 0.5 * TAU.ln();
    let one = move || LogDensity::new(1, move |x| normal(x[0], 1.0, 0.5));
    let two = LogDensity::new(2, move |x| 3f64.ln() + normal(x[0], 0.0, 1.0) + normal(x[1], 2.0, 0.7));
    let split = Jump::new(
        (0, 1),
        |x| vec![x[0] - x[1], x[0] + x[1]],
        move |x| vec![(x[0] + x[1]) / 2.0, sign * (x[1] - x[0]) / 2.0],
        move |_| ln_jacobian,
    );
    let split = split
        .auxiliary(|_, rng| vec![rng.sample(rand_distr::StandardNormal)], move |_, u| normal(u[0], 0.0, 1.0));
    let bounded = LogDensity::new(1, |x| -x[0]).bound(0, 0.0..);
    Models::new([one(), two, bounded]).jump(split).jump(Jump::new(
        (0, 2),
        |x| vec![x[0].exp()],
        |x| vec![x[0].ln()],
        |x| x[0],
    ))
}

#[test]
fn a_users_jumps_find_each_models_weight() {
    let models = split(2f64.ln(), 1.0);
    let fit = models.sampler().seed(1).draws(4000).quiet().run().unwrap();
    assert_sizes(&fit.model, [0.0, 3f64.ln(), 0.0]);
    assert_moments(&fit.x[1][1], (2.0, 0.7));
    assert_mean(&fit.x[2][0], 1.0);
    assert_same_draws(
        &models.sampler().quiet().extend(&fit, 10).unwrap(),
        &models.sampler().seed(1).draws(4010).quiet().run().unwrap(),
    );
}

#[test]
fn a_wrong_jump_is_refused() {
    assert_refused(
        split(0.0, 1.0).sampler().run(),
        &["model 0 to model 1", "Jacobian is 0.6931, not 0.0000"],
    );
    assert_refused(split(2f64.ln(), -1.0).sampler().run(), &["its inverse gives"]);
    let same = |ends| Jump::new(ends, <[f64]>::to_vec, <[f64]>::to_vec, |_| 0.0);
    let models = || Models::new([1, 2].map(|size| LogDensity::new(size, |x| -x[0] * x[0])));
    assert_refused(models().sampler().run(), &["no jumps lead from model 0 to model 1"]);
    assert_refused(models().jump(same((0, 1))).sampler().run(), &["as many numbers"]);
    assert_refused(models().jump(same((0, 2))).sampler().run(), &["no model 2"]);
}

#[test]
fn a_size_has_room_for_its_prior_and_for_what_the_data_need() {
    model! {
        struct Far { y: f64, most: usize }
        k ~ DiscreteUniform(0..=most);
        for j in 0..k {
            latent b[j] ~ Normal(0, 1);
        }
        observe y ~ Normal((k - 5) * (k - 90) / 30, 3);
    }
    let ln_weights = || (0..=100).map(f64::from).map(|k| ln_normal(0.0, (k - 5.0) * (k - 90.0) / 30.0, 3.0));
    let fit = sampler(&Far { y: 0.0, most: 100 }).draws(1000).parallel_tempering().run().unwrap();
    assert_sizes(&fit.k, ln_weights());
    let found = fit.ln_marginal_likelihood().unwrap();
    assert!(
        (found.value - (ln_sum(ln_weights()) - 101f64.ln() - 0.5 * TAU.ln())).abs()
            < 4.0 * found.standard_error
    );
    assert_refused(sampler(&Far { y: 0.0, most: 100_000 }).parallel_tempering().run(), &["whole prior of k"]);

    model! {
        struct Caught { y: u64 }
        k ~ Poisson(2);
        for j in 0..k {
            b[j] ~ Normal(0, 1);
        }
        observe y ~ Binomial(k, 0.5);
    }
    assert_moments(&checked_fit(&Caught { y: 40 }).k, (41.0, 1.0));
}

#[test]
fn a_wide_prior_on_a_size_keeps_its_far_values() {
    model! {
        struct Wide { y: f64 }
        k ~ DiscreteUniform(0..600);
        for j in 0..k {
            b[j] ~ Normal(0, 1);
        }
        observe y ~ Normal((k - 20) * (k - 400) / 400, 15);
    }
    let exact =
        moments((0..600).map(f64::from).map(|k| (k, ln_normal(0.0, (k - 20.0) * (k - 400.0) / 400.0, 15.0))));
    assert_moments(&sampler(&Wide { y: 0.0 }).omit(Wide::b).run().unwrap().k, exact);
    let prior = Wide { y: 0.0 }.prior_predictive().draws(200).seed(1).run().unwrap();
    let sizes_past = |j: usize| prior.k.as_slice().iter().filter(|&&k| k > j as f64).count();
    assert_eq!(prior.b[500].as_slice().iter().filter(|b| !b.is_nan()).count(), sizes_past(500));
    assert_refused(
        sampler(&Wide { y: 0.0 }).gibbs(Wide::b, |_, point, _| point.b.clone()).run(),
        &["dimension varies"],
    );
}

#[test]
fn an_autoregression_reads_only_the_lags_that_there_are() {
    model! {
        struct Lags { y: Vec<f64> }
        k ~ DiscreteUniform(0..=3);
        for j in 0..k {
            a[j] ~ Normal(0, 1);
        }
        for t in 0..y.len() {
            observe y[t] ~ Normal(sum(0..k.min(t), |j| a[j] * y[t - 1 - j]), 1);
        }
    }
    let y = vec![1.0, 1.5, 0.2, -1.4, -1.9, -0.1, 1.6];
    let x: Vec<Vec<f64>> =
        (0..7).map(|t| (0..3).map(|j| if j < t { y[t - 1 - j] } else { 0.0 }).collect()).collect();
    let exact: Vec<_> = (0..=3).map(|k| regression_evidence(&x, &y, &(0..k).collect::<Vec<_>>())).collect();
    assert_sizes(&sampler(&Lags { y }).run().unwrap().k, exact);
}

#[test]
fn room_that_nothing_asked_for_is_given_up_if_it_does_not_bind() {
    model! {
        struct Fading {}
        rate ~ Gamma(2, rate = 1);
        k ~ Poisson(rate);
        for j in 0..k {
            b[j] ~ Normal(0, 0.1f64.powf(j));
        }
    }
    assert_moments(&sampler(&Fading {}).run().unwrap().k, (2.0, 2.0));
}
