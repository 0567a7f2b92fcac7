//! Distributions that users define.

use super::Value;
use super::argument::borrowed;
use crate::data::{Array, FromRow, Number};
use crate::numeric::Rng;
use mcmc_core::special::ln_1m_exp;
use rand::SeedableRng;

/// A distribution of your own, over one number. In a model, name it by its path: as a tuple
/// struct, a struct literal, or any function that returns it.
///
/// It has no gradient and no conjugacy, so what it depends on gets an update that needs neither.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a distribution; implement `mcmc_model::Distribution` for it"
)]
pub trait Distribution {
    /// `f64` if it is continuous; an integer type or `bool` if it is discrete.
    type Value: Number;

    /// The least and the greatest value, whatever the parameters are.
    const SUPPORT: (f64, f64);

    /// Set it to `false` if the density lacks a constant that depends on the parameters. Then
    /// [`draw`](Self::draw) must be exact, and the parameters move by the [exchange algorithm](crate::Exchange).
    const IS_NORMALISED: bool = true;

    /// The log density or mass, with every term that depends on the parameters. It should be NaN
    /// for invalid parameters.
    fn ln_density(&self, x: Self::Value) -> f64;

    /// A random value. Only simulation and the exchange algorithm need one.
    fn draw(&self, _rng: &mut impl rand::Rng) -> Option<Self::Value> {
        None
    }
}

/// A [`Distribution`] that can be truncated and censored.
#[diagnostic::on_unimplemented(
    message = "to truncate or censor `{Self}`, implement `mcmc_model::Cumulative` for it"
)]
pub trait Cumulative: Distribution {
    /// ln P(X ≤ x)
    fn ln_cdf(&self, x: Self::Value) -> f64;

    /// ln P(X > x). The default loses the far upper tail.
    fn ln_survival(&self, x: Self::Value) -> f64 {
        ln_1m_exp(self.ln_cdf(x))
    }
}

/// A distribution of your own over a whole array, which can be observed. It is named as a [`Distribution`] is.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a distribution of arrays; observe the elements in a loop, or implement `mcmc_model::ArrayDistribution` for it"
)]
pub trait ArrayDistribution {
    /// `Vec`s or arrays of numbers, to any depth.
    type Value: Array + FromRow;

    /// As for [`Distribution::IS_NORMALISED`].
    const IS_NORMALISED: bool = true;

    /// The log density or mass. It should be NaN for invalid parameters.
    fn ln_density(&self, x: &Self::Value) -> f64;

    /// A random value with the shape of `like`. Only simulation and the exchange algorithm need one.
    fn draw(&self, _like: &Self::Value, _rng: &mut impl rand::Rng) -> Option<Self::Value> {
        None
    }
}

/// A generator that the last argument, a uniform number, seeds.
fn generator(args: &[&Value]) -> Rng {
    Rng::seed_from_u64(args[args.len() - 1].at(&[]).to_bits())
}

/// The generated functions of a [`Distribution`]. Each is given the arguments after the distribution's own.
pub mod scalar {
    use super::{Cumulative, Distribution, Number, Value, generator};

    fn is_discrete<D: Distribution>() -> bool {
        D::Value::exactly(0.5).is_none()
    }

    /// Of what `make` would return: the ends of its support, and whether it is discrete and normalised.
    pub fn facts<D: Distribution>(_make: impl FnOnce() -> Option<D>) -> Value {
        Value::of(&[D::SUPPORT.0, D::SUPPORT.1, is_discrete::<D>().into(), D::IS_NORMALISED.into()])
    }

    /// The log density at any number.
    pub fn ln_density<D: Distribution>(of: &D, args: &[&Value]) -> Value {
        let x = args[0].at(&[]);
        let inside = D::Value::exactly(x).filter(|_| (D::SUPPORT.0..=D::SUPPORT.1).contains(&x));
        Value::Number(inside.map_or(f64::NEG_INFINITY, |x| of.ln_density(x)))
    }

    /// The log of a tail at a number in the support.
    pub fn ln_tail<D: Cumulative>(of: &D, args: &[&Value], is_upper: bool) -> Value {
        let x = D::Value::exactly(if is_discrete::<D>() { args[0].at(&[]).floor() } else { args[0].at(&[]) });
        Value::Number(x.map_or(f64::NAN, |x| if is_upper { of.ln_survival(x) } else { of.ln_cdf(x) }))
    }

    /// A draw.
    pub fn draw<D: Distribution>(of: &D, args: &[&Value]) -> Value {
        Value::or_invalid(|| of.draw(&mut generator(args)).map(Value::number))
    }

    /// For a draw from the first, its log density under the second less that under the first.
    pub fn contrast<D: Distribution>([of, other]: [&D; 2], args: &[&Value]) -> Value {
        Value::Number(
            of.draw(&mut generator(args)).map_or(f64::NAN, |x| other.ln_density(x) - of.ln_density(x)),
        )
    }
}

/// The same for an [`ArrayDistribution`], whose first argument is the observed array.
pub mod whole {
    use super::{ArrayDistribution, Value, borrowed, generator};

    /// See [`scalar::facts`](super::scalar::facts).
    pub fn facts<D: ArrayDistribution>(_make: impl FnOnce() -> Option<D>) -> Value {
        Value::of(&[f64::NEG_INFINITY, f64::INFINITY, 0.0, D::IS_NORMALISED.into()])
    }

    /// The log density.
    pub fn ln_density<D: ArrayDistribution>(of: &D, args: &[&Value]) -> Value {
        Value::Number(borrowed(args[0]).map_or(f64::NAN, |x| of.ln_density(x)))
    }

    /// A draw.
    pub fn draw<D: ArrayDistribution>(of: &D, args: &[&Value]) -> Value {
        Value::or_invalid(|| Some(Value::of(&of.draw(borrowed(args[0])?, &mut generator(args))?)))
    }

    /// See [`scalar::contrast`](super::scalar::contrast).
    pub fn contrast<D: ArrayDistribution>([of, other]: [&D; 2], args: &[&Value]) -> Value {
        let drawn = borrowed(args[0]).and_then(|like| of.draw(like, &mut generator(args)));
        Value::Number(drawn.map_or(f64::NAN, |x| other.ln_density(&x) - of.ln_density(&x)))
    }
}
