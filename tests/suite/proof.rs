//! The two tests that each rule must pass: Geweke's, and quadrature of the generated density.

use crate::support::*;
use mcmc_model::prelude::*;

const REPLICATES: u64 = 800;

/// A part of a point, which can be read from a fit's last draw.
pub trait Last<D> {
    fn last(draws: &D) -> Self;
}

impl<T: Scalar> Last<Draws> for T {
    fn last(draws: &Draws) -> Self {
        T::of(draws.as_slice().last().copied().unwrap_or(0.0))
    }
}

impl<D, T: Last<D>> Last<Vec<D>> for Vec<T> {
    fn last(draws: &Vec<D>) -> Self {
        draws.iter().map(T::last).collect()
    }
}

pub trait Scalar: Copy {
    fn of(x: f64) -> Self;
    fn real(self) -> f64;
}

macro_rules! scalars {
    ($($type:ty = $of:expr, $real:expr;)*) => {$(
        impl Scalar for $type {
            fn of(x: f64) -> Self {
                $of(x)
            }

            fn real(self) -> f64 {
                $real(self)
            }
        }
    )*};
}

scalars! {
    f64 = f64::from, f64::from;
    i64 = |x: f64| x.round() as i64, |x| x as f64;
    bool = |x| x > 0.5, f64::from;
}

/// Geweke's (2004) test. Unknowns and data are drawn together; then a sampler moves the unknowns
/// given the data, and the data are drawn again, in turn. A right sampler leaves their joint
/// distribution alone. The replicates are independent, so the standard errors are plain ones.
///
/// Data that a held missing value depends on cannot be drawn again, so then `redraws` is false.
///
/// Returns the greatest z-score of the change in a statistic.
pub fn geweke<M: Model>(
    model: &M,
    redraws: bool,
    step: impl Fn(&M, &M::Point, u64) -> M::Point,
    watched: impl Fn(&M::Point) -> Vec<f64>,
) -> f64 {
    let statistics = |point: &M::Point, data: &M| {
        let (values, joint) = (watched(point), data.log_density(point));
        assert!(joint.is_finite());
        let products = values.windows(2).map(|pair| pair[0].atan() * pair[1].atan());
        let singles = values.iter().flat_map(|x| [x.atan(), x.atan().powi(2)]);
        singles.chain(products).chain([joint.asinh()]).collect::<Vec<f64>>()
    };
    let replicate = |number: u64| {
        let (mut point, mut data) = model.simulate(8 * number).unwrap();
        let before = statistics(&point, &data);
        point = step(&data, &point, 8 * number + 1);
        if redraws {
            data = data.simulate_data(&point, 8 * number + 2).unwrap();
        }
        point = step(&data, &point, 8 * number + 3);
        statistics(&point, &data).iter().zip(before).map(|(after, before)| after - before).collect()
    };
    let changes: Vec<Vec<f64>> = (0..REPLICATES).map(replicate).collect();
    let z = |k: usize| {
        let (mean, sd) = moments(changes.iter().map(|change| (change[k], 0.0)));
        assert!(sd > 0.0, "statistic {k} never moved");
        (mean / sd).abs() * (REPLICATES as f64).sqrt()
    };
    (0..changes[0].len()).map(z).fold(0.0, f64::max)
}

/// A step for [`geweke`]: a few sweeps of one chain from its given start.
pub fn few_sweeps<M: Model>(sampler: mcmc_model::Sampler<'_, M>, warmup: usize, seed: u64) -> Fit<M> {
    sampler.quiet().seed(seed).chains(1).threads(1).warmup(warmup).draws(4).run().unwrap()
}

/// The points of one axis of a grid, with their log weights.
pub type Axis = Vec<(f64, f64)>;

/// Points that are close together near `centre`, on the scale of `width`, and reach far out.
pub fn line(centre: f64, width: f64) -> Axis {
    grid(-3.6, 3.6, 40).map(|t| (centre + width * t.sinh(), t.cosh().ln())).collect()
}

