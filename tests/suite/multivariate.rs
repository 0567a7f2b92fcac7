//! Families of vectors and matrices. The densities' expected values are SciPy's.

use crate::proof::{between, line, on_grid, positive};
use crate::support::*;
use mcmc_model::Method;
use mcmc_model::prelude::*;

type Matrix = [[f64; 3]; 3];

const S: Matrix = [[2.0, 0.6, -0.3], [0.6, 1.0, 0.2], [-0.3, 0.2, 0.5]];
const R: Matrix = [[1.0, 0.3, -0.2], [0.3, 1.0, 0.5], [-0.2, 0.5, 1.0]];

#[test]
fn densities() {
    model! {
        struct Seen { form: usize, y: [f64; 3], x: [[f64; 3]; 3], s: [[f64; 3]; 3] }
        let mean = [0.5, -1, 2];
        if form == 0 { observe y ~ MultivariateNormal(mean, covariance = s); }
        if form == 1 { observe y ~ MultivariateNormal(mean, precision = s); }
        if form == 2 { observe y ~ MultivariateNormal(mean, sd = [2, 0.5, 1.5], correlation = s); }
        if form == 3 { observe y ~ MultivariateStudentT(3.5, mean, scale = s); }
        if form == 4 { observe x ~ Wishart(4.5, scale = s); }
        if form == 5 { observe x ~ InverseWishart(4.5, scale = s); }
        if form == 6 { observe s ~ Lkj(3, 2); }
    }
    let wanted = [
        -4.381513821794779,
        -4.034406304768898,
        -5.9815455672384985,
        -4.6899789768137286,
        -8.246968890318067,
        -12.15482688334743,
        -1.195301833380071,
    ];
    for (form, wanted) in wanted.into_iter().enumerate() {
        let x = [[1.5, -0.4, 0.1], [-0.4, 2.0, 0.3], [0.1, 0.3, 0.8]];
        let seen = Seen { form, y: [1.0, -0.2, 1.1], x, s: if form % 4 == 2 { R } else { S } };
        assert_close(seen.log_density(&SeenPoint {}), wanted);
        seen.sampler().check().unwrap();
    }
}

model! {
    struct Process { form: usize, y: Vec<f64> }
    mu ~ Normal(0, 1);
    range ~ LogNormal(0, 1);
    let n = y.len();
    let k = array(0..n, |i| array(0..n, |j| 1.3 * (-(i - j).abs() / 4 / range).exp() + if i == j { 0.1 } else { 0 }));
    if form == 0 { observe y ~ MultivariateNormal([mu; n], covariance = k); }
    if form == 1 { observe y ~ MultivariateNormal([mu; n], precision = k); }
    if form == 2 { observe y ~ MultivariateStudentT(4, [mu; n], scale = k); }
}

fn wave(count: u32) -> Vec<f64> {
    (0..count).map(|k| (f64::from(k) / 4.0).sin()).collect()
}

#[test]
fn long_vectors_have_their_densities_and_gradients() {
    for (form, wanted) in
        [-23.565787621908363, -97.20764718385306, -6.5135146655404945].into_iter().enumerate()
    {
        let process = Process { form, y: wave(40) };
        let priors = ln_normal(0.2, 0.0, 1.0) + ln_normal(2f64.ln(), 0.0, 1.0)
            - 2f64.ln()
            - std::f64::consts::TAU.ln();
        assert_close(process.log_density(&ProcessPoint { mu: 0.2, range: 2.0 }) - priors, wanted);
        process.sampler().check().unwrap();
    }
}

