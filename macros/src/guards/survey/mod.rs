//! A survey of the whole crate's source. It finds the inherent methods of the crate's types, and
//! the names that its imports and aliases stand for.

mod walk;

use super::{
    outline::{Item, Path, Receiver, VARIABLE, is_among},
    source,
};
use crate::names::is_in_guanaco;
use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap, HashSet},
    path::PathBuf,
    rc::Rc,
};
use syn::Ident;
use walk::Context;

/// A module's path from the root of the crate, unless a macro keeps that from being known.
pub type Module = Option<Path>;

type Words = Rc<[String]>;

#[derive(Default)]
pub struct Survey {
    pub files: HashSet<PathBuf>,
    rules: HashMap<&'static str, Vec<&'static [Item]>>,
    /// Calls of macros, which wait until all rules are known.
    pending: Vec<(&'static Item, Context)>,
    declarations: HashMap<(Path, String), Vec<Declaration>>,
    /// For each name, those that it may stand for, and those that may stand for it.
    originals: HashMap<String, Vec<Words>>,
    aliases: HashMap<String, Vec<Words>>,
    /// By the last name of their type.
    additions: HashMap<String, Vec<ForType>>,
    modules: HashSet<&'static str>,
    /// The paths that a name is imported from in one file, or exported from in any. A glob has the name `*`.
    imports: HashMap<(String, Option<PathBuf>), BTreeSet<&'static Path>>,
    /// The names that are imported straight from an enum.
    from_enums: HashSet<&'static str>,
    /// The files where another crate's macro writes items.
    pub with_unread_items: HashSet<PathBuf>,
    /// The methods that marked code calls, those of marked traits, and those of marked inherent impls.
    pub called: BTreeSet<&'static str>,
    pub of_traits: BTreeSet<&'static str>,
    pub marked: HashSet<String>,
    /// For the name of each free function, whether any of that name may be marked.
    pub may_be_marked: HashMap<String, bool>,
}

enum Declaration {
    Type,
    Import(&'static Path),
    /// In a function or a macro.
    Unsure,
}

struct ForType {
    /// The path of the type, where it is written out.
    path: Option<Path>,
    addition: Rc<Addition>,
}

/// Something that gives a type methods.
pub struct Addition {
    pub module: Module,
    pub gives: Gives,
}

pub enum Gives {
    Methods(Vec<Method>),
    Iterator,
    /// Another crate's macro is given the type. In a function it is unlikely to write an `impl`.
    /// `has_arguments` says that it may be given generic arguments for the type as well.
    Unread {
        is_in_function: bool,
        has_arguments: bool,
    },
}

#[derive(Clone)]
pub struct Method {
    pub name: String,
    pub receiver: Option<Receiver>,
    pub is_generic: bool,
    pub is_marked: bool,
    pub is_public: Option<bool>,
}

/// Asks the survey of the crate that `token` is used in.
pub fn ask<T>(token: &Ident, question: impl FnOnce(&Survey) -> T) -> T {
    thread_local!(static SURVEY: RefCell<Survey> = RefCell::default());
    SURVEY.with_borrow_mut(|survey| {
        // No method of guanaco's own types lacks a twin, and every user would pay for the search.
        if is_in_guanaco() {
            return question(survey);
        }
        if survey.files.is_empty()
            && let Some(root) = source::root()
        {
            survey.add_tree(root, Some(Path::new()));
        }
        // A test of the documentation is in no module's file.
        let file = token.span().unwrap().local_file();
        if let Some(file) =
            file.filter(|file| !survey.files.contains(file) && source::is_in_package(file))
        {
            survey.add_tree(file, None);
        }
        question(survey)
    })
}

impl Survey {
    /// What may give methods to a type called `name`, each with that type's module if it is sure.
    pub fn additions(&self, name: &str) -> Vec<(Module, &Addition)> {
        let names = reachable(&self.aliases, name).into_iter().chain([name]);
        let additions = names.filter_map(|name| self.additions.get(name)).flatten();
        let homes = additions.filter_map(|ForType { path, addition }| {
            let written = path.as_ref().zip(addition.module.as_ref());
            match written.and_then(|(path, module)| self.definition(module, path, 16)) {
                Some((home, own)) => (own == name).then_some((Some(home), &**addition)),
                None => Some((None, &**addition)),
            }
        });
        homes.collect()
    }

