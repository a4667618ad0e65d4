//! What the source of the whole crate says of its names: the inherent methods of its types, and
//! what it renames.
//!
//! A macro of the crate is read once for each call, with any word of the arguments for any variable.
//! So the answers may hold too much. Another crate's macro cannot be read, and is noted as such.

use super::{
    outline::{Item, Kind, Path, Receiver, VARIABLE, is_among},
    source,
};
use crate::names::{is_in_guanaco, is_primitive};
use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap, HashSet},
    path::PathBuf,
    rc::Rc,
};
use syn::Ident;

/// The attributes and derives that are known to write no inherent method.
const PLAIN_ATTRIBUTES: &str = "allow automatically_derived cfg clippy deny deprecated device doc \
    expect forbid guanaco must_use non_exhaustive repr rustfmt serde warn";
const PLAIN_DERIVES: &str = "Clone Copy Debug Default Eq Hash Ord PartialEq PartialOrd Element \
    Deserialize Serialize AnyBitPattern NoUninit Pod Zeroable FromBytes Immutable IntoBytes KnownLayout \
    Equivalence Error Display From Into Add Sub Mul Div Neg AddAssign SubAssign MulAssign DivAssign";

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
    /// By the last name of their type, with its path where that is written out.
    additions: HashMap<String, Vec<(Option<Path>, Rc<Addition>)>>,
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
}