#[test]
fn a_latent_gaussian_process_is_the_marginal_one() {
    model! {
        struct Latent { y: Vec<f64> }
        mu ~ Normal(0, 1);
        range ~ LogNormal(0, 1);
        let n = y.len();
        f ~ MultivariateNormal([mu; n], covariance = array(0..n, |i| array(0..n, |j| 1.3 * (-(i - j).abs() / 4 / range).exp())));
        for i in 0..n {
            observe y[i] ~ Normal(f[i], variance = 0.1);
        }
    }
    for count in [6, 16, 70] {
        let (marginal, latent) = (Process { form: 0, y: wave(count) }, Latent { y: wave(count) });
        let exact = on_grid(&[line(0.0, 0.5), positive(5.0)], |x| {
            marginal.log_density(&ProcessPoint { mu: x[0], range: x[1] })
        });
        latent.sampler().check().unwrap();
        let fit = sampler(&latent).draws(500).run().unwrap();
        assert_method(&fit, "f", Method::Collapsed);
        assert!(
            fit.warnings().iter().all(|warning| !matches!(warning, mcmc_model::Warning::InvalidValues(_)))
        );
        assert_mean(&fit.mu.map(f64::atan), exact[0].0);
        assert_mean(&fit.range.map(f64::atan), exact[1].0);
        if count < 70 {
            let fit = sampler(&latent)
                .draws(1000)
                .update(Latent::f, Rule::NonCentre)
                .without([Rule::Collapse])
                .run()
                .unwrap();
            assert_mean(&fit.range.map(f64::atan), exact[1].0);
        }
    }
}

#[test]
fn a_child_sees_part_of_a_vector() {
    model! {
        struct Part { y: [f64; 2] }
        m ~ MultivariateNormal([0; 3], covariance = array(0..3, |i| array(0..3, |j| 0.5.powi((i - j).abs()))));
        observe y ~ MultivariateNormal(m[1..3], covariance = [[1, 0], [0, 1]]);
    }
    let data = Part { y: [1.0, 2.0] };
    for fit in [checked_fit(&data), sampler(&data).update(Part::m, Gibbs).run().unwrap()] {
        fit.m.iter().zip([11.0 / 30.0, 11.0 / 15.0, 16.0 / 15.0]).for_each(|(m, mean)| assert_mean(m, mean));
    }
    assert!(
        geweke!(Part = data, |s| s.update(Part::m, Rule::GaussianBlock), warmup 0; m[0], m[1], m[2]) < 4.0
    );
}

#[test]
fn a_scaled_precision_is_wishart() {
    model! {
        struct Scaled { y: [f64; 2] }
        w ~ Wishart(3, scale = [[2, 0], [0, 0.5]]);
        observe y ~ MultivariateNormal([0, 0], precision = 4 * w);
    }
    let data = Scaled { y: [1.0, 0.5] };
    let gibbs = sampler(&data).update(Scaled::w, Gibbs).run().unwrap();
    for fit in [checked_fit(&data), gibbs, sampler(&data).update(Scaled::w, Nuts::default()).run().unwrap()] {
        fit.w
            .iter()
            .flatten()
            .zip([24.0, -16.0, -16.0, 36.0])
            .for_each(|(w, mean)| assert_mean(w, mean / 19.0));
    }
    assert!(
        geweke!(Scaled = data, |s| s.update(Scaled::w, Gibbs), warmup 0; w[0][0], w[1][0], w[1][1]) < 4.0
    );
}

#[test]
fn normal_inverse_wishart_with_missing_values() {
    model! {
        struct Rows { s: [[f64; 3]; 3], y: Vec<[Option<f64>; 3]> }
        sigma ~ InverseWishart(9, scale = s);
        mu ~ MultivariateNormal([0; 3], covariance = sigma / 2);
        for i in 0..y.len() {
            observe y[i] ~ MultivariateNormal(mu, covariance = sigma);
        }
    }
    // A row that is wholly missing says nothing, so with one other the posterior is in closed form.
    let row = [1.0, -0.5, 2.0];
    let data = Rows { s: S, y: vec![row.map(Some), [None; 3]] };
    for fit in
        [checked_fit(&data), sampler(&data).update(Rows::sigma, Gibbs).without([Rule::Prior]).run().unwrap()]
    {
        for (i, j) in [(0, 0), (1, 0), (1, 2), (2, 2)] {
            assert_mean(&fit.sigma[i][j], (S[i][j] + 2.0 / 3.0 * row[i] * row[j]) / 6.0);
            assert_mean(&fit.y[1][j], row[j] / 3.0);
        }
    }
    let data = Rows { s: S, y: vec![[None, Some(0.0), Some(0.0)], [Some(0.0), None, Some(0.0)]] };
    let z = geweke!(Rows = data, |s| s.update(Rows::sigma, Gibbs), warmup 0, redraws false; sigma[0][0], sigma[2][1], mu[0], y[0][0], y[1][1]);
    assert!(z < 4.0, "{z}");
}

