//! Writes the method that runs the model forwards, drawing each unknown and each datum in turn.

use super::code::{Code, field, local, variable};
use crate::lower::{Lowered, Origin};
use mcmc_core::expr::{Op, Source};
use mcmc_core::ir::{Fault, Role};
use proc_macro2::{Ident, TokenStream};
use quote::quote;

pub fn method(lowered: &Lowered, point_type: &Ident) -> TokenStream {
    let (model, [data, point, source]) = (&lowered.model, ["data", "point", "source"].map(local));
    let arrays = lowered.variable_names.iter().enumerate().map(|(number, name)| {
        let (array, ty) = (variable(number), super::nested(model.variables[number].rank, quote!(f64)));
        if model.definitions(number).any(|(_, s)| matches!(s.role, Role::Unknown { .. })) {
            quote!(let #array: &mut #ty = &mut #point.map(|#point| __rt::widened(&#point.#name)).unwrap_or_default();)
        } else {
            quote!(let #array: &mut #ty = &mut ::core::default::Default::default();)
        }
    });
    let copies = lowered.fields.iter().filter_map(|field| match &field.origin {
        Origin::Struct(name) => Some(quote!(#name: ::core::clone::Clone::clone(&self.#name))),
        Origin::Constant(_) => None,
    });
    let stored_before = std::cell::Cell::new(0);
    let body = Code::walk_on(lowered, quote!(#data), &|code, number| {
        let is_new = number
            .checked_sub(1)
            .is_some_and(|before| model.statements[before].text != model.statements[number].text);
        if is_new && stored_before.replace(code.stored.len()) < code.stored.len() {
            code.forget();
        }
        if let Role::Unknown { .. } = model.statements[number].role
            && !lowered.gapped.iter().any(|statements| statements.contains(&number))
        {
            let lines = code.block(|code| statement(code, lowered, number));
            code.line(quote!(if #point.is_none() { #lines }));
        } else {
            let line = statement(code, lowered, number);
            code.line(line);
        }
    });
    let all = (0..model.variables.len()).map(variable);
    quote! {
        #[inline]
        fn simulated(
            &self,
            #point: ::core::option::Option<&#point_type>,
            #source: &__rt::Source,
        ) -> ::core::result::Result<(::std::vec::Vec<__rt::Table>, Self), __rt::Refusal> {
            let mut #data = Self { #(#copies),* };
            #(#arrays)*
            #body
            ::core::result::Result::Ok((::std::vec![#(__rt::Table::of(&*#all)),*], #data))
        }
    }
}

fn statement<'g>(code: &mut Code<'_, 'g>, lowered: &Lowered<'g>, number: usize) -> TokenStream {
    let statement = &lowered.model.statements[number];
    let (text, data) = (&statement.text, local("data"));
    for check in statement.checks.iter().filter(|check| check.fault != Fault::Support) {
        let (holds, reason) = (code.value(check.holds), format!("{} {}", check.subject.0, check.complaint));
        code.line(quote!(__rt::require(#holds == 1.0, #text, #reason)?;));
    }
    let (element, draw) = match lowered.simulations.get(&number) {
        None => return TokenStream::new(),
        Some(Err(reason)) => return quote!(__rt::require(false, #text, #reason)?;),
        Some(&Ok(simulation)) => simulation,
    };
    let (index, draw) = (code.values(&element.args()), code.value(draw));
    let store = match element.op() {
        Op::Element(Source::Variable(number)) => {
            let array = variable(number as usize);
            quote!(__rt::define(#array, &[#(#index),*], #draw))
        }
        Op::Element(Source::Field(number)) => {
            code.stored.push(number);
            let place = field(&lowered.fields[number as usize].origin, &quote!(#data));
            quote!(__rt::Assign::assign(&mut #place, &[#(#index),*], #draw))
        }
        op => unreachable!("{op:?} is no element"),
    };
    quote!(__rt::stored(#draw, #store, #text)?;)
}
