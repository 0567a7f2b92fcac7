//! Draws at extreme arguments, at invalid ones, and from the ends of the uniform.

use crate::support::*;
use mcmc_model::prelude::*;
use mcmc_model::rand::{RngExt, SeedableRng};
use mcmc_model::variates::{AcceptReject, DiscreteInverseCdf, NumericalInverseCdf, RatioOfUniforms};
use mcmc_model::{Choice, Context, Generator, Method, Update};

#[test]
fn generators_hold_at_extreme_arguments() {
    model! {
        struct Extremes {}
        p ~ Beta(1e-308, 3e-308);
        far ~ Normal(0, 1).truncated(-101..-100);
        wide ~ InverseGaussian(1e8, 2.25);
        wider ~ InverseGaussian(1e20, 1);
        many ~ Poisson(1e15);
        rare ~ Binomial(16_000_000, 3e-10);
    }
    let drawn = Extremes {}.prior_predictive().seed(1).draws(20_000).run().unwrap();
    assert_mean(&drawn.p.map(|p| f64::from(p < 0.5)), 0.75);
    assert_mean(&drawn.far, -100.009998001);
    assert_mean(&drawn.wide.map(|x| f64::from(x <= 1.0)), 0.133614405544);
    assert_mean(&drawn.wider.map(|x| f64::from(x <= 1.0)), 0.3173105078629);
    assert_moments(&drawn.many.map(|n| (n - 1e15) / 1e15f64.sqrt()), (0.0, 1.0));
    assert_mean(&drawn.rare.map(|n| f64::from(n == 0.0)), 0.9952115015894);
}

#[track_caller]
fn assert_within(draws: &Draws, range: std::ops::RangeInclusive<f64>) {
    assert_eq!(draws.as_slice().iter().find(|x| !range.contains(x)), None);
}

#[test]
fn tiny_shapes_stay_in_their_supports() {
    model! {
        struct Tiny {}
        shares ~ Dirichlet([1e-5, 2e-5, 5e-5]);
        p ~ Beta(0.001, 0.003);
        q ~ Beta(1e-308, 3e-308);
        g ~ Gamma(0.001, rate = 0.001);
    }
    let check = |shares: &[Draws], [p, q, g]: [&Draws; 3]| {
        shares.iter().zip([0.125, 0.25, 0.625]).for_each(|(share, mean)| assert_mean(share, mean));
        for (draws, below_half) in [(p, 0.7500012274169), (q, 0.75)] {
            assert_within(draws, 0.0..=1.0);
            assert_mean(&draws.map(|x| f64::from(x < 0.5)), below_half);
        }
        let total = Draws::combine([0, 1, 2].map(|k| &shares[k]), |parts| parts.iter().sum());
        assert_within(&total, 1.0 - 1e-12..=1.0 + 1e-12);
        assert_within(g, 0f64.next_up()..=f64::MAX);
        assert_mean(&g.map(|g| f64::from(g < 1e-300)), 0.4980240601457);
    };
    let drawn = Tiny {}.prior_predictive().seed(1).draws(10_000).run().unwrap();
    check(&drawn.shares, [&drawn.p, &drawn.q, &drawn.g]);
    let fit = sampler(&Tiny {}).draws(25_000).run().unwrap();
    check(&fit.shares, [&fit.p, &fit.q, &fit.g]);
}

#[test]
fn a_vague_precision_with_no_data_is_never_zero() {
    model! {
        struct Vague { y: Vec<f64> }
        tau ~ Gamma(0.001, rate = 0.001);
        for i in 0..y.len() {
            observe y[i] ~ Normal(0, precision = tau);
        }
    }
    let model = Vague { y: vec![] };
    let slices = || sampler(&model).update(.., Slice::default());
    for run in [sampler(&model), sampler(&model).update(.., Gibbs), slices(), slices().parallel_tempering()] {
        let fit = run.run().unwrap();
        assert_within(&fit.tau, 0f64.next_up()..=f64::MAX);
        assert_mean(&fit.tau.map(|tau| f64::from(tau < 1e-300)), 0.4980240601457);
    }
}

