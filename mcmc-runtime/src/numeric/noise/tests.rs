//! Each variate against its moments, its transform, or quadrature of its density.

use super::*;
use mcmc_core::expr::Curve;
use mcmc_core::special::softplus;
use rand::SeedableRng;

const INFINITY: f64 = f64::INFINITY;

fn sample(noise: Noise, args: [f64; 4]) -> Vec<f64> {
    let rng = &mut Rng::seed_from_u64(1);
    (0..200_000).map(|_| one(noise, args, rng)).collect()
}

#[track_caller]
fn assert_mean(draws: &[f64], of: impl Fn(f64) -> f64, wanted: f64) {
    let n = draws.len() as f64;
    let mean = draws.iter().map(|&x| of(x)).sum::<f64>() / n;
    let variance = draws.iter().map(|&x| (of(x) - mean).powi(2)).sum::<f64>() / n;
    assert!((mean - wanted).abs() <= 4.0 * (variance / n).sqrt(), "{mean} is not {wanted}");
}

#[test]
fn the_polya_gamma_bounds_hold() {
    for x in (1..400_000).map(|k| f64::from(k) / 4000.0) {
        let chance = polya_gamma::chance_of_keeping(x);
        assert!(((1.0 - polya_gamma::SQUEEZE * x).max(0.0)..=1.0).contains(&chance), "{chance} at {x}");
    }
}

#[test]
fn polya_gamma_has_its_moments_and_its_laplace_transform() {
    let cases = [
        (2.7, 0.0, 0.675, 0.1125),
        (1.0, 1e-8, 0.25, 1.0 / 24.0),
        (1.0, 2.0, 0.190_398_538_988_9, 0.021_351_238_396_36),
        (0.05, 2.0, 0.009_519_926_949_445, 0.001_067_561_919_818),
        (1.0, 1000.0, 5e-4, 5e-10),
        (1.0, -1000.0, 5e-4, 5e-10),
        (40.0, -1000.0, 2e-2, 2e-8),
    ];
    let ln_cosh = |x: f64| x.abs() + softplus(-2.0 * x.abs());
    for (b, z, mean, variance) in cases {
        let draws = sample(Noise::PolyaGamma, [b, z, 0.0, 0.0]);
        assert_mean(&draws, |x| x, mean);
        assert_mean(&draws, |x| (x - mean).powi(2), variance);
        for s in [1.0 / mean, 8.0 / mean] {
            let wanted = b * (ln_cosh(0.5 * z) - ln_cosh((0.25 * z * z + 0.5 * s).sqrt()));
            assert_mean(&draws, |x| (-s * x).exp(), wanted.exp());
        }
    }
}

#[test]
fn inverse_gaussian_keeps_its_digits_when_the_mean_is_huge() {
    for (mean, shape, below_one) in [(1e8, 2.25, 0.133_614_405_544), (1e20, 1.0, 0.317_310_507_862_9)] {
        let draws = sample(Noise::InverseGaussian, [shape / mean, 0.0, 0.0, 0.0]);
        assert!(draws.iter().all(|x| x.is_normal() && *x > 0.0));
        assert_mean(&draws, |x| f64::from(shape * x <= 1.0), below_one);
        assert!((shape * inverse_gaussian(shape / mean, 0.0, 0.3) / mean - 1.0).abs() < 1e-15);
    }
}

#[test]
fn the_log_of_a_gamma_reaches_below_the_least_number() {
    let (draws, ln_rate) = (sample(Noise::LnGamma, [0.001, 0.0, 0.0, 0.0]), 0.001f64.ln());
    assert_mean(&draws, |x| x - ln_rate, -993.667_816_652_8);
    assert_mean(&draws, |x| f64::from(x - ln_rate < 1e-300f64.ln()), 0.498_024_060_145_7);
}

#[test]
fn a_rare_binomial_survives_the_greatest_uniform() {
    // Xoshiro256++ gives (s₀ + s₃) rotated by 23, plus s₀.
    let state = [0, 0x9e37_79b9_7f4a_7c15, 0xbf58_476d_1ce4_e5b9, u64::MAX];
    let rng = Rng::from_seed(state.map(u64::to_le_bytes).concat().try_into().unwrap());
    assert_eq!(rng.clone().random::<f64>(), 1f64.next_down());
    for args in [[16e6, 3e-10, 0.0, 0.0], [16e4, 3e-8, 0.0, 0.0]] {
        // The chance of more than 6 is below 2⁻⁶⁴.
        assert!((0.0..=6.0).contains(&one(Noise::Binomial, args, &mut rng.clone())));
    }
}

#[test]
fn a_binomial_keeps_a_chance_that_one_less_it_would_round() {
    for (n, p) in [(8e15, 1.5e-16), (1e15, 1e-15), (1e30, 2e-30)] {
        let draws = sample(Noise::Binomial, [n, p, 0.0, 0.0]);
        assert_mean(&draws, |x| x, n * p);
        assert_mean(&draws, |x| f64::from(x == 0.0), (-n * p).exp());
    }
}

