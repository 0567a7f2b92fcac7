//! Seeds, starting values, diagnostics and files.

use crate::support::*;
use mcmc_model::prelude::*;
use mcmc_model::{Sampler, Warning};

model! {
    struct Layers { y: Vec<Vec<u64>> }
    spread ~ HalfNormal(1);
    extra ~ Poisson(2);
    for i in 0..y.len() {
        for j in 0..y[i].len() {
            x[i][j] ~ Normal(0, spread);
            observe y[i][j] ~ Poisson(x[i][j].exp());
        }
    }
}

fn layers() -> Layers {
    Layers { y: vec![vec![1, 4], vec![0, 2]] }
}

/// The automatic plan, and one for each kind of kernel.
fn samplers(model: &Layers) -> [Sampler<'_, Layers>; 4] {
    [
        sampler(model),
        sampler(model).update(Layers::x, Nuts::default()),
        sampler(model).update(Layers::x, RandomWalk::joint()).update(Layers::extra, Slice::default()),
        sampler(model).update(Layers::x, RandomWalk::default()),
    ]
}

#[test]
fn a_seed_fixes_the_draws_at_any_thread_count() {
    let model = layers();
    let draws = |seed, threads| {
        samplers(&model).map(|sampler| {
            let fit = sampler.draws(100).seed(seed).threads(threads).run().unwrap();
            [fit.spread.as_slice(), fit.extra.as_slice(), fit.x[1][0].as_slice()].concat()
        })
    };
    let (first, other) = (draws(1, 1), draws(2, 1));
    assert!([2, 3, 8].iter().all(|&threads| draws(1, threads) == first));
    let mut chains: Vec<&[f64]> = first.iter().chain(&other).flat_map(|all| all[..400].chunks(100)).collect();
    chains.sort_by(|a, b| a.partial_cmp(b).unwrap());
    chains.dedup();
    assert_eq!(chains.len(), 32);
}

#[test]
fn a_random_seed_is_kept() {
    let model = layers();
    let fit = model.sampler().draws(20).quiet().run().unwrap();
    assert_eq!(
        sampler(&model).draws(20).seed(fit.seed()).run().unwrap().spread.as_slice(),
        fit.spread.as_slice()
    );
}

#[test]
fn sweeps_allocate_nothing() {
    let model = layers();
    let counts = |draws| {
        samplers(&model).map(|sampler| {
            allocation_counter::measure(|| drop(sampler.draws(draws).threads(1).run())).count_total
        })
    };
    assert_eq!(counts(500), counts(2500));
}

#[test]
fn chains_start_where_they_are_told() {
    model! {
        struct Apart { y: f64 }
        x ~ Normal(0, 30);
        observe y ~ Normal(x.abs(), 0.1);
    }
    for start in [-50.0, 50.0] {
        let fit = sampler(&Apart { y: 50.0 })
            .update(Apart::x, Slice::default())
            .init(Apart::x, start)
            .warmup(0)
            .draws(50)
            .run()
            .unwrap();
        assert!(fit.x.as_slice().iter().all(|x| (x - start).abs() < 1.0));
    }
    // Left to themselves, single-site chains settle on both sides, and the fit must say so.
    let fit = sampler(&Apart { y: 50.0 })
        .update(Apart::x, RandomWalk::default())
        .chains(16)
        .draws(200)
        .run()
        .unwrap();
    assert!(
        matches!(fit.warnings(), [Warning::SeparateModes(_), Warning::NotConverged(worst), ..] if worst[0].0 == "x"),
        "{fit}"
    );
    assert!(fit.to_string().contains("Warning: the chains have not converged: R-hat is above 1.01 for x"));
}

#[test]
fn diagnostics_agree_with_arviz() {
    let (mut state, mut x) = (1u64, 0.0);
    let values = (0..3 * 401).map(|k| {
        state = state * 48_271 % 2_147_483_647;
        x = 0.97 * x + state as f64 / 2_147_483_647.0 - 0.5;
        f64::exp(x) + 0.1 * f64::from(k / 401)
    });
    let found = Draws::from_chains(values.collect(), 3).statistics();
    let found = [Some(found.mean), Some(found.sd), found.mcse, found.ess_bulk, found.ess_tail, found.r_hat];
    for (found, wanted) in found.into_iter().zip([
        1.776586146713103,
        2.1532799733829684,
        0.34248150421156376,
        33.49635499924389,
        73.31556639301719,
        1.0756671969929332,
    ]) {
        assert_close(found.unwrap(), wanted);
    }
}

#[test]
fn undefined_diagnostics_are_not_reassuring() {
    let constant = Draws::from_chains(vec![3.0; 400], 4).statistics();
    assert_eq!((constant.r_hat, constant.ess_bulk, constant.mcse), (None, None, None));
    let stuck = Draws::from_chains([[0.0; 100], [1.0; 100]].concat(), 2).statistics();
    assert!(stuck.r_hat.unwrap() > 10.0);
    let spoilt = Draws::from_chains([noise(399, 1), vec![f64::NAN]].concat(), 4).statistics();
    assert_eq!((spoilt.r_hat, spoilt.ess_tail), (None, None));
    assert!(sampler(&layers()).draws(2).run().unwrap().warnings().contains(&Warning::TooShort));
}

#[test]
fn stan_csv_loses_no_digit() {
    let (fit, folder) =
        (sampler(&layers()).chains(2).draws(150).run().unwrap(), tempfile::tempdir().unwrap());
    fit.write_stan_csv(folder.path().join("new")).unwrap();
    let text = std::fs::read_to_string(folder.path().join("new/chain-2.csv")).unwrap();
    let mut lines = text.lines().filter(|line| !line.starts_with('#'));
    assert_eq!(lines.next(), Some("accept_stat__,divergent__,spread,extra,x.1.1,x.2.1,x.1.2,x.2.2"));
    let rows: Vec<Vec<f64>> =
        lines.map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect()).collect();
    for (column, draws) in [(2, &fit.spread), (3, &fit.extra), (5, &fit.x[1][0])] {
        assert_eq!(rows.iter().map(|row| row[column]).collect::<Vec<_>>(), draws.chains().nth(1).unwrap());
    }
    let error = fit.write_stan_csv(folder.path().join("new/chain-1.csv")).unwrap_err();
    assert!(error.to_string().contains("chain-1.csv"));
}

#[test]
fn threads_share_a_long_likelihood_without_changing_a_draw() {
    model! {
        struct Long { x: Vec<f64>, y: Vec<bool> }
        b ~ Normal(0, 1);
        for i in 0..y.len() {
            observe y[i] ~ Bernoulli(logit = b * x[i]);
        }
    }
    let x = noise(20_011, 1);
    let long = Long { y: x.iter().zip(noise(x.len(), 2)).map(|(x, z)| *x > 2.0 * z).collect(), x };
    let fit = |threads| sampler(&long).chains(2).draws(1000).threads(threads).run().unwrap();
    let shared = fit(6);
    assert_eq!(shared.b.as_slice(), fit(1).b.as_slice());
    let weighted = grid(0.7, 0.95, 100).map(|b| (b, long.log_density(&LongPoint { b })));
    assert_moments(&shared.b, moments(weighted));
}
