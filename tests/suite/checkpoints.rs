//! Saving, resuming, extending, streaming and merging.

use crate::support::*;
use mcmc_model::prelude::*;
use mcmc_model::{Sampler, Saved};
use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

model! {
    struct Groups { y: Vec<u64>, t: Vec<f64> }
    mu ~ Normal(0, 1);
    sd ~ HalfNormal(1);
    for i in 0..y.len() {
        a[i] ~ Normal(mu, sd);
        observe y[i] ~ Binomial(5, logit = a[i]);
        latent z[i] ~ Bernoulli(0.3);
        observe t[i] ~ Normal(mu + z[i], 1);
    }
    pub let odds = mu.exp();
}

fn groups() -> Groups {
    Groups { y: vec![0, 3, 5, 2], t: vec![0.1, 1.5, -0.4, 0.9] }
}

model! {
    struct Mean { y: f64 }
    mu ~ StudentT(3, 0, 1);
    observe y ~ Normal(mu, 1);
}

/// A plan for each kind of kernel.
fn plans(model: &Groups) -> [Sampler<'_, Groups>; 7] {
    let base = || sampler(model).chains(2);
    [
        base(),
        base().update(Groups::a, Rule::NonCentre),
        base().update(Groups::a, Rule::LaplaceProposal),
        base().update(Groups::a, Rule::Augment),
        base().update(Groups::a, Independence),
        base().update(Groups::a, RandomWalk::joint()).update(Groups::sd, RandomWalk::default()),
        base().without(Rule::ALL),
    ]
}

#[test]
fn a_chain_goes_on_exactly_from_its_saved_state() {
    let (model, folder) = (groups(), tempfile::tempdir().unwrap());
    for (number, plan) in plans(&model).into_iter().enumerate() {
        let (whole, start) = (plan.clone().draws(300).run().unwrap(), plan.clone().draws(128).run().unwrap());
        assert_same_draws(&model.sampler().quiet().extend(&start, 172).unwrap(), &whole);
        let path = folder.path().join(number.to_string());
        start.save(&path).unwrap();
        assert_same_draws(&Fit::load(&path).unwrap(), &start);
        assert_same_draws(&plan.draws(300).checkpoint(&path).run().unwrap(), &whole);
        assert_same_draws(&Fit::load(&path).unwrap(), &whole);
    }
}

#[test]
fn extending_keeps_the_old_draws_and_their_latent_values() {
    let model = groups();
    let start = sampler(&model).draws(50).run().unwrap();
    let longer = sampler(&model).extend(&start, 30).unwrap();
    assert!(
        longer.a[1].chains().zip(start.a[1].chains()).all(|(new, old)| new.len() == 80 && new[..50] == *old)
    );
    assert!(longer.points().unwrap().map(|point| point.mu).eq(longer.mu.as_slice().iter().copied()));
    assert_refused(sampler(&Groups { y: vec![1; 4], ..groups() }).extend(&start, 1), &["other data"]);
}

#[test]
fn what_is_recorded_can_be_chosen() {
    let model = groups();
    let (plain, with_labels) =
        (sampler(&model).run().unwrap(), sampler(&model).record(Groups::z).run().unwrap());
    assert!(plain.z.is_none() && plain.a[3].as_slice() == with_labels.a[3].as_slice());
    let lean = sampler(&model).omit(Groups::a).omit(Groups::odds).run().unwrap();
    assert_eq!(lean.columns().iter().map(|column| &column.0[..]).collect::<Vec<_>>(), ["mu", "sd"]);
    assert!(lean.a[0].as_slice().is_empty());
    assert_mean(&lean.map(|point| point.a[0] - point.mu).unwrap(), plain.a[0].mean() - plain.mu.mean());
    assert_refused(sampler(&model).update(Groups::odds, Gibbs).run(), &["odds is a `let`"]);
}

#[test]
fn thinning_keeps_every_so_many_steps() {
    let walk = || sampler(&Mean { y: 1.0 }).update(Mean::mu, Nuts::default());
    let (all, some) = (walk().draws(60).run().unwrap(), walk().draws(20).thin(3).run().unwrap());
    assert!(all.mu.as_slice().iter().skip(2).step_by(3).eq(some.mu.as_slice()));
    assert_refused(walk().thin(0).run(), &["thin must be at least 1"]);
}

static CALLS: AtomicUsize = AtomicUsize::new(0);
const VICTIM: &str = "MCMC_MODEL_VICTIM";

