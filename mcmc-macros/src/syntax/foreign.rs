//! Answers the syntax of BUGS, Stan and R with ours.

use super::{is_group, is_mark, is_word};
use proc_macro2::{Delimiter, Spacing, TokenTree};
use syn::{Error, Ident, Result};

const TYPES: [&str; 9] =
    ["real", "int", "vector", "row_vector", "matrix", "simplex", "array", "cov_matrix", "corr_matrix"];

/// Whether the tokens begin one of Stan's blocks, or BUGS's one.
pub fn is_section(tokens: &[TokenTree]) -> bool {
    let heads = tokens.iter().take_while(|token| {
        is_word(
            token,
            &["data", "parameters", "model", "transformed", "generated", "quantities", "functions"],
        )
    });
    Some(heads.count()).is_some_and(|count| {
        count > 0 && tokens.get(count).is_some_and(|next| is_group(next, Delimiter::Brace))
    })
}

/// How many tokens at the start are a name and its indices.
fn target_length(tokens: &[TokenTree]) -> usize {
    let indices = tokens.iter().skip(1).take_while(|token| is_group(token, Delimiter::Bracket)).count();
    if matches!(tokens.first(), Some(TokenTree::Ident(_))) { 1 + indices } else { 0 }
}

/// The error for a statement in another language's syntax.
pub fn refuse(tokens: &[TokenTree]) -> Result<()> {
    let fail = |at: &[TokenTree], advice: &str| {
        Err(Error::new_spanned(at.iter().cloned().collect::<proc_macro2::TokenStream>(), advice))
    };
    let after = &tokens[target_length(tokens)..];
    let is_pair =
        |marks: [char; 2]| matches!(after, [a, b, ..] if is_mark(a, marks[0]) && is_mark(b, marks[1]));
    let is_declaration = is_word(&tokens[0], &TYPES) && !tokens.iter().any(|token| is_mark(token, '~'));
    match tokens {
        _ if is_section(tokens) => fail(
            &tokens[..1],
            "a model has no blocks: data are the struct's fields, and statements follow it",
        ),
        [head, range, ..] if is_word(head, &["for"]) && is_group(range, Delimiter::Parenthesis) => {
            fail(&tokens[1..2], "a loop is written `for i in 0..n { }`, and indices start at 0")
        }
        [head, ..] if is_word(head, &["while"]) => {
            fail(&tokens[..1], "a model loops only with `for i in 0..n { }`")
        }
        _ if is_declaration && !is_pair(['<', '-']) => fail(
            &tokens[..1],
            "nothing is declared: `x ~ D(..);` makes an unknown, and its prior sets its range",
        ),
        [head, ..] if is_word(head, &["target"]) && is_pair(['+', '=']) => {
            fail(&tokens[..3], "to add to the log density, write `factor ..;`")
        }
        [head, arguments, next, ..]
            if matches!(head, TokenTree::Ident(_))
                && is_group(arguments, Delimiter::Parenthesis)
                && is_mark(next, '<')
                && !is_word(head, &["if", "factor"]) =>
        {
            fail(
                &tokens[..2],
                "a link goes on the right: write `let p[i] = logistic(..);` or `let mu[i] = (..).exp();`",
            )
        }
        _ if is_pair(['<', '-']) => fail(&after[..2], "to name an expression, write `let name = ..;`"),
        _ => refuse_within(tokens, is_word(&tokens[0], &["for"])),
    }
}

/// Looks in brackets and parentheses. A colon belongs only to a path, or outside them, to a type.
fn refuse_within(tokens: &[TokenTree], refuses_colons: bool) -> Result<()> {
    for (at, token) in tokens.iter().enumerate() {
        let before = at.checked_sub(1).map(|before| &tokens[before]);
        let follows_operand = before.is_some_and(|before| {
            !matches!(before, TokenTree::Punct(_)) && !is_word(before, &["in", "if", "factor"])
        });
        match token {
            TokenTree::Punct(mark)
                if refuses_colons
                    && mark.as_char() == ':'
                    && mark.spacing() == Spacing::Alone
                    && follows_operand =>
            {
                return Err(Error::new(
                    mark.span(),
                    "a range is written `0..n`, which leaves out `n`; indices start at 0",
                ));
            }
            TokenTree::Ident(word)
                if ["T", "I"].iter().any(|mark| word == mark)
                    && before.is_some_and(|before| is_group(before, Delimiter::Parenthesis)) =>
            {
                return Err(Error::new(
                    word.span(),
                    "to truncate, write `.truncated(0.0..)`; to censor, write `observe low.. ~ D(..);`",
                ));
            }
            TokenTree::Group(group) if group.delimiter() != Delimiter::Brace => {
                let inner: Vec<_> = group.stream().into_iter().collect();
                let is_index = group.delimiter() == Delimiter::Bracket && follows_operand;
                if is_index && (inner.is_empty() || inner.iter().any(|token| is_mark(token, ','))) {
                    return Err(Error::new(
                        group.span(),
                        "each index has its own brackets, as in `x[i][j]`; `x[i]` is a whole row, and `x` the whole array",
                    ));
                }
                refuse_within(&inner, is_index)?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// The names that tokens which do not parse were probably meant to define.
pub fn seems_to_define(tokens: &[TokenTree]) -> Vec<Ident> {
    let mut names = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let is_assigned = || {
            let next = &tokens[at + target_length(&tokens[at..])..];
            next.first()
                .is_some_and(|mark| ['~', '=', '<', ':', ';'].iter().any(|&wanted| is_mark(mark, wanted)))
        };
        match token {
            TokenTree::Ident(name) if is_assigned() => names.push(name.clone()),
            // The argument of a link.
            TokenTree::Group(group) if group.delimiter() == Delimiter::Parenthesis && at == 1 => {
                names.extend(super::words(group.stream()).into_iter().take(1))
            }
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                names.extend(seems_to_define(&group.stream().into_iter().collect::<Vec<_>>()))
            }
            _ => {}
        }
    }
    names
}
