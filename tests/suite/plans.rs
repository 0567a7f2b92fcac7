//! The other automatic plans: that each is chosen where it should be, and is right.

use crate::support::*;
use mcmc_model::Method;
use mcmc_model::prelude::*;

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
fn a_few_random_effects_do_not_fall_down_their_funnel() {
    model! {
        struct ByScale { y: Vec<u64> }
        m ~ Normal(0, 1);
        s ~ HalfNormal(1);
        for i in 0..y.len() {
            x[i] ~ Normal(m, s);
            observe y[i] ~ Binomial(10, logit = x[i]);
        }
    }
    model! {
        struct ByPrecision { y: Vec<u64> }
        m ~ Normal(0, 1);
        tau ~ Gamma(0.5, rate = 0.01);
        for i in 0..y.len() {
            x[i] ~ Normal(m, precision = tau);
            observe y[i] ~ Binomial(10, logit = x[i]);
        }
    }
    model! {
        struct Logistically { y: Vec<u64> }
        m ~ Normal(0, 1);
        s ~ HalfNormal(1);
        for i in 0..y.len() {
            x[i] ~ Logistic(m, s);
            observe y[i] ~ Binomial(10, logit = x[i]);
        }
    }
    for copies in [1, 3] {
        let y = [1, 5, 4, 8, 0, 10, 9].repeat(copies);
        // The mean of ln s, given its prior and the density of a standardised effect.
        let exact = |ln_prior: &dyn Fn(f64) -> f64, ln_effect: &dyn Fn(f64) -> f64| {
            let joint = |m: f64, ln_s: f64| {
                let effects: Vec<_> =
                    grid(-12.0, 12.0, 120).map(|z| (m + ln_s.exp() * z, ln_effect(z))).collect();
                let group = |&y: &u64| {
                    effects
                        .iter()
                        .map(|(x, prior)| (prior + y as f64 * x - 10.0 * x.exp().ln_1p()).exp())
                        .sum::<f64>()
                        .ln()
                };
                ln_normal(m, 0.0, 1.0)
                    + ln_prior(ln_s)
                    + copies as f64 * y[..7].iter().map(group).sum::<f64>()
            };
            moments(
                grid(-3.0, 3.5, 30).flat_map(|m| grid(-3.0, 2.5, 55).map(move |ln_s| (ln_s, joint(m, ln_s)))),
            )
            .0
        };
        let (half_normal, normal) = (|ln_s: f64| ln_s - 0.5 * (2.0 * ln_s).exp(), |z: f64| -0.5 * z * z);
        assert_mean(&checked_fit(&ByScale { y: y.clone() }).s.map(f64::ln), exact(&half_normal, &normal));
        let ln_s = checked_fit(&ByPrecision { y: y.clone() }).tau.map(|tau| -0.5 * tau.ln());
        assert_mean(&ln_s, exact(&|ln_s| -ln_s - 0.01 * (-2.0 * ln_s).exp(), &normal));
        assert_mean(
            &checked_fit(&Logistically { y: y.clone() }).s.map(f64::ln),
            exact(&half_normal, &|z| z - 2.0 * z.exp().ln_1p()),
        );
    }
}
