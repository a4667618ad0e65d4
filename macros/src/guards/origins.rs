//! Where a bare name may come from, by the imports and definitions anywhere in its source file.
//!
//! That is a guess, so it may only choose between forms of which the wrong one is refused.

use crate::names::{last_name, type_name};
use std::{cell::RefCell, collections::HashMap, fs, path::PathBuf};
use syn::{Ident, ItemImpl, ItemUse, UseTree, ext::IdentExt, parse_str};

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
        let read = |file: &PathBuf| scan(&fs::read_to_string(file).unwrap_or_default());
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

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn first_word(text: &str) -> String {
    text.chars().take_while(|&c| is_word(c)).collect()
}

/// What follows each `keyword` that is not in a comment.
fn after<'a>(keyword: &'a str, source: &'a str) -> impl Iterator<Item = &'a str> {
    let starts = source.match_indices(keyword).map(|(at, _)| at);
    let is_comment = |at: usize| source[..at].rsplit('\n').take(1).any(|l| l.contains("//"));
    starts
        .filter(move |&at| !source[..at].ends_with(is_word) && !is_comment(at))
        .map(move |at| &source[at + keyword.len()..])
}

fn scan(source: &str) -> HashMap<String, Uses> {
    let mut names = HashMap::<_, Uses>::new();
    for keyword in ["fn ", "trait "] {
        for rest in after(keyword, source) {
            let name = first_word(rest);
            let uses = names.entry(name.clone()).or_default();
            uses.origins.push(vec![name]);
            uses.is_function |= keyword == "fn ";
        }
    }
    for (tree, _) in after("use ", source).filter_map(|rest| rest.split_once(';')) {
        if let Ok(import) = parse_str::<ItemUse>(&format!("use {};", tree.replace('$', ""))) {
            add_imports(&import.tree, &[], &mut names);
        }
    }
    let headers =
        after("impl", source).filter_map(|rest| rest.split_once('{')?.0.split_once(" for ["));
    for (of, _) in headers.filter(|(_, this)| !is_array(this)) {
        for word in of.split(|c| !is_word(c)) {
            names.entry(word.to_owned()).or_default().is_for_slice = true;
        }
    }
    for (header, body) in after("impl", source).filter_map(|rest| rest.split_once('{')) {
        add_impl(header, body, &mut names);
    }
    names
}

/// `body` goes on to the end of the file.
fn add_impl(header: &str, body: &str, names: &mut HashMap<String, Uses>) {
    if header.split_once("Iterator for $").is_some_and(|(before, _)| !before.ends_with(is_word)) {
        names.entry("$".to_owned()).or_default().is_iterator = true;
    }
    let Ok(item) = parse_str::<ItemImpl>(&format!("impl{} {{}}", header.replace('$', ""))) else {
        return;
    };
    let Some(name) = type_name(&item.self_ty) else { return };
    let uses = names.entry(name.unraw().to_string()).or_default();
    if let Some((_, of, _)) = &item.trait_ {
        uses.is_iterator |= last_name(of) == "Iterator";
        return;
    }
    let mut depth = 1;
    let end = body.find(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0
    });
    let signatures = after("fn ", &body[..end.unwrap_or(0)]).filter_map(|f| f.split('{').next());
    let has_receiver = |sig: &&str| sig.split(|c| !is_word(c)).any(|word| word == "self");
    uses.methods.extend(signatures.filter(has_receiver).map(first_word));
}

/// Whether the type that goes on like this after its `[` has a length.
fn is_array(rest: &str) -> bool {
    rest.rsplit_once(';').is_some_and(|(_, len)| len.matches(']').count() == 1)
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
