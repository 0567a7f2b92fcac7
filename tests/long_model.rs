//! A model of 300 statements compiles, and is planned and fitted.

use mcmc_model::prelude::*;

/// Repeats ten statements for each number.
macro_rules! long {
    ($($k:literal)*) => {
        model! {
            struct Long { y: [[f64; 3]; 30], counts: [u64; 30] }
            $(
                mean[$k] ~ Normal($k, 1);
                tau[$k] ~ Gamma(3, rate = 3);
                rate[$k] ~ Gamma(2, rate = 1);
                let shifted = mean[$k] + 1;
                observe y[$k][0] ~ Normal(shifted, 1);
                observe y[$k][1] ~ Normal(0, precision = tau[$k]);
                observe y[$k][2] ~ Normal(0, precision = 2 * tau[$k]);
                observe counts[$k] ~ Poisson(rate[$k]);
                ahead[$k] ~ Poisson(rate[$k]);
                pub let sd[$k] = 1 / tau[$k].sqrt();
            )*
        }
    };
}

long!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29);

#[test]
fn it_has_its_closed_forms() {
    let fit = Long { y: [[1.0; 3]; 30], counts: [4; 30] }.sampler().seed(1).quiet().run().unwrap();
    for (draws, mean) in [(&fit.mean[20], 10.0), (&fit.tau[7], 4.0 / 4.5), (&fit.ahead[29], 3.0)] {
        let found = draws.statistics();
        assert!((found.mean - mean).abs() < 4.0 * found.mcse.unwrap(), "{found:?}");
    }
}
