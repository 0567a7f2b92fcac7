//! What a model shows in its documentation, and to an editor.

use crate::conditionals::{Conditional, Derivation};
use crate::lower::{Lowered, Origin};
use crate::syntax::{Form, Source, Statement, text};
use proc_macro2::{Ident, TokenStream};
use quote::quote;

fn derived(result: &Result<Conditional, String>) -> String {
    match result {
        Ok(conditional) => format!("Its full conditional is {}.", conditional.kernel),
        Err(reason) => format!("No conjugate full conditional holds for all data: {reason}."),
    }
}

/// A variable's statements, and what was derived from them.
pub fn of_variable(
    lowered: &Lowered,
    variable: usize,
    derivation: Option<&Result<Conditional, String>>,
) -> String {
    let mut lines: Vec<_> =
        lowered.model.definitions(variable).map(|(_, s)| format!("`{}`", s.text)).collect();
    lines.dedup();
    lines.extend(derivation.map(derived));
    lines.join("\n\n")
}

/// The same for the whole model, to follow the user's own words.
pub fn of_model(source: &Source, lowered: &Lowered, derivations: &[Derivation]) -> String {
    let mut lines = ["", "# Statements", "", "```text"].map(String::from).to_vec();
    lines.extend(listing(source));
    lines.extend(["```", "", "# Unknowns", ""].map(String::from));
    lines.extend(derivations.iter().map(|(number, result)| {
        format!("- `{}`: {}", lowered.model.variables[*number].name, derived(result))
    }));
    // As in a doc comment, each line begins with a space.
    lines.iter().map(|line| format!(" {line}\n")).collect()
}

/// The statements, a line each.
pub fn listing(source: &Source) -> Vec<String> {
    let mut lines = Vec::new();
    list(&source.statements, "", &mut lines);
    lines
}

fn list(statements: &[Statement], indent: &str, lines: &mut Vec<String>) {
    for Statement { text: head, form } in statements {
        let (body, otherwise) = match form {
            Form::For { body, .. } => (body, &[][..]),
            Form::If { then, otherwise, .. } => (then, &otherwise[..]),
            Form::Helper(helper) => {
                lines.push(format!("{indent}{} {}", text(&helper.sig), text(&helper.block)));
                continue;
            }
            _ => {
                lines.push(format!("{indent}{head};"));
                continue;
            }
        };
        lines.push(format!("{indent}{head} {{"));
        list(body, &format!("{indent}    "), lines);
        lines.extend((!otherwise.is_empty()).then(|| format!("{indent}}} else {{")));
        list(otherwise, &format!("{indent}    "), lines);
        lines.push(format!("{indent}}}"));
    }
}

/// Code that is never run, in which each mention of a field or a variable refers to its item. An
/// editor follows those tokens back, for hover and go-to-definition inside the model.
pub fn mentions(source: &Source, lowered: &Lowered, point_type: &Ident, draws_type: &Ident) -> TokenStream {
    let ([data, point, draws], name) = (["data", "point", "draws"].map(super::local), &source.data.ident);
    let owner = |word: &Ident| {
        if lowered.fields.iter().any(|field| matches!(&field.origin, Origin::Struct(name) if name == word)) {
            return Some(&data);
        }
        let number = lowered.variable_names.iter().position(|name| name == word)?;
        if lowered.model.is_unknown(number) {
            Some(&point)
        } else {
            lowered.model.variables[number].is_recorded.then_some(&draws)
        }
    };
    let mentions =
        source.words.iter().filter_map(|word| owner(word).map(|owner| quote!(let _ = #owner.#word;)));
    quote! {
        const _: fn(&#name, &#point_type, &#draws_type) = |#data, #point, #draws| { #(#mentions)* };
    }
}
