//! The log that a describer fills: one function's tree, and a fact for each of its sites.

use super::{
    Builds, CastTarget, Data, Describe, Marked, Signature, Slot,
    hiding::Hider,
    inherent::{Seen, Takes},
    open, slot,
};
use crate::compiler::{
    intrinsic::Intrinsic,
    message::Show,
    syntax::{Function, Site},
    types::{Adt, Constant, Type},
};
use std::any::type_name;

/// The crates whose functions have built-in twins.
const LIBRARIES: [&str; 7] =
    ["core::", "std::", "guanaco::", "glam::", "half::", "num_complex::", "num_traits::"];

/// A function with all its generic arguments, not yet described.
#[derive(Clone, Copy, Debug)]
pub struct Callee {
    describe: fn(&mut Log),
    called: Called,
}

/// How a call names its function.
#[derive(Clone, Copy, Debug)]
enum Called {
    /// In a way that can mean nothing else, such as by an operator.
    Surely,
    /// By indexing that borrows its base before it evaluates the index.
    OnBorrowedBase,
    /// By a path, which really names this function.
    ByPath(&'static str),
    /// As `x.m()` in a user's code, on a type that rustc saw there, and not just its bounds.
    AsMethod { method: &'static str, module: &'static str, on: Seen },
}

/// The callee that `twin` describes.
#[inline(always)]
pub fn callee_of<A, R, D: Describe, S>(_twin: impl Signature<A, Out = (R, D, S)>) -> Callee {
    Callee::of::<D>()
}

/// Runs a describer. Apart from its parts, this is the only function that a program compiles for
/// each.
fn describe<D: Describe>(log: &mut Log) {
    open(slot::<D>())(log)
}

impl Callee {
    #[inline(always)]
    pub(crate) fn of<D: Describe>() -> Self {
        Self { describe: describe::<D>, called: Called::Surely }
    }

    /// Equal for two callees only if their descriptions are.
    pub(crate) fn identity(self) -> usize {
        self.describe as usize
    }

    pub(crate) fn borrows_base(self) -> bool {
        matches!(self.called, Called::OnBorrowedBase)
    }

    pub(crate) fn describe(self) -> Description {
        let mut log = Log { description: Description::default(), note: Description::note };
        (self.describe)(&mut log);
        log.description
    }

