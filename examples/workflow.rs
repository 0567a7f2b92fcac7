//! From a CSV file to a report: does a dose raise the yield alike on every farm?
//!
//! The data in `harvest.csv` are simulated. Give a folder as an argument to choose where the files go.

use mcmc_model::prelude::*;
use mcmc_model::{Error, compare};
use std::path::PathBuf;

model! {
    /// One curve for all farms.
    pub struct Pooled { dose: Vec<f64>, tonnes: Vec<Option<f64>> }

    base ~ Normal(5, 3);
    gain ~ Normal(0, 3);
    half ~ LogNormal(3, 1);
    sigma ~ HalfNormal(2);
    for i in 0..tonnes.len() {
        observe tonnes[i] ~ Normal(base + gain * dose[i] / (half + dose[i]), sigma);
    }
}

model! {
    /// Each farm has its own level.
    pub struct ByFarm { farms: usize, farm: Vec<usize>, dose: Vec<f64>, tonnes: Vec<Option<f64>> }

    base ~ Normal(5, 3);
    spread ~ HalfNormal(2);
    for j in 0..farms {
        level[j] ~ Normal(base, spread);
    }
    gain ~ Normal(0, 3);
    half ~ LogNormal(3, 1);
    sigma ~ HalfNormal(2);
    for i in 0..tonnes.len() {
        observe tonnes[i] ~ Normal(level[farm[i]] + gain * dose[i] / (half + dose[i]), sigma);
    }
}

fn main() -> Result<(), Error> {
    let csv = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/harvest.csv");
    let out = std::env::args_os().nth(1).map_or_else(std::env::temp_dir, PathBuf::from);

    // The farms' names become indices, and `farms` counts them.
    let pooled = Pooled::from_csv(csv)?.sampler().seed(1).run()?;
    let fit = ByFarm::from_csv(csv)?.sampler().seed(1).run()?;
    println!("{fit}\n");
    println!("{}\n", compare([("pooled", pooled.loo()?), ("by farm", fit.refit(fit.loo()?)?)])?);

    let (low, high) = fit.map(|point| point.gain * 40.0 / (point.half + 40.0))?.hdi(0.9);
    println!("A dose of 40 adds {low:.2} to {high:.2} tonnes.");

    // The first farm, and one that the fit has not seen.
    let farms = fit.level.len();
    let plans = ByFarm { farms: farms + 1, farm: vec![0, farms], dose: vec![40.0; 2], tonnes: vec![None; 2] };
    for (name, tonnes) in ["Ashby", "A new farm"].iter().zip(fit.predict(&plans).run()?.tonnes) {
        println!("{name} would yield {:.1} to {:.1}.", tonnes.quantile(0.05), tonnes.quantile(0.95));
    }

    fit.report(out.join("harvest.html"))?;
    fit.curve("dose", "tonnes", |point, dose| point.base + point.gain * dose / (point.half + dose))?
        .save(out.join("harvest.svg"))?;
    fit.save(out.join("harvest.fit"))?;
    println!("Wrote harvest.html, harvest.svg and harvest.fit in {}", out.display());
    Ok(())
}
