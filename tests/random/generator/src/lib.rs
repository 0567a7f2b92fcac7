//! Writes random well-formed models, each as a test. A model's number is its seed.

mod writer;

use proc_macro::TokenStream;

/// A test for each number in the range that is given, or else in the variable `MODELS`.
#[proc_macro]
pub fn tests(usual: TokenStream) -> TokenStream {
    let range = std::env::var("MODELS").unwrap_or_else(|_| usual.to_string());
    let ends =
        range.split_once("..").and_then(|(from, to)| from.trim().parse().ok().zip(to.trim().parse().ok()));
    let (from, to): (u64, u64) = ends.expect("a range of models is as `0..100`");
    let test = |number| {
        let (model, data) = writer::model(number);
        format!("#[test] fn model_{number}() {{ model! {{ {model} }} prove({model:?}, |rows| {data}); }}")
    };
    (from..to).map(test).collect::<String>().parse().expect("the writer writes Rust")
}
