//! The automatic plans: that each is chosen where it should be, and is right.

use crate::support::*;
use mcmc_model::Method;
use mcmc_model::prelude::*;

model! {
    struct Hidden { y: Vec<f64> }
    stay ~ Beta(2, 2);
    shift ~ Normal(1, 1);
    z[0] ~ Bernoulli(0.3);
    for t in 1..y.len() {
        z[t] ~ Bernoulli(if z[t - 1] { stay } else { 1 - stay });
    }
    for t in 0..y.len() {
        observe y[t] ~ Normal(if z[t] { shift } else { 0 }, 0.8);
    }
}

#[test]
fn a_hidden_chain_matches_enumeration() {
    let hidden = Hidden { y: vec![0.1, 1.9, 2.2, -0.3, 1.0] };
    let mut states = Vec::new();
    for (path, stay, shift) in (0..32)
        .flat_map(|p| grid(0.0, 1.0, 40).flat_map(move |a| grid(-4.0, 6.0, 60).map(move |b| (p, a, b))))
    {
        let z = |t: usize| f64::from(path >> t & 1);
        let links: f64 = (1..5).map(|t| if z(t) == z(t - 1) { stay } else { 1.0 - stay }).product();
        let prior = (stay * (1.0 - stay) * links * (0.7 - 0.4 * z(0))).ln() + ln_normal(shift, 1.0, 1.0);
        states.push((
            [stay, shift, z(0), z(4)],
            prior + (0..5).map(|t| ln_normal(hidden.y[t], z(t) * shift, 0.8)).sum::<f64>(),
        ));
    }
    let (summed, by_gibbs) = (checked_fit(&hidden), sampler(&hidden).update(Hidden::z, Gibbs).run().unwrap());
    assert_method(&summed, "z", Method::SummedOut);
    assert_method(&by_gibbs, "z", Method::DiscreteGibbs);
    for fit in [summed, by_gibbs] {
        for (k, draws) in [&fit.stay, &fit.shift, &fit.z[0], &fit.z[4]].into_iter().enumerate() {
            assert_mean(draws, moments(states.iter().map(|(values, weight)| (values[k], *weight))).0);
        }
    }
}

#[test]
fn mixture_labels_are_summed_out_and_drawn_back() {
    model! {
        struct Mixture { y: Vec<f64> }
        weights ~ Dirichlet([2, 3]);
        mu[0] ~ Normal(0, 1);
        let mu[1] = 3;
        for i in 0..y.len() {
            latent z[i] ~ Categorical(weights);
            observe y[i] ~ Normal(mu[z[i]], 1);
        }
    }
    let mixture = Mixture { y: vec![1.4, -0.5, 3.3, 2.8, 0.2, 4.0] };
    let part = |y, w: f64, mu| w * ln_normal(y, mu, 1.0).exp();
    let joint = |w: f64, mu| {
        let likelihood: f64 = mixture.y.iter().map(|&y| (part(y, w, mu) + part(y, 1.0 - w, 3.0)).ln()).sum();
        w.ln() + 2.0 * (1.0 - w).ln() + ln_normal(mu, 0.0, 1.0) + likelihood
    };
    let [weight, mu] = quadrature_2d((0.0, 1.0), (-5.0, 6.0), joint);
    assert!(checked_fit(&mixture).z.is_none());
    let fit = sampler(&mixture).record(Mixture::z).run().unwrap();
    assert_method(&fit, "z", Method::SummedOut);
    assert_method(&fit, "mu", Method::Independence);
    assert_moments(&fit.weights[0], weight);
    assert_moments(&fit.mu[0], mu);
    let points = grid(0.0, 1.0, 200).flat_map(|w| grid(-5.0, 6.0, 200).map(move |mu| (w, mu)));
    let second = |w: f64, mu| part(1.4, 1.0 - w, 3.0) / (part(1.4, w, mu) + part(1.4, 1.0 - w, 3.0));
    assert_mean(&fit.z.as_ref().unwrap()[0], moments(points.map(|(w, mu)| (second(w, mu), joint(w, mu)))).0);
}

