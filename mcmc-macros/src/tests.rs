//! The macro ends, and without a panic, on whatever it is given.

use super::expand;
use proc_macro2::{Group, TokenStream, TokenTree};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

const MODEL: &str = "
    struct M { n: usize, x: Vec<Vec<f64>>, y: Vec<Option<f64>>, counts: Vec<u64>, seen: Vec<bool> }
    fn link(a: f64) -> f64 { let b = a / 2; logistic(b) }
    w ~ Dirichlet([1; 3]);
    mu ~ Normal(0, 2).ordered(3);
    s ~ Gamma(2, rate = 1).truncated(0.1..);
    let v[0] = 1;
    observe counts ~ Multinomial(n, softmax(mu));
    for i in 0..y.len() {
        let v[i + 1] = s * v[i] + sum(0..n, |k| x[i][k]);
        latent z[i] ~ Categorical(w);
        observe y[i] ~ if z[i] == 0 { Cauchy(mu[z[i]], 1) } else { Normal(dot(x[i], mu[1..]), variance = v[i]) };
        if seen[i] { observe counts[i].. ~ Poisson(s).weighted(2); } else { factor link(y[i]); }
        pub let r[i] = array(0..2, |j| [s, j as f64]);
    }
    sigma ~ InverseWishart(4, scale = [[1, 0], [0, 1]]);
    c ~ Lkj(2, 1.5);
    u[0] ~ MultivariateNormal(mu[..2], covariance = 2 * sigma);
    u[1] ~ MultivariateNormal(u[0] + [1, TWO], sd = [s, s], correlation = c);
    observe x[0] ~ MultivariateStudentT(3, u[1], scale = sigma);
    field ~ Icar(n, [[0, 1]], sd = s);
    contrasts ~ Normal(0, s).sum_to_zero(n);
    cuts ~ Subset(0..n, 2);
    let path: Vec<f64> = self::solve(s, field);
    own ~ self::Own { a: path[cuts[0]] }.truncated(0..1);";

fn fails(source: &str) -> Option<String> {
    Some(expand(source.parse().unwrap()).to_string()).filter(|code| code.contains("compile_error"))
}

fn flatten(tokens: TokenStream, all: &mut Vec<TokenTree>) {
    for token in tokens {
        if let TokenTree::Group(group) = &token {
            flatten(group.stream(), all);
        }
        all.push(token);
    }
}

/// Replaces the token that `flatten` puts at `place` by those in `new`.
fn mutate(tokens: TokenStream, place: &mut isize, new: &dyn Fn(TokenTree) -> Vec<TokenTree>) -> TokenStream {
    let each = |token| {
        let token = match token {
            TokenTree::Group(group) => {
                Group::new(group.delimiter(), mutate(group.stream(), place, new)).into()
            }
            other => other,
        };
        *place -= 1;
        if *place == -1 { new(token) } else { vec![token] }
    };
    tokens.into_iter().flat_map(each).collect()
}

#[test]
fn mutated_models_never_panic() {
    assert_eq!(fails(MODEL), None);
    let (model, mut all): (TokenStream, _) = (MODEL.parse().unwrap(), Vec::new());
    flatten(model.clone(), &mut all);
    let (mut rng, mut refused) = (Xoshiro256PlusPlus::seed_from_u64(1), 0);
    for _ in 0..2000 {
        let place = rng.random_range(0..all.len());
        // A token of the same sort often gets past the parser.
        let alike: Vec<_> = all
            .iter()
            .filter(|t| std::mem::discriminant(*t) == std::mem::discriminant(&all[place]))
            .collect();
        let (other, how) = (*alike.choose(&mut rng).unwrap(), rng.random_range(0..6));
        let mutant = mutate(model.clone(), &mut (place as isize), &|old| match how {
            0 => vec![],
            1 => vec![old, other.clone()],
            _ => vec![other.clone()],
        });
        let text = mutant.to_string();
        refused += usize::from(
            std::panic::catch_unwind(|| fails(&text)).unwrap_or_else(|_| panic!("on {text}")).is_some(),
        );
    }
    assert!((667..1967).contains(&refused), "{refused} were refused");
}

#[test]
fn nesting_has_a_stated_limit() {
    // The compiler gives a macro a larger stack than a test has.
    let checks = || {
        let model = |mean: String| fails(&format!("struct M {{}} a ~ Normal(0, 1); b ~ Normal({mean}, 1);"));
        assert_eq!(model(["a"; 400].join(" + ")), None);
        assert!(model(["a"; 600].join(" + ")).unwrap().contains("more than 512 deep"));
        assert!(model("(".repeat(100) + "a" + &")".repeat(100)).unwrap().contains("more than 64 deep"));
        for long in [
            vec!["a"; 100_000].join(" + "),
            "-".repeat(100_000) + "a",
            "a".to_owned() + &".exp()".repeat(100_000),
        ] {
            assert!(model(long).unwrap().contains("more than"));
        }
    };
    std::thread::Builder::new().stack_size(8 << 20).spawn(checks).unwrap().join().unwrap();
}

#[test]
fn a_long_model_expands() {
    let links = (1..300).map(|k| format!("x{k} ~ Normal(0.5 * x{}, 1);", k - 1));
    assert_eq!(fails(&format!("struct M {{}} x0 ~ Normal(0, 1); {}", links.collect::<String>())), None);
}

#[test]
fn lets_may_chain_but_helpers_may_not_explode() {
    let lets = "let a = (a + 1).sin();".repeat(3000);
    assert_eq!(fails(&format!("struct M {{}} x ~ Normal(0, 1); let a = x; {lets} factor a;")), None);
    let helpers = (1..40).map(|k| format!("fn f{k}(x: f64) -> f64 {{ f{0}(x) + f{0}(x) }}", k - 1));
    let model =
        format!("struct M {{}} fn f0(x: f64) -> f64 {{ x }} {} factor f39(1);", helpers.collect::<String>());
    assert!(fails(&model).unwrap().contains("more than 200000 expressions"));
}
