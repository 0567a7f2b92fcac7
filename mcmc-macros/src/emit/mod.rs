//! Writes the items that a model expands to. None has a size that depends on the data.

mod code;
mod docs;
mod external;
mod simulation;
mod stand_ins;
mod types;

pub use stand_ins::stand_ins;

use crate::conditionals::{Conditional, Derivation};
use crate::lower::Lowered;
use crate::syntax::Source;
use code::{Code, local};
use mcmc_core::conjugacy::Kernel;
use mcmc_core::expr::Op;
use mcmc_core::ir::Role;
use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

pub fn items<'g>(source: &Source, lowered: &Lowered<'g>, derivations: &[Derivation<'g>]) -> TokenStream {
    let (mut data, model_doc) = (source.data.clone(), docs::of_model(source, lowered, derivations));
    data.attrs.push(syn::parse_quote!(#[doc = #model_doc]));
    let (name, [point_type, draws_type, _]) = (&data.ident, types::names(source));
    let [point, variable, index] = ["point", "variable", "index"].map(local);
    let (types, conversions) = types::types(source, lowered, derivations);
    let (encoded, listing) =
        (Literal::byte_string(&lowered.model.encode()), docs::listing(source).join("\n"));
    let (log_density, functions, simulation) =
        (log_density(lowered), external::functions(lowered), simulation::method(lowered));
    let conditionals = derivations.iter().filter_map(|(number, result)| {
        let body = conditional(lowered, *number, result.as_ref().ok()?);
        Some(quote!(#number => { #body }))
    });
    let mentions = docs::mentions(source, lowered, &point_type, &draws_type);
    quote! {
        #data
        #types

        #[allow(unused, clippy::all, clippy::pedantic)]
        const _: () = {
            use ::core::iter::Iterator as _;
            use ::mcmc_model::__private as __rt;

            #mentions

            impl ::mcmc_model::Model for #name {
                #conversions

                const DEFINITION: __rt::Definition =
                    __rt::Definition { text: #listing, graph: #encoded, functions: &[#(#functions),*] };

                fn log_density(&self, #point: &#point_type) -> f64 { #log_density }

                #simulation

                fn coefficients(
                    &self,
                    #variable: usize,
                    #index: &[usize],
                    #point: &#point_type,
                ) -> ::core::option::Option<(__rt::Kernel, [f64; 2])> {
                    match #variable {
                        #(#conditionals)*
                        _ => ::core::option::Option::None,
                    }
                }
            }
        };
    }
}

fn log_density(lowered: &Lowered) -> TokenStream {
    let total = local("total");
    let body = Code::walk(lowered, &|code, number| {
        let statement = &lowered.model.statements[number];
        // The density was simplified on the promise that unknowns are in their supports.
        if let Role::Unknown { variable, index, prior } = &statement.role {
            let [x, low, high] = [lowered.model.element(*variable, index, prior.low), prior.low, prior.high]
                .map(|expr| code.value(expr));
            code.line(quote!(if !(#low <= #x && #x <= #high) { return f64::NEG_INFINITY; }));
        }
        let density = statement.checked_density();
        if !density.is(0.0) {
            let density = code.value(density);
            code.line(quote!(#total += #density;));
        }
    });
    quote! {
        let mut #total = 0.0;
        #body
        __rt::Unary::Possible.apply(#total)
    }
}

fn conditional<'g>(lowered: &Lowered<'g>, variable: usize, conditional: &Conditional<'g>) -> TokenStream {
    let ([sums, index, has_prior], rank) =
        (["sums", "index", "has_prior"].map(local), conditional.element.len());
    let body = Code::walk(lowered, &|code, number| {
        if let Role::Unknown { variable: defined, index: own, .. } = &lowered.model.statements[number].role
            && *defined == variable
        {
            let (own, wanted) = (code.values(own), code.values(&conditional.element));
            code.line(quote!(#has_prior |= true #(&& #own == #wanted)*;));
        }
        for (_, increments) in conditional.increments.iter().filter(|(statement, _)| *statement == number) {
            let [a, b] = increments.map(|increment| code.value(increment));
            code.line(quote!(#sums = [#sums[0] + #a, #sums[1] + #b];));
        }
    });
    let counters = conditional.element.iter().enumerate().filter_map(|(position, counter)| {
        let Op::Counter(tag) = counter.op() else { return None };
        let name = code::counter(tag);
        Some(quote!(let #name = *#index.get(#position)? as f64;))
    });
    let kernel = match conditional.kernel {
        Kernel::Gamma(power) => quote!(Gamma(#power)),
        kernel => quote::ToTokens::into_token_stream(format_ident!("{}", format!("{kernel:?}"))),
    };
    quote! {
        #(#counters)*
        let (mut #sums, mut #has_prior) = ([0.0f64; 2], false);
        #body
        (#has_prior && #index.len() == #rank).then_some((__rt::Kernel::#kernel, #sums))
    }
}

/// `element` inside this many `Vec`s.
fn nested(rank: usize, element: TokenStream) -> TokenStream {
    (0..rank).fold(element, |inner, _| quote!(::std::vec::Vec<#inner>))
}