#[test]
fn a_change_point_matches_enumeration() {
    model! {
        struct Change { y: Vec<u64> }
        at ~ DiscreteUniform(1..y.len());
        for k in 0..2 {
            rate[k] ~ Exponential(0.5);
        }
        for t in 0..y.len() {
            observe y[t] ~ Poisson(rate[(t >= at) as usize]);
        }
    }
    let change = Change { y: (0..30).map(|t| (t * 7 % 4) + u64::from(t > 17) * 2).collect() };
    let ln_evidence = |part: &[u64]| {
        let total = part.iter().sum::<u64>();
        (1..=total).map(|k| (k as f64).ln()).sum::<f64>()
            - (total + 1) as f64 * (part.len() as f64 + 0.5).ln()
    };
    let fit = checked_fit(&change);
    assert_method(&fit, "at", Method::SummedOut);
    assert_moments(
        &fit.at,
        moments((1..30).map(|at| (at as f64, ln_evidence(&change.y[..at]) + ln_evidence(&change.y[at..])))),
    );
}

#[test]
fn gamma_and_beta_effects_are_integrated_out() {
    model! {
        struct Effects { counts: Vec<u64>, wins: Vec<u64> }
        spread ~ Gamma(2, rate = 1);
        bias ~ Gamma(2, rate = 1);
        for i in 0..counts.len() {
            rate[i] ~ Gamma(2, rate = spread);
            observe counts[i] ~ Poisson(rate[i]);
            p[i] ~ Beta(bias, 1);
            observe wins[i] ~ Binomial(2, p[i]);
        }
    }
    let effects = Effects { counts: vec![0, 4, 2], wins: vec![2, 2, 1] };
    let fit = checked_fit(&effects);
    assert_method(&fit, "rate", Method::Collapsed);
    assert_method(&fit, "p", Method::Collapsed);
    let of_spread = |b: f64| {
        b.ln() - b
            + effects.counts.iter().map(|&y| 2.0 * b.ln() - (2 + y) as f64 * (b + 1.0).ln()).sum::<f64>()
    };
    assert_moments(&fit.spread, quadrature(0.0, 30.0, of_spread));
    assert_mean(&fit.rate[1], moments(grid(0.0, 30.0, 5000).map(|b| (6.0 / (b + 1.0), of_spread(b)))).0);
    assert_moments(
        &fit.bias,
        quadrature(0.0, 40.0, |a| a.ln() - a + 3.0 * (a / (a + 2.0)).ln() - (a + 1.0).ln()),
    );
}

#[test]
fn a_gaussian_hierarchy_is_integrated_out() {
    model! {
        struct Groups { y: Vec<Vec<f64>> }
        mu ~ Flat;
        tau ~ HalfCauchy(1);
        sigma ~ HalfNormal(2);
        for j in 0..y.len() {
            theta[j] ~ Normal(mu, tau);
            for i in 0..y[j].len() {
                observe y[j][i] ~ Normal(theta[j], sigma);
            }
        }
    }
    // The offset would swamp raw sums of squares.
    let offset = 1e7;
    let y: Vec<Vec<f64>> = noise(8, 1)
        .iter()
        .zip(2..)
        .map(|(centre, seed)| noise(6, seed).iter().map(|z| centre + z).collect())
        .collect();
    let fit = sampler(&Groups { y: y.iter().map(|row| row.iter().map(|y| y + offset).collect()).collect() })
        .run()
        .unwrap();
    assert_method(&fit, "theta", Method::Collapsed);

    let means: Vec<f64> = y.iter().map(|row| row.iter().sum::<f64>() / 6.0).collect();
    let grand = means.iter().sum::<f64>() / 8.0;
    let within: f64 =
        y.iter().zip(&means).flat_map(|(row, mean)| row.iter().map(move |y| (y - mean).powi(2))).sum();
    let between: f64 = means.iter().map(|mean| (mean - grand).powi(2)).sum();
    let marginal = |tau: f64, sigma: f64| {
        let variance = tau * tau + sigma * sigma / 6.0;
        -(1.0 + tau * tau).ln() + ln_normal(sigma, 0.0, 2.0)
            - 40.0 * sigma.ln()
            - 0.5 * within / (sigma * sigma)
            - 3.5 * variance.ln()
            - 0.5 * between / variance
    };
    let [tau, sigma] = quadrature_2d((0.0, 10.0), (0.3, 2.5), marginal);
    assert_moments(&fit.tau, tau);
    assert_moments(&fit.sigma, sigma);
    assert_mean(&fit.mu, grand + offset);
    Groups { y }.sampler().check().unwrap();
}

