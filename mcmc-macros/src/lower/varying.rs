//! What a loop whose end is unknown may hold.

use super::law::{Distribution, Joining};
use super::{Lowering, fail};
use crate::syntax::{Target, text};
use mcmc_core::expr::Expr;
use mcmc_core::family::Form;
use mcmc_core::ir::Kind;
use syn::Result;

impl<'g, 's> Lowering<'g, 's> {
    pub(super) fn loop_span(&mut self, range: &'s syn::Expr) -> Result<(Expr<'g>, Expr<'g>)> {
        match self.span(range, Self::integer)? {
            (from, _) if from.is_random() => fail(
                range,
                "only the end of a loop may depend on an unknown; count from 0, and add the start to the counter",
            ),
            span => Ok(span),
        }
    }

    /// Refuses something inside such a loop, with a message that goes on "in `for ..`, whose end is unknown".
    pub(super) fn refuse_in_varying(
        &self,
        tokens: impl quote::ToTokens,
        what: &str,
        advice: &str,
    ) -> Result<()> {
        self.model.varying_loops(self.scope).first().map_or(Ok(()), |each| {
            fail(
                tokens,
                format!("{what} in `{}`, whose end is unknown; {advice}", self.model.scopes[each.scope].text),
            )
        })
    }

    /// An array grows and shrinks at its end, so each such loop must lead one index.
    pub(super) fn refuse_stray_index(&self, target: &Target, index: &[Expr<'g>]) -> Result<()> {
        let is_stray = |each: &mcmc_core::ir::Loop<'g>| !index.iter().any(|&position| each.leads(position));
        match target.index.last().filter(|_| self.model.varying_loops(self.scope).iter().any(is_stray)) {
            Some(last) => self.refuse_in_varying(
                last,
                &format!("`{}` cannot be the index", text(last)),
                "use the counter, or the counter plus a number",
            ),
            None => Ok(()),
        }
    }

    pub(super) fn refuse_varying_vector(
        &self,
        d: &Distribution<'g>,
        length: Expr<'g>,
        is_unknown: bool,
        right: &syn::Expr,
    ) -> Result<()> {
        let is_subset = matches!(d.family.law.form, Form::Subset);
        let is_simplex = matches!(d.family.law.form, Form::Vector(_)) && d.family.law.kind == Kind::Real;
        if is_subset {
            self.refuse_in_varying(right, "there can be no `Subset`", "move it out")?;
        }
        match length.is_random() {
            true if !is_unknown => fail(right, "the length of what is observed must come from the data"),
            true if is_subset && (d.args[0].is_random() || d.args[1].is_random()) => {
                fail(right, "the range of a subset of unknown size must come from the data")
            }
            true if !(is_subset || is_simplex || matches!(d.joining, Some((Joining::Ordered, _)))) => fail(
                right,
                "only a `Subset`, a `Dirichlet` or an `ordered` vector may have an unknown length; for others, write a loop",
            ),
            _ => Ok(()),
        }
    }
}
