//! A function that a kernel calls, and the check that it is the one which rustc calls.

use super::{Body, Description, Hider, Notes, Seen, Takes};

/// The crates whose functions have built-in twins.
const LIBRARIES: [&str; 7] =
    ["core::", "std::", "guanaco::", "glam::", "half::", "num_complex::", "num_traits::"];

/// A function with all its generic arguments. Its description is made only when lowering reaches a
/// call of it.
#[derive(Clone, Copy, Debug)]
pub struct Callee {
    describe: fn(&mut Notes),
    called: Called,
}

/// How a call names its function, which decides how to check that rustc calls the same one.
#[derive(Clone, Copy, Debug)]
pub enum Called {
    /// In a way that can mean nothing else, such as by an operator.
    Surely,
    /// By indexing that borrows its base before it evaluates the index.
    OnBorrowedBase,
    /// By a path, which really names this function.
    ByPath(&'static str),
    /// As `x.m()` in a user's code, where `x` has a concrete type that might have its own `m`.
    AsMethod { method: &'static str, module: &'static str, on: Seen },
}

impl Callee {
    #[inline(always)]
    pub fn new(describe: fn(&mut Notes), called: Called) -> Self {
        Self { describe, called }
    }

    /// A key for caching descriptions. Two callees with the same key have the same description.
    pub fn identity(self) -> usize {
        self.describe as usize
    }

    pub fn borrows_base(self) -> bool {
        matches!(self.called, Called::OnBorrowedBase)
    }

    pub fn describe(self) -> Description {
        let mut notes = Notes { description: Description::default(), add: Description::note };
        (self.describe)(&mut notes);
        notes.description
    }

    /// Checks that rustc calls the function that `description` is of, and not an unmarked namesake.
    pub fn confirm(self, description: &Description) -> Result<(), String> {
        let Description { name, is_builtin, .. } = *description;
        let is_original = |path: &str| match is_builtin {
            true => is_in_library(path) && without_self_type(path).contains(&format!("::{name}")),
            false => path == name,
        };
        let (method, module, on) = match (self.called, description.hider) {
            (Called::ByPath(path), _) if !is_original(path) => {
                return Err(format!("`{path}` is not marked #[device]; mark it"));
            }
            (Called::Surely | Called::OnBorrowedBase | Called::ByPath(_), _)
            | (_, Hider::Inherent) => return Ok(()),
            (Called::AsMethod { method, module, on }, _) => (method, module, on),
        };
        let is_library =
            is_builtin || matches!(description.body, Body::Tree(tree) if tree.is_library);
        let checked =
            if let Hider::None(checked) = description.hider { Some(checked) } else { None };
        let hider = match (on.takes(method, module, is_library, checked), description.hider) {
            (_, Hider::Unmarked(hider)) => hider.to_owned(),
            ((owner, Takes::Yes), _) => format!("{owner}::{method}"),
            ((owner, Takes::Unknown), _) => {
                return Err(format!(
                    "another crate's macro may have given `{owner}` a method `{method}` that hides `{name}`; call it by its trait's path"
                ));
            }
            _ => return Ok(()),
        };
        // Do not advise marking a method of a library or of a primitive type, since no user can. A
        // primitive's name has no path.
        Err(
            if is_in_library(&hider) || hider.starts_with('[') || hider.matches("::").count() == 1 {
                format!(
                    "`{hider}` cannot be used in a kernel and hides `{name}`; rename that, or call it by its trait's path"
                )
            } else {
                format!(
                    "`{hider}` is not marked #[device] and hides `{name}`; mark it or rename it"
                )
            },
        )
    }
}

/// Whether the function at `path` is of a crate that has built-in twins.
fn is_in_library(path: &str) -> bool {
    LIBRARIES.iter().any(|root| without_self_type(path).starts_with(root))
}

/// The path `<Type as Trait>::method` from `Trait` on. Any other path is returned whole.
fn without_self_type(path: &str) -> &str {
    let depth_at = |at: usize| {
        path[..at].matches('<').count() + path[..at].matches("->").count()
            - path[..at].matches('>').count()
    };
    let own =
        path.match_indices(" as ").find(|&(at, _)| path.starts_with('<') && depth_at(at) == 1);
    own.map_or(path, |(at, word)| &path[at + word.len()..])
}
