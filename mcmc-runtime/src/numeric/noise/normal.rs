//! Many standard normals at once, by the method of Box and Muller (1958), which has no branches to keep
//! it from vectors. It takes under half the time of the ziggurat.

use crate::numeric::vectors::map;
use crate::numeric::{BATCH, Rng};
use fearless_simd::{Level, dispatch};
use mcmc_core::expr::Unary;
use rand::Rng as _;
use std::f64::consts::FRAC_PI_2;

const PAIRS: usize = BATCH / 2;

pub fn fill_normal(values: &mut [f64], rng: &mut Rng) {
    let (blocks, rest) = values.as_chunks_mut::<BATCH>();
    blocks.iter_mut().for_each(|block| fill_block(block, rng));
    rest.fill_with(|| super::normal(rng));
}

fn fill_block(block: &mut [f64; BATCH], rng: &mut Rng) {
    // Random bits under the exponent of 1 make a uniform on [1, 2).
    let mut own = rng.clone();
    block.fill_with(|| f64::from_bits(own.next_u64() >> 12 | 1f64.to_bits()));
    *rng = own;
    let (radii, angles) = block.split_at_mut(PAIRS);
    radii.iter_mut().for_each(|uniform| *uniform = 2.0 - *uniform);
    map(Unary::Ln, radii);
    dispatch!(Level::new(), _ => for (x, y) in radii.iter_mut().zip(angles) {
        // A quarter of the angle is small enough for Taylor's series. Squaring the point twice makes it whole.
        let quarter = FRAC_PI_2 * (*y - 1.5);
        let nested = |inner: f64, k: f64| 1.0 - inner * (quarter * quarter * (1.0 / (k * (k + 1.0))));
        let sin = quarter * [14.0, 12.0, 10.0, 8.0, 6.0, 4.0, 2.0].into_iter().fold(1.0, nested);
        let (cos, sin) = (1.0 - 2.0 * sin * sin, 2.0 * sin * (1.0 - sin * sin).sqrt());
        let radius = (-2.0 * *x).sqrt();
        (*x, *y) = (radius * (cos - sin) * (cos + sin), radius * 2.0 * sin * cos);
    });
}
