//! Every update on one target: five normals in a row, each of correlation 0.8 with the next.
//! Run it with `--release` for speeds that mean something.

use mcmc_model::prelude::*;
use mcmc_model::{Choice, Generator, Shape};
use rand::RngExt;
use std::time::Instant;

const SIZE: usize = 5;
const RHO: f64 = 0.8;

fn normal(rng: &mut Generator) -> f64 {
    rng.sample(rand_distr::StandardNormal)
}

/// The precision of a coordinate given the others, and its mean.
fn conditional(x: &[f64], k: usize) -> (f64, f64) {
    let diagonal = if k == 0 || k == SIZE - 1 { 1.0 } else { 1.0 + RHO * RHO };
    let neighbours = x.get(k.wrapping_sub(1)).unwrap_or(&0.0) + x.get(k + 1).unwrap_or(&0.0);
    (diagonal / (1.0 - RHO * RHO), RHO * neighbours / diagonal)
}

fn updates() -> [(&'static str, Choice); 14] {
    let walk = |shape| RandomWalk { shape, ..RandomWalk::joint() }.into();
    let shrink = |x: &mut [f64], rng: &mut Generator| x[0] = 0.5 * x[0] + normal(rng);
    let wide = |x: &mut [f64], rng: &mut Generator| x.fill_with(|| 1.3 * normal(rng));
    [
        (
            "Metropolis",
            Metropolis::symmetric(|x, rng| x.iter_mut().for_each(|x| *x += 0.5 * normal(rng))).into(),
        ),
        (
            "Hastings",
            Metropolis::hastings(shrink, |to, from| -0.5 * (to[0] - 0.5 * from[0]).powi(2))
                .component_wise()
                .into(),
        ),
        (
            "independence",
            Metropolis::independence(wide, |x| x.iter().map(|x| -0.5 * (x / 1.3).powi(2)).sum()).into(),
        ),
        ("fitted proposal", Independence.into()),
        ("walk, each alone", RandomWalk::default().into()),
        ("walk, normal", walk(Shape::Normal)),
        ("walk, Student-t", walk(Shape::StudentT(3.0))),
        ("walk, ball", walk(Shape::Ball)),
        ("walk, ellipsoid", walk(Shape::Ellipsoid)),
        ("hit-and-run", HitAndRun.into()),
        ("Langevin", Langevin::default().into()),
        ("multiple-try", MultipleTry::default().into()),
        ("slice", Slice::default().into()),
        ("NUTS", Nuts::default().into()),
    ]
}

fn main() -> Result<(), mcmc_model::Error> {
    let target = LogDensity::with_gradient(SIZE, |x, gradient| {
        for k in 0..SIZE {
            let (precision, mean) = conditional(x, k);
            gradient[k] = precision * (mean - x[k]);
        }
        0.5 * x.iter().zip(gradient).map(|(x, slope)| x * *slope).sum::<f64>()
    });
    let base = target.sampler().seed(1).threads(1).draws(10_000).every_sweep().quiet();
    let gibbs = (0..SIZE).fold(base.clone(), |sampler, k| {
        sampler.gibbs(k, move |x, rng| {
            let (precision, mean) = conditional(x, k);
            x[k] = mean + normal(rng) / precision.sqrt();
        })
    });
    let scans = [("Gibbs, in order", gibbs.clone()), ("Gibbs, at random", gibbs.random_scan())];
    println!("{:18}{:>16}{:>11}{:>20}", "", format!("E[x0 x1] = {RHO}"), "accepting", "effective draws/s");
    for (name, sampler) in
        scans.into_iter().chain(updates().map(|(name, update)| (name, base.clone().update(.., update))))
    {
        let started = Instant::now();
        let (fit, seconds) = (sampler.run()?, started.elapsed().as_secs_f64());
        let least = fit.iter().map(|draws| draws.estimate().effective_size).fold(f64::INFINITY, f64::min);
        let product = Draws::combine([&fit[0], &fit[1]], |[x, y]| x * y).estimate().to_string();
        println!("{name:18}{product:>16}{:11.2}{:20.0}", fit.acceptance().mean(), least / seconds);
    }
    Ok(())
}
