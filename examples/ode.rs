//! An epidemic, on simulated counts. The differential equation is solved by ordinary Rust.

use mcmc_model::prelude::*;

const POPULATION: f64 = 1000.0;
const STEPS_A_DAY: u32 = 4;

/// The number who are ill at the end of each day, by the Runge-Kutta method.
fn ill(contact: f64, recovery: f64, days: usize) -> Vec<f64> {
    let slope = |[well, ill]: [f64; 2]| {
        let infections = contact * well * ill / POPULATION;
        [-infections, infections - recovery * ill]
    };
    let ahead = |state: [f64; 2], time: f64, slope: [f64; 2]| [0, 1].map(|k| state[k] + time * slope[k]);
    let (mut state, step) = ([POPULATION - 2.0, 2.0], 1.0 / f64::from(STEPS_A_DAY));
    let day = |_| {
        for _ in 0..STEPS_A_DAY {
            let a = slope(state);
            let b = slope(ahead(state, step / 2.0, a));
            let c = slope(ahead(state, step / 2.0, b));
            let d = slope(ahead(state, step, c));
            state = ahead(state, step / 6.0, [0, 1].map(|k| a[k] + 2.0 * (b[k] + c[k]) + d[k]));
        }
        state[1]
    };
    (0..days).map(day).collect()
}

model! {
    /// The number in bed on each day.
    pub struct Outbreak {
        in_bed: Vec<u64>,
    }

    contact ~ Uniform(0.1, 5);
    recovery ~ Uniform(0.05, 2);
    let expected: Vec<f64> = self::ill(contact, recovery, in_bed.len());
    for day in 0..in_bed.len() {
        observe in_bed[day] ~ Poisson(expected[day]);
    }
    pub let reproduction_number = contact / recovery;
}

fn main() -> Result<(), mcmc_model::Error> {
    let truth = OutbreakPoint { contact: 1.6, recovery: 0.45 };
    let outbreak = Outbreak { in_bed: vec![0; 16] }.simulate_data(&truth, 1)?;
    let fit = outbreak.sampler().seed(1).run()?;
    println!("Simulated with {truth:?}.\n\n{}\n\n{fit}", fit.plan());
    Ok(())
}
