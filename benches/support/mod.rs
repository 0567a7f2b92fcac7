//! Times a run with default settings, its summary and its files, on one thread.
//! `cargo bench -- mixture` runs only the models whose names contain that word.

use mcmc_model::Sampler;
use mcmc_model::prelude::*;
use rand::{RngExt, SeedableRng};
use std::time::Instant;

pub type Rng = rand_xoshiro::Xoshiro256PlusPlus;

pub const HEADING: &str =
    "model           rows  recorded    run s     ESS/s       MB  summary    files  warnings";

pub fn time<M: Model>(name: &str, sizes: &[usize], simulate: impl Fn(usize, &mut Rng) -> M) {
    time_with(name, sizes, simulate, |sampler| sampler);
}

pub fn time_with<M: Model>(
    name: &str,
    sizes: &[usize],
    simulate: impl Fn(usize, &mut Rng) -> M,
    set: fn(Sampler<M>) -> Sampler<M>,
) {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if !words.is_empty() && !words.iter().any(|word| name.contains(word)) {
        return;
    }
    for &rows in sizes {
        let (model, folder) = (simulate(rows, &mut Rng::seed_from_u64(1)), tempfile::tempdir().unwrap());
        let (mut clock, mut fit) = (Instant::now(), None);
        let mut lap = || std::mem::replace(&mut clock, Instant::now()).elapsed().as_secs_f64();
        let memory =
            allocation_counter::measure(|| fit = Some(set(model.sampler()).threads(1).seed(1).quiet().run()));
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
            "{name:11}{rows:9}{recorded:10}{run:9.3}{speed:10.0}{megabytes:9.0}{summary:9.3}{files:9.3}{warnings:10}"
        );
    }
}

pub fn normal(rng: &mut Rng) -> f64 {
    rng.sample(rand_distr::StandardNormal)
}
