//! What a model with mistakes expands to: its errors, and items that keep the code which uses it quiet.

use crate::syntax::{Source, Statement};
use proc_macro2::TokenStream;
use quote::quote;
use std::collections::BTreeSet;

/// The first error stands inside a type, and the compiler says nothing more of anything that has
/// that type.
pub fn stand_ins(source: &Source, error: syn::Error) -> TokenStream {
    let mut errors = error.into_iter().map(syn::Error::into_compile_error);
    let (data, first) = (&source.data, errors.next());
    let (name, visibility) = (&data.ident, &data.vis);
    let [point, draws, predictions] = super::types::names(source);
    let handles = source.statements.iter().flat_map(Statement::defined).collect::<BTreeSet<_>>().into_iter();
    let (parameters, arguments, bounds) = data.generics.split_for_impl();
    quote! {
        #data
        #[allow(warnings)]
        #visibility type #point = <[(); #first] as ::core::iter::IntoIterator>::Item;
        #[allow(warnings)]
        #visibility type #draws = #point;
        #[allow(warnings)]
        #visibility type #predictions = #point;
        #(#errors)*

        #[allow(warnings)]
        const _: () = {
            use ::mcmc_model::__private as __rt;

            impl #parameters #name #arguments #bounds {
                #(#visibility const #handles: #point = loop {};)*
            }

            impl #parameters ::mcmc_model::Model for #name #arguments #bounds {
                type Point = #point;
                type Draws = #point;
                type Predictions = #point;
                const DEFINITION: #point = loop {};

                fn log_density(&self, _: &#point) -> f64 { loop {} }
                fn simulate_into(&self, _: #point, _: &__rt::Source) -> #point { loop {} }
                fn table(&self, _: usize) -> #point { loop {} }
                fn from_tables(_: &[__rt::Table]) -> #point { loop {} }
                fn point_tables(_: &#point) -> #point { loop {} }
                fn predictions(_: &__rt::Recording) -> #point { loop {} }
                fn coefficients(&self, _: usize, _: &[usize], _: &#point) -> #point { loop {} }
                fn point(_: &[__rt::Table]) -> #point { loop {} }
                fn draws(_: &__rt::Recording) -> #point { loop {} }
            }
        };
    }
}