#[test]
fn a_long_random_walk_is_one_block() {
    model! {
        struct Walk { steps: usize, end: f64 }
        for t in 0..steps {
            x[t] ~ Normal(if t == 0 { 0 } else { x[t - 1] }, 1);
        }
        observe end ~ Normal(x[steps - 1], 1);
    }
    let fit = sampler(&Walk { steps: 999, end: 100.0 }).draws(1000).run().unwrap();
    assert_method(&fit, "x", Method::Collapsed);
    assert_moments(&fit.x[499], (50.0, 250f64.sqrt()));
}

#[test]
fn a_fitted_proposal_weighs_distant_modes() {
    model! {
        struct Square { y: f64 }
        x ~ Normal(1, 3);
        observe y ~ Normal(x * x, 0.5);
    }
    let fit = checked_fit(&Square { y: 16.0 });
    assert_method(&fit, "x", Method::Independence);
    assert_moments(&fit.x, quadrature(-6.0, 6.0, |x| ln_normal(x, 1.0, 3.0) + ln_normal(16.0, x * x, 0.5)));
}

#[test]
fn a_recurrence_matches_quadrature() {
    model! {
        struct Smoother { y: Vec<f64> }
        rate ~ Uniform(0, 1);
        let level[0] = 0;
        for t in 1..y.len() {
            let level[t] = level[t - 1] + rate * (y[t - 1] - level[t - 1]);
            observe y[t] ~ Normal(level[t], 1);
        }
    }
    let smoother = Smoother { y: noise(40, 2).iter().zip(0..).map(|(z, t)| z + f64::from(t / 10)).collect() };
    let likelihood = |rate: f64| {
        let step = |(level, total): (f64, f64), pair: &[f64]| {
            let level = level + rate * (pair[0] - level);
            (level, total + ln_normal(pair[1], level, 1.0))
        };
        smoother.y.windows(2).fold((0.0, 0.0), step).1
    };
    assert_moments(&checked_fit(&smoother).rate, quadrature(0.0, 1.0, likelihood));
}

#[test]
fn many_smooth_unknowns_get_nuts() {
    model! {
        struct Rates { y: Vec<u64> }
        for i in 0..y.len() {
            x[i] ~ Normal(0, 1);
            observe y[i] ~ Poisson(x[i].exp());
        }
    }
    let fit = checked_fit(&Rates { y: (0..50).map(|i| i % 5).collect() });
    assert_method(&fit, "x", Method::Nuts);
    assert_moments(&fit.x[3], quadrature(-6.0, 4.0, |x| -0.5 * x * x + 3.0 * x - x.exp()));
}

model! {
    /// Unknowns of every kind that has no better update than a general one.
    struct Rough { y: Vec<f64>, counts: Vec<u64> }
    for i in 0..y.len() {
        x[i] ~ Normal(0, 1);
        observe y[i] ~ Normal(x[i].floor(), 1);
    }
    for i in 0..counts.len() {
        rate[i] ~ Gamma(2, rate = 1);
        n[i] ~ Poisson(rate[i]);
        observe counts[i] ~ Binomial(n[i], 0.5);
    }
}

