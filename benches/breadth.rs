//! Times ten kinds of model, each written plainly and fitted to data simulated from itself.

mod support;

use mcmc_model::prelude::*;
use rand::RngExt;
use support::{HEADING, Rng, normal, time};

model! {
    struct Ordinal { x: Vec<[f64; 3]>, grade: Vec<usize> }
    cuts ~ Normal(0, 2).ordered(4);
    for k in 0..3 {
        b[k] ~ Normal(0, 1);
    }
    for i in 0..grade.len() {
        observe grade[i] ~ OrderedLogistic(dot(x[i], b), cuts);
    }
}

model! {
    struct ZeroInflated { x: Vec<[f64; 3]>, count: Vec<u64> }
    share ~ Beta(4, 2);
    level ~ Normal(1, 0.5);
    for k in 0..3 {
        b[k] ~ Normal(0, 0.5);
    }
    for i in 0..count.len() {
        latent is_present[i] ~ Bernoulli(share);
        observe count[i] ~ Poisson(is_present[i] * (level + dot(x[i], b)).exp());
    }
}

model! {
    struct Volatility { y: Vec<f64> }
    mu ~ Normal(0, 1);
    phi ~ Beta(20, 1.5);
    sigma ~ Gamma(4, rate = 16);
    latent h[0] ~ Normal(mu, sigma / (1 - phi * phi).sqrt());
    for t in 1..y.len() {
        latent h[t] ~ Normal(mu + phi * (h[t - 1] - mu), sigma);
    }
    for t in 0..y.len() {
        observe y[t] ~ Normal(0, (h[t] / 2).exp());
    }
}

model! {
    struct Horseshoe { x: Vec<[f64; 100]>, y: Vec<f64> }
    sigma ~ LogNormal(0, 0.5);
    global ~ HalfCauchy(0.05);
    for k in 0..100 {
        latent local[k] ~ HalfCauchy(1);
        b[k] ~ Normal(0, global * local[k]);
    }
    for i in 0..y.len() {
        observe y[i] ~ Normal(dot(x[i], b), sigma);
    }
}

model! {
    struct Slopes { groups: usize, group: Vec<usize>, x: Vec<f64>, y: Vec<f64> }
    sigma ~ LogNormal(0, 0.5);
    r ~ Lkj(2, 2);
    for k in 0..2 {
        mean[k] ~ Normal(0, 2);
        sd[k] ~ LogNormal(0, 0.5);
    }
    let spread = array(0..2, |i| array(0..2, |j| sd[i] * sd[j] * r[i][j]));
    for j in 0..groups {
        line[j] ~ MultivariateNormal(mean, covariance = spread);
    }
    for i in 0..y.len() {
        observe y[i] ~ Normal(line[group[i]][0] + line[group[i]][1] * x[i], sigma);
    }
}

model! {
    struct Process { x: Vec<f64>, y: Vec<f64> }
    height ~ LogNormal(0, 0.5);
    range ~ LogNormal(0, 0.5);
    noise ~ LogNormal(-1.5, 0.5);
    let n = x.len();
    let kernel = array(0..n, |i| array(0..n, |j| {
        (height * height) * (-0.5 * ((x[i] - x[j]) / range).powi(2)).exp() + if i == j { noise * noise } else { 0 }
    }));
    observe y ~ MultivariateNormal([0; n], covariance = kernel);
}

model! {
    struct Spatial { neighbours: Vec<[usize; 2]>, cases: Vec<u64> }
    level ~ Normal(2, 0.5);
    sd ~ LogNormal(-1, 0.5);
    effect ~ Icar(cases.len(), neighbours, sd = sd);
    for i in 0..cases.len() {
        observe cases[i] ~ Poisson((level + effect[i]).exp());
    }
}

model! {
    struct Recapture { weight: Vec<f64>, seen: Vec<Vec<bool>> }
    level ~ Normal(1, 0.5);
    slope ~ Normal(0, 0.5);
    detection ~ Beta(3, 3);
    for i in 0..seen.len() {
        let survival = 1 / (1 + (-level - slope * weight[i]).exp());
        for t in 0..seen[i].len() {
            latent alive[i][t] ~ Bernoulli(if t == 0 { survival } else { survival * alive[i][t - 1] });
            observe seen[i][t] ~ Bernoulli(detection * alive[i][t]);
        }
    }
}

model! {
    struct Mismeasured { reading: Vec<f64>, y: Vec<f64> }
    mu ~ Normal(0, 2);
    tau ~ LogNormal(0, 0.3);
    a ~ Normal(0, 2);
    b ~ Normal(0, 2);
    sigma ~ LogNormal(0, 0.5);
    for i in 0..y.len() {
        latent x[i] ~ Normal(mu, tau);
        observe reading[i] ~ Normal(x[i], 0.5);
        observe y[i] ~ Normal(a + b * x[i], sigma);
    }
}

model! {
    struct Factor { y: Vec<[f64; 6]> }
    for k in 0..6 {
        loading[k] ~ LogNormal(0, 0.3);
        sigma[k] ~ LogNormal(-0.3, 0.3);
    }
    for i in 0..y.len() {
        latent score[i] ~ Normal(0, 1);
        for k in 0..6 {
            observe y[i][k] ~ Normal(loading[k] * score[i], sigma[k]);
        }
    }
}

fn filled<M: Model>(shape: M) -> M {
    shape.simulate(1).unwrap().1
}

fn normals(rows: usize, rng: &mut Rng) -> Vec<f64> {
    (0..rows).map(|_| normal(rng)).collect()
}

fn design<const N: usize>(rows: usize, rng: &mut Rng) -> Vec<[f64; N]> {
    (0..rows).map(|_| [(); N].map(|()| normal(rng))).collect()
}

fn main() {
    println!("{HEADING}");
    time("ordinal", &[1000], |rows, rng| filled(Ordinal { x: design(rows, rng), grade: vec![0; rows] }));
    time("zeros", &[1000], |rows, rng| filled(ZeroInflated { x: design(rows, rng), count: vec![0; rows] }));
    time("volatility", &[500], |rows, _| filled(Volatility { y: vec![0.0; rows] }));
    time("horseshoe", &[50], |rows, rng| {
        let x = design(rows, rng);
        Horseshoe { y: x.iter().map(|x| 3.0 * x[0] - 2.0 * x[1] + x[2] + normal(rng)).collect(), x }
    });
    time("slopes", &[1000], |rows, rng| {
        let group = (0..rows).map(|_| rng.random_range(0..50)).collect();
        filled(Slopes { groups: 50, group, x: normals(rows, rng), y: vec![0.0; rows] })
    });
    time("process", &[100], |rows, _| {
        filled(Process { x: (0..rows).map(|i| i as f64 / 10.0).collect(), y: vec![0.0; rows] })
    });
    time("spatial", &[225], |rows, _| {
        let side = rows.isqrt();
        let across = (0..rows).filter(|i| i % side > 0).map(|i| [i - 1, i]);
        let neighbours = across.chain((side..rows).map(|i| [i - side, i])).collect();
        filled(Spatial { neighbours, cases: vec![0; rows] })
    });
    time("recapture", &[300], |rows, rng| {
        filled(Recapture {
            weight: normals(rows, rng),
            seen: (0..rows).map(|i| vec![false; 1 + i % 6]).collect(),
        })
    });
    time("mismeasured", &[500], |rows, _| {
        filled(Mismeasured { reading: vec![0.0; rows], y: vec![0.0; rows] })
    });
    time("factor", &[300], |rows, _| filled(Factor { y: vec![[0.0; 6]; rows] }));
}
