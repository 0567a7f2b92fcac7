//! Functions that are mixtures of normal kernels. Each identity holds for k ≥ 0.

use super::{Latent, Site};
use mcmc_core::expr::{Expr, Noise, Unary};

/// The counted work of a Pólya-Gamma draw, for each unit of its shape.
const WORK_PER_UNIT: f64 = 25.0;

/// k and the argument, if the term is −k × function(argument).
fn negative<'g>(site: Site<'_, 'g>, function: Unary) -> Option<(Expr<'g>, Expr<'g>)> {
    Some((-site.coefficient, site.node.under(function).filter(|_| site.coefficient.bounds().high <= 0.0)?))
}

/// (1 + eˣ)⁻ᵏ = 2⁻ᵏ e^(−kx/2) E exp(−ωx²/2) for ω ~ PG(k, 0), and given x, ω ~ PG(k, x)
/// (Polson, Scott and Windle 2013). It serves the logit, the logistic and the negative binomial.
pub fn polya_gamma<'g>(site: Site<'_, 'g>) -> Option<Latent<'g>> {
    let (k, x) = negative(site, Unary::Softplus).filter(|&(_, x)| site.store.depends(x, site.lines))?;
    // The time grows with k, so an unknown k is reckoned at its greatest.
    let shapes = site.store.values(if k.is_random() { k.constant(k.bounds().high) } else { k });
    let work = WORK_PER_UNIT * (0..site.rows).map(|row| shapes.at(row)).sum::<f64>();
    (work <= site.most_work).then(|| {
        let draw = x.graph().noise(Noise::PolyaGamma, &[k, x]);
        let latent = Latent::single(site, "Pólya-Gamma weights", site.weight_bounds(), draw, |weight| {
            -0.5 * (k.weigh(x) + weight.weigh(x.square()))
        });
        Latent { extra_work: if work.is_finite() { work } else { 0.0 }, ..latent }
    })
}

/// (1 + q)⁻ᵏ = E e^(−λq) for λ ~ Gamma(k, 1), and given q, λ ~ Gamma(k, 1 + q).
fn gamma_mixture<'g>(site: Site<'_, 'g>, k: Expr<'g>, q: Expr<'g>) -> Latent<'g> {
    let draw = k.is_above(0.0).select(q.graph().noise(Noise::Gamma, &[k]) / (1.0 + q), 0.0);
    Latent::single(site, "gamma scale mixtures", site.weight_bounds(), draw, |weight| -weight.weigh(q))
}

pub fn gamma<'g>(site: Site<'_, 'g>) -> Option<Latent<'g>> {
    let (k, q) = negative(site, Unary::Ln1p).filter(|(_, q)| q.bounds().low >= 0.0)?;
    Some(gamma_mixture(site, k, q))
}

/// The Student-t and the Cauchy, where q is a square (Andrews and Mallows 1974).
pub fn student_t<'g>(site: Site<'_, 'g>) -> Option<Latent<'g>> {
    site.store.depends(site.node, site.lines).then(|| gamma(site))?
}

/// The same after writing 1 + q as q (1 + 1/q). That makes a half-Cauchy or half-t scale conjugate
/// to normal children, as in the horseshoe (Makalic and Schmidt 2016).
pub fn reciprocal_gamma<'g>(site: Site<'_, 'g>) -> Option<Latent<'g>> {
    let (k, q) = negative(site, Unary::Ln1p).filter(|(_, q)| q.bounds().is_positive())?;
    let latent = gamma_mixture(site, k, q.recip());
    Some(Latent { density: latent.density - k.weigh(q.ln()), ..latent })
}

/// exp(−k|x|) ∝ E ω^½ exp(−ω(kx)²/2) for 1/ω ~ Exponential(½), and given x, ω is inverse Gaussian
/// with mean 1/(k|x|) and shape 1 (Park and Casella 2008).
pub fn laplace<'g>(site: Site<'_, 'g>) -> Option<Latent<'g>> {
    let (k, x) = negative(site, Unary::Abs).filter(|&(_, x)| site.store.depends(x, site.lines))?;
    let draw =
        k.is_above(0.0).select(x.graph().noise(Noise::InverseGaussian, &[k * x.abs()]) * k.square(), 0.0);
    Some(Latent::single(site, "exponential scale mixtures", site.weight_bounds(), draw, |weight| {
        -0.5 * weight.weigh(x.square())
    }))
}
