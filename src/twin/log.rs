//! The log that a describer fills: one function's tree, and a fact for each of its sites.

use super::{Builds, CastTarget, Data, Describe, Marked, Signature, Slot, open, slot};
use crate::compiler::{
    description::{Body, Called, Callee, Fact, Hider, Note, Notes, Seen},
    intrinsic::Intrinsic,
    syntax::{Function, Site},
};
use std::any::type_name;

#[repr(transparent)]
pub struct Log(Notes);

/// The callee that `twin` describes.
#[inline(always)]
pub fn callee_of<A, R, D: Describe, S>(_twin: impl Signature<A, Out = (R, D, S)>) -> Callee {
    callee_describing::<D>()
}

#[inline(always)]
pub(crate) fn callee_describing<D: Describe>() -> Callee {
    Callee::new(describe::<D>, Called::Surely)
}

/// Runs a describer. Apart from its parts, this is the only function that a program compiles for
/// each.
fn describe<D: Describe>(notes: &mut Notes) {
    // SAFETY: `Log` is a transparent wrapper of `Notes`.
    open(slot::<D>())(unsafe { &mut *(notes as *mut Notes as *mut Log) })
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
        self.0.add(Note::Marked(name));
    }

    pub fn inline(&mut self) {
        self.0.add(Note::Marked("inline_kernel"));
    }

    #[inline(never)]
    pub fn builtin(&mut self, name: &'static str) {
        self.0.add(Note::Builtin(name));
    }

    #[inline(always)]
    pub fn parameter<T>(&mut self, _: Slot<T>) {
        self.parameter_of(type_name::<T>());
    }

    #[inline(never)]
    fn parameter_of(&mut self, ty: &'static str) {
        self.0.add(Note::Parameter(ty));
    }

    #[inline(always)]
    pub fn result<T>(&mut self, _: Slot<T>) {
        self.result_of(type_name::<T>());
    }

    #[inline(never)]
    fn result_of(&mut self, ty: &'static str) {
        self.0.add(Note::Result(ty));
    }

    #[inline(never)]
    pub fn hidden_by(&mut self, hider: Hider) {
        self.0.add(Note::HiddenBy(hider));
    }

    pub fn unmarked_impl<T: ?Sized>(&mut self, of: &str) {
        let why = format!("`impl {of} for {}` is not marked #[device]; mark it", type_name::<T>());
        self.0.add(Note::Body(Body::Refused(why)));
    }

    #[inline(never)]
    pub fn intrinsic(&mut self, intrinsic: Intrinsic) {
        self.0.add(Note::Body(Body::Intrinsic(intrinsic)));
    }

    #[inline(never)]
    pub fn tree(&mut self, tree: &'static Function) {
        self.0.add(Note::Body(Body::Tree(tree)));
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
        self.0.add(Note::Fact(site, Some(fact)));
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
        self.0.add(Note::Coerced(site, ty));
    }

    #[inline(always)]
    pub fn taken<T: ?Sized>(&mut self, site: Site, _: Slot<T>, is_moved: Option<bool>) {
        self.taken_as(site, type_name::<T>(), is_moved);
    }

    #[inline(never)]
    fn taken_as(&mut self, site: Site, ty: &str, is_moved: Option<bool>) {
        // A `&mut` is borrowed again where it is passed on.
        let is_moved = if ty.starts_with('&') { Some(false) } else { is_moved };
        self.0.add(Note::Fact(site, is_moved.map(Fact::IsMoved)));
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
        describe: fn(&mut Notes),
        method: &'static str,
        module: &'static str,
        on: Option<Seen>,
    ) {
        let called = on.map_or(Called::Surely, |on| Called::AsMethod { method, module, on });
        self.fact(site, Fact::Callee(Callee::new(describe, called)));
    }

    #[inline(always)]
    pub fn called<D: Describe>(&mut self, site: Site, _: Slot<D>) {
        self.called_surely(site, describe::<D>);
    }

    #[inline(never)]
    fn called_surely(&mut self, site: Site, describe: fn(&mut Notes)) {
        self.fact(site, Fact::Callee(Callee::new(describe, Called::Surely)));
    }

    /// The same, where the index may change what is indexed.
    pub fn reindexed<D: Describe>(&mut self, site: Site, _: Slot<D>, is_call: bool) {
        let called = if is_call { Called::OnBorrowedBase } else { Called::Surely };
        self.fact(site, Fact::Callee(Callee::new(describe::<D>, called)));
    }

    #[inline(never)]
    pub fn maybe_called(&mut self, site: Site, callee: Option<Callee>) {
        self.0.add(Note::Fact(site, callee.map(Fact::Callee)));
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
    fn called_by_path(&mut self, site: Site, describe: fn(&mut Notes), path: &'static str) {
        self.fact(site, Fact::Callee(Callee::new(describe, Called::ByPath(path))));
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
