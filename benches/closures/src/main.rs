//! What a closure pays for the interface, and its NUTS beside that of nuts-rs. One thread, four chains.
//!
//!     cargo run --release --manifest-path benches/closures/Cargo.toml

use mcmc_model::Generator;
use mcmc_model::prelude::*;
use mcmc_model::rand::{RngExt, SeedableRng};
use nuts_rs::{Chain, CpuLogpFunc, CpuMath, CpuMathError, DiagNutsSettings, HasDims, LogpError, Settings};
use std::collections::HashMap;
use std::hint::black_box;
use std::time::Instant;

type Density = dyn Fn(&[f64], &mut [f64]) -> f64 + Sync;

const SEEDS: u64 = 5;

#[derive(Debug)]
enum Never {}

impl std::fmt::Display for Never {
    fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {}
    }
}

impl std::error::Error for Never {}

impl LogpError for Never {
    fn is_recoverable(&self) -> bool {
        false
    }
}

struct Peer<'a>(usize, &'a Density);

impl HasDims for Peer<'_> {
    fn dim_sizes(&self) -> HashMap<String, u64> {
        [("unconstrained_parameter".into(), self.0 as u64)].into()
    }
}

impl CpuLogpFunc for Peer<'_> {
    type LogpError = Never;
    type ExpandedVector = Vec<f64>;
    type FlowParameters = ();

    fn dim(&self) -> usize {
        self.0
    }

    fn logp(&mut self, x: &[f64], gradient: &mut [f64]) -> Result<f64, Never> {
        gradient.fill(0.0);
        Ok(self.1(x, gradient))
    }

    fn expand_vector<R: nuts_rs::rand::Rng + ?Sized>(
        &mut self,
        _: &mut R,
        x: &[f64],
    ) -> Result<Vec<f64>, CpuMathError> {
        Ok(x.to_vec())
    }
}

fn timed<T>(run: impl FnOnce() -> T) -> (T, f64) {
    let started = Instant::now();
    (black_box(run()), started.elapsed().as_secs_f64())
}

fn median(measure: impl Fn(u64) -> f64) -> f64 {
    let mut all: Vec<f64> = (1..=SEEDS).map(measure).collect();
    all.sort_by(f64::total_cmp);
    all[all.len() / 2]
}

fn speed((columns, seconds): (Vec<Draws>, f64)) -> f64 {
    let sizes = columns.iter().map(Draws::statistics).flat_map(|found| [found.ess_bulk, found.ess_tail]);
    sizes.flatten().fold(f64::INFINITY, f64::min) / seconds
}

fn compare_nuts(name: &str, size: usize, density: &Density) {
    let target = LogDensity::with_gradient(size, density);
    let ours = median(|seed| {
        speed(timed(|| target.sampler().seed(seed).threads(1).quiet().run().unwrap().to_vec()))
    });
    let theirs = median(|seed| {
        let (rng, settings) = (&mut Generator::seed_from_u64(seed), DiagNutsSettings::default());
        let (rows, seconds) = timed(|| {
            let mut rows = Vec::new();
            for number in 0..4 {
                let mut chain = settings.new_chain(number, CpuMath::new(Peer(size, density)), rng).unwrap();
                chain
                    .set_position(&(0..size).map(|_| rng.random_range(-2.0..2.0)).collect::<Vec<_>>())
                    .unwrap();
                rows.extend(
                    (0..settings.num_tune + 1000)
                        .map(|_| chain.draw().unwrap().0)
                        .collect::<Vec<_>>()
                        .split_off(settings.num_tune as usize),
                );
            }
            rows
        });
        speed((
            (0..size).map(|k| Draws::from_chains(rows.iter().map(|row| row[k]).collect(), 4)).collect(),
            seconds,
        ))
    });
    println!("{name:28}{ours:12.0}{theirs:12.0}{:8.1}", ours / theirs);
}

