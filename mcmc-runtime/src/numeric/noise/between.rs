//! Exact draws of a log-concave density between two ends, however far they lie in its tail.

use super::{Rng, exponential, normal};
use mcmc_core::expr::Curve;
use mcmc_core::special::{logistic, softplus};
use rand::RngExt;

/// Each trial succeeds more often than one time in ten, so only invalid numbers use these up.
const MOST_TRIALS: usize = 2200;

/// From the density ∝ exp(a t − b g(t)).
pub fn draw(curve: Curve, [a, b]: [f64; 2], [low, high]: [f64; 2], rng: &mut Rng) -> Option<f64> {
    if !(a.is_finite() && (0.0..f64::INFINITY).contains(&b) && low < high) {
        return (low == high).then_some(low);
    }
    if curve == Curve::HalfSquare && b > 0.0 {
        return truncated_normal(a / b, b.sqrt(), [low, high], rng);
    }
    let peak = match curve {
        _ if a <= 0.0 && (a < 0.0 || b > 0.0) => f64::NEG_INFINITY,
        Curve::Exp if b > 0.0 => a.ln() - b.ln(),
        Curve::Softplus if a < b => a.ln() - (b - a).ln(),
        _ => f64::INFINITY,
    };
    let mode = Some(peak.clamp(low, high)).filter(|mode| mode.is_finite())?;
    let (slope, bend) = match curve {
        _ if b == 0.0 => (0.0, 0.0),
        Curve::Softplus => (b * logistic(mode), b * logistic(mode) * logistic(-mode)),
        _ => (b * mode.exp(), b * mode.exp()),
    };
    let fall = |step: f64| match curve {
        _ if b == 0.0 => -a * step,
        Curve::Softplus => b * (softplus(mode + step) - softplus(mode)) - a * step,
        _ => slope * step.exp_m1() - a * step,
    };

    // The envelope is flat until the density has fallen by about 1, and follows the secant beyond.
    let side = |room: f64, sign: f64| {
        let mut width = (1.0 / ((a - slope).abs() + bend.sqrt())).min(1.0).min(room);
        for _ in 0..MOST_TRIALS {
            if width == room || fall(sign * width) > 0.5 {
                break;
            }
            width = (width + width.min(1.0 + 0.1 * width)).min(room);
        }
        let drop = fall(sign * width);
        (sign, width, drop, if width == room { 0.0 } else { width * (-drop).exp() / drop })
    };
    let sides = [side(mode - low, -1.0), side(high - mode, 1.0)];
    let [left, right] = sides.map(|(_, width, _, tail)| width + tail);
    (0..MOST_TRIALS).find_map(|_| {
        let share = rng.random::<f64>() * (left + right);
        let ((sign, width, drop, _), share) =
            if share < left { (sides[0], share) } else { (sides[1], share - left) };
        let distance = if share < width { share } else { width * (1.0 + exponential(rng) / drop) };
        let allowed = if share < width { 0.0 } else { drop * distance / width };
        let t = mode + sign * distance;
        ((low..=high).contains(&t) && exponential(rng) > fall(sign * distance) - allowed).then_some(t)
    })
}

/// By rejection from the normal, a uniform, or in a tail, an exponential (Robert 1995).
#[inline]
fn truncated_normal(mean: f64, over_sd: f64, [low, high]: [f64; 2], rng: &mut Rng) -> Option<f64> {
    let (from, to, width) = ((low - mean) * over_sd, (high - mean) * over_sd, (high - low) * over_sd);
    if from < 0.0 && to > 0.0 {
        let z = (0..MOST_TRIALS).find_map(|_| {
            let z = if width > 2.5 { normal(rng) } else { from + width * rng.random::<f64>() };
            (if width > 2.5 { from < z && z < to } else { exponential(rng) > 0.5 * z * z }).then_some(z)
        });
        return Some(mean + z? / over_sd);
    }
    let (near, end, sign) = if from >= 0.0 { (from, low, 1.0) } else { (-to, high, -1.0) };
    let gap = 2.0 / (near + (near * near + 4.0).sqrt());
    let step = (0..MOST_TRIALS).find_map(|_| {
        // An exponential, wrapped round an interval, is one truncated to it.
        let step = exponential(rng) / (near + gap);
        let step = if step < width { step } else { step % width };
        (exponential(rng) > 0.5 * (step - gap).powi(2)).then_some(step)
    });
    Some(end + sign * step? / over_sd)
}
