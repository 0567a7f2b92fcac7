//! Writes the method that runs the model forwards, drawing each unknown and each datum in turn.

use super::code::{Code, field, local, variable};
use crate::lower::Lowered;
use mcmc_core::expr::{Op, Source};
use mcmc_core::ir::{Fault, Kind, Role};
use proc_macro2::TokenStream;
use quote::quote;

pub fn method(lowered: &Lowered) -> TokenStream {
    let (model, [data, source]) = (&lowered.model, ["data", "source"].map(local));
    let arrays = model.variables.iter().enumerate().map(|(number, facts)| {
        let (array, ty) = (variable(number), super::nested(facts.rank, quote!(f64)));
        quote!(let #array: &mut #ty = &mut ::core::default::Default::default();)
    });
    let resets = model.observed_fields().into_iter().map(|number| {
        let [copy, original] =
            [quote!(#data), quote!(self)].map(|of| field(&lowered.fields[number].origin, &of));
        quote!(::core::clone::Clone::clone_from(&mut #copy, &#original);)
    });
    let stored_before = std::cell::Cell::new(0);
    let body = Code::walk_on(lowered, quote!(#data), &|code, number| {
        let is_new = number
            .checked_sub(1)
            .is_some_and(|before| model.statements[before].written != model.statements[number].written);
        if is_new && stored_before.replace(code.stored.len()) < code.stored.len() {
            code.forget();
        }
        let line = match &model.statements[number].role {
            Role::Unknown { variable: defined, index, .. }
                if !lowered.gapped.iter().any(|statements| statements.contains(&number)) =>
            {
                let (array, index) = (variable(*defined), code.values(index));
                let drawn = code.block(|code| statement(code, lowered, number));
                quote!(if !#source.define_if_given(#defined, #array, &[#(#index),*]) { #drawn })
            }
            _ => statement(code, lowered, number),
        };
        code.line(line);
    });
    let all = (0..model.variables.len()).map(variable);
    quote! {
        #[inline]
        fn simulate_into(
            &self,
            #data: &mut Self,
            #source: &__rt::Source,
        ) -> ::core::result::Result<::std::vec::Vec<__rt::Table>, __rt::Refusal> {
            #(#resets)*
            #(#arrays)*
            #body
            ::core::result::Result::Ok(::std::vec![#(__rt::Table::of(&*#all)),*])
        }
    }
}

fn statement<'g>(code: &mut Code<'_, 'g>, lowered: &Lowered<'g>, number: usize) -> TokenStream {
    let statement = &lowered.model.statements[number];
    let (text, [data, source]) = (&statement.text, ["data", "source"].map(local));
    for check in statement.checks.iter().filter(|check| check.fault != Fault::Support) {
        let (holds, reason) = (code.value(check.holds), format!("{} {}", check.subject.0, check.complaint));
        code.line(quote!(__rt::require(#holds == 1.0, #text, #reason)?;));
    }
    let Some(simulation) = lowered.simulations.get(&number) else { return TokenStream::new() };
    if let Some(reason) = simulation.obstacle {
        let is_evidence = matches!(statement.role, Role::Evidence { .. });
        code.line(quote!(__rt::require(#is_evidence && #source.is_posterior, #text, #reason)?;));
    }
    let Some((element, draw)) = simulation.draw else { return TokenStream::new() };
    let (index, draw) = (code.values(&element.args()), code.value(draw));
    let store = match element.op() {
        Op::Element(Source::Variable(number)) => {
            let array = variable(number as usize);
            let is_drawn = matches!(statement.role, Role::Unknown { .. });
            if is_drawn && lowered.model.variables[number as usize].kind == Kind::Integer {
                let (most, reason) = (i64::MAX as f64, "the draw does not fit an integer");
                code.line(
                    quote!(__rt::require(f64::is_nan(#draw) || f64::abs(#draw) < #most, #text, #reason)?;),
                );
            }
            quote!(__rt::define(#array, &[#(#index),*], #draw))
        }
        Op::Element(Source::Field(number)) => {
            code.stored.push(number);
            let place = field(&lowered.fields[number as usize].origin, &quote!(#data));
            quote!(#source.keeps_datum(#number as usize, &[#(#index),*]) || __rt::Assign::assign(&mut #place, &[#(#index),*], #draw))
        }
        op => unreachable!("{op:?} is no element"),
    };
    quote!(__rt::stored(#draw, #store, #text)?;)
}