/// Counts its calls, and is slow in the process that is to be killed.
fn counted(x: f64) -> f64 {
    if CALLS.fetch_add(1, Ordering::Relaxed).is_multiple_of(50) && std::env::var_os(VICTIM).is_some() {
        std::thread::sleep(Duration::from_millis(2));
    }
    x
}

#[test]
fn a_killed_run_resumes() {
    model! {
        struct Slow { y: f64 }
        mu ~ Normal(0, 1);
        observe y ~ Normal(self::counted(mu), 1);
    }
    let run =
        || sampler(&Slow { y: 1.0 }).update(Slow::mu, Slice::default()).chains(2).threads(1).draws(20_000);
    if let Some(path) = std::env::var_os(VICTIM) {
        run().checkpoint(path).run().unwrap();
        unreachable!("it should have been killed");
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.fit");
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command
        .args(["--exact", "checkpoints::a_killed_run_resumes"])
        .env(VICTIM, &path)
        .stdout(std::process::Stdio::null());
    let mut victim = command.spawn().unwrap();
    while fs::metadata(&path).map_or(0, |file| file.len()) < 4000 && victim.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(20));
    }
    assert_refused(run().checkpoint(&path).run(), &["another run is writing"]);
    victim.kill().unwrap();
    victim.wait().unwrap();
    assert_refused(Fit::<Slow>::load(&path), &["run.fit", "start it again"]);

    let [(resumed, less), (whole, more)] = [run().checkpoint(&path), run()].map(|sampler| {
        CALLS.store(0, Ordering::Relaxed);
        (sampler.run().unwrap(), CALLS.load(Ordering::Relaxed))
    });
    assert_same_draws(&resumed, &whole);
    assert!(less + 2000 < more, "it started again: {less} calls against {more}");
}

#[test]
fn a_cut_or_damaged_file_is_refused_and_can_be_resumed() {
    let (folder, run) =
        (tempfile::tempdir().unwrap(), || sampler(&Mean { y: 1.0 }).chains(2).threads(1).draws(70));
    let path = folder.path().join("run.fit");
    let (whole, bytes) = (run().checkpoint(&path).run().unwrap(), fs::read(&path).unwrap());
    for end in (0..bytes.len()).step_by(7) {
        fs::write(&path, &bytes[..end]).unwrap();
        assert_refused(
            Fit::<Mean>::load(&path),
            &["run.fit", if end == 0 { "not a fit" } else { "cut short" }],
        );
        if end > 400 && end % 40 == 0 {
            assert_same_draws(&run().checkpoint(&path).run().unwrap(), &whole);
            assert_same_draws(&Fit::load(&path).unwrap(), &whole);
        }
        let mut damaged = bytes.clone();
        damaged[end] ^= 0x10;
        fs::write(&path, damaged).unwrap();
        assert_refused(Fit::<Mean>::load(&path), &["run.fit"]);
    }
}

#[test]
fn a_foreign_file_is_refused_and_left_alone() {
    let (folder, model) = (tempfile::tempdir().unwrap(), Mean { y: 1.0 });
    let path = folder.path().join("notes");
    assert_refused(Fit::<Mean>::load(&path), &["could not read", "notes"]);
    fs::write(&path, "a,b\n1,2\n").unwrap();
    assert_refused(Fit::<Mean>::load(&path), &["not a fit saved by mcmc-model"]);
    assert_refused(sampler(&model).checkpoint(&path).run(), &["not a fit saved by mcmc-model"]);
    assert_eq!(fs::read_to_string(&path).unwrap(), "a,b\n1,2\n");

    sampler(&model).run().unwrap().save(&path).unwrap();
    let before = fs::read(&path).unwrap();
    assert_refused(Fit::<Groups>::load(&path), &["another model", "Groups"]);
    assert_refused(sampler(&Mean { y: 2.0 }).checkpoint(&path).run(), &["other data"]);
    assert_refused(sampler(&model).seed(2).checkpoint(&path).run(), &["another seed"]);
    assert_refused(sampler(&model).draws(5).checkpoint(&path).run(), &["more draws"]);
    assert_eq!(model.sampler().quiet().draws(4000).checkpoint(&path).run().unwrap().seed(), 1);
    assert!(fs::read(&path).unwrap() == before && fs::read_dir(&folder).unwrap().count() == 1);
}