    /// Checks that rustc calls the function that `description` is of, and not an unmarked namesake.
    pub(crate) fn confirm(self, description: &Description) -> Result<(), String> {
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
        // No user can mark a library's method. The name of a primitive has no path.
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

/// `<Type as Trait>::method` from `Trait` on, and any other path whole.
fn without_self_type(path: &str) -> &str {
    let depth_at = |at: usize| {
        path[..at].matches('<').count() + path[..at].matches("->").count()
            - path[..at].matches('>').count()
    };
    let own =
        path.match_indices(" as ").find(|&(at, _)| path.starts_with('<') && depth_at(at) == 1);
    own.map_or(path, |(at, word)| &path[at + word.len()..])
}

/// How a parameter or result is passed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Passing {
    /// How many references its type starts with.
    pub depth: usize,
    /// Whether the outermost is `&mut`.
    pub is_mutable: bool,
    pub is_never: bool,
}

impl Passing {
    // Stable Rust has no other way to ask this of a type parameter.
    fn of(type_name: &str) -> Self {
        let (mut depth, mut rest) = (0, type_name);
        while let Some(inner) = rest.strip_prefix('&') {
            (depth, rest) = (depth + 1, inner.trim_start_matches("mut "));
        }
        // Lowering treats a `&str` as a value.
        let depth = if rest == "str" { depth - 1 } else { depth };
        Self { depth, is_mutable: type_name.starts_with("&mut "), is_never: type_name == "!" }
    }
}

#[derive(Clone)]
pub(crate) enum Fact {
    Constant(Constant),
    Callee(Callee),
    Adt(&'static Adt),
    Type(Type),
    /// The type `u128`.
    Wide,
    Number(usize),
    IsMoved(bool),
    /// `None` for a value that the host cannot rebuild.
    Show(Option<Show>),
}

#[derive(Default)]
pub(crate) enum Body {
    Tree(&'static Function),
    Intrinsic(Intrinsic),
    /// Why the function cannot run on a device.
    Refused(String),
    #[default]
    Missing,
}

/// One function, with every generic argument known.
#[derive(Default)]
pub(crate) struct Description {
    pub name: &'static str,
    pub is_builtin: bool,
    pub params: Vec<Passing>,
    pub result: Passing,
    pub body: Body,
    pub facts: Vec<Option<Fact>>,
    hider: Hider,
}

/// Selects the twin of an operator for two operand types.
pub trait Operator<L: ?Sized, R: ?Sized> {
    fn callee() -> Callee;
}

/// Proves `Op: Operator<L, R>` only after literals have fallen back to `i32` and `f64`, so that the
/// lookup cannot steer them. `Self` is itself such a literal; the decoys keep it open until then.
pub trait Late<Op, L: ?Sized, R: ?Sized> {
    fn callee() -> Option<Callee> {
        None
    }
}

impl<Op: Operator<L, R>, L: ?Sized, R: ?Sized> Late<Op, L, R> for i32 {
    #[inline(always)]
    fn callee() -> Option<Callee> {
        Some(Op::callee())
    }
}
impl<Op, L: ?Sized, R: ?Sized> Late<Op, L, R> for u8 {}
impl<Op, L: ?Sized, R: ?Sized> Late<Op, L, R> for u16 {}

/// One thing that a describer says. A type is given by its name.
enum Note {
    Marked(&'static str),
    Builtin(&'static str),
    Parameter(&'static str),
    Result(&'static str),
    HiddenBy(Hider),
    Body(Body),
    Fact(Site, Option<Fact>),
    Coerced(Site, &'static str),
}

impl Description {
    fn note(&mut self, note: Note) {
        match note {
            Note::Marked(name) => self.name = name,
            Note::Builtin(name) => (self.name, self.is_builtin) = (name, true),
            Note::Parameter(ty) => self.params.push(Passing::of(ty)),
            Note::Result(ty) => self.result = Passing::of(ty),
            Note::HiddenBy(hider) => self.hider = hider,
            Note::Body(body) => {
                if let Body::Tree(tree) = body {
                    self.facts = vec![None; tree.lines.len()];
                }
                self.body = body;
            }
            Note::Fact(site, fact) => self.facts[site as usize] = fact,
            Note::Coerced(site, ty) => {
                self.facts[site as usize] = Some(Fact::Number(Passing::of(ty).depth))
            }
        }
    }
}

pub struct Log {
    description: Description,
    /// Always [`Description::note`]. rustc searches everything that each describer calls, but stops
    /// at a pointer, so this shortens a user's build.
    note: fn(&mut Description, Note),
}

impl Log {
    fn note(&mut self, note: Note) {
        (self.note)(&mut self.description, note);
    }
}

/// What a describer says of its function.
///
/// A program has thousands of describers. So a method that would be instantiated for most of them is
/// inlined, and is one call of a method without generics.
impl Log {
    #[inline(always)]
    pub fn marked<F>(&mut self, _: Slot<F>) {
        self.marked_as(type_name::<F>());
    }

    #[inline(never)]
    fn marked_as(&mut self, name: &'static str) {
        self.note(Note::Marked(name));
    }

    pub fn inline(&mut self) {
        self.note(Note::Marked("inline_kernel"));
    }

    #[inline(never)]
    pub fn builtin(&mut self, name: &'static str) {
        self.note(Note::Builtin(name));
    }

    #[inline(always)]
    pub fn parameter<T>(&mut self, _: Slot<T>) {
        self.parameter_of(type_name::<T>());
    }

    #[inline(never)]
    fn parameter_of(&mut self, ty: &'static str) {
        self.note(Note::Parameter(ty));
    }

    #[inline(always)]
    pub fn result<T>(&mut self, _: Slot<T>) {
        self.result_of(type_name::<T>());
    }

    #[inline(never)]
    fn result_of(&mut self, ty: &'static str) {
        self.note(Note::Result(ty));
    }

    #[inline(never)]
    pub fn hidden_by(&mut self, hider: Hider) {
        self.note(Note::HiddenBy(hider));
    }

    pub fn unmarked_impl<T: ?Sized>(&mut self, of: &str) {
        let why = format!("`impl {of} for {}` is not marked #[device]; mark it", type_name::<T>());
        self.note(Note::Body(Body::Refused(why)));
    }

    #[inline(never)]
    pub fn intrinsic(&mut self, intrinsic: Intrinsic) {
        self.note(Note::Body(Body::Intrinsic(intrinsic)));
    }

    #[inline(never)]
    pub fn tree(&mut self, tree: &'static Function) {
        self.note(Note::Body(Body::Tree(tree)));
    }

    /// Keeps each function that rustc must borrow-check and optimise small.
    #[inline(never)]
    pub fn part(&mut self, lookups: &dyn Fn(&mut Self)) {
        lookups(self);
    }
}

/// What a describer says of each site.
impl Log {
    #[inline(never)]
    pub(crate) fn fact(&mut self, site: Site, fact: Fact) {
        self.note(Note::Fact(site, Some(fact)));
    }

    #[inline(never)]
    pub fn value<T: Data + ?Sized>(&mut self, site: Site, value: &T) {
        self.fact(site, Fact::Constant(value.__constant()));
    }

    #[inline(never)]
    pub fn constant<T: Data>(&mut self, site: Site, _: Slot<T>, value: T) {
        self.value(site, &value);
    }

    pub fn item<T: Data>(&mut self, site: Site, _: Slot<T>, value: &T) {
        self.value(site, value);
    }

    #[inline(always)]
    pub fn coerced<T>(&mut self, site: Site, _: Slot<T>) {
        self.coerced_to(site, type_name::<T>());
    }

    #[inline(never)]
    fn coerced_to(&mut self, site: Site, ty: &'static str) {
        self.note(Note::Coerced(site, ty));
    }

    #[inline(always)]
    pub fn taken<T: ?Sized>(&mut self, site: Site, _: Slot<T>, is_moved: Option<bool>) {
        self.taken_as(site, type_name::<T>(), is_moved);
    }

    #[inline(never)]
    fn taken_as(&mut self, site: Site, ty: &str, is_moved: Option<bool>) {
        // A `&mut` is borrowed again where it is passed on.
        let is_moved = if ty.starts_with('&') { Some(false) } else { is_moved };
        self.note(Note::Fact(site, is_moved.map(Fact::IsMoved)));
    }

    pub fn length<T, const N: usize>(&mut self, site: Site, _: Slot<[T; N]>) {
        self.fact(site, Fact::Number(N));
    }

    #[inline(never)]
    pub fn cast<T: CastTarget>(&mut self, site: Site, _: Slot<T>) {
        self.fact(site, T::TYPE.map_or(Fact::Wide, Fact::Type));
    }

    pub fn built<T: Marked>(&mut self, site: Site, _: Slot<T>) {
        self.fact(site, Fact::Adt(T::ADT));
    }

    pub fn named<T: Builds<Fields>, Fields>(&mut self, site: Site, _: Slot<T>) -> Slot<T::Built> {
        self.built(site, slot::<T::Built>());
        slot()
    }

    #[inline(always)]
    pub fn method<D: Describe>(
        &mut self,
        site: Site,
        _: Slot<D>,
        method: &'static str,
        module: &'static str,
        on: Option<Seen>,
    ) {
        self.called_as_method(site, describe::<D>, method, module, on);
    }

    #[inline(never)]
    fn called_as_method(
        &mut self,
        site: Site,
        describe: fn(&mut Log),
        method: &'static str,
        module: &'static str,
        on: Option<Seen>,
    ) {
        let called = on.map_or(Called::Surely, |on| Called::AsMethod { method, module, on });
        self.fact(site, Fact::Callee(Callee { describe, called }));
    }

    #[inline(always)]
    pub fn called<D: Describe>(&mut self, site: Site, _: Slot<D>) {
        self.called_surely(site, describe::<D>);
    }

    #[inline(never)]
    fn called_surely(&mut self, site: Site, describe: fn(&mut Log)) {
        self.fact(site, Fact::Callee(Callee { describe, called: Called::Surely }));
    }

    /// The same, where the index may change what is indexed.
    pub fn reindexed<D: Describe>(&mut self, site: Site, _: Slot<D>, is_call: bool) {
        let called = if is_call { Called::OnBorrowedBase } else { Called::Surely };
        self.fact(site, Fact::Callee(Callee { describe: describe::<D>, called }));
    }

    #[inline(never)]
    pub fn maybe_called(&mut self, site: Site, callee: Option<Callee>) {
        self.note(Note::Fact(site, callee.map(Fact::Callee)));
    }

    /// The twin is `Copy`, since code to drop it would make rustc find this function too large to
    /// inline.
    #[inline(always)]
    pub fn path<A, F: Signature<A>, D: Describe, S>(
        &mut self,
        site: Site,
        _: Slot<F>,
        _twin: impl Signature<A, Out = (F::Out, D, S)> + Copy,
    ) {
        self.called_by_path(site, describe::<D>, type_name::<F>());
    }

    #[inline(never)]
    fn called_by_path(&mut self, site: Site, describe: fn(&mut Log), path: &'static str) {
        self.fact(site, Fact::Callee(Callee { describe, called: Called::ByPath(path) }));
    }

    #[inline(never)]
    pub fn operator<G: Late<Op, L, R>, Op, L: ?Sized, R: ?Sized>(
        &mut self,
        site: Site,
        _: G,
        _: Op,
        _: Slot<L>,
        _: Slot<R>,
    ) {
        self.maybe_called(site, G::callee());
    }
}
