//! Tokens as a person would type them, for plans and messages.

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use quote::ToTokens;

const KEYWORDS: [&str; 9] = ["as", "else", "factor", "for", "if", "in", "let", "observe", "latent"];

/// The tokens on one line, spaced as rustfmt would.
pub fn text(tokens: &impl ToTokens) -> String {
    let mut out = String::new();
    write(tokens.to_token_stream(), &mut out);
    out.trim().to_owned()
}

fn write(tokens: TokenStream, out: &mut String) {
    // Whether an operand has just ended, so that an operator here is a binary one.
    let mut after_operand = false;
    let mut in_closure_head = false;
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        match token {
            TokenTree::Group(group) => {
                let (open, close) = match group.delimiter() {
                    Delimiter::Parenthesis => ("(", ")"),
                    Delimiter::Bracket => ("[", "]"),
                    Delimiter::Brace => (if after_operand { " { " } else { "{ " }, " }"),
                    Delimiter::None => ("", ""),
                };
                out.push_str(open);
                write(group.stream(), out);
                out.push_str(close);
                after_operand = true;
            }
            TokenTree::Punct(first) => {
                let (mut operator, mut spacing) = (first.to_string(), first.spacing());
                while let Some(TokenTree::Punct(next)) = tokens.peek()
                    && spacing == Spacing::Joint
                    && ".=&|:>".contains(next.as_char())
                {
                    operator.push(next.as_char());
                    spacing = next.spacing();
                    tokens.next();
                }
                let (before, after) = match operator.as_str() {
                    "|" if in_closure_head => ("", " "),
                    "," | ";" | ":" => ("", " "),
                    "." | ".." | "..=" | "::" => ("", ""),
                    "~" => (" ", " "),
                    _ if after_operand => (" ", " "),
                    _ => ("", ""),
                };
                in_closure_head ^= operator == "|" && (in_closure_head || !after_operand);
                out.extend([before, &operator, after]);
                after_operand = false;
            }
            word => {
                let word = word.to_string();
                let is_keyword = KEYWORDS.contains(&word.as_str());
                out.extend([if after_operand { " " } else { "" }, &word, if is_keyword { " " } else { "" }]);
                after_operand = !is_keyword;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn statements_read_as_written() {
        for line in [
            "observe y[i] ~ Normal(a - b * x[i].powf(-2), precision = tau)",
            "observe days[i].. ~ Weibull(shape, scale = scale)",
            "latent z ~ Poisson(if t <= c && !d { early } else { late })",
            "let m = sum(0..=k, |j| b[j] * j as f64)",
        ] {
            assert_eq!(super::text(&line.parse::<proc_macro2::TokenStream>().unwrap()), line);
        }
    }
}
