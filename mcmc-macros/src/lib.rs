//! The `model!` macro. Users depend on `mcmc-model`, which documents the language.
//!
//! Data flows one way: `syntax` parses, `lower` checks and builds the model's graph,
//! `conditionals` analyses it, and `emit` writes Rust.

mod conditionals;
mod emit;
mod lower;
mod syntax;

use mcmc_core::expr::Graph;
use proc_macro2::TokenStream;

/// Defines a Bayesian model: a struct of data, then statements that say how the data arose.
#[proc_macro]
pub fn model(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand(input.into()).into()
}

fn expand(input: TokenStream) -> TokenStream {
    let source = match syntax::parse(input) {
        Ok(source) => source,
        Err(error) => return error.into_compile_error(),
    };
    let graph = Graph::default();
    match lower::lower(&source, &graph) {
        Ok(lowered) => emit::items(&source, &lowered, &conditionals::derive(&lowered.model, &graph)),
        Err(error) => emit::stand_ins(&source, error),
    }
}

#[cfg(test)]
mod tests;
