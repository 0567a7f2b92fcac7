//! Distributions that users define.

use super::{Number, Value};
use crate::tape::Rng;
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

    /// The log density or mass, with every term that depends on the parameters. It should be NaN
    /// for invalid parameters.
    fn ln_density(&self, x: Self::Value) -> f64;

    /// A random value. Only simulation needs one.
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

fn is_discrete<D: Distribution>() -> bool {
    D::Value::exactly(0.5).is_none()
}

/// The ends of the support of what `make` would return, and whether it is discrete.
pub fn facts<D: Distribution>(_make: impl FnOnce() -> Option<D>) -> Value {
    Value::of(&[D::SUPPORT.0, D::SUPPORT.1, f64::from(is_discrete::<D>())])
}

/// The log density at any number.
pub fn ln_density<D: Distribution>(of: &D, x: f64) -> Value {
    let inside = D::Value::exactly(x).filter(|_| (D::SUPPORT.0..=D::SUPPORT.1).contains(&x));
    Value::Number(inside.map_or(f64::NEG_INFINITY, |x| of.ln_density(x)))
}

/// The log of a tail at a number in the support.
pub fn ln_tail<D: Cumulative>(of: &D, x: f64, is_upper: bool) -> Value {
    let x = D::Value::exactly(if is_discrete::<D>() { x.floor() } else { x });
    Value::Number(x.map_or(f64::NAN, |x| if is_upper { of.ln_survival(x) } else { of.ln_cdf(x) }))
}

/// A draw, from a generator that a uniform number seeds.
pub fn draw<D: Distribution>(of: &D, uniform: f64) -> Value {
    Value::or_invalid(|| of.draw(&mut Rng::seed_from_u64(uniform.to_bits())).map(Value::number))
}