#[test]
fn draws_between_ends_agree_with_quadrature() {
    // The last pair is a range that holds all the mass.
    let cases = [
        (Curve::HalfSquare, [0.0, 1.0, 40.0, INFINITY], [40.0, 41.0]),
        (Curve::HalfSquare, [0.0, 1.0, -101.0, -100.0], [-101.0, -100.0]),
        (Curve::HalfSquare, [0.0, 1.0, 0.1, 0.3], [0.1, 0.3]),
        (Curve::HalfSquare, [2.0, 4.0, 0.0, 1.1], [0.0, 1.1]),
        (Curve::HalfSquare, [2.0, 4.0, -INFINITY, 0.7], [-5.0, 0.7]),
        (Curve::HalfSquare, [-3.0, 0.0, 1.0, INFINITY], [1.0, 12.0]),
        (Curve::HalfSquare, [0.0, 0.0, 1.0, 50.0], [1.0, 50.0]),
        (Curve::Exp, [2.0, 1.0, 6.7, INFINITY], [6.7, 6.8]),
        (Curve::Exp, [0.01, 3.0, -INFINITY, 2.0], [-3000.0, 2.0]),
        (Curve::Exp, [-1.5, 0.2, -1.0, INFINITY], [-1.0, 7.0]),
        (Curve::Exp, [900.0, 300.0, 0.0, 3.0], [0.5, 1.5]),
        (Curve::Exp, [4.0, 0.0, -INFINITY, 1.0], [-9.0, 1.0]),
        (Curve::Softplus, [1.0, 20.0, 2.0, INFINITY], [2.0, 5.0]),
        (Curve::Softplus, [3.0, 3.5, -1.0, INFINITY], [-1.0, 70.0]),
    ];
    for (curve, args @ [a, b, low, high], [from, to]) in cases {
        let g = |t: f64| match curve {
            Curve::HalfSquare => 0.5 * t * t,
            Curve::Exp => t.exp(),
            Curve::Softplus => softplus(t),
        };
        let grid = (0..200_000).map(|k| from + (to - from) * (f64::from(k) + 0.5) / 2e5);
        let top = grid.clone().map(|t| a * t - b * g(t)).fold(f64::MIN, f64::max);
        let total = |of: &dyn Fn(f64) -> f64| {
            grid.clone().map(|t| of(t) * (a * t - b * g(t) - top).exp()).sum::<f64>()
        };
        let (mean, draws) = (total(&|t| t) / total(&|_| 1.0), sample(Noise::Between(curve), args));
        assert!(draws.iter().all(|t| (low..=high).contains(t)), "{args:?}");
        assert_mean(&draws, |t| t, mean);
        assert_mean(&draws, |t| (t - mean).powi(2), total(&|t| (t - mean).powi(2)) / total(&|_| 1.0));
    }
}

#[test]
fn invalid_parameters_give_nan_at_once() {
    let rng = &mut Rng::seed_from_u64(1);
    let between = [Curve::HalfSquare, Curve::Exp, Curve::Softplus].map(Noise::Between);
    let others = [
        Noise::Gamma,
        Noise::LnGamma,
        Noise::Poisson,
        Noise::Binomial,
        Noise::InverseGaussian,
        Noise::PolyaGamma,
        Noise::VonMises,
    ];
    for noise in others.into_iter().chain(between) {
        for bad in [f64::NAN, INFINITY, -INFINITY] {
            assert!(one(noise, [bad, 1.0, 0.0, 1.0], rng).is_nan(), "{noise:?}");
        }
    }
    assert!(one(Noise::PolyaGamma, [-1.0, 0.0, 0.0, 0.0], rng).is_nan());
    for noise in [Noise::Binomial, Noise::PolyaGamma].into_iter().chain(between) {
        for bad in [f64::NAN, INFINITY, -INFINITY] {
            assert!(one(noise, [1.0, bad, 0.0, 1.0], rng).is_nan(), "{noise:?}");
        }
    }
    assert!(one(Noise::Binomial, [1e306, 0.5, 0.0, 0.0], rng).is_nan());
    assert!(between.iter().all(|&noise| one(noise, [1.0, 0.0, 0.0, INFINITY], rng).is_nan()));
}

#[test]
fn normals_in_blocks_are_standard_and_their_pairs_independent() {
    let mut draws = vec![0.0; 1 << 21];
    fill_normal(&mut draws, &mut Rng::seed_from_u64(1));
    for (end, below) in
        [(-4.0, 3.167_124_183_312e-5), (-1.0, 0.158_655_253_931_5), (0.0, 0.5), (2.0, 0.977_249_868_051_8)]
    {
        assert_mean(&draws, |x| f64::from(x < end), below);
    }
    let products: Vec<f64> =
        draws.chunks(64).flat_map(|block| (0..32).map(|k| block[k] * block[k + 32])).collect();
    assert_mean(&products, |product| product, 0.0);
    assert_mean(&products, |product| product * product, 1.0);
}