#[test]
fn long_rows_with_gaps_pass_geweke() {
    model! {
        struct Wide { y: Vec<Vec<Option<f64>>> }
        sigma ~ InverseWishart(9, scale = array(0..5, |i| array(0..5, |j| 0.8.powi((i - j).abs()))));
        for i in 0..y.len() {
            observe y[i] ~ MultivariateNormal([0; 5], covariance = sigma);
        }
    }
    let data = Wide { y: (0..2).map(|i| (0..5).map(|j| (j % 3 != i).then_some(0.0)).collect()).collect() };
    assert!(
        geweke!(Wide = data, |s| s.update(Wide::sigma, Gibbs), warmup 0, redraws false; sigma[0][0], sigma[4][1], y[0][3], y[1][1])
            < 4.0
    );
}

#[test]
fn a_label_picks_a_covariance() {
    model! {
        struct Picked { y: [[f64; 2]; 3] }
        for k in 0..2 {
            sigma[k] ~ InverseWishart(5, scale = [[1 + 3 * k, 0.5], [0.5, 2]]);
        }
        for i in 0..3 {
            z[i] ~ Categorical([0.4, 0.6]);
            observe y[i] ~ MultivariateNormal([0, 0], covariance = sigma[z[i]]);
        }
    }
    let data = Picked { y: [[1.0, 0.5], [-2.0, 0.1], [0.2, 0.3]] };
    assert_method(&checked_fit(&data), "z", Method::SummedOut);
    assert!(
        geweke!(Picked = data, |s| s.update(Picked::sigma, Gibbs), warmup 0; sigma[0][0][0], z[0], sigma[1][1][0])
            < 4.0
    );
}

#[test]
fn a_missing_element_has_the_partitioned_conditional() {
    model! {
        struct Pair { y: [Option<f64>; 2] }
        observe y ~ MultivariateNormal([0, 0], covariance = [[1, 0.5], [0.5, 1]]);
    }
    assert_moments(&checked_fit(&Pair { y: [None, Some(2.0)] }).y[0], (1.0, 0.75f64.sqrt()));
    assert_moments(&checked_fit(&Pair { y: [Some(2.0), None] }).y[1], (1.0, 0.75f64.sqrt()));
    model! {
        struct Longer { y: [Option<f64>; 5] }
        observe y ~ MultivariateNormal([0; 5], covariance = array(0..5, |i| array(0..5, |j| 0.5.powi((i - j).abs()))));
    }
    let fit = checked_fit(&Longer { y: [Some(1.0), None, Some(2.0), Some(-1.0), None] });
    assert_moments(&fit.y[1], (1.2, 0.6f64.sqrt()));
    assert_moments(&fit.y[4], (-0.5, 0.75f64.sqrt()));
    model! {
        struct Heavy { y: [Option<f64>; 2] }
        observe y ~ MultivariateStudentT(9, [0, 0], scale = [[1, 0.5], [0.5, 1]]);
    }
    assert_moments(&checked_fit(&Heavy { y: [None, Some(2.0)] }).y[0], (1.0, (0.75f64 * 13.0 / 8.0).sqrt()));
}

#[test]
fn lkj_has_beta_margins() {
    model! {
        struct Prior {}
        r ~ Lkj(4, 1.5);
    }
    // Each correlation has variance 1/(2 eta + size − 1).
    let fit = checked_fit(&Prior {});
    [(1, 0), (2, 1), (2, 3), (3, 0)]
        .iter()
        .for_each(|&(i, j)| assert_moments(&fit.r[i][j], (0.0, 6f64.powf(-0.5))));
    assert_eq!((fit.r[2][2].mean(), fit.warnings().len()), (1.0, 0));
}

