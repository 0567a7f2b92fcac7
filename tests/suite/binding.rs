//! Spellings on which a shortcut in binding or in the generated code could change the model.

use crate::support::*;
use mcmc_model::prelude::*;

#[test]
fn ragged_sums_keep_each_rows_data() {
    model! {
        struct Decay { x: Vec<f64>, y: Vec<f64> }
        r ~ Uniform(0.01, 0.3);
        for i in 0..y.len() {
            observe y[i] ~ Normal(sum(0..i + 1, |k| (-r * k * x[i]).exp()), 1);
        }
    }
    let x: Vec<f64> = (0..100).map(|i| 0.5 + f64::from(i % 7)).collect();
    let mean = |r: f64, i: usize| (0..=i).map(|k| (-r * k as f64 * x[i]).exp()).sum::<f64>();
    let y: Vec<f64> = noise(100, 1).iter().enumerate().map(|(i, e)| mean(0.1, i) + e).collect();
    let exact =
        moments(grid(0.08, 0.12, 400).map(|r| (r, (0..100).map(|i| ln_normal(y[i], mean(r, i), 1.0)).sum())));
    assert_moments(&checked_fit(&Decay { x: x.clone(), y: y.clone() }).r, exact);
}

fn total(values: &[f64]) -> f64 {
    values.iter().sum()
}

#[test]
fn each_term_of_a_sum_calls_a_function_on_its_own_row() {
    model! {
        struct Rows { y: f64 }
        for g in 0..3 {
            for j in 0..2 {
                b[g][j] ~ Normal(0, 1);
            }
        }
        observe y ~ Normal(sum(0..3, |g| self::total(b[g])), 1);
    }
    assert_moments(&checked_fit(&Rows { y: 7.0 }).b[2][1], (1.0, (6.0f64 / 7.0).sqrt()));
}

#[test]
fn a_long_product_has_a_log() {
    model! {
        struct Product { x: Vec<f64> }
        b ~ Normal(0, 1);
        factor product(0..x.len(), |k| (b * x[k]).exp()).ln();
    }
    let fit =
        sampler(&Product { x: (0..30_000).map(|k| f64::from(k % 3) / 30_000.0).collect() }).draws(1000).run();
    assert_moments(&fit.unwrap().b, (1.0, 1.0));
}

#[test]
fn every_row_that_a_label_can_pick_must_sum_to_one() {
    model! {
        struct Picked { p: Vec<Vec<f64>>, y: usize }
        z ~ Categorical([0.4, 0.3, 0.3]);
        observe y ~ Categorical(p[z]);
    }
    let model = Picked { p: vec![vec![0.5, 0.5], vec![0.2, 0.8], vec![0.9, 0.9]], y: 1 };
    assert_refused(sampler(&model).run(), &["1.8 is not 1"]);
    assert_refused(sampler(&model).without(Rule::ALL).run(), &["1.8 is not 1"]);
}

#[test]
fn an_unknown_cannot_pick_a_step_of_its_own_recurrence() {
    model! {
        struct Lagged { y: Vec<f64> }
        rho ~ Uniform(0, 1);
        let b[0] = 0;
        for t in 1..y.len() {
            lag[t] ~ DiscreteUniform(1..=t);
            let a[t] = rho * b[t - 1] + 1;
            let b[t] = a[lag[t]];
            observe y[t] ~ Normal(b[t], 1);
        }
    }
    assert_refused(sampler(&Lagged { y: vec![0.0; 4] }).run(), &["indexed by an unknown", "let b[t]"]);
}

#[test]
fn an_end_that_a_running_total_gives_is_kept() {
    model! {
        struct Ends { sizes: Vec<usize>, y: f64 }
        let c[0] = 0;
        for g in 0..sizes.len() {
            let c[g + 1] = c[g] + sizes[g];
        }
        k ~ DiscreteUniform(0..c[sizes.len()]);
        u ~ Uniform(0, c[sizes.len()]);
        observe y ~ Normal(k + u, 3);
    }
    let model = Ends { sizes: vec![2, 3], y: 9.0 };
    let pairs = || (0..5).flat_map(|k| grid(0.0, 5.0, 1000).map(move |u| (f64::from(k), u)));
    for fit in [checked_fit(&model), sampler(&model).without(Rule::ALL).run().unwrap()] {
        assert_moments(&fit.k, moments(pairs().map(|(k, u)| (k, ln_normal(9.0, k + u, 3.0)))));
        assert_moments(&fit.u, moments(pairs().map(|(k, u)| (u, ln_normal(9.0, k + u, 3.0)))));
    }
}