enum Declaration {
    Type,
    Import(&'static Path),
    /// In a function or a macro.
    Unsure,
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

#[derive(Clone, Default)]
struct Context {
    module: Module,
    /// The file, and those that it is a module of.
    files: Vec<PathBuf>,
    /// Where the files of modules are, and where `#[path]` starts.
    modules_at: PathBuf,
    paths_at: PathBuf,
    is_marked: bool,
    is_in_function: bool,
    /// The types of the inherent `impl` that this is directly in.
    owners: &'static [Path],
    /// In the rules of a macro: what its variables may stand for, and the items in its arguments.
    words: Option<Words>,
    arguments: &'static [Item],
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
        let homes = additions.filter_map(|(path, addition)| {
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
                let imported = Vec::from_iter(imports(&path[0]).map(|path| path[0].as_str()));
                if imported.is_empty() { vec![path[0].as_str()] } else { imported }
            });
        let is_known =
            |root| self.may_be_module(root) || is_among(root, "crate self super std core guanaco");
        roots.filter(|root| !is_known(root) && *root != VARIABLE).collect()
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

    fn add_tree(&mut self, root: PathBuf, module: Module) {
        self.add_file(root, true, Context { module, ..Context::default() });
        while !self.pending.is_empty() {
            for (call, context) in std::mem::take(&mut self.pending) {
                self.add_call(call, &context, &mut HashSet::new());
            }
        }
    }

    /// The modules of a file that `owns_folder` are beside it.
    fn add_file(&mut self, file: PathBuf, owns_folder: bool, mut context: Context) {
        if !file.is_file() || context.files.contains(&file) {
            return;
        }
        context.paths_at = file.with_file_name("");
        context.modules_at =
            if owns_folder { file.with_file_name("") } else { file.with_extension("") };
        context.files.push(file.clone());
        self.add(source::items(&file), &Context { words: None, arguments: &[], ..context });
        self.files.insert(file);
    }

    fn add(&mut self, items: &'static [Item], context: &Context) {
        for item in items {
            let inner = || Context {
                is_marked: context.is_marked || item.is_marked(),
                owners: &[],
                ..context.clone()
            };
            match &item.kind {
                Kind::Import { name, path } => {
                    let file = context.files.last().filter(|_| item.is_public == Some(false));
                    self.imports.entry((name.clone(), file.cloned())).or_default().insert(path);
                    self.from_enums.extend(is_from_enum(path).then_some(name.as_str()));
                    if path.last() == Some(name) {
                        self.declare(name, Declaration::Import(path), context);
                    }
                }
                Kind::Alias { name, path } => {
                    self.declare(name, Declaration::Import(path), context);
                    self.rename(&context.meanings(&path[path.len() - 1]), &context.meanings(name));
                }
                Kind::Type(name) => {
                    self.declare(name, Declaration::Type, context);
                    self.add_attributes(item, &[vec![name.clone()]], context);
                }
                Kind::Trait(_) => {
                    let inner = inner();
                    if inner.is_marked {
                        self.of_traits.extend(item.within.iter().filter_map(method_name));
                    }
                    self.add(&item.within, &inner);
                }
                Kind::Module { name, is_inline, paths } => {
                    self.modules.insert(name);
                    self.add_module(name, paths, is_inline.then_some(&item.within), inner());
                }
                Kind::Include(file) => {
                    let including = context.files.last().cloned().unwrap_or_default();
                    self.add_file(including.with_file_name("").join(file), true, context.clone());
                }
                Kind::Impl { of, this, .. } if of.is_empty() => {
                    let inner = Context { owners: this, ..inner() };
                    self.add_attributes(item, this, context);
                    self.add_methods(context.arguments, &inner);
                    self.add(&item.within, &inner);
                }
                Kind::Impl { of, this, .. } => {
                    let traits = of.iter().flatten().map(|name| context.meanings(name));
                    if traits.into_iter().any(|names| names.iter().any(|name| name == "Iterator")) {
                        self.give(this, Gives::Iterator, context);
                    }
                    self.add(&item.within, &inner());
                }
                Kind::Function { .. } => {
                    self.add(&item.within, &Context { is_in_function: true, ..inner() })
                }
                Kind::Rules(name) => {
                    let rules = self.rules.entry(name).or_default();
                    if !rules.iter().any(|known| std::ptr::eq(*known, &item.within[..])) {
                        rules.push(&item.within);
                    }
                }
                Kind::Invocation { .. } => {
                    // The macro may put its arguments in a module.
                    self.add(&item.within, &Context { module: None, ..inner() });
                    self.pending.push((item, context.clone()));
                }
                Kind::MethodCall(name) if context.is_marked => _ = self.called.insert(name),
                Kind::MethodCall(_) => {}
            }
        }
        self.add_methods(items, context);
    }

    fn add_module(
        &mut self,
        name: &str,
        paths: &[String],
        inline: Option<&'static [Item]>,
        mut context: Context,
    ) {
        context.module = context.module.filter(|_| name != VARIABLE);
        context.module.iter_mut().for_each(|module| module.push(name.to_owned()));
        context.is_in_function = false;
        let located = paths.iter().map(|path| context.paths_at.join(path));
        if let Some(items) = inline {
            let folder = located.last().unwrap_or(context.modules_at.join(name));
            return self
                .add(items, &Context { modules_at: folder.clone(), paths_at: folder, ..context });
        }
        let mut files = Vec::from_iter(located.map(|file| (file, true)));
        if files.is_empty() {
            for folder in context.meanings(name).iter().map(|name| context.modules_at.join(name)) {
                files.extend([(folder.with_extension("rs"), false), (folder.join("mod.rs"), true)]);
            }
        }
        for (file, owns_folder) in files {
            self.add_file(file, owns_folder, context.clone());
        }
    }

    /// `seen` has the calls that the outermost has led to, since macros may recurse.
    fn add_call(
        &mut self,
        call: &'static Item,
        context: &Context,
        seen: &mut HashSet<*const Item>,
    ) {
        let Kind::Invocation { name, words, has_only_names } = &call.kind else { return };
        if !seen.insert(call) {
            return;
        }
        let (variables, fixed): (Vec<_>, Vec<_>) = words.iter().partition(|word| *word == VARIABLE);
        let passed =
            context.words.iter().filter(|_| !variables.is_empty()).flat_map(|words| words.iter());
        let words: Words =
            passed.chain(fixed).cloned().collect::<BTreeSet<_>>().into_iter().collect();
        let arguments = if call.within.is_empty() { context.arguments } else { &call.within };
        let context = Context { words: Some(words.clone()), arguments, ..context.clone() };
        let Some(rules) = self.rules.get(name.as_str()).cloned() else {
            if call.is_marked() {
                return;
            }
            // A name of one letter is taken for a parameter.
            let types = words.iter().filter(|word| {
                is_primitive(word) || word.len() > 1 && word.starts_with(char::is_uppercase)
            });
            let has_arguments = types.count() > 1 || !has_only_names || !context.owners.is_empty();
            let gives = || Gives::Unread { is_in_function: context.is_in_function, has_arguments };
            self.give(&[vec![VARIABLE.to_owned()]], gives(), &context);
            self.give(context.owners, gives(), &context);
            self.add_methods(arguments, &context);
            if !context.is_in_function {
                self.with_unread_items.extend(context.files.last().cloned());
                // It may export a variant under the name of another.
                if *has_only_names {
                    words.iter().for_each(|word| {
                        self.originals.entry(word.clone()).or_default().push(words.clone())
                    });
                }
            }
            return;
        };
        let earlier = std::mem::take(&mut self.pending);
        rules.into_iter().for_each(|items| self.add(items, &context));
        for (inner, context) in std::mem::replace(&mut self.pending, earlier) {
            self.add_call(inner, &context, seen);
        }
    }

    fn add_methods(&mut self, items: &[Item], context: &Context) {
        if context.owners.is_empty() {
            return;
        }
        let mut methods = Vec::new();
        for item in items {
            let Kind::Function { ref name, receiver, is_generic } = item.kind else { continue };
            let (is_marked, is_public) = (context.is_marked || item.is_marked(), item.is_public);
            for name in context.meanings(name).iter().cloned() {
                self.marked.extend(is_marked.then(|| name.clone()));
                if is_generic || !is_marked {
                    methods.push(Method { name, receiver, is_generic, is_marked, is_public });
                }
            }
        }
        if !methods.is_empty() {
            self.give(context.owners, Gives::Methods(methods), context);
        }
    }

    fn add_attributes(&mut self, item: &Item, owners: &[Path], context: &Context) {
        let is_plain = |words: &Vec<String>| match words[0].as_str() {
            "derive" | "cfg_attr" => {
                let mut derives = words.iter().filter(|word| word.starts_with(char::is_uppercase));
                derives.all(|derive| is_among(derive, PLAIN_DERIVES))
            }
            name => name == VARIABLE || is_among(name, PLAIN_ATTRIBUTES),
        };
        if !item.attributes.iter().all(is_plain) {
            self.give(
                owners,
                Gives::Unread { is_in_function: false, has_arguments: false },
                context,
            );
        }
    }

    fn give(&mut self, owners: &[Path], gives: Gives, context: &Context) {
        let addition = Rc::new(Addition { module: context.module.clone(), gives });
        for path in owners {
            let is_sure = !context.is_in_function && !path.iter().any(|name| name == VARIABLE);
            for name in context.meanings(&path[path.len() - 1]).iter() {
                let entry = (is_sure.then(|| path.clone()), addition.clone());
                self.additions.entry(name.clone()).or_default().push(entry);
            }
        }
    }

    fn declare(&mut self, name: &str, declaration: Declaration, context: &Context) {
        let Some(module) = context.module.clone() else { return };
        let is_unsure = context.is_in_function || context.words.is_some();
        let declaration = if is_unsure { Declaration::Unsure } else { declaration };
        self.declarations.entry((module, name.to_owned())).or_default().push(declaration);
    }

    fn rename(&mut self, originals: &Words, names: &Words) {
        for (links, from, to) in
            [(&mut self.aliases, originals, names), (&mut self.originals, names, originals)]
        {
            from.iter().for_each(|name| links.entry(name.clone()).or_default().push(to.clone()));
        }
    }
}

impl Context {
    fn meanings(&self, name: &str) -> Words {
        self.words
            .clone()
            .filter(|_| name == VARIABLE)
            .unwrap_or_else(|| Rc::new([name.to_owned()]))
    }
}

fn is_from_enum(path: &[String]) -> bool {
    let owner = path.iter().nth_back(1);
    owner.is_some_and(|owner| owner.starts_with(char::is_uppercase) || owner == VARIABLE)
}

fn method_name(item: &'static Item) -> Option<&'static str> {
    if let Kind::Function { name, receiver: Some(_), .. } = &item.kind { Some(name) } else { None }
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
