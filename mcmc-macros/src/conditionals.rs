//! Derives each variable's conjugate full conditional, where it has one for any data.

use crate::lower::lets::inline_lets;
use mcmc_core::conjugacy::{Kernel, Series, Space};
use mcmc_core::expr::{Expr, Graph, Op, Source, rewrite};
use mcmc_core::ir::{Model, Role, variables_in};

/// The conditional of one element of a variable, given everything else.
pub struct Conditional<'g> {
    pub kernel: Kernel,
    /// Counters that stand for the element's index.
    pub element: Vec<Expr<'g>>,
    /// For each statement that holds the variable, what each run of it adds to the coefficients.
    pub increments: Vec<(usize, [Expr<'g>; 2])>,
}

/// A variable with a prior, and its conditional or the reason that it has none.
pub type Derivation<'g> = (usize, Result<Conditional<'g>, String>);

pub fn derive<'g>(model: &Model<Expr<'g>>, graph: &'g Graph) -> Vec<Derivation<'g>> {
    let densities: Vec<_> =
        model.statements.iter().map(|s| inline_lets(model, s.checked_density())).collect();
    let reads: Vec<_> = densities.iter().map(|&density| variables_in(density)).collect();
    let analysis = Analysis { model, graph, densities, reads };
    (0..model.variables.len())
        .filter(|&v| model.is_unknown(v))
        .map(|v| (v, analysis.conditional(v)))
        .collect()
}

struct Analysis<'a, 'g> {
    model: &'a Model<Expr<'g>>,
    graph: &'g Graph,
    densities: Vec<Expr<'g>>,
    /// The variables that each density reads.
    reads: Vec<Vec<usize>>,
}

impl<'g> Analysis<'_, 'g> {
    fn conditional(&self, variable: usize) -> Result<Conditional<'g>, String> {
        let space = self.space(variable)?;
        let tangled = self.model.lets_that_depend_on(variable);
        let (zero, endless) = (self.graph.constant(0.0), self.graph.constant(f64::INFINITY));
        let facts = &self.model.variables[variable];
        let element: Vec<_> = (0..facts.rank).map(|_| self.graph.counter(zero, endless).1).collect();
        let x = self.graph.target(facts.bounds);
        let is_this = |node: Expr| node.op() == Op::Element(Source::Variable(variable as u32));

        let (mut statistics, mut parts) = (Vec::new(), Vec::new());
        for (number, (&density, reads)) in self.densities.iter().zip(&self.reads).enumerate() {
            let refusal = || format!("`{}` is not conjugate in it", self.model.statements[number].text);
            if reads.iter().any(|read| tangled.contains(read)) {
                return Err(refusal());
            }
            if !reads.contains(&variable) {
                continue;
            }
            let marked = rewrite(&[density], |node, index| {
                let same = is_this(node).then(|| index.iter().zip(&element).map(|(&a, &b)| a.equals(b)))?;
                Some(same.reduce(Expr::and).map_or(x, |is_it| is_it.select(x, node.with_args(index))))
            });
            let series = Series::of(marked[0], x).ok_or_else(refusal)?;
            statistics.extend(series.statistics());
            let kernel = Kernel::fitting(space, &statistics).ok_or_else(refusal)?;
            // The parts of a simplex are drawn together, so none may set another's concentration.
            if kernel == Kernel::Dirichlet && kernel.coefficients(&series, zero)[0].any(is_this) {
                return Err(refusal());
            }
            parts.push((number, series));
        }
        let kernel = Kernel::fitting(space, &statistics).expect("every statement was found to fit");
        let increments =
            parts.iter().map(|(number, series)| (*number, kernel.coefficients(series, zero))).collect();
        Ok(Conditional { kernel, element, increments })
    }

    /// The set of values that all the variable's priors share.
    fn space(&self, variable: usize) -> Result<Space, String> {
        let mut spaces =
            self.model.definitions(variable).filter_map(|(_, statement)| match &statement.role {
                Role::Unknown { prior, .. } => Some(Space::of(prior)),
                _ => None,
            });
        let first = spaces.next().expect("the variable has a prior")?;
        if spaces.all(|space| space == Ok(first)) {
            Ok(first)
        } else {
            Err("its elements differ in support".into())
        }
    }
}
