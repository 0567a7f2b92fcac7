//! Matches the arguments of a family to one of its signatures.

use super::{advice, fail};
use mcmc_core::family::{Family, Parameter, Signature};
use syn::{Ident, Result};

/// An argument as written.
struct Argument<'s> {
    name: Option<&'s Ident>,
    value: &'s syn::Expr,
}

impl<'s> Argument<'s> {
    fn of(node: &'s syn::Expr) -> Self {
        if let syn::Expr::Assign(assign) = node
            && let syn::Expr::Path(path) = &*assign.left
            && let Some(name) = path.path.get_ident()
        {
            return Self { name: Some(name), value: &assign.right };
        }
        Self { name: None, value: node }
    }

    /// The parameter that it stands for, if it is at this position.
    fn parameter(&self, position: usize, signature: &Signature) -> Option<usize> {
        match self.name {
            Some(name) => signature.parameters.iter().position(|parameter| name == parameter.name),
            None => signature
                .parameters
                .get(position)
                .is_some_and(|parameter| parameter.is_positional)
                .then_some(position),
        }
    }
}

fn usage(family: &Family, signatures: &[&Signature]) -> String {
    let name = |p: &Parameter| format!("{}{}", p.name, if p.is_positional { "" } else { " = .." });
    let spell = |signature: &&Signature| match signature.parameters {
        [] => format!("`{}`", family.name),
        parameters => {
            format!("`{}({})`", family.name, parameters.iter().map(name).collect::<Vec<_>>().join(", "))
        }
    };
    signatures.iter().map(spell).collect::<Vec<_>>().join(" or ")
}

/// The signature that the arguments fit, and the value of each of its parameters.
pub fn fit<'s>(
    family: &'static Family,
    whole: &syn::Expr,
    nodes: &[&'s syn::Expr],
) -> Result<(&'static Signature, Vec<&'s syn::Expr>)> {
    let arguments: Vec<_> = nodes.iter().map(|node| Argument::of(node)).collect();
    let all: Vec<_> = family.signatures.iter().collect();
    let known: Vec<_> =
        all.iter().flat_map(|signature| signature.parameters).map(|parameter| parameter.name).collect();
    let mut fitting = all.clone();
    for (position, argument) in arguments.iter().enumerate() {
        let is_free = |signature: &&Signature| {
            let earlier = |own| {
                arguments[..position]
                    .iter()
                    .enumerate()
                    .all(|(k, other)| other.parameter(k, signature) != Some(own))
            };
            argument.parameter(position, signature).is_some_and(earlier)
        };
        let (before, write) = (fitting.clone(), usage(family, &all));
        fitting.retain(is_free);
        match argument.name {
            _ if !fitting.is_empty() => {}
            Some(name) if !known.iter().any(|other| name == other) => {
                let hint =
                    advice::for_argument(&name.to_string(), &known).unwrap_or(format!("; write {write}"));
                return fail(name, format!("`{}` has no argument `{name}`{hint}", family.name));
            }
            Some(name) => {
                return fail(name, format!("`{name}` clashes with an argument before it; write {write}"));
            }
            None if before
                .iter()
                .any(|signature| signature.parameters.get(position).is_some_and(|p| !p.is_positional)) =>
            {
                return fail(
                    argument.value,
                    format!(
                        "this argument must be named, since systems differ on its meaning; write {write}"
                    ),
                );
            }
            None => return fail(argument.value, format!("this argument is one too many; write {write}")),
        }
    }
    let Some(&signature) = fitting.iter().find(|signature| signature.parameters.len() == arguments.len())
    else {
        return fail(whole, format!("an argument is missing; write {}", usage(family, &fitting)));
    };
    let mut placed: Vec<_> = arguments
        .iter()
        .enumerate()
        .map(|(k, argument)| (argument.parameter(k, signature), argument.value))
        .collect();
    placed.sort_by_key(|&(parameter, _)| parameter);
    Ok((signature, placed.into_iter().map(|(_, value)| value).collect()))
}
