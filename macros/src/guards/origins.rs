//! Where a bare name may come from, by the imports and definitions anywhere in its source file.
//!
//! That is a guess, so it may only choose between forms of which the wrong one is refused.

use super::source;
use crate::names::{last_name, mentions, type_name};
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;
use std::{cell::RefCell, collections::HashMap, path::PathBuf};
use syn::{Ident, ItemImpl, ItemUse, UseTree, ext::IdentExt, parse2};

/// The path of an import. A function or trait that the file defines has just its name.
type Origin = Vec<String>;

#[derive(Clone, Default)]
struct Uses {
    origins: Vec<Origin>,
    is_function: bool,
    /// It is in the header of an `impl` for a slice.
    is_for_slice: bool,
    is_iterator: bool,
    /// The methods in the inherent impls of a type of this name.
    methods: Vec<String>,
    /// The types that have an unmarked inherent method of this name.
    unmarked_on: Vec<String>,
}

fn of(name: &Ident) -> Uses {
    in_file_of(name, &name.unraw().to_string())
}

fn in_file_of(token: &Ident, name: &str) -> Uses {
    thread_local! {
        static FILES: RefCell<HashMap<PathBuf, HashMap<String, Uses>>> = RefCell::default();
    }
    let Some(file) = token.span().unwrap().local_file() else { return Uses::default() };
    FILES.with_borrow_mut(|files| {
        let read = |file: &PathBuf| {
            let mut names = HashMap::new();
            scan(source::tokens(file), None, &mut names);
            names
        };
        let names = files.entry(file).or_insert_with_key(read);
        names.get(name).cloned().unwrap_or_default()
    })
}

/// The other name of something that is imported as `name`.
pub fn renamed(name: &Ident) -> Option<String> {
    of(name).origins.into_iter().filter_map(|mut path| path.pop()).find(|own| name.unraw() != own)
}

/// The module of `core` from which every import of `name` comes.
pub fn module_of_core(name: &Ident) -> Option<String> {
    let module = |path: &Origin| match path.as_slice() {
        [root, module, own] if (root == "std" || root == "core") && name == own => {
            Some(module.clone())
        }
        _ => None,
    };
    let origins = of(name).origins;
    let first = module(origins.first()?)?;
    origins.iter().all(|path| module(path).as_ref() == Some(&first)).then_some(first)
}

/// Whether `name` is defined or imported, and never from one of these crates.
pub fn is_not_from(name: &Ident, crates: &[&str]) -> bool {
    let origins = of(name).origins;
    !origins.is_empty() && !origins.iter().flatten().any(|part| crates.contains(&part.as_str()))
}

/// Whether the file defines a function `name`.
pub fn is_function(name: &Ident) -> bool {
    of(name).is_function
}

/// Whether the trait `name` is implemented for a slice.
pub fn is_for_slice(name: &Ident) -> bool {
    of(name).is_for_slice
}

/// Whether the type `name` implements `Iterator`, or a macro of its file does that for some type.
pub fn may_be_iterator(name: &Ident) -> bool {
    of(name).is_iterator || in_file_of(name, "$").is_iterator
}

/// The inherent methods of the type `name`.
pub fn methods(name: &Ident) -> Vec<String> {
    of(name).methods
}

/// The types that have an unmarked inherent `method`.
pub fn unmarked_on(method: &Ident) -> Vec<String> {
    of(method).unmarked_on
}

