//! The updates on closures, and those that users supply, through both interfaces.

use crate::support::*;
use crate::updates::updates;
use mcmc_model::prelude::*;
use mcmc_model::{Choice, Closure, Context, Generator, Method, Update, Warning};
use rand::RngExt;
use rand_distr::{Beta, Binomial, StandardNormal};

const RHO: f64 = 0.8;

fn normal(rng: &mut Generator) -> f64 {
    rng.sample(StandardNormal)
}

/// A walk that tunes its own size, written as a user would.
#[derive(Clone)]
struct Uniform([f64; 1]);

impl Update for Uniform {
    const IS_UNCONSTRAINED: bool = true;

    fn step(&mut self, x: &mut [f64], chain: &mut Context) -> f64 {
        let proposal: Vec<f64> =
            x.iter().map(|x| x + self.0[0] * chain.rng().random_range(-1.0..1.0)).collect();
        chain.metropolis(x, &proposal, 0.0)
    }

    fn adapt(&mut self, _: &[f64], acceptance: f64, rate: f64) {
        self.0[0] *= (rate * (acceptance - 0.3)).exp();
    }

    fn state(&self) -> Vec<f64> {
        self.0.into()
    }

    fn restore(&mut self, state: Vec<f64>) {
        self.0.copy_from_slice(&state);
    }
}

/// Every update that suits any target.
fn all_updates() -> Vec<(Choice, Method)> {
    let step = |x: &mut [f64], rng: &mut Generator| x.iter_mut().for_each(|x| *x += 0.7 * normal(rng));
    let drift = |x: &mut [f64], rng: &mut Generator| {
        x.iter_mut().for_each(|x| *x = 0.5 * *x + 0.4 + 0.8 * normal(rng))
    };
    let ln_drift = |to: &[f64], from: &[f64]| {
        to.iter().zip(from).map(|(to, from)| ln_normal(*to, 0.5 * from + 0.4, 0.8)).sum()
    };
    let cauchy = |x: &mut [f64], rng: &mut Generator| x.fill_with(|| normal(rng) / normal(rng));
    let own: [Choice; 6] = [
        Metropolis::symmetric(step).into(),
        Metropolis::symmetric(step).component_wise().into(),
        Metropolis::hastings(drift, ln_drift).into(),
        Metropolis::hastings(drift, ln_drift).component_wise().into(),
        Metropolis::independence(cauchy, |x| x.iter().map(|x| -(x * x).ln_1p()).sum()).into(),
        Uniform([20.0]).into(),
    ];
    updates().into_iter().chain(own.map(|update| (update, Method::Supplied))).collect()
}

fn correlated() -> LogDensity<'static> {
    LogDensity::with_gradient(2, |x, gradient| {
        (0..2).for_each(|k| gradient[k] = (RHO * x[1 - k] - x[k]) / (1.0 - RHO * RHO));
        0.5 * (x[0] * gradient[0] + x[1] * gradient[1])
    })
}

model! {
    struct Pair {}
    x ~ Normal(0, 1);
    y ~ Normal(RHO * x, variance = 1 - RHO * RHO);
}

#[track_caller]
fn assert_correlated(x: &Draws, y: &Draws) {
    [x, y].iter().for_each(|draws| assert_moments(draws, (0.0, 1.0)));
    assert_mean(&Draws::combine([x, y], |[x, y]| x * y), RHO);
}

#[test]
fn each_update_finds_a_correlated_target_through_both_interfaces() {
    for (update, method) in all_updates() {
        let fit =
            correlated().sampler().seed(1).draws(4000).quiet().update(.., update.clone()).run().unwrap();
        assert_correlated(&fit[0], &fit[1]);
        let step = &fit.plan().steps()[0];
        assert!(
            step.method == method
                && (step.acceptance - fit.acceptance().mean()).abs() < 1e-9
                && step.acceptance > 0.1,
            "{step:?}"
        );
        let fit = sampler(&Pair {}).update((Pair::x, Pair::y), update).run().unwrap();
        assert_correlated(&fit.x, &fit.y);
        assert_method(&fit, "y", method);
    }
}

#[test]
fn each_update_finds_a_bounded_target_through_both_interfaces() {
    model! {
        struct Bounded {}
        x ~ Gamma(3, rate = 4);
        y ~ Beta(2, 3);
        z ~ Normal(0, 1).truncated(..0.5);
    }
    let check = |[x, y, z]: [&Draws; 3]| {
        assert_moments(x, (0.75, 3f64.sqrt() / 4.0));
        assert_moments(y, (0.4, 0.2));
        assert_moments(z, quadrature(-8.0, 0.5, |z| -0.5 * z * z));
    };
    let ln_density = |x: &[f64]| {
        assert!(x[0] > 0.0 && x[1] > 0.0 && x[1] < 1.0 && x[2] < 0.5, "{x:?} is out of bounds");
        2.0 * x[0].ln() - 4.0 * x[0] + x[1].ln() + 2.0 * (1.0 - x[1]).ln() - 0.5 * x[2] * x[2]
    };
    let with_gradient = LogDensity::with_gradient(3, |x, gradient| {
        gradient.copy_from_slice(&[2.0 / x[0] - 4.0, 1.0 / x[1] - 2.0 / (1.0 - x[1]), -x[2]]);
        ln_density(x)
    });
    let targets = [LogDensity::new(3, ln_density), with_gradient]
        .map(|target| target.bound(0, 0.0..).bound(1, 0.0..1.0).bound(2, ..0.5));
    for (update, _) in all_updates() {
        for target in &targets {
            let fit = target.sampler().seed(1).draws(3000).quiet().update(.., update.clone()).run().unwrap();
            check([&fit[0], &fit[1], &fit[2]]);
        }
        let fit = sampler(&Bounded {}).update(.., update).run().unwrap();
        check([&fit.x, &fit.y, &fit.z]);
    }
}