#[test]
fn an_index_out_of_range_has_no_density_though_its_value_is_plain() {
    model! {
        struct Literal { y: f64 }
        a ~ Normal(0, 1);
        z ~ DiscreteUniform(1..=2);
        observe y ~ Normal([-a, a][z], 1);
    }
    assert_eq!(sampler(&Literal { y: 1.0 }).run().unwrap().z.mean(), 1.0);

    model! {
        struct Tested { t: Vec<f64>, y: f64 }
        k ~ DiscreteUniform(0..3);
        observe y ~ Normal(if t[k] > 0 { 1 } else { 0 }, 1);
    }
    let fit = checked_fit(&Tested { t: vec![1.0, 2.0], y: 0.0 });
    assert_mean(&fit.k, 0.5);
    assert!(fit.warnings().iter().any(|warning| matches!(warning, mcmc_model::Warning::InvalidValues(_))));

    model! {
        struct Root { y: f64 }
        z ~ Bernoulli(0.5);
        observe y ~ Normal((z - 0.5).sqrt(), 1);
    }
    let fit = sampler(&Root { y: 0.0 }).run().unwrap();
    assert!(fit.warnings().iter().any(|warning| matches!(warning, mcmc_model::Warning::InvalidValues(_))));
}

const HALF: f64 = 0.5;
const KNOTS: [[f64; 2]; 3] = [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]];

#[test]
fn a_constant_has_a_fraction_to_drop_and_a_length_before_it_is_read() {
    model! {
        struct Constants { y: f64 }
        k ~ DiscreteUniform(0..4);
        observe y ~ Normal((k * HALF) as i64 + sum(0..KNOTS.len(), |j| KNOTS[j][1]), 1);
    }
    let wanted = -4f64.ln() - 0.5 * std::f64::consts::TAU.ln();
    assert_close(Constants { y: 13.0 }.log_density(&ConstantsPoint { k: 3 }), wanted);
}

#[test]
fn a_chain_of_ifs_expands_to_code_as_long_as_itself() {
    macro_rules! chained {
        ($m:ident $d:ident $b:ident; $($k:literal)*) => {
            model! {
                struct Dummies { $d: Vec<bool>, y: f64 }
                $b ~ Normal(0, 1);
                let $m = 0;
                $(let $m = if $d[$k] { $m + $b } else { $m };)*
                observe y ~ Normal($m, 1);
            }
        };
    }
    chained!(m d b; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29);
    let model = Dummies { d: (0..30).map(|k| k % 10 == 0).collect(), y: 10.0 };
    assert_moments(&checked_fit(&model).b, (3.0, 0.1f64.sqrt()));
}

#[test]
fn generated_code_refuses_an_absurd_index() {
    model! {
        struct Ids { id: Vec<usize>, y: Vec<f64> }
        let a[0] = 0;
        a[1] ~ Normal(0, 1);
        for i in 0..y.len() {
            let m[id[i]] = a[1];
            observe y[i] ~ Normal(m[id[i]] + a[0], 1);
        }
    }
    let (absurd, point) = (Ids { id: vec![usize::MAX], y: vec![0.0] }, IdsPoint { a: vec![0.0, 0.5] });
    assert_eq!(absurd.log_density(&point), f64::NEG_INFINITY);
    assert!(absurd.simulate(1).is_err());

    model! {
        struct Fixed { y: f64 }
        let a[0] = 0;
        a[1] ~ Normal(0, 1);
        observe y ~ Normal(a[0] + a[1], 1);
    }
    let conditional =
        |index: &[usize]| Fixed { y: 1.0 }.conditional(Fixed::a, index, &FixedPoint { a: vec![0.0, 0.5] });
    assert_eq!(conditional(&[1]), Some(mcmc_model::Conditional::Normal { mean: 0.5, precision: 2.0 }));
    assert_eq!([conditional(&[0]), conditional(&[2]), conditional(&[1, 0])], [None; 3]);
}