#[test]
fn correlated_effects() {
    model! {
        struct Effects { y: Vec<[f64; 2]> }
        scale ~ LogNormal(0, 0.5);
        r ~ Lkj(2, 2);
        for j in 0..y.len() {
            u[j] ~ MultivariateNormal([0, 0], sd = [scale, 1], correlation = r);
            for k in 0..2 {
                observe y[j][k] ~ Normal(u[j][k], 0.5);
            }
        }
    }
    let data = Effects { y: vec![[1.0, 0.8], [-2.0, -1.1], [0.3, -0.2], [1.5, 1.0]] };
    let exact = on_grid(&[positive(1.2), between(-1.0, 1.0)], |x| {
        let (first, cross) = (x[0] * x[0] + 0.25, x[0] * x[1]);
        let row = |y: &[f64; 2]| {
            ln_normal(y[0], 0.0, first.sqrt())
                + ln_normal(y[1], cross / first * y[0], (1.25 - cross * cross / first).sqrt())
        };
        ln_normal(x[0].ln(), 0.0, 0.5) - x[0].ln()
            + (1.0 - x[1] * x[1]).ln()
            + data.y.iter().map(row).sum::<f64>()
    });
    let (collapsed, nuts) =
        (checked_fit(&data), sampler(&data).update(Effects::u, Rule::NonCentre).run().unwrap());
    assert_method(&collapsed, "u", Method::Collapsed);
    for fit in [collapsed, nuts] {
        assert_moments(&fit.scale.map(f64::atan), exact[0]);
        assert_moments(&fit.r[0][1].map(f64::atan), exact[1]);
    }
}

#[test]
fn effects_that_sum_to_zero() {
    model! {
        struct Anova { y: [f64; 5] }
        sigma ~ LogNormal(0, 0.5);
        a ~ Normal(0, sigma).sum_to_zero(5);
        for k in 0..5 {
            observe y[k] ~ Normal(a[k], 1);
        }
    }
    // The deviations from the mean, 1, are independent normals in four dimensions.
    let data = Anova { y: [3.0, 0.0, 1.0, -1.5, 2.5] };
    let ln_posterior =
        |s: f64| ln_normal(s.ln(), 0.0, 0.5) - s.ln() - 2.0 * (1.0 + s * s).ln() - 0.5 * 13.5 / (1.0 + s * s);
    let shrinkage = moments(grid(0.0, 15.0, 5000).map(|s| (s * s / (1.0 + s * s), ln_posterior(s)))).0;
    let (collapsed, nuts) =
        (checked_fit(&data), sampler(&data).update(Anova::a, Rule::NonCentre).run().unwrap());
    assert_method(&collapsed, "a", Method::Collapsed);
    assert_refused(sampler(&data).gibbs(Anova::a, |_, _, _| vec![0.0; 5]).run(), &["sum to zero"]);
    for fit in [collapsed, nuts, sampler(&data).without(Rule::ALL).run().unwrap()] {
        assert_moments(&fit.sigma, quadrature(0.0, 15.0, ln_posterior));
        fit.a.iter().zip(data.y).for_each(|(a, y)| assert_mean(a, shrinkage * (y - 1.0)));
        assert!(fit.a.iter().map(|a| a.as_slice()[7]).sum::<f64>().abs() < 1e-12);
    }
    assert!(
        geweke!(Anova = data, |s| s.update(Anova::a, Rule::GaussianBlock), warmup 0; sigma, a[0], a[4]) < 4.0
    );
}

model! {
    struct Map { edges: Vec<[usize; 2]>, y: Vec<f64> }
    tau ~ Gamma(3, rate = 2);
    field ~ Icar(y.len(), edges, sd = 1 / tau.sqrt());
    for k in 0..y.len() {
        observe y[k] ~ Normal(field[k], 1);
    }
}

