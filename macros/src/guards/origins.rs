//! Guesses where a bare name comes from, by reading the imports and definitions in its source file.
//!
//! The guess can be wrong. So use it only where a wrong guess gives a compile error, and never code
//! that silently means something else.

use super::{
    outline::{Item, Kind, Path},
    source::{self, PerFile},
};
use std::{cell::RefCell, collections::HashMap};
use syn::{Ident, ext::IdentExt};

#[derive(Clone, Default)]
struct Uses {
    /// The path of each import. A function or trait that the file defines has just its name.
    origins: Vec<Path>,
    is_function: bool,
    /// It is a trait with an `impl` for a slice.
    is_for_slice: bool,
}

type Names = HashMap<String, Uses>;

fn of(name: &Ident) -> Uses {
    thread_local!(static FILES: PerFile<Names> = RefCell::default());
    let Some(file) = name.span().unwrap().local_file() else { return Uses::default() };
    let read = || {
        let mut names = Names::new();
        add(source::items(&file), &mut names);
        names
    };
    let names = FILES.with(|files| source::once(files, &file, read));
    names.get(&name.unraw().to_string()).cloned().unwrap_or_default()
}

fn add(items: &[Item], names: &mut Names) {
    for Item { kind, within, .. } in items {
        match kind {
            Kind::Import { name, path } => {
                names.entry(name.clone()).or_default().origins.push(path.clone())
            }
            Kind::Function { name, .. } | Kind::Trait(name) => {
                let uses = names.entry(name.clone()).or_default();
                uses.origins.push(vec![name.clone()]);
                uses.is_function |= matches!(kind, Kind::Function { .. });
            }
            Kind::Impl { of, is_for_slice: true, .. } => {
                for name in of.iter().filter_map(|path| path.last()) {
                    names.entry(name.clone()).or_default().is_for_slice = true;
                }
            }
            _ => {}
        }
        add(within, names);
    }
}

/// The module of `core` from which every import of `name` comes.
pub fn module_of_core(name: &Ident) -> Option<String> {
    let module = |path: &Path| match path.as_slice() {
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

/// Whether the file imports `name`, or defines a function or trait of it.
pub fn is_known(name: &Ident) -> bool {
    !of(name).origins.is_empty()
}

/// Whether the file defines a function `name`.
pub fn is_function(name: &Ident) -> bool {
    of(name).is_function
}

/// Whether the trait `name` is implemented for a slice.
pub fn is_for_slice(name: &Ident) -> bool {
    of(name).is_for_slice
}