/// `within` is the name of the `macro_rules!` that `tokens` are part of.
fn scan(tokens: TokenStream, within: Option<&Ident>, names: &mut HashMap<String, Uses>) {
    let tokens = Vec::from_iter(tokens);
    for (at, token) in tokens.iter().enumerate() {
        match (token, &tokens[at + 1..]) {
            (TokenTree::Group(group), _) => {
                let defined = match &tokens[..at] {
                    [.., TokenTree::Ident(word), _, TokenTree::Ident(name)]
                        if word == "macro_rules" =>
                    {
                        Some(name)
                    }
                    _ => within,
                };
                scan(group.stream(), defined, names);
            }
            // Any type that a macro is given may be the one that it writes methods for.
            (TokenTree::Ident(name), [sign, TokenTree::Group(arguments), ..])
                if is_sign(sign, '!') =>
            {
                let methods = names.get(&format!("{name}!")).map(|uses| uses.methods.clone());
                for method in methods.unwrap_or_default() {
                    for owner in arguments.stream().into_iter().map(|token| token.to_string()) {
                        names.entry(owner).or_default().methods.push(method.clone());
                    }
                }
            }
            (TokenTree::Ident(word), [TokenTree::Ident(name), ..])
                if word == "fn" || word == "trait" =>
            {
                let name = name.unraw().to_string();
                let uses = names.entry(name.clone()).or_default();
                uses.origins.push(vec![name]);
                uses.is_function |= word == "fn";
            }
            (TokenTree::Ident(word), rest) if word == "use" => {
                let tree = without_dollars(
                    rest.iter().take_while(|token| !is_sign(token, ';')).cloned().collect(),
                );
                if let Ok(import) = parse2::<ItemUse>(quote!(use #tree;)) {
                    add_imports(&import.tree, &[], names);
                }
            }
            (TokenTree::Ident(word), rest) if word == "impl" => {
                add_impl(rest, ends_in_mark(&tokens[..at]), within, names)
            }
            _ => {}
        }
    }
}

fn is_sign(token: &TokenTree, sign: char) -> bool {
    matches!(token, TokenTree::Punct(own) if own.as_char() == sign)
}

fn group_in(token: &TokenTree, delimiter: Delimiter) -> Option<TokenStream> {
    match token {
        TokenTree::Group(group) if group.delimiter() == delimiter => Some(group.stream()),
        _ => None,
    }
}

/// Makes names of the variables in the body of a `macro_rules!`, so that it can be parsed.
fn without_dollars(tokens: TokenStream) -> TokenStream {
    let kept = tokens.into_iter().filter(|token| !is_sign(token, '$')).map(|token| match token {
        TokenTree::Group(group) => {
            Group::new(group.delimiter(), without_dollars(group.stream())).into()
        }
        other => other,
    });
    kept.collect()
}

/// Whether `#[device]` is among the attributes of the item whose keyword comes after `before`.
fn ends_in_mark(before: &[TokenTree]) -> bool {
    let own = before
        .iter()
        .rev()
        .take_while(|token| !is_sign(token, ';') && group_in(token, Delimiter::Brace).is_none());
    own.filter_map(|token| group_in(token, Delimiter::Bracket))
        .any(|attribute| mentions(attribute, "device"))
}

/// `rest` is what follows the keyword.
fn add_impl(
    rest: &[TokenTree],
    is_marked: bool,
    within: Option<&Ident>,
    names: &mut HashMap<String, Uses>,
) {
    // The header may have braces of its own, around a constant.
    let is_constant =
        |at: usize| rest.get(at + 1).is_some_and(|next| is_sign(next, '>') || is_sign(next, ','));
    let mut ends =
        (0..rest.len()).take_while(|&at| !is_sign(&rest[at], ';')).filter(|&at| !is_constant(at));
    let Some((header, body)) =
        ends.find_map(|at| Some((&rest[..at], group_in(&rest[at], Delimiter::Brace)?)))
    else {
        return;
    };
    let is_word =
        |token: &TokenTree, word: &str| matches!(token, TokenTree::Ident(own) if own == word);
    // These two hold also where a macro's repetitions keep the header from being parsed.
    for (at, window) in header.windows(2).enumerate().filter(|(_, pair)| is_word(&pair[0], "for")) {
        let (of, this) = (&header[..at], &window[1]);
        if is_sign(this, '$') && of.last().is_some_and(|last| is_word(last, "Iterator")) {
            names.entry("$".to_owned()).or_default().is_iterator = true;
        }
        if group_in(this, Delimiter::Bracket)
            .is_some_and(|inner| !inner.into_iter().any(|token| is_sign(&token, ';')))
        {
            of.iter()
                .for_each(|word| names.entry(word.to_string()).or_default().is_for_slice = true);
        }
    }
    let is_for_variable = header.iter().nth_back(1).is_some_and(|token| is_sign(token, '$'));
    let header = without_dollars(header.iter().cloned().collect());
    let Ok(item) = parse2::<ItemImpl>(quote!(impl #header {})) else { return };
    let Some(name) = type_name(&item.self_ty) else { return };
    let owner =
        within.filter(|_| is_for_variable).map_or(name.unraw().to_string(), |of| format!("{of}!"));
    if let Some((_, of, _)) = &item.trait_ {
        names.entry(owner).or_default().is_iterator |= last_name(of) == "Iterator";
        return;
    }
    let body = Vec::from_iter(body);
    for at in (0..body.len()).filter(|&at| is_word(&body[at], "fn")) {
        let Some(TokenTree::Ident(method)) = body.get(at + 1) else { continue };
        let signature =
            body[at..].iter().take_while(|token| group_in(token, Delimiter::Brace).is_none());
        if mentions(TokenStream::from_iter(signature.cloned()), "self") {
            names.entry(owner.clone()).or_default().methods.push(method.to_string());
            if !is_marked && !ends_in_mark(&body[..at]) {
                names
                    .entry(method.unraw().to_string())
                    .or_default()
                    .unmarked_on
                    .push(owner.clone());
            }
        }
    }
}

fn add_imports(tree: &UseTree, prefix: &[String], names: &mut HashMap<String, Uses>) {
    let path = |last: &Ident| [prefix, &[last.unraw().to_string()]].concat();
    let (name, own) = match tree {
        UseTree::Name(leaf) => (&leaf.ident, &leaf.ident),
        UseTree::Rename(leaf) => (&leaf.rename, &leaf.ident),
        UseTree::Path(step) => return add_imports(&step.tree, &path(&step.ident), names),
        UseTree::Group(group) => {
            return group.items.iter().for_each(|tree| add_imports(tree, prefix, names));
        }
        UseTree::Glob(_) => return,
    };
    names.entry(name.unraw().to_string()).or_default().origins.push(path(own));
}
