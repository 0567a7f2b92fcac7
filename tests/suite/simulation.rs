//! Running a model forwards.

use crate::support::*;
use mcmc_model::prelude::*;

fn simulated<M: Model>(model: &M, read: impl Fn(&M::Point, &M) -> f64) -> Draws {
    let each = |seed| model.simulate(seed).map(|(point, data)| read(&point, &data)).unwrap();
    Draws::from_chains((0..4000).map(each).collect(), 2)
}

#[test]
fn later_statements_read_the_new_data() {
    model! {
        struct Series { y: Vec<Option<f64>>, is_high: bool }
        observe y[0] ~ Normal(1, 1);
        for t in 1..y.len() {
            observe y[t] ~ Normal(y[t - 1], 1);
        }
        observe is_high ~ Bernoulli(if y[2] > 1 { 0.9 } else { 0.3 });
    }
    let shape = Series { y: vec![Some(0.0), None, Some(0.0)], is_high: false };
    assert_moments(&simulated(&shape, |_, data| data.y[2].unwrap()), (1.0, 3f64.sqrt()));
    assert_moments(&simulated(&shape, |point, _| point.y[1]), (1.0, 2f64.sqrt()));
    assert_mean(&simulated(&shape, |_, data| f64::from(data.is_high)), 0.6);
    assert_eq!(shape.simulate(1).unwrap().1.y[1], None);
    assert_eq!(shape.simulate(1).unwrap().1.y, shape.simulate(1).unwrap().1.y);
}

#[test]
fn a_row_with_a_gap_keeps_its_correlation() {
    model! {
        struct Row { y: [Option<f64>; 3] }
        observe y ~ MultivariateNormal([0; 3], covariance = array(0..3, |i| array(0..3, |j| 0.8.powi((i - j).abs()))));
    }
    let (point, shape) = Row { y: [Some(0.0), None, Some(0.0)] }.simulate(0).unwrap();
    let product = |seed| shape.simulate_data(&point, seed).unwrap().y.iter().flatten().product();
    assert_mean(&Draws::from_chains((0..4000).map(product).collect(), 2), 0.64);
}

#[test]
fn families_with_no_direct_draw() {
    model! {
        struct All { counts: [u64; 3] }
        far ~ Normal(0, 1).truncated(40.0..);
        few ~ Poisson(2).truncated(1..3);
        class ~ Categorical(weights = [1, 0, 3]);
        grade ~ OrderedLogistic(0, [0, 3.0.ln()]);
        marked ~ Hypergeometric(population = 20, successes = 7, draws = 12);
        sorted ~ Exponential(1).ordered(3);
        shares ~ Dirichlet([1, 3]);
        r ~ Lkj(3, 2);
        for k in 0..2 {
            w[k] ~ InverseWishart(8, scale = [[2, 1], [1, 3]]);
        }
        t ~ MultivariateStudentT(10, [0, 1], scale = [[1, 0.5], [0.5, 2]]);
        observe counts ~ Multinomial(10, [0.2, 0.3, 0.5]);
    }
    let all: Vec<_> = (0..4000).map(|seed| All { counts: [0; 3] }.simulate(seed).unwrap()).collect();
    let check = |read: fn(&AllPoint, &All) -> f64, mean| {
        assert_mean(
            &Draws::from_chains(all.iter().map(|(point, data)| read(point, data)).collect(), 2),
            mean,
        );
    };
    check(|p, _| p.far, 40.02496884721);
    check(|p, _| p.few as f64, 1.5);
    check(|p, _| p.class as f64, 1.5);
    check(|p, _| p.grade as f64, 0.75);
    check(|p, _| p.marked as f64, 4.2);
    check(|p, _| p.sorted[1], 5.0 / 6.0);
    check(|p, _| p.shares[0], 0.25);
    check(|p, _| p.r[2][1].powi(2), 1.0 / 6.0);
    check(|p, _| p.w[0][1][0] * p.w[1][1][0], 0.04);
    check(|p, _| p.t[0] * p.t[1], 0.625);
    check(|_, data| data.counts[1] as f64, 3.0);
}

#[test]
fn what_cannot_be_drawn_is_named() {
    model! {
        struct Improper { sd: f64, y: f64 }
        mu ~ Flat;
        observe y ~ Normal(mu, sd);
    }
    let message = |result: Result<Improper, mcmc_model::Error>| result.map(drop).unwrap_err().to_string();
    let (data, point) = (Improper { sd: 1e-9, y: 0.0 }, ImproperPoint { mu: 5.0 });
    assert_eq!(
        message(data.simulate(1).map(|both| both.1)),
        "cannot simulate \"mu ~ Flat\": an improper prior has no draws"
    );
    assert!((data.simulate_data(&point, 1).unwrap().y - 5.0).abs() < 1e-6);
    assert!(message(Improper { sd: -1.0, y: 0.0 }.simulate_data(&point, 1)).contains("sd is not above 0"));
}