#[test]
fn densities_that_jump_get_random_walks() {
    let exact = quadrature(-8.0, 8.0, |x| ln_normal(x, 0.0, 1.0) + ln_normal(1.5, x.floor(), 1.0));
    for (size, method) in [(3, Method::BlockRandomWalk), (40, Method::RandomWalk)] {
        let fit = checked_fit(&Rough { y: vec![1.5; size], counts: vec![3; 10] });
        assert_method(&fit, "x", method);
        assert_method(&fit, "rate", Method::Gibbs);
        assert_method(&fit, "n", Method::Slice);
        assert_moments(&fit.x[1], exact);
        assert_moments(&fit.rate[2], (5.0 / 1.5, 5f64.sqrt() / 1.5));
    }
}

#[test]
fn nuts_is_one_block_of_a_sweep() {
    model! {
        struct Thinned { seen: Vec<u64> }
        for i in 0..seen.len() {
            x[i] ~ Normal(0, 1);
            n[i] ~ Poisson(x[i].exp());
            observe seen[i] ~ Binomial(n[i], 0.5);
        }
    }
    let fit = checked_fit(&Thinned { seen: vec![2, 0, 5] });
    assert_method(&fit, "x", Method::Nuts);
    assert_moments(&fit.x[0], quadrature(-6.0, 4.0, |x| -0.5 * x * x + 2.0 * x - 0.5 * x.exp()));
}

#[test]
fn indicators_that_share_rows_get_discrete_gibbs() {
    model! {
        struct Select { x: Vec<f64>, y: f64 }
        for k in 0..x.len() {
            on[k] ~ Bernoulli(0.4);
        }
        observe y ~ Normal(dot(on, x), 1);
    }
    let select = Select { x: vec![1.0, 2.0, -1.5, 0.5], y: 2.0 };
    let fit = checked_fit(&select);
    assert_method(&fit, "on", Method::DiscreteGibbs);
    let weigh = |set: u32| {
        let mean = (0..4).map(|k| f64::from(set >> k & 1) * select.x[k]).sum();
        (
            f64::from(set >> 1 & 1),
            f64::from(set.count_ones()) * (0.4f64 / 0.6).ln() + ln_normal(2.0, mean, 1.0),
        )
    };
    assert_mean(&fit.on[1], moments((0..16).map(weigh)).0);
}

#[test]
fn the_plan_gives_its_reasons() {
    let plan = checked_fit(&Hidden { y: vec![0.1, 1.9] }).plan().to_string();
    assert!(
        plan.contains(
            "z: summed out, then drawn by discrete Gibbs\n      because its elements form a Markov chain"
        ),
        "{plan}"
    );
    assert!(plan.contains("stay is not drawn exactly: "), "{plan}");
}

#[test]
fn updates_that_share_unknowns_see_each_other_move() {
    model! {
        struct Ridge { seen: u64 }
        a ~ Normal(0, 1);
        b ~ Normal(a, 0.3);
        factor if a + b > 1 { 0.5 } else { 0 };
        // An unbounded count keeps the fitted proposal out.
        n ~ Poisson(3);
        observe seen ~ Binomial(n, 0.5);
        pub let gap = b - a;
    }
    let fit = checked_fit(&Ridge { seen: 1 });
    assert_method(&fit, "a", Method::BlockRandomWalk);
    let joint = |a: f64, gap: f64| {
        ln_normal(a, 0.0, 1.0) + ln_normal(gap, 0.0, 0.3) + 0.5 * f64::from(2.0 * a + gap > 1.0)
    };
    let [a, gap] = quadrature_2d((-6.0, 6.0), (-2.0, 2.1), joint);
    assert_moments(&fit.a, a);
    assert_moments(&fit.gap, gap);
}

#[test]
fn a_timestamp_is_as_good_a_predictor_as_a_count() {
    model! {
        struct Line { x: Vec<f64>, y: Vec<f64> }
        a ~ Flat;
        b ~ Flat;
        for i in 0..y.len() {
            observe y[i] ~ Normal(a + b * x[i], 1);
        }
        pub let middle = a + b * (x[0] + 14.5);
    }
    let y: Vec<f64> = noise(30, 6).iter().zip(0..).map(|(z, i)| z + f64::from(i)).collect();
    let squares: f64 = (0..30).map(|i| (f64::from(i) - 14.5).powi(2)).sum();
    let slope = y.iter().zip(0..).map(|(y, i)| y * (f64::from(i) - 14.5)).sum::<f64>() / squares;
    for offset in [0.0, 1.7e9, 1.7e12] {
        let fit = sampler(&Line { x: (0..30).map(|i| offset + f64::from(i)).collect(), y: y.clone() })
            .run()
            .unwrap();
        assert_moments(&fit.b, (slope, squares.powf(-0.5)));
        assert_moments(&fit.middle, (y.iter().sum::<f64>() / 30.0, 30f64.powf(-0.5)));
    }
}