#[test]
fn hit_and_run_fills_a_thin_triangle() {
    let triangle = LogDensity::new(2, |x| {
        if x[0] > 0.0 && x[1] > 0.0 && x[0] + 100.0 * x[1] < 1.0 { 0.0 } else { f64::NEG_INFINITY }
    });
    let fit = triangle.sampler().seed(1).draws(4000).quiet().update(.., HitAndRun).run().unwrap();
    assert_moments(&fit[0], (1.0 / 3.0, 18f64.sqrt().recip()));
    assert_mean(&fit[1], 1.0 / 300.0);
}

#[test]
fn conditionals_scan_in_order_or_at_random_beside_other_updates() {
    let given = |other: f64, rng: &mut Generator| RHO * other + (1.0 - RHO * RHO).sqrt() * normal(rng);
    let (unknown, known) = (LogDensity::unknown(2), correlated());
    let first = |target| {
        LogDensity::sampler(target)
            .seed(1)
            .draws(8000)
            .quiet()
            .gibbs(0, move |x, rng| x[0] = given(x[1], rng))
    };
    let both = first(&unknown).gibbs(1, move |x, rng| x[1] = given(x[0], rng));
    for sampler in [
        both.clone(),
        both.clone().random_scan(),
        first(&known),
        first(&known).update(1, Langevin::default()).random_scan(),
    ] {
        let fit = sampler.run().unwrap();
        assert_correlated(&fit[0], &fit[1]);
    }
    // In order, each coordinate is an autoregression of ρ². At random, it stays put in a quarter of the sweeps.
    let lagged = |fit: &Fit<Closure>, of: fn(&[f64]) -> f64| {
        Draws::from_chains(fit[0].as_slice().chunks(2).map(of).collect(), 4)
    };
    assert_mean(&lagged(&both.clone().every_sweep().run().unwrap(), |pair| pair[0] * pair[1]), RHO * RHO);
    assert_mean(
        &lagged(&both.every_sweep().random_scan().run().unwrap(), |pair| f64::from(pair[0] == pair[1])),
        0.25,
    );

    let on_model = || sampler(&Pair {}).gibbs(Pair::x, move |_, point, rng| given(point.y, rng));
    for sampler in
        [on_model(), on_model().gibbs(Pair::y, move |_, point, rng| given(point.x, rng)).random_scan()]
    {
        let fit = sampler.run().unwrap();
        assert_method(&fit, "x", Method::SuppliedGibbs);
        assert_correlated(&fit.x, &fit.y);
    }
}

/// Rao's genetic linkage counts, as in Tanner and Wong (1987).
#[test]
fn a_users_two_steps_augment_the_data() {
    model! {
        struct Linkage { y: [u64; 4] }
        t ~ Uniform(0, 1);
        observe y ~ Multinomial(197, [(2 + t) / 4, (1 - t) / 4, (1 - t) / 4, t / 4]);
    }
    let impute = |n: u64, t: f64, rng: &mut Generator| rng.sample(Binomial::new(n, t / (2.0 + t)).unwrap());
    let draw = |y: &[u64; 4], z: u64, rng: &mut Generator| {
        rng.sample(Beta::new((z + y[3] + 1) as f64, (y[1] + y[2] + 1) as f64).unwrap())
    };
    let (y, exact) = (
        [125, 18, 20, 34],
        quadrature(0.0, 1.0, |t| 125.0 * (2.0 + t).ln() + 38.0 * (1.0 - t).ln() + 34.0 * t.ln()),
    );
    let model = Linkage { y };
    let augmented = sampler(&model).augment(
        Linkage::t,
        move |data, point, rng| impute(data.y[0], point.t, rng),
        move |data, _, z, rng| draw(&data.y, z, rng),
    );
    assert_moments(&augmented.clone().run().unwrap().t, exact);
    assert!(augmented.chains(1).draws(200).calibrate(100).unwrap().failures().is_empty());
    let target = LogDensity::unknown(1).bound(0, 0.0..1.0);
    let sampler = target.sampler().seed(1).quiet().augment(
        0,
        move |x, rng| impute(y[0], x[0], rng),
        move |x, z, rng| x[0] = draw(&y, z, rng),
    );
    assert_moments(&sampler.run().unwrap()[0], exact);
}

