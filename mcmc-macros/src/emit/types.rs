//! Writes a model's own types, and the methods that turn them to and from the runtime's tables.

use super::code::{field, local};
use super::{docs, external, nested};
use crate::conditionals::Derivation;
use crate::lower::{Lowered, Origin};
use crate::syntax::Source;
use mcmc_core::ir::Kind;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

/// The names of the types of a point, of the draws, and of predictions.
pub fn names(source: &Source) -> [Ident; 3] {
    ["Point", "Draws", "Predictions"].map(|suffix| format_ident!("{}{suffix}", source.data.ident))
}

/// The fields of a struct, and what fills them.
#[derive(Default, Clone)]
struct Fields {
    declarations: Vec<TokenStream>,
    values: Vec<TokenStream>,
}

/// The items, and the members of `impl Model`.
pub fn types(source: &Source, lowered: &Lowered, derivations: &[Derivation]) -> (TokenStream, TokenStream) {
    let (name, visibility, model) = (&source.data.ident, &source.data.vis, &lowered.model);
    let ([point_type, draws_type, predictions_type], [values, point, number]) =
        (names(source), ["values", "point", "number"].map(local));
    let add = |to: &mut Fields, doc: &str, field: &Ident, ty: TokenStream, value: TokenStream| {
        to.declarations.push(quote!(#[doc = #doc] #visibility #field: #ty));
        to.values.push(quote!(#field: #value));
    };
    let [mut of_point, mut of_draws, mut of_predictions]: [Fields; 3] = Default::default();
    let (mut handles, mut point_tables) = (Vec::new(), Vec::new());
    for (number, (facts, field)) in model.variables.iter().zip(&lowered.variable_names).enumerate() {
        let derivation = derivations.iter().find(|(other, _)| *other == number).map(|(_, result)| result);
        let (doc, is_unknown) = (docs::of_variable(lowered, number, derivation), derivation.is_some());
        let ty = if is_unknown {
            nested(facts.rank, scalar_type(facts.kind))
        } else {
            quote!(::mcmc_model::Derived)
        };
        if is_unknown || facts.is_recorded {
            handles.push(quote! {
                #[doc = #doc]
                #visibility const #field: ::mcmc_model::Handle<Self, #ty> = ::mcmc_model::Handle::new(#number);
            });
        }
        if is_unknown {
            add(&mut of_point, &doc, field, ty, quote!(__rt::Nested::from_table(&#values[#number])));
        }
        point_tables.push(if is_unknown {
            quote!(__rt::Table::of(&#point.#field))
        } else {
            quote!(::core::default::Default::default())
        });
        let ty = nested(facts.rank, quote!(::mcmc_model::Draws));
        if facts.is_recorded {
            add(&mut of_draws, &doc, field, ty.clone(), quote!(#values.variable(#number)));
            // Where data are missing, the field's prediction stands for the unknown.
            if model.fields.iter().all(|data| data.name != facts.name) {
                add(&mut of_predictions, &doc, field, ty, quote!(#values.variable(#number)));
            }
        } else if is_unknown {
            let doc = format!("{doc}\n\nIt is latent: `None` unless the sampler was asked to `record` it.");
            add(
                &mut of_draws,
                &doc,
                field,
                quote!(::core::option::Option<#ty>),
                quote!(#values.latent(#number)),
            );
        }
    }
    for (number, data) in (model.variables.len()..).zip(model.observed_fields()) {
        let Origin::Struct(field) = &lowered.fields[data].origin else { continue };
        let ty = nested(model.fields[data].rank, quote!(::mcmc_model::Draws));
        add(&mut of_predictions, "New values of these data.", field, ty, quote!(#values.variable(#number)));
    }

    let item = |doc: &str, ty: &Ident, fields: &Fields, more: TokenStream| {
        let (doc, declarations) = (doc.replace("{}", &format!("[`{name}`]")), &fields.declarations);
        quote! {
            #[doc = #doc]
            #[derive(Clone, Debug, #more)]
            #[allow(dead_code, non_snake_case, clippy::pedantic)]
            #visibility struct #ty { #(#declarations),* }
        }
    };
    let structs = [
        item("A value for each unknown of {}.", &point_type, &of_point, quote!(PartialEq)),
        item("The posterior draws of {}, which its fit dereferences to.", &draws_type, &of_draws, quote!()),
        item(
            "Draws of the observed fields and recorded variables of {}.",
            &predictions_type,
            &of_predictions,
            quote!(),
        ),
    ];
    let items = quote! {
        #(#structs)*

        #[allow(dead_code, non_upper_case_globals, clippy::pedantic)]
        impl #name { #(#handles)* }
    };

    let tables = lowered.fields.iter().enumerate().map(|(number, data)| {
        let place = field(&data.origin, &quote!(self));
        quote!(#number => __rt::Table::of(&#place))
    });
    let fields = lowered.fields.iter().enumerate().filter_map(|(number, data)| match &data.origin {
        Origin::Struct(name) => Some(quote!(#name: __rt::field(#values, #number)?)),
        Origin::Constant(_) => None,
    });
    let (constants, [of_point, of_draws, of_predictions]) =
        (external::constants(lowered), [of_point.values, of_draws.values, of_predictions.values]);
    let members = quote! {
        type Point = #point_type;
        type Draws = #draws_type;
        type Predictions = #predictions_type;

        fn table(&self, #number: usize) -> ::core::option::Option<__rt::Table> {
            #(#constants)*
            ::core::option::Option::Some(match #number { #(#tables,)* _ => return ::core::option::Option::None })
        }

        #[inline]
        fn from_tables(#values: &[__rt::Table]) -> ::core::result::Result<Self, usize> {
            ::core::result::Result::Ok(Self { #(#fields),* })
        }

        #[inline]
        fn point(#values: &[__rt::Table]) -> #point_type {
            #point_type { #(#of_point),* }
        }

        #[inline]
        fn point_tables(#point: &#point_type) -> ::std::vec::Vec<__rt::Table> {
            ::std::vec![#(#point_tables),*]
        }

        fn draws(#values: &__rt::Recording) -> #draws_type {
            #draws_type { #(#of_draws),* }
        }

        #[inline]
        fn predictions(#values: &__rt::Recording) -> #predictions_type {
            #predictions_type { #(#of_predictions),* }
        }
    };
    (items, members)
}

fn scalar_type(kind: Kind) -> TokenStream {
    match kind {
        Kind::Bool => quote!(bool),
        Kind::Integer => quote!(i64),
        Kind::Real => quote!(f64),
    }
}
