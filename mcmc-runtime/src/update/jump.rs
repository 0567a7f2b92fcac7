//! Reversible jumps (Green 1995) of an unknown size, and the moves of a subset.
//!
//! The arrays of a size are padded with absent elements that follow their priors. A birth turns an
//! absent element into a present one, at some place, and a death is the reverse; both only permute
//! the padded state, so the ratio is that of its densities and of the choices made. In a sorted
//! array a birth's place is forced, while a death picks among all, which gives 1/(count + 1). A
//! subset's new member is drawn from the N integers of its range, which gives N more. A size at its
//! end just refuses the move.

use super::accepts;
use crate::numeric::Rng;
use rand::RngExt;

pub const LEAST_ATTEMPTS: f64 = 12.0;

/// A size, if there is one, and the arrays that follow it.
pub struct Jumps {
    pub size: Option<Size>,
    /// The sorted ones come first.
    pub arrays: Vec<Array>,
}

#[derive(Clone, Copy)]
pub struct Size {
    pub slot: usize,
    pub low: f64,
    pub high: f64,
}

pub struct Array {
    /// The slots of each element, in turn.
    pub slots: Vec<usize>,
    pub width: usize,
    /// How many more elements it has than the size.
    pub extra: f64,
    pub order: Order,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// Distinct integers between these ends.
    Subset([f64; 2]),
    Ascending,
    Free,
}

/// A state whose density can be found after any change.
pub trait Configuration {
    fn state(&mut self) -> &mut [f64];

    fn ln_density(&mut self) -> f64;
}

impl Array {
    fn len(&self) -> usize {
        self.slots.len() / self.width
    }

    /// Moves an element to another place, and those between by one place to fill the gap.
    fn carry(&self, state: &mut [f64], from: usize, to: usize) {
        for step in 0..from.abs_diff(to) {
            let first = if from < to { from + step } else { from - step - 1 } * self.width;
            (first..first + self.width).for_each(|k| state.swap(self.slots[k], self.slots[k + self.width]));
        }
    }

    /// Where a value belongs among the first `count`, unless it is there already.
    fn place(&self, state: &[f64], count: usize, value: f64) -> Option<usize> {
        self.slots[..count].binary_search_by(|&slot| state[slot].total_cmp(&value)).err()
    }

    /// The place that goes with one in another array. With more elements, as segments have than cuts, it may be on either side.
    fn beside(&self, (place, other): (usize, &Self), is_after: bool) -> usize {
        place + if is_after { (self.extra - other.extra).max(0.0) as usize } else { 0 }
    }
}

fn integer([low, high]: [f64; 2], rng: &mut Rng) -> f64 {
    rng.random_range(low as i64..=high as i64) as f64
}

impl Jumps {
    /// How many moves a step should try in this state: some for each element.
    pub fn attempts(&self, state: &[f64]) -> f64 {
        let size = self.size.map_or(0.0, |size| state[size.slot]);
        LEAST_ATTEMPTS + self.arrays.first().map_or(0.0, |array| 12.0 * (size + array.extra).max(0.0))
    }

    fn slots(&self) -> impl Iterator<Item = usize> {
        self.size
            .iter()
            .map(|size| size.slot)
            .chain(self.arrays.iter().flat_map(|array| array.slots.iter().copied()))
    }

    /// Returns the share of the moves that were accepted. `saved` is scratch space.
    pub fn step(
        &self,
        target: &mut dyn Configuration,
        attempts: usize,
        saved: &mut Vec<f64>,
        rng: &mut Rng,
    ) -> f64 {
        let order = self.arrays.first().map(|array| array.order);
        let (mut before, mut accepted) = (target.ln_density(), 0.0);
        for _ in 0..attempts {
            let state = target.state();
            saved.clear();
            saved.extend(self.slots().map(|slot| state[slot]));
            let ln_ratio = match (self.size, order, rng.random::<bool>()) {
                (Some(size), None, _) | (Some(size), Some(Order::Free), true) => leap(size, state, rng),
                (None, ..) | (_, Some(Order::Subset(_)), true) => self.shift(state, rng),
                (Some(size), ..) => self.resize(size, state, rng),
            };
            match ln_ratio.map(|ln_ratio| (target.ln_density(), ln_ratio)) {
                Some((after, ln_ratio)) if accepts(after - before + ln_ratio, rng) => {
                    (before, accepted) = (after, accepted + 1.0)
                }
                _ => {
                    let state = target.state();
                    self.slots().zip(&*saved).for_each(|(slot, &value)| state[slot] = value);
                }
            }
        }
        accepted / attempts as f64
    }

