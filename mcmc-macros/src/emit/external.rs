//! Writes the functions through which the runtime calls the user's own.

use super::code::local;
use crate::lower::{Arguments, Function, Lowered, Origin, Purpose};
use mcmc_core::expr::{Callee, Op, reachable};
use mcmc_core::family::user::Method;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;

pub fn functions(lowered: &Lowered) -> Vec<TokenStream> {
    let draws = lowered.simulations.values().filter_map(|simulation| Some(simulation.draw?.1));
    let nodes = reachable(&lowered.model.roots().into_iter().chain(draws).collect::<Vec<_>>());
    let one = |(number, function): (usize, &Function)| {
        let is_called = nodes.iter().any(|node| node.op() == Op::Call(Callee::User(number as u32)));
        // A distribution needs a CDF only if it is truncated or censored.
        let is_optional = matches!(function.purpose, Purpose::Distribution(Method::Below | Method::Above, _));
        let (args, body) = (
            local("args"),
            if is_called || !is_optional { body(function) } else { quote!(::core::option::Option::None) },
        );
        quote!(|#args| __rt::Value::or_invalid(|| #body))
    };
    lowered.functions.iter().enumerate().map(one).collect()
}

/// Statements that compile only if each of Rust's constants has as many indices as the model gives it.
pub fn constants(lowered: &Lowered) -> Vec<TokenStream> {
    let check = |field: &crate::lower::Field| match (&field.origin, field.rank) {
        (Origin::Constant(path), rank @ ..=3) => {
            let has_rank = quote::format_ident!("has_rank_{rank}", span = path.span());
            Some(quote_spanned!(path.span()=> __rt::#has_rank(&#path);))
        }
        _ => None,
    };
    lowered.fields.iter().filter_map(check).collect()
}

/// An expression for the `Option` of a result. It is `None` if an argument does not fit its type.
fn body(Function { path, arguments, are_arrays, spans, purpose }: &Function) -> TokenStream {
    let (args, span) = (local("args"), path.span());
    let made_from = |first: usize| {
        let values =
            (first..).zip(are_arrays).zip(spans).map(|((position, is_array), &span)| match is_array {
                true => quote_spanned!(span=> __rt::ArrayArgument::lend(#args[#position])?),
                false => quote_spanned!(span=> __rt::Number::exactly(#args[#position].at(&[]))?),
            });
        match arguments {
            Arguments::None => quote!(#path),
            Arguments::Positional => quote_spanned!(span=> #path(#(#values),*)),
            Arguments::Fields(names) => quote_spanned!(span=> #path { #(#names: #values),* }),
        }
    };
    let (made, last) = (made_from(0), are_arrays.len());
    let rest = quote!(&#args[#last..]);
    let result = match *purpose {
        Purpose::Value(Some(ref ty)) => quote_spanned!(span=> __rt::Value::of::<#ty>(&#made)),
        Purpose::Value(None) => quote_spanned!(span=> __rt::Value::number(#made)),
        Purpose::Distribution(method, is_whole) => {
            let kind = if is_whole {
                quote_spanned!(span=> __rt::whole)
            } else {
                quote_spanned!(span=> __rt::scalar)
            };
            match method {
                Method::Facts => quote_spanned!(span=> #kind::facts(|| ::core::option::Option::Some(#made))),
                Method::Density => quote_spanned!(span=> #kind::ln_density(&#made, #rest)),
                Method::Below => quote_spanned!(span=> #kind::ln_tail(&#made, #rest, false)),
                Method::Above => quote_spanned!(span=> #kind::ln_tail(&#made, #rest, true)),
                Method::Draw => quote_spanned!(span=> #kind::draw(&#made, #rest)),
                Method::Contrast => {
                    let other = made_from(last + 1);
                    quote_spanned!(span=> #kind::contrast([&#made, &#other], #rest))
                }
            }
        }
    };
    quote!(::core::option::Option::Some(#result))
}