#[test]
fn a_normal_is_drawn_far_into_either_tail() {
    model! {
        struct Far {}
        x[0] ~ Normal(0, 1).truncated(40..);
        x[1] ~ Normal(0, 1).truncated(100..101);
        x[2] ~ Normal(0, 1).truncated(..-40);
        x[3] ~ Normal(0, 1).truncated(-101..-100);
    }
    let (drawn, fit) = (Far {}.prior_predictive().seed(1).run().unwrap(), sampler(&Far {}).run().unwrap());
    for x in [&drawn.x, &fit.x] {
        for (pair, sign) in x.chunks(2).zip([1.0, -1.0]) {
            let [open, closed] = [0, 1].map(|k| pair[k].map(|x| sign * x));
            assert_within(&open, 40.0..=f64::MAX);
            assert_mean(&open, 40.02496884721);
            assert_within(&closed, 100.0..=101.0);
            assert_mean(&closed, 100.009998001);
        }
    }
}

#[test]
fn every_family_refuses_an_argument_that_is_not_finite() {
    // Each argument is an element of `a`, so that each can be spoilt in turn.
    model! {
        struct All { a: Vec<f64> }
        x[0] ~ Normal(a[0], a[1]);
        x[1] ~ Normal(a[2], a[3]).truncated(0..);
        x[2] ~ LogNormal(a[4], a[5]);
        x[3] ~ StudentT(a[6], a[7], a[8]);
        x[4] ~ Cauchy(a[9], a[10]);
        x[5] ~ Laplace(a[11], a[12]);
        x[6] ~ Logistic(a[13], a[14]);
        x[7] ~ Gumbel(a[15], a[16]);
        x[8] ~ HalfNormal(a[17]);
        x[9] ~ HalfCauchy(a[18]);
        x[10] ~ HalfStudentT(a[19], a[20]);
        x[11] ~ Exponential(a[21]);
        x[12] ~ Gamma(a[22], rate = a[23]);
        x[13] ~ ChiSquared(a[24]);
        x[14] ~ InverseGamma(a[25], scale = a[26]);
        x[15] ~ Weibull(a[27], scale = a[28]);
        x[16] ~ Pareto(a[29], scale = a[30]);
        x[17] ~ InverseGaussian(a[31], a[32]);
        x[18] ~ SkewNormal(a[33], a[34], a[35]);
        x[19] ~ VonMises(a[36], a[37]);
        x[20] ~ Beta(a[38], a[39]);
        x[21] ~ Uniform(-a[40], a[41]);
        flip ~ Bernoulli(a[42]);
        k[0] ~ Binomial(5, a[43]);
        k[1] ~ BetaBinomial(5, a[44], a[45]);
        k[2] ~ Poisson(a[46]);
        k[3] ~ NegativeBinomial(mean = a[47], dispersion = a[48]);
        k[4] ~ Geometric(a[49]);
        k[5] ~ Categorical(weights = [1, a[50]]);
        k[6] ~ OrderedLogistic(a[51], [0, a[52]]);
        k[7] ~ OrderedProbit(a[53], [0, a[54]]);
        shares ~ Dirichlet([1, a[55]]);
        counts ~ Multinomial(5, weights = [1, a[56]]);
        v ~ MultivariateNormal([0, a[57]], covariance = [[1, 0], [0, a[58]]]);
        t ~ MultivariateStudentT(a[59], [0, a[60]], scale = [[1, 0], [0, a[61]]]);
        w ~ Wishart(3 + a[62], scale = [[1, 0], [0, a[63]]]);
        s ~ InverseWishart(3 + a[64], scale = [[1, 0], [0, a[65]]]);
        r ~ Lkj(2, a[66]);
        field ~ Icar(2, [[0, 1]], sd = a[67]);
    }
    let sound = vec![0.5; 68];
    All { a: sound.clone() }.simulate(1).unwrap();
    let mut missed = Vec::new();
    for place in 0..sound.len() {
        for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
            let mut model = All { a: sound.clone() };
            model.a[place] = bad;
            let name = format!("a[{place}]");
            let outcomes =
                [model.simulate(1).err(), sampler(&model).chains(1).draws(1).warmup(0).run().err()];
            let is_named = outcomes.map(|error| error.is_some_and(|error| error.to_string().contains(&name)));
            missed.extend((is_named != [true; 2]).then_some((name, bad, is_named)));
        }
    }
    assert_eq!(missed, []);
}

#[test]
fn an_argument_that_overflows_has_no_draw() {
    model! {
        struct Overflow { ln_mean: f64 }
        m ~ Normal(ln_mean, 1);
        x ~ Normal(m.exp(), 1).truncated(0..);
    }
    assert_refused(Overflow { ln_mean: 800.0 }.simulate(1), &["x ~ Normal", "not finite"]);
}