#[test]
fn a_closure_is_seeded_extended_saved_and_reported_as_a_model_is() {
    let (target, folder) = (correlated().bound(1, -9.0..9.0).names(["a", "b"]), tempfile::tempdir().unwrap());
    for (update, _) in all_updates() {
        let sampler = target.sampler().seed(1).chains(2).quiet().update(.., update);
        let (start, whole) =
            (sampler.clone().threads(1).draws(30).run().unwrap(), sampler.clone().draws(100).run().unwrap());
        start.save(folder.path().join("fit")).unwrap();
        assert_same_draws(
            &sampler.extend(&Fit::load(folder.path().join("fit")).unwrap(), 70).unwrap(),
            &whole,
        );
    }
    let fit = target.sampler().seed(1).run().unwrap();
    assert_eq!(
        (fit.plan().step_for("b").unwrap().method, &fit.summary().rows()[1].0[..]),
        (Method::Nuts, "b")
    );
    fit.write_zarr(folder.path().join("zarr")).unwrap();
    #[cfg(feature = "report")]
    fit.report(folder.path().join("page")).unwrap();
}

#[test]
fn a_run_goes_on_until_it_is_precise() {
    let target = correlated();
    let product = |fit: &Fit<Closure>| Draws::combine([&fit[0], &fit[1]], |[x, y]| x * y);
    let found = product(&target.sampler().seed(1).quiet().run_until(0.005, product).unwrap()).estimate();
    assert!((0.003..=0.005).contains(&found.standard_error) && (found.value - RHO).abs() < 0.02, "{found}");
    assert_refused(sampler(&Pair {}).run_until(1e-9, |fit| fit.x.clone()), &["ask for less precision"]);
}

#[test]
fn mistakes_are_errors() {
    let flat = |size| LogDensity::new(size, |x| -x[0] * x[0]);
    assert_refused(flat(0).sampler().run(), &["at least 1 coordinate"]);
    assert_refused(flat(1).bound(1, 0.0..).sampler().run(), &["coordinate 1"]);
    assert_refused(flat(2).names(["a", "=b"]).sampler().run(), &["2 different names"]);
    assert_refused(flat(1).sampler().update(0..9, HitAndRun).run(), &["below 1"]);
    assert_refused(flat(1).sampler().update(0, Gibbs).run(), &["supply a conditional"]);
    assert_refused(flat(1).bound(0, 0.0..).sampler().init([-1.0]).run(), &["inside the bounds"]);
    assert_refused(
        flat(1).sampler().update(0, MultipleTry { tries: 0, ..MultipleTry::default() }).run(),
        &["tries"],
    );
    assert_refused(flat(1).sampler().gibbs(0, |x, _| x[0] = f64::NAN).run(), &["coordinate 0", "NaN"]);
    assert_refused(LogDensity::unknown(1).sampler().run(), &["needs a conditional"]);
    assert_refused(LogDensity::new(1, |_| f64::NAN).sampler().run(), &["give one to `init`"]);
    assert_refused(
        sampler(&Pair {}).gibbs(Pair::x, |_, _, _| f64::INFINITY).run(),
        &["x = inf", "outside its support"],
    );

    let fit = LogDensity::new(1, |x| x[0].ln() - x[0]).sampler().seed(1).quiet().run().unwrap();
    assert_mean(&fit[0], 2.0);
    assert_eq!(fit.warnings(), [Warning::InvalidValues(vec!["the log density".into()])]);
}

/// With few tries, reference points that are drawn from the wrong end bias the tails by a few per cent.
#[test]
fn multiple_tries_are_exact_over_a_long_run() {
    let target = LogDensity::new(1, |x| -x[0].abs());
    let sampler = target.sampler().seed(1).draws(200_000).every_sweep().quiet();
    let fit = sampler.update(.., MultipleTry { tries: 2, target_acceptance: 0.6 }).run().unwrap();
    assert_mean(&fit[0].map(f64::abs), 1.0);
}

#[test]
fn a_very_short_warm_up_ends_and_a_chain_that_stays_at_one_is_stuck() {
    let normal = LogDensity::with_gradient(2, |x, slope| {
        slope.iter_mut().zip(x).for_each(|(slope, x)| *slope = -x);
        -0.5 * (x[0] * x[0] + x[1] * x[1])
    });
    for warmup in 0..4 {
        assert!(normal.sampler().warmup(warmup).draws(20).seed(1).quiet().run().unwrap()[0].sd() > 0.0);
    }
    let walled = LogDensity::new(1, |x| if x[0] < 2.0 { 0.0 } else { f64::NEG_INFINITY });
    let leap = Metropolis::symmetric(|x, _| x[0] += 5.0);
    let fit = walled.sampler().init([1.0]).update(.., leap).seed(1).quiet().run().unwrap();
    assert!(matches!(fit.warnings(), [mcmc_model::Warning::Stuck(_), ..]));
}
