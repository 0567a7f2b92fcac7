//! Writes the items that a model expands to. None has a size that depends on the data.

mod code;
mod docs;
mod external;
mod simulation;
mod stand_ins;

pub use stand_ins::stand_ins;

use crate::conditionals::{Conditional, Derivation};
use crate::lower::Lowered;
use crate::syntax::Source;
use code::{Code, local};
use mcmc_core::conjugacy::Kernel;
use mcmc_core::expr::Op;
use mcmc_core::ir::{Kind, Role};
use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

pub fn items<'g>(source: &Source, lowered: &Lowered<'g>, derivations: &[Derivation<'g>]) -> TokenStream {
    let (mut data, model, model_doc) =
        (source.data.clone(), &lowered.model, docs::of_model(source, lowered, derivations));
    data.attrs.push(syn::parse_quote!(#[doc = #model_doc]));
    let (name, visibility) = (&data.ident, &data.vis);
    let (point_type, draws_type) = (format_ident!("{name}Point"), format_ident!("{name}Draws"));
    let (point, values, variable, index) =
        (local("point"), local("values"), local("variable"), local("index"));

    let (mut point_fields, mut point_values, mut handles) = (Vec::new(), Vec::new(), Vec::new());
    let (mut draws_fields, mut draws_values) = (Vec::new(), Vec::new());
    for (number, (facts, field)) in model.variables.iter().zip(&lowered.variable_names).enumerate() {
        let derivation = derivations.iter().find(|(other, _)| *other == number).map(|(_, result)| result);
        let doc = docs::of_variable(lowered, number, derivation);
        if derivation.is_some() {
            let ty = nested(facts.rank, scalar_type(facts.kind));
            point_fields.push(quote!(#[doc = #doc] #visibility #field: #ty));
            point_values.push(quote!(#field: __rt::Nested::from_table(&#values[#number])));
            handles.push(quote! {
                #[doc = #doc]
                #visibility const #field: ::mcmc_model::Handle<Self, #ty> = ::mcmc_model::Handle::new(#number);
            });
        }
        let ty = nested(facts.rank, quote!(::mcmc_model::Draws));
        if facts.is_recorded {
            draws_fields.push(quote!(#[doc = #doc] #visibility #field: #ty));
            draws_values.push(quote!(#field: #values.variable(#number)));
        } else if derivation.is_some() {
            let doc = format!("{doc}\n\nIt is latent: `None` unless the sampler was asked to `record` it.");
            draws_fields.push(quote!(#[doc = #doc] #visibility #field: ::core::option::Option<#ty>));
            draws_values.push(quote!(#field: #values.latent(#number)));
        }
    }

    let encoded = Literal::byte_string(&model.encode());
    let fields = lowered.fields.iter().map(|field| code::field(&field.origin, &quote!(self)));
    let (log_density, functions, simulated) =
        (log_density(lowered), external::functions(lowered), simulation::method(lowered, &point_type));
    let conditionals = derivations.iter().filter_map(|(number, result)| {
        let body = conditional(lowered, result.as_ref().ok()?);
        Some(quote!(#number => { #body }))
    });
    let (mentions, constants) =
        (docs::mentions(source, lowered, &point_type, &draws_type), external::constants(lowered));
    let point_doc = format!("A value for each unknown of [`{name}`].");
    let draws_doc = format!("The posterior draws of [`{name}`], which its fit dereferences to.");
    quote! {
        #data

        #[doc = #point_doc]
        #[derive(Clone, Debug, PartialEq)]
        #[allow(dead_code, non_snake_case, clippy::pedantic)]
        #visibility struct #point_type { #(#point_fields),* }

        #[doc = #draws_doc]
        #[derive(Clone, Debug)]
        #[allow(dead_code, non_snake_case, clippy::pedantic)]
        #visibility struct #draws_type { #(#draws_fields),* }

        #[allow(dead_code, non_upper_case_globals, clippy::pedantic)]
        impl #name { #(#handles)* }

        #[allow(unused, clippy::all, clippy::pedantic)]
        const _: () = {
            use ::core::iter::Iterator as _;
            use ::mcmc_model::__private as __rt;

            #mentions

            impl ::mcmc_model::Model for #name {
                type Point = #point_type;
                type Draws = #draws_type;

                fn log_density(&self, #point: &#point_type) -> f64 { #log_density }

                const GRAPH: &'static [u8] = #encoded;

                const FUNCTIONS: &'static [__rt::Function] = &[#(#functions),*];

                #simulated

                fn tables(&self) -> ::std::vec::Vec<__rt::Table> {
                    #(#constants)*
                    ::std::vec![#(__rt::Table::of(&#fields)),*]
                }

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

                fn point(#values: &[__rt::Table]) -> #point_type {
                    #point_type { #(#point_values),* }
                }

                fn draws(#values: &__rt::Recording) -> #draws_type {
                    #draws_type { #(#draws_values),* }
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
            let (graph, facts) = (prior.low.graph(), &lowered.model.variables[*variable]);
            let x = graph.leaf(
                Op::Element(mcmc_core::expr::Source::Variable(*variable as u32)),
                index,
                facts.bounds,
                true,
            );
            let [x, low, high] = [x, prior.low, prior.high].map(|expr| code.value(expr));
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

fn conditional<'g>(lowered: &Lowered<'g>, conditional: &Conditional<'g>) -> TokenStream {
    let (sums, index) = (local("sums"), local("index"));
    let body = Code::walk(lowered, &|code, number| {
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
        let mut #sums = [0.0f64; 2];
        #body
        ::core::option::Option::Some((__rt::Kernel::#kernel, #sums))
    }
}

fn scalar_type(kind: Kind) -> TokenStream {
    match kind {
        Kind::Bool => quote!(bool),
        Kind::Integer => quote!(i64),
        Kind::Real => quote!(f64),
    }
}

/// `element` inside this many `Vec`s.
fn nested(rank: usize, element: TokenStream) -> TokenStream {
    (0..rank).fold(element, |inner, _| quote!(::std::vec::Vec<#inner>))
}
