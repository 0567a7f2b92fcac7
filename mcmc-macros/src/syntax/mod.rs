//! Parses the statements of a model. Expressions are Rust's own, and `syn` parses those.
//!
//! Each statement is parsed alone, so that one mistake does not hide the next.

mod foreign;
mod text;

pub use text::text;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::parse::{ParseStream, Parser};
use syn::{Error, Expr, Ident, ItemFn, ItemStruct, Result, Token, Visibility, braced, bracketed, token};

/// How deeply brackets may nest.
const MOST_BRACKETS: usize = 64;
/// How many operators may follow one another. `syn` recurses on each, so this is tested before parsing.
const MOST_OPERATORS: usize = 1000;

pub struct Source {
    pub data: ItemStruct,
    pub statements: Vec<Statement>,
    /// Every word of the statements.
    pub words: Vec<Ident>,
}

pub struct Statement {
    /// The statement as written, or for a block, its head.
    pub text: String,
    pub form: Form,
}

pub enum Form {
    Prior {
        target: Target,
        distribution: Expr,
        is_latent: bool,
    },
    Observe {
        left: Expr,
        distribution: Expr,
    },
    Let {
        target: Target,
        ty: Option<Box<syn::Type>>,
        value: Expr,
        is_public: bool,
    },
    Factor(Expr),
    For {
        counter: Ident,
        range: Expr,
        body: Vec<Statement>,
    },
    If {
        condition: Expr,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    Helper(ItemFn),
    /// Something that does not parse, and the names that it seems to define.
    Broken(Error, Vec<Ident>),
}

/// `name[i][j]`, on the left of `~` or `=`.
pub struct Target {
    pub name: Ident,
    pub index: Vec<Expr>,
}

impl Statement {
    /// The names that it defines, or that the statements inside it do.
    pub fn defined(&self) -> Vec<&Ident> {
        match &self.form {
            Form::Prior { target, .. } | Form::Let { target, .. } => vec![&target.name],
            Form::For { body, .. } => body.iter().flat_map(Self::defined).collect(),
            Form::If { then, otherwise, .. } => {
                then.iter().chain(otherwise).flat_map(Self::defined).collect()
            }
            Form::Broken(_, names) => names.iter().collect(),
            Form::Observe { .. } | Form::Factor(_) | Form::Helper(_) => Vec::new(),
        }
    }
}

pub fn parse(input: TokenStream) -> Result<Source> {
    refuse_deep_nesting(input.clone(), 0)?;
    let source = |input: ParseStream| {
        let ahead = input.fork();
        if ahead.call(syn::Attribute::parse_outer).and_then(|_| ahead.parse::<Visibility>()).is_err()
            || !ahead.peek(Token![struct])
        {
            return Err(ahead.error("a model begins with its data, as in `pub struct Coin { heads: u64 }`"));
        }
        let mut data: ItemStruct = input.parse()?;
        for field in data.fields.iter_mut().filter(|field| matches!(field.vis, Visibility::Inherited)) {
            field.vis = data.vis.clone();
        }
        let rest: TokenStream = input.parse()?;
        Ok(Source { data, words: words(rest.clone()), statements: statements(rest) })
    };
    source.parse2(input)
}

fn refuse_deep_nesting(tokens: TokenStream, depth: usize) -> Result<()> {
    let mut operators = 0;
    tokens.into_iter().try_for_each(|token| match token {
        TokenTree::Punct(mark) => {
            operators = if matches!(mark.as_char(), ',' | ';') { 0 } else { operators + 1 };
            let message = || {
                format!("this has more than {MOST_OPERATORS} operators; use `sum`, or name a part with `let`")
            };
            if operators > MOST_OPERATORS { Err(Error::new(mark.span(), message())) } else { Ok(()) }
        }
        TokenTree::Group(group) if depth == MOST_BRACKETS => Err(Error::new(
            group.span_open(),
            format!("brackets nest more than {MOST_BRACKETS} deep; name the inner part with `let`"),
        )),
        TokenTree::Group(group) => refuse_deep_nesting(group.stream(), depth + 1),
        _ => Ok(()),
    })
}

pub fn words(tokens: TokenStream) -> Vec<Ident> {
    let inside = |token| match token {
        TokenTree::Ident(word) => vec![word],
        TokenTree::Group(group) => words(group.stream()),
        _ => Vec::new(),
    };
    tokens.into_iter().flat_map(inside).collect()
}

fn is_mark(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(other) if other.as_char() == mark)
}

fn is_word(token: &TokenTree, words: &[&str]) -> bool {
    matches!(token, TokenTree::Ident(other) if words.iter().any(|word| other == word))
}

fn is_group(token: &TokenTree, delimiter: Delimiter) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == delimiter)
}

fn statements(tokens: TokenStream) -> Vec<Statement> {
    let (tokens, mut found): (Vec<_>, _) = (tokens.into_iter().collect(), Vec::new());
    let mut rest = &tokens[..];
    while let [first, after @ ..] = rest {
        // Doc comments on statements are for the reader.
        if is_mark(first, ';')
            || (is_mark(first, '#') && after.first().is_some_and(|next| is_group(next, Delimiter::Bracket)))
        {
            rest = &after[usize::from(is_mark(first, '#'))..];
            continue;
        }
        let own;
        (own, rest) = rest.split_at(statement_length(rest));
        let parsed = foreign::refuse(own).and_then(|()| statement.parse2(own.iter().cloned().collect()));
        found.push(parsed.unwrap_or_else(|error| Statement {
            text: String::new(),
            form: Form::Broken(error, foreign::seems_to_define(own)),
        }));
    }
    found
}

