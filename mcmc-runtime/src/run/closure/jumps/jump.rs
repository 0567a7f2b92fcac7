//! A user's jump between two models, and its check.

use crate::error::{Error, Result};
use crate::numeric::Rng;
use nalgebra::DMatrix;
use rand::SeedableRng;

type Map<'a, T = Vec<f64>> = Box<dyn Fn(&[f64]) -> T + Sync + 'a>;
type Draw<'a> = Box<dyn Fn(&[f64], &mut Rng) -> Vec<f64> + Sync + 'a>;
type Density<'a> = Box<dyn Fn(&[f64], &[f64]) -> f64 + Sync + 'a>;

/// A reversible jump (Green 1995) between two of some [`Models`](super::Models).
///
/// From a point x of the first, it draws auxiliary variables u, and maps (x, u) one to one to (x′, u′),
/// where x′ is a point of the second. The way back draws u′ and uses the inverse. Either u or u′ may be empty.
pub struct Jump<'a> {
    pub(super) ends: [usize; 2],
    maps: [Map<'a>; 2],
    ln_jacobian: Map<'a, f64>,
    auxiliaries: [(Draw<'a>, Density<'a>); 2],
}

impl<'a> Jump<'a> {
    /// A jump between the models of these numbers. `map` takes x and then u as one slice, and `inverse` undoes
    /// it. `ln_jacobian` takes the same as `map`, and gives the log of the absolute determinant of its derivative.
    pub fn new(
        (from, to): (usize, usize),
        map: impl Fn(&[f64]) -> Vec<f64> + Sync + 'a,
        inverse: impl Fn(&[f64]) -> Vec<f64> + Sync + 'a,
        ln_jacobian: impl Fn(&[f64]) -> f64 + Sync + 'a,
    ) -> Self {
        let none = || -> (Draw, Density) { (Box::new(|_, _| Vec::new()), Box::new(|_, _| 0.0)) };
        Self {
            ends: [from, to],
            maps: [Box::new(map), Box::new(inverse)],
            ln_jacobian: Box::new(ln_jacobian),
            auxiliaries: [none(), none()],
        }
    }

    /// How u is drawn given x, and the log density, with all its constants, of u (the second argument) given x.
    #[must_use]
    pub fn auxiliary(
        mut self,
        draw: impl Fn(&[f64], &mut Rng) -> Vec<f64> + Sync + 'a,
        ln_density: impl Fn(&[f64], &[f64]) -> f64 + Sync + 'a,
    ) -> Self {
        self.auxiliaries[0] = (Box::new(draw), Box::new(ln_density));
        self
    }

    /// The same for u′ given x′.
    #[must_use]
    pub fn auxiliary_back(
        mut self,
        draw: impl Fn(&[f64], &mut Rng) -> Vec<f64> + Sync + 'a,
        ln_density: impl Fn(&[f64], &[f64]) -> f64 + Sync + 'a,
    ) -> Self {
        self.auxiliaries[1] = (Box::new(draw), Box::new(ln_density));
        self
    }

    /// How many numbers a point on this side and its auxiliary variables are.
    pub(super) fn size(&self, side: usize, x: &[f64], rng: &mut Rng) -> usize {
        x.len() + self.auxiliaries[side].0(x, rng).len()
    }

    /// From the end on this side, a point of this size at the other, and the log of the ratio but for the two densities.
    pub(super) fn propose(
        &self,
        side: usize,
        x: &[f64],
        size: usize,
        rng: &mut Rng,
    ) -> Option<(Vec<f64>, f64)> {
        let u = self.auxiliaries[side].0(x, rng);
        let input = [x, &u].concat();
        let mut output = Some(self.maps[side](&input))
            .filter(|output| output.len() == input.len() && output.len() >= size)?;
        let ln_jacobian = if side == 0 { (self.ln_jacobian)(&input) } else { -(self.ln_jacobian)(&output) };
        let back = output.split_off(size);
        let ln_ratio =
            self.auxiliaries[1 - side].1(&output, &back) - self.auxiliaries[side].1(x, &u) + ln_jacobian;
        Some((output, ln_ratio))
    }

    /// Checks the inverse, and the Jacobian against central differences, at a point of the first model and
    /// several draws of u. A run does this by itself, before it starts.
    ///
    /// # Errors
    /// [`Error::Check`], with the point, if either is wrong.
    pub fn check(&self, x: &[f64], seed: u64) -> Result<()> {
        let rng = &mut Rng::seed_from_u64(seed);
        (0..10).try_for_each(|_| self.check_at(&[x, &self.auxiliaries[0].0(x, rng)].concat()))
    }

    fn check_at(&self, input: &[f64]) -> Result<()> {
        let fail = |what: String| {
            Err(Error::Check(format!(
                "the jump from model {} to model {}, at {input:?}: {what}",
                self.ends[0], self.ends[1]
            )))
        };
        let (size, output) = (input.len(), self.maps[0](input));
        if output.len() != size {
            return fail(format!("its map gives {} numbers for {size}", output.len()));
        }
        let back = self.maps[1](&output);
        let reach = input.iter().chain(&output).fold(0.0, |most, value| value.abs().max(most));
        if !(back.len() == size
            && back.iter().zip(input).all(|(a, b)| (a - b).abs() <= 1e-6 * b.abs() + 1e-10 * reach))
        {
            return fail(format!("its inverse gives {back:?}"));
        }
        // Which step is best depends on the scale, and a step may cross a kink.
        let numerical = |step: f64| {
            let slopes = (0..size).flat_map(|k| {
                let step = step * if input[k] == 0.0 { 1.0 } else { input[k].abs() };
                let [above, below] = [step, -step]
                    .map(|step| self.maps[0](&[&input[..k], &[input[k] + step], &input[k + 1..]].concat()));
                (0..size).map(move |row| {
                    above
                        .get(row)
                        .zip(below.get(row))
                        .map_or(f64::NAN, |(above, below)| (above - below) / (2.0 * step))
                })
            });
            DMatrix::from_iterator(size, size, slopes)
                .lu()
                .u()
                .diagonal()
                .iter()
                .map(|pivot| pivot.abs().ln())
                .sum::<f64>()
        };
        match ((self.ln_jacobian)(input), [1e-5, 1e-7, 1e-3].map(numerical)) {
            (claimed, found) if found.iter().any(|found| (found - claimed).abs() < 1e-3) => Ok(()),
            (claimed, [found, ..]) => {
                fail(format!("the log of its Jacobian is {found:.4}, not {claimed:.4}"))
            }
        }
    }
}
