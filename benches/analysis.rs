//! What comes before and after a fit, on a regression with an effect for every twenty rows.

mod support;

use mcmc_model::prelude::*;
use mcmc_model::{Saved, compare};
use rand::SeedableRng;
use std::fmt::Write;
use support::{Rng, normal, time_call};

model! {
    struct Farms { farms: usize, farm: Vec<usize>, x: Vec<f64>, y: Vec<f64> }
    base ~ Normal(0, 5);
    slope ~ Normal(0, 5);
    spread ~ HalfNormal(2);
    sigma ~ HalfNormal(2);
    for j in 0..farms {
        level[j] ~ Normal(base, spread);
    }
    for i in 0..y.len() {
        observe y[i] ~ Normal(level[farm[i]] + slope * x[i], sigma);
    }
}

fn table(rows: usize, rng: &mut Rng) -> String {
    let levels: Vec<f64> = (0..rows / 20).map(|_| normal(rng)).collect();
    (0..rows).fold("farm,x,y\n".into(), |mut text, row| {
        let (farm, x) = (row % levels.len(), normal(rng));
        writeln!(text, "farm {farm},{x},{}", levels[farm] + 0.5 * x + normal(rng)).unwrap();
        text
    })
}

fn main() {
    println!("call                     rows  seconds");
    for rows in [200, 20_000] {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        std::fs::write(path("many.csv"), table(50 * rows, &mut Rng::seed_from_u64(1))).unwrap();
        time_call("from_csv", 50 * rows, || Farms::from_csv(path("many.csv")).unwrap());
        std::fs::write(path("farms.csv"), table(rows, &mut Rng::seed_from_u64(1))).unwrap();
        let model = Farms::from_csv(path("farms.csv")).unwrap();
        let sampler = || model.sampler().threads(1).seed(1).quiet();
        let fit = sampler().run().unwrap();
        let time = |name, call: &dyn Fn()| time_call(name, rows, call);

        time("run", &|| drop(sampler().run().unwrap()));
        time("checkpoint", &|| drop(sampler().checkpoint(path("checkpoint.fit")).run().unwrap()));
        time("extend", &|| drop(sampler().extend(&fit, 1000).unwrap()));
        time("check", &|| sampler().check().unwrap());
        time("calibrate", &|| drop(sampler().chains(1).draws(200).calibrate(20).unwrap()));
        time("summary", &|| drop(fit.to_string()));
        time("map", &|| drop(fit.map(|point| point.base + point.level[0]).unwrap()));
        time("prior_predictive", &|| drop(model.prior_predictive().seed(1).run().unwrap()));
        time("predict", &|| drop(fit.predict(&model).run().unwrap()));
        time("log_likelihood", &|| drop(fit.log_likelihood().unwrap()));
        time("waic", &|| drop(fit.waic().unwrap()));
        time("loo", &|| drop(fit.loo().unwrap()));
        time("loo_by", &|| drop(fit.loo_by(&model.farm).unwrap()));
        let waic = fit.waic().unwrap();
        time("compare", &|| drop(compare([("a", waic.clone()), ("b", waic.clone())]).unwrap()));
        time("report", &|| fit.report(path("fit.html")).unwrap());
        time("save", &|| fit.save(path("saved.fit")).unwrap());
        fit.save(path("saved.fit")).unwrap();
        time("load", &|| drop(Fit::<Farms>::load(path("saved.fit")).unwrap()));
        time("column", &|| drop(Saved::open(path("saved.fit")).unwrap().column("slope").unwrap()));
        time("write_stan_csv", &|| fit.write_stan_csv(path("stan")).unwrap());
        time("write_draws_csv", &|| fit.write_draws_csv(path("draws.csv")).unwrap());
        time("write_zarr", &|| fit.write_zarr(path("fit.zarr")).unwrap());
    }
}