    /// The other names of what may have been imported as `name`.
    pub fn originals(&self, name: &str) -> BTreeSet<&str> {
        reachable(&self.originals, name)
    }

    /// The other crates, but for std and guanaco, from whose modules the variant at `path` may come.
    pub fn exporters<'a>(&'a self, path: &'a [String], file: Option<PathBuf>) -> BTreeSet<&'a str> {
        let imports = |name: &str| {
            let places =
                [None, file.clone()].map(|file| self.imports.get(&(name.to_owned(), file)));
            places.into_iter().flatten().flatten().map(|path| &path[..])
        };
        let name = path[path.len() - 1].as_str();
        let mut sources = Vec::from_iter(imports(name).chain((path.len() > 1).then_some(path)));
        let has_other_source = is_among(name, "Some None Ok Err")
            || ["*", name].iter().any(|name| self.from_enums.contains(name));
        if sources.is_empty() && !has_other_source {
            sources.extend(imports("*"));
        }
        let roots = sources
            .into_iter()
            .filter(|path| path.len() > 1 && !is_from_enum(path))
            .flat_map(|path| {
                let imported = Vec::from_iter(imports(&path[0]));
                if imported.is_empty() { vec![path] } else { imported }
            });
        let is_known =
            |root| self.may_be_module(root) || is_among(root, "crate self super std core guanaco");
        let is_foreign = |root: &&'a str| !is_known(*root) && *root != VARIABLE;
        let mut crates = BTreeSet::from_iter(roots.map(|path| path[0].as_str()).filter(is_foreign));
        // What looks like a crate may be a module from a glob.
        if path.len() > 1 && crates.contains(path[0].as_str()) {
            crates.extend(imports("*").map(|path| path[0].as_str()).filter(is_foreign));
        }
        crates
    }

    pub fn may_be_module(&self, name: &str) -> bool {
        self.originals(name).into_iter().chain([name]).any(|name| self.modules.contains(name))
    }

    /// The module and name of the type at `path`, if each step to it has just one meaning.
    fn definition(&self, from: &Path, path: &Path, steps: u32) -> Option<(Path, String)> {
        let ((name, prefix), mut module) = (path.split_last()?, from.clone());
        for segment in prefix {
            match segment.as_str() {
                "crate" => module.clear(),
                "super" => _ = module.pop()?,
                "self" => {}
                _ => module.push(segment.clone()),
            }
        }
        let key = (module, name.clone());
        match self.declarations.get(&key)?.as_slice() {
            [Declaration::Type] => Some(key),
            [Declaration::Import(path)] => self.definition(&key.0, path, steps.checked_sub(1)?),
            _ => None,
        }
    }
}

fn is_from_enum(path: &[String]) -> bool {
    let owner = path.iter().nth_back(1);
    owner.is_some_and(|owner| owner.starts_with(char::is_uppercase) || owner == VARIABLE)
}

/// The names that `links` lead to from `start`, without that one.
fn reachable<'a>(links: &'a HashMap<String, Vec<Words>>, start: &str) -> BTreeSet<&'a str> {
    let (mut found, mut seen) = (BTreeSet::new(), HashSet::new());
    let mut open = Vec::from_iter(links.get(start).into_iter().flatten());
    while let Some(names) = open.pop() {
        if !seen.insert(Rc::as_ptr(names)) {
            continue;
        }
        for name in names.iter() {
            if name != start && name != "_" && found.insert(name.as_str()) {
                open.extend(links.get(name).into_iter().flatten());
            }
        }
    }
    found
}