/// Up to a semicolon, or for a block, to the braces after which nothing can continue it.
fn statement_length(tokens: &[TokenTree]) -> usize {
    let is_block = is_word(&tokens[0], &["for", "if", "fn", "while"]) || foreign::is_section(tokens);
    let continues = |next: &TokenTree| match next {
        TokenTree::Punct(mark) => !matches!(mark.as_char(), '#' | ';'),
        _ => is_word(next, &["else", "as"]) || is_group(next, Delimiter::Brace),
    };
    let is_last = |&at: &usize| {
        is_mark(&tokens[at], ';')
            || (is_block
                && is_group(&tokens[at], Delimiter::Brace)
                && !tokens.get(at + 1).is_some_and(continues))
    };
    (0..tokens.len()).find(is_last).map_or(tokens.len(), |last| last + 1)
}

fn block(input: ParseStream) -> Result<Vec<Statement>> {
    let inner;
    braced!(inner in input);
    inner.parse().map(statements)
}

fn statement(input: ParseStream) -> Result<Statement> {
    if input.peek(Token![fn]) {
        return Ok(Statement { text: String::new(), form: Form::Helper(input.parse()?) });
    }
    if input.parse::<Option<Token![for]>>()?.is_some() {
        let counter =
            if input.peek(Token![_]) { input.parse::<Token![_]>()?.into() } else { input.parse()? };
        input.parse::<Token![in]>()?;
        let range = input.call(Expr::parse_without_eager_brace)?;
        let text = format!("for {counter} in {}", text(&range));
        return Ok(Statement { text, form: Form::For { counter, range, body: block(input)? } });
    }
    if input.parse::<Option<Token![if]>>()?.is_some() {
        let condition = input.call(Expr::parse_without_eager_brace)?;
        let then = block(input)?;
        let otherwise = match input.parse::<Option<Token![else]>>()? {
            Some(_) if input.peek(Token![if]) => vec![statement(input)?],
            Some(_) => block(input)?,
            None => Vec::new(),
        };
        return Ok(Statement {
            text: format!("if {}", text(&condition)),
            form: Form::If { condition, then, otherwise },
        });
    }
    let text = text(&tokens_before(&input.fork(), ';')?);
    let (ahead, form) = (input.fork(), simple_statement(input)?);
    if input.parse::<Option<Token![;]>>()?.is_none() {
        let tokens = std::iter::from_fn(|| {
            (ahead.cursor() != input.cursor()).then(|| ahead.parse::<TokenTree>().ok())?
        });
        return Err(Error::new_spanned(tokens.last(), "expected `;` after this"));
    }
    Ok(Statement { text, form })
}

fn simple_statement(input: ParseStream) -> Result<Form> {
    if input.peek(Token![pub]) || input.peek(Token![let]) {
        let is_public = input.parse::<Option<Token![pub]>>()?.is_some();
        input.parse::<Token![let]>()?;
        if input.peek(Token![mut]) {
            return Err(input.error("nothing in a model changes; to add up terms, write `sum(0..n, |k| ..)`"));
        }
        let target = target(input)?;
        let ty = input.parse::<Option<Token![:]>>()?.map(|_| input.parse()).transpose()?;
        input.parse::<Token![=]>()?;
        return Ok(Form::Let { target, ty, value: input.parse()?, is_public });
    }
    if keyword(input, "factor")? {
        return Ok(Form::Factor(input.parse()?));
    }
    if keyword(input, "observe")? {
        // An open range would otherwise try to read its end from the tilde.
        let left = tokens_before(input, '~')?;
        tilde(input)?;
        return Ok(Form::Observe { left: syn::parse2(left)?, distribution: input.parse()? });
    }
    let is_latent = keyword(input, "latent")?;
    let target = target(input)?;
    tilde(input)?;
    Ok(Form::Prior { target, distribution: input.parse()?, is_latent })
}

fn tilde(input: ParseStream) -> Result<()> {
    let advice = if input.peek(Token![=]) {
        "expected `~`; to name an expression, write `let name = ..;`"
    } else {
        "expected `~` and a distribution"
    };
    input.parse::<Option<Token![~]>>()?.map(drop).ok_or_else(|| input.error(advice))
}

/// Takes `word` if it comes next and is not the name of an unknown.
fn keyword(input: ParseStream, word: &str) -> Result<bool> {
    let is_next = input.cursor().ident().is_some_and(|(next, _)| next == word);
    let is_keyword = is_next && !input.peek2(Token![~]) && !input.peek2(token::Bracket);
    if is_keyword {
        input.parse::<Ident>()?;
    }
    Ok(is_keyword)
}

fn target(input: ParseStream) -> Result<Target> {
    let name = input.parse().map_err(|error| Error::new(error.span(), "expected a name"))?;
    let mut target = Target { name, index: Vec::new() };
    while input.peek(token::Bracket) {
        let inner;
        bracketed!(inner in input);
        target.index.push(inner.parse()?);
    }
    Ok(target)
}

/// The tokens up to `stop` or the end of the statement.
fn tokens_before(input: ParseStream, stop: char) -> Result<TokenStream> {
    let is_end = || input.cursor().punct().is_some_and(|(next, _)| [stop, ';'].contains(&next.as_char()));
    std::iter::from_fn(|| (!input.is_empty() && !is_end()).then(|| input.parse::<TokenTree>())).collect()
}