/// A fixed random walk, through the interface and as a bare loop that also keeps its draws.
fn compare_walks(name: &str, size: usize, density: impl Fn(&[f64]) -> f64 + Sync) {
    let (draws, scale, target) = (100_000, 1.0 / (size as f64).sqrt(), LogDensity::new(size, &density));
    let sampler = target.sampler().threads(1).draws(draws).warmup(0).every_sweep().quiet();
    let sampler = sampler.update(.., RandomWalk { scale: Some(scale), ..RandomWalk::joint() });
    let ours = median(|seed| timed(|| sampler.clone().seed(seed).run().unwrap()).1);
    let bare = |seed| {
        let (mut rng, mut kept) = (Generator::seed_from_u64(seed), Vec::with_capacity(4 * draws * size));
        let (mut x, mut trial) = (vec![0.0; size], vec![0.0; size]);
        let mut here = density(&x);
        for _ in 0..4 * draws {
            trial
                .iter_mut()
                .zip(&x)
                .for_each(|(trial, x)| *trial = x + scale * rng.sample::<f64, _>(rand_distr::StandardNormal));
            let there = density(&trial);
            if rng.random::<f64>() < (there - here).exp() {
                std::mem::swap(&mut x, &mut trial);
                here = there;
            }
            kept.extend_from_slice(&x);
        }
        kept
    };
    let [ours, bare] =
        [ours, median(|seed| timed(|| bare(seed)).1)].map(|seconds| 1e9 * seconds / (4 * draws) as f64);
    println!("{name:28}{ours:12.0}{bare:12.0}");
}

/// A series in which each value has this correlation with the last, on scales from 1 to 100.
fn series(rho: f64) -> impl Fn(&[f64], &mut [f64]) -> f64 {
    move |x, gradient| {
        let (mut total, mut before, step) = (0.0, (0.0, 0.0), 0.01f64.powf(1.0 / x.len() as f64));
        let mut weight = 1.0;
        for k in 0..x.len() {
            let gap = weight * x[k] - rho * before.0;
            gradient[k] -= weight * gap;
            gradient[k.saturating_sub(1)] += rho * before.1 * gap;
            (total, before, weight) = (total - 0.5 * gap * gap, (weight * x[k], weight), weight * step);
        }
        total
    }
}

/// Logistic regression on simulated rows.
fn regression(rows: usize, size: usize) -> impl Fn(&[f64], &mut [f64]) -> f64 {
    let mut rng = Generator::seed_from_u64(1);
    let data: Vec<f64> =
        (0..rows * size).map(|_| 0.1 + rng.sample::<f64, _>(rand_distr::StandardNormal)).collect();
    move |b, gradient| {
        let row = |x: &[f64]| {
            let odds = (-x.iter().zip(b).map(|(x, b)| x * b).sum::<f64>()).exp();
            gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope += x * odds / (1.0 + odds));
            -odds.ln_1p()
        };
        data.chunks(size).map(row).sum()
    }
}

fn main() {
    println!("{:28}{:>12}{:>12}", "ns for a step", "interface", "bare loop");
    let normal = |x: &[f64]| -0.5 * x.iter().map(|x| x * x).sum::<f64>();
    compare_walks("normal, 2", 2, normal);
    compare_walks("normal, 20", 20, normal);
    let y: Vec<f64> = (0..100).map(|i| f64::from(i).sin()).collect();
    compare_walks("Cauchy location, 100 rows", 1, |x| y.iter().map(|y| -(y - x[0]).powi(2).ln_1p()).sum());

    println!("\n{:28}{:>12}{:>12}{:>8}", "effective draws/s", "NUTS", "nuts-rs", "ratio");
    for (size, rho) in [(2, 0.0), (10, 0.0), (100, 0.0), (1000, 0.0), (10, 0.9), (100, 0.9), (500, 0.5)] {
        compare_nuts(&format!("normal, {size}, correlation {rho}"), size, &series(rho));
    }
    compare_nuts("logistic, 20 by 500 rows", 20, &regression(500, 20));
}
