//! Times a run with default settings, its summary and its files, on one thread.
//! `cargo bench -- mixture` runs only the models whose names contain that word.

#![allow(dead_code, reason = "each benchmark uses a part")]

use mcmc_model::prelude::*;
use mcmc_model::{Sampled, Sampler};
use rand::{RngExt, SeedableRng};
use std::time::Instant;

pub type Rng = rand_xoshiro::Xoshiro256PlusPlus;

pub const HEADING: &str =
    "model                rows  recorded    run s     ESS/s       MB  summary    files  warnings";

pub fn time<M: Model>(name: &str, sizes: &[usize], simulate: impl Fn(usize, &mut Rng) -> M) {
    time_with(name, sizes, simulate, M::sampler);
}

pub fn time_with<M: Sampled>(
    name: &str,
    sizes: &[usize],
    simulate: impl Fn(usize, &mut Rng) -> M,
    sampler: impl Fn(&M) -> Sampler<M>,
) {
    for &rows in sizes.iter().filter(|_| is_wanted(name)) {
        let (model, folder) = (simulate(rows, &mut Rng::seed_from_u64(1)), tempfile::tempdir().unwrap());
        let (mut clock, mut fit) = (Instant::now(), None);
        let mut lap = || std::mem::replace(&mut clock, Instant::now()).elapsed().as_secs_f64();
        let memory =
            allocation_counter::measure(|| fit = Some(sampler(&model).threads(1).seed(1).quiet().run()));
        let (run, fit, megabytes) = (lap(), fit.unwrap().unwrap(), memory.bytes_max as f64 / 1e6);
        // An element that most draws lack has few effective ones, however well the chains mix.
        let rare: Vec<_> = fit
            .columns()
            .into_iter()
            .filter(|(_, draws)| {
                2 * draws.as_slice().iter().filter(|x| x.is_nan()).count() > draws.as_slice().len()
            })
            .map(|(name, _)| name)
            .collect();
        lap();
        let sizes = fit
            .summary()
            .rows()
            .iter()
            .filter(|(name, _)| !rare.contains(name))
            .flat_map(|(_, row)| [row.ess_bulk, row.ess_tail]);
        let (least, summary) = (sizes.flatten().fold(f64::INFINITY, f64::min), lap());
        fit.write_stan_csv(folder.path()).unwrap();
        let (recorded, speed, files, warnings) =
            (fit.summary().rows().len(), least / run, lap(), fit.warnings().len());
        println!(
            "{name:16}{rows:9}{recorded:10}{run:9.3}{speed:10.0}{megabytes:9.0}{summary:9.3}{files:9.3}{warnings:10}"
        );
    }
}

pub fn normal(rng: &mut Rng) -> f64 {
    rng.sample(rand_distr::StandardNormal)
}

pub fn is_wanted(name: &str) -> bool {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    words.is_empty() || words.iter().any(|word| name.contains(word))
}

/// Prints the seconds that one call takes.
pub fn time_call<T>(name: &str, size: usize, call: impl FnOnce() -> T) {
    if is_wanted(name) {
        let clock = Instant::now();
        std::hint::black_box(call());
        println!("{name:20}{size:9}{:9.3}", clock.elapsed().as_secs_f64());
    }
}

pub fn design(rows: usize, columns: usize, rng: &mut Rng) -> Vec<Vec<f64>> {
    (0..rows).map(|_| (0..columns).map(|_| normal(rng)).collect()).collect()
}

model! {
    pub struct Logit { x: Vec<Vec<f64>>, y: Vec<bool> }
    for j in 0..x[0].len() {
        b[j] ~ Normal(0, 2);
    }
    for i in 0..y.len() {
        observe y[i] ~ Bernoulli(logit = dot(x[i], b));
    }
}

pub fn logit(rows: usize, rng: &mut Rng) -> Logit {
    let x = design(rows, 5, rng);
    Logit { y: x.iter().map(|x| x[0] - x[1] > 1.7 * normal(rng)).collect(), x }
}