#[test]
fn a_block_that_rounding_spoils_is_not_trusted() {
    model! {
        struct Lines { y: Vec<f64> }
        b ~ Flat;
        for g in 0..100 {
            a[g] ~ Flat;
            for t in 0..2 {
                observe y[2 * g + t] ~ Normal(a[g] + b * (3e7 + t), 1);
            }
        }
    }
    let fit = sampler(&Lines { y: noise(200, 7) }).draws(20).warmup(20).run().unwrap();
    assert_ne!(fit.plan().step_for("b").unwrap().method, Method::Collapsed);
    assert!(!fit.warnings().is_empty());
}

#[test]
fn mass_far_from_the_prior_or_spread_thinly_is_found() {
    model! {
        struct Conflict { y: f64 }
        m ~ Cauchy(0, 1);
        observe y ~ StudentT(2, m, 1);
    }
    let joint = |m: f64| -(m * m).ln_1p() - 1.5 * (0.5 * (300.0 - m).powi(2)).ln_1p();
    assert_mean(&checked_fit(&Conflict { y: 300.0 }).m, quadrature(-1000.0, 1500.0, joint).0);

    model! {
        struct Slab { y: f64 }
        z ~ Bernoulli(0.5);
        m ~ Normal(0, 1000);
        observe y ~ Normal(z * m, 1);
    }
    let odds = (ln_normal(4.5, 0.0, 1000f64.hypot(1.0)) - ln_normal(4.5, 0.0, 1.0)).exp();
    assert_mean(&checked_fit(&Slab { y: 4.5 }).z, odds / (1.0 + odds));
}

#[test]
fn large_crossed_factors_are_drawn_a_factor_at_a_time() {
    const LEVELS: usize = 80;
    model! {
        struct Crossed { y: Vec<Vec<f64>> }
        mu ~ Flat;
        sd ~ HalfNormal(2);
        for j in 0..LEVELS {
            a[j] ~ Normal(0, sd);
            b[j] ~ Normal(0, 1);
        }
        for i in 0..LEVELS {
            for j in 0..LEVELS {
                observe y[i][j] ~ Normal(mu + a[i] + b[j], 2);
            }
        }
    }
    let row = |(effect, seed): (&f64, u64)| noise(LEVELS, seed).iter().map(|z| effect + 2.0 * z).collect();
    let crossed = Crossed { y: noise(LEVELS, 1).iter().zip(2..).map(row).collect() };
    let fit = checked_fit(&crossed);
    assert_eq!(
        fit.plan().steps().iter().filter(|step| step.method == Method::Gibbs).count(),
        2,
        "{}",
        fit.plan()
    );

    // In a balanced design, the rows' means hold all that the data say of their effects.
    let n = LEVELS as f64;
    let means: Vec<f64> = crossed.y.iter().map(|row| row.iter().sum::<f64>() / n).collect();
    let grand = means.iter().sum::<f64>() / n;
    let between: f64 = means.iter().map(|mean| (mean - grand).powi(2)).sum();
    let variance = |sd: f64| sd * sd + 4.0 / n;
    let marginal =
        |sd| ln_normal(sd, 0.0, 2.0) - 0.5 * (n - 1.0) * variance(sd).ln() - 0.5 * between / variance(sd);
    let (mean, spread) = quadrature(0.0, 3.0, marginal);
    assert_moments(&fit.sd, (mean, spread));
    assert_moments(&fit.mu, (grand, ((mean * mean + spread * spread + 1.0 + 4.0 / n) / n).sqrt()));
}
