//! The log that a describer fills: one function's tree, and a fact for each of its sites.

use super::{Builds, Data, Describe, Marked, Primitive, Signature, Slot, open, slot};
use crate::compiler::{
    intrinsic::Intrinsic,
    syntax::{Function, Site},
    types::{Adt, Constant, Type},
};
use std::any::type_name;

/// The crates whose functions have built-in twins.
const LIBRARIES: [&str; 7] =
    ["core::", "std::", "guanaco::", "glam::", "half::", "num_complex::", "num_traits::"];

/// A function with all its generic arguments, not yet described.
#[derive(Clone, Copy)]
pub struct Callee {
    describe: fn(&mut Log),
    /// The function that the call really names, where a path shows it.
    named: Option<&'static str>,
}

/// The callee that `twin` describes.
pub fn callee_of<A, R, D: Describe>(_twin: impl Signature<A, Out = (R, D)>) -> Callee {
    Callee::of::<D>()
}

impl Callee {
    fn of<D: Describe>() -> Self {
        Self { describe: |log| open(slot::<D>())(log), named: None }
    }

    /// Equal for two callees only if their descriptions are.
    pub(crate) fn identity(self) -> usize {
        self.describe as usize
    }

    pub(crate) fn describe(self) -> Description {
        let mut log = Log(Description::default());
        (self.describe)(&mut log);
        log.0
    }

    /// Checks that rustc calls the function that `description` is of, and not an unmarked namesake.
    pub(crate) fn confirm(self, description: &Description) -> Result<(), String> {
        let Description { name, is_builtin, .. } = *description;
        let is_library = |path: &str| {
            let owner = without_self_type(path);
            LIBRARIES.iter().any(|root| owner.starts_with(root))
                && owner.contains(&format!("::{name}"))
        };
        match (self.named, description.hidden_by) {
            (Some(named), _) if if is_builtin { is_library(named) } else { named == name } => {
                Ok(())
            }
            (Some(named), _) => Err(format!("`{named}` is not marked #[device]; mark it")),
            (None, Some(hider)) => Err(format!(
                "`{hider}` is not marked #[device] and hides `{name}`; mark it or rename it"
            )),
            (None, None) => Ok(()),
        }
    }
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
        Self { depth, is_mutable: type_name.starts_with("&mut ") }
    }
}

#[derive(Clone)]
pub(crate) enum Fact {
    Constant(Constant),
    Callee(Callee),
    Adt(&'static Adt),
    Type(Type),
    Number(usize),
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
    hidden_by: Option<&'static str>,
}

/// Takes what `<T>::m` and `<T as Trait>::m` name, then the same for the twins. If only the first
/// pair differs, an unmarked inherent `m` takes the calls that the twin credits to the trait.
pub fn hider<A, B, C, D>(_: A, _: B, _: C, _: D) -> Option<&'static str> {
    (type_name::<A>() != type_name::<B>() && type_name::<C>() == type_name::<D>())
        .then(type_name::<A>)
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
    fn callee() -> Option<Callee> {
        Some(Op::callee())
    }
}
impl<Op, L: ?Sized, R: ?Sized> Late<Op, L, R> for u8 {}
impl<Op, L: ?Sized, R: ?Sized> Late<Op, L, R> for u16 {}

pub struct Log(Description);

/// What a describer says of its function.
impl Log {
    pub fn marked<F>(&mut self, _: Slot<F>) {
        self.0.name = type_name::<F>();
    }

    pub fn builtin(&mut self, name: &'static str) {
        (self.0.name, self.0.is_builtin) = (name, true);
    }

    pub fn parameter<T>(&mut self, _: Slot<T>) {
        self.0.params.push(Passing::of(type_name::<T>()));
    }

    pub fn result<T>(&mut self, _: Slot<T>) {
        self.0.result = Passing::of(type_name::<T>());
    }

    pub fn hidden_by(&mut self, hider: Option<&'static str>) {
        self.0.hidden_by = hider;
    }

    pub fn unmarked_impl<T>(&mut self, of: &str) {
        self.0.body = Body::Refused(format!(
            "`impl {of} for {}` is not marked #[device]; mark it",
            type_name::<T>()
        ));
    }

    pub fn intrinsic(&mut self, intrinsic: Intrinsic) {
        self.0.body = Body::Intrinsic(intrinsic);
    }

    pub fn tree(&mut self, tree: &'static Function) {
        self.0.body = Body::Tree(tree);
        self.0.facts = vec![None; tree.lines.len()];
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
        self.0.facts[site as usize] = Some(fact);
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

    #[inline(never)]
    pub fn coerced<T>(&mut self, site: Site, _: Slot<T>) {
        self.fact(site, Fact::Number(Passing::of(type_name::<T>()).depth));
    }

    pub fn length<T, const N: usize>(&mut self, site: Site, _: Slot<[T; N]>) {
        self.fact(site, Fact::Number(N));
    }

    #[inline(never)]
    pub fn cast<T: Primitive>(&mut self, site: Site, _: Slot<T>) {
        self.fact(site, Fact::Type(T::__TYPE));
    }

    pub fn built<T: Marked>(&mut self, site: Site, _: Slot<T>) {
        self.fact(site, Fact::Adt(T::ADT));
    }

    pub fn named<T: Builds<Fields>, Fields>(&mut self, site: Site, _: Slot<T>) -> Slot<T::Built> {
        self.built(site, slot::<T::Built>());
        slot()
    }

    #[inline(never)]
    pub fn method<D: Describe>(&mut self, site: Site, _: Slot<D>) {
        self.fact(site, Fact::Callee(Callee::of::<D>()));
    }

    #[inline(never)]
    pub fn path<A, F: Signature<A>, D: Describe>(
        &mut self,
        site: Site,
        _: Slot<F>,
        _twin: impl Signature<A, Out = (F::Out, D)>,
    ) {
        self.fact(
            site,
            Fact::Callee(Callee { named: Some(type_name::<F>()), ..Callee::of::<D>() }),
        );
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
        self.0.facts[site as usize] = G::callee().map(Fact::Callee);
    }
}