#[test]
fn statements_that_are_spelt_alike_are_still_two() {
    model! {
        struct Twice { y: f64 }
        r ~ Gamma(2, rate = 1);
        observe y ~ Exponential(r);
        observe 3.0.. ~ Exponential(r);
        observe 3.0.. ~ Exponential(r);
    }
    assert_eq!(sampler(&Twice { y: 1.0 }).draws(10).run().unwrap().log_likelihood().unwrap().len(), 3);
}

#[test]
fn a_condition_that_is_undefined_where_it_is_not_reached_leaves_the_gradient_alone() {
    model! {
        struct Nested {}
        x ~ Normal(0, 1);
        factor if x > 0 { if x.ln() > 1 { x } else { 2 * x } } else { 0 };
    }
    assert_close(Nested {}.differentiate().unwrap().at(&NestedPoint { x: -3.0 }).1.x, 3.0);
}

#[test]
fn a_label_of_no_probability_may_pick_anything() {
    model! {
        struct Picked { p: Vec<Vec<f64>>, y: Vec<usize> }
        for i in 0..y.len() {
            z[i] ~ Categorical([0.5, 0.5, 0.0]);
            observe y[i] ~ Categorical(p[z[i]]);
        }
    }
    let picked =
        |second: f64| Picked { p: vec![vec![0.5, 0.5], vec![second, 0.75], vec![0.0; 2]], y: vec![1; 100] };
    assert_mean(&sampler(&picked(0.25)).run().unwrap().z[0], 0.6);
    assert_refused(sampler(&picked(0.5)).run(), &["1.25 is not 1"]);

    model! {
        struct Shares { y: usize }
        c ~ Multinomial(10, [0.3, 0.3, 0.4]);
        observe y ~ Categorical(c / 10);
    }
    assert_mean(&sampler(&Shares { y: 0 }).run().unwrap().c[0], 1.0 + 9.0 * 0.3);

    model! {
        struct Stages { t: Vec<Vec<f64>>, e: Vec<Vec<f64>>, y: Vec<usize> }
        z[0] ~ Categorical([1.0, 0.0, 0.0, 0.0]);
        for i in 1..y.len() {
            z[i] ~ Categorical(t[z[i - 1]]);
        }
        for i in 0..y.len() {
            observe y[i] ~ Categorical(e[z[i]]);
        }
    }
    let stages = |second: f64| Stages {
        t: [[0.9, 0.1, 0.0, 0.0], [0.0, 0.9, 0.1, 0.0], [0.0, 0.0, 1.0, 0.0], [1.0, 0.0, 0.0, 0.0]]
            .map(Vec::from)
            .into(),
        e: vec![vec![0.5, 0.5], vec![second, 0.75], vec![0.5, 0.5], vec![0.0; 2]],
        y: vec![1; 500],
    };
    assert_eq!(sampler(&stages(0.25)).draws(20).run().unwrap().z[0].mean(), 0.0);
    assert_refused(sampler(&stages(0.5)).run(), &["1.25 is not 1"]);
}

fn same(x: f64) -> f64 {
    x
}

#[test]
fn a_branch_in_a_sum_beside_a_call_changes_with_each_term() {
    macro_rules! beside {
        ($($call:tt)*) => {{
            model! {
                struct Beside { y: f64 }
                a ~ Uniform(1, 2);
                for k in 0..3 {
                    b[k] ~ Normal(k, 1);
                }
                observe y ~ Normal($($call)* + sum(0..3, |k| if b[k] > 0 { b[k] } else { 0 }), 1);
            }
            Beside { y: 1.0 }.sampler().check().unwrap();
        }};
    }
    beside!(self::same(a).sin().cos());
    beside!(self::same(a).sin().cos().sin());
    beside!(self::same(a).sin().cos().sin().cos());
    beside!(self::same(a).sin().cos().sin().cos().sin());
}