    /// A birth or a death. Returns the log ratio of the chances of the reverse and of itself.
    fn resize(&self, Size { slot, low, high }: Size, state: &mut [f64], rng: &mut Rng) -> Option<f64> {
        let (is_birth, is_after) = rng.random::<(bool, bool)>();
        let smaller =
            Some(state[slot] - f64::from(!is_birth)).filter(|smaller| (low..high).contains(smaller))?;
        let (spare, mut lead, mut ln_ratio) = (rng.random_range(0..(high - smaller) as usize), None, 0.0);
        for array in
            self.arrays.iter().filter(|array| (0.0..array.len() as f64).contains(&(smaller + array.extra)))
        {
            let count = (smaller + array.extra) as usize;
            let absent =
                if let Order::Subset(_) = array.order { count } else { (count + spare).min(array.len() - 1) };
            if let Order::Subset(ends) = array.order {
                ln_ratio += (ends[1] - ends[0] + 1.0).ln();
                if is_birth {
                    state[array.slots[absent]] = integer(ends, rng);
                }
            }
            let place = match (array.order, lead) {
                (Order::Free, Some(lead)) => array.beside(lead, is_after).min(count),
                (Order::Subset(_) | Order::Ascending, _) if is_birth => {
                    array.place(state, count, state[array.slots[absent]])?
                }
                _ => rng.random_range(0..=count),
            };
            if array.order != Order::Free {
                ln_ratio -= (count as f64 + 1.0).ln();
            }
            lead.get_or_insert((place, array));
            if is_birth { array.carry(state, absent, place) } else { array.carry(state, place, absent) }
        }
        state[slot] = smaller + f64::from(is_birth);
        Some(if is_birth { ln_ratio } else { -ln_ratio })
    }

    /// Moves one member of a subset: by a step of any scale, or to anywhere.
    fn shift(&self, state: &mut [f64], rng: &mut Rng) -> Option<f64> {
        let subsets = self.arrays.iter().take_while(|array| matches!(array.order, Order::Subset(_))).count();
        let (subset, size) =
            (&self.arrays[rng.random_range(0..subsets)], self.size.map_or(0.0, |size| state[size.slot]));
        let (Order::Subset(ends), count @ 1..) = (subset.order, (size + subset.extra) as usize) else {
            return None;
        };
        let (from, (is_after, is_up)) = (rng.random_range(0..count), rng.random::<(bool, bool)>());
        let step = (ends[1] - ends[0] + 1.0).powf(rng.random::<f64>().powi(2)).floor();
        let value = if rng.random_bool(0.25) {
            integer(ends, rng)
        } else {
            state[subset.slots[from]] + if is_up { step } else { -step }
        };
        let after = subset.place(state, count, value).filter(|_| (ends[0]..=ends[1]).contains(&value))?;
        let to = after - usize::from(after > from);
        state[subset.slots[from]] = value;
        subset.carry(state, from, to);
        for array in
            self.arrays.iter().filter(|array| array.order == Order::Free && array.extra >= subset.extra)
        {
            let [from, to] = [from, to].map(|place| array.beside((place, subset), is_after));
            if from.max(to) < array.len() {
                array.carry(state, from, to);
            }
        }
        Some(0.0)
    }
}

/// Adds or drops elements at the end: one, or a few at once, in case the sizes between are unlikely.
fn leap(Size { slot, low, high }: Size, state: &mut [f64], rng: &mut Rng) -> Option<f64> {
    let step = (high - low + 1.0).powf(rng.random::<f64>().powi(2)).floor();
    state[slot] += if rng.random() { step } else { -step };
    (low..=high).contains(&state[slot]).then_some(0.0)
}
