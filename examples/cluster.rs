//! One run on several machines. `cluster.sbatch` runs it under Slurm.
//!
//! `cluster run 3 FOLDER` draws chain 3, and goes on from its file if it was stopped. `cluster merge
//! FOLDER` joins the chains. With no arguments it does both, here. The data are simulated.

use mcmc_model::prelude::*;
use mcmc_model::{Error, Sampler};
use std::path::{Path, PathBuf};

const CHAINS: usize = 4;

model! {
    pub struct Counts { y: Vec<u64> }

    shape ~ Gamma(4, rate = 1);
    for i in 0..y.len() {
        latent rate[i] ~ Gamma(shape, rate = 1);
        observe y[i] ~ Poisson(rate[i]);
    }
}

/// Every task has the same data, seed and settings.
fn sampler(counts: &Counts) -> Sampler<'_, Counts> {
    counts.sampler().seed(1).draws(5000)
}

fn file(folder: &Path, chain: usize) -> PathBuf {
    folder.join(format!("chain-{chain}.fit"))
}

fn run(counts: &Counts, chain: usize, folder: &Path) -> Result<(), Error> {
    sampler(counts).chain_numbers([chain]).stream(file(folder, chain)).map(drop)
}

fn merge(counts: &Counts, folder: &Path) -> Result<(), Error> {
    let fit = Fit::<Counts>::merge((1..=CHAINS).map(|chain| file(folder, chain)))?;
    let is_same = fit.shape.as_slice() == sampler(counts).run()?.shape.as_slice();
    println!("{fit}\n\nThe same draws as on one machine: {is_same}");
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (_, counts) = Counts { y: vec![0; 200] }.simulate(1)?;
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["run", chain, folder] => run(&counts, chain.parse()?, folder.as_ref())?,
        ["merge", folder] => merge(&counts, folder.as_ref())?,
        [] => {
            let folder = tempfile::tempdir()?;
            (1..=CHAINS).try_for_each(|chain| run(&counts, chain, folder.path()))?;
            merge(&counts, folder.path())?;
        }
        _ => return Err("the arguments are `run CHAIN FOLDER`, or `merge FOLDER`".into()),
    }
    Ok(())
}
