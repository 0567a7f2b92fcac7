//! What the families' Fisher informations share.

use crate::expr::Expr;

/// Euler's constant.
pub const EULER: f64 = 0.577_215_664_901_532_9;

/// The information of independent parameters, each of which has a multiple of 1/scale².
pub fn by_scale<'g, const N: usize>(
    scale: Expr<'g>,
    parts: [(Expr<'g>, Expr<'g>); N],
) -> Option<Vec<(Expr<'g>, Expr<'g>)>> {
    Some(parts.map(|(multiple, direction)| (multiple * scale.pow(-2.0), direction)).into())
}

/// ψ′(x), by its recurrence up to x + 8 and then its asymptotic series, so that it has a derivative.
pub fn trigamma(x: Expr<'_>) -> Expr<'_> {
    let far = x + 8.0;
    let series =
        [(1.0, 1.0), (0.5, 2.0), (1.0 / 6.0, 3.0), (-1.0 / 30.0, 5.0), (1.0 / 42.0, 7.0), (-1.0 / 30.0, 9.0)];
    let terms = (0..8)
        .map(|k| (x + f64::from(k)).pow(-2.0))
        .chain(series.map(|(factor, power)| factor * far.pow(-power)));
    x.graph().sum(&terms.collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use crate::expr::Graph;
    use crate::family::{FAMILIES, Form};
    use crate::ir::Kind;

    /// Against the mean square of the score, by differences and quadrature.
    #[test]
    fn each_information_is_the_variance_of_its_score() {
        let mut checked = 0;
        for family in
            FAMILIES.iter().filter(|family| matches!(family.law.form, Form::Scalar) && family.law.is_proper)
        {
            let (law, parameters) = (&family.law, family.signatures[0].parameters);
            let start = |k: usize| match parameters[k].name {
                "n" => 7.0,
                "p" => 0.3,
                _ => 2.4 - 0.7 * k as f64,
            };
            let is_plain =
                parameters.iter().all(|p| !matches!(p.name, "range" | "probabilities" | "cutpoints"));
            for moving in (1..1 << parameters.len()).filter(|_| is_plain) {
                let graph = Graph::default();
                let args = |step: f64| {
                    let written = (0..parameters.len()).map(|k| {
                        graph.constant(start(k) + step * f64::from(moving >> k & 1) * (k + 1) as f64)
                    });
                    (family.signatures[0].canonical)(&written.collect::<Vec<_>>())
                };
                let slopes: Vec<_> = args(1e-5)
                    .into_iter()
                    .zip(args(-1e-5))
                    .map(|(above, below)| (above - below) / 2e-5)
                    .collect();
                let Some(parts) = (law.information)(&args(0.0), &slopes) else { continue };
                let claimed: f64 = parts
                    .iter()
                    .map(|&(weight, direction)| (weight * direction.square()).as_constant().unwrap())
                    .sum();

                let [low, high] =
                    [law.low, law.high].map(|end| end.of(&graph, &args(0.0)).as_constant().unwrap());
                let place =
                    |k: i32| match (f64::from(k) / 64.0 + 1.0 / 128.0, low.is_finite(), high.is_finite()) {
                        _ if law.kind != Kind::Real => {
                            (f64::from(k), f64::from((low..=high).contains(&f64::from(k))))
                        }
                        (t, false, _) => (start(parameters.len() - 2) + t.sinh(), t.cosh() / 64.0),
                        (t, true, false) => (low + (2.0 * t).exp(), (2.0 * t).exp() / 32.0),
                        (t, true, true) => (
                            low + (high - low) * 0.5 * (1.0 + t.tanh()),
                            (high - low) / t.cosh().powi(2) / 128.0,
                        ),
                    };
                let term = |(x, width): (f64, f64)| {
                    let [above, below] = [1e-5, -1e-5]
                        .map(|step| (law.ln_density)(graph.constant(x), &args(step)).as_constant().unwrap());
                    width * (0.5 * (above + below)).exp() * ((above - below) / 2e-5).powi(2)
                };
                let found: f64 = (-800..800)
                    .map(place)
                    .filter(|place| place.1 > 0.0)
                    .map(term)
                    .filter(|term| !term.is_nan())
                    .sum();
                assert!(
                    (claimed / found - 1.0).abs() < 2e-4,
                    "{} in {moving:b}: {claimed} is not {found}",
                    family.name
                );
                checked += 1;
            }
        }
        assert!(checked > 40, "{checked}");
    }
}