/// The same in the log of a positive number.
pub fn positive(centre: f64) -> Axis {
    line(centre.ln(), 0.6).into_iter().map(|(t, ln_weight)| (t.exp(), ln_weight + t)).collect()
}

pub fn above(end: f64) -> Axis {
    positive(0.3).into_iter().map(|(x, ln_weight)| (end + x, ln_weight)).collect()
}

/// The same in the logit of a number between two ends.
pub fn between(low: f64, high: f64) -> Axis {
    let place = |(t, ln_weight): (f64, f64)| {
        (low + (high - low) / (1.0 + (-t).exp()), ln_weight - 2.0 * (0.5 * t).cosh().ln())
    };
    line(0.0, 0.8).into_iter().map(place).collect()
}

pub fn labels(count: u32) -> Axis {
    (0..count).map(|k| (f64::from(k), 0.0)).collect()
}

/// The mean and the sd of the arctangent of each coordinate, which has them even where the tails are heavy.
pub fn on_grid(axes: &[Axis], mut ln_density: impl FnMut(&[f64]) -> f64) -> Vec<(f64, f64)> {
    let mut points = vec![(Vec::new(), 0.0)];
    for axis in axes {
        let longer = |(point, sum): &(Vec<f64>, f64)| {
            axis.iter()
                .map(|&(x, ln_weight)| ([point, &[x][..]].concat(), sum + ln_weight))
                .collect::<Vec<_>>()
        };
        points = points.iter().flat_map(longer).collect();
    }
    points.iter_mut().for_each(|(point, ln_weight)| *ln_weight += ln_density(point));
    (0..axes.len())
        .map(|k| moments(points.iter().map(|(point, ln_weight)| (point[k].atan(), *ln_weight))))
        .collect()
}

/// Runs Geweke's test on a model, with these settings, and the elements that are listed.
macro_rules! geweke {
    ($model:ident = $data:expr, |$sampler:ident| $settings:expr, warmup $warmup:expr $(, redraws $redraws:expr)?; $($name:ident $([$index:expr])*),*) => {{
        use crate::proof::{Last, Scalar};
        let step = |data: &$model, point: &<$model as Model>::Point, seed| {
            let $sampler = data.sampler()$(.init($model::$name, point.$name.clone()))*;
            let (fit, mut point) = (crate::proof::few_sweeps($settings, $warmup, seed), point.clone());
            $(point.$name = Last::last(&fit.$name);)*
            point
        };
        crate::proof::geweke(&$data, [$($redraws,)? true][0], step, |point| vec![$(point.$name$([$index])*.real()),*])
    }};
}

/// Checks the methods in the plan, the posterior against quadrature, and Geweke's test. Every
/// element of every unknown is listed, with its axis.
macro_rules! prove {
    (
        $model:ident $fields:tt, |$sampler:ident| $settings:expr $(, warmup $warmup:expr)?;
        $($name:ident $([$index:expr])* : $axis:expr => $method:ident),* $(,)?
    ) => {{
        use crate::proof::*;
        let data = $model $fields;
        let $sampler = data.sampler();
        $settings.check().unwrap();
        let $sampler = sampler(&data);
        let (fit, mut point) = ($settings.run().unwrap(), data.simulate(0).unwrap().0);
        $(assert_method(&fit, stringify!($name), mcmc_model::Method::$method);)*
        let exact = on_grid(&[$($axis),*], |values| {
            let mut values = values.iter();
            $(point.$name$([$index])* = Scalar::of(*values.next().unwrap());)*
            data.log_density(&point)
        });
        for (draws, (mean, sd)) in [$(&fit.$name$([$index])*),*].into_iter().zip(exact) {
            assert_moments(&draws.map(f64::atan), (mean, sd));
        }
        let z = geweke!($model = data, |$sampler| $settings, warmup 0 $(+ $warmup)?; $($name $([$index])*),*);
        assert!(z < 4.0, "Geweke's z is {z}");
    }};
}
