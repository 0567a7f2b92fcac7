//! What other programs read. ArviZ 1.3 and R's posterior have opened files of these forms.

use crate::support::*;
use mcmc_model::prelude::*;
use std::fs;

model! {
    struct Ragged { y: Vec<Vec<u64>> }
    for i in 0..y.len() {
        for j in 0..y[i].len() {
            rate[i][j] ~ Exponential(1);
            observe y[i][j] ~ Poisson(rate[i][j]);
        }
    }
}

fn fit() -> Fit<Ragged> {
    sampler(&Ragged { y: vec![vec![0], vec![1, 0]] }).chains(2).draws(3).run().unwrap()
}

#[test]
fn the_table_for_r_has_chains_names_and_the_log_likelihood() {
    let (fit, folder) = (fit(), tempfile::tempdir().unwrap());
    fit.write_draws_csv(folder.path().join("draws.csv")).unwrap();
    let text = fs::read_to_string(folder.path().join("draws.csv")).unwrap();
    let heading = r#".chain,.iteration,accept_stat__,divergent__,"rate[1,1]","rate[2,1]","rate[2,2]",log_lik[1],log_lik[2],log_lik[3]"#;
    assert_eq!((text.lines().next(), text.lines().count()), (Some(heading), 7));
    let row: Vec<f64> = text.lines().nth(5).unwrap().split(',').map(|cell| cell.parse().unwrap()).collect();
    assert_eq!((row[0], row[1], row[6]), (2.0, 2.0, fit.rate[1][1].as_slice()[4]));
    assert_close(row[8], row[5].ln() - row[5]);
}

#[test]
fn the_store_for_arviz_is_padded_and_replaces_only_its_own_kind() {
    let (fit, folder) = (fit(), tempfile::tempdir().unwrap());
    let path = folder.path().join("fit.zarr");
    (0..2).for_each(|_| fit.write_zarr(&path).unwrap());
    let numbers = |key: &str| {
        fs::read(path.join(key))
            .unwrap()
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| f64::from_le_bytes(bytes))
            .collect::<Vec<_>>()
    };
    assert!(
        fs::read_to_string(path.join("posterior/rate/.zarray")).unwrap().contains(r#""shape":[2, 3, 2, 2]"#)
    );
    let (rates, logs) = (numbers("posterior/rate/0.0.0.0"), numbers("log_likelihood/y/0.0.0"));
    assert!(rates[4 * 4 + 3] == fit.rate[1][1].as_slice()[4] && rates[1].is_nan());
    assert_close(logs[4 * 3 + 2], -rates[4 * 4 + 3]);
    assert_refused(fit.write_zarr(folder.path()), &["choose another path"]);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[cfg(feature = "ndarray")]
#[test]
fn views_are_by_chain_and_draw() {
    let fit = fit();
    let wanted = fit.rate[1][0].as_slice()[5];
    assert_eq!(
        (fit.view().dim(), fit.view()[[1, 2, 1]], fit.rate[1][0].view()[[1, 2]]),
        ((2, 3, 3), wanted, wanted)
    );
}
