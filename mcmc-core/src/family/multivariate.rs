//! The multivariate normal and Student-t.
//!
//! With a lower triangle W such that WᵀW is the precision, W(x − mean) has independent elements.
//! So each element has a scalar distribution given those before it, and the vector can be treated
//! as so many scalars: drawn in turn, missing in part, non-centred, or in a Gaussian block.
//!
//! The canonical arguments are the location, the matrix, whether that is a precision, a vector of
//! sds that stretch it, and for the t, its degrees of freedom.

use super::toolkit::*;

const MEAN: super::Parameter = positional("mean", Each(&Real));

pub static MULTIVARIATE_NORMAL: Family = Family {
    name: "MultivariateNormal",
    signatures: &[
        Signature { parameters: &[MEAN, named("covariance", Covariance)], canonical: |a| unstretched(a[0], a[1], false) },
        Signature { parameters: &[MEAN, named("precision", Covariance)], canonical: |a| unstretched(a[0], a[1], true) },
        Signature {
            parameters: &[MEAN, named("sd", Each(&Positive)), named("correlation", Correlation)],
            canonical: |a| vec![a[0], a[2], a[0].constant(0.0), a[1]],
        },
    ],
    law: Law::whole(Kind::Real, Form::Correlated),
};

pub static MULTIVARIATE_STUDENT_T: Family = Family {
    name: "MultivariateStudentT",
    signatures: &[Signature {
        parameters: &[positional("nu", Positive), positional("location", Each(&Real)), named("scale", Covariance)],
        canonical: |a| [unstretched(a[1], a[2], false), vec![a[0]]].concat(),
    }],
    law: Law::whole(Kind::Real, Form::Correlated),
};

fn unstretched<'g>(location: Expr<'g>, matrix: Expr<'g>, is_precision: bool) -> Vec<Expr<'g>> {
    vec![location, matrix, matrix.constant(f64::from(is_precision)), location.map(|x| x.constant(1.0))]
}

/// A positive number that all the entries of a matrix share, and the matrix without it. Then
/// that number can change without a new factorisation, and may be conjugate.
pub fn common_factor(matrix: Expr<'_>) -> (Expr<'_>, Expr<'_>) {
    let (g, row) = (matrix.graph(), matrix.arg(1));
    let outer = matrix.free_counters();
    let is_common = |factor: Expr| factor.bounds().is_positive() && factor.free_counters().iter().all(|tag| outer.contains(tag));
    let (factor, rest) = row.arg(1).split_factors(is_common);
    if factor.is(1.0) {
        return (factor, matrix);
    }
    (factor, g.build(matrix.op(), &[matrix.length(), g.build(row.op(), &[row.length(), rest])]))
}

/// How the elements of a vector vary together.
pub struct Spread<'g> {
    location: Expr<'g>,
    sd: Expr<'g>,
    pub matrix: Expr<'g>,
    pub is_precision: bool,
    /// What multiplies the precision that the matrix gives.
    pub factor: Expr<'g>,
    pub nu: Option<Expr<'g>>,
    lower: Expr<'g>,
}

impl<'g> Spread<'g> {
    pub fn new(a: &[Expr<'g>]) -> Self {
        let ((factor, matrix), is_precision) = (common_factor(a[1]), a[2].is(1.0));
        let last = matrix.length() - 1.0;
        let reversed = matrix.graph().matrix(matrix.length(), |i, j| matrix.entry(last - j, last - i));
        Self {
            location: a[0],
            sd: a[3],
            matrix,
            is_precision,
            factor: if is_precision { factor } else { factor.recip() },
            nu: a.get(4).copied(),
            lower: if is_precision { reversed.decomposed(Decomposition::Cholesky) } else { matrix.decomposed(Decomposition::Whitener) },
        }
    }


    /// An entry of W, for the matrix alone.
    fn whitener(&self, i: Expr<'g>, j: Expr<'g>) -> Expr<'g> {
        let last = self.matrix.length() - 1.0;
        self.lower.part(&if self.is_precision { [last - j, last - i] } else { [i, j] })
    }

    fn inner_precision(&self, i: Expr<'g>, j: Expr<'g>) -> Expr<'g> {
        if self.is_precision { self.matrix.entry(i, j) } else { self.matrix.decomposed(Decomposition::Inverse).part(&[i, j]) }
    }

    /// An element of x less its location, over its sd.
    pub fn residual(&self, x: Expr<'g>, k: Expr<'g>) -> Expr<'g> {
        (x.at(k) - self.location.at(k)) * self.sd.at(k).recip()
    }

    /// The mean and the precision of an element of a normal, given those before it.
    pub fn conditional(&self, x: Expr<'g>, i: Expr<'g>) -> [Expr<'g>; 2] {
        let pull = i.graph().sum_below(i, |j| self.whitener(i, j) * self.residual(x, j));
        let precision = self.whitener(i, i) * self.sd.at(i).recip();
        [self.location.at(i) - pull * precision.recip(), self.factor * precision.square()]
    }

    /// The squared length of the first elements of W(x − location).
    fn distance(&self, x: Expr<'g>, count: Expr<'g>) -> Expr<'g> {
        let g = count.graph();
        self.factor * g.sum_below(count, |i| g.sum_below(i + 1.0, |j| self.whitener(i, j) * self.residual(x, j)).square())
    }

    /// The arguments of the Student-t that an element of a t has, given those before it.
    pub fn t_conditional(&self, nu: Expr<'g>, x: Expr<'g>, i: Expr<'g>) -> [Expr<'g>; 3] {
        let [mean, precision] = self.conditional(x, i);
        [nu + i, mean, ((nu + self.distance(x, i)) / ((nu + i) * precision)).sqrt()]
    }

    /// An element's share of the log of the determinant's root.
    pub fn ln_height(&self, i: Expr<'g>) -> Expr<'g> {
        0.5 * self.factor.ln() + self.whitener(i, i).ln() - self.sd.at(i).ln() - LN_SQRT_TAU
    }

    /// The rest of the log density of a t.
    pub fn t_share(&self, nu: Expr<'g>, x: Expr<'g>) -> Expr<'g> {
        let (half, size) = (0.5 * nu, self.matrix.length());
        half.ln_rising(0.5 * size) - 0.5 * size * half.ln() - (half + 0.5 * size) * (self.distance(x, size) * nu.recip()).ln_1p()
    }

    /// With [`own_share`](Self::own_share), the rest of that of a normal, as terms that each read
    /// at most two elements. They are squares, so that sums over rows do not cancel:
    /// −½ rᵀPr = ½ Σ Pᵢⱼ (rᵢ − rⱼ)² − ½ Σ rᵢ² Σⱼ Pᵢⱼ, where the first sum is over j < i.
    pub fn pair_share(&self, x: Expr<'g>, i: Expr<'g>, j: Expr<'g>) -> Expr<'g> {
        0.5 * self.factor * self.inner_precision(i, j) * (self.residual(x, i) - self.residual(x, j)).square()
    }

    pub fn own_share(&self, x: Expr<'g>, i: Expr<'g>) -> Expr<'g> {
        let total = i.graph().sum_below(self.matrix.length(), |j| self.inner_precision(i, j));
        -0.5 * self.factor * total * self.residual(x, i).square()
    }
}
