//! Hit-and-run (Smith 1984; Bélisle, Romeijn and Smith 1993): a random direction d, and then a slice
//! step in t on the density π(x + t d). Since d is as likely as −d and is free of x, that leaves π alone.
//!
//! It works in the unknowns' own units. A wall only shrinks the slice, so it suits a region of any shape.

use super::adaptation::Tuner;
use super::choice::Recipe;
use super::slice::SliceKernel;
use super::{Archive, Kernel, Persist, SiteKernel, Sites, Slice, Target, Transition, fill_normal};
use crate::numeric::Rng;
use crate::numeric::vectors::dot;
use std::ops::Range;

/// The first width of a slice, in the metric's units.
const WIDTH: f64 = 4.0;

/// Hit-and-run: it samples along a line through the point, whose direction is random. Warm-up shapes
/// the directions like the posterior. It suits a region with walls, which it never leaves.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct HitAndRun;

impl Recipe for HitAndRun {
    fn joint(&self, size: usize, _: usize) -> Option<Box<dyn Kernel>> {
        Some(Box::new(HitAndRunKernel::new(size)))
    }

    fn is_natural(&self) -> bool {
        true
    }
}

struct HitAndRunKernel {
    tuner: Tuner,
    slice: SliceKernel,
    direction: Vec<f64>,
    point: Vec<f64>,
}

struct Line<'a> {
    target: &'a mut dyn Target,
    origin: &'a [f64],
    direction: &'a [f64],
    point: &'a mut [f64],
    ln_density: [f64; 1],
}

impl Line<'_> {
    fn go(&mut self, distance: f64) {
        self.point
            .iter_mut()
            .zip(self.origin)
            .zip(self.direction)
            .for_each(|((x, origin), step)| *x = origin + distance * step);
    }
}

impl Sites for Line<'_> {
    fn ln_densities(&mut self, _: Range<usize>, distance: &[f64]) -> &[f64] {
        self.go(distance[0]);
        self.ln_density = [self.target.ln_density(self.point)];
        &self.ln_density
    }
}

impl HitAndRunKernel {
    fn new(size: usize) -> Self {
        let (tuner, slice) =
            (Tuner::new(size, None, 1.0, Some(1.0)), SliceKernel::new(1, Slice { width: WIDTH }));
        Self { tuner, slice, direction: vec![0.0; size], point: vec![0.0; size] }
    }
}

impl Kernel for HitAndRunKernel {
    fn warmup(&self) -> usize {
        self.tuner.warmup()
    }

    fn step(&mut self, target: &mut dyn Target, x: &mut [f64], _: bool, rng: &mut Rng) -> Transition {
        fill_normal(&mut self.direction, rng);
        let length = dot(&self.direction, &self.direction).sqrt();
        self.direction.iter_mut().for_each(|value| *value /= length);
        self.tuner.metric.stretch(&mut self.direction);
        let (direction, point, mut distance) = (&self.direction, &mut self.point, [0.0]);
        let mut line = Line { target, origin: x, direction, point, ln_density: [0.0] };
        self.slice.step(&mut line, 0..1, &mut distance, None, rng);
        line.go(distance[0]);
        x.copy_from_slice(&self.point);
        1.0.into()
    }

    fn tuner(&mut self) -> Option<&mut Tuner> {
        Some(&mut self.tuner)
    }

    fn persist(&mut self, archive: &mut Archive) {
        self.tuner.persist(archive);
    }
}
