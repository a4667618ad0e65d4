//! Fills the survey from the outlines of the crate's files, as rustc finds those.
//!
//! A `macro_rules!` of the crate is not expanded. Its text is read once for each call, on the
//! assumption that any of its variables may be any word of the arguments. So the survey may list
//! too much. Another crate's macro cannot be read at all, and the survey notes that.

use super::{Addition, Declaration, ForType, Gives, Method, Module, Survey, Words, is_from_enum};
use crate::{
    guards::{
        outline::{Item, Kind, Path, Receiver, VARIABLE, is_among},
        source,
    },
    names::is_primitive,
};
use std::{
    collections::{BTreeSet, HashSet},
    path::PathBuf,
    rc::Rc,
};

/// The attributes and derives that are known to write no inherent method.
const PLAIN_ATTRIBUTES: &str = "allow automatically_derived cfg clippy deny deprecated device doc \
    expect forbid guanaco must_use non_exhaustive repr rustfmt serde warn";
const PLAIN_DERIVES: &str = "Clone Copy Debug Default Eq Hash Ord PartialEq PartialOrd Element Group Soa \
    Deserialize Serialize AnyBitPattern NoUninit Pod Zeroable FromBytes Immutable IntoBytes KnownLayout \
    Equivalence Error Display From Into Add Sub Mul Div Neg AddAssign SubAssign MulAssign DivAssign";

#[derive(Clone, Default)]
pub struct Context {
    module: Module,
    /// The file, and those that it is a module of.
    files: Vec<PathBuf>,
    /// Where the files of modules are, and where `#[path]` starts.
    modules_at: PathBuf,
    paths_at: PathBuf,
    is_marked: bool,
    is_in_function: bool,
    is_in_arguments: bool,
    /// The types of the inherent `impl` that this is directly in.
    owners: &'static [Path],
    /// In the rules of a macro: what its variables may stand for, and the items in its arguments.
    words: Option<Words>,
    arguments: &'static [Item],
}

impl Survey {
    pub(super) fn add_tree(&mut self, root: PathBuf, module: Module) {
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
                Kind::Function { name, receiver, .. } => {
                    let inner = Context { is_in_function: true, ..inner() };
                    if matches!(receiver, None | Some(Receiver::Unknown)) {
                        let may_be =
                            inner.is_marked || context.is_in_arguments || context.words.is_some();
                        for name in context.meanings(name).iter() {
                            *self.may_be_marked.entry(name.clone()).or_default() |= may_be;
                        }
                    }
                    self.add(&item.within, &inner)
                }
                Kind::Rules(name) => {
                    let rules = self.rules.entry(name).or_default();
                    if !rules.iter().any(|known| std::ptr::eq(*known, &item.within[..])) {
                        rules.push(&item.within);
                    }
                }
                Kind::Invocation { .. } => {
                    // The macro may put its arguments in a module, or in marked code.
                    self.add(
                        &item.within,
                        &Context { module: None, is_in_arguments: true, ..inner() },
                    );
                    self.pending.push((item, context.clone()));
                }
                Kind::MethodCall(name) if context.is_marked || context.is_in_arguments => {
                    _ = self.called.insert(name)
                }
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
        let mut located = paths.iter().map(|path| context.paths_at.join(path));
        if let Some(items) = inline {
            let folder = located.next_back().unwrap_or(context.modules_at.join(name));
            return self
                .add(items, &Context { modules_at: folder.clone(), paths_at: folder, ..context });
        }
        let mut files = Vec::from_iter(located.map(|file| (file, true)));
        // A path may be under `cfg_attr`, so the usual places count too.
        for folder in context.meanings(name).iter().map(|name| context.modules_at.join(name)) {
            files.extend([(folder.with_extension("rs"), false), (folder.join("mod.rs"), true)]);
        }
        for (file, owns_folder) in files {
            self.add_file(file, owns_folder, context.clone());
        }
    }

    /// `seen` has the calls that the outermost has led to, with their words, since macros may recurse.
    fn add_call(
        &mut self,
        call: &'static Item,
        context: &Context,
        seen: &mut HashSet<(*const Item, Words)>,
    ) {
        let Kind::Invocation { name, words, has_only_names } = &call.kind else { return };
        let (variables, fixed): (Vec<_>, Vec<_>) = words.iter().partition(|word| *word == VARIABLE);
        let passed =
            context.words.iter().filter(|_| !variables.is_empty()).flat_map(|words| words.iter());
        let words: Words =
            passed.chain(fixed).cloned().collect::<BTreeSet<_>>().into_iter().collect();
        if !seen.insert((call, words.clone())) {
            return;
        }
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
                let entry =
                    ForType { path: is_sure.then(|| path.clone()), addition: addition.clone() };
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

fn method_name(item: &'static Item) -> Option<&'static str> {
    if let Kind::Function { name, receiver: Some(_), .. } = &item.kind { Some(name) } else { None }
}