#[test]
fn a_count_too_large_for_an_integer_is_refused() {
    model! {
        struct Huge { rates: [f64; 2], y: u64 }
        n ~ Poisson(rates[0]);
        observe y ~ Poisson(rates[1]);
    }
    assert_refused(Huge { rates: [1e306, 1.0], y: 0 }.simulate(1), &["n ~ Poisson", "does not fit"]);
    assert_refused(Huge { rates: [1.0, 1e306], y: 0 }.simulate(1), &["y ~ Poisson", "does not fit"]);
    assert_refused(sampler(&Huge { rates: [1e306, 1.0], y: 0 }).run(), &["n = 1e306", "does not fit"]);
}

#[test]
fn the_classic_generators_refuse_a_nan() {
    let rng = &mut Generator::seed_from_u64(1);
    let uniform = mcmc_model::rand::distr::StandardUniform;
    assert_refused(rng.sample(AcceptReject::new(|_: &f64| f64::NAN, uniform, |_| 0.0)), &["NaN"]);
    assert_refused(rng.sample(AcceptReject::new(|_: &f64| 0.0, uniform, |_| f64::NAN)), &["NaN"]);
    assert_refused(RatioOfUniforms::new(|_| f64::NAN, 0.0), &["no box"]);
    assert_refused(NumericalInverseCdf::new(|_| f64::NAN, 0.0..), &["NaN"]);
    assert_refused(DiscreteInverseCdf::new(|_| f64::NAN, 0), &["NaN"]);
    for bad in [f64::NAN, f64::INFINITY] {
        assert_refused(RatioOfUniforms::new(|x| -x * x, bad), &["no box"]);
        assert_refused(DiscreteInverseCdf::from_weights(&[1.0, bad]), &["finite"]);
    }
}

/// A generator whose next word is this. Xoshiro256++ gives (s₀ + s₃) rotated by 23, plus s₀.
fn about_to_give(word: u64) -> Generator {
    let state = [0, 0x9e37_79b9_7f4a_7c15, 0xbf58_476d_1ce4_e5b9, word.rotate_right(23)];
    let rng = Generator::from_seed(state.map(u64::to_le_bytes).concat().try_into().unwrap());
    assert_eq!(rng.clone().random::<u64>(), word);
    rng
}

/// Leaves its unknown alone, and fixes the chain's next word.
#[derive(Clone)]
struct Rig(u64);

impl Update for Rig {
    fn step(&mut self, _: &mut [f64], chain: &mut Context) -> f64 {
        *chain.rng() = about_to_give(self.0);
        1.0
    }
}

#[test]
fn the_ends_of_the_uniform_pick_no_class_of_weight_zero() {
    model! {
        struct Pick { p: Vec<f64> }
        idle ~ Normal(0, 1);
        z ~ Categorical(p);
    }
    let tenths = [0.1; 10].as_slice();
    let cases =
        [([tenths, &[0.0]].concat(), u64::MAX, 9), (vec![0.0, 1.0], 0, 1), ([&[0.0], tenths].concat(), 0, 1)];
    for (p, word, class) in cases {
        assert_eq!(about_to_give(word).sample(DiscreteInverseCdf::from_weights(&p).unwrap()), class);
        let model = Pick { p };
        let updates: [(Choice, _); 2] =
            [(Gibbs.into(), Method::DiscreteGibbs), (Rule::SumOut.into(), Method::SummedOut)];
        for (update, method) in updates {
            let run = sampler(&model).update(Pick::idle, Rig(word)).update(Pick::z, update);
            let fit = run.every_sweep().warmup(10).draws(1).run().unwrap();
            assert_method(&fit, "z", method);
            assert_eq!(fit.z.probabilities(), [(class as f64, 1.0)], "{method}");
        }
    }
}

#[test]
fn probabilities_that_fall_short_of_one_give_the_rest_to_no_empty_class() {
    model! {
        struct Pick { p: Vec<f64> }
        z ~ Categorical(p);
    }
    // A simulation takes only a seed, so this finds one whose first uniform is past the total.
    let seed = (0..).find(|&seed| Generator::seed_from_u64(seed).random::<f64>() > 0.999_999_2).unwrap();
    let p = [[0.1; 9].as_slice(), &[0.099_999_1, 0.0, 0.0]].concat();
    assert_eq!(Pick { p }.simulate(seed).unwrap().0.z, 9);
}
