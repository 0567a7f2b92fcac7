//! Each classic update on a closure and on a model, and the methods that need neither.

mod support;

use mcmc_model::Choice;
use mcmc_model::annealing::{Schedule, anneal};
use mcmc_model::integration::{importance, monte_carlo};
use mcmc_model::prelude::*;
use mcmc_model::variates::{
    AcceptReject, DiscreteInverseCdf, InverseCdf, NumericalInverseCdf, RatioOfUniforms,
};
use rand::distr::{Distribution, Open01};
use rand::{RngExt, SeedableRng};
use support::{HEADING, Rng, logit, normal, time_call, time_with};

/// Independent normals, whose scales run from 0.01 to 100.
fn stretched(size: usize, _: &mut Rng) -> LogDensity<'static> {
    let precisions: Vec<f64> = (0..size).map(|k| 1e4 * 1e-8f64.powf(k as f64 / (size - 1) as f64)).collect();
    LogDensity::with_gradient(size, move |x, slopes| {
        slopes.iter_mut().zip(x).zip(&precisions).for_each(|((slope, x), precision)| *slope = -precision * x);
        0.5 * x.iter().zip(slopes).map(|(x, slope)| x * *slope).sum::<f64>()
    })
}

fn time_variates<T>(name: &str, variates: impl Distribution<T>) {
    const DRAWS: usize = 1_000_000;
    time_call(name, DRAWS, || Rng::seed_from_u64(1).sample_iter(variates).take(DRAWS).collect::<Vec<T>>());
}

fn main() {
    let updates: [(&str, Choice); 8] = [
        ("walk", RandomWalk::default().into()),
        ("block", RandomWalk::joint().into()),
        ("slice", Slice::default().into()),
        ("line", HitAndRun.into()),
        ("tries", MultipleTry::default().into()),
        ("langevin", Langevin::default().into()),
        ("nuts", Nuts::default().into()),
        ("fitted", Independence.into()),
    ];
    println!("{HEADING}");
    for (name, update) in &updates {
        time_with(&format!("{name} closure"), &[3, 30], stretched, |target| {
            target.sampler().update(.., update.clone())
        });
        time_with(&format!("{name} model"), &[100, 10_000], logit, |model| {
            model.sampler().update(.., update.clone())
        });
    }
    time_with("own model", &[100, 10_000], logit, |model| {
        let scale = 2.0 / (model.y.len() as f64).sqrt();
        model.sampler().update(
            ..,
            Metropolis::symmetric(move |x, rng| x.iter_mut().for_each(|x| *x += scale * normal(rng))),
        )
    });

    println!("\ncall                     size  seconds");
    let (ln_density, exponential) =
        (|x: f64| if x > 0.0 { x.ln() - x } else { f64::NEG_INFINITY }, InverseCdf::new(|u| -2.0 * u.ln()));
    time_variates(
        "numerical inversion",
        NumericalInverseCdf::new(|x| 1.0 - (1.0 + x) * (-x).exp(), 0.0..).unwrap(),
    );
    time_variates("discrete inversion", DiscreteInverseCdf::from_weights(&vec![1.0; 100_000]).unwrap());
    time_variates(
        "accept-reject",
        AcceptReject::new(|&x| ln_density(x), exponential, |x| 2f64.ln() - 1.0 - 0.5 * x),
    );
    time_variates("ratio of uniforms", RatioOfUniforms::new(ln_density, 1.0).unwrap());
    for size in [10_000, 10_000_000] {
        time_call("monte_carlo", size, || monte_carlo(Open01, f64::exp, size, 1).unwrap());
        time_call("importance", size, || {
            importance(Open01, |u: &f64| (2.0 * u).ln(), f64::exp, size, 1).unwrap()
        });
        let step = |x: &f64, rng: &mut Rng| x + rng.random_range(-1.0..1.0);
        time_call("anneal", size, || {
            anneal(9.0, |x| x * x - x.cos(), step, Schedule::geometric(1.0, 0.01, size), 1).unwrap()
        });
    }
    for rows in [100, 10_000] {
        let model = logit(rows, &mut Rng::seed_from_u64(1));
        time_call("anneal model", rows, || {
            model.sampler().threads(1).seed(1).anneal(Schedule::default()).unwrap()
        });
    }
}