#[test]
fn merged_chains_are_those_of_one_machine() {
    let (model, folder) = (groups(), tempfile::tempdir().unwrap());
    let saved = |name: &str, sampler: Sampler<Groups>| {
        sampler.run().unwrap().save(folder.path().join(name)).unwrap();
        folder.path().join(name)
    };
    let part = |chains: &[usize]| sampler(&model).draws(100).chain_numbers(chains.iter().copied());
    let (a, b) = (saved("a", part(&[4, 2])), saved("b", part(&[1, 3]).threads(1)));
    let (merged, whole) = (Fit::<Groups>::merge([&a, &b]).unwrap(), part(&[1, 2, 3, 4]).run().unwrap());
    assert_same_draws(&merged, &whole);
    assert_eq!(merged.loo().unwrap().estimate(), whole.loo().unwrap().estimate());

    let other = Groups { y: vec![1; 4], ..groups() };
    for (sampler, cause) in [
        (part(&[2]), "chain 2 again"),
        (part(&[1]).seed(5), "another seed"),
        (part(&[1]).draws(7), "number of draws"),
        (part(&[1]).without(Rule::ALL), "updates"),
        (sampler(&other).draws(100).chain_numbers([1]), "other data"),
    ] {
        assert_refused(Fit::<Groups>::merge([a.clone(), saved("c", sampler)]), &["cannot be merged", cause]);
    }
    sampler(&Mean { y: 1.0 }).run().unwrap().save(&b).unwrap();
    assert_refused(Saved::merge([&a, &b]), &["another model"]);
}

#[test]
fn ten_million_draws_stream_in_constant_memory() {
    let (model, folder) = (Mean { y: 1.0 }, tempfile::tempdir().unwrap());
    let run = |draws: usize| sampler(&model).threads(1).draws(draws);
    let peak = |draws: usize| {
        allocation_counter::measure(|| {
            assert_eq!(run(draws).stream(folder.path().join(draws.to_string())).unwrap().draws(), draws)
        })
        .bytes_max
    };
    let (few, many) = (peak(100_000), peak(2_500_000));
    assert!(many < few + few / 10 && many < 8 << 20, "{few} bytes, and then {many}");

    let (saved, whole) = (Saved::open(folder.path().join("100000")).unwrap(), run(100_000).run().unwrap());
    assert!(saved.column("mu").unwrap().as_slice() == whole.mu.as_slice());
    assert!(
        saved.thinned::<Mean>(50).unwrap().mu.as_slice().iter().eq(whole.mu.as_slice().iter().step_by(50))
    );
}

#[test]
fn a_checkpoint_is_not_taken_for_that_of_another_closure() {
    let folder = tempfile::tempdir().unwrap();
    let run = |mean: f64| {
        LogDensity::new(1, |x| -(x[0] - mean).powi(2))
            .sampler()
            .seed(1)
            .draws(10)
            .quiet()
            .checkpoint(folder.path().join("fit"))
            .run()
    };
    assert_same_draws(&run(0.0).unwrap(), &run(0.0).unwrap());
    assert_refused(run(50.0), &["other data"]);
}

/// The file was saved from this model, by parallel tempering, with the seed 1 and two chains of five draws.
#[test]
fn a_file_of_format_1_loads_whole() {
    model! {
        struct Stored { y: Vec<Option<f64>> }
        k ~ DiscreteUniform(1..=2);
        for j in 0..k {
            b[j] ~ Normal(0, 1);
        }
        for i in 0..y.len() {
            observe y[i] ~ Normal(b[0], 1);
        }
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/format-1.fit");
    let fit = Fit::<Stored>::load(path).unwrap();
    assert_eq!((fit.seed(), fit.model().y, fit.tempering().len()), (1, vec![Some(1.5), None], 2));
    assert_method(&fit, "b", mcmc_model::Method::Collapsed);
    assert_eq!(fit.k.as_slice(), [2.0, 1.0, 1.0, 2.0, 2.0, 1.0, 2.0, 1.0, 1.0, 2.0]);
    assert_eq!((fit.b[0].as_slice()[9], fit.b[1].as_slice()[1].is_nan()), (0.8704478629945341, true));
}

#[test]
fn a_closure_is_known_by_more_than_its_start_and_a_run_until_resumes() {
    let folder = tempfile::tempdir().unwrap();
    let (first, second) = (folder.path().join("first.fit"), folder.path().join("second.fit"));
    let tilted = |slope: f64| LogDensity::new(1, move |x| slope * x[0] - x[0] * x[0]);
    let run = |slope| tilted(slope).sampler().init([0.0]).seed(1).quiet().checkpoint(&first).run();
    run(1.0).unwrap();
    assert_refused(run(2.0), &["other data"]);

    let until =
        || tilted(1.0).sampler().seed(1).quiet().checkpoint(&second).run_until(0.004, |fit| fit[0].clone());
    let whole = until().unwrap();
    assert!(whole[0].as_slice().len() > 4000);
    assert_same_draws(&whole, &until().unwrap());
}
