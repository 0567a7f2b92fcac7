//! A function of other variates.

use rand::Rng;
use rand::distr::Distribution;

/// Draws `N` independent values of a distribution, and gives a function of them, as Box and Muller's
/// method makes a normal from two uniforms. It never rejects.
#[derive(Clone, Copy, Debug)]
pub struct Transformation<D, F, S, const N: usize> {
    source: D,
    function: F,
    values: std::marker::PhantomData<fn(S)>,
}

impl<D: Distribution<S>, F, S, const N: usize> Transformation<D, F, S, N> {
    /// As in `Transformation::new(Open01, |[u, v]: [f64; 2]| -(u * v).ln())`.
    pub fn new<T>(source: D, function: F) -> Self
    where
        F: Fn([S; N]) -> T,
    {
        Self { source, function, values: std::marker::PhantomData }
    }

    /// Always 1.
    pub fn acceptance_rate(&self) -> f64 {
        1.0
    }
}

impl<D: Distribution<S>, F: Fn([S; N]) -> T, S, T, const N: usize> Distribution<T>
    for Transformation<D, F, S, N>
{
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> T {
        (self.function)(std::array::from_fn(|_| self.source.sample(rng)))
    }
}
