//! Random models, which test the planner's rules in combinations that nobody chose.
//!
//! For others than the usual few: `MODELS=0..500 cargo test --test random`.

#![allow(unused_parens, reason = "the writer brackets every expression")]

use mcmc_model::prelude::*;

/// Makes Cargo build this again when the variable changes.
const _: Option<&str> = option_env!("MODELS");

fn squashed(x: f64) -> f64 {
    x.atan()
}

fn spread(values: &[f64]) -> f64 {
    0.3 * (values[1] - values[0])
}

/// The least p-value of any scalar's ranks, times the number of scalars.
fn evidence<M: Model>(model: &M, replicates: usize) -> (f64, String) {
    let sampler = model.sampler().seed(replicates as u64).threads(1).chains(1).draws(200);
    let calibration = sampler.calibrate(replicates).unwrap();
    let p_values =
        calibration.ranks().iter().zip(calibration.p_values()).filter(|((_, ranks), _)| ranks.len() >= 30);
    let least = p_values.map(|(_, p)| p).fold(1.0, f64::min);
    (least * calibration.ranks().len() as f64, calibration.to_string())
}

/// Checks each conditional, each collapsed density and the gradient against the joint density, and the automatic plan by calibration.
fn prove<M: Model>(text: &str, with_rows: impl Fn(usize) -> M) {
    println!("{text}");
    // Only many rows are merged, shrunk or summed as running totals.
    with_rows(150).simulate(2).unwrap().1.sampler().check().unwrap();
    let model = &with_rows(7);
    let data = model.simulate(1).unwrap().1;
    data.sampler().check().unwrap();
    println!("{}", data.sampler().seed(1).chains(1).draws(4).quiet().run().unwrap().plan());
    // A small sample raises a doubt, and a fresh, larger one settles it.
    if evidence(model, 60).0 < 0.05 {
        let (p, table) = evidence(model, 400);
        assert!(p > 1e-3, "{table}");
    }
}

random_models::tests!(0..24);
