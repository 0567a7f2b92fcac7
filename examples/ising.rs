//! The coupling of an Ising lattice, whose normalising constant is out of reach.

use mcmc_model::prelude::*;

model! {
    struct Lattice {
        spins: Vec<Vec<bool>>,
    }

    coupling ~ Uniform(0, 1);
    observe spins ~ Ising(coupling);
}

fn main() -> Result<(), mcmc_model::Error> {
    let blank = Lattice { spins: vec![vec![false; 12]; 12] };
    let lattice = blank.simulate_data(&LatticePoint { coupling: 0.3 }, 1)?;
    println!("A perfect draw at a coupling of 0.3:");
    for row in &lattice.spins {
        println!("{}", row.iter().map(|&spin| if spin { "██" } else { "··" }).collect::<String>());
    }
    for sampler in [lattice.sampler(), lattice.sampler().update(Lattice::coupling, Moller)] {
        let fit = sampler.seed(1).run()?;
        println!("\n{fit}\n{}", fit.plan());
    }
    Ok(())
}