#[test]
fn a_spatial_field_with_islands() {
    // A path of three, a pair and a lone node. The eigenvalues are 1 and 3, and 2.
    let data = Map { edges: vec![[0, 2], [4, 2], [1, 5]], y: vec![2.0, 1.0, 0.5, 9.0, -1.0, -1.0] };
    let parts = [(1.0, 3.0 / 2f64.sqrt()), (3.0, 0.0), (2.0, 2.0 / 2f64.sqrt())];
    let ln_posterior = |tau: f64| {
        2.0 * tau.ln() - 2.0 * tau
            + parts
                .iter()
                .map(|&(value, y)| ln_normal(y, 0.0, (1.0 + 1.0 / (tau * value)).sqrt()))
                .sum::<f64>()
    };
    let mean =
        |of: &dyn Fn(f64) -> f64| moments(grid(0.0, 20.0, 5000).map(|tau| (of(tau), ln_posterior(tau)))).0;
    let forced = [Rule::GaussianBlock, Rule::NonCentre]
        .map(|rule| sampler(&data).update(Map::field, rule).run().unwrap());
    for fit in forced.into_iter().chain([checked_fit(&data)]) {
        assert_moments(&fit.tau, quadrature(0.0, 20.0, ln_posterior));
        assert_mean(&fit.field[0], mean(&|tau| 1.5 / (1.0 + tau)));
        assert_mean(&fit.field[5], mean(&|tau| -1.0 / (1.0 + 2.0 * tau)));
        assert_eq!(fit.field[3].sd(), 0.0);
    }
    assert!(
        geweke!(Map = data, |s| s.update(Map::field, Rule::GaussianBlock), warmup 0; tau, field[0], field[2], field[5])
            < 4.0
    );
}

#[test]
fn unknown_counts_and_subsets() {
    model! {
        struct Counts { seen: u64, y: f64 }
        n ~ Multinomial(6, [0.2, 0.3, 0.5]);
        observe seen ~ Binomial(n[2], 0.5);
        cuts ~ Subset(1..6, 2);
        observe y ~ Normal(cuts[1], 1);
    }
    let data = Counts { seen: 2, y: 3.0 };
    let fit = checked_fit(&data);
    // Those not seen are multinomial again.
    fit.n.iter().zip([0.8 / 0.75, 1.2 / 0.75, 2.0 + 1.0 / 0.75]).for_each(|(n, mean)| assert_mean(n, mean));
    assert_moments(
        &fit.cuts[1],
        moments((2..6).map(f64::from).map(|k| (k, (k - 1.0).ln() + ln_normal(3.0, k, 1.0)))),
    );
    assert!(
        geweke!(Counts = data, |s| s.update(Counts::cuts, Gibbs), warmup 0; n[0], n[2], cuts[0], cuts[1])
            < 4.0
    );
}

#[test]
fn bad_matrices_and_graphs_are_named() {
    model! {
        struct Given { s: Vec<Vec<f64>>, y: Vec<f64> }
        m ~ Normal(0, 1);
        observe y ~ MultivariateNormal([m; y.len()], covariance = s);
    }
    let refusal = |s: &[&[f64]]| {
        sampler(&Given { s: s.iter().map(|row| row.to_vec()).collect(), y: vec![0.0; 2] })
            .run()
            .unwrap_err()
            .to_string()
    };
    let map = |edges: &[[usize; 2]]| {
        sampler(&Map { edges: edges.to_vec(), y: vec![0.0; 3] }).run().unwrap_err().to_string()
    };
    for (message, wanted) in [
        (refusal(&[&[1.0, 2.0], &[2.0, 1.0]]), "s is not positive definite"),
        (refusal(&[&[1.0, 0.5], &[0.2, 1.0]]), "s[1][0] = 0.2 differs from its mirror image"),
        (refusal(&[&[1.0, 0.5], &[0.5]]), "s[1].len() = 1 is not the number of rows"),
        (refusal(&[&[1.0]]), "s.len() is 1"),
        (map(&[[0, 1], [1, 3]]), "edges[1][1] = 3 is not one of the nodes"),
        (map(&[[0, 1], [1, 0]]), "list each pair of neighbours once"),
    ] {
        assert!(message.contains(wanted), "{message}");
    }
}
